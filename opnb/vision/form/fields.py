"""Which field, dropdown or list belongs to a caption."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from opnb.core.geometry import Box, Point, same_row
from opnb.vision.contrast import contrast_with
from opnb.vision.form.buttons import is_button
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.faces import encloses, find_faces, find_rules, gap, ground_of
from opnb.vision.form.toggles import toggles_of

# Lengths are in sizes of the caption's letters.
_ONE_LINE = 5.2
"""The tallest field that may hold one line, under a floating caption."""
_BELOW = 4.5
_JOINT = 0.45
"""The widest border between two parts of one control."""


class Placing(IntEnum):
    """Where a caption stands. Of several with the same words, the earliest kind is the one that is meant."""

    OUTSIDE = 0
    INSIDE = 1
    IN_A_CELL = 2


class FormField(NamedTuple):
    caption: Caption
    box: Box
    """With its arrows and buttons."""
    entry: Box
    """The part that shows its value."""
    placing: Placing

    @property
    def point(self) -> Point:
        """Where a click meets no icon or arrow."""
        return Point(self.entry.x + round(0.4 * self.entry.w), self.entry.center.y)

    @property
    def is_tall(self) -> bool:
        """Whether it has room for several lines."""
        return self.entry.h >= (3.3 if self.placing != Placing.INSIDE else _ONE_LINE) * self.caption.size


def best_fields(view: FormView, captions: list[Caption], *, typed: bool) -> list[FormField]:
    """The field that one of these captions names, or all that are as likely. A `typed` one is no button."""
    found = [field for caption in captions for field in _FieldSearch(view, caption, typed).fields()]
    return [field for field in found if field.placing == min(each.placing for each in found)]


class _FieldSearch:
    def __init__(self, view: FormView, caption: Caption, typed: bool) -> None:
        self._view, self._caption, self._typed = view, caption, typed
        self._size = caption.size
        self._home = view.face_round(caption.box)
        self._faces = [f for f in view.faces if f.h >= 0.85 * self._size and f.w >= 0.7 * self._size]

    def fields(self) -> list[FormField]:
        box, home = self._caption.box, self._home
        if notched := self._notched():
            return [FormField(self._caption, notched, notched, Placing.OUTSIDE)]
        entries = [f for f in self._faces if encloses(home, f) and f != home and not f.clip(box)]
        if found := self._beside(entries, Placing.OUTSIDE):
            # The caption of a checkbox is not that of whichever field comes next.
            toggles = (each.box for each in toggles_of(self._view, self._caption))
            own = [t for t in toggles if t.x < box.x and gap(t, box) < 1.5 * self._size]
            return [
                each
                for each in found
                if not own or (same_row(each.box, box) and gap(each.box, box) < 8 * self._size)
            ]
        if home != self._view.area and self._is_entry(home) and self._starts(home):
            return self._inside()
        underlined = self._underlined()
        if own := [face for face in underlined if face.contains(box.center) and self._starts(face)]:
            return [FormField(self._caption, own[0], own[0], Placing.INSIDE)]
        return self._beside(underlined, Placing.OUTSIDE)

    def _inside(self) -> list[FormField]:
        """The caption is a placeholder, or else in a cell or on a tab that is joined to the field."""
        home = self._home
        joined = self._next_part(home)
        if joined and joined.w >= 3 * self._size:
            nested = [f for f in self._faces if f != joined and encloses(joined, f) and f.w > 3 * self._size]
            if nested or home.w < self._caption.box.w + 4 * self._size:
                return [self._field(nested[-1] if nested else joined, Placing.IN_A_CELL)]
            return (
                []
                if abs(joined.w - home.w) > 2 and self._in_grid(home)
                else [self._field(home, Placing.IN_A_CELL)]
            )
        return [] if self._typed and self._is_button(home) else [self._field(home, Placing.INSIDE)]

    def _in_grid(self, cell: Box) -> bool:
        stacked = (f for f in self._faces if f != cell and (f.x, f.w) == (cell.x, cell.w))
        return any(gap(f, cell) <= 2 for f in stacked)

    def _starts(self, face: Box) -> bool:
        """Whether the caption is the first writing in a face, and near its top left."""
        box = self._caption.box
        earlier = (w.box for w in self._view.writing if face.contains(w.box.center) and not w.box.clip(box))
        first = not any(w.bottom <= box.y or (same_row(w, box) and w.x < box.x) for w in earlier)
        return first and box.x - face.x <= 5 * self._size and box.y - face.y <= 2.5 * self._size

    def _beside(self, faces: list[Box], placing: Placing) -> list[FormField]:
        right, below = self._to_the_right(faces), self._below(faces)
        found = [self._field(face, placing) for face in (right, below) if face]
        found = [each for each in found if self._is_entry(each.entry) and not self._is_button(each.entry)]
        free = [each for each in found if not self._has_nearer_caption(each)]
        if (
            len(free) == 2
            and free[0].box.x >= free[1].box.right
            and gap(free[1].box, self._caption.box) < 1.5 * self._size
        ):
            return free[1:]
        if len(free) == 2 and abs(free[0].box.center.y - self._caption.box.center.y) <= 0.35 * self._size:
            return free[:1]
        return free

    def _to_the_right(self, faces: list[Box]) -> Box | None:
        box = self._caption.box
        row = [f for f in faces if f.x >= box.right - 1 and f.y - 0.3 * self._size <= box.center.y < f.bottom]
        row = [
            f for f in row if self._is_entry(f) and self._field(f, Placing.OUTSIDE).box.w >= 1.8 * self._size
        ]
        face = min(row, key=lambda f: (f.x, -f.area), default=None)
        between = face and Box(box.right, box.y, face.x - box.right, box.h)
        return None if between and self._is_written(between) else face

    def _below(self, faces: list[Box]) -> Box | None:
        box, size = self._caption.box, self._size

        def lines_up(face: Box) -> bool:
            if abs(face.x - box.x) <= 1.5 * size:
                return True
            centered = abs(face.center.x - box.center.x) <= size
            return face.x < box.x and (centered or abs(face.right - box.right) <= size / 2)

        under = [f for f in faces if -2 <= f.y - box.bottom <= _BELOW * size and lines_up(f)]
        under = [f for f in under if self._field(f, Placing.OUTSIDE).box.w >= 2.6 * size]
        face = min(under, key=lambda f: (f.y, -f.area), default=None)
        between = face and Box(box.x, box.bottom, box.w, face.y - box.bottom)
        return None if between and self._is_written(between) else face

    def _has_nearer_caption(self, field: FormField) -> bool:
        """Whether other writing has the better claim: from the left of a field below, or above one beside."""
        box, own, size = field.box, self._caption.box, self._size
        others = [
            w.box
            for w in self._view.writing
            if not w.box.clip(own) and self._view.face_round(w.box) == self._home
        ]
        if box.y >= own.bottom - 2:
            left = [w for w in others if box.y <= w.center.y < box.bottom and 0 <= box.x - w.right < 3 * size]
            # In a form with captions above, what stands to the left is the end of another column.
            above = [w for w in others if same_row(w, own) and w.x < own.x]
            return bool(left) and not above and not self._ends_with_colon()
        if self._ends_with_colon() or box.x - own.right < 3 * size:
            return False
        titles = [w for w in others if 0 <= box.y - w.bottom <= size and abs(w.x - box.x) <= size / 2]
        # A hint under the field before is nearer to that. Captions at the left come in a column.
        titles = [
            w for w in titles if not any(0 <= w.y - f.bottom <= box.y - w.bottom + 2 for f in self._faces)
        ]
        column = [w for w in others if min(abs(w.x - own.x), abs(w.right - own.right)) <= 2]
        rows = (f for f in self._faces if f != box and abs(f.x - box.x) <= 2)
        return bool(titles) and not any(same_row(f, w) for f in rows for w in column)

    def _ends_with_colon(self) -> bool:
        return any(w.text.endswith(":") and w.box.clip(self._caption.box) for w in self._view.words)

    def _is_written(self, box: Box) -> bool:
        return any(box.contains(word.box.center) for word in self._view.writing)

    def _is_entry(self, face: Box) -> bool:
        """A panel holds other controls. A field holds at most its selection and its arrows."""
        if face.h <= 3.2 * self._size:
            return True
        inner = (f for f in self._faces if f != face and encloses(face, f) and f.w >= 3 * self._size)
        return not any(f.x - face.x > 0.6 * self._size and f.h > 1.4 * self._size for f in inner)

    def _is_button(self, face: Box) -> bool:
        return is_button(self._view, face, self._size, typed=self._typed)

    def _field(self, first: Box, placing: Placing) -> FormField:
        """A face with the parts that are joined to it: a spin box's arrows, or what a caret has cut off."""
        parts = [first if self._typed else self._with_rows(first)]
        first = parts[0]
        while part := self._next_part(parts[-1]):
            if part.w > 1.6 * part.h and any(each.w > 2 * each.h for each in parts):
                break
            parts.append(part)
        return FormField(self._caption, first.union(parts[-1]), max(parts, key=lambda part: part.w), placing)

    def _with_rows(self, face: Box) -> Box:
        """A highlighted row cuts a list into faces that lie one on another."""
        pixels, whole, rows = self._view.frame.pixels, face, [face]
        for row in rows:
            for other in self._faces:
                aligned = max(abs(other.x - row.x), abs(other.right - row.right)) <= _JOINT * self._size
                if aligned and other not in rows and -1 <= gap(other, row) <= 3 and not same_row(other, row):
                    one, two = (ground_of(pixels[box.slices]).astype(int) for box in (row, other))
                    if np.abs(one - two).max() > 12:
                        rows.append(other)
                        whole = whole.union(other)
        return whole

    def _next_part(self, face: Box) -> Box | None:
        def is_joined(other: Box) -> bool:
            level = max(abs(other.y - face.y), abs(other.bottom - face.bottom)) <= 0.3 * self._size
            return level and -1 <= other.x - face.right <= _JOINT * self._size

        return next(filter(is_joined, reversed(self._faces)), None)

    def _underlined(self) -> list[Box]:
        """Fields that have only a line under them. One that lies round the caption starts below it."""
        frame, box, size = self._view.frame, self._caption.box, self._size
        near = Box(0, box.y, frame.size[0], round(6 * size)).clip(self._home)
        rules = find_rules(frame.pixels[near.slices], round(3 * size)) if near else []
        found = []
        for rule in (each.shift(*near[:2]) for each in rules if near):
            top = rule.y - round(2 * size)
            if rule.x <= box.center.x < rule.right:
                top = max(top, box.bottom) if rule.y - box.bottom > 1.3 * size else top
            found.append(Box(rule.x, top, rule.w, rule.y - top))
        return [each.clip(frame.box) or each for each in found]

    def _notched(self) -> Box | None:
        """The field whose top border the caption interrupts."""
        frame, box, size = self._view.frame, self._caption.box, self._size
        reach = round(0.7 * size)
        band = frame.clip(Box(box.x - reach, box.y, box.w + 2 * reach, box.h))
        beyond = Box(band.right, box.y, round(size), box.h).clip(frame.box)
        if beyond is None or self._home != self._view.face_round(band.pad(2)):
            return None
        pixels = frame.pixels[beyond.slices]
        rows = np.flatnonzero((contrast_with(pixels, ground_of(pixels)) > 12).all(axis=1))
        if not 0 < rows.size <= 0.35 * size:
            return None
        closed = frame.pixels.copy()
        closed[box.y + rows, band.x : band.right] = pixels[rows, :1]
        under = Point(box.center.x, box.bottom + round(size / 2))
        face = next((f for f in find_faces(closed) if f.contains(under) and f.y >= box.y), None)
        if face is None or face.w < box.w or face.y > box.bottom or not self._is_entry(face):
            return None
        return Box(face.x, box.bottom, face.w, face.bottom - box.bottom)
