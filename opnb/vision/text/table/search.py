"""Finding a table in a frame, when no region says where it is.

Rules, stripes and the sides of panels give the widths that a table may have. Within each width, a table is
a run of evenly spaced rows whose captions line up.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import EVEN
from opnb.vision.text.ocr.marks import Marks, runs
from opnb.vision.text.ocr.strips import find_strips
from opnb.vision.text.table.layout import Span

_SLACK = 3
"""Edges this many pixels apart are in line."""
_MOST_ODD_ROWS = 2
"""How many rows in a run may fail to line up, as a heading or a nearly empty row does."""


class _Width(NamedTuple):
    left: int
    right: int
    weight: float
    """How much a cell counts, by how surely a table has this width."""
    rules: tuple[int, ...] = ()


class _TextRow(NamedTuple):
    box: Box
    captions: list[Box]


def largest_table(frame: Frame) -> Box | None:
    boxes = [strip.box for strip in find_strips(frame.pixels, frame.scale, None)]
    # A ruled cell's outline can pass for a line of text, and would join its row to the next.
    boxes = [box for box in boxes if not any(box != each == box.clip(each) for each in boxes)]
    if not boxes:
        return None
    grey, height = cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY), round(median(box.h for box in boxes))
    widths = [*_ruled_widths(grey, height), *_panels(grey), _Width(0, frame.box.w, 0.5)]
    tables = (
        (width.weight * sum(len(_columns([row])) for row in rows), _box_round(rows, width))
        for width in widths
        for rows in _tables(_rows(boxes, width, height), height)
    )
    best = max(tables, default=None)
    return best and best[1].clip(frame.box)


def _ruled_widths(grey: Pixels, letter_height: int) -> Iterator[_Width]:
    """Those that three or more level rules, or edges of stripes, have in common."""
    steps = cv2.compare(cv2.absdiff(grey, np.roll(grey, 1, axis=0)), EVEN // 2, cv2.CMP_GT)
    # An upright rule breaks each level one that it crosses.
    steps = cv2.morphologyEx(steps, cv2.MORPH_CLOSE, np.ones((1, _SLACK), np.uint8))
    edges = Marks(cv2.morphologyEx(steps, cv2.MORPH_OPEN, np.ones((1, 8 * letter_height | 1), np.uint8)))
    groups: dict[Span, list[int]] = {}
    for edge in edges.where(edges.h <= 2 * _SLACK):
        same = (span for span in groups if max(abs(span[0] - edge.x), abs(span[1] - edge.right)) <= _SLACK)
        groups.setdefault(next(same, (edge.x, edge.right)), []).append(edge.y)
    return (_Width(*span, 1.5, tuple(sorted(ys))) for span, ys in groups.items() if len(ys) >= 3)


def _panels(grey: Pixels) -> Iterator[_Width]:
    """The parts between upright edges that run most of the way down, such as that of a sidebar."""
    steps = cv2.absdiff(grey, np.roll(grey, 1, axis=1)) > EVEN // 2
    return (_Width(left, right, 1) for left, right in runs(steps.mean(axis=0) < 0.6))


def _rows(boxes: list[Box], width: _Width, letter_height: int) -> list[_TextRow]:
    """Captions that overlap in height are one row. So are close lines with no rule between them."""
    rows: list[_TextRow] = []
    inside = (box for box in boxes if width.left - _SLACK <= box.x and box.right <= width.right + _SLACK)
    for box in sorted(inside, key=lambda box: box.y):
        last = rows[-1].box if rows else box
        wraps = width.rules and bisect(width.rules, last.center.y) == bisect(width.rules, box.center.y)
        if rows and box.y - last.bottom < (0.8 if wraps else -0.2) * letter_height:
            rows[-1] = _TextRow(last.union(box), [*rows[-1].captions, box])
        else:
            rows.append(_TextRow(box, [box]))
    return rows


def _tables(rows: list[_TextRow], letter_height: int) -> Iterator[list[_TextRow]]:
    at = 0
    while at + 1 < len(rows):
        first, second = rows[at : at + 2]
        if _gap(first, second) > 4 * letter_height or _lined_up(second, [first]) < 2:
            at += 1
            continue
        table = _grown([first, second], rows[at + 2 :], letter_height)
        yield _grown(table[::-1], reversed(rows[:at]), letter_height)[::-1]
        at += len(table) - 1


def _grown(table: list[_TextRow], beyond: Iterable[_TextRow], letter_height: int) -> list[_TextRow]:
    """The table, with those of the rows beyond its last that carry it on."""
    rows, end = list(table), len(table)
    widest = max(_gap(*pair) for pair in pairwise(table))
    for row in beyond:
        if _gap(rows[-1], row) > 1.25 * widest + letter_height or len(rows) - end > _MOST_ODD_ROWS:
            break
        rows.append(row)
        if _belongs(row, rows[max(0, end - 8) : end]):
            end = len(rows)
    return rows[:end]


def _belongs(row: _TextRow, table: list[_TextRow]) -> bool:
    columns, cells = _columns(table), _columns([row])
    straddles = any(sum(a < right and left < b for a, b in columns) > 1 for left, right in cells)
    lined_up = _lined_up(row, table)
    # A heading may be centred over cells that are not.
    is_header = len(cells) == len(columns) > 2
    return lined_up > 2 or (not straddles and (is_header or 2 == lined_up >= len(cells) / 2))


def _lined_up(row: _TextRow, others: list[_TextRow]) -> int:
    """How many of a row's cells have a side or the middle in line with a caption of the others."""
    theirs = list(chain.from_iterable(other.captions for other in others))
    in_line = [box for box in row.captions if any(_in_line(box, other) for other in theirs)]
    return len(_columns([row._replace(captions=in_line)]))


def _in_line(one: Box, other: Box) -> bool:
    misses = one.x - other.x, one.right - other.right, one.center.x - other.center.x
    return min(map(abs, misses)) <= _SLACK


def _columns(rows: list[_TextRow]) -> list[Span]:
    covered = np.zeros(max(row.box.right for row in rows), bool)
    for box in chain.from_iterable(row.captions for row in rows):
        covered[box.x : box.right] = True
    return runs(covered)


def _gap(one: _TextRow, other: _TextRow) -> int:
    return max(one.box.y - other.box.bottom, other.box.y - one.box.bottom)


def _box_round(rows: list[_TextRow], width: _Width) -> Box:
    """With room for the plate of a badge, but none for the next row."""
    box = reduce(Box.union, (row.box for row in rows))
    room = max(_SLACK, min(_gap(*pair) for pair in pairwise(rows)) // 2 - 2)
    left, right = max(width.left, box.x - 2 * room), min(width.right, box.right + 2 * room)
    return Box(left, box.y - room, right - left, box.h + 2 * room)
