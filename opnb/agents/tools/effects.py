"""Telling whether an action had an effect on the screen."""

import time
from contextlib import suppress
from dataclasses import dataclass

from opnb.agents.tools.call import DATA_NOTICE, Call, Data
from opnb.agents.tools.screen_text import line_data, lines_in, new_lines
from opnb.core.errors import NotInstalled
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
_CROP_RADIUS, _CROP_LINES = 180, 12
_NEW_LINES = 40
_STILL_SECONDS, _LONGEST_SETTLE = 0.2, 1.0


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


def aftermath(call: Call, before: Frame, *, picture: bool) -> Data:
    """What an action has brought up. With `picture`, the screen is shown once it has come to rest."""
    after = call.bot.surface.frame()
    # A macro that broke off has shown the screen already.
    if picture and not (call.run and call.images):
        end = time.monotonic() + _LONGEST_SETTLE
        while time.monotonic() < end:
            call.cancel.sleep(_STILL_SECONDS)
            if not differs(after, after := call.bot.surface.frame()):
                break
        call.show(after)
    if not (lines := new_lines(before, after)):
        return {}
    data = {"new_text": [line_data(line, call.scaling) for line in lines[:_NEW_LINES]], "note": DATA_NOTICE}
    return data | ({"cut": f"{_NEW_LINES} of {len(lines)} new lines"} if len(lines) > _NEW_LINES else {})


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
    lines = []
    with suppress(NotInstalled):
        lines = [line_data(line, call.scaling) for line in lines_in(frame, area)[:_CROP_LINES]]
    return {"crop_region": call.scaling.shown_box(area), "text": lines}
