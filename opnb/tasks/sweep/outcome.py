"""What comes back from a case."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from opnb.core.text import counted

if TYPE_CHECKING:
    from opnb.core.frame import Frame
    from opnb.macro.failure import Failure
    from opnb.macro.trace import Trace

Status: TypeAlias = Literal["done", "failed", "timeout", "crashed", "stopped", "not run"]


@dataclass(frozen=True, repr=False)
class EndedRun:
    """What is left of a run once it has come out of its worker. It can be read, but not resumed."""

    ok: bool
    status: str
    reason: str
    frame: "Frame | None" = None
    failure: "Failure | None" = None
    trace: "Trace | None" = None

    def __repr__(self) -> str:
        steps = "" if self.trace is None else f": {counted(len(self.trace), 'step')}"
        return f"<EndedRun {self.status}{steps}>"


class Findings(NamedTuple):
    result: Any = None
    run: EndedRun | None = None
    frame: "Frame | None" = None


@dataclass(frozen=True)
class Outcome:
    """`findings` stays pickled and compressed until it is home: Dask's worker may not know its classes."""

    status: Status
    reason: str = ""
    seconds: float = float("nan")
    log: str = ""
    findings: bytes = field(default=b"", repr=False)
