"""Pairing the pieces of ink on a line with the characters that it is known to say.

A piece is a stretch of columns with ink. Most are one character, but neighbours may touch, a quotation mark
is two pieces, and scenery may leave a speck. The cheapest pairing by width, spaces and known shapes wins.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from opnb.vision.text.font.glyph import Bits, Shape, may_share_a_shape, trimmed
from opnb.vision.text.ocr.marks import runs

_MOST_TOUCHING = 8
_SLACK = 3
_WIDTHS = {
    **dict.fromkeys("il.,:;'!|`", 0.35),
    **dict.fromkeys('tfrj()[]{}1I-/\\"*', 0.65),
    **dict.fromkeys("mwMW%@", 1.45),
}


class Unit(NamedTuple):
    """Some columns of a line and what they say."""

    text: str
    shape: Shape
    left: int
    top: int
    after_space: bool

    @property
    def right(self) -> int:
        return self.left + self.shape.width

    @property
    def bottom(self) -> int:
        return self.top + self.shape.height


class Evidence:
    """What the other lines have shown."""

    def __init__(self, sightings: Counter[tuple[str, Shape]]) -> None:
        self.texts: defaultdict[Shape, Counter[str]] = defaultdict(Counter)
        self.widths: dict[str, int] = {}
        for (text, shape), count in reversed(sightings.most_common()):
            self.texts[shape][text] = count
            self.widths[text] = shape.width

    def cost(self, text: str, shape: Shape) -> float:
        if not (said := self.texts.get(shape)):
            return 0.5 * (text in self.widths)
        if any(may_share_a_shape(text, other) for other in said):
            return -1.5 * (said[text] or 1) / said.total()
        return 1.5


class Aligner:
    def __init__(self, ink: Bits, text: str) -> None:
        self.ink = ink
        self.text = text
        self._pieces = runs(ink.any(axis=0))
        self._chars = "".join(text.split())
        self._spaced = [at == 0 for word in text.split() for at in range(len(word))]
        self._shape = cache(self._cut)
        self._em = sum(end - start for start, end in self._pieces) / sum(map(usual_width, self._chars))
        self._gaps = [0] + [b[0] - a[1] for a, b in zip(self._pieces, self._pieces[1:], strict=False)]
        # A line with n spaces has them at its n widest gaps, or very nearly.
        widest = [math.inf, *sorted(self._gaps[1:], reverse=True), 0]
        spaces = min(len(text.split()) - 1, len(widest) - 2)
        self._narrowest_space, self._widest_joint = widest[spaces], widest[spaces + 1]

    def align(self, evidence: Evidence) -> tuple[float, list[Unit]]:
        """The cost, which is infinite if the ink cannot be this text, and the pairing."""
        goal = len(self._pieces), len(self._chars)
        lowest, highest = min(0, goal[0] - goal[1]) - _SLACK, max(0, goal[0] - goal[1]) + _SLACK
        best: dict[tuple[int, int], tuple[float, tuple[int, int]]] = {(0, 0): (0, (0, 0))}
        for piece in range(goal[0]):
            for char in range(max(0, piece - highest), min(goal[1], piece - lowest) + 1):
                if (piece, char) in best:
                    for there, cost in self._steps(piece, char, evidence):
                        total = best[piece, char][0] + cost
                        if there not in best or total < best[there][0]:
                            best[there] = total, (piece, char)
        if goal not in best:
            return math.inf, []
        units, end = [], goal
        while end != (0, 0):
            start = best[end][1]
            if text := self._chars[start[1] : end[1]]:
                top, shape = self._shape(start[0], end[0])
                units.append(Unit(text, shape, self._pieces[start[0]][0], top, self._spaced[start[1]]))
            end = start
        return best[goal][0], units[::-1]

    def _steps(self, piece: int, char: int, evidence: Evidence) -> Iterator[tuple[tuple[int, int], float]]:
        yield (piece + 1, char), 1.5 + self._shape(piece, piece + 1)[1].height / self._em
        if char == len(self._chars):
            return
        gap, spaced = self._gaps[piece], self._spaced[char]
        misplaced = char > 0 and gap < self._narrowest_space if spaced else gap > self._widest_joint
        entry = 2.0 * misplaced
        for end in range(char + 1, min(char + _MOST_TOUCHING, len(self._chars)) + 1):
            if end > char + 1 and self._spaced[end - 1]:
                break
            cost = self._cost(piece, piece + 1, self._chars[char:end], evidence)
            yield (piece + 1, end), entry + cost + 0.6 * (end - char - 1)
        text = self._chars[char]
        for end in range(piece + 2, min(piece + 4, len(self._pieces)) + 1):
            parted = 0.2 if text in '"%' or not text.isascii() else 1.5
            yield (end, char + 1), entry + self._cost(piece, end, text, evidence) + parted * (end - piece - 1)

    def _cost(self, first: int, end: int, text: str, evidence: Evidence) -> float:
        shape = self._shape(first, end)[1]
        width = sum(evidence.widths.get(char) or self._em * usual_width(char) for char in text)
        return 1.5 * abs(shape.width - width) / self._em + evidence.cost(text, shape)

    def _cut(self, first: int, end: int) -> tuple[int, Shape]:
        _, top, bits = trimmed(self.ink[:, self._pieces[first][0] : self._pieces[end - 1][1]])
        return top, Shape.of(bits)


def usual_width(char: str) -> float:
    """Against a small letter such as "n"."""
    return _WIDTHS.get(char, 1.15 if char.isupper() else 1)
