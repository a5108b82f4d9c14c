"""Correcting Tesseract's punctuation from the ink itself.

In small text it drops or swaps marks of a pixel or two, and so reads -5 as 5 or 3.5 as 35. Their size and
place on the line say plainly what they are.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.ocr.marks import runs
from opnb.vision.ocr.words import Line, Word

VISIBLE = 70
"""The least ink, out of 255, that is more than a soft edge."""

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_STOPS = ".,:;"
_LETTER = "x"
_FIRM = 127
_FRACTION = re.compile(r"[.,:]\d")
_INITIAL = re.compile("[B-HJ-Z]")
_NUMBER = re.compile(r"[-=~]?[.,:;0-9]*[0-9][.,:;]*")


def baseline_of(ink: Pixels) -> int:
    """The first row below the bodies of the letters."""
    profile = ink.sum(axis=1, dtype=np.int64)
    return int(np.flatnonzero(profile >= 0.35 * profile.max())[-1]) + 1


def mended(words: Sequence[Word], ink: Pixels, baseline: int) -> Line:
    joined: list[Word] = []
    for word in words:
        if joined and _belongs_to(joined[-1], word, ink):
            before = joined.pop()
            word = before._replace(text=before.text + word.text, box=before.box.union(word.box))
        joined.append(word)
    line = []
    for word in joined:
        text = word.text.translate(_STRAIGHT)
        # A capital I with no serifs is a bar, but a bar reaches below the baseline.
        if text == "|" and word.box.bottom <= baseline and len(joined) > 1:
            text = "I"
        own = ink[:, word.box.x : word.box.right]
        if _NUMBER.fullmatch(text):
            text = _with_signs(text, _pieces(own > _FIRM, baseline))
        elif text.isascii() and any(map(str.isalnum, text)):
            text = _with_ending(text, own > VISIBLE, baseline)
        line.append(word._replace(text=text))
    return tuple(line)


def _belongs_to(before: Word, word: Word, ink: Pixels) -> bool:
    """Whether the space between two words is only the room round a narrow mark, or after a capital."""
    gap = word.box.x - before.box.right
    if not word.text.strip(_STOPS) or (before.text[-1].isdigit() and _FRACTION.match(word.text)):
        return gap < 0.6 * len(ink)
    if _INITIAL.fullmatch(before.text) and word.text[0].islower():
        return gap < 0.27 * len(ink)
    if not (word.text[0].isdigit() and before.text[-1] in _STOPS and before.text[-2:-1].isdigit()):
        return False
    pieces = runs(ink[:, before.box.x : before.box.right].max(axis=0) > VISIBLE)
    return len(pieces) > 1 and gap <= pieces[-1][0] - pieces[-2][1] + 0.25 * len(ink)


def _pieces(ink: NDArray[np.bool_], baseline: int) -> list[tuple[str, int]]:
    """The kind and the width of each stretch of inked columns."""
    return [(_kind(ink[:, left:right], baseline), right - left) for left, right in runs(ink.any(axis=0))]


def _kind(piece: NDArray[np.bool_], baseline: int) -> str:
    """The mark that a stretch of inked columns is, or else `_LETTER`."""
    parts, width = runs(piece.any(axis=1)), piece.shape[1]
    dot = max(2, 0.3 * baseline)
    top, bottom = parts[-1]
    flat = width > bottom - top and bottom - top <= dot
    if len(parts) == 1 and flat and top >= 0.3 * baseline and bottom < baseline:
        return "-"
    if width > dot or top < baseline - dot or bottom < baseline - baseline // 12:
        return _LETTER
    hangs = bottom > baseline + baseline // 10
    if len(parts) == 1:
        return "," if hangs else "."
    if len(parts) == 2 and parts[0][1] - parts[0][0] <= dot:
        return ";" if hangs else ":"
    return _LETTER


def _with_ending(text: str, ink: NDArray[np.bool_], baseline: int) -> str:
    pieces, ending = runs(ink.any(axis=0)), ""
    for left, right in reversed(pieces[1:]):
        if (kind := _kind(ink[:, left:right], baseline)) not in _STOPS:
            break
        ending = kind + ending
    if not ending:
        return text
    return (text[:-1] if len(text) == len(pieces) and text[-1] == "?" else text.rstrip(_STOPS)) + ending


def _with_signs(number: str, pieces: list[tuple[str, int]]) -> str:
    """The digits that Tesseract read, among the marks that the ink shows."""
    kinds = "".join(kind for kind, _ in pieces)
    digits = "".join(filter(str.isdigit, number))
    inner = kinds.strip("-" + _STOPS).replace(_LETTER, "")
    if not 0 < kinds.count(_LETTER) <= len(digits):
        return number
    if len(inner) <= len(number.strip("-=~" + _STOPS)) - len(digits):
        return "-" + number.lstrip("-=~") if kinds[0] == "-" else number
    # Where digits touch, they are shared out by width.
    widths = [width for kind, width in pieces if kind == _LETTER]
    ends = np.cumsum([1] * len(digits) if len(widths) == len(digits) else widths)
    groups = (digits[a:b] for a, b in pairwise([0, *np.rint(ends * len(digits) / ends[-1]).astype(int)]))
    text = "".join(next(groups) if kind == _LETTER else kind for kind in kinds)
    return "-" + text if number[0] == "-" != kinds[0] else text
