"""Asking the user about a risky action, and waiting for the answer."""

import threading
import time
from collections.abc import Callable

from opnb.core.errors import BadArgument, Blocked
from opnb.core.events import ApprovalAsked, ApprovalSettled
from opnb.core.stop import Cancel
from opnb.macro.runtime.controller import Controller

TIMEOUT = 600.0
_CHECK_INTERVAL = 0.02


def approvals_of(controller: Controller) -> "Approvals":
    """The one place where all of a controller's agents ask, and its cockpits answer."""
    return controller.component(Approvals)


class Approvals:
    def __init__(self, controller: Controller) -> None:
        self.pending: ApprovalAsked | None = None
        self._events = controller.events
        self._attendants: dict[object, Callable[[], bool]] = {}
        self._answer: bool | None = None
        self._lock = threading.Lock()

    def attend(self, present: Callable[[], bool] = lambda: True) -> Callable[[], object]:
        """Say that somebody is there to ask, whenever `present()`. The result takes it back."""
        key = object()
        self._attendants[key] = present
        return lambda: self._attendants.pop(key, None)

    @property
    def attended(self) -> bool:
        return any(present() for present in list(self._attendants.values()))

    def approve(self, id: str) -> None:
        self._settle(id, True)

    def deny(self, id: str) -> None:
        self._settle(id, False)

    def ask(self, approval: ApprovalAsked, cancel: Cancel) -> None:
        """Return once it is approved, or raise. The caller holds the surface's input meanwhile."""
        what = f"The {approval.action} on {approval.label!r}"
        if not self.attended:
            waiver = f", or pass allow_words=[{approval.word!r}]" if approval.word else ""
            raise Blocked(
                f"{what} needs approval, and nobody is there to ask. The user can show a Cockpit{waiver}."
            )
        with self._lock:
            self.pending, self._answer = approval, None
        deadline = time.monotonic() + TIMEOUT
        try:
            self._events.emit(approval)
            while self._answer is None and time.monotonic() < deadline:
                cancel.sleep(_CHECK_INTERVAL)
        finally:
            with self._lock:
                self.pending, answer = None, self._answer
            self._events.emit(ApprovalSettled(id=approval.id, approved=bool(answer)))
        if answer is None:
            raise Blocked(f"{what} was not approved within {TIMEOUT:g} s, so it was not made.")
        if not answer:
            raise Blocked(f"{what} was denied by the user. Do not try to do it another way.")

    def _settle(self, id: str, approved: bool) -> None:
        with self._lock:
            if self.pending is None or self.pending.id != id or self._answer is not None:
                raise BadArgument(f"The approval {id!r} is not pending: it was answered, or its run ended.")
            self._answer = approved

    def __repr__(self) -> str:
        return f"<Approvals pending={self.pending and self.pending.label!r}>"
