"""Telling whether an action had an effect on the screen."""

import time
from dataclasses import dataclass

from opnb.agents.tools.call import Call, Data
from opnb.agents.tools.world_state import words_in
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.frame_cache import changed_pixels
from opnb.vision.overlay import zoom

SETTLE_SECONDS = 0.4
_POLL_SECONDS = 0.05
_NEAR, _NEAR_SHARE, _FRAME_SHARE = 90, 0.02, 0.0005
"""A click must change 2% of the pixels within 90 of its point, and a key 0.05% of the frame."""
_PROGRESS_SHARE = 0.005
_CROP_RADIUS, _CROP_WORDS = 180, 12


@dataclass
class _EarlierFrames:
    after_last_call: Frame | None = None
    at_last_effect: Frame | None = None


def verified(call: Call, before: Frame, point: Point | None) -> Data:
    """Wait a moment for the screen to answer, round `point` or else anywhere."""
    deadline, after = time.monotonic() + SETTLE_SECONDS, call.surface.frame()
    while True:
        area = _around(point, _NEAR, after) if point else after.box
        share = changed_pixels(area, before, after) / area.area
        changed = share >= (_NEAR_SHARE if point else _FRAME_SHARE)
        if changed or (left := deadline - time.monotonic()) <= 0:
            break
        call.cancel.sleep(min(left, _POLL_SECONDS))
        after = call.surface.frame()
    report: Data = {
        "changed": changed,
        "change_frac": round(share, 4),
        "scope": "region" if point else "frame",
    }
    moved = changed or differs(before, after)
    call.effect = "seen" if changed or (moved and not point) else "doubtful" if moved else "none"
    allow_for_delay(call, before, after, area if point else None)
    if not changed:
        report["hint"] = (
            "The screen changed only a little, or elsewhere. Look before you do this again."
            if moved
            else "Nothing on the screen changed. Check the coordinates or the focus, or wait."
        )
    if not changed and point:
        report["look"] = _crop(call, after, _around(point, _CROP_RADIUS, after))
    return report


def allow_for_delay(call: Call, before: Frame, after: Frame, area: Box | None) -> None:
    """Credit the call with an effect if the screen changed since the last call, or small changes add up.

    A slow program answers between calls. What only wanders, such as a clock's digits, never adds up.
    """
    frames = call.state(_EarlierFrames)
    earlier, frames.after_last_call = frames.after_last_call, after
    if call.effect in ("none", "doubtful") and earlier and differs(earlier, before):
        area = area and area.clip(before.box)
        near = area and changed_pixels(area, earlier, before) >= _NEAR_SHARE * area.area
        call.effect = "seen" if near else "doubtful"
    start, enough = frames.at_last_effect or before, _PROGRESS_SHARE * after.box.area
    if call.effect in ("none", "doubtful") and changed_pixels(after.box, start, after) >= enough:
        call.effect = "seen"
    frames.at_last_effect = after if call.effect == "seen" else start


def _around(point: Point, radius: int, frame: Frame) -> Box:
    radius = round(radius * frame.scale)
    return Box(point.x - radius, point.y - radius, 2 * radius, 2 * radius).clip(frame.box) or frame.box


def _crop(call: Call, frame: Frame, area: Box) -> Data:
    call.show(zoom(frame, area, 2))
    words = [
        (word.text, call.scaling.shown_point(word.center)) for word in words_in(frame, area)[:_CROP_WORDS]
    ]
    return {
        "crop_region": call.scaling.shown_box(area),
        "text": [{"text": text, "x": x, "y": y} for text, (x, y) in words],
    }
