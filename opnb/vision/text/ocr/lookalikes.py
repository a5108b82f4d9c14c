"""Telling apart, by measuring them, the characters that Tesseract can tell only from their context.

A random code has no context, so it takes "c" for "C", "I" for "l" and "O" for "0" as often as not.
"""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.marks import Mark, Marks
from opnb.vision.text.ocr.words import Line

_QUOTES = "\"'"
_FLAT_CAPITALS = "BDEFHKLMNPRT"
_ASCENDERS = "bdhk"
_TALL = _FLAT_CAPITALS + _ASCENDERS + "AGIQY3456789"
_SHORT = "aemnrgpqy"
_SAME_IN_BOTH_CASES = "cosvwxz"
_X_HEIGHT = 0.76
_LARGE = 14
"""The height of a capital, in pixels, from which sizes differ by enough to be measured."""


class _Glyph(NamedTuple):
    """Sizes are in fractions of a pixel."""

    char: str
    width: float
    height: float
    """Above the baseline, and without any dot or accent."""
    right_height: float
    """The same, of its right third."""
    hangs: bool
    is_bar: bool


def told_apart(line: Line, ink: Pixels, baseline: int) -> Line:
    """Words are left as they are unless the ink has one separate glyph for each of their characters."""
    measured = [_glyphs(word.text, ink[:, word.box.x : word.box.right], baseline) for word in line]
    everything = [glyph for glyphs in measured for glyph in glyphs]
    words = []
    for word, glyphs in zip(line, measured, strict=True):
        chars = (_identified(glyph, glyphs, everything) for glyph in glyphs)
        text = "".join(char if char in _QUOTES else next(chars, char) for char in word.text)
        words.append(word._replace(text=text))
    return tuple(words)


def _glyphs(text: str, ink: Pixels, baseline: int) -> list[_Glyph]:
    chars = [char for char in text if char not in _QUOTES]
    if not text.isascii() or not ink.size or baseline < _LARGE:
        return []
    marks = Marks((ink > 90).view(np.uint8))
    bodies = marks.where((marks.y < baseline) & (marks.y + marks.h >= 0.55 * baseline))
    if len(bodies) != len(chars):
        return []
    return [_measured(char, body, ink, baseline) for char, body in zip(chars, bodies, strict=True)]


def _measured(char: str, body: Mark, ink: Pixels, baseline: int) -> _Glyph:
    top = max(0, body.y - 1)
    own = ink[top : body.bottom + 1, max(0, body.x - 1) : body.right + 1] / np.float32(255)
    upper, width = own[: baseline - top], float(own.max(axis=0).sum())
    height = float(upper.max(axis=1).sum())
    right_height = len(upper) - int(np.argmax(upper[:, -own.shape[1] // 3 :].max(axis=1) > 0.5))
    is_bar = width < 0.35 * height and float(own.sum()) > 0.8 * width * height
    return _Glyph(char, width, height, right_height, body.bottom > 1.1 * baseline, is_bar)


def _identified(glyph: _Glyph, word: list[_Glyph], line: list[_Glyph]) -> str:
    # A line may mix sizes, so a word is measured against itself where it can be.
    capital = _capital_height(word) or _capital_height(line)
    if capital < _LARGE or not any(each.char.isalpha() for each in word):
        return glyph.char
    tall, short = glyph.height > 0.93 * capital, glyph.height < 0.86 * capital
    if glyph.char in "O0" and tall:
        return _ring(glyph, line)
    if glyph.char == "0" and short:
        # In a font whose digits are as small as its letters, so are these.
        return "o" if _median(word, "1234579") > 0.93 * capital else "0"
    if glyph.char.lower() in _SAME_IN_BOTH_CASES:
        return glyph.char.upper() if tall else glyph.char.lower() if short else glyph.char
    if glyph.char in "kK" and tall:
        return "K" if glyph.right_height > 0.87 * glyph.height else "k"
    if glyph.char in "1Il" and glyph.is_bar and short:
        return "i"
    if glyph.char in "il" and tall and glyph.width > 0.5 * glyph.height and _is_proportional(line):
        return "1"
    if glyph.char in "Il" and glyph.is_bar:
        # Where the two differ at all, an l is a few hundredths taller.
        if 0.9 < glyph.height / (_median(line, _ASCENDERS) or 1) < 0.975:
            return "I"
        if 1.025 < glyph.height / (_median(line, _FLAT_CAPITALS) or 1) < 1.1:
            return "l"
    return glyph.char


def _ring(glyph: _Glyph, line: list[_Glyph]) -> str:
    """A zero is as wide as a small letter and an O is far wider, unless the font is monospaced."""
    widths = [each.width for each in line if each.char in "abdeopq"]
    if len(widths) < 2 or not _is_proportional(line):
        return glyph.char
    width, roundness = glyph.width / median(widths), glyph.width / glyph.height
    if width < 1.12 and 0.6 < roundness < 0.84:
        return "0"
    return "O" if width > 1.28 and roundness > 0.85 else glyph.char


def _is_proportional(line: list[_Glyph]) -> bool:
    """A monospaced font pads its narrow letters out with serifs."""
    return any(glyph.char in "il" and glyph.is_bar for glyph in line)


def _capital_height(glyphs: list[_Glyph]) -> float:
    # In some fonts a digit is as small as a letter, but those of them that may count here then hang.
    return (
        _median((glyph for glyph in glyphs if not glyph.hangs), _TALL) or _median(glyphs, _SHORT) / _X_HEIGHT
    )


def _median(glyphs: Iterable[_Glyph], chars: str) -> float:
    """The usual height of these characters, or 0 if there are none."""
    return median([glyph.height for glyph in glyphs if glyph.char in chars] or [0])
