"""Judging a lattice by how well the sides of its cells are drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opnb.vision.grid.lattice import best_block

Block = tuple[slice, slice]


@dataclass(frozen=True)
class Sides:
    """For each cell, how surely each of its sides is drawn, from 0 to 1."""

    left: NDArray[Any]
    right: NDArray[Any]
    top: NDArray[Any]
    bottom: NDArray[Any]

    def within(self, block: Block) -> "Sides":
        return Sides(self.left[block], self.right[block], self.top[block], self.bottom[block])

    def extent(self, row: int, col: int) -> Block:
        """The cells of the grid that holds this one."""
        block = best_block(self._drawn - 0.42, row, col)
        while (smaller := self._trimmed(block, row, col)) != block:
            block = smaller
        return block

    @cached_property
    def score(self) -> float:
        """Grows with the number of dividers that are really there, so the finest true lattice wins."""
        dividers = sum(float((axis - 0.55).sum()) for axis in self._dividers)
        rims = sum(float((rim - 0.5).sum()) for rim in self._rims)
        return (dividers + 0.1 * rims) * (1 if self._even else 0.2)

    @property
    def rim(self) -> float:
        return min(float(rim.mean()) for rim in self._rims)

    def convincing(self, across: float, down: float) -> bool:
        """Few, small or oblong cells arise by accident more often, so they must be better drawn."""
        rows, cols = self.left.shape
        square = 0.85 < across / down < 1.18
        dividers = min(float(axis.mean()) for axis in self._dividers if axis.size)
        if min(rows, cols) == 1:
            return rows * cols >= 5 and square and min(dividers, self.rim) >= 0.85
        doubts = (rows * cols < 25) + (min(rows, cols) < 4) + (not square) + (min(across, down) < 14)
        framed = (
            self.rim >= 0.6
            or min(rows, cols) >= (3 if square else 4)
            or (dividers >= 0.92 and rows * cols >= 9)
        )
        # A fine mesh with no rim is a backdrop's texture, and where it ends is a guess.
        if min(across, down) < 12 and min(dividers, self.rim) < 0.85:
            return False
        # The point may lie beside the grid, and have brought a row or a column with it.
        strips = [axis.mean(axis=1) for axis in self._dividers]
        if any(min(each[0], each[-1]) < 0.3 * np.median(each) for each in strips):
            return False
        return self._even and framed and dividers >= 0.6 + 0.065 * doubts

    def striped(self, block: Block) -> bool:
        """Whether the block is a stretch of stripes that a few chance lines cross. Stripes go on."""
        for lines, (along, across) in (self._dividers[0], block), (self._dividers[1], block[::-1]):
            if along.stop - along.start < 4:
                inner = slice(across.start, across.stop - 1)
                longer = (lines[max(at, 0) : at + 1, inner] for at in (along.start - 1, along.stop))
                further = (
                    lines[along, max(at, 0) : max(at + 1, 0)] for at in (across.start - 2, across.stop)
                )
                if any(beyond.size > 1 and beyond.min() >= 0.7 for beyond in (*longer, *further)):
                    return True
        return False

    def drawn_round(self, row: int, col: int) -> bool:
        """A patterned backdrop also spans whatever lies on top of it, but is not drawn there."""
        return bool(self._drawn[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].mean() >= 0.25)

    def _trimmed(self, block: Block, row: int, col: int) -> Block:
        """Without an outer row or column whose own dividers are far fainter than the others'."""
        spans = list(block)
        for axis, (dividers, held) in enumerate(zip(self.within(block)._dividers, (row, col), strict=True)):
            if dividers.size and len(dividers) > 2:
                each, span = dividers.mean(axis=1), block[axis]
                faint = each < 0.62 * np.median(each)
                start = span.start + bool(faint[0] and span.start < held)
                spans[axis] = slice(start, span.stop - bool(faint[-1] and span.stop - 1 > held))
        return spans[0], spans[1]

    @cached_property
    def _drawn(self) -> NDArray[Any]:
        """A cell needs a side each way. One just outside the grid has only the side that they share."""
        return np.asarray(np.minimum(_either(self.left, self.right), _either(self.top, self.bottom)))

    @cached_property
    def _dividers(self) -> list[NDArray[Any]]:
        """Between the cells of each row, and between those of each column."""
        return [_either(self.right[:, :-1], self.left[:, 1:]), _either(self.bottom[:-1], self.top[1:]).T]

    @property
    def _rims(self) -> list[NDArray[Any]]:
        return [np.append(self.left[:, 0], self.right[:, -1]), np.append(self.top[0], self.bottom[-1])]

    @cached_property
    def _even(self) -> bool:
        """If only every second or third line is well drawn, the others just run through the pieces."""
        for lines in (axis.mean(axis=0) for axis in self._dividers if axis.size):
            groups = (
                [lines[start::step].mean() for start in range(step)] for step in (2, 3) if len(lines) >= step
            )
            if lines.min() < 0.35 or any(min(group) < 0.72 * max(group) for group in groups):
                return False
        return True


def _either(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(0.75 * np.maximum(first, second) + 0.25 * np.minimum(first, second))
