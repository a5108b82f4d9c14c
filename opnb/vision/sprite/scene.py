"""The part of a frame being searched, with the work that all sprites share."""

import math
import threading
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, ref

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box

if TYPE_CHECKING:
    from opnb.vision.sprite.search import Hit, Search

_MOST_SCENES = 256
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

_recent: dict[Box, "Scene"] = {}
_recent_lock = threading.Lock()


class Scene:
    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.hits: WeakKeyDictionary[Search, list[Hit]] = WeakKeyDictionary()
        self._means = {1: pixels}
        self._samples: dict[tuple[int, int], tuple[NDArray[Any], int]] = {}
        self._packed: NDArray[np.uint32] | None = None
        self._source: object = None

    @classmethod
    def of(cls, frame: Frame, box: Box) -> "Scene":
        """The scene last made for this box if its pixels are the same, so nothing is searched twice."""
        scene = _recent.get(box)
        if scene and scene._source is _identity(frame):
            return scene
        pixels = frame.pixels[box.slices]
        if scene is None or not _same(scene.pixels, pixels):
            # A copy, so that a small region does not keep a whole frame alive.
            scene = cls(pixels if box == frame.box else pixels.copy())
            _remember(box, scene)
        scene._source = _identity(frame)
        return scene

    @property
    def packed(self) -> NDArray[np.uint32]:
        """One word per pixel, in reading order. Scattered words are far quicker to fetch than triples."""
        if self._packed is None:
            self._packed = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2RGBA).view(np.uint32).ravel()
        return self._packed

    def samples(self, stride: int, cell: int) -> tuple[NDArray[np.intp], int]:
        """The colour codes of `cell`-sided squares `stride` apart, row by row, and how many make a row."""
        if (stride, cell) not in self._samples:
            means = self._cell_means(cell)[:: stride // cell, :: stride // cell]
            parts = cv2.LUT(cv2.cvtColor(means, cv2.COLOR_RGB2YCrCb), _CODE_PARTS)
            codes = parts[..., 0] + parts[..., 1] + parts[..., 2]
            self._samples[stride, cell] = codes.ravel().astype(np.intp), means.shape[1]
        return self._samples[stride, cell]

    def _cell_means(self, cell: int) -> Pixels:
        if cell not in self._means:
            finer = self._cell_means(cell // 2)
            height, width = finer.shape[0] // 2, finer.shape[1] // 2
            halved = cv2.resize(
                finer[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
            )
            self._means[cell] = np.asarray(halved, np.uint8)
        return self._means[cell]


def _identity(frame: Frame) -> object:
    """Python keeps one plain weak reference per object, so this names a frame without holding on to it."""
    return ref(frame)


def _same(old: Pixels, new: Pixels) -> bool:
    # A few rows first: most changed frames are told apart without reading them whole.
    return all(cv2.norm(old[::step], new[::step], cv2.NORM_INF) == 0 for step in (16, 1))


def _remember(box: Box, scene: Scene) -> None:
    with _recent_lock:
        _recent.pop(box, None)
        while _recent and (len(_recent) >= _MOST_SCENES or sum(old.area for old in _recent) > _MOST_PIXELS):
            del _recent[next(iter(_recent))]
        _recent[box] = scene
