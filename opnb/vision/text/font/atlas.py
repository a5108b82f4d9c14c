"""A font's glyphs, indexed for lookup by their exact pixels.

A line is handled as a band of rows round its baseline. Each column of the band packs into a few bytes, so
that a stretch of columns is a dictionary key, or one large integer to lay other glyphs over.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opnb.vision.text.font.glyph import Bits, Gaps, Glyph, Shape
from opnb.vision.text.font.spacing import Spacing
from opnb.vision.text.ocr.marks import Marks, runs

_SMALLEST_LANDMARK = 5
_LONGEST_JOIN = 40
_DEEPEST_OVERLAP = 2
_SPELL_ANOTHER = ("rn", "vv", "VV", "cl")


class Stamp(NamedTuple):
    """A glyph as it lies in the band."""

    texts: tuple[str, ...]
    """Everything that is drawn this way: "I" and "l", in some fonts."""
    shape: Shape
    width: int
    top: int
    bottom: int
    columns: int


class Atlas:
    def __init__(self, glyphs: Sequence[Glyph], gaps: Gaps) -> None:
        self.spacing = Spacing(glyphs, gaps)
        # The band must show where an unlearned glyph outgrows a learned one: "h" and "n", "y" and "v".
        has_tall = any(char.isupper() or char in "0123456789bdfhkl" for g in glyphs for char in g.text)
        self.rise = max(1, *(glyph.rise for glyph in glyphs)) + (not has_tall)
        self.drop = max(1, *(glyph.drop for glyph in glyphs))
        self.height = self.rise + self.drop
        self.stride = -(-self.height // 8)
        self.widest = max(glyph.shape.width for glyph in glyphs)
        self.most_pieces = max(len(runs(glyph.shape.bits.any(axis=0))) for glyph in glyphs)
        self.stamps: dict[bytes, Stamp] = {}
        # Parts odd enough to give away the baseline: by size and area, their pixels and how far below it is.
        self.landmarks: dict[tuple[int, int, int], set[tuple[bytes, int]]] = {}
        for glyph in glyphs:
            self._add(glyph)
        # A "c" lies inside an "e", so the glyph with more ink gets the first try.
        self._fullest_first = sorted(self.stamps.values(), key=lambda stamp: -stamp.columns.bit_count())

    @staticmethod
    def packed(band: Bits) -> bytes:
        return np.packbits(band.T, axis=1, bitorder="little").tobytes()

    def touching(self, piece: bytes) -> list[tuple[int, Stamp | None, int]]:
        """Spell a piece that is no single glyph as (left, stamp, right). None stands for unknown ink."""
        ink, width = int.from_bytes(piece, "little"), len(piece) // self.stride
        if self.spacing.touches and width <= min(_LONGEST_JOIN * self.widest, 500):
            if whole := self._spelled(ink, 0, None, 0, set()):
                return [(left, stamp, left + stamp.width) for left, stamp in whole]
            return self._peeled(piece)
        return [(0, None, width)]

    def _add(self, glyph: Glyph) -> None:
        bits, top = glyph.shape.bits, self.rise - glyph.rise
        key = self.packed(np.pad(bits, ((top, self.drop - glyph.drop), (0, 0))))
        texts = (*self.stamps[key].texts, glyph.text) if key in self.stamps else (glyph.text,)
        columns = int.from_bytes(key, "little")
        self.stamps[key] = Stamp(texts, glyph.shape, glyph.shape.width, top, top + len(bits), columns)
        marks = Marks(bits.view(np.uint8))
        for mark in range(1, len(marks)):
            box, area = marks.box(mark), int(marks.area[mark])
            if _SMALLEST_LANDMARK <= area < box.area:
                landmark = (marks.labels[box.slices] == mark).tobytes(), glyph.rise - box.y
                self.landmarks.setdefault((box.w, box.h, area), set()).add(landmark)

    def _spelled(
        self, ink: int, covered: int, last: Stamp | None, last_end: int, dead_ends: set[int]
    ) -> list[tuple[int, Stamp]] | None:
        """Glyphs that together are exactly the rest of the ink."""
        rest = ink & ~covered
        if not rest:
            return []
        if covered in dead_ends or len(dead_ends) > 10 * _LONGEST_JOIN:
            return None
        dead_ends.add(covered)
        for left, stamp in self._next(ink, rest):
            if last is None or self._may_touch(last, stamp, left - last_end):
                placed = stamp.columns << left * 8 * self.stride
                after = self._spelled(ink, covered | placed, stamp, left + stamp.width, dead_ends)
                if after is not None:
                    return [(left, stamp), *after]
        return None

    def _next(self, ink: int, rest: int) -> Iterator[tuple[int, Stamp]]:
        """Glyphs that lie on the ink and reach its first bare column. One may start inside the last glyph."""
        bits = 8 * self.stride
        column = ((rest & -rest).bit_length() - 1) // bits
        bare = rest >> column * bits & (1 << bits) - 1
        for left in range(column, max(-1, column - _DEEPEST_OVERLAP - 1), -1):
            blank, needed = ~(ink >> left * bits), bare << (column - left) * bits
            for stamp in self._fullest_first:
                if not stamp.columns & blank and stamp.columns & needed:
                    yield left, stamp

    def _may_touch(self, one: Stamp, other: Stamp, gap: int) -> bool:
        """Two glyphs may add up to an unlearned one, as "r" and "n" do to "m". Spacing tells which it is."""
        if -gap > max(_DEEPEST_OVERLAP, min(one.width, other.width) // 2):
            return False
        pair = one.texts[0][-1] + other.texts[0][0]
        suspect = one.shape.solid or other.shape.solid or pair in _SPELL_ANOTHER
        return not suspect or self.spacing.gap(*pair) - gap < 0.5

    def _peeled(self, piece: bytes) -> list[tuple[int, Stamp | None, int]]:
        """A learned glyph at either end, if it is not joined on, or the whole is too wide to be one glyph."""
        width = len(piece) // self.stride
        too_wide = width > max(self.widest, 1.2 * self.rise)
        for cut in range(1, width):
            head, tail = piece[: cut * self.stride], piece[cut * self.stride :]
            last = int.from_bytes(head[-self.stride :], "little")
            first = int.from_bytes(tail[: self.stride], "little")
            if too_wide or not last & (first | first << 1 | first >> 1):
                if (stamp := self.stamps.get(head)) and not stamp.shape.solid:
                    return [(0, stamp, cut), (cut, None, width)]
                if (stamp := self.stamps.get(tail)) and not stamp.shape.solid:
                    return [(0, None, cut), (cut, stamp, width)]
        return [(0, None, width)]
