"""Finding the grid under a point."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import BadArgument, OutOfFrame
from opnb.core.frame import Frame
from opnb.core.geometry import Point, PointLike
from opnb.vision.grid.grid import Grid, GridNotFound
from opnb.vision.grid.ruled import ruled_grid
from opnb.vision.grid.rulings import LEAST_PITCH
from opnb.vision.grid.spaced import shapes, spaced_grid
from opnb.vision.grid.strokes import Strokes

_CONTRASTS = (10, 36)


class Detector:
    """Holds what is worked out once for a frame, so that many points can be tried."""

    def __init__(self, frame: Frame) -> None:
        if not isinstance(frame, Frame):
            raise BadArgument(f"Grid.detect takes a Frame, not {type(frame).__name__}. Use Frame(image).")
        self._frame = frame

    def grid_at(self, near: PointLike | None) -> Grid:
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
        grid.scale = frame.scale
        return grid

    def _best(self, point: Point) -> Grid | None:
        ruled = ruled_grid(*self._strokes, point)
        spaced = [grid for found in self._shapes if (grid := spaced_grid(found, point))]
        # Square gems among round ones pass for a small ruled grid, inside the larger one that they all make.
        return max(filter(None, (ruled, *spaced)), key=lambda grid: grid.rows * grid.cols, default=None)

    @cached_property
    def _strokes(self) -> tuple[Strokes, Strokes]:
        return Strokes(self._frame.pixels), Strokes(np.asarray(cv2.transpose(self._frame.pixels), np.uint8))

    @cached_property
    def _shapes(self) -> list[NDArray[Any]]:
        return [shapes(self._frame.pixels, contrast) for contrast in _CONTRASTS]
