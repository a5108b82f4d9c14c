"""What a reader hands back: lines of words, each with its place."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias

from opnb.core.geometry import Box

UNKNOWN = "\ufffd"
"""Stands for a glyph that a Font has not learned."""


class Word(NamedTuple):
    text: str
    box: Box
    confidence: float
    doubtful: bool = False
    """Whether Tesseract was unsure of it and found it in no dictionary, so that it is probably misread."""


Line: TypeAlias = tuple[Word, ...]


def text_of(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


def box_of(words: Iterable[Word]) -> Box:
    return reduce(Box.union, (word.box for word in words))


def confidence_of(line: Line) -> float:
    """The mean over the characters, so that a stray mark counts for little."""
    return sum(word.confidence * len(word.text) for word in line) / sum(len(word.text) for word in line)


def shifted(line: Line, dx: int, dy: int) -> Line:
    return tuple(Word(text, box.shift(dx, dy), *rest) for text, box, *rest in line)


def in_rows(lines: Iterable[Line]) -> list[list[Line]]:
    """Reading order: rows from the top, and the lines that stand side by side in each from the left."""
    rows: list[list[tuple[Box, Line]]] = []
    for box, line in sorted(((box_of(line), line) for line in lines), key=lambda item: item[0].center.y):
        if rows and _level(rows[-1][0][0], box):
            rows[-1].append((box, line))
        else:
            rows.append([(box, line)])
    return [[line for _, line in sorted(row)] for row in rows]


def _level(one: Box, other: Box) -> bool:
    return min(one.bottom, other.bottom) - max(one.y, other.y) > min(one.h, other.h) / 2
