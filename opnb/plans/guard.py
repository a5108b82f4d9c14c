"""The Guard as a plan holds it: nobody is asked, and the run's permits decide."""

import re
from collections.abc import Callable

from opnb.core.errors import Blocked
from opnb.core.events import Acted, ApprovalAsked
from opnb.core.secrets import conceal
from opnb.core.stop import Cancel
from opnb.guards import Guard
from opnb.guards.intent import Intent
from opnb.macro.runtime.controller import Controller
from opnb.plans.permits import PLAN_WORDS, RISK_ADVICE, SECRET_ADVICE, Permits
from opnb.surfaces.inputs import Button, Input, Key, Typed


class PlanGuard(Guard):
    def __init__(
        self,
        controller: Controller,
        permits: Permits,
        warn: Callable[[str], None],
        before_secret: Callable[[], None],
    ) -> None:
        super().__init__(controller)
        self.reach, self.words = permits.reach(self._opened), list(PLAN_WORDS)
        self.wording = ""
        """What the plan calls the control of the step in progress."""
        self.turned_back: Blocked | None = None
        """Why a tab was last kept from going somewhere."""
        self.before_press: Callable[[], None] | None = None
        """The last word on a press of a button, which it holds back by raising."""
        self._permits, self._warn, self._before_secret = permits, warn, before_secret
        self._field_known = False
        self._literal = ""
        """The text that a macro is typing, unless that is a Secret."""

    def admit_secret(self, reason: str) -> None:
        if not self._permits.secret_fill:
            raise Blocked(f"The step was blocked, as {reason}. {SECRET_ADVICE}")
        self._before_secret()

    def inspect(self, event: Acted | Input, cancel: Cancel) -> None:
        super().inspect(event, cancel)
        if isinstance(event, Button) and self.before_press:
            self.before_press()
        if isinstance(event, Acted):
            is_literal = event.action == "type" and not event.detail.startswith("<Secret ")
            self._literal = event.detail if is_literal else ""
        text = event.text if isinstance(event, Typed) else event.key if isinstance(event, Key) else ""
        is_character = len(text) == 1 and text.isprintable()
        if (
            is_character
            and not self._field_known
            and self.guarding
            and self.controller.surface.password_focused()
        ):
            if self._literal:
                conceal(self._literal)
            self.admit_secret("it types into a password field")
        self._field_known = is_character

    def judge(self, intent: Intent, cancel: Cancel) -> None:
        def labels() -> list[str]:
            found = intent.labels()
            wordless = intent.action == "click" and not re.search(r"[^\W\d_]{2}", " ".join(found))
            return [*found, self.wording] if wordless else found

        super().judge(intent._replace(labels=labels), cancel)

    def refused(self, error: Blocked, *, tab: bool) -> None:
        super().refused(error, tab=tab)
        if tab:
            self.turned_back = error
        else:
            self._warn(str(error))

    def _ask(self, approval: ApprovalAsked, cancel: Cancel) -> None:
        what = f"The {approval.action} on {approval.label!r} is risky, for the word {approval.word!r}"
        if not self._permits.risky_actions:
            raise Blocked(f"{what}, and was blocked. {RISK_ADVICE}")
        self._warn(f"{what}.")
