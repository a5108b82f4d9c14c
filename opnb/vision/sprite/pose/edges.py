"""The edges and colours of a picture, in the forms that `proposals` looks up."""

import functools
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.sprite.images import Floats, to_ycc
from opnb.vision.sprite.search_area import SearchArea

DIRECTIONS = 128
"""A direction is one of this many steps round the circle."""
SIDE = 1.6
"""How far from an edge the colours on its two sides are read."""
CODE_COLORS = to_ycc((np.indices((16, 16, 16)).reshape(3, -1).T * 16 + 7.5)[None])[0]
"""The YCC colour of each code."""

_STEPS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_SOBEL_GAIN = 3
"""Sobel's answer to a smoothed step of one level."""

_reductions: WeakKeyDictionary[SearchArea, dict[int, Pixels]] = WeakKeyDictionary()
_edge_maps: WeakKeyDictionary[SearchArea, dict[tuple[int, float], "EdgeMap"]] = WeakKeyDictionary()


def smoothed(image: Floats) -> Floats:
    return cv2.GaussianBlur(image, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)


class EdgeMap:
    """The thin edges of a smoothed picture. A spot is a pixel's number, counted row by row."""

    def __init__(self, pixels: Pixels, least_step: float) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]
        across, down = (
            cv2.Sobel(pixels, cv2.CV_16S, x, 1 - x, borderType=cv2.BORDER_REPLICATE) for x in (1, 0)
        )
        least = _SOBEL_GAIN * least_step
        self.spots = np.flatnonzero(cv2.Canny(across, down, least, least, L2gradient=True).view(bool))
        xs, ys = (each.reshape(-1, 3).take(self.spots, axis=0).astype(np.float32) for each in (across, down))
        # Doubling each channel's angle lets a rise in one add to a fall in another.
        ones = np.ones(3, np.float32)
        cosine, sine = (xs * xs - ys * ys) @ ones, (xs * ys) @ (2 * ones)
        turns = np.arctan2(sine, cosine) * np.float32(DIRECTIONS / (4 * np.pi))
        self.directions = (turns + (DIRECTIONS + 0.5)).astype(np.intp) & DIRECTIONS // 2 - 1
        """Across each edge, within half a turn."""

    @staticmethod
    def of(area: SearchArea, level: int, least_step: float) -> "EdgeMap":
        """For an area that is reduced to `level`. Sprites that search the same area share it."""
        known = _edge_maps.setdefault(area, {})
        if (level, least_step) not in known:
            known[level, least_step] = EdgeMap(smoothed(_reduced(area, level)), least_step)
        return known[level, least_step]

    @functools.cached_property
    def nearby(self) -> NDArray[np.uint8]:
        """For each spot, a bit for each of eight directions that an edge within one pixel has."""
        bits = np.zeros((self.height, self.width), np.uint8)
        bits.ravel()[self.spots] = 1 << (self.directions * 16 // DIRECTIONS)
        rows = bits.copy()
        rows[1:] |= bits[:-1]
        rows[:-1] |= bits[1:]
        near = rows.copy()
        near[:, 1:] |= rows[:, :-1]
        near[:, :-1] |= rows[:, 1:]
        return near.ravel()

    @functools.cached_property
    def codes(self) -> NDArray[np.uint16]:
        """Each spot's colour, at four bits a channel."""
        packed = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR555).view(np.uint16).ravel()
        return np.asarray(packed >> 3 & 0xF00 | packed >> 2 & 0xF0 | packed >> 1 & 0xF, np.uint16)

    @functools.cached_property
    def sides(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The codes ahead of each edge, and behind it."""
        step = spot_offsets(SIDE * _STEPS, self.width).take(self.directions)
        ahead, behind = (self.codes.take(self.spots + sign * step, mode="clip") for sign in (1, -1))
        return ahead.astype(np.intp), behind.astype(np.intp)

    def points(self, spots: NDArray[np.intp]) -> Floats:
        ys, xs = np.divmod(spots, self.width)
        return np.asarray(xs + 0.5 + 1j * (ys + 0.5))


def cell_of(level: int) -> float:
    """How many of the frame's pixels make one at a level. Two levels are an octave."""
    return float(2 ** (level / 2))


def _reduced(area: SearchArea, level: int) -> Pixels:
    known = _reductions.setdefault(area, {0: area.pixels})
    if level not in known:
        finer = max(0, level - 2)
        factor = cell_of(finer - level)
        known[level] = np.asarray(cv2.resize(_reduced(area, finer), None, fx=factor, fy=factor), np.uint8)
    return known[level]


def unit(directions: NDArray[np.intp]) -> Floats:
    return _STEPS[directions % DIRECTIONS]


def spot_offsets(steps: Floats, width: int) -> NDArray[np.intp]:
    return np.asarray(np.rint(steps.imag) * width + np.rint(steps.real), np.intp)
