"""Cutting a sprite of the object under a point in a scene, with no box drawn round it."""

from collections.abc import Iterator

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.recorder.layout import contrast, outer_contours
from opnb.vision.sprite import Sprite

# In pixels at scale 1.
_REACH = 220
_SMALLEST_SIDE = 12
_SMALLEST_AREA = 500
_PATCH_SIDES = (48, 80, 128)

_EDGE_STRENGTHS = (90, 50, 24)
_TRUE_COPY = 0.93
_CLEAR_GAP = 0.1


def unambiguous_sprite(frame: Frame, point: Point) -> tuple[Sprite, Box] | None:
    """A sprite that finds the thing at `point` and its true copies, well clear of any look-alike."""
    for box in _outlined_boxes(frame, point):
        if _is_clear(sprite := Sprite.cut(frame, box), frame, point):
            return sprite, box
    for side in _PATCH_SIDES:
        box = frame.clip(Box(*point, 1, 1).pad(round(side * frame.scale / 2)))
        if (contrast(frame.pixels[box.slices]) > _EDGE_STRENGTHS[1]).mean() < 0.15:
            break
        sprite = Sprite.cut(frame, box, background="keep")
        if _is_clear(sprite, frame, point) and len(sprite.find(frame)) == 1:
            return sprite, box
    return None


def _is_clear(sprite: Sprite, frame: Frame, point: Point) -> bool:
    margin = sprite.margin(frame)
    return (
        any(match.box.contains(point) for match in margin.matches)
        and (margin.worst_match or 0) >= _TRUE_COPY
        and margin.value >= _CLEAR_GAP
    )


def _outlined_boxes(frame: Frame, point: Point) -> Iterator[Box]:
    """Boxes round the shapes that hold the point: the boldest outlines first, and of those the smallest."""
    scale = frame.scale
    around = frame.clip(Box(*point, 1, 1).pad(round(_REACH * scale)))
    edges, here = contrast(frame.pixels[around.slices]), (point.x - around.x, point.y - around.y)
    # Wider than it is tall, which joins the letters of a caption.
    bridge = np.ones((3, 2 * round(2 * scale) + 1), np.uint8)
    offered = set()
    for strength in _EDGE_STRENGTHS:
        joined = cv2.morphologyEx((edges > strength).astype(np.uint8), cv2.MORPH_CLOSE, bridge)
        outer = outer_contours(joined > 0)
        holding = [each for each in outer if cv2.pointPolygonTest(cv2.convexHull(each), here, True) > -3]
        boxes = [Box(*cv2.boundingRect(each)).shift(around.x, around.y) for each in holding]
        for box in sorted(boxes, key=lambda box: box.area):
            padded = frame.clip(box.pad(round(2 * scale)))
            big_enough = min(box.w, box.h) >= _SMALLEST_SIDE * scale and box.area >= _SMALLEST_AREA * scale**2
            if big_enough and padded.clip(around) == padded and padded not in offered:
                offered.add(padded)
                yield padded
