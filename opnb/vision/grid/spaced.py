"""Grids with no straight lines, only evenly spaced shapes: gems on plain ground, or round holes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.grid.lattice import MAX_CELLS, Lattice, best_block, largest
from opnb.vision.grid.strokes import noise_level

_LEAST_SIDE = 9
_SEEDS = 6
_NEIGHBOURS = 40
_OFF_CENTER = 0.16
_LEAST_FILLED = 0.62


def outlines(pixels: Pixels, contrast: int) -> NDArray[Any]:
    """The pixels that differ from those before them by more than this, and by more than noise."""
    red, green, blue = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)))
    return np.asarray(
        cv2.max(cv2.max(red, green), blue) > contrast + 2 * noise_level(pixels).astype(np.int16)
    )


def shapes(outline: NDArray[Any]) -> NDArray[Any]:
    """The center x, center y and size of each compact shape."""
    # An outline may touch the board's own, and then only the area inside it is apart.
    parts = (
        cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=touching)[2][1:, :4]
        for mask, touching in ((outline, 8), (~outline, 4))
    )
    x, y, w, h = np.vstack(list(parts)).T
    compact = (np.minimum(w, h) >= _LEAST_SIDE) & (np.maximum(w, h) <= 2 * np.minimum(w, h))
    return np.column_stack([x + w / 2 - 0.5, y + h / 2 - 0.5, np.maximum(w, h)]).compress(compact, axis=0)


def spaced_lattice(found: NDArray[Any], point: Point) -> Lattice | None:
    """Each shape near the point is tried as one of the grid's pieces."""
    distances = np.hypot(*(found[:, :2] - point).T) / found[:, 2]
    return largest(_grown(found, found[seed], point) for seed in np.argsort(distances)[:_SEEDS])


def _grown(found: NDArray[Any], seed: NDArray[Any], point: Point) -> Lattice | None:
    size = seed[2]
    centers = found[np.abs(np.log(found[:, 2] / size)) < 0.45, :2]
    pitch = _pitch(centers, seed[:2], size)
    if pitch is None or not 0.7 < pitch[0] / pitch[1] < 1.4 or size < 0.4 * pitch.max():
        return None
    origin = seed[:2].copy()
    for reach in (1, 2, 4, 8, 16, 32, 64):
        cells, fits = _snapped(centers, origin, pitch)
        fits &= np.abs(cells).max(axis=1) <= reach
        for axis in (0, 1):
            if len(set(cells[fits, axis])) > 1:
                pitch[axis], origin[axis] = np.polyfit(cells[fits, axis], centers[fits, axis], 1)
    cells, fits = _snapped(centers, origin, pitch)
    here = np.round((point - origin) / pitch).astype(int)
    first = np.vstack([cells, here]).min(axis=0)
    shape = (np.vstack([cells, here]).max(axis=0) - first + 1)[::-1]
    filled, off_center = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    filled[tuple((cells[fits] - first).T[::-1])] = 1
    off_center[tuple((cells[~fits] - first).T[::-1])] = 1
    block = best_block(filled - 0.41, *(here - first)[::-1])
    filled, off_center = filled[block], off_center[block] * (1 - filled[block])
    rows, cols = filled.shape
    sparsest = min(filled.mean(axis=0).min(), filled.mean(axis=1).min())
    if min(rows, cols) < 3 or filled.size > MAX_CELLS or sparsest < 0.36 or off_center.mean() > 0.1:
        return None
    if filled.mean() < (_LEAST_FILLED if filled.size >= 16 else 0.88):
        return None
    corner = origin + (first + np.array([block[1].start, block[0].start]) - 0.5) * pitch
    return Lattice(Box.of((*corner, cols * pitch[0], rows * pitch[1])), rows, cols)


def _pitch(centers: NDArray[Any], seed: NDArray[Any], size: float) -> NDArray[Any] | None:
    """The usual distance from a shape to the next in its row, and in its column."""
    near = centers[np.argsort(np.hypot(*(centers - seed).T))[:_NEIGHBOURS]]
    steps = near[None] - near[:, None]
    pitch = []
    for axis in (0, 1):
        ahead = (steps[..., axis] > 0.7 * size) & (np.abs(steps[..., 1 - axis]) < 0.3 * size)
        nearest = np.where(ahead, steps[..., axis], np.inf).min(axis=1)
        if np.isfinite(nearest).sum() < 4:
            return None
        pitch.append(np.median(nearest[np.isfinite(nearest)]))
    return np.array(pitch)


def _snapped(
    centers: NDArray[Any], origin: NDArray[Any], pitch: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nearest cell to each center, and whether it sits in the middle of it."""
    places = (centers - origin) / pitch
    cells = np.round(places)
    return cells.astype(int), np.abs(places - cells).max(axis=1) <= _OFF_CENTER
