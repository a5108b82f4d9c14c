"""Finding the grid under a point, with no knowledge of any game.

Three searches run, and the lattice with the most cells wins: `ruled` for drawn lines, `spaced` for evenly
spaced shapes, and `merged` for patches of flat colour whose like neighbours run together.
"""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import Error, OutOfFrame
from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Point, PointLike
from opnb.vision.grid.lattice import Lattice, largest
from opnb.vision.grid.merged import Patches, merged_lattice
from opnb.vision.grid.ruled import ruled_lattice
from opnb.vision.grid.rulings import LEAST_PITCH
from opnb.vision.grid.spaced import outlines, shapes, spaced_lattice
from opnb.vision.grid.strokes import Strokes

_CONTRASTS = (10, 36)
_FAINT_CONTRAST = 4
_PIXEL_ART_PITCH = 20


class GridNotFound(Error):
    """There is no grid under the point."""


class LatticeSearch:
    """Holds what is worked out once for a frame, so that many points can be tried."""

    def __init__(self, frame: Frame) -> None:
        self._frame = checked_frame(frame)

    def lattice_at(self, near: PointLike | None) -> Lattice:
        frame = self._frame
        point = frame.box.center if near is None else Point.of(near)
        if not frame.box.contains(point):
            raise OutOfFrame(f"The point {point} is outside the {frame.size[0]}x{frame.size[1]} frame.")
        grid = self._best(point) if min(frame.size) >= LEAST_PITCH else None
        if grid is None:
            raise GridNotFound(
                f"There is no grid of equal cells at {point}. "
                "Point inside one of its cells, or give it yourself: Grid(box, rows, cols)."
            )
        return grid

    def likeliest_center(self, grid: Lattice) -> Point | None:
        """Where the frame's lines best agree with those of a grid of this size, if it fits at all."""
        if grid.box.w >= self._frame.size[0] or grid.box.h >= self._frame.size[1]:
            return None
        upright, level = self._strokes
        across = _border_coverage(upright, grid.box.w, grid.box.h, grid.cols, grid.gutter[0])
        down = _border_coverage(level, grid.box.h, grid.box.w, grid.rows, grid.gutter[1])
        x, y = cv2.minMaxLoc(across * down.T)[3]
        return Point(x + grid.box.w // 2, y + grid.box.h // 2)

    def _best(self, point: Point) -> Lattice | None:
        whole = self._of_whole_cells(point)
        merged = largest(merged_lattice(each, point) for each in self._patches)
        if whole is None or merged is None:
            return whole or merged
        # Where cells merge, the lines that happen to be best drawn pass for a coarser or smaller grid.
        within_a_cell = merged.box.area < 1.5 * whole.pitch[0] * whole.pitch[1]
        return merged if merged.cell_count > whole.cell_count and not within_a_cell else whole

    def _of_whole_cells(self, point: Point) -> Lattice | None:
        ruled = ruled_lattice(*self._strokes, point, LEAST_PITCH)
        if ruled and max(ruled.lattice.pitch) < _PIXEL_ART_PITCH * self._frame.scale:
            # Blocky art is a small grid itself. If it stands in a cell of a larger one, that is the board.
            ruled = ruled_lattice(*self._strokes, point, 0.95 * min(ruled.lattice.box[2:])) or ruled
        spaced = largest(spaced_lattice(found, point) for found in self._shapes)
        if ruled is None or spaced is None:
            return ruled.lattice if ruled else spaced or spaced_lattice(self._faint_shapes, point)
        # Square gems among round ones pass for a small ruled grid, inside the larger one that they all make.
        to_beat = ruled.lattice.cell_count * (3 if ruled.closed else 1)
        return spaced if spaced.cell_count > to_beat else ruled.lattice

    @cached_property
    def _strokes(self) -> tuple[Strokes, Strokes]:
        return Strokes(self._frame.pixels), Strokes(np.asarray(cv2.transpose(self._frame.pixels), np.uint8))

    @cached_property
    def _outlines(self) -> list[NDArray[Any]]:
        return [outlines(self._frame.pixels, contrast) for contrast in _CONTRASTS]

    @cached_property
    def _patches(self) -> list[Patches]:
        return [Patches(outline) for outline in self._outlines]

    @cached_property
    def _shapes(self) -> list[NDArray[Any]]:
        return [shapes(outline) for outline in self._outlines]

    @cached_property
    def _faint_shapes(self) -> NDArray[Any]:
        """Faint outlines only hold together once noise has been smoothed away."""
        return shapes(outlines(np.asarray(cv2.medianBlur(self._frame.pixels, 5), np.uint8), _FAINT_CONTRAST))


def _border_coverage(strokes: Strokes, width: int, height: int, cells: int, gutter: float) -> NDArray[Any]:
    """For each top left that a box could have, how much of its `cells + 1` borders is drawn."""
    tops = np.arange(strokes.height - height)
    reach = round(gutter / 2 + 0.01 * width) + 1
    coverage = cv2.dilate(strokes.coverage(tops, tops + height), np.ones((1, 2 * reach + 1), np.uint8))
    borders = np.linspace(0, width, cells + 1).round().astype(int)
    return np.asarray(sum(coverage[:, border : border + strokes.width - width] for border in borders))
