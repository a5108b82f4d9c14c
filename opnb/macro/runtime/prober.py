"""Taking pictures of a control with and without the pointer and the focus."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from opnb.core.errors import Stopped, SurfaceBusy, SurfaceError
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.runtime import appearance, page_styles
from opnb.macro.runtime.frame_cache import FrameCache, changed_pixels, same_in
from opnb.macro.runtime.pointer_history import HoverProbe, PointerHistory, PointerVisit

CONTROL_REACH = 200, 64
"""How far a control may extend beyond its caption, sideways and up or down."""
_STILL_SECONDS = 0.2
FADE_SECONDS = 2.0
"""The longest that a hover or pressed look gets to fade."""
_FEW_PIXELS = 4


class Prober:
    def __init__(self, frames: FrameCache, history: PointerHistory) -> None:
        self.history = history
        self.guessed = False
        """Set when an answer needed a probe while none was possible, as during a press."""
        self._frames = frames
        self._may_move, self.must_return = True, False

    @contextmanager
    def only_looking(self, *, may_move: bool) -> Iterator[None]:
        """For a question asked outside any step: the pointer ends where it was, if it moves at all."""
        self._may_move, self.must_return = may_move, True
        try:
            yield
        finally:
            self._may_move, self.must_return = True, False

    def probe(
        self, box: Box, control: Box, plain: Frame | None, visit: PointerVisit | None, *, come_back: bool
    ) -> HoverProbe | None:
        """Pictures of `box` that explain how it looks now. `plain` shows how it looked before."""
        frames, surface = self._frames, self._frames.surface
        # The look may move on while it is probed, as when the click's effect comes late.
        for _ in range(3):
            probe = self.history.probe
            current = probe and probe.presses == surface.presses and probe.shown.size == frames.now.frame.size
            if (
                probe
                and current
                and (probe.animated or changed_pixels(box, probe.shown, frames.now.frame) < _FEW_PIXELS)
            ):
                break
            if not self.can_probe():
                self.guessed = True
                return None
            try:
                self.history.probe = self._take_pictures(box, control, plain, visit, come_back)
            except (SurfaceBusy, SurfaceError, Stopped):
                # A question must not fail because someone else has the input.
                if not self.must_return:
                    raise
                return None
        return self.history.probe

    def _take_pictures(
        self, box: Box, control: Box, plain: Frame | None, visit: PointerVisit | None, come_back: bool
    ) -> HoverProbe:
        frames, pointer = self._frames, self._frames.surface.pointer
        probe = HoverProbe(frames.now.frame, frames.surface.presses, [frames.now.frame], False, False)

        def vanished(frame: Frame) -> bool:
            return plain is not None and not appearance.keeps_shape(control, plain, frame)

        def decided(frame: Frame) -> bool:
            return (plain is not None and same_in(box, plain, frame)) or vanished(frame)

        def take() -> Frame:
            if not decided(frames.look()):
                page_styles.await_transitions(frames.surface)
                frames.invalidate()
                probe.animated = not self.settle(box, decided)
            probe.looks.append(frame := frames.now.frame)
            if not decided(frame):
                unfocused = page_styles.frame_without_focus(frames.surface)
                probe.has_focus = unfocused is None
                probe.looks.append(unfocused or frame)
                frames.invalidate()
            return frame

        on_it = pointer is not None and (pointer == visit.point if visit else control.contains(pointer))
        if not on_it or come_back or (visit and visit.was_hovered):
            probe.shown = take()
        if pointer and on_it and not vanished(frames.now.frame):
            hovered = probe.shown
            self.move(self.away(visit, control))
            probe.shown = take()
            if come_back or vanished(probe.shown):
                probe.shown = hovered if come_back else probe.shown
                self.move(pointer)
                self.settle(box, lambda frame: same_in(box, probe.shown, frame))
        frames.look()
        return probe

    def can_probe(self) -> bool:
        surface = self._frames.surface
        busy = surface.stopped or getattr(surface, "prompt", None) or not surface.live
        return self._may_move and not busy and not any(name.endswith(" button") for name in surface.held)

    def away(self, visit: PointerVisit | None, control: Box) -> Point:
        frame = self._frames.now.frame
        if visit and visit.away and frame.box.contains(visit.away):
            return visit.away
        return appearance.blank_spot(frame, self.padded(control, CONTROL_REACH[1]))

    def move(self, point: Point) -> None:
        if pointer := self._frames.surface.pointer:
            self.history.left_at.append((pointer, time.monotonic()))
        self._frames.surface.move(point)
        self._frames.invalidate()

    def settle(self, box: Box, done: Callable[[Frame], bool]) -> bool:
        """Wait until a box is still, or `done`. False if it keeps moving."""
        frames = self._frames
        frame, still_since = frames.look(), time.monotonic()
        end = still_since + FADE_SECONDS
        # Only a look that began late enough shows that the box was still: a busy machine may stall others.
        while not done(frame) and (left := still_since + _STILL_SECONDS - frames.looked_at) > 0:
            if time.monotonic() > end:
                return False
            if not same_in(box, frame, frame := frames.next(min(left, _STILL_SECONDS / 4))):
                still_since = time.monotonic()
        return True

    def padded(self, box: Box, sideways: int, vertically: int | None = None) -> Box:
        frame = self._frames.now.frame
        dx, dy = round(sideways * frame.scale), round((vertically or sideways) * frame.scale)
        return Box(box.x - dx, box.y - dy, box.w + 2 * dx, box.h + 2 * dy).clip(frame.box) or frame.box
