"""The one place where a step's input leaves for the surface."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from opnb.core.geometry import Point
from opnb.macro.model.steps import Action, Answer, Click, Drag, Hold, Move, Press, Scroll, TypeText
from opnb.surfaces.keys import parse_chord
from opnb.surfaces.surface import FrameTest, Surface

if TYPE_CHECKING:
    from opnb.surfaces.browser import Browser


def send(
    surface: Surface, step: Action, points: Sequence[Point], sent: int = 0, seen: FrameTest | None = None
) -> None:
    """Make the step's gesture at `points`. Of text, the first `sent` characters have gone already."""
    # A gesture that is cut short ends its turn at the input, which releases the keys.
    if keys := surface.live and _held_keys(step):
        surface.key_down(keys)
    match step:
        case Click():
            surface._click(points[0], step.button, step.clicks, step.hold, seen)
        case Move():
            surface.move(*points[0])
        case Drag():
            surface.drag(points[0], points[1], duration=step.duration, button=step.button)
        case Scroll():
            surface.scroll(*points[0], step.dx, step.dy)
        case TypeText():
            surface._type(step.text, skip=sent)
        case Answer() if surface.live:
            browser = cast("Browser", surface)
            browser.answer(step.text) if step.accept else browser.dismiss()
        case Press():
            surface.press(step.keys)
        case Hold():
            surface.hold(step.keys, step.seconds)
    if keys:
        surface.key_up(keys)


def presses_needed(step: Action) -> float:
    """After how many presses a gesture that is cut short has had its effect all the same.

    Half a drag or half a hold has not, and text is taken up where it broke off.
    """
    held = len(parse_chord(keys)) if (keys := _held_keys(step)) else 0
    match step:
        case Click():
            return held + step.clicks
        case Press():
            return len(parse_chord(step.keys))
        case Scroll():
            return held + 1
    return math.inf


def _held_keys(step: Action) -> str | None:
    return step.keys if isinstance(step, Click | Drag | Scroll) else None
