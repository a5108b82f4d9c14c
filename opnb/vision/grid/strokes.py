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


class Strokes:
    """A picture's vertical edges; for the others, transpose it. Edge x is the left side of pixel x."""

    def __init__(self, pixels: Pixels) -> None:
        self.height, self.width = pixels.shape[:2]
        self._above = cv2.integral(_straight_edges(pixels))

    def coverage(self, top: Any, bottom: Any) -> NDArray[Any]:
        """For each edge position, the share of the rows from `top` to `bottom` that have an edge there.

        Arrays of tops and bottoms give one row of results for each pair.
        """
        top, bottom = (np.clip(np.round(end).astype(int), 0, self.height) for end in (top, bottom))
        counts = np.diff(self._above[bottom] - self._above[top], axis=-1)
        return np.asarray(counts / np.maximum(bottom - top, 1)[..., None], np.float32)


def noise_level(pixels: Pixels) -> Pixels:
    """How rough each pixel's neighbourhood is. Upright lines and smooth shading do not count as rough."""
    rows, cols = (np.arange(0, side - 1, _NOISE_STEP) for side in pixels.shape[:2])
    a, b, c, d = (pixels[rows + dy][:, cols + dx].astype(np.int16) for dy in (0, 1) for dx in (0, 1))
    twist = np.abs(a - b - c + d).max(axis=2).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(cv2.medianBlur(twist, 15), pixels.shape[1::-1]), np.uint8)


def _straight_edges(pixels: Pixels) -> Pixels:
    smooth = cv2.blur(pixels, (1, 3))
    before = cv2.copyMakeBorder(smooth[:, :-1], 0, 0, 1, 0, cv2.BORDER_REPLICATE)
    floor = np.maximum(noise_level(pixels) // 2, _FAINTEST)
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
