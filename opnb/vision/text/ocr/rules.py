"""Taking borders, table lines and underlines out of an ink mask, so that text close to them stands alone."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.marks import runs

_ACROSS = np.ones((1, 41), np.uint8)
_HAIRLINE = np.ones((1, 27), np.uint8)
_ABOVE_AND_BELOW = np.array([[1], [0], [1]], np.uint8)
_DOWN = np.ones((65, 1), np.uint8)
_SIDE = np.ones((11, 1), np.uint8)
_DOWNWARD = np.array([[1, 1, 1], [1, 1, 1], [0, 0, 0]], np.uint8)
_CORNER = 5


def without_rules(mask: Pixels) -> Pixels:
    """Straight strokes longer than any letter's go, and so do the shorter ones that hang from them."""
    across = _strokes(mask, _HAIRLINE)
    if across.any():
        thick = cv2.dilate(across, _ABOVE_AND_BELOW)
        across = across & ~thick | _strokes(across, _ACROSS)
    rules = across | _strokes(mask, _DOWN)
    if across.any():
        reached = across
        for _ in range(_CORNER):
            reached = cv2.dilate(reached, _DOWNWARD) & mask
        sides = _strokes(mask, _SIDE)
        for outline in cv2.findContours(sides, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, w, h = cv2.boundingRect(outline)
            if w <= 4 and reached[y : y + _CORNER, x : x + w].any():
                rules[y : y + h, x : x + w] |= sides[y : y + h, x : x + w]
    return mask & ~(rules | _cell_border(mask))


def _cell_border(mask: Pixels) -> Pixels:
    """The lines or bevel round a picture of one small cell, which would pass for an L, a T or a 4."""
    height, width = mask.shape
    border = np.zeros_like(mask)
    if 12 <= height <= len(_DOWN) and 0.9 * height <= width <= 3 * height:
        rim = height // 6
        rows = [y for y in (*range(rim), *range(height - rim, height)) if _spans(mask[y])]
        columns = [x for x in (*range(rim), *range(width - rim, width)) if _spans(mask[:, x])]
        if rows and columns:
            border[rows] = border[:, columns] = 255
    return border


def _spans(line: Pixels) -> bool:
    return any(end - start >= 0.75 * len(line) for start, end in runs(line > 0))


def _strokes(mask: Pixels, shape: Pixels) -> Pixels:
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, shape, borderValue=0))
