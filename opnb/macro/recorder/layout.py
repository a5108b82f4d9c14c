"""The outlines and the writing in a frame, found from its edges alone. Nothing here reads the writing."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.blobs import Mask

# Lengths are in pixels at scale 1.
ROW_HEIGHT = 60
"""The tallest that a one-line control or caption can be."""
_TOGGLE_HEIGHTS = (11, 40)
_TALLEST_LETTER = 24
_LEAST_FACE = 16
_WORD_GAP = 9
_RULE_LENGTH = 25
_LEAST_WRITING = 6

# Contrasts are in levels of 255. A faint field needs the first, and one with a shadow a later one.
_OUTLINE_CONTRASTS = (6, 24, 64)
_INK_CONTRAST = 36
_LEAST_CONVEX = 0.96
_COPY_CORRELATION = 0.85


class PageLayout:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.scale = frame.scale

    @cached_property
    def outlines(self) -> list[Box]:
        """The convex shapes, smallest first: fields, buttons, checkboxes and the boxes round them."""
        found: list[Box] = []
        for box, convex in self._shapes:
            if convex and not self._is_letter(box) and not any(_same_outline(box, other) for other in found):
                found.append(box)
        return sorted(found, key=lambda box: box.area)

    @cached_property
    def writing(self) -> list[Box]:
        """A box for each run of words, or for an icon."""
        # Changes from left to right, since level lines and borders have none.
        ink = (contrast(self.frame.pixels, (1, 2)) > _INK_CONTRAST).astype(np.uint8)
        ink -= cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((self._pixels(_RULE_LENGTH) | 1, 1), np.uint8))
        off_borders = np.ones_like(ink)
        for box in reversed(self.outlines):
            off_borders[self.frame.clip(box.pad(1)).slices] = 0
            off_borders[box.pad(-self._pixels(3)).slices] = 1
        bridge = np.ones((1, self._pixels(_WORD_GAP) | 1), np.uint8)
        words = cv2.morphologyEx(ink & off_borders, cv2.MORPH_CLOSE, bridge) & off_borders
        boxes = (Box(*row[:4]) for row in cv2.connectedComponentsWithStats(words)[2][1:].tolist())
        return [box for box in boxes if _LEAST_WRITING <= box.h / self.scale <= ROW_HEIGHT and box.w > 3]

    def is_toggle(self, box: Box) -> bool:
        """Whether a box has the size of a checkbox, a radio button or a switch."""
        least, most = _TOGGLE_HEIGHTS
        return least <= box.h / self.scale <= most and 0.9 <= box.w / box.h <= 2.4

    def shape_at(self, point: Point) -> Box | None:
        """The widest connected shape of one row's height under a point, such as a slider with its track."""
        low = (box for box, _ in self._shapes if box.h <= ROW_HEIGHT * self.scale and box.contains(point))
        return max(low, key=lambda box: box.w, default=None)

    def has_rule_under(self, box: Box) -> bool:
        """Whether a level line runs just below a box, as under a field with no other border."""
        below = Box(box.x, box.bottom - 1, box.w, self._pixels(12))
        return any(
            shape.h < 6 * self.scale and shape.w >= box.w and shape.clip(below) for shape, _ in self._shapes
        )

    def writing_in(self, box: Box) -> list[Box]:
        return [words for words in self.writing if box.contains(words.center)]

    def captions_for(self, control: Box) -> list[Box]:
        """The writing outside a control, less what is inside other controls and so may be a value."""
        others = [
            b for b in self.outlines if b.h <= ROW_HEIGHT * self.scale and not b.contains(control.center)
        ]
        return [w for w in self.writing if not any(box.contains(w.center) for box in (control, *others))]

    def is_plain_round(self, box: Box) -> bool:
        """Whether a box stands on flat colour, as on a page, and not on a scene's textured ground."""
        near = self.frame.pixels[self.frame.clip(box.pad(self._pixels(40))).slices]
        steps = contrast(near, (5, 5))
        return bool((steps <= 2).sum() > 4 * ((steps > 2) & (steps < 20)).sum())

    def copies_of(self, box: Box) -> list[Point]:
        """How far away each other place with much the same pattern is, in whatever colours."""
        likeness = np.abs(cv2.matchTemplate(self._grey, self._grey[box.slices], cv2.TM_CCOEFF_NORMED))
        peaks = likeness >= np.maximum(cv2.dilate(likeness, np.ones((7, 7), np.uint8)), _COPY_CORRELATION)
        shifts = (Point(x - box.x, y - box.y) for y, x in np.argwhere(peaks).tolist())
        return [shift for shift in shifts if abs(shift.x) > box.w / 2 or abs(shift.y) > box.h / 2]

    def with_margins(self, words: Box) -> Box:
        """Writing with the blank space at its ends, without which "Cheese" matches in "Cheese sticks"."""
        box = self.frame.clip(words.pad(1))
        inked: Mask = contrast(self.frame.pixels[box.slices[0]], (1, 2)).max(axis=0) > _INK_CONTRAST
        most = round(0.8 * words.h)
        left, right = (_leading_blanks(side[:most]) for side in (inked[: box.x][::-1], inked[box.right :]))
        return Box(box.x - left, box.y, box.w + left + right, box.h)

    @cached_property
    def _grey(self) -> Pixels:
        # Blurred, since like letters are drawn at different fractions of a pixel.
        return np.asarray(cv2.blur(cv2.cvtColor(self.frame.pixels, cv2.COLOR_RGB2GRAY), (2, 1)), np.uint8)

    @cached_property
    def _shapes(self) -> list[tuple[Box, bool]]:
        """The box of each connected shape, and whether the shape is convex."""
        steps, found = contrast(self.frame.pixels, (2, 2)), []
        for least in _OUTLINE_CONTRASTS:
            for contour in outer_contours(steps > least):
                box = Box(*cv2.boundingRect(contour))
                if box.w >= _TOGGLE_HEIGHTS[0] * self.scale:
                    found.append((box, box.h >= _TOGGLE_HEIGHTS[0] * self.scale and is_convex(contour)))
            found += [(box.pad(1), True) for box in self._lone_faces(steps > least)]
        return found

    def _lone_faces(self, edges: Mask) -> list[Box]:
        """The insides of fields whose border touches something else. A table's many cells are not fields."""
        contours, links = cv2.findContours(edges.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        holes: dict[int, list[Box]] = defaultdict(list)
        for index, contour in enumerate(contours):
            box = Box(*cv2.boundingRect(contour))
            if (parent := links[0][index][3]) >= 0 and box.h >= _LEAST_FACE * self.scale and box.w > box.h:
                holes[parent] += [box] * is_convex(contour)
        lone = (
            boxes for parent, boxes in holes.items() if len(boxes) <= 3 and not is_convex(contours[parent])
        )
        return [box for boxes in lone for box in boxes]

    def _is_letter(self, box: Box) -> bool:
        """An O or a D is convex too, but has the next letter close beside it."""
        if box.h > _TALLEST_LETTER * self.scale or box.w > 1.2 * box.h:
            return False
        reach, rows = self._pixels(3), slice(box.y + box.h // 3, box.bottom - 1)
        sides = slice(max(0, box.x - reach - 1), max(1, box.x - 1)), slice(box.right - 1, box.right + reach)
        strips = (self.frame.pixels[rows, columns][:, 1:] for columns in sides)
        return any(strip.size and np.ptp(strip, axis=(0, 1)).max() > 3 * _INK_CONTRAST for strip in strips)

    def _pixels(self, length: int) -> int:
        return round(length * self.scale)


def contrast(pixels: Pixels, window: tuple[int, int] = (3, 3)) -> Pixels:
    """How much the colour changes round each pixel, in the channel that changes most."""
    red, green, blue = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones(window, np.uint8)))
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.uint8)


def outer_contours(mask: Mask) -> list[NDArray[Any]]:
    """The outer edge of every connected part, also of those that lie in another's hole."""
    contours, links = cv2.findContours(mask.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [contour for index, contour in enumerate(contours) if links[0][index][3] < 0]


def is_convex(contour: NDArray[Any]) -> bool:
    hull = cv2.convexHull(contour)
    smooth = cv2.arcLength(contour, True) <= 1.08 * cv2.arcLength(hull, True)
    return smooth and cv2.contourArea(contour) >= _LEAST_CONVEX * cv2.contourArea(hull)


def is_words(box: Box) -> bool:
    """Whether a box of writing is too wide to be one letter or an icon."""
    return box.w >= 1.3 * box.h


def _same_outline(one: Box, other: Box) -> bool:
    return max(abs(one.x - other.x), abs(one.y - other.y), abs(one.w - other.w), abs(one.h - other.h)) <= 2


def _leading_blanks(inked: Mask) -> int:
    return max(0, int(inked.argmax()) - 2) if inked.any() else len(inked)
