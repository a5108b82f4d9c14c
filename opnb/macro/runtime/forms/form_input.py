"""What the form steps share: input that is noted in the trace, and waits that give way to STOP."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.runtime.evaluator import ScreenBaseline
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.run_context import Progress, RunContext
from opnb.surfaces.surface import Surface
from opnb.vision.form.changes import is_still

T = TypeVar("T")

RESPONSE_SECONDS = 4.0
"""How long a program gets to answer one click or key."""
_STILL_SECONDS, _SETTLING_SECONDS = 0.15, 2.0
_TICK = 0.04


class FormInput:
    def __init__(self, context: RunContext, progress: Progress) -> None:
        self.context, self.progress = context, progress
        self.notes: dict[str, Any] = progress.notes
        """What a step must know if it is taken up again."""
        context.frames.look()

    @property
    def surface(self) -> Surface:
        return self.context.frames.surface

    @property
    def frame(self) -> Frame:
        return self.context.frames.now.frame

    @property
    def prompt(self) -> Any:
        """What a browser has opened outside its picture, such as the list of a <select>."""
        return getattr(self.surface, "prompt", None)

    def until(self, look: Callable[[], T | None], timeout: float = RESPONSE_SECONDS) -> T | None:
        """What `look` gives on the first frame for which it gives anything."""
        found: T | None = None

        def test(_: bool) -> bool:
            nonlocal found
            return bool(found := look())

        self.context.frames.look()
        self.progress.waited = 0
        self.context.poll(test, timeout, self.progress, tick=_TICK)
        return found

    def settle(self, box: Box | None = None, seconds: float = _STILL_SECONDS) -> Frame:
        """Wait for a fade or a slide to end. A screen that never rests is taken as it is."""
        last, since = self.context.frames.look(), time.monotonic()

        def rests() -> bool:
            nonlocal last, since
            if not is_still(last, self.frame, (box and box.clip(self.frame.box)) or self.frame.box):
                last, since = self.frame, time.monotonic()
            return self.context.frames.looked_at - since >= seconds

        self.until(rests, _SETTLING_SECONDS)
        return self.frame

    def click(self, point: Point, box: Box) -> None:
        self.send(lambda surface: surface.click(point), point, box, "left")

    def move(self, point: Point, box: Box) -> None:
        """In two steps, since a menu takes no notice of a pointer that appears without moving."""
        for each in Point(max(0, point.x - 2), point.y), point:
            self.send(lambda surface, at=each: surface.move(at), point, box)  # type: ignore[misc]

    def press(self, keys: str) -> None:
        self.send(lambda surface: surface.press(keys))

    def send(
        self,
        gesture: Callable[[Any], None],
        point: Point | None = None,
        box: Box | None = None,
        button: str | None = None,
    ) -> None:
        context, progress = self.context, self.progress
        context.control.check()
        if progress.frame is None:
            progress.frame, context.before_action = self.frame, ScreenBaseline(context.frames.now)
        if point and box:
            context.hover.note(point, box, None, button)
            progress.point = point
        try:
            gesture(self.surface)
        finally:
            context.frames.invalidate()

    def fail(self, expected: str, saw: str, advice: str, matches: Sequence[Match] = ()) -> NoReturn:
        kind = "target" if self.progress.frame is None else "verify"
        raise StepError(Failure(kind, expected, saw, advice, matches=tuple(matches)))  # type: ignore[arg-type]
