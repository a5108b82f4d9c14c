"""The latest frame of a run and the matches in it, so that nothing is captured or searched twice."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.macro.model.conditions import Label
from opnb.macro.model.label_resolver import LabelResolver
from opnb.surfaces.surface import DISPLAY_FRAME, Surface
from opnb.vision.finder import Matches

T = TypeVar("T")

FRESH_SECONDS = 2 * DISPLAY_FRAME
"""A frame this young, with no input since, serves the next step too."""
NOISE = 12
"""A pixel has changed once a channel differs by more than this."""
_HISTORY_BYTES = 64 * 2**20
_HISTORY_FRAMES = 32
_ROW_STEPS = (24, 6)
"""Most changes are large, so a few rows are compared first."""

_workers = ThreadPoolExecutor(thread_name_prefix="opnb-read")


class Observation(NamedTuple):
    time: float
    frame: Frame


class FrameCache:
    def __init__(self, surface: Surface, labels: LabelResolver) -> None:
        self.surface = surface
        self.labels = labels
        self.latest: Observation | None = None
        self.history: list[Observation] = []
        """Recent frames, further apart the older they are. Kept only while `filming`."""
        self.keeps_history = False
        self.looked_at = 0.0
        """When the last look began. Of the time since, nothing is known for sure."""
        self.is_settled = False
        """Whether the latest frame was sure to show all the input before it."""
        self._fresh = False
        self._found: dict[tuple[Label, str | Box | None], tuple[Frame, Matches]] = {}
        self._version: object = None

    @property
    def now(self) -> Observation:
        """The frame that decisions are being made on."""
        return self.latest or self.accept(self.surface.frame())

    def look(self) -> Frame:
        """A frame that is up to date."""
        began = time.monotonic()
        if not self._fresh or began - self.now.time > FRESH_SECONDS:
            self.accept(self.surface.frame())
            self.looked_at, self.is_settled = began, True
        return self.now.frame

    def next(self, timeout: float) -> Frame:
        """The next different frame, or the same one after `timeout`."""
        before, began = self.now.frame, time.monotonic()
        if (frame := self.surface.next_frame(before, timeout)) is not before:
            self.accept(frame)
        self.looked_at = began
        return frame

    def accept(self, frame: Frame) -> Observation:
        self.latest, self._fresh = Observation(time.monotonic(), frame), True
        self.is_settled = False
        self._add_to_history(self.latest)
        return self.latest

    def invalidate(self) -> None:
        """Input was sent, so the last frame is out of date."""
        self._fresh = self.is_settled = False

    def release_frames(self) -> None:
        """Let go of every frame but the last."""
        self.history.clear()
        self._found.clear()
        self.invalidate()

    def find(self, label: Label, region: str | Box | None = None) -> Matches:
        """A label's matches. The search is skipped while its region and the map stay as they were."""
        frame = self.now.frame
        if (version := self.labels.version) is not self._version:
            self._version, self._found = version, {}
        earlier, matches = self._found.get((label, region), (None, Matches()))
        if earlier is not frame:
            if len(self._found) >= _HISTORY_FRAMES // 4:
                self._found = {key: entry for key, entry in self._found.items() if entry[0] is frame}
            if not (earlier and isinstance(region, Box) and same_in(region, earlier, frame)):
                matches = self.labels.find(label, frame, region)
            self._found[label, region] = frame, matches
        return matches

    def run_observing(self, work: Callable[[], T]) -> T:
        """Do slow work on another thread while frames are still collected, or a log could scroll unseen."""
        if not self.keeps_history or not self.surface.live:
            return work()
        job = _workers.submit(work)
        while wait([job], DISPLAY_FRAME).not_done:
            newest = self.history[-1] if self.history else self.now
            frame = self.surface.next_frame(newest.frame, DISPLAY_FRAME)
            self._add_to_history(Observation(time.monotonic(), frame))
        return job.result()

    def _add_to_history(self, observation: Observation) -> None:
        history = self.history
        if not self.keeps_history or (history and history[-1].frame is observation.frame):
            return
        history.append(observation)
        if len(history) > max(4, min(_HISTORY_FRAMES, _HISTORY_BYTES // observation.frame.pixels.nbytes)):
            # A frame that stayed for only a moment, for its age, is the one least likely to be missed.
            def worth(n: int) -> float:
                return (history[n + 1].time - history[n].time) / (observation.time - history[n].time + 1)

            del history[min(range(len(history) - 1), key=worth)]


def same_in(box: Box, one: Frame, other: Frame) -> bool:
    """Whether two frames have exactly the same pixels in a box."""
    if one is other:
        return True
    inside = box.clip(one.box)
    if (one.size, one.scale) != (other.size, other.scale) or inside is None:
        return False
    return cv2.norm(one.pixels[inside.slices], other.pixels[inside.slices], cv2.NORM_INF) == 0


def same_outside(box: Box, one: Frame, other: Frame) -> bool:
    """Whether two frames look the same all round a box. For speed, it compares only some of the rows."""
    if one.size != other.size:
        return False
    top, left = max(box.y, 0), max(box.x, 0)
    for step in _ROW_STEPS:
        beside = slice(top, box.bottom, step)
        above, below = slice(0, top, step), slice(box.bottom, None, step)
        for side in above, below, (beside, slice(left)), (beside, slice(box.right, None)):
            if (part := one.pixels[side]).size and cv2.norm(part, other.pixels[side], cv2.NORM_INF):
                return False
    return True


def changed_pixels(box: Box, one: Frame, other: Frame) -> int:
    """How many pixels in a box, which lies in `other`, differ by more than noise."""
    if one is other:
        return 0
    if one.size != other.size:
        return box.area
    return box.area - cv2.countNonZero(_unchanged(one.pixels[box.slices], other.pixels[box.slices]))


def changed_mask(one: Pixels, other: Pixels) -> NDArray[np.bool_]:
    return np.asarray(_unchanged(one, other) == 0)


def _unchanged(one: Pixels, other: Pixels) -> Pixels:
    return cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), (NOISE,) * 3)
