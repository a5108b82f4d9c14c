"""The straight, upright edges of a picture: what cells are drawn with, and pieces mostly are not."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels

_LEAST_RUN = 7
_CREST = 0.7
_FAINTEST = 3
_NOISE_STEP = 3
_SAMPLES = 61
_FAINTEST_DASH, _WIDEST_DASH, _LONGEST_GAP = 20, 4, 12
_DASHED_RUN, _LEAST_INKED = 41, 0.2
_BESIDE = np.array([[1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1]]) / 6


class Strokes:
    """A picture's vertical edges; for the others, transpose it. Edge x is the left side of pixel x."""

    def __init__(self, pixels: Pixels) -> None:
        self.height, self.width = pixels.shape[:2]
        self._pixels, noise = pixels, noise_level(pixels)
        self._above = cv2.integral(_straight_edges(pixels, noise) | _dashed_edges(pixels, noise))

    def coverage(self, top: Any, bottom: Any) -> NDArray[Any]:
        """For each edge position, the share of the rows from `top` to `bottom` that have an edge there.

        Arrays of tops and bottoms give one row of results for each pair.
        """
        top, bottom = (np.clip(np.round(end).astype(int), 0, self.height) for end in (top, bottom))
        counts = np.diff(self._above[bottom] - self._above[top], axis=-1)
        return np.asarray(counts / np.maximum(bottom - top, 1)[..., None], np.float32)

    def contrast(self, top: float, bottom: float) -> NDArray[Any]:
        """For each edge position, the step in colour that a third of those rows reach."""
        rows = self._pixels[np.linspace(max(top, 0), min(bottom, self.height) - 1, _SAMPLES).astype(int)]
        steps = np.abs(np.diff(rows.astype(np.int16), axis=1, prepend=rows[:, :1])).max(axis=2)
        return np.asarray(np.quantile(steps, 2 / 3, axis=0))


def noise_level(pixels: Pixels) -> Pixels:
    """How rough each pixel's neighbourhood is. Upright lines and smooth shading do not count as rough."""
    rows, cols = (np.arange(0, side - 1, _NOISE_STEP) for side in pixels.shape[:2])
    a, b, c, d = (pixels[rows + dy][:, cols + dx].astype(np.int16) for dy in (0, 1) for dx in (0, 1))
    twist = np.abs(a - b - c + d).max(axis=2).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(cv2.medianBlur(twist, 15), pixels.shape[1::-1]), np.uint8)


def _straight_edges(pixels: Pixels, noise: Pixels) -> Pixels:
    smooth = cv2.blur(pixels, (1, 3))
    before = cv2.copyMakeBorder(smooth[:, :-1], 0, 0, 1, 0, cv2.BORDER_REPLICATE)
    floor = np.maximum(noise // 2, _FAINTEST)
    edges = np.zeros(pixels.shape[:2], np.uint8)
    for pair in ((smooth, before), (before, smooth)):
        red, green, blue = cv2.split(cv2.subtract(*pair))
        step = cv2.max(cv2.max(red, green), blue)
        # Shading is a wide slope, and beside a strong step a weak one is blur or JPEG ringing.
        sharp = cv2.morphologyEx(step, cv2.MORPH_TOPHAT, np.ones((1, 5), np.uint8))
        strongest = cv2.dilate(step, np.ones((1, 5), np.uint8))
        crest = (sharp >= floor) & (step >= cv2.convertScaleAbs(strongest, alpha=_CREST))
        # A slanting edge leaves its column before the run is over.
        runs = cv2.morphologyEx(crest.view(np.uint8), cv2.MORPH_OPEN, np.ones((_LEAST_RUN, 1), np.uint8))
        edges |= np.asarray(runs, np.uint8)
    return edges


def _dashed_edges(pixels: Pixels, noise: Pixels) -> Pixels:
    """The edges that dashed and dotted lines would have if they were solid."""
    grey, edges = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.zeros(pixels.shape[:2], np.uint8)
    square = np.ones((_WIDEST_DASH + 1,) * 2, np.uint8)
    gap, run = (np.ones((length, 1), np.uint8) for length in (_LONGEST_GAP + 1, _DASHED_RUN))
    for kind in cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT:
        thin = cv2.morphologyEx(grey, kind, square)
        # Half of the strongest nearby, so that blur does not join or widen the dashes.
        ink = (thin > np.maximum(noise, _FAINTEST_DASH)) & (thin > cv2.dilate(thin, square) // 2)
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
        # A letter is wider than a dash, and a shape's corner is no ridge.
        ridge = cv2.morphologyEx(grey, kind, square[:1]) > thin // 2
        dashes = (stats[:, 2] <= _WIDEST_DASH)[numbers] & ink & ridge
        own, inked = (cv2.blur(each.astype(np.float32), (1, _DASHED_RUN)) for each in (dashes, ink))
        # In a column of text there is as much ink on either side.
        dense = own >= np.maximum(_LEAST_INKED, 2 * cv2.filter2D(inked, -1, _BESIDE))
        # Where two lines cross, the ink is no dash.
        bridged = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_CLOSE, gap, borderValue=(0,))
        lines = cv2.morphologyEx(bridged, cv2.MORPH_OPEN, run, borderValue=(0,))
        lines &= cv2.dilate(dense.view(np.uint8) & lines, run)
        edges[:, 1:] |= lines[:, 1:] != lines[:, :-1]
    return edges
