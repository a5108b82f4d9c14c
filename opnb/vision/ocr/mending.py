"""Correcting Tesseract's punctuation from the ink itself.

In small text it drops or swaps marks of a pixel or two, and so reads -5 as 5 or 3.5 as 35. Their size and
place on the line say plainly what they are.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.ocr.layout import runs
from opnb.vision.ocr.words import Line, Word

VISIBLE = 70
"""The least ink, out of 255, that is more than a soft edge."""

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_STOPS = ".,:;"
_LETTER = "x"


def baseline_of(ink: Pixels) -> int:
    """The first row below the bodies of the letters."""
    profile = ink.sum(axis=1, dtype=np.int64)
    return int(np.flatnonzero(profile >= 0.35 * profile.max())[-1]) + 1


def mended(words: Sequence[Word], ink: Pixels, baseline: int) -> Line:
    joined: list[Word] = []
    for word in words:
        if joined and not word.text.strip(_STOPS) and word.box.x - joined[-1].box.right < 0.6 * len(ink):
            joined[-1] = joined[-1]._replace(
                text=joined[-1].text + word.text, box=joined[-1].box.union(word.box)
            )
        else:
            joined.append(word)
    line = []
    for word in joined:
        text = word.text.translate(_STRAIGHT)
        # A capital I with no serifs is a bar, but a bar reaches below the baseline.
        if text == "|" and word.box.bottom <= baseline and len(joined) > 1:
            text = "I"
        own = ink[:, word.box.x : word.box.right] > VISIBLE
        marks = "".join(_kind(own[:, left:right], baseline) for left, right in runs(own.any(axis=0)))
        line.append(word._replace(text=_with_marks(text, marks) if _LETTER in marks else text))
    return tuple(line)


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


def _with_marks(text: str, marks: str) -> str:
    if not text.isascii() or not any(map(str.isalnum, text)):
        return text
    if ending := marks[len(marks.rstrip(_STOPS)) :]:
        text = (text[:-1] if len(text) == len(marks) and text[-1] == "?" else text.rstrip(_STOPS)) + ending
    digits = text.lstrip("-=~—").rstrip(_STOPS)
    if digits.replace(".", "").replace(",", "").replace(":", "").isdigit():
        figures = [char for char in digits if char.isdigit()]
        if marks.count(_LETTER) == len(figures):
            return "".join(figures.pop(0) if mark == _LETTER else mark for mark in marks)
        if marks.startswith("-"):
            return "-" + text.lstrip("-=~—")
    return text
