"""What a reader hands back: lines of words, each with its place."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias

from opnb.core.geometry import Box, same_row

UNKNOWN = "\ufffd"
"""Stands for a glyph that a Font has not learned, or a digit that is in doubt."""
PLAIN_FORMS = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
PLAIN_FORMS |= str.maketrans("‘’`´“”‐‑–—−", "''''\"\"-----")
"""For `str.translate`: the ASCII for typographic and full-width characters."""


class Word(NamedTuple):
    text: str
    box: Box
    confidence: float
    doubtful: bool = False
    """Whether it was verified, and failed."""


Line: TypeAlias = tuple[Word, ...]
"""One caption: words that follow each other with no rule or wide gap between them."""


def text_of(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


def box_of(words: Iterable[Word]) -> Box:
    return reduce(Box.union, (word.box for word in words))


def confidence_of(line: Line) -> float:
    """The mean over the characters, so that a stray mark counts for little."""
    return sum(word.confidence * len(word.text) for word in line) / sum(len(word.text) for word in line)


def shifted(line: Line, dx: int, dy: int) -> Line:
    return tuple(word._replace(box=word.box.shift(dx, dy)) for word in line)


def in_rows(lines: Iterable[Line]) -> list[list[Line]]:
    """Reading order: rows from the top, and the lines that stand side by side in each from the left."""
    rows: list[list[tuple[Box, Line]]] = []
    for box, line in sorted(((box_of(line), line) for line in lines), key=lambda item: item[0].center.y):
        if rows and same_row(rows[-1][0][0], box):
            rows[-1].append((box, line))
        else:
            rows.append([(box, line)])
    return [[line for _, line in sorted(row)] for row in rows]
