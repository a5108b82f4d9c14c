"""Checking what the neural model read against the ink, where it is known to err with confidence."""

import re
from itertools import pairwise
from math import inf
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import contrast_with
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


def ends_in_superscript(word: Strip) -> bool:
    """The model reads raised cents, or a footnote's mark, as more digits of the number."""
    pieces = word.pieces()
    # An old-style 0 stands higher than the 9 beside it too, but by less.
    return any(pieces[-1].bottom < each.y + 0.62 * each.h for each in pieces if each.h > pieces[-1].h)


def corrected(reading: Reading, strip: Strip) -> Reading:
    """The reading, with characters that have a twin told from it by their ink."""
    shapes, result, spelt = _Shapes(reading, strip), Reading(reading), reading.text
    for word, n in ((span, k) for span in reading.words() for k in span if k in shapes.pieces):
        text, _, chance, alternatives, _ = reading[n]
        before, after = result[n - 1].text if n > word.start else " ", spelt[n + 1 : word.stop]
        if text in "Il1":
            settled = shapes.stroke(n, word, before, after)
        else:
            settled = shapes.stop(n) if text in ".,-" else shapes.letter_or_figure(n, after)
        if settled:
            twins = next((group for group in _TWINS if text in group), text.swapcase())
            chance = max(chance, 0.96) if alternatives and set(alternatives) <= set(twins) else chance
            result[n] = reading[n]._replace(text=settled, chance=chance)
    return result


class _Shapes:
    """The ink of a line's characters. Each method says what the `n`th is, or None if its ink cannot tell."""

    def __init__(self, reading: Reading, strip: Strip) -> None:
        self._reading, self._outlined = reading, strip.outlined
        self.pieces = _own_pieces(reading, strip)
        self._shade = contrast_with(strip.picture, strip.background)
        self._heights = {n: _height(self._shade, piece) for n, piece in self.pieces.items()}
        self._capitals, self._ascenders, figures, self._short = (
            [height for n, height in self._heights.items() if reading[n].text in kind]
            for kind in ("ABDEFHKLMNPRT", "bdhk", "123456789", "aemnr")
        )
        guesses = [height / _X_HEIGHT for height in self._short]
        self._tall = median(self._capitals + self._ascenders + figures or guesses or [0])

    def stroke(self, n: int, word: range, before: str, after: str) -> str | None:
        text, pieces, capital = self._reading[n].text, self.pieces, max(self._capitals, default=0)
        # Of two strokes side by side, the second is l if it is like an l or unlike an I.
        if before + text in ("II", "lI", "l1") and n - 1 in pieces and not after.strip("Il1,.").isalnum():
            near = [pieces[k] for k in (n - 1, n, n + 1) if k in pieces and k in word]
            return "l" if _are_alike(self._shade, near) == (before == "l") else text
        if text != "1" and min(self._ascenders, default=0) - 0.6 > capital >= 8.5:
            return "I" if self._heights[n] < capital + 0.3 else "l"
        return text if text == "l" and before.isalpha() else None

    def letter_or_figure(self, n: int, after: str) -> str | None:
        """Tell c from C by its height, O from 0 by its width, and a marked zero from 8 by its sides."""
        (text, _, chance, alternatives, _), piece, tall = self._reading[n], self.pieces[n], self._tall
        if text == "0" and "O" in alternatives and re.match("'?[A-Za-z]{4}", after):
            return "O"
        if text.lower() in "cosuvwxz" and tall >= (7.5 if alternatives or self._short else 13.5):
            small = median(self._short or [_X_HEIGHT * tall])
            place = (self._heights[n] - small) / max(2, min(tall, 1.3 * small) - small)
            cased = text.lower() if place < 0.3 else text.upper() if 0.55 < place < 2.5 else None
            is_zero = cased == "O" != text and piece.w < 0.84 * piece.h and not after[:1].islower()
            return "0" if is_zero else cased
        other_letters = sum(map(str.isalpha, self._reading.text)) - text.isalpha()
        if text in "0Oo" and set(alternatives) & set("0Oo") and not other_letters:
            return "0" if piece.w < 0.88 * piece.h else None
        if (text == "8" or (text == "0" and "8" in alternatives)) and not self._outlined:
            waist = _waist(self._shade[piece.slices])
            return "0" if waist > (0.93 if chance < 0.99 else 1.01) else "8" if waist < 0.8 else None
        return None

    def stop(self, n: int) -> str | None:
        """Tell a point from a minus sign by its place among the figures, and from a comma by its tail."""
        (text, _, _, alternatives, _), pieces, piece = self._reading[n], self.pieces, self.pieces[n]
        feet = {k: each.bottom for k, each in pieces.items() if self._reading[k].text.isdigit()}
        if text in ".-" and set(alternatives) & set(".-") and n + 1 in feet:
            return "-" if feet[n + 1] - piece.bottom > 0.2 * pieces[n + 1].h else "."
        if text == "-" or n - 1 not in feet or n + 1 not in feet or np.ptp(list(feet.values())) > 1:
            return None
        highest = min(each.bottom for k, each in pieces.items() if self._reading[k].text in ".,")
        drop = (piece.bottom - min(feet[n - 1], feet[n + 1])) / pieces[n - 1].h
        hangs = drop >= (0.09 if alternatives or piece.bottom > highest else 0.15)
        return "," if hangs else "." if drop <= 0 and alternatives else None


def _own_pieces(reading: Reading, strip: Strip) -> dict[int, Box]:
    """The ink of each character that touches no other, by its place in the reading."""
    words, height, found = reading.words(), strip.box.h, dict[int, Box]()
    pieces = [(piece, piece.center.x) for piece in strip.pieces() if piece.bottom > 0.45 * height]
    edges = [(reading[word.start - 1].x + reading[word.start].x) / 2 for word in words[1:]]
    for word, (left, right) in zip(words, pairwise([0, *edges, inf]), strict=True):
        # Quotation marks are left out on both sides, as one may be two pieces.
        xs = {n: reading[n].x for n in word if reading[n].text not in "\"'“”‘’"}
        own = [piece for piece, middle in pieces if left <= middle < right]
        pairs = list(zip(xs, own, strict=False))
        if len(own) != len(xs) or any(abs(piece.center.x - xs[n]) > 0.6 * height for n, piece in pairs):
            under = ([n for n, x in xs.items() if piece.x - 1 <= x <= piece.right + 1] for piece in own)
            pairs = [(ns[0], p) for ns, p in zip(under, own, strict=True) if len(ns) == 1 and p.w < 1.5 * p.h]
        found.update(pairs)
    return found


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
