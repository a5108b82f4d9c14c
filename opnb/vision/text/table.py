"""Table: reading rows and columns of text into a DataFrame."""

from bisect import bisect
from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from string import digits
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import cv2
import numpy as np
import regex
from numpy.typing import NDArray

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match
from opnb.vision.contrast import background_of, contrast_with
from opnb.vision.finder import Finder, Matches, searched_box
from opnb.vision.text.ocr.ink import EVEN, FAINTEST
from opnb.vision.text.ocr.marks import Marks, runs
from opnb.vision.text.ocr.neural import NeuralEngine
from opnb.vision.text.ocr.strips import Strip, find_strips
from opnb.vision.text.ocr.words import UNKNOWN, Line, Word, box_of, confidence_of, in_rows, text_of

if TYPE_CHECKING:
    import pandas as pd

_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_NUMBER = regex.compile(r"[-+$€£]*\d[\d.,]*%?")

Span = tuple[int, int]
Mask = NDArray[np.bool_]


class _Layout(NamedTuple):
    """Rows and edges are in the pixels of `box`. Each row has the spans of its lines of text."""

    box: Box
    contrast: Pixels
    """How far each pixel stands out from its cell's background. Rules are left out."""
    rows: list[list[Span]]
    edges: list[int]
    letter_height: int


class Table(Finder):
    """Reads a table of text, whose columns may be uneven, with or without ruled lines.

    With no `region`, it takes the largest table in the frame. With `header`, the first row names the
    columns. `columns` gives the edges between the columns, as shares of the width from 0 to 1, in place
    of those that would be found.

    >>> Table((56, 212, 560, 378)).read(frame)
    """

    kind = "table"
    role = "contents"

    def __init__(
        self, region: BoxLike | None = None, *, header: bool = True, columns: Iterable[float] | None = None
    ) -> None:
        if not isinstance(header, bool):
            raise BadArgument(f"header is true or false, not {header!r}.")
        self.region = None if region is None else Box.of(region)
        self.header = header
        self.columns = None if columns is None else _checked_edges(columns)

    def read(self, frame: Frame, region: BoxLike | None = None) -> "pd.DataFrame":
        """A DataFrame of strings. An empty cell is "", and one that cannot be read for certain is `pd.NA`."""
        from opnb.core.tables import TextSafeFrame

        rows = [[cell.text for cell in row] for row in self._cells(frame, region)]
        names = None
        if self.header and rows:
            names = [number if name is None else name for number, name in enumerate(rows.pop(0))]
        return TextSafeFrame(rows, columns=names, dtype="string")

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """Every cell, the header's too, in reading order. `text` is None where it is not certain."""
        return Matches(cell for row in self._cells(frame, region) for cell in row)

    def column_edges(self, frame: Frame, region: BoxLike | None = None) -> list[int]:
        """The x of each edge between two columns, in frame pixels."""
        layout = self._layout(frame, region)
        return [layout.box.x + edge for edge in layout.edges[1:-1]] if layout else []

    def to_data(self) -> dict[str, Any]:
        options = {"region": self.region, "header": self.header, "columns": self.columns}
        return {name: value for name, value in options.items() if value is not None}

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> Self:
        return cls(**data or {})

    def _layout(self, frame: Frame, region: BoxLike | None) -> _Layout | None:
        box = searched_box(frame, self.region, region)
        if box and self.region is None and region is None:
            box = _largest_table(frame)
        layout = box and _layout_of(frame, box)
        if not box or not layout or self.columns is None:
            return layout
        edges = (round(box.x + share * box.w) - layout.box.x for share in self.columns)
        return layout._replace(edges=[0, *(min(max(x, 0), layout.box.w) for x in edges), layout.box.w])

    def _cells(self, frame: Frame, region: BoxLike | None) -> list[list[Match]]:
        layout = self._layout(frame, region)
        if layout is None:
            return []
        columns = list(pairwise(layout.edges))
        cells = [_strips(layout, row, column) for row in layout.rows for column in columns]
        read = iter(NeuralEngine().recognize([strip for cell in cells for strip in cell], verify=frame.box))
        words = [_words([next(read) for _ in cell]) for cell in cells]
        # An icon may read as the only Chinese character in the table.
        has_cjk = any(len(text) > 1 and _CJK.search(text) for text in map(text_of, words))
        boxes = (
            Box(left, row[0][0], right - left, row[-1][1] - row[0][0])
            for row in layout.rows
            for left, right in columns
        )
        matches = []
        for n, (box, cell, own) in enumerate(zip(boxes, cells, words, strict=True)):
            if len(cell) == 1:
                own = _in_context(own, cell[0], words[n % len(columns) :: len(columns)], layout, box)
            certain = not any(word.doubtful for word in own) and (has_cjk or not _CJK.fullmatch(text_of(own)))
            cut = _is_cut(layout, box) or _runs_out(frame, layout, box) or _is_part_row(layout, box)
            certain &= not cut
            score, text = (confidence_of(own) if own else 1, text_of(own)) if certain else (0, None)
            placed = box.shift(layout.box.x, layout.box.y)
            matches.append(Match(self.label or "table", placed, placed.center, score, text))
        return [matches[start : start + len(columns)] for start in range(0, len(matches), len(columns))]

    def __repr__(self) -> str:
        shown = [f"region={self.region}"] * bool(self.region) + ["header=False"] * (not self.header)
        return f"<{' '.join(['Table', *shown, *[f'columns={self.columns}'] * (self.columns is not None)])}>"


