"""What a check-up found, as text, JSON and a table."""

from dataclasses import asdict, dataclass
from textwrap import indent
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Status: TypeAlias = Literal["ok", "optional", "warn", "missing"]


@dataclass(frozen=True)
class Check:
    """`missing` is a required part that is broken, `warn` an optional one, and `optional` one not set up."""

    name: str
    status: Status
    detail: str
    fix: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether every required part works."""
        return self.status != "needs_setup"

    @property
    def status(self) -> str:
        found = {check.status for check in self.checks}
        return "needs_setup" if "missing" in found else "usable_with_warnings" if "warn" in found else "ready"

    def to_data(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "checks": [{key: value for key, value in asdict(c).items() if value} for c in self.checks],
            "nextSteps": list(dict.fromkeys(check.fix for check in self.checks if check.fix)),
        }

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.checks)).set_index("name")

    def _repr_html_(self) -> str:
        return self.to_pandas().rename_axis(None).to_html(justify="left")

    def __repr__(self) -> str:
        lines = []
        for check in self.checks:
            lines.append(f"[{check.status}] {check.name}: {check.detail}")
            if check.fix:
                lines.append(indent(check.fix, "    "))
        return "\n".join([*lines, f"Status: {self.status}"])
