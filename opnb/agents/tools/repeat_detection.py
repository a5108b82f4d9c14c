"""Telling whether an action did anything, and breaking off one that never does."""

import json
import time

from opnb.agents.tools.call import Call, Data, Effect
from opnb.agents.tools.results import masked
from opnb.agents.tools.world_state import words_in
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.frame_cache import changed_pixels
from opnb.vision.overlay import zoom

SETTLE_SECONDS = 0.4
WARN_AFTER, STOP_AFTER = 3, 5
_STILL_SECONDS = 0.05
_NEAR, _NEAR_SHARE, _FRAME_SHARE = 90, 0.02, 0.0005
_PROGRESS_SHARE = 0.005
_LOOK, _LOOK_WORDS = 180, 12
# A counter far from its button, and a game that moves by itself, look alike, so these get longer.
_WEIGHTS = {"none": 1, "doubtful": 0.25}


def verified(call: Call, before: Frame, point: Point | None) -> Data:
    """Wait a moment for the screen to answer, round `point` or else anywhere."""
    deadline, after = time.monotonic() + SETTLE_SECONDS, call.surface.frame()
    while True:
        area = _around(point, _NEAR, after) if point else after.box
        share = changed_pixels(area, before, after) / area.area
        changed = share >= (_NEAR_SHARE if point else _FRAME_SHARE)
        if changed or (left := deadline - time.monotonic()) <= 0:
            break
        call.cancel.sleep(min(left, _STILL_SECONDS))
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
        report["look"] = _look(call, after, _around(point, _LOOK, after))
    return report


def allow_for_delay(call: Call, before: Frame, after: Frame, area: Box | None) -> None:
    """A slow program answers between calls, and small effects far from the action add up.

    What merely wanders about, such as an animal or a clock's digits, does not.
    """
    box = call.box
    earlier, box.last_frame = box.last_frame, after
    if call.effect in _WEIGHTS and earlier and differs(earlier, before):
        area = area and area.clip(before.box)
        near = area and changed_pixels(area, earlier, before) >= _NEAR_SHARE * area.area
        call.effect = "seen" if near else "doubtful"
    start = box.last_progress or before
    if (
        call.effect in _WEIGHTS
        and changed_pixels(after.box, start, after) >= _PROGRESS_SHARE * after.box.area
    ):
        call.effect = "seen"
    box.last_progress = after if call.effect == "seen" else start


def _around(point: Point, reach: int, frame: Frame) -> Box:
    reach = round(reach * frame.scale)
    return Box(point.x - reach, point.y - reach, 2 * reach, 2 * reach).clip(frame.box) or frame.box


def _look(call: Call, frame: Frame, area: Box) -> Data:
    call.show(zoom(frame, area, 2))
    words = [(word.text, call.lens.shown_point(word.center)) for word in words_in(frame, area)[:_LOOK_WORDS]]
    return {
        "crop_region": call.lens.shown_box(area),
        "text": [{"text": text, "x": x, "y": y} for text, (x, y) in words],
    }


class Breaker:
    """Counts each call's fruitless tries since anything last had an effect, so it catches cycles too."""

    def __init__(self) -> None:
        self._futility: dict[int, float] = {}

    def reset(self) -> None:
        self._futility.clear()

    def futility(self, name: str, arguments: Data) -> float:
        """How often this very call has been in vain."""
        return self._futility.get(_key(name, arguments), 0)

    def count(self, name: str, arguments: Data, effect: Effect | None) -> None:
        if effect == "seen":
            self.reset()
        elif effect:
            self._futility[_key(name, arguments)] = self.futility(name, arguments) + _WEIGHTS[effect]


def _key(name: str, arguments: Data) -> int:
    return hash(json.dumps([name, masked(arguments)], sort_keys=True))
