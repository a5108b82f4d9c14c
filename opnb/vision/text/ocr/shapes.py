"""Checking what the neural model read against the ink, where it is known to err with confidence."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import contrast_with
from opnb.vision.text.ocr.marks import Marks
from opnb.vision.text.ocr.strips import Strip

_TWINS = ("0Oo8", "Il1", ".,-")
_X_HEIGHT = 0.72


class Character(NamedTuple):
    """`alternatives` are the others that it may well be. `space_before` is the chance of a space there."""

    text: str
    x: float
    chance: float
    alternatives: str
    space_before: float


class Reading(list[Character]):
    @property
    def text(self) -> str:
        return "".join(each.text for each in self)

    @property
    def mean(self) -> float:
        return sum(each.chance for each in self) / max(1, len(self))

    @property
    def least(self) -> float:
        return min((each.chance for each in self), default=0)

    def words(self) -> list[range]:
        starts = [n for n, each in enumerate(self) if n and each.space_before > 0.5]
        return [range(*span) for span in pairwise([0, *starts, len(self)])]

    def placed_as(self, other: "Reading") -> "Reading":
        """The model places a character only roughly, so two readings that agree may part differently."""
        pairs = zip(self, other, strict=False)
        return Reading(own._replace(x=its.x) for own, its in pairs) if self.text == other.text else self

    def between(self, left: int, right: int) -> "Reading":
        return Reading(each for each in self if left <= each.x < right)


def explains(reading: Reading, strip: Strip) -> bool:
    """The model may drop a sign, a point or one of two equal characters. The ink still has it."""
    text, pieces = reading.text, strip.pieces()
    low = 0.45 * max((piece.h for piece in pieces), default=0)
    # Some characters are drawn in several pieces.
    spare = 2 * text.count("%") + text.count('"') + 3 * sum(ord(each) > 0x2E80 for each in text)
    marks = sum(not each.isdigit() for each in text)
    return len(pieces) <= len(text) + spare and sum(piece.h < low for piece in pieces) <= marks + spare


def corrected(reading: Reading, strip: Strip) -> Reading:
    """Tell c from C by its height in the line, a marked zero from 8 by its sides, a comma by its tail."""
    alone, shade = _own_pieces(reading, strip), contrast_with(strip.picture, strip.background)
    heights = {n: _height(shade, piece) for n, piece in alone.items()}
    capitals, ascenders, figures, short = (
        [height for n, height in heights.items() if reading[n].text in kind]
        for kind in ("ABDEFHKLMNPRT", "bdhk", "123456789", "aemnr")
    )
    tall = median(capitals + ascenders + figures or [height / _X_HEIGHT for height in short] or [0])
    small = median(short or [_X_HEIGHT * tall])
    feet = {n: piece.bottom for n, piece in alone.items() if reading[n].text.isdigit()}
    stops = [piece.bottom for n, piece in alone.items() if reading[n].text in ".,"]
    result, spelt, letters = Reading(reading), reading.text, sum(map(str.isalpha, reading.text))
    for word, n in ((span, k) for span in reading.words() for k in span if k in alone):
        (text, _, chance, alternatives, _), piece = reading[n], alone[n]
        before, after = result[n - 1].text if n > word.start else " ", spelt[n + 1 : word.stop]
        # Of two strokes side by side, the second is l if it is like an l or unlike an I.
        if before + text in ("II", "lI", "l1") and n - 1 in alone and not after.strip("Il1,.").isalnum():
            alike = _are_alike(shade, [alone[k] for k in (n - 1, n, n + 1) if k in alone and k in word])
            settled: str | None = "l" if alike == (before == "l") else text
        elif text == "0" and "O" in alternatives and re.match("'?[A-Za-z]{4}", after):
            settled = "O"
        elif text.lower() in "cosuvwxz" and tall >= (7.5 if alternatives or short else 13.5):
            place = (heights[n] - small) / max(2, min(tall, 1.3 * small) - small)
            settled = text.lower() if place < 0.3 else text.upper() if 0.55 < place < 2.5 else None
            if settled == "O" != text and piece.w < 0.84 * piece.h and not after[:1].islower():
                settled = "0"
        elif text in "0Oo" and set(alternatives) & set("0Oo") and letters == text.isalpha():
            settled = "0" if piece.w < 0.88 * piece.h else None
        elif text in "Il" and capitals and ascenders and min(ascenders) - 0.6 > max(capitals) >= 8.5:
            settled = "I" if heights[n] < max(capitals) + 0.3 else "l"
        elif (text == "8" or (text == "0" and "8" in alternatives)) and not strip.outlined:
            waist = _waist(shade[piece.slices])
            settled = "0" if waist > (0.93 if chance < 0.99 else 1.01) else "8" if waist < 0.8 else None
        elif text in ".-" and set(alternatives) & set(".-") and n + 1 in feet:
            settled = "-" if feet[n + 1] - piece.bottom > 0.2 * alone[n + 1].h else "."
        elif text in ".," and n - 1 in feet and n + 1 in feet and np.ptp(list(feet.values())) <= 1:
            drop = (piece.bottom - min(feet[n - 1], feet[n + 1])) / alone[n - 1].h
            hangs = drop >= (0.09 if alternatives or piece.bottom > min(stops) else 0.15)
            settled = "," if hangs else "." if drop <= 0 and alternatives else None
        else:
            settled = text if text == "l" and before.isalpha() else None
        if settled:
            twins = next((group for group in _TWINS if text in group), text.swapcase())
            chance = max(chance, 0.96) if alternatives and set(alternatives) <= set(twins) else chance
            result[n] = reading[n]._replace(text=settled, chance=chance)
    return result


def _own_pieces(reading: Reading, strip: Strip) -> dict[int, Box]:
    """The ink of each character that touches no other, by its place in the reading."""
    if strip.ink is None or not reading:
        return {}
    # Kerned letters share columns. But a figure's marks may be mere fragments of it.
    marks = Marks(strip.ink)
    kerned = _paired(reading, strip.box.h, [Box(*mark[:4]) for mark in marks.where(marks.area > 0)])
    letters = {n: piece for n, piece in kerned if reading[n].text.isalpha()}
    return letters | dict(_paired(reading, strip.box.h, strip.pieces()))


def _paired(reading: Reading, height: int, pieces: list[Box]) -> Iterator[tuple[int, Box]]:
    words = reading.words()
    edges = [(reading[word.start - 1].x + reading[word.start].x) / 2 for word in words[1:]]
    for word, (left, right) in zip(words, pairwise([0, *edges, inf]), strict=True):
        # Quotation marks are left out on both sides, as one may be two pieces.
        xs = {n: reading[n].x for n in word if reading[n].text not in "\"'“”‘’"}
        own = [piece for piece in pieces if piece.bottom > 0.45 * height and left <= piece.center.x < right]
        pairs = list(zip(xs, own, strict=False))
        if len(own) != len(xs) or any(abs(piece.center.x - xs[n]) > 0.6 * height for n, piece in pairs):
            under = ([n for n, x in xs.items() if piece.x - 1 <= x <= piece.right + 1] for piece in own)
            pairs = [(ns[0], p) for ns, p in zip(under, own, strict=True) if len(ns) == 1 and p.w < 1.5 * p.h]
        yield from pairs


def _are_alike(shade: Pixels, pieces: list[Box]) -> bool:
    """Whether the first two have the same ink in each row, which no shift by part of a pixel changes."""
    one, *others = (shade[:, max(0, piece.x - 1) : piece.right + 1].sum(axis=1) for piece in pieces)
    misfit = np.abs(one / np.median(one[one > 0]) - others[0] / np.median(others[0][others[0] > 0])).sum()
    # In Helvetica and its like, I is only a little bolder than l. So is any stroke at times than the next.
    bolder = len(others) > 1 and one.sum() > 1.04 * max(other.sum() for other in others)
    return bool(misfit < 0.7 and not bolder)


def _height(shade: Pixels, piece: Box) -> float:
    """To a part of a pixel: a faint first or last row counts for less."""
    rows = shade[piece.slices].max(axis=1).tolist()
    return float(piece.h - 2 + (rows[0] + rows[-1]) / max(1, *rows))


def _waist(shade: Pixels) -> float:
    """A glyph's least width near its middle, as a share of its width above and below."""
    shade = cv2.resize(np.pad(shade, ((0, 0), (1, 1))), (64, 20), interpolation=cv2.INTER_LINEAR)
    inked = shade > 0.45 * shade.max()
    widths = np.where(inked.any(axis=1), 64 - inked.argmax(axis=1) - inked[:, ::-1].argmax(axis=1), 0)
    return float(widths[7:12].min() / max(1, (widths[3:6].max() + widths[13:17].max()) / 2))
