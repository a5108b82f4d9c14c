"""One line of text, lifted off its background."""

from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import lightness
from opnb.vision.text.ocr.layout import Row

PLAIN = 0.06
"""The most clutter that a plain background has."""
BUSIEST = 0.45
"""The most clutter that text can be read through."""
TALLEST = 64
"""In pixels. Taller text is found in a shrunken copy of the picture."""
ONE_LINE = 2 * TALLEST
"""In pixels. A picture up to this height is likely a region round one line, and is cheap to search harder."""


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
    parted: bool = False
    """Whether it is free of an outline, a shadow or an uneven ground that other pictures of it mix in."""
    thinned: bool = False
    """Whether it is only the cores of smoothed letters, in which a 5 may be a perfect 3."""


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


def is_smoothed(strip: Strip) -> bool:
    """Whether its strokes have soft edges, as those of bitmap text do not."""
    inked = strip.ink[strip.ink > 127]
    return bool(np.count_nonzero(inked < 230) >= 0.06 * len(inked))


def is_bitmap(row: Row, pixels: Pixels) -> bool:
    """Whether a row is a word or more of small text in a few exact colours, which lift it best."""
    if row.box.h > 20 or max(row.letters, row.box.w // row.box.h) < 3:
        return False
    picture = pixels[row.box.slices]
    light = lightness(picture)
    inked = (row.mask > 0) & (
        light > (int(light.max()) + int(np.sort(light, axis=None)[light.size // 8])) / 2
    )
    counts = np.unique(cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA).view("<u4")[inked], return_counts=True)[1]
    return bool(np.sort(counts)[-3:].sum() > 0.9 * counts.sum())
