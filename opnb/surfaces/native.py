"""The base of Sandbox and Desktop, whose programs cannot say when an input has had its effect."""

import math
import time
from abc import abstractmethod
from typing import Protocol

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.stop import Cancel
from opnb.surfaces.input_latency import InputLatency
from opnb.surfaces.inputs import LOOKAHEAD, NOTCH, Button, Input, Key, Move, Touch, Typed, Wheel
from opnb.surfaces.surface import POLLED_PRESS, FrameTest, Surface

MAX_NOTCHES = 1000

_EFFECT_TIMEOUT = 0.12
_BACKLOG_TIMEOUT = 1.0
_QUIET = 0.02
_PAINT_TIMEOUT = 0.06
_WHEEL_PAUSE = 0.3


class FrameSource(Protocol):
    drawn_at: float

    def frame(self) -> Frame: ...

    def wait_for_change(self, after: Frame, timeout: float) -> Frame: ...

    def note_next_drawing(self) -> None: ...


class Devices(Protocol):
    """A pointer and a keyboard. Points are the system's own, and a wheel turns in notches."""

    @property
    def clipboard_changes(self) -> int: ...

    def move(self, x: float, y: float) -> None: ...

    def move_by(self, dx: float, dy: float) -> None:
        """Move as a mouse does, which a program that has locked the pointer sees."""

    def button(self, event: Button) -> None: ...

    def wheel(self, right: int, down: int) -> None: ...

    def key(self, event: Key, cancel: Cancel) -> None: ...

    def type(self, character: str, upcoming: str, cancel: Cancel) -> None: ...

    def await_program(self, timeout: float) -> object:
        """Wait until the focused program has read its input, where that can be known."""


class NativeSurface(Surface):
    def __init__(self) -> None:
        super().__init__()
        self._acted_at: float | None = None
        self._effect_seen = False
        self._sent_at = 0.0
        self._latency = InputLatency()
        self._wheels = _NotchCounter(), _NotchCounter()
        self._last_sent: Input | None = None

    @abstractmethod
    def _frames(self) -> FrameSource: ...

    @abstractmethod
    def _devices(self) -> Devices: ...

    @property
    def clipboard_changes(self) -> int:
        return self._devices().clipboard_changes

    def _point_at(self, x: int, y: int) -> None:
        self._devices().move(x, y)

    def _move_by(self, dx: int, dy: int) -> None:
        self._devices().move_by(dx, dy)

    def _expect_effect(self) -> None:
        """Make the next frame wait for what is about to be done."""
        self._frames().note_next_drawing()
        self._acted_at = time.monotonic()

    def _capture(self) -> Frame:
        if (acted_at := self._acted_at) is None:
            return self._frames().frame()
        frame = self._after_effect(acted_at)
        if self._acted_at == acted_at:
            self._acted_at = None
        return frame

    def _after_effect(self, acted_at: float) -> Frame:
        """Wait for the program to start drawing, and then to finish. It may do neither."""
        frames = self._frames()
        if (left := acted_at + _BACKLOG_TIMEOUT - time.monotonic()) <= 0:
            return frames.frame()
        self._devices().await_program(left)
        frame = frames.frame()
        if frames.drawn_at < acted_at:
            timeout = max(acted_at + _EFFECT_TIMEOUT - time.monotonic(), _QUIET)
            before, frame = frame, frames.wait_for_change(frame, timeout)
            if frame is before:
                return frame
        deadline = time.monotonic() + _PAINT_TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            before, frame = frame, frames.wait_for_change(frame, min(_QUIET, left))
            if frame is before:
                break
        return frame

    def _await_change(self, after: Frame, timeout: float) -> Frame:
        return self._frames().wait_for_change(after, timeout)

    def _hold_press(self, cancel: Cancel, seen: FrameTest | None) -> None:
        if seen is None:
            cancel.sleep(POLLED_PRESS)
            return
        deadline = time.monotonic() + POLLED_PRESS
        frame, shown_at = self._frames().frame(), time.monotonic()
        while not seen(frame):
            if (left := deadline - time.monotonic()) <= 0:
                self._latency.note(None)
                return
            frame, shown_at = self.next_frame(frame, left), time.monotonic()
        self._latency.note(shown_at - self._sent_at)
        self._effect_seen = True

    def _pause_before_press(self, cancel: Cancel, seconds_up: float, watched: bool) -> None:
        if not watched:
            super()._pause_before_press(cancel, seconds_up, watched)
        elif (left := self._latency.next_gap() - seconds_up) > 0:
            cancel.sleep(left)

    def _send(self, event: Input) -> None:
        devices, cancel = self._devices(), self._gate.own_cancel or Cancel()
        # The release that ends a verified press has no effect left to wait for.
        verified, self._effect_seen = self._effect_seen, False
        if not verified:
            self._frames().note_next_drawing()
        began = self._sent_at = time.monotonic()
        match event:
            case Move(by=(dx, dy)):
                self._move_by(dx, dy)
            case Move(point) | Touch(point, "move", 0):
                self._point_at(*point)
            case Touch(point, phase, 0):
                self._click_at(Button(point, "left", phase == "start"))
            case Button():
                self._click_at(event)
            case Wheel(point, dx, dy):
                notches = self._wheels[0].turn(dx), self._wheels[1].turn(dy)
                self._point_at(*point)
                devices.wheel(*notches)
            case Key():
                devices.key(event, cancel)
            case Typed(text, upcoming):
                text = text.replace("\r\n", "\n")
                for end, character in enumerate(text, 1):
                    devices.type(character, text[end : end + LOOKAHEAD] or upcoming, cancel)
        self._acted_at, self._last_sent = None if verified else began, event

    def _click_at(self, event: Button) -> None:
        # GTK takes any motion during a press for a drag through its list, and closes that on release.
        if event.down or not (isinstance(self._last_sent, Button) and self._last_sent.point == event.point):
            self._point_at(*event.point)
        self._devices().button(event)


class _NotchCounter:
    """Turns pixels into whole notches. A trackpad's many small turns add up, and a lone one still counts."""

    def __init__(self) -> None:
        self._remainder = 0.0
        self._turned_at = -math.inf

    def turn(self, pixels: float) -> int:
        if abs(pixels) > MAX_NOTCHES * NOTCH:
            raise BadArgument(f"One scroll is at most {MAX_NOTCHES * NOTCH:,} pixels, not {abs(pixels):,}.")
        if not pixels:
            return 0
        alone = time.monotonic() - self._turned_at > _WHEEL_PAUSE
        self._turned_at = time.monotonic()
        self._remainder = pixels / NOTCH + (0 if alone else self._remainder)
        direction = 1 if pixels > 0 else -1
        notches = direction * max(math.floor(self._remainder * direction + 0.5), 1 if alone else 0)
        self._remainder -= notches
        return notches
