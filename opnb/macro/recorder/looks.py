"""Comparing how one box looks in two frames."""

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.recorder.layout import contrast
from opnb.macro.runtime.frame_cache import NOISE
from opnb.vision.blobs import Mask

# Contrasts are in levels of 255.
_STRONG_CHANGE = 48
_STRONG_EDGE, _FAINT_EDGE = 24, 8
_MOST_EDGES = 0.85
_LEAST_CHANGED_PIXELS = 6
_LEAST_RECOLORED = 0.05
_BORDER = 3
_GREYED_OUT = 0.72


def changed_mask(one: Frame, other: Frame, box: Box, least: int = NOISE) -> Mask:
    if one.size != other.size:
        return np.ones((box.h, box.w), bool)
    return np.asarray(cv2.absdiff(one.pixels[box.slices], other.pixels[box.slices]).max(axis=2) > least)


def changed_areas(before: Frame, after: Frame, joining: int = 15) -> list[Box]:
    """The parts of the screen that differ, largest first. Changes nearer than `joining` pixels are one."""
    changed = changed_mask(before, after, after.box).astype(np.uint8)
    joined = cv2.dilate(changed, np.ones((joining, joining), np.uint8))
    parts = sorted(cv2.connectedComponentsWithStats(joined)[2][1:].tolist(), key=lambda part: -part[4])
    boxes = (Box(*part[:4]) for part in parts)
    return [Box(*cv2.boundingRect(changed[box.slices])).shift(box.x, box.y) for box in boxes]


def face_of(box: Box, frame: Frame) -> Box:
    """A control less its border, where a focus ring comes and goes."""
    return box.pad(-min(round(_BORDER * frame.scale), min(box.w, box.h) // 4))


def face_changed(one: Frame, other: Frame, box: Box) -> bool:
    changed = changed_mask(one, other, face_of(box, one), _STRONG_CHANGE)
    return bool(changed.sum() >= _LEAST_CHANGED_PIXELS * one.scale**2)


def is_recolored(one: Frame, other: Frame, box: Box) -> bool:
    return bool(changed_mask(one, other, face_of(box, one)).mean() > _LEAST_RECOLORED)


def keeps_edges(one: Frame, other: Frame, box: Box, share: float = _MOST_EDGES) -> bool:
    """Whether the edges that `one` has in a box are in `other` too, in whatever colours."""
    if one.size != other.size:
        return False
    first, second = (contrast(frame.pixels[box.slices]) for frame in (one, other))
    kept = second[first >= _STRONG_EDGE] >= _FAINT_EDGE
    return not kept.size or bool(kept.mean() >= share)


def same_shape(one: Frame, other: Frame, box: Box) -> bool:
    """Whether a box holds the same thing in both frames, if in other colours, as a hovered button does."""
    return keeps_edges(one, other, box) and keeps_edges(other, one, box)


def is_greyed(one: Frame, other: Frame, box: Box) -> bool:
    """Whether a control's caption is much fainter in `one`, as when it is disabled."""
    first, second = (int(contrast(frame.pixels[face_of(box, frame).slices]).max()) for frame in (one, other))
    return second > _STRONG_CHANGE and first < _GREYED_OUT * second


def without_caret(frame: Frame, field: Box) -> Frame:
    """The frame as it is while the caret of an empty field has blinked off. Any other is left as it is."""
    face = field.pad(-min(round(2 * _BORDER * frame.scale), min(field.w, field.h) // 3))
    row = frame.pixels[face.center.y, face.x : face.right].astype(int)
    ground = np.median(row, axis=0)
    columns = np.flatnonzero(np.abs(row - ground).max(axis=1) > NOISE) + face.x
    if not columns.size or np.ptp(columns) >= 2 * frame.scale:
        return frame
    pixels, rows = frame.pixels.copy(), field.slices[0]
    pixels[rows, columns] = pixels[rows, columns[-1] + 1, None]
    return Frame(pixels, frame.scale)
