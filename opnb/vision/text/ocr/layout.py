"""Gathering the marks of an ink mask into lines of text."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.chains import bridges, chains_of, is_orderly, without_pictures
from opnb.vision.text.ocr.marks import Mark, Marks, box_around, runs
from opnb.vision.text.ocr.memo import Memo

_SHORTEST_LINE = 5
_SHORTEST_LETTER = 4
_CELL = 32


class Row(NamedTuple):
    """The marks that make up one line."""

    box: Box
    mask: Pixels
    """The box's pixels: 255 on this line's ink alone."""
    letters: int
    """How many of its marks are taller than punctuation."""
    orderly: bool


class _Draft(NamedTuple):
    box: Box
    letters: list[Mark]
    punctuation: list[Mark]


_remembered: Memo[list[Row]] = Memo(16_000_000, lambda rows: sum(500 + row.mask.size for row in rows))


def find_rows(mask: Pixels, tallest: int, fewest: int = 1) -> Iterator[Row]:
    """Every run of marks that could be a line of at least `fewest` letters, up to `tallest` pixels high."""
    for top, bottom in _blocks(mask):
        left, _, width, _ = cv2.boundingRect(mask[top:bottom])
        block, settings = mask[top:bottom, left : left + width], (tallest, fewest, top == 0)
        for row in _remembered.get(block, settings, partial(_rows_in, block, *settings)):
            yield row._replace(box=row.box.shift(left, top))


def _blocks(mask: Pixels) -> list[tuple[int, int]]:
    """Stretches of rows that no line reaches out of. On a live screen, most are as they were last time."""
    blocks: list[tuple[int, int]] = []
    for top, bottom in runs(mask.max(axis=1) > 0):
        if blocks:
            above, end = blocks[-1]
            lower, taller = sorted((end - above, bottom - top))
            # Dots and accents float near their letters.
            if lower < 0.6 * taller and top - end <= min(2 * lower + 1, taller / 2):
                top = blocks.pop()[0]
        blocks.append((top, bottom))
    return [(top, bottom) for top, bottom in blocks if bottom - top >= _SHORTEST_LINE]


def _rows_in(mask: Pixels, tallest: int, fewest: int, cut_off: bool) -> list[Row]:
    marks, usable, chains = _sorted_out(mask, tallest)
    if joints := list(bridges(chains)):
        marks, usable, chains = _sorted_out(_severed(marks, joints), tallest)
    parts = (part for chain in chains if len(chain) >= fewest for part in without_pictures(chain))
    lines = [_Draft(box, part, []) for part in parts if (box := box_around(part)).h >= _SHORTEST_LINE]
    _add_punctuation(lines, usable, cut_off)
    drafts = [line._replace(box=box_around(line.letters + line.punctuation)) for line in lines]
    rows, chosen = [], np.zeros(len(marks), np.uint8)
    for box, letters, punctuation in _joined(drafts):
        labels = [mark.label for mark in letters + punctuation]
        chosen[labels] = 255
        rows.append(Row(box, chosen.take(marks.labels[box.slices]), len(letters), is_orderly(letters)))
        chosen[labels] = 0
    return rows


def _sorted_out(mask: Pixels, tallest: int) -> tuple[Marks, list[Mark], list[list[Mark]]]:
    """All the marks, those that may be part of text, and the chains that the letter-sized ones form."""
    marks = Marks(mask)
    usable = marks.where((marks.h <= tallest) & ~marks.outlines())
    blots = marks.blots().tolist()
    return marks, usable, chains_of([m for m in usable if m.h >= _SHORTEST_LETTER and not blots[m.label]])


def _severed(marks: Marks, joints: list[tuple[Mark, range]]) -> Pixels:
    """The mask with each mark that joins two lines cut where it is thinnest."""
    mask = marks.mask.copy()
    for mark, rows in joints:
        own = marks.labels[rows.start : rows.stop, mark.x : mark.right] == mark.label
        thinnest = int(np.argmin(own.sum(axis=1) + abs(np.arange(len(own)) - len(own) / 2) / 100))
        mask[rows.start + thinnest, mark.x : mark.right][own[thinnest]] = 0
    return mask


def _add_punctuation(lines: list[_Draft], marks: list[Mark], cut_off: bool) -> None:
    """Give the lines their dots, accents, commas and dashes."""
    in_words = {mark.label for line in lines if len(line.letters) > 2 for mark in line.letters}
    in_cell = defaultdict(list)
    for mark in marks:
        if mark.label not in in_words:
            in_cell[mark.x // _CELL, mark.y // _CELL].append(mark)
    accents = []
    for line in lines:
        x, y, width, height = line.box
        columns = range((x - 3 * height) // _CELL, (x + width + 2 * height) // _CELL + 1)
        for cell in product(columns, range((y - height) // _CELL, (y + height) // _CELL + 1)):
            for mark in in_cell.get(cell, ()):
                # A comma may be over half as tall as the digits that it hangs from.
                if mark.h > (0.7 if mark.y > y + height / 2 else 0.5) * height or mark.w > 1.5 * height:
                    continue
                if _is_beside(mark, line.box):
                    line.punctuation.append(mark)
                elif _is_over(mark, line, cut_off):
                    accents.append((mark, line))
    # A full stop is not also an accent on the line below.
    taken = {mark.label for line in lines if len(line.letters) > 2 for mark in line.punctuation}
    for mark, line in accents:
        if mark.label not in taken:
            line.punctuation.append(mark)


def _is_beside(mark: Mark, line: Box) -> bool:
    x, y, width, height = line
    underscore = mark.y == y + height and mark.w > 2 * mark.h
    level = mark.bottom > y and mark.y >= y - height / 2 and (mark.y < y + height or underscore)
    near = mark.right > x - 0.7 * height and mark.x < x + width + 1.6 * height
    return level and near and mark.bottom <= y + 1.45 * height


def _is_over(mark: Mark, line: _Draft, cut_off: bool) -> bool:
    x, y, width, height = line.box
    if not (y - max(1, height // 3) <= mark.bottom <= y and mark.h <= 0.4 * height):
        return False
    # At the picture's top edge, a mark over tall letters is the tail of a line that was cut off.
    if cut_off and mark.y == 0 and any(letter.y > y + height / 6 for letter in line.letters):
        return False
    return mark.right > x and mark.x < x + width


def _joined(drafts: list[_Draft]) -> list[_Draft]:
    """Mend lines that broke beside an icon, or at the wide gap that a colon and its space leave."""
    joined: list[_Draft] = []
    last_in_band: dict[int, int] = {}
    for draft in sorted(drafts):
        index = last_in_band.get(draft.box.center.y // 2)
        if index is not None and _continues(before := joined[index], draft):
            before.letters.extend(draft.letters)
            before.punctuation.extend(draft.punctuation)
            joined[index] = before._replace(box=before.box.union(draft.box))
        else:
            index = len(joined)
            joined.append(draft)
        last_in_band.update(dict.fromkeys(range(draft.box.y // 2, draft.box.bottom // 2), index))
    return joined


def _continues(one: _Draft, other: _Draft) -> bool:
    lower, taller = sorted((one.box.h, other.box.h))
    if other.box.x - one.box.right > (1.3 if one.punctuation or other.punctuation else 0.6) * taller:
        return False
    return one.box.union(other.box).h <= 1.3 * taller and lower >= 0.45 * taller
