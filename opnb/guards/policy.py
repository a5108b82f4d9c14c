"""What a Guard allows, and what it does about the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from opnb.core.errors import Blocked
from opnb.core.events import ApprovalAsked
from opnb.core.stop import Cancel
from opnb.guards.approvals import Approvals
from opnb.guards.risky_words import RISKY_WORDS
from opnb.guards.url_policy import LOCAL_ADVICE, Reach


@dataclass
class Policy:
    """An agent's policy: the user is asked about risky actions. Plans have a subclass."""

    sites: Sequence[str] | None = None
    words: Sequence[str] = RISKY_WORDS
    allow_local: bool = False
    label_hint: str = ""
    """What the driver calls the control that it is about to click, for one that has no words of its own."""

    local_advice = LOCAL_ADVICE
    checks_password_fields = False
    """Whether `admit_secret` is called before a character is typed into a password field."""

    def reach(self, opened: Callable[[], Iterable[str]]) -> Reach:
        return Reach(self.sites, opened, local=self.allow_local, advice=self.local_advice)

    def approve(self, approval: ApprovalAsked, approvals: Approvals, cancel: Cancel) -> None:
        """Return if the risky action may go ahead, or else raise Blocked."""
        approvals.ask(approval, cancel)

    def admit_secret(self, reason: str) -> None:
        """Return if a secret may be entered, or else raise Blocked."""

    def on_blocked(self, error: Blocked, *, tab: bool) -> None:
        """A request was blocked. `tab` is whether a whole tab was going there."""
