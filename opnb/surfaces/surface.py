"""What every surface does, built on the few things that each kind must supply."""

import atexit
import inspect
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, ClassVar, Self, get_args

from opnb.core.arguments import as_seconds
from opnb.core.errors import BadArgument, OutOfFrame, SurfaceClosed, suggest
from opnb.core.events import Acted, EventStream, StopChanged, SurfaceChanged
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point, PointLike
from opnb.core.motion import MovingPoint
from opnb.core.secrets import Secret, concealed_in, redact
from opnb.core.signal import Signal
from opnb.core.stop import Cancel, panic, stopped_error
from opnb.surfaces import error_hooks, lifetime
from opnb.surfaces.delay import Delay
from opnb.surfaces.gate import Gate, Inspector
from opnb.surfaces.inputs import LOOKAHEAD, Button, ButtonName, Input, Key, Move, Touch, Typed, Wheel
from opnb.surfaces.keys import parse_chord
from opnb.surfaces.typed_secrets import TypedSecrets

DISPLAY_FRAME = 1 / 60
POLLED_PRESS = 0.035
"""How long a press lasts so that a program which polls 30 times a second sees it."""

MAX_MOVE = 32767
"""X11 carries a distance in 16 bits."""

_CHECK_INTERVAL = 0.05
_CLIP_GAP, _CLIP_BYTES = 1 / 15, 512 * 2**20

FrameTest = Callable[[Frame], bool]


