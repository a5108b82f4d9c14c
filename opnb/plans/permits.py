"""What the user lets one run of a plan do. No key of a plan, and no environment variable, sets these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from opnb.guards import RISKY_WORDS, Reach

PLAN_WORDS = (
    *RISKY_WORDS,
    *("remove", "destroy", "trade", "swap", "stake", "unstake", "submit", "confirm"),
    *("close account", "deactivate"),
)
SECRET_ADVICE = "To allow it, pass --allow-secret-fill (allow_secret_fill=True)."
RISK_ADVICE = "To allow it, pass --allow-risky-actions (allow_risky_actions=True)."
_LOCAL_ADVICE = "To allow it, pass --allow ORIGIN, or --allow-local (allow_local=True)."


@dataclass(frozen=True)
class Permits:
    local: bool = False
    risky_actions: bool = False
    secret_fill: bool = False
    sites: str | Iterable[str] | None = None

    def reach(self, opened: Callable[[], Iterable[str]]) -> Reach:
        return Reach(self.sites, opened, local=self.local, advice=_LOCAL_ADVICE)
