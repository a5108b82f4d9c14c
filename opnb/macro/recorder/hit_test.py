"""What lies under a point: a control, some writing, or an object in a scene."""

import math

import cv2
import numpy as np

from opnb.core.geometry import Box, Point
from opnb.macro.recorder.layout import ROW_HEIGHT, PageLayout, is_words
from opnb.vision.form.faces import gap

# In pixels at scale 1.
_PATCH_REACH = 8
_SMALLEST_PICTURE = 20
_ADJACENT = 1.3
"""The widest gap between a control and its own caption, in heights of that caption."""
_SECOND_COLOR = 9
"""The spread of colours, off the line from ground to ink, that makes a picture of what might be writing."""


def box_under(layout: PageLayout, point: Point) -> Box | None:
    """The smallest control under a point. What lies inside a field or a button is part of that."""
    low = [
        box for box in layout.outlines if box.h <= ROW_HEIGHT * layout.scale and box.pad(1).contains(point)
    ]
    low = [box for box in low if not _is_group(layout, box)]
    if low:
        outer = [box for box in low[1:] if box.h <= 2.6 * low[0].h]
        return outer[-1] if outer else low[0]
    words = min(
        (box for box in layout.writing if box.pad(2).contains(point)), key=lambda b: b.area, default=None
    )
    shape = layout.shape_at(point)
    if shape is None or shape.w < 4 * shape.h:
        return words
    # A thumb and the near end of its track can pass for a word. Other words mean that it is no track.
    inside = [each for each in layout.writing_in(shape) if is_words(each)]
    at_ends = (
        min(abs(each.x - shape.x), abs(each.right - shape.right)) <= 3 * layout.scale for each in inside
    )
    return shape if all(at_ends) and all(2 * each.w < shape.w for each in inside) else words


def _is_group(layout: PageLayout, box: Box) -> bool:
    """Whether a box holds a toggle with its caption, as a fieldset of one row does."""
    inside = [each for each in layout.outlines if each.area < box.area / 4 and box.contains(each.center)]
    captions = [words for words in layout.writing_in(box) if is_words(words)]
    return any(layout.is_toggle(each) and words.x >= each.right for each in inside for words in captions)


def is_scenery(layout: PageLayout, box: Box) -> bool:
    """Whether a thing is an object in a game, whose copies may be anywhere, and no control on a page."""
    outlined = box in layout.outlines
    if not outlined and box.w <= 2.4 * box.h and not layout.is_plain_round(box):
        return True
    if box.w > 2.4 * box.h or any(adjacent(box, w) and is_words(w) for w in layout.captions_for(box)):
        return False
    copies = layout.copies_of(layout.frame.clip(box.pad(1)))
    if any(min(abs(shift.x), abs(shift.y)) <= 1 for shift in copies):
        return False
    colors = cv2.blur(layout.frame.pixels[box.slices], (3, 1)).reshape(-1, 3)
    colorful = math.sqrt(max(0, np.linalg.eigvalsh(np.cov(colors.T))[1])) > _SECOND_COLOR
    large = min(box.w, box.h) >= _SMALLEST_PICTURE * layout.scale
    return large and (colorful or (len(copies) > 1 and not is_words(box)))


def patch_at(layout: PageLayout, point: Point) -> Box:
    return layout.frame.clip(Box(*point, 1, 1).pad(round(_PATCH_REACH * layout.scale)))


def adjacent(box: Box, words: Box) -> bool:
    return gap(box, words) <= _ADJACENT * words.h