@dataclass(frozen=True)
class Preview:
    """A lossy picture for the feed. `size` is the frame's, which the JPEG's need not equal."""

    jpeg: bytes = field(repr=False)
    size: tuple[int, int]
    source: object = field(repr=False)
    """Whatever lets the surface tell that a later picture is newer."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(frame.to_jpeg(), frame.size, frame)


class Surface(ABC):
    """A screen: frames out, input in. Points are frame pixels, times are seconds, and any thread may call."""

    kind: ClassVar[str] = ""
    """A name for this class. With `to_data`, it lets tasks, the command line and the cockpit open one."""
    private = False
    """Whether frames show a person's own screen, and so must never be saved into a notebook."""
    remote = False
    """Whether a private screen is another machine's, with a pointer that is not the notebook's."""
    live = True
    """Whether the screen goes on by itself. A recording moves on only when its driver acts or waits."""

    def __init__(self) -> None:
        self.events: EventStream = Signal()
        self.steered: Signal[Input] = Signal()
        """A person's input, just before it is sent. It can hold passwords, so it stays out of `events`."""
        self.steer_ended: Signal[None] = Signal()
        """That input has been sent, which on a busy screen can take a while."""
        self.closed = False
        self._gate = Gate(self._send)
        self._delay = Delay()
        self._typed_secrets = TypedSecrets()
        self.inspectors: list[Inspector] = self._gate.inspectors
        self._gate.latch.changed.subscribe(self._on_latch)
        self._leave_panic = panic.changed.subscribe(self._on_latch)
        self._leave_cell = lifetime.on_rerun(self.close)
        _open[self] = None

    # What each kind of surface supplies

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The width and height of a frame."""

    @abstractmethod
    def _capture(self) -> Frame:
        """A frame that shows the last input's effect. If nothing changed, return the same object again."""

    @abstractmethod
    def _send(self, event: Input) -> None:
        """Deliver one event, in order. Calls never overlap, and must not hang."""

    @abstractmethod
    def _close(self) -> None:
        """Free everything. Called once, also after a start that failed half-way."""

    def to_data(self) -> dict[str, Any]:
        """The JSON-like values from which `from_data` opens another surface like this one."""
        raise BadArgument(f"{type(self).__name__} has no to_data(), so it cannot be described.")

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """By default, `data` holds the constructor's arguments."""
        try:
            inspect.signature(cls).bind(**data)
        except TypeError as error:
            raise BadArgument(f"That does not describe a {cls.__name__}: {error}.") from None
        return cls(**data)

    def _await_change(self, after: Frame, timeout: float) -> Frame:
        """The newest frame once it differs from `after`, or `after` itself. Override to avoid polling."""
        frame = self._capture()
        if frame.same_pixels(after):
            time.sleep(min(timeout, DISPLAY_FRAME))
            return after
        return frame

    def _hold_press(self, cancel: Cancel, seen: FrameTest | None) -> None:
        """Wait until a program that polls has had time to notice a press, or `seen` shows that it did."""
        if seen is None:
            cancel.sleep(POLLED_PRESS)
            return
        deadline = time.monotonic() + POLLED_PRESS
        frame = self._capture()
        while not seen(frame) and (left := deadline - time.monotonic()) > 0:
            frame = self.next_frame(frame, left)

    def _pause_before_press(self, cancel: Cancel, seconds_up: float, watched: bool) -> None:
        """Let a program that polls see the last release, or it takes two presses for one long one.

        A press whose effect is `watched` for cannot be missed silently, so it does not wait.
        """
        if not watched and seconds_up < POLLED_PRESS:
            self._hold_press(cancel, None)

    def next_preview(self, after: Preview | None, timeout: float) -> Preview | None:
        """A picture newer than `after`, or None if the screen stays still for `timeout`."""
        shown = after and after.source
        frame = self.next_frame(shown, timeout) if isinstance(shown, Frame) else self.frame()
        return None if frame is shown else Preview.of(frame)

    @property
    def trouble(self) -> str | None:
        """Why frames may be out of date though no call has failed, and what to do about it."""
        return None

    @property
    def latency(self) -> float:
        """The seconds by which a click leads a moving target, besides the age of the frame it was seen in."""
        return self._delay.seconds

    def _measure_latency(self, most_age: float) -> bool:
        """Measure, which may take a few frames, unless that was done so recently. Says whether it did."""
        return self._delay.measure(self._display_delays, most_age)

    def _display_delays(self) -> Iterable[float]:
        """A few fresh timings from the program's drawing to a frame that shows it, where there is a way."""
        return []

    def password_focused(self) -> bool | None:
        """Whether typing would go into a password field, or None where that cannot be known."""
        return None

    def _pointer_locked(self) -> bool:
        """Whether the program is known to have the pointer, so that a relative move leaves it in place."""
        return False

    @property
    def clipboard_changes(self) -> int:
        """How often something was copied here. It tells the cockpit whose clipboard to paste."""
        return 0

    @property
    def _frames_may_precede_release(self) -> bool:
        """Whether a frame that shows a press's effect can be from before its release has had one."""
        return True

    # Looking

    def frame(self) -> Frame:
        """The screen now, losslessly. Looking is allowed while stopped."""
        self._check_open()
        return self._maskable(self._capture())

    def next_frame(self, after: Frame, timeout: float) -> Frame:
        """Wait for a frame that differs from `after`. If none comes in time, return `after` itself."""
        deadline = time.monotonic() + timeout
        cancel = self._gate.own_cancel or Cancel()
        while True:
            self._check_open()
            cancel.check()
            frame = self._await_change(after, min(max(deadline - time.monotonic(), 0), _CHECK_INTERVAL))
            if frame is not after or time.monotonic() >= deadline:
                return self._maskable(frame)

    def record_clip(self, seconds: float = 3) -> list[Frame]:
        """The next few seconds, for `Sprite.from_clip`: up to 15 different frames a second, and 512 MiB."""
        seconds, frames = as_seconds("seconds", seconds), [self.frame()]
        began, cancel = time.monotonic(), self._gate.own_cancel or Cancel()
        gap = max(_CLIP_GAP, seconds * frames[0].pixels.nbytes / _CLIP_BYTES)
        while (left := began + seconds - time.monotonic()) > gap:
            cancel.sleep(gap)
            if (frame := self.next_frame(frames[-1], left - gap)) is not frames[-1]:
                frames.append(frame)
        return frames

    # Pointer

    def move(self, x: float | PointLike, y: float | None = None) -> None:
        point = self._aimed(_point_of(x, y))
        with self._gesture("move", point):
            self._gate.send(Move(point))

    def move_by(self, dx: float, dy: float) -> None:
        """Move the pointer by so many pixels, as a mouse does. A game that has locked it turns."""
        by = Point.of((dx, dy))
        if max(map(abs, by)) > MAX_MOVE:
            raise BadArgument(f"One relative move is at most {MAX_MOVE:,} pixels each way, not {by}.")
        self._check_open()
        width, height = self.size
        x, y = self._gate.pointer or (width // 2, height // 2)
        if not self._pointer_locked():
            x, y = x + by.x, y + by.y
        point = Point(min(max(x, 0), width - 1), min(max(y, 0), height - 1))
        with self._gesture("move_by", point, detail=repr(by)):
            self._gate.send(Move(point, by))

    def click(
        self,
        x: float | PointLike,
        y: float | None = None,
        button: ButtonName = "left",
        clicks: int = 1,
        hold: float | None = None,
    ) -> None:
        """Press and release. The press lasts `hold` seconds, or just long enough for a game to see.

        In place of `x, y`, give a point, a Box or a Match.
        """
        self._click(_point_of(x, y), button, clicks, hold)

    def _click(
        self,
        at: PointLike,
        button: ButtonName,
        clicks: int,
        hold: float | None,
        seen: FrameTest | None = None,
    ) -> None:
        """For macros that verify a click: a press of the default length ends once `seen(frame)` is true."""
        point = self._aimed(at)
        # A guard has judged the first aim, so under one the click stays there.
        follows = isinstance(at, MovingPoint) and not any(each.guarding for each in self.inspectors)
        _check_button(button)
        if not isinstance(clicks, Integral) or clicks < 1:
            raise BadArgument(f"clicks must be a whole number from 1 up, not {clicks!r}.")
        hold = None if hold is None else as_seconds("hold", hold)
        test = seen and (lambda frame: seen(self._maskable(frame)))
        with self._gesture("click", point, detail=button) as cancel:
            if not follows:
                self._gate.send(Move(point))
            for count in range(1, clicks + 1):
                seconds_up = self._gate.seconds_up(Button(point, button, True))
                self._pause_before_press(cancel, seconds_up, bool(seen) and clicks == 1)
                aimed_at = time.monotonic()
                if follows:
                    self._gate.send(Move(point := self._aimed(at)))
                self._gate.send(Button(point, button, True, count))
                if follows:
                    self._delay.note_press(time.monotonic() - aimed_at)
                try:
                    if hold is None:
                        self._hold_press(cancel, test if count == clicks else None)
                    else:
                        cancel.sleep(hold)
                    # A page counts a click only if the release is on the thing too.
                    if follows and math.dist(point, later := self._aimed(at)) > getattr(at, "size", 0) / 4:
                        point = later
                finally:
                    self._gate.lift(Button(point, button, False, count))

    def drag(
        self, start: PointLike, end: PointLike, *, duration: float = 0.3, button: ButtonName = "left"
    ) -> None:
        """Press at `start`, glide to `end` over `duration` and release. Many games miss an instant drag."""
        first, last = self._aimed(start), self._inside(end)
        _check_button(button)
        duration = as_seconds("duration", duration)
        moves = max(2, round(duration / DISPLAY_FRAME))
        with self._gesture("drag", first, end=last, detail=button) as cancel:
            self._gate.send(Move(first))
            self._press(Button(first, button, True), cancel)
            try:
                self._hold_press(cancel, None)
                began = time.monotonic()
                for index in range(1, moves + 1):
                    share = index / moves
                    cancel.sleep(began + duration * share - time.monotonic())
                    along = [a + (b - a) * share for a, b in zip(first, last, strict=True)]
                    self._gate.send(Move(Point.of(along)))
                self._hold_press(cancel, None)
            finally:
                self._gate.lift(Button(self._gate.pointer or first, button, False))

    def scroll(self, x: float, y: float, dx: float = 0, dy: float = 0) -> None:
        """Turn the wheel over a point by `dx` and `dy` pixels; positive is right and down."""
        point = self._inside((x, y))
        distance = Point.of((dx, dy))
        with self._gesture("scroll", point, detail=repr(distance)):
            self._gate.send(Move(point))
            self._gate.send(Wheel(point, *distance))

    def mouse_down(self, x: float, y: float, button: ButtonName = "left") -> None:
        """Press a button and leave it down, until `mouse_up`, STOP, an error or `close`."""
        point = self._inside((x, y))
        _check_button(button)
        error_hooks.watch(self._gate)
        with self._gesture("mouse_down", point, detail=button) as cancel:
            self._gate.send(Move(point))
            self._press(Button(point, button, True), cancel)

    def mouse_up(self, x: float | None = None, y: float | None = None, button: ButtonName = "left") -> None:
        """Release a button at a point, or by default where the pointer is."""
        _check_button(button)
        here = self._gate.pointer or Point(0, 0)
        point = self._inside((here.x if x is None else x, here.y if y is None else y))
        with self._gesture("mouse_up", point, detail=button):
            if point != here:
                self._gate.send(Move(point))
            self._gate.lift(Button(point, button, False))
        error_hooks.unwatch()

    # Keyboard

    def type(self, text: str | Secret) -> None:
        """Enter exactly this text, whatever the keyboard layout. A newline is Enter."""
        self._type(text, skip=0)

    def _type(self, text: str | Secret, skip: int) -> None:
        """For macros that resume: the first `skip` characters were sent before the interruption."""
        if not isinstance(text, str | Secret):
            raise BadArgument(f"type() takes a string or a Secret, not {type(text).__name__}.")
        value, shown = (text.reveal(), repr(text)) if isinstance(text, Secret) else (text, redact(text))
        with self._gesture("type", detail=shown), self._entering(value):
            value = value.replace("\r\n", "\n")[skip:]
            for end, character in enumerate(value, 1):
                self._gate.send(Typed(character, value[end : end + LOOKAHEAD]))

    def press(self, keys: str) -> None:
        """Tap a key or a chord, such as "enter" or "ctrl+a"."""
        with self._chord("press", keys) as cancel:
            self._hold_press(cancel, None)

    def hold(self, keys: str, seconds: float) -> None:
        """Keep a key or a chord down for a time."""
        seconds = as_seconds("seconds", seconds)
        with self._chord("hold", keys) as cancel:
            cancel.sleep(seconds)

    def key_down(self, keys: str) -> None:
        """Press a key and leave it down, until `key_up`, STOP, an error or `close`."""
        chord = parse_chord(keys)
        error_hooks.watch(self._gate)
        with self._gesture("key_down", detail=keys) as cancel:
            for key in chord:
                self._press(Key(key, True, repeats=True), cancel)

    def key_up(self, keys: str) -> None:
        chord = parse_chord(keys)
        with self._gesture("key_up", detail=keys):
            for key in reversed(chord):
                self._gate.lift(Key(key, False))
        error_hooks.unwatch()

    # Who drives

    def turn(self, driver: str, cancel: Cancel | None = None) -> AbstractContextManager[Cancel]:
        """Keep the input for this thread; other programs get `SurfaceBusy`, which names `driver`.

        STOP fires the Cancel that this yields, and firing it ends the gesture or wait in progress.
        If the block raises, everything that it held is released.
        """
        self._check_open()
        return self._gate.turn(driver, cancel)

    def steer(self, event: Input) -> None:
        """Deliver a person's own input. It passes STOP, so only the cockpit calls this."""
        self._check_open()
        if isinstance(event, Move | Button | Wheel | Touch):
            self._inside(event.point)
        self.steered.emit(event)
        self._gate.steer(event)
        self.steer_ended.emit(None)

    @property
    def held(self) -> list[str]:
        """The names of the keys and buttons that are down."""
        return self._gate.held

    @property
    def pointer(self) -> Point | None:
        """Where input last put the pointer."""
        return self._gate.pointer

    @property
    def presses(self) -> int:
        """How many presses, characters and wheel turns programs have sent: how far a cut gesture got."""
        return self._gate.presses

    def release(self, *, by_person: bool | None = None) -> None:
        """Let go of what a person holds, what programs hold, or by default both."""
        self._gate.release(by_person=by_person)

    @property
    def stopped(self) -> bool:
        return self._gate.stop_reason is not None

    def stop(self, reason: str = "STOP was pressed") -> None:
        """End what is running, release everything, and refuse programs' input until `resume()`."""
        self._gate.latch.set(str(reason or "STOP was pressed"))

    def resume(self) -> None:
        """Accept input again, also after a panic STOP. What was stopped stays ended."""
        self._gate.latch.clear()
        panic.clear()

    # Lifetime

    def close(self) -> None:
        if self.closed:
            return
        about_to_close.emit(self)
        self.closed = True
        self._leave_panic()
        self._leave_cell()
        _open.pop(self, None)
        self._gate.halt(self._closed_error())
        self._close()
        self.events.emit(SurfaceChanged())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _on_latch(self, reason: str | None) -> None:
        if reason is not None:
            self._gate.halt(stopped_error(reason))
        self.events.emit(StopChanged(stopped=self.stopped, reason=self._gate.stop_reason or ""))

    def _closed_error(self) -> SurfaceClosed:
        name = type(self).__name__
        return SurfaceClosed(f"This {name} is closed, by close() or by re-running its cell. Open a new one.")

    def _check_open(self) -> None:
        if self.closed:
            raise self._closed_error()

    def _inside(self, value: PointLike) -> Point:
        self._check_open()
        point, (width, height) = Point.of(value), self.size
        if not Box(0, 0, width, height).contains(point):
            raise OutOfFrame(
                f"The point {point} is outside the {width}x{height} frame. "
                f"Points are frame pixels, from (0, 0) to ({width - 1}, {height - 1})."
            )
        return point

    def _aimed(self, at: PointLike) -> Point:
        """Where a moving point will be when input that is sent now arrives."""
        point = self._inside(at)
        if not isinstance(at, MovingPoint) or not self.live:
            return point
        (x, y), (width, height) = at.at(time.monotonic() + self.latency), self.size
        return Point(min(max(x, 0), width - 1), min(max(y, 0), height - 1))

    def _maskable(self, frame: Frame) -> Frame:
        frame._find_secrets = frame._find_secrets or self._typed_secrets.boxes
        return frame

    def _entering(self, text: str) -> AbstractContextManager[None]:
        """Put this round whatever enters text, so that frames are masked if it holds a secret."""
        if not (self.live and (values := concealed_in(text))):
            return nullcontext()
        return self._typed_secrets.typing(values, self._capture, self._await_change, self.pointer)

    def _press(self, event: Button | Key, cancel: Cancel, *, watched: bool = False) -> None:
        self._pause_before_press(cancel, self._gate.seconds_up(event), watched)
        self._gate.send(event)

    @contextmanager
    def _gesture(
        self, action: str, point: Point | None = None, *, end: Point | None = None, detail: str = ""
    ) -> Iterator[Cancel]:
        self._check_open()
        with self._gate.turn() as cancel:
            cancel.check()
            gesture = Acted(action=action, point=point, end=end, detail=detail)
            self._gate.inspect(gesture)
            cancel.check()
            self.events.emit(replace(gesture, detail=redact(detail)))
            yield cancel

    @contextmanager
    def _chord(self, action: str, keys: str) -> Iterator[Cancel]:
        chord = parse_chord(keys)
        with self._gesture(action, detail=keys) as cancel, ExitStack() as lifts:
            for key in chord:
                lifts.callback(self._gate.lift, Key(key, False))
                self._press(Key(key, True, repeats=action == "hold"), cancel)
            yield cancel


_open: dict[Surface, None] = {}
about_to_close: Signal[Surface] = Signal()
"""Emitted while the surface can still be looked at."""


def open_surfaces() -> list[Surface]:
    """Every open surface in this process, the oldest first."""
    return list(_open)


@atexit.register
def _close_all() -> None:
    for surface in open_surfaces():
        surface.close()


def _check_button(button: str) -> None:
    if button not in get_args(ButtonName):
        raise BadArgument(f"{button!r} is not a button. {suggest(button, get_args(ButtonName))}")


def _point_of(x: float | PointLike, y: float | None) -> Any:
    return getattr(x, "center", x) if y is None else (x, y)
