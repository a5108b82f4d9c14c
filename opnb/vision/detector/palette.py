"""Which colours are the objects' own. A match's center is put on them, so that it is on a ring too."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.detector.examples import Example
from opnb.vision.detector.weights import Floats

COLORS = 16**3


def fit_palette(examples: Sequence[Example]) -> Floats:
    """For each colour, the share of its pixels that lie in a box."""
    inside, everywhere = np.zeros(COLORS), np.full(COLORS, 5.0)
    for frame, boxes, *_ in examples:
        bins = _bins(frame.pixels)
        boxed = np.zeros(bins.shape, bool)
        for box in boxes:
            boxed[box.slices] = True
        inside += np.bincount(bins[boxed], minlength=COLORS)
        everywhere += np.bincount(bins.ravel(), minlength=COLORS)
    return (inside / everywhere).astype(np.float32)


def ownership(pixels: Pixels, palette: Floats) -> Floats:
    """For each pixel of a box, from 0 to 1, how surely it is the object's. The surest tenth always are."""
    shares = palette[_bins(pixels)] + np.float32(1e-3)
    return np.minimum(2 * shares / np.quantile(shares, 0.9), 1).astype(np.float32) ** 2


def center_of(frame: Frame, box: Box, palette: Floats) -> Point:
    """The nearest point to the middle of the box that is well inside the object's colours."""
    own = np.maximum(ownership(frame.pixels[box.slices], palette), 0.05)
    # A texture has specks of any colour, so to be mostly on the object is as good as wholly.
    near, around = (np.minimum(cv2.blur(own, (side, side)), 0.7) for side in (3, min(box.w, box.h) // 5 | 1))
    down, across = (np.exp(-3 * np.linspace(-1, 1, length + 2)[1:-1] ** 2) for length in own.shape)
    y, x = np.unravel_index((np.sqrt(own) * near * around * np.outer(down, across)).argmax(), own.shape)
    return Point(box.x + int(x), box.y + int(y))


def _bins(pixels: Pixels) -> NDArray[np.uint16]:
    red, green, blue = np.moveaxis(pixels >> 4, -1, 0).astype(np.uint16)
    return red << 8 | green << 4 | blue
