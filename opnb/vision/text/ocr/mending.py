"""Correcting Tesseract's spaces and punctuation from the ink itself.

In small text it drops or swaps marks of a pixel or two, and splits or joins numbers. The size of a mark and
its place on the line say plainly what it is.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.digits import with_zeros
from opnb.vision.text.ocr.lookalikes import told_apart
from opnb.vision.text.ocr.marks import runs
from opnb.vision.text.ocr.signs import with_signs
from opnb.vision.text.ocr.tally import tallied
from opnb.vision.text.ocr.words import Line, Word

VISIBLE = 70
"""The least ink, out of 255, that is more than a soft edge."""

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_STOPS = ".,:;"
_LETTER = "x"
_FRACTION = re.compile(r"[.,:]\d")
_NUMBER = re.compile(r"[-+]?[\d.,:]+")
_INITIAL = re.compile("[B-HJ-Z]")


def baseline_of(ink: Pixels) -> int:
    """The first row below the bodies of the letters."""
    profile = ink.sum(axis=1, dtype=np.int64)
    return int(np.flatnonzero(profile >= 0.35 * profile.max())[-1]) + 1


def mended(words: Sequence[Word], ink: Pixels, baseline: int) -> Line:
    joined: list[Word] = []
    for word in (part for whole in words for part in _parted(whole, ink)):
        if word.text.rstrip(_STOPS)[-1:].isdigit():
            visible = ink[:, word.box.x : word.box.right] > VISIBLE
            word = word._replace(text=_with_ending(word.text, visible, baseline))
        if joined and _belongs_to(joined[-1], word, ink, baseline):
            word = _together(joined.pop(), word)
        joined.append(word)
    line: list[Word] = []
    for word in joined:
        text = word.text.translate(_STRAIGHT)
        # A capital I with no serifs is a bar, but a bar reaches below the baseline.
        if text == "|" and word.box.bottom <= baseline and len(joined) > 1:
            text = "I"
        own = ink[:, word.box.x : word.box.right]
        if text.isascii() and any(map(str.isalnum, text)):
            text = _with_ending(text, own > VISIBLE, baseline)
        if any(map(str.isdigit, text)):
            text = with_zeros(_with_twin(with_signs(text, own, baseline), own), own)
        word = word._replace(text=tallied(text, own))
        # The point that has just been put back may be what the space was read for.
        if line and _FRACTION.match(text) and _belongs_to(line[-1], word, ink, baseline):
            word = _together(line.pop(), word)
        line.append(word)
    return told_apart(tuple(line), ink, baseline)


def _together(before: Word, word: Word) -> Word:
    return before._replace(text=before.text + word.text, box=before.box.union(word.box))


def _parted(word: Word, ink: Pixels) -> Iterator[Word]:
    """Tesseract runs two short numbers together, however far apart they stand."""
    text, (x, y, width, height) = word.text, word.box
    pieces, start = runs(ink[:, x : x + width].max(axis=0) > VISIBLE), 0
    if len(pieces) != len(text):
        yield word
        return
    for end in range(1, len(text) + 1):
        between_digits = end < len(text) and text[end - 1 : end + 1].isdigit()
        if end == len(text) or (between_digits and pieces[end][0] - pieces[end - 1][1] > 0.8 * height):
            left, right = pieces[start][0], pieces[end - 1][1]
            yield word._replace(text=text[start:end], box=Box(x + left, y, right - left, height))
            start = end


def _belongs_to(before: Word, word: Word, ink: Pixels, baseline: int) -> bool:
    """Whether the space between two words is only the room round a narrow mark, or after a capital."""
    gap = word.box.x - before.box.right
    if not word.text.strip(_STOPS) or (before.text[-1].isdigit() and _FRACTION.match(word.text)):
        return gap < 0.6 * len(ink)
    if _INITIAL.fullmatch(before.text) and word.text[0].islower():
        return gap < 0.27 * len(ink)
    if not word.text[0].isdigit():
        return False
    pieces, after = (runs(ink[:, w.box.x : w.box.right].max(axis=0) > VISIBLE) for w in (before, word))
    if before.text == "-":
        # In a monospaced font a minus stands apart from its number, but far less than from the word before.
        return (
            gap < (0.5 if word.text[0] == "1" else 0.38) * word.box.h
            and not ink[:, max(0, before.box.x - 2 * gap - 2) : max(0, before.box.x - 1)].any()
        )
    if before.text[-1] == "1" and pieces and after:
        # A 1 is narrow, but has as much room as any digit.
        one, other = pieces[-1][1] - pieces[-1][0], after[0][1] - after[0][0]
        room = 0.94 * min(before.box.h, word.box.h) if word.text[0] == "1" else 0
        return (one + other) / 2 + gap < max(room, min(1.5 * max(one, other), 1.05 * len(ink)))
    if not (before.text[-1] in _STOPS and before.text[-2:-1].isdigit()):
        return False
    if len(pieces) < 2:
        return False
    # Within a number, the mark is midway between its digits. That is a matter of fractions of a pixel.
    blank = (1 - ink[:baseline, before.box.x : word.box.x + 1].max(axis=0) / 160).clip(0)
    middle = sum(pieces[-1]) // 2
    return bool(blank[middle:].sum() <= blank[pieces[-2][1] - 1 : middle].sum() + max(1.8, 0.25 * baseline))


def _with_twin(text: str, ink: Pixels) -> str:
    """Of two equal digits side by side, Tesseract may read only one."""
    pieces = [ink[:, left:right] for left, right in runs(ink.max(axis=0) > VISIBLE)]
    if len(pieces) != len(text) + 1 or not _NUMBER.fullmatch(text):
        return text
    weights = [piece.sum(axis=1, dtype=np.int64) for piece in pieces]
    for at, (one, other) in enumerate(pairwise(weights)):
        alike = abs(one - other).sum() < 0.08 * one.sum()
        if alike and text[at].isdigit() and text[at] != text[at + 1 : at + 2]:
            return text[: at + 1] + text[at:]
    return text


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
