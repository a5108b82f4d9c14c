"""The two ways that work is cut short: a latch that stays set, and the cancelling of one job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from opnb.core.errors import Error, Stopped
from opnb.core.signal import Flag, Signal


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


def stopped_error(reason: str) -> Stopped:
    error = Stopped(f"{reason}. Input is refused until you press Resume or call resume().")
    error.reason = reason
    return error


class Cancel:
    """Ends one job from any thread. It cannot be undone, so a quick resume never revives a stopped job."""

    def __init__(self) -> None:
        self._event = Flag()
        self._cancelled: Signal[Error] = Signal()
        self.error: Error | None = None

    def cancel(self, error: Error) -> None:
        """Make the job raise `error` at its next check. The first error wins."""
        self.error = self.error or error
        self._event.set()
        self._cancelled.emit(self.error)

    def on_cancel(self, callback: Callable[[Error], object]) -> Callable[[], object]:
        """Call `callback` when this is cancelled, or now if it has been. Returns the unsubscriber."""
        unsubscribe = self._cancelled.subscribe(callback)
        if self.error is not None:
            callback(self.error)
        return unsubscribe

    def check(self) -> None:
        if self.error is not None:
            raise self.error

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Runs that start in the block end when this is cancelled, and input in it is then refused."""
        token = _enclosing.set(self)
        try:
            yield
        finally:
            _enclosing.reset(token)


_enclosing: ContextVar[Cancel | None] = ContextVar("enclosing", default=None)


def enclosing_cancel() -> Cancel | None:
    return _enclosing.get()


def enclosing_error() -> Error | None:
    cancel = _enclosing.get()
    return cancel.error if cancel else None


def check_enclosing() -> None:
    if error := enclosing_error():
        raise error
