"""Boards and inventories: equal cells in rows and columns."""

from opnb.vision.grid.detect import GridNotFound
from opnb.vision.grid.grid import Grid

__all__ = ["Grid", "GridNotFound"]
