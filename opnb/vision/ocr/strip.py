"""One line of text, lifted off its background."""

from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.ocr.layout import Row

PLAIN = 0.06
"""The most clutter that a plain background has."""
BUSIEST = 0.45
"""The most clutter that text can be read through."""
TALLEST = 64
"""In pixels. Taller text is found in a shrunken copy of the picture."""


class Strip(NamedTuple):
    """One line of text alone: `ink` is 0 on the background and 255 on a full stroke."""

    box: Box
    ink: Pixels
    """It covers `box`, but is smaller than it where the text is large."""
    letters: int
    orderly: bool
    clutter: float = 0
    """From 0 on a plain background to 1 on one that is as lively as the text."""
    contrast: float = 255


def is_drawn_in_strokes(row: Row) -> bool:
    """Letters are neither specks, blots nor the sides of a field."""
    if row.box.h >= max(12, 5 * row.box.w):
        return False
    area = cv2.countNonZero(row.mask)
    if area < 0.08 * row.box.area:
        return False
    width = max(3, round(0.4 * row.box.h))
    blots = cv2.erode(row.mask, np.ones((width, width), np.uint8), borderValue=0)
    return row.box.h < 9 or cv2.countNonZero(blots) <= 0.03 * area
