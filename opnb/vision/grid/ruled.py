"""Grids whose cells are drawn: as lines, chequers, bevels or tiles."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import Box, Point
from opnb.vision.grid.lattice import MAX_CELLS, Lattice
from opnb.vision.grid.rulings import Ruling, refined, rulings_near, squared
from opnb.vision.grid.sides import Sides
from opnb.vision.grid.stray_lines import crossed_cells, is_open_end
from opnb.vision.grid.strokes import Strokes

_MOST_OBLONG = 8
_SHORTLIST = 4
_LEAST_LEFT = 4
_REACH = 128
"""How many cells a grid may run from the point, each way."""


class Ruled(NamedTuple):
    lattice: Lattice
    closed: bool
    """Whether its outer sides are drawn all the way round, and its cells too close to be mere pieces."""


@dataclass(frozen=True)
class _GridCandidate:
    across: Ruling
    down: Ruling
    left: float
    top: float
    rows: int
    cols: int
    score: float
    rim: float
    convincing: bool

    @property
    def right(self) -> float:
        return self.left + self.cols * self.across.pitch

    @property
    def bottom(self) -> float:
        return self.top + self.rows * self.down.pitch


def ruled_lattice(upright: Strokes, level: Strokes, point: Point, least_pitch: float) -> Ruled | None:
    """Every pairing of likely rulings is laid over the picture, and the one that explains most lines wins."""

    def ranked(across: list[Ruling], down: list[Ruling]) -> list[_GridCandidate]:
        pairs = itertools.product(across, down)
        found = filter(None, (_candidate(upright, level, *pair, point) for pair in pairs))
        return sorted(found, key=lambda candidate: -candidate.score)

    finalists: list[_GridCandidate] = []
    for rough in ranked(
        rulings_near(upright, *point, least_pitch), rulings_near(level, point.y, point.x, least_pitch)
    )[:_SHORTLIST]:
        xs, ys = upright.coverage(rough.top, rough.bottom), level.coverage(rough.left, rough.right)
        across = refined(rough.across, xs, rough.left, rough.cols)
        down = refined(rough.down, ys, rough.top, rough.rows)
        if rough.down.pitch > 1.02 * rough.across.pitch:
            down += squared(rough.across, ys, rough.top, rough.bottom - rough.top)
        elif rough.across.pitch > 1.02 * rough.down.pitch:
            across += squared(rough.down, xs, rough.left, rough.right - rough.left)
        fine = [c for c in ranked(across, down) if c.convincing and c.score >= 0.9 * rough.score]
        finalists += filter(
            None, (_uncrossed(upright, level, c, point) for c in fine or [rough] * rough.convincing)
        )
    if not finalists:
        return None
    best = max(finalists, key=lambda candidate: candidate.score)
    x, y = round(best.left), round(best.top)
    box = Box(x, y, round(best.right - best.left), round(best.bottom - best.top))
    gutter = round(best.across.gutter), round(best.down.gutter)
    closed = best.rim >= 0.8 and best.across.gutter < 0.2 * best.across.pitch
    return Ruled(Lattice(box, best.rows, best.cols, gutter), closed)


def _uncrossed(upright: Strokes, level: Strokes, grid: _GridCandidate, point: Point) -> _GridCandidate | None:
    """The grid less any outer row or column that its lines disprove, or None if they disprove more."""
    spans = []
    xs, ys = (
        np.linspace(grid.left, grid.right, grid.cols + 1),
        np.linspace(grid.top, grid.bottom, grid.rows + 1),
    )
    for strokes, others, ruling, start, count, crossings, at in (
        (upright, level, grid.across, grid.left, grid.cols, ys, point.x),
        (level, upright, grid.down, grid.top, grid.rows, xs, point.y),
    ):
        crossed = crossed_cells(strokes, ruling, start, count, crossings)
        for cell, edge, outward in (0, start, -0.4), (-1, start + count * ruling.pitch, 0.4):
            crossed[cell] |= is_open_end(strokes, others, edge, edge + outward * ruling.pitch, crossings)
        first, end = int(crossed[0]), count - int(crossed[-1])
        held = np.clip((at - start) // ruling.pitch, 0, count - 1)
        if crossed.any() and (crossed[1:-1].any() or end - first < _LEAST_LEFT or not first <= held < end):
            return None
        spans.append((start + first * ruling.pitch, end - first))
    (left, cols), (top, rows) = spans
    return replace(grid, left=left, top=top, rows=rows, cols=cols)


def _candidate(
    upright: Strokes, level: Strokes, across: Ruling, down: Ruling, point: Point
) -> _GridCandidate | None:
    if not 1 / _MOST_OBLONG <= across.pitch / down.pitch <= _MOST_OBLONG:
        return None
    (xs, col), (ys, row) = _around(across, upright.width, point.x), _around(down, level.width, point.y)
    if col is None or row is None:
        return None
    tops, bottoms = _sides(level, down, ys, across, xs)
    sides = Sides(*_sides(upright, across, xs, down, ys), tops.T, bottoms.T)
    block = sides.extent(row, col)
    whole, sides = sides, sides.within(block)
    rows, cols = sides.left.shape
    if not 4 <= rows * cols <= MAX_CELLS:
        return None
    top, left = block[0].start, block[1].start
    convincing = sides.convincing(across.pitch, down.pitch) and sides.drawn_round(row - top, col - left)
    convincing = convincing and not whole.striped(block)
    return _GridCandidate(across, down, xs[left], ys[top], rows, cols, sides.score, sides.rim, convincing)


def _around(ruling: Ruling, length: int, at: int) -> tuple[NDArray[Any], int | None]:
    """The borders within reach of a place, and which cell it is in."""
    borders = ruling.borders(length)
    if len(borders) < 2 or not borders[0] - 2 <= at <= borders[-1] + 2:
        return borders, None
    cell = int(np.clip(np.searchsorted(borders, at + 0.5) - 1, 0, len(borders) - 2))
    first = max(cell - _REACH, 0)
    return borders[first : cell + _REACH + 2], cell - first


def _sides(
    strokes: Strokes, ruling: Ruling, borders: NDArray[Any], other: Ruling, crossings: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """How surely each cell's near and far sides are drawn, from 0 to 1, less their corners."""
    trim = other.gutter / 2 + 0.15 * (other.pitch - other.gutter)
    coverage = strokes.coverage(crossings[:-1] + trim, crossings[1:] - trim)
    close, near_enough = (
        cv2.dilate(coverage, np.ones((1, 2 * by + 1), np.uint8)) for by in (1, ruling.tolerance)
    )
    near_enough = np.maximum(close, 0.85 * near_enough)

    def at(places: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(near_enough[:, np.clip(np.round(places).astype(int), 0, strokes.width - 1)])

    edges = np.array(ruling.edges)
    starts, ends = borders[:-1, None], borders[1:, None]
    near, far = at(starts + edges[edges >= -1]).max(axis=2), at(ends + edges[edges <= 1]).max(axis=2)
    # In grain or stripes there is an edge wherever one looks, so a side must beat the inside of its cell.
    inset = ruling.gutter / 2 + ruling.tolerance + 1
    chance = np.sort(at(starts + np.linspace(inset, ruling.pitch - inset, 7)))[..., 2]
    chance = np.minimum(chance, 0.75)
    return tuple(np.clip((side - chance) / (1 - 0.6 * chance), 0, 1) for side in (near, far))
