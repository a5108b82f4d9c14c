"""Reading a table's cells, and telling which are in doubt."""

from itertools import pairwise
from string import digits

import cv2
import numpy as np
import regex

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.vision.contrast import background_of, contrast_with
from opnb.vision.text.ocr.ink import EVEN, FAINTEST
from opnb.vision.text.ocr.marks import Marks
from opnb.vision.text.ocr.neural import NeuralEngine
from opnb.vision.text.ocr.strips import Strip
from opnb.vision.text.ocr.words import UNKNOWN, Line, Word, confidence_of, text_of
from opnb.vision.text.table.layout import Layout, Span, line_spans

_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_NUMBER = regex.compile(r"[-+$€£]*\d[\d.,]*%?")


def read_cells(frame: Frame, layout: Layout, label: str) -> list[list[Match]]:
    """The cells of each row. `text` is None where a cell is cut off or in doubt."""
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
        column = words[n % len(columns) :: len(columns)]
        if len(cell) == 1:
            own = _in_context(own, cell[0], column, layout, box)
        certain = not any(word.doubtful for word in own) and (has_cjk or not _CJK.fullmatch(text_of(own)))
        cut = _is_cut(layout, box) or _runs_out(frame, layout, box) or _is_part_row(layout, box)
        certain &= not cut and not _may_start_with_capital_i(own, column)
        score, text = (confidence_of(own) if own else 1, text_of(own)) if certain else (0, None)
        placed = box.shift(layout.box.x, layout.box.y)
        matches.append(Match(label, placed, placed.center, score, text))
    return [matches[start : start + len(columns)] for start in range(0, len(matches), len(columns))]


def _strips(layout: Layout, row: list[Span], column: Span) -> list[Strip]:
    """The lines of one cell. They need not be level with those of its neighbours."""
    top, bottom = row[0][0], row[-1][1]
    lines = line_spans(layout.contrast[top:bottom, slice(*column)] >= FAINTEST, layout.letter_height)
    spans = [(top + start, top + end) for start, end in lines] if len(lines) > 1 else [(top, bottom)]
    return [strip for span in spans if (strip := _strip(layout, span, column))]


def _strip(layout: Layout, line: Span, column: Span) -> Strip | None:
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


def _words(lines: list[list[Line]]) -> Line:
    """The words in a cell's lines. Ink that reads as nothing is one doubtful word."""
    unread = [(Word(UNKNOWN, Box(0, 0, 1, 1), 0, doubtful=True),)]
    return tuple(word for captions in lines for caption in captions or unread for word in caption)


def _in_context(words: Line, strip: Strip, column: list[Line], layout: Layout, cell: Box) -> Line:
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


def _may_start_with_capital_i(words: Line, column: list[Line]) -> bool:
    """Many faces draw I as l, so a word with that start is in doubt where its like all have capitals."""
    for n in (n for n, word in enumerate(words) if word.text.startswith("l")):
        initials = [each[n].text[0] for each in column if len(each) > n and each[n].text[0] != "l"]
        if len(initials) >= 3 and all(map(str.isupper, initials)):
            return True
    return False


def _is_dash(piece: Box, letter_height: int, row_height: int) -> bool:
    is_bar = piece.h <= 0.3 * letter_height and piece.w >= 1.5 * piece.h
    return is_bar and 0.25 * row_height < piece.center.y < 0.75 * row_height


def _in_its_case(letter: str, layout: Layout, cell: Box) -> str:
    """A lone Y and y have one shape. Only the small one hangs below the rest of its row."""
    marks = Marks((layout.contrast[cell.y : cell.bottom] >= FAINTEST).view(np.uint8))
    letters = marks.where(marks.h >= 0.6 * layout.letter_height)
    own = [mark.bottom for mark in letters if cell.x <= mark.x < cell.right]
    others = [mark.bottom for mark in letters if not cell.x <= mark.x < cell.right]
    if not own or not others or cell.h > 2 * layout.letter_height:
        return "yYpP"
    hangs = max(own) - np.percentile(others, 30) > 0.15 * layout.letter_height
    return letter.lower() if hangs else letter.upper()


def _is_cut(layout: Layout, cell: Box) -> bool:
    """Whether an edge of the cell runs through a character."""
    ink = layout.contrast[cell.y : cell.bottom] >= 2 * FAINTEST
    return any(ink[:, x - 1 : x + 1].all(axis=1).any() for x in (cell.x, cell.right) if 0 < x < layout.box.w)


def _runs_out(frame: Frame, layout: Layout, cell: Box) -> bool:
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


def _is_part_row(layout: Layout, cell: Box) -> bool:
    """Whether the region, or the end of a scrolling view, leaves only a part of the cell's row."""
    # A header may be in smaller type, so it counts only if it touches the region's top.
    may_be_cut = cell.y == 0 or cell.bottom == layout.rows[-1][-1][1]
    return may_be_cut and cell.h <= 0.85 * layout.letter_height
