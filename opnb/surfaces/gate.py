"""The one place where input leaves. It enforces STOP, allows one driver at a time, and tracks held keys."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from opnb.core.errors import BadArgument, Error, Stopped, SurfaceBusy, SurfaceCrashed, SurfaceError
from opnb.core.events import Acted
from opnb.core.geometry import Point
from opnb.core.stop import Cancel, Latch, check_enclosing, panic, stopped_error
from opnb.surfaces.inputs import Button, Input, Key, Move, Touch

_RELEASE_TIMEOUT = 1.0
_QUICK_SWITCH = 0.0002


class Inspector(Protocol):
    """Sees a program's gestures and input before they leave. It may wait, and refuses by raising."""

    @property
    def guarding(self) -> bool:
        """Whether the calling thread acts for an agent or a plan, rather than for the user."""

    def inspect(self, event: Acted | Input, cancel: Cancel) -> None: ...


@dataclass
class _InputTurn:
    driver: str | None
    cancel: Cancel
    thread: int = field(default_factory=threading.get_ident)
    over: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class _Held:
    release: Button | Key | Touch
    by_person: bool
    thread: threading.Thread = field(default_factory=threading.current_thread)


class Gate:
    def __init__(self, send: Callable[[Input], None]) -> None:
        self.latch = Latch()
        self.pointer: Point | None = None
        self.presses = 0
        self.inspectors: list[Inspector] = []
        self._send = send
        self._send_lock = threading.RLock()
        self._held: dict[str, _Held] = {}
        self._lifted_at: dict[str, float] = {}
        self._turn_lock = threading.Lock()
        self._turn: _InputTurn | None = None

    @property
    def stop_reason(self) -> str | None:
        return panic.reason or self.latch.reason

    @property
    def held(self) -> list[str]:
        return list(self._held)

    @property
    def own_cancel(self) -> Cancel | None:
        """The Cancel of the calling thread's turn, if it has one."""
        turn = self._turn
        return turn.cancel if turn and turn.thread == threading.get_ident() else None

    @contextmanager
    def turn(self, driver: str | None = None, cancel: Cancel | None = None) -> Iterator[Cancel]:
        """Reserve the input. Other threads wait for a single gesture, and get SurfaceBusy from a `driver`."""
        if outer := self.own_cancel:
            yield outer
            return
        turn = _InputTurn(driver, cancel or Cancel())
        try:
            self._take(turn)
            self._check(turn.cancel)
            yield turn.cancel
        except BaseException:
            if self._turn is turn:
                self.release(by_person=False)
            raise
        finally:
            if self._turn is turn:
                self._turn = None
            turn.over.set()

    def send(self, event: Input) -> None:
        """Deliver a program's input, unless it has been stopped. The caller holds a turn."""
        self.inspect(event)
        with self._send_lock:
            self._check(self.own_cancel)
            counts = not isinstance(event, Move)
            self.presses += counts
            try:
                self._deliver(event, by_person=False)
            except (BadArgument, SurfaceCrashed):
                # It never arrived, so a resumed run must send it.
                self.presses -= counts
                raise

    def inspect(self, event: Acted | Input) -> None:
        """No lock is held meanwhile, so a person can steer while an inspector waits for their approval."""
        for inspector in self.inspectors.copy():
            self._check(self.own_cancel)
            inspector.inspect(event, self.own_cancel or Cancel())

    def steer(self, event: Input) -> None:
        """Deliver a person's input, which neither STOP nor a running macro holds back."""
        with self._send_lock:
            self._deliver(event, by_person=True)

    def lift(self, event: Button | Key) -> None:
        """Let go of one key or button if it is still down. STOP never refuses this."""
        with self._send_lock:
            if _name(event) in self._held:
                self._deliver(event, by_person=False)
                self._lifted_at[_name(event)] = time.monotonic()

    def seconds_up(self, event: Button | Key) -> float:
        """How long ago a program let go of this key or button."""
        return time.monotonic() - self._lifted_at.get(_name(event), -math.inf)

    def release(self, *, by_person: bool | None = None) -> None:
        """Let go of what a person holds, what programs hold, or by default both."""
        self._release(lambda held: by_person in (None, held.by_person))

    def release_abandoned(self) -> None:
        """Let go of what programs pressed on the calling thread, or on a thread that has ended."""
        failed = threading.current_thread()
        # Inside a turn, the error is about to pass through `turn`, which releases.
        if self._held and not self.own_cancel:
            self._release_in_background(
                lambda held: not held.by_person and (held.thread is failed or not held.thread.is_alive())
            )

    def halt(self, error: Error) -> None:
        """End the current turn with `error` and let go of everything."""
        if turn := self._turn:
            turn.cancel.cancel(error)
        self._release_in_background(lambda _: True)

    def _release_in_background(self, chosen: Callable[[_Held], bool]) -> None:
        # A hung program can hold up a send, and STOP or Ctrl+C must return all the same.
        releasing = threading.Thread(target=self._release, args=[chosen], name="opnb-release", daemon=True)
        with _quick_thread_switches():
            releasing.start()
            releasing.join(_RELEASE_TIMEOUT)

    def _release(self, chosen: Callable[[_Held], bool]) -> None:
        with self._send_lock:
            for held in filter(chosen, reversed(list(self._held.values()))):
                event = held.release
                if isinstance(event, Button) and self.pointer:
                    event = replace(event, point=self.pointer)
                # A dead surface holds nothing, and must not hide the error that led here.
                with suppress(SurfaceError):
                    self._deliver(event, held.by_person)

    def _take(self, turn: _InputTurn) -> None:
        while True:
            self._check(turn.cancel)
            with self._turn_lock:
                other = self._turn
                if other is None:
                    self._turn = turn
                    return
            if other.driver and other.cancel.error is None:
                raise SurfaceBusy(
                    f"{other.driver} is driving this surface. Wait for it, pause it or stop it."
                )
            other.over.wait(0.02)
            # A STOP that ended the turn ahead also ends those that queued behind it.
            if isinstance(other.cancel.error, Stopped) and not other.driver:
                raise Stopped(*other.cancel.error.args)

    def _check(self, cancel: Cancel | None) -> None:
        if reason := self.stop_reason:
            raise stopped_error(reason)
        check_enclosing()
        if cancel:
            cancel.check()

    def _deliver(self, event: Input, by_person: bool) -> None:
        self.pointer = getattr(event, "point", self.pointer)
        if not isinstance(event, Button | Key | Touch):
            self._send(event)
            return
        release = replace(event, phase="end") if isinstance(event, Touch) else replace(event, down=False)
        # Noted before a press and forgotten after a release, so an interrupt between errs towards releasing.
        self._held[_name(event)] = _Held(release, by_person)
        self._send(event)
        if event == release:
            del self._held[_name(event)]


@contextmanager
def _quick_thread_switches() -> Iterator[None]:
    """A busy cell keeps the GIL for 5 ms at a time, and a release has to take the GIL many times."""
    usual = sys.getswitchinterval()
    if usual <= 2 * _QUICK_SWITCH:
        yield
        return
    sys.setswitchinterval(_QUICK_SWITCH)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _name(event: Button | Key | Touch) -> str:
    if isinstance(event, Button):
        return f"{event.button} button"
    if isinstance(event, Touch):
        return f"finger {event.finger}"
    # Shift can change a key's value between its press and its release.
    return event.code or (event.key.lower() if len(event.key) == 1 else event.key)