def _checked_edges(columns: Iterable[float]) -> tuple[float, ...]:
    shares = list(columns) if isinstance(columns, Iterable) else [columns]
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in shares):
        raise BadArgument(
            f"columns is a list of shares of the table's width, each between 0 and 1, not {columns!r}."
        )
    return tuple(sorted(set(map(float, shares))))


def _layout_of(frame: Frame, region: Box) -> _Layout | None:
    pixels = frame.pixels[region.slices]
    # Rules are known by spanning the table, so any blank margin goes first.
    content = Box(*cv2.boundingRect(cv2.compare(contrast_with(pixels, pixels[0, 0]), EVEN, cv2.CMP_GT)))
    box = content.shift(region.x, region.y).pad(2).clip(region) or region
    pixels = frame.pixels[box.slices]
    contrast, upright, level = _without_rules(pixels)
    ink = contrast >= FAINTEST
    marks = Marks(ink.view(np.uint8))
    if not (heights := marks.h[(marks.area > 0) & (marks.h >= 5)]).size:
        return None
    height = int(np.percentile(heights, 75))
    lines = _lines(ink, height)
    if not lines:
        return None
    return _Layout(box, contrast, _rows(lines, level, ink), _edges(ink, lines, upright, height), height)


def _without_rules(pixels: Pixels) -> tuple[Pixels, list[int], list[int]]:
    """Each pixel's contrast with its background, and the x of the upright rules and the y of the level."""
    marks = Marks(cv2.compare(contrast_with(pixels, background_of(pixels)), 2 * FAINTEST, cv2.CMP_GE))
    heights = marks.h[(marks.area > 0) & (marks.h >= 5) & (marks.w < 3 * marks.h)]
    size = int(np.median(heights)) if heights.size else 10
    # A background or a level rule is whatever colour runs on for longer than any letter is wide.
    across = np.ones((1, 3 * size | 1), np.uint8)
    # Whatever touches the picture's side goes on beyond it, and so counts as background too.
    grey = np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), ((0, 0), (3 * size, 3 * size)), "edge")
    darker, lighter = (
        cv2.morphologyEx(grey, kind, across) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
    )
    local = cv2.medianBlur(grey, min(2 * size, 100) | 1)
    # Under dark text the closing is the background, and under light text the opening.
    votes = cv2.absdiff(grey - lighter, local).astype(np.float32) - cv2.absdiff(grey + darker, local)
    inside = np.s_[:, 3 * size : -3 * size]
    contrast = np.where(cv2.blur(votes, (4 * size + 1, 3)) >= 0, darker, lighter)[inside].copy()
    step = np.abs(np.diff(grey[inside].astype(np.int16), axis=0)) > EVEN // 2
    level = [(top + bottom + 1) // 2 for top, bottom in runs(step.mean(axis=1) > 0.85)]
    # An upright rule is taller than any letter, though each level rule breaks it.
    marked = (contrast > EVEN).view(np.uint8).copy()
    for y in level:
        marked[max(0, y - 2) : y + 2] |= marked[max(0, y - 3)] & marked[min(len(marked) - 1, y + 2)]
    tall = np.ones((min(len(pixels) * 4 // 5, 3 * size) | 1, 1), np.uint8)
    rules = cv2.morphologyEx(marked, cv2.MORPH_OPEN, tall, borderValue=0)
    contrast[rules > 0] = 0
    upright = (rules.mean(axis=0) > 0.5) | _thin_columns(grey[inside], level, size)
    contrast[:, upright] = 0
    columns = [(left + right) // 2 for left, right in runs(upright)]
    if columns and level:
        _erase_cursor(contrast, columns, level, max(2, size // 4))
    return contrast, columns, level


def _erase_cursor(contrast: Pixels, upright: list[int], level: list[int], reach: int) -> None:
    """A spreadsheet frames its current cell: bars that hug a rule from corner to corner, and a handle."""
    marks, (height, width) = Marks(cv2.compare(contrast, EVEN, cv2.CMP_GT)), contrast.shape

    def near(places: NDArray[Any], rules: list[int], reach: int = reach) -> Mask:
        return np.asarray(np.abs(places[:, None] - np.array(rules)).min(axis=1) <= reach)

    across, down = [0, *upright, width - 1], [0, *level, height - 1]
    hugs = near(marks.x, across) & near(marks.x + marks.w - 1, across) & (marks.w <= 2 * reach + 1)
    bottoms = marks.y + marks.h - 1
    # The handle cuts a bar short.
    is_bar = near(bottoms, down, 2 * reach + 1) & (marks.h > 5 * reach)
    cursor = hugs & near(marks.y, down) & (is_bar | near(bottoms, down)) & (marks.area > 0)
    contrast[marks.ink_of(cursor) > 0] = 0


def _thin_columns(grey: Pixels, level: list[int], letter_height: int) -> Mask:
    """The columns that differ from both their sides all the way down, as a rule close to the text does."""
    on_rules = [y + dy for y in level for dy in range(-2, 2) if 0 <= y + dy < len(grey)]
    rows = np.delete(grey, on_rules, axis=0).astype(np.int16)
    thin = np.zeros(grey.shape[1], bool)
    if len(rows) > 3 * letter_height:
        steps = np.flatnonzero((np.abs(np.diff(rows, axis=1)) > EVEN // 2).mean(axis=0) > 0.9)
        for left, right in pairwise(steps):
            thin[left + 1 : right + 1] = right - left <= 2
    return thin


def _lines(ink: Mask, height: int) -> list[Span]:
    """The rows of pixels that each line of text covers, with its accents and underscores."""
    bands = runs(ink.any(axis=1))
    lines = [[top, bottom] for top, bottom in bands if bottom - top >= 0.55 * height]
    for top, bottom in bands:
        nearest = min(lines, key=lambda line: max(line[0] - bottom, top - line[1]), default=None)
        if nearest and max(nearest[0] - bottom, top - nearest[1]) <= 0.2 * height:
            nearest[:] = min(nearest[0], top), max(nearest[1], bottom)
    return [(top, bottom) for top, bottom in lines]


def _rows(lines: list[Span], level: list[int], ink: Mask) -> list[list[Span]]:
    """Where rules part most of the lines, those between the same two rules are one row that wraps."""
    groups: dict[int, list[Span]] = {}
    for line in lines:
        groups.setdefault(bisect(level, sum(line) // 2), []).append(line)
    if len(groups) >= 3 and 2 * len(groups) > len(lines):
        return list(groups.values())
    return [[line] for line in lines]


def _edges(ink: Mask, lines: list[Span], upright: list[int], height: int) -> list[int]:
    """Upright rules if the text lies between several, or else the gutters that run past nearly every line."""
    width = ink.shape[1]
    inked = np.flatnonzero(ink.any(axis=0))
    first, last = int(inked[0]), int(inked[-1])
    rules = [x for x in upright if first < x < last]
    # A space is closed first, so that spaces which happen to line up make no gutter.
    space = np.ones((1, round(1.1 * height) | 1), np.uint8)
    spread = np.array([ink[top:bottom].any(axis=0) for top, bottom in lines]).view(np.uint8)
    crossings = cv2.morphologyEx(spread, cv2.MORPH_CLOSE, space).sum(axis=0)
    gutters = []
    for left, right in runs(crossings <= len(lines) // 8):
        start, end = max(
            runs(crossings[left:right] == crossings[left:right].min()), key=lambda run: run[1] - run[0]
        )
        if first < left and right <= last:
            gutters.append((left, right, left + (start + end) // 2))
    if 2 * len(rules) < len(gutters):
        rules += [x for left, right, x in gutters if not any(left <= rule < right for rule in rules)]
    edges = sorted(rules)
    bridged = cv2.morphologyEx(spread, cv2.MORPH_CLOSE, np.ones((1, round(1.6 * height) | 1), np.uint8))
    # A heading on the left of a column of figures on the right leaves a gutter between them.
    for before, x, after in zip([0, *edges], list(edges), [*edges[1:], width], strict=False):
        sides = [spread[:, a:b].sum(axis=1) > 0 for a, b in ((before, x), (x, after))]
        is_split = not (sides[0] & sides[1]).any() and any(s[0] and s.sum() == 1 for s in sides)
        # A monospaced space in the few longest cells of a column leaves one too.
        is_space = not sides[1][0] and 2 * sides[1].sum() < len(lines) and bridged[sides[1], x].all()
        if x not in upright and len(lines) > 2 and (is_split or is_space):
            edges.remove(x)
    return [0, *edges, width]


def _is_cut(layout: _Layout, cell: Box) -> bool:
    """Whether an edge of the cell runs through a character."""
    ink = layout.contrast[cell.y : cell.bottom] >= 2 * FAINTEST
    return any(ink[:, x - 1 : x + 1].all(axis=1).any() for x in (cell.x, cell.right) if 0 < x < layout.box.w)


def _runs_out(frame: Frame, layout: _Layout, cell: Box) -> bool:
    """Whether a side of the region runs through a word of the cell."""
    placed, spacing = cell.shift(layout.box.x, layout.box.y), round(0.35 * layout.letter_height)
    for x in {placed.x, placed.right} & {layout.box.x, layout.box.right}:
        near = frame.clip(Box(x - spacing - 1, placed.y - 2, 2 * spacing + 2, placed.h + 4))
        ground = background_of(frame.pixels[frame.clip(placed.pad(2)).slices])
        contrast = contrast_with(frame.pixels[near.slices], ground)
        inked = near.x + np.flatnonzero((contrast[2:-2] >= 2 * FAINTEST).any(axis=0))
        left, right = max(inked[inked < x], default=None), min(inked[inked >= x], default=None)
        if left is None or right is None or right - left > spacing + 1:
            continue
        # A rule or another background goes all the way down.
        if not (contrast[:, left - near.x : right - near.x + 1] > EVEN).all(axis=0).any():
            return True
    return False


def _is_part_row(layout: _Layout, cell: Box) -> bool:
    """Whether the region, or the end of a scrolling view, leaves only a part of the cell's row."""
    # A header may be in smaller type, so it counts only if it touches the region's top.
    may_be_cut = cell.y == 0 or cell.bottom == layout.rows[-1][-1][1]
    return may_be_cut and cell.h <= 0.85 * layout.letter_height


def _words(lines: list[list[Line]]) -> Line:
    """The words in a cell's lines. Ink that reads as nothing is one doubtful word."""
    unread = [(Word(UNKNOWN, Box(0, 0, 1, 1), 0, doubtful=True),)]
    return tuple(word for captions in lines for caption in captions or unread for word in caption)


def _in_context(words: Line, strip: Strip, column: list[Line], layout: _Layout, cell: Box) -> Line:
    """A mark or two say little alone, so the rest of their row and column helps to read them."""
    text, pieces = text_of(words), strip.pieces()
    if len(pieces) == 1 and _is_dash(pieces[0].shift(0, strip.box.y), layout.letter_height, cell.h):
        return (Word("—" if pieces[0].w > 1.1 * layout.letter_height else "-", strip.box, 1),)
    numbers = sum(bool(_NUMBER.fullmatch(text_of(each))) for each in column)
    unsure = any(word.doubtful for word in words) or _CJK.fullmatch(text)
    if text in ("y", "Y", "p", "P"):
        characters = _in_its_case(text, layout, cell)
    elif unsure and len(pieces) <= 2 and 2 * numbers >= sum(map(bool, column)) - 1 > 1:
        characters = digits
    else:
        return words
    again = _words(NeuralEngine(characters=characters).recognize([strip], verify=strip.box))
    return again if len(text_of(again)) == len(pieces) >= len(text) else words


def _is_dash(piece: Box, letter_height: int, row_height: int) -> bool:
    is_bar = piece.h <= 0.3 * letter_height and piece.w >= 1.5 * piece.h
    return is_bar and 0.25 * row_height < piece.center.y < 0.75 * row_height


def _in_its_case(letter: str, layout: _Layout, cell: Box) -> str:
    """A lone Y and y have one shape. Only the small one hangs below the rest of its row."""
    marks = Marks((layout.contrast[cell.y : cell.bottom] >= FAINTEST).view(np.uint8))
    letters = marks.where(marks.h >= 0.6 * layout.letter_height)
    own = [mark.bottom for mark in letters if cell.x <= mark.x < cell.right]
    others = [mark.bottom for mark in letters if not cell.x <= mark.x < cell.right]
    if not own or not others or cell.h > 2 * layout.letter_height:
        return "yYpP"
    hangs = max(own) - np.percentile(others, 30) > 0.15 * layout.letter_height
    return letter.lower() if hangs else letter.upper()


def _strips(layout: _Layout, row: list[Span], column: Span) -> list[Strip]:
    """The lines of one cell. They need not be level with those of its neighbours."""
    top, bottom = row[0][0], row[-1][1]
    lines = _lines(layout.contrast[top:bottom, slice(*column)] >= FAINTEST, layout.letter_height)
    spans = [(top + start, top + end) for start, end in lines] if len(lines) > 1 else [(top, bottom)]
    return [strip for span in spans if (strip := _strip(layout, span, column))]


def _strip(layout: _Layout, line: Span, column: Span) -> Strip | None:
    """One line of one cell, dark on white, or None if it is blank."""
    contrast = layout.contrast[slice(*line), slice(*column)]
    if contrast.max(initial=0) < FAINTEST:
        return None
    ink = cv2.compare(contrast, max(EVEN, 0.25 * contrast.max()), cv2.CMP_GT)
    picture = cv2.cvtColor(~cv2.convertScaleAbs(contrast, alpha=255 / contrast.max()), cv2.COLOR_GRAY2RGB)
    whole = Strip(Box(0, 0, *ink.shape[::-1]), picture, np.full(3, 255, np.uint8), ink)
    tight = whole.columns(0, whole.box.w).box
    # A short letter or a dash keeps the height of a capital round it, which tells "o" from "O".
    top = max(0, min(tight.y, tight.bottom - layout.letter_height))
    box = Box(tight.x, top, tight.w, min(whole.box.h - top, max(tight.bottom - top, layout.letter_height)))
    return whole._replace(box=box, picture=picture[box.slices], ink=ink[box.slices])


def _largest_table(frame: Frame) -> Box | None:
    """Of the runs of evenly spaced rows whose captions line up, the one with the most cells."""
    boxes = [strip.box for strip in find_strips(frame.pixels, frame.scale, None)]
    # A ruled cell's outline can pass for a line of text, and would join its row to the next.
    boxes = [box for box in boxes if not any(box != each == box.clip(each) for each in boxes)]
    rows = [[box_of(line) for line in row] for row in in_rows((Word("", box, 1),) for box in boxes)]
    blocks: list[list[list[Box]]] = []
    for row in rows:
        for block in reversed(blocks[-3:]):
            aligned = [
                box for box in row if any(_lines_up(box, above) for each in block[-3:] for above in each)
            ]
            step = row[0].center.y - block[-1][0].center.y
            usual = block[-1][0].center.y - block[-2][0].center.y if len(block) > 1 else 3 * row[0].h
            if len(aligned) >= 2 and step <= 1.5 * usual:
                if len(block) == 1:
                    block[0] = [
                        above
                        for above in block[0]
                        if aligned[0].x <= above.right and above.x <= row[-1].right
                    ] or block[0]
                block.append(aligned if len(block) > 1 else row)
                break
        else:
            blocks.append([row])
    tables = ([box for row in block for box in row] for block in blocks if len(block) > 1)
    cells = max(tables, key=len, default=None)
    return (cells and box_of(Word("", box, 1) for box in cells).pad(3).clip(frame.box)) or None


def _lines_up(box: Box, above: Box) -> bool:
    return min(abs(box.x - above.x), abs(box.right - above.right), abs(box.center.x - above.center.x)) <= 3
