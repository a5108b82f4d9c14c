"""Grids whose like neighbours merge, so that most lines are only partly drawn.

Such a board is a patchwork of flat colours, and each patch begins and ends on the lattice.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import Box, Point
from opnb.vision.grid.lattice import MAX_CELLS, Lattice, largest
from opnb.vision.grid.rulings import LEAST_PITCH

_SEEDS = 10
_OUTLINE = 1
"""How much of the gap between two patches is the outline's own width."""
_OFF_LINE = 0.1
_LEAST_COVERED = 0.85
_LEAST_PATCHES = 6
_LEAST_LINES = 0.7
_BEYOND_CHANCE = 12
"""So many sides in a row are seldom all drawn on a board that merges."""


class Patches:
    """The areas between a picture's outlines."""

    def __init__(self, outline: NDArray[Any]) -> None:
        _, self.labels, stats, _ = cv2.connectedComponentsWithStats((~outline).view(np.uint8), connectivity=4)
        corners, sizes, areas = stats[:, :2], stats[:, 2:4], stats[:, 4]
        large = sizes.min(axis=1) >= LEAST_PITCH - _OUTLINE
        self.ids = np.flatnonzero(large[1:]) + 1
        self.starts, self.sizes = corners[self.ids] - _OUTLINE / 2, sizes[self.ids]
        self.ends = self.starts + self.sizes
        self.solid = areas[self.ids] >= 0.4 * self.sizes.prod(axis=1)
        """Unlike a web of gutters."""

    def gap_round(self, seed: int) -> float | None:
        """The distance to the nearest patch alongside that is large enough to be a cell too."""
        apart = np.maximum(self.starts - self.ends[seed], self.starts[seed] - self.ends)
        side = self.sizes[seed].min()
        beside = (apart.max(axis=1) > 0) & (apart.min(axis=1) < -side / 2)
        gaps = apart[beside & self.solid & (self.sizes.min(axis=1) > 0.8 * side)].max(axis=1)
        return float(gaps.min()) if gaps.size and gaps.min() < 0.4 * side else None


def merged_lattice(patches: Patches, point: Point) -> Lattice | None:
    """Each patch near the point is tried as one cell, and as a run of square cells."""
    return largest(_grown(patches, *cell, point) for cell in _seed_cells(patches, point))


def _seed_cells(patches: Patches, point: Point) -> Iterator[tuple[NDArray[Any], NDArray[Any], float]]:
    """A cell's corner, the pitch and the gap."""
    distances = np.maximum(point - patches.starts, patches.ends - point).max(axis=1)
    for seed in np.argsort(distances, kind="stable")[:_SEEDS]:
        if patches.solid[seed] and (gap := patches.gap_round(seed)):
            corner, size = patches.starts[seed] - gap / 2, patches.sizes[seed] + gap
            yield corner, size, gap
            if size.max() > 1.5 * size.min():
                yield corner, np.full(2, size.min()), gap


def _grown(
    patches: Patches, origin: NDArray[Any], pitch: NDArray[Any], gap: float, point: Point
) -> Lattice | None:
    borders = np.stack([patches.starts - gap / 2, patches.ends + gap / 2], axis=1)
    origin, pitch = origin.copy(), pitch.copy()
    for reach in (2, 4, 8, 16, 64):
        lines, fits = _snapped(borders, origin, pitch)
        fits &= np.abs(lines).max(axis=(1, 2)) <= reach
        for axis in (0, 1) if fits.any() else ():
            pitch[axis], origin[axis] = np.polyfit(lines[fits, :, axis].flat, borders[fits, :, axis].flat, 1)
    lines, fits = _snapped(borders, origin, pitch)
    if fits.sum() < _LEAST_PATCHES:
        return None
    first, last = lines[fits, 0].min(axis=0), lines[fits, 1].max(axis=0)
    col, row = here = np.floor((point - origin) / pitch).astype(int) - first
    if (here < 0).any() or (here >= last - first).any():
        return None
    ids_by_cell = _patch_ids(patches.labels, origin + first * pitch, pitch, last - first)
    ids_by_cell[~np.isin(ids_by_cell, patches.ids[fits])] = 0
    left, top, cols, rows = _board(ids_by_cell, row, col)
    if rows * cols > MAX_CELLS or not _convincing(ids_by_cell[top : top + rows, left : left + cols]):
        return None
    corner = origin + (first + np.array([left, top])) * pitch
    return Lattice(
        Box.of((*corner, cols * pitch[0], rows * pitch[1])), rows, cols, (round(gap - _OUTLINE),) * 2
    )


