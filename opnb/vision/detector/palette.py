"""Which colours are the objects' own. A match's center is put on them, so that it is on a ring too."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.detector.examples import Example
from opnb.vision.detector.weights import Floats

COLORS = 16**3


def fit_palette(examples: Sequence[Example]) -> Floats:
    """For each colour, from 0 to 1, how much commoner it is in the boxes than just outside them."""
    inside, outside = np.zeros(COLORS), np.zeros(COLORS)
    for frame, boxes, _, _ in examples:
        free = np.ones(frame.pixels.shape[:2], bool)
        for box in boxes:
            free[box.slices] = False
        for box in boxes:
            around = frame.clip(box.pad(max(2, min(box.w, box.h) // 4))).slices
            for total, pixels in (
                (inside, frame.pixels[box.slices]),
                (outside, frame.pixels[around][free[around]]),
            ):
                total += np.bincount(_bins(pixels).ravel(), minlength=COLORS) / max(3, pixels.size)
    return (np.maximum(inside - outside, 0) / (inside + 1e-9)).astype(np.float32)


def center_of(pixels: Pixels, box: Box, palette: Floats) -> Point:
    """The point that is deepest in the object's colours, and not far from the middle of its box."""
    own = palette[_bins(pixels[box.slices])] + np.float32(0.05)
    side = min(box.w, box.h) // 5 | 1
    down, across = (np.exp(-(np.linspace(-1, 1, length + 2)[1:-1] ** 2)) for length in own.shape)
    fitness = cv2.blur(own, (3, 3)) * cv2.blur(own, (side, side)) * own * np.outer(down, across) ** 2
    y, x = np.unravel_index(fitness.argmax(), own.shape)
    return Point(box.x + int(x), box.y + int(y))


def _bins(pixels: Pixels) -> NDArray[np.intp]:
    return (pixels >> 4) @ np.array([256, 16, 1], np.intp)
