"""The two ways that work is cut short: a latch that stays set, and the cancelling of one job."""

import threading
from contextvars import Context, ContextVar, copy_context

from opnb.core.errors import Error
from opnb.core.signal import Signal


class Latch:
    """A switch that stays set, with its reason, until it is cleared."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.changed: Signal[str | None] = Signal()

    def set(self, reason: str) -> None:
        self.reason = reason
        self.changed.emit(reason)

    def clear(self) -> None:
        if self.reason is not None:
            self.reason = None
            self.changed.emit(None)


panic = Latch()
"""The STOP that covers every surface in this process, including those opened after it was set."""


class Cancel:
    """Ends one job from any thread. It cannot be undone, so a quick resume never revives a stopped job."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self.error: Error | None = None

    def cancel(self, error: Error) -> None:
        """Make the job raise `error` at its next check. The first error wins."""
        self.error = self.error or error
        self._event.set()

    def check(self) -> None:
        if self.error is not None:
            raise self.error

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    def context(self) -> Context:
        """For code that never checks: once this is cancelled, input and runs begun there raise the error."""
        context = copy_context()
        context.run(_enclosing.set, self)
        return context


_enclosing: ContextVar[Cancel | None] = ContextVar("enclosing", default=None)


def enclosing_error() -> Error | None:
    cancel = _enclosing.get()
    return cancel.error if cancel else None


def check_enclosing() -> None:
    if error := enclosing_error():
        raise error
