"""Boards and inventories: equal cells in rows and columns."""

from opnb.vision.grid.grid import Grid, GridNotFound

__all__ = ["Grid", "GridNotFound"]
