"""One shape of a bitmap font."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.bool_]
Gaps: TypeAlias = dict[str, int]
"""Blank columns seen between two characters: "ab" within a word, "a b" across a space."""

_DRAWN_ALIKE = ("il1|!", "o0d", "s5", "b8", "z2", "g9")


class Shape(NamedTuple):
    """A picture with no blank border, as rows of "#" and "."."""

    rows: tuple[str, ...]

    @classmethod
    def of(cls, bits: Bits) -> "Shape":
        return cls(tuple("".join(".#"[bit] for bit in row) for row in bits.tolist()))

    @property
    def bits(self) -> Bits:
        return np.array([[dot == "#" for dot in row] for row in self.rows])

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def solid(self) -> bool:
        """A plain bar or dot, which may as well be part of something else."""
        return all(row in ("#" * self.width, "." * self.width) for row in self.rows)


class Glyph(NamedTuple):
    """`text` has several characters where they touched and could not be cut apart."""

    text: str
    shape: Shape
    drop: int
    """Rows that it hangs below the baseline; negative for one that floats above it."""

    @property
    def rise(self) -> int:
        return self.shape.height - self.drop


def may_share_a_shape(one: str, other: str) -> bool:
    """Whether fonts commonly draw the two the same, as with I and l, or in a font of capitals only."""
    pair = {one.lower(), other.lower()}
    return len(pair) == 1 or any(pair <= set(group) for group in _DRAWN_ALIKE)


def trimmed(bits: Bits) -> tuple[int, int, Bits]:
    """The left, the top and the content of the smallest box round some ink."""
    rows, columns = np.flatnonzero(bits.any(axis=1)), np.flatnonzero(bits.any(axis=0))
    return int(columns[0]), int(rows[0]), bits[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
