"""The labels of controls that are only pixels, as on a canvas or a desktop."""

import math

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.vision.text.text import Text

_LABEL_DISTANCE = (320, 60)
"""How far from a click its control's label can lie, at scale 1."""
_FACE_TOLERANCE = (4, 4, 4)
"""The step in colour between neighbouring pixels of one button's face."""
_BUTTON_WORDS = 4


def at_point(frame: Frame, point: Point, within: Box | None = None) -> list[str]:
    """The lines on the button's face that holds the point; or with no such face, the line under it."""
    dx, dy = (round(side * frame.scale) for side in _LABEL_DISTANCE)
    area = frame.clip((point.x - dx, point.y - dy, 2 * dx, 2 * dy))
    if within and within.contains(point):
        area = area.clip(within) or area
    face = _face(frame, point, area)
    lines = Text().lines(frame, area)
    chosen = [line for line in lines if face and face.contains(line.center)]
    if face and not chosen:
        # Alone, a label is read more surely than beside its neighbours and inside its border.
        chosen = list(Text().lines(frame, face))
    nearest = min(lines, key=lambda line: _distance(line.box, point), default=None)
    if nearest and _distance(nearest.box, point) <= (0 if chosen else 1.5 * nearest.box.h):
        chosen.append(nearest)
    return list(dict.fromkeys(line.text for line in chosen if line.text))


def buttons(frame: Frame) -> list[str]:
    """Every line short enough to be a button's. Pixels do not say which of them a key would activate."""
    lines = (line.text or "" for line in Text().lines(frame))
    return [line for line in lines if len(line.split()) <= _BUTTON_WORDS and not line.endswith(".")]


def _face(frame: Frame, point: Point, area: Box) -> Box | None:
    """The patch of even colour round the point, unless it is so tall as to be a background."""
    mask = np.zeros((area.h + 2, area.w + 2), np.uint8)
    pixels, seed = frame.pixels[area.slices].copy(), (point.x - area.x, point.y - area.y)
    flags = 4 | cv2.FLOODFILL_MASK_ONLY
    face = Box(*cv2.floodFill(pixels, mask, seed, (0, 0, 0), _FACE_TOLERANCE, _FACE_TOLERANCE, flags)[3])
    fits = min(face.w, face.h) >= 8 and (face.h < area.h or area.h < _LABEL_DISTANCE[1] * frame.scale)
    return face.shift(area.x, area.y) if fits else None


def _distance(box: Box, point: Point) -> float:
    across = max(box.x - point.x, point.x - box.right, 0)
    return math.hypot(across, max(box.y - point.y, point.y - box.bottom, 0))
