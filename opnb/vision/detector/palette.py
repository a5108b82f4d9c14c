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
_SURELY_OWN = 0.3


def fit_palette(examples: Sequence[Example]) -> Floats:
    """For each colour, from 0 to 1, how much commoner it is in the boxes than just outside them."""
    return _excess(sum(_shares(frame, box) for frame, boxes, _, _ in examples for box in boxes))


def own_pixels(pixels: Pixels, palette: Floats) -> Pixels:
    """Those of a box's pixels that are probably the object's, or all if none is."""
    own = pixels[palette[_bins(pixels)] > _SURELY_OWN]
    return own if len(own) else pixels.reshape(-1, 3)


def center_of(frame: Frame, box: Box, palette: Floats) -> Point:
    """The nearest point to the middle of the box that is well inside the object's colours.

    A colour is the object's if the examples say so, or if it is rare in what surrounds this box.
    """
    palette = np.maximum(palette, _excess(_shares(frame, box)))
    own = np.clip(palette[_bins(frame.pixels[box.slices])] / _SURELY_OWN, 0.1, 1)
    # A texture has specks of any colour, so to be mostly on the object is as good as wholly.
    near, around = (np.minimum(cv2.blur(own, (side, side)), 0.7) for side in (3, min(box.w, box.h) // 5 | 1))
    down, across = (np.exp(-3 * np.linspace(-1, 1, length + 2)[1:-1] ** 2) for length in own.shape)
    y, x = np.unravel_index((np.sqrt(own) * near * around * np.outer(down, across)).argmax(), own.shape)
    return Point(box.x + int(x), box.y + int(y))


def _shares(frame: Frame, box: Box) -> Floats:
    """Two rows: each colour's share of the box, and of a band round it."""
    inside, padded = (
        np.bincount(_bins(frame.pixels[each.slices]).ravel(), minlength=COLORS)
        for each in (box, frame.clip(box.pad(max(2, min(box.w, box.h) // 4))))
    )
    counts = np.stack([inside, padded - inside])
    return counts / np.maximum(1, counts.sum(1, keepdims=True))


def _excess(shares: Floats) -> Floats:
    inside, outside = shares
    return (np.maximum(inside - outside, 0) / (inside + 1e-9)).astype(np.float32)


def _bins(pixels: Pixels) -> NDArray[np.intp]:
    return (pixels >> 4) @ np.array([256, 16, 1], np.intp)
