"""`scroll_to`, and the search through a long list that `choose` and `menu` share with it."""

import time
from collections.abc import Callable
from typing import TypeVar

from opnb.core.geometry import Box, Point
from opnb.macro.model.form_steps import ScrollTo
from opnb.macro.model.targets import Target
from opnb.macro.runtime import targeting
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.surfaces.inputs import NOTCH
from opnb.vision.form.changes import is_still, scrolled_area, shift_in
from opnb.vision.form.scroll_points import wheel_points

T = TypeVar("T")

_END_SECONDS = 0.7
"""How long a list that does not move gets to load more, before that counts as its end."""
_STRIDE = 0.6
"""The share of its height by which a list is moved, so that every row is seen whole."""


def scroll_to(form: FormInput, step: ScrollTo) -> None:
    frames, wanted = form.context.frames, step.target
    area = frames.labels.box(step.region, form.frame)
    if area is None:
        form.fail(f"the region {step.region!r}", "it is not on the screen", "Open what holds it first.")
    target = wanted if isinstance(wanted, Point | Target) else Target.model_construct(label=wanted)

    def in_view() -> Box | None:
        found = targeting.whole_matches(form.context, target)
        inside = [each for each in found if area.contains(each.center)]
        form.progress.matches = inside
        return inside[0].box if inside else None

    deadline = time.monotonic() + step.timeout
    points = wheel_points(form.frame, area, form.surface.pointer)
    for point in points[: 1 if step.region else None]:
        if search(form, in_view, area, point, deadline):
            return
    if time.monotonic() >= deadline:
        form.fail(f"{wanted!r} within {step.timeout:g} s", "the list went on", "Raise timeout=.")
    saw = "the end of the list, both ways" if form.notes.get("moved") else "nothing scrolled"
    form.fail(f"to scroll to {wanted!r}", saw, "Check the target, and give the list's box as region=.")


def search(
    form: FormInput, look: Callable[[], Box | None], area: Box, point: Point, deadline: float
) -> Box | None:
    """Scroll down to the end and then up to the start, until `look` finds something that is at rest."""
    notches, moving = 1, None
    for direction in 1, -1:
        while time.monotonic() < deadline:
            seen = form.frame
            if found := look():
                if not is_still(seen, form.settle(found), found):
                    continue
                edges = found.y - (moving or area).y, (moving or area).bottom - found.bottom
                # A row at the edge may be cut, and may lie under the arrow that scrolls a menu.
                if min(edges) >= found.h / 2 or not _turn(
                    form, area, point, 1 if edges[0] > edges[1] else -1
                ):
                    return look() or found
                return (
                    look() or (_turn(form, area, point, -1 if edges[0] > edges[1] else 1) and look()) or None
                )
            if not (moved := _turn(form, area, point, direction * notches)):
                break
            form.notes["moved"], moving = True, moved.union(moving or moved)
            if shift := shift_in(seen, form.frame, moving):
                notches = max(1, min(4 * notches, int(notches * _STRIDE * moving.h / shift)))
            elif notches > 1:
                # Rows may have gone by unseen.
                _turn(form, area, point, -direction * notches)
                notches //= 2
        if moving is None and direction == -1:
            break
    return None


def _turn(form: FormInput, area: Box, point: Point, notches: int) -> Box | None:
    """Turn the wheel, and give the part of the area that moved."""
    if form.surface.pointer != point:
        form.move(point, Box(*point, 1, 1))
        form.settle(area)
    before = form.context.frames.look()
    form.send(lambda surface: surface.scroll(*point, dy=notches * NOTCH * before.scale), point, area, "wheel")
    if not form.until(lambda: scrolled_area(before, form.frame, area), _END_SECONDS):
        return None
    return scrolled_area(before, form.settle(area), area)
