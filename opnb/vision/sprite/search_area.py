"""The part of a frame being searched, with the work that all sprites share."""

import math
import threading
from typing import NamedTuple
from weakref import ref

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box

_MOST_AREAS = 256
_MOST_PIXELS = 3840 * 2160

CODE_STEPS = (np.arange(12, 250, 12), np.arange(50, 210, 12), np.arange(50, 210, 12))
"""The levels at which Y, Cr and Cb pass to their next step. A colour's code numbers its three steps."""
_STEP_COUNTS = [len(steps) + 1 for steps in CODE_STEPS]
_CODE_PARTS = np.dstack(
    [
        np.searchsorted(steps, np.arange(256), "right") * math.prod(_STEP_COUNTS[channel + 1 :])
        for channel, steps in enumerate(CODE_STEPS)
    ]
).astype(np.int16)
_STEPS_OF = np.indices(_STEP_COUNTS).reshape(3, -1) + np.cumsum([0, *_STEP_COUNTS[:2]])[:, None]

_recent: dict[Box, "SearchArea"] = {}
_recent_lock = threading.Lock()


class Samples(NamedTuple):
    codes: NDArray[np.intp]
    """Row by row, which of the frame's colours each sample has. Padding follows, for probes to run into."""
    length: int
    columns: int
    steps: NDArray[np.intp]
    """The three steps of each of those colours, numbered on from Y's through Cr's to Cb's."""
    counts: NDArray[np.float32]


class SearchArea:
    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self._means = {1: pixels}
        self._samples: dict[tuple[int, int], Samples] = {}
        self._luma_ranges: dict[tuple[int, int], NDArray[np.intp]] = {}
        self._source: object = None

    @classmethod
    def of(cls, frame: Frame, box: Box) -> "SearchArea":
        """Reuses the last area for this box if its pixels are the same, so nothing is searched twice."""
        area = _recent.get(box)
        # Python keeps one weak reference per object, so this identifies a frame without keeping it alive.
        if area and area._source is ref(frame):
            return area
        pixels = frame.pixels[box.slices]
        if area is None or not _same(area.pixels, pixels):
            # A copy, so that a small region does not keep a whole frame alive.
            area = cls(pixels if box == frame.box else pixels.copy())
            _remember(box, area)
        area._source = ref(frame)
        return area

    def samples(self, stride: int, cell: int) -> Samples:
        """The colours of `cell`-sided squares `stride` apart."""
        if (stride, cell) not in self._samples:
            means = self._cell_means(cell)[:: stride // cell, :: stride // cell]
            parts = cv2.LUT(cv2.cvtColor(means, cv2.COLOR_RGB2YCrCb), _CODE_PARTS)
            codes = (parts[..., 0] + parts[..., 1] + parts[..., 2]).ravel().astype(np.intp)
            counts = np.bincount(codes)
            present = counts.nonzero()[0]
            numbers = np.empty_like(counts)
            numbers[present] = np.arange(len(present))
            padded = np.zeros(2 * len(codes) + 2 * means.shape[1] + 2, np.intp)
            numbers.take(codes, out=padded[: len(codes)], mode="clip")
            self._samples[stride, cell] = Samples(
                padded, len(codes), means.shape[1], _STEPS_OF[:, present], counts[present].astype(np.float32)
            )
        return self._samples[stride, cell]

    def luma_range(self, stride: int, cell: int) -> NDArray[np.intp]:
        """For each of those samples, the range of luma in the whole square up to the next."""
        if (stride, cell) not in self._luma_ranges:
            grey, columns = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), self.samples(stride, cell).columns
            tall, wide = np.ones((stride, 1), np.uint8), np.ones((1, stride), np.uint8)
            most, least = (
                extreme(extreme(grey, tall, anchor=(0, 0))[::stride], wide, anchor=(0, 0))[:, ::stride]
                for extreme in (cv2.dilate, cv2.erode)
            )
            luma_range = (most - least)[:, :columns].ravel()[: self.samples(stride, cell).length]
            self._luma_ranges[stride, cell] = luma_range.astype(np.intp)
        return self._luma_ranges[stride, cell]

    def _cell_means(self, cell: int) -> Pixels:
        if cell not in self._means:
            finer = self._cell_means(cell // 2)
            height, width = finer.shape[0] // 2, finer.shape[1] // 2
            halved = cv2.resize(
                finer[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
            )
            self._means[cell] = np.asarray(halved, np.uint8)
        return self._means[cell]


def _same(old: Pixels, new: Pixels) -> bool:
    # A few rows first: most changed frames are told apart without reading them whole.
    return all(cv2.norm(old[::step], new[::step], cv2.NORM_INF) == 0 for step in (16, 1))


def _remember(box: Box, area: SearchArea) -> None:
    with _recent_lock:
        _recent.pop(box, None)
        while _recent and (len(_recent) >= _MOST_AREAS or sum(old.area for old in _recent) > _MOST_PIXELS):
            del _recent[next(iter(_recent))]
        _recent[box] = area
