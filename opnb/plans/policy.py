"""The guard's policy for a plan: nobody is asked, and the run's flags decide. A plan file cannot set them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opnb.core.errors import Blocked
from opnb.core.events import ApprovalAsked
from opnb.core.stop import Cancel
from opnb.guards import RISKY_WORDS, Approvals
from opnb.guards.guard import Policy

PLAN_WORDS = (
    *RISKY_WORDS,
    *("remove", "destroy", "trade", "swap", "stake", "unstake", "submit", "confirm"),
    *("close account", "deactivate"),
)
SECRET_ADVICE = "To allow it, pass --allow-secret-fill (allow_secret_fill=True)."
_RISK_ADVICE = "To allow it, pass --allow-risky-actions (allow_risky_actions=True)."


@dataclass
class PlanPolicy(Policy):
    words: Sequence[str] = PLAN_WORDS
    allow_risky_actions: bool = False
    allow_secret_fill: bool = False
    warn: Callable[[str], None] = lambda _: None
    before_secret: Callable[[], None] = lambda: None
    blocked_navigation: Blocked | None = None
    """Why a tab was kept from going somewhere, which fails the step."""

    local_advice = "To allow it, pass --allow ORIGIN, or --allow-local (allow_local=True)."
    checks_password_fields = True

    def approve(self, approval: ApprovalAsked, approvals: Approvals, cancel: Cancel) -> None:
        what = f"The {approval.action} on {approval.label!r} is risky, for the word {approval.word!r}"
        if not self.allow_risky_actions:
            raise Blocked(f"{what}, and was blocked. {_RISK_ADVICE}")
        self.warn(f"{what}.")

    def admit_secret(self, reason: str) -> None:
        if not self.allow_secret_fill:
            raise Blocked(f"The step was blocked, as {reason}. {SECRET_ADVICE}")
        self.before_secret()

    def on_blocked(self, error: Blocked, *, tab: bool) -> None:
        if tab:
            self.blocked_navigation = error
        else:
            self.warn(str(error))