def _snapped(
    borders: NDArray[Any], origin: NDArray[Any], pitch: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nearest lines to each patch's corners, and whether all four sides lie on them."""
    lines = np.round((borders - origin) / pitch).astype(int)
    close = np.abs(origin + lines * pitch - borders) <= np.maximum(_OFF_LINE * pitch, 1.5)
    return lines, close.all(axis=(1, 2)) & (lines[:, 1] > lines[:, 0]).all(axis=1)


def _patch_ids(
    labels: NDArray[Any], corner: NDArray[Any], pitch: NDArray[Any], counts: NDArray[Any]
) -> NDArray[Any]:
    """The patch that each cell belongs to, or 0. It is judged near the corners, which pieces leave free."""
    xs, ys = (
        np.clip(start + (np.arange(count) + np.array([[0.2], [0.8]])) * step, 0, side - 1).astype(int)
        for start, step, count, side in zip(corner, pitch, counts, labels.shape[::-1], strict=True)
    )
    seen = np.sort([labels[np.ix_(y, x)] for y in ys for x in xs], axis=0)
    return np.where((seen[0] == seen[2]) | (seen[1] == seen[3]), seen[1], 0)


def _board(ids_by_cell: NDArray[Any], row: int, col: int) -> tuple[int, int, int, int]:
    """The left, top, columns and rows of the patchwork round a cell, less any margin that fits by chance."""
    covered = (ids_by_cell > 0).astype(np.uint8)
    covered[row, col] = 1
    left, top, cols, rows = cv2.floodFill(covered, None, (int(col), int(row)), 2)[3]
    while min(cols, rows) > 2:
        block = ids_by_cell[top : top + rows, left : left + cols]
        if np.ptp(np.concatenate([block[0], block[-1], block[:, 0], block[:, -1]])):
            break
        left, top, cols, rows = left + 1, top + 1, cols - 2, rows - 2
    return (left, top, cols, rows) if left <= col < left + cols and top <= row < top + rows else (0, 0, 0, 0)


def _convincing(ids_by_cell: NDArray[Any]) -> bool:
    """Whether patches fill the block, some of them merged, and meet on most of its lines."""
    if min(ids_by_cell.shape) < 3 or (ids_by_cell > 0).mean() < _LEAST_COVERED:
        return False
    pairs = [np.stack([each[:-1], each[1:]], axis=-1) for each in (ids_by_cell, ids_by_cell.T)]
    joins = [(pair[..., 0] == pair[..., 1]) & pair.all(axis=-1) for pair in pairs]
    # Long patches along the edge alone may be a heading or a margin beside a plain grid.
    if len(np.unique(ids_by_cell)) < _LEAST_PATCHES or not any(axis[:, 1:-1].any() for axis in joins):
        return False
    return _lines_drawn(pairs) and not all(_uncrossed(axis) for axis in joins)


def _lines_drawn(pairs: list[NDArray[Any]]) -> bool:
    """`pairs` are the patches on either side of each cell's side, line by line, for each axis."""
    meeting = [(pair[..., 0] != pair[..., 1]) & pair.all(axis=-1) for pair in pairs]
    neighbours = np.unique(np.sort(np.vstack([p[m] for p, m in zip(pairs, meeting, strict=True)])), axis=0)
    ids, counts = np.unique(neighbours, return_counts=True)
    # A patch inside one other may be a square piece on a larger cell, so its sides prove no line.
    return all(
        (meets & np.isin(pair, ids[counts > 1]).all(axis=-1)).any(axis=1).mean() >= _LEAST_LINES
        for pair, meets in zip(pairs, meeting, strict=True)
    )


def _uncrossed(joins: NDArray[Any]) -> bool:
    """Whether no patch crosses every second or third line. Those bound the real cells, which pipes divide."""
    coarser = (joins[start::step] for step in (2, 3) for start in range(step))
    return any(len(lines) > 1 and lines.size >= _BEYOND_CHANCE and not lines.any() for lines in coarser)
