"""A font's glyphs, indexed for lookup by their exact pixels.

A line is handled as a band of rows round its baseline. Each column of the band packs into a few bytes, so
that a stretch of columns is a dictionary key, or one large integer to lay other glyphs over.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opnb.vision.glyphs.glyph import Bits, Gaps, Glyph, Shape
from opnb.vision.glyphs.spacing import Spacing
from opnb.vision.ocr.marks import Marks, runs

_SMALLEST_LANDMARK = 5
_LONGEST_JOIN = 40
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


class Landmark(NamedTuple):
    """A connected part of a glyph that is odd enough to give away the baseline and the scale."""

    pixels: bytes
    to_baseline: int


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
        self.landmarks: dict[tuple[int, int, int], set[Landmark]] = {}
        for glyph in glyphs:
            self._add(glyph)
        self._by_first_column: defaultdict[int, list[Stamp]] = defaultdict(list)
        for key, stamp in self.stamps.items():
            self._by_first_column[int.from_bytes(key[: self.stride], "little")].append(stamp)

    @staticmethod
    def packed(band: Bits) -> bytes:
        return np.packbits(band.T, axis=1, bitorder="little").tobytes()

    def touching(self, piece: bytes) -> list[tuple[int, Stamp | None, int]]:
        """Spell a piece that is no single glyph as (left, stamp, right). None stands for unknown ink."""
        ink, width = int.from_bytes(piece, "little"), len(piece) // self.stride
        if self.spacing.touches and width <= _LONGEST_JOIN * self.widest:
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
                landmark = Landmark((marks.labels[box.slices] == mark).tobytes(), glyph.rise - box.y)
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
        left = ((rest & -rest).bit_length() - 1) // (8 * self.stride)
        for stamp in self._starting(ink, rest, left):
            if last is None or self._may_touch(last, stamp, left - last_end):
                placed = stamp.columns << left * 8 * self.stride
                after = self._spelled(ink, covered | placed, stamp, left + stamp.width, dead_ends)
                if after is not None:
                    return [(left, stamp), *after]
        return None

    def _starting(self, ink: int, rest: int, left: int) -> Iterator[Stamp]:
        shift, column = left * 8 * self.stride, (1 << 8 * self.stride) - 1
        ink, needed = ink >> shift, rest >> shift & column
        for first, stamps in self._by_first_column.items():
            if first & needed and not first & ~ink:
                yield from (stamp for stamp in stamps if not stamp.columns & ~ink)

    def _may_touch(self, one: Stamp, other: Stamp, gap: int) -> bool:
        """Two glyphs may add up to an unlearned one, as "r" and "n" do to "m". Spacing tells which it is."""
        pair = one.texts[0][-1] + other.texts[0][0]
        suspect = one.shape.solid or other.shape.solid or pair in _SPELL_ANOTHER
        return self.spacing.gap(*pair) - gap < (0.5 if suspect else 2.5)

    def _peeled(self, piece: bytes) -> list[tuple[int, Stamp | None, int]]:
        """A learned glyph at either end, if it is not joined on, or the whole is too wide to be one glyph."""
        width = len(piece) // self.stride
        too_wide = width > max(self.widest, 1.2 * self.rise)
        for cut in range(1, width):
            head, tail = piece[: cut * self.stride], piece[cut * self.stride :]
            last, first = (
                int.from_bytes(end, "little") for end in (head[-self.stride :], tail[: self.stride])
            )
            if too_wide or not last & (first | first << 1 | first >> 1):
                if (stamp := self.stamps.get(head)) and not stamp.shape.solid:
                    return [(0, stamp, cut), (cut, None, width)]
                if (stamp := self.stamps.get(tail)) and not stamp.shape.solid:
                    return [(0, None, cut), (cut, stamp, width)]
        return [(0, None, width)]
