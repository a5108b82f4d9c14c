"""A grid's bare geometry, which is what the searches find."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import Box, Point

MAX_CELLS = 65_536


class Lattice(NamedTuple):
    box: Box
    rows: int
    cols: int
    gutter: tuple[float, float] = (0, 0)

    @property
    def cell_count(self) -> int:
        return self.rows * self.cols

    @property
    def pitch(self) -> tuple[float, float]:
        return self.box.w / self.cols, self.box.h / self.rows

    def at(self, point: Point) -> tuple[int, int] | None:
        if not self.box.contains(point):
            return None
        across, down = self.pitch
        return (
            min(int((point.y + 0.5 - self.box.y) / down), self.rows - 1),
            min(int((point.x + 0.5 - self.box.x) / across), self.cols - 1),
        )


def largest(lattices: Iterable[Lattice | None]) -> Lattice | None:
    return max(filter(None, lattices), key=lambda lattice: lattice.cell_count, default=None)


def best_block(gains: NDArray[Any], row: int, col: int) -> tuple[slice, slice]:
    """The rows and columns, including `(row, col)`, whose gains add up to the most."""
    sums = np.zeros((gains.shape[0] + 1, gains.shape[1] + 1), np.float32)
    sums[1:, 1:] = gains.cumsum(axis=0).cumsum(axis=1)
    best, block = -np.inf, (slice(row, row + 1), slice(col, col + 1))
    for top in range(row + 1):
        bands = sums[row + 1 :] - sums[top]
        before, through = bands[:, : col + 1], bands[:, col + 1 :]
        totals = through.max(axis=1) - before.min(axis=1)
        if totals[band := int(totals.argmax())] > best:
            best = totals[band]
            left, right = int(before[band].argmin()), col + 1 + int(through[band].argmax())
            block = slice(top, row + 1 + band), slice(left, right)
    return block
