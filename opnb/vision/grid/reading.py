"""Reading a grid's cells into a table."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from opnb.core.errors import BadArgument, OutOfFrame
from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Box
from opnb.vision.color import Color
from opnb.vision.finder import Finder
from opnb.vision.grid.lattice import Lattice
from opnb.vision.text.text import Text

Readers: TypeAlias = Finder | Iterable[Finder] | Mapping[Any, Any] | Callable[[Frame], object] | None

_MAX_SAMPLED_SIDE = 48
_TEXT_INSET = 0.06


def read_cells(
    grid: Lattice,
    boxes: list[Box],
    headings: tuple[tuple[str, ...], ...],
    frame: Frame,
    by: Readers,
    empty: object,
) -> pd.DataFrame:
    checked_frame(frame)
    clipped = [box.clip(frame.box) if frame.box.contains(box.center) else None for box in boxes]
    cells = [box for box in clipped if box]
    if len(cells) < len(clipped):
        raise OutOfFrame(
            f"The grid at {grid.box} has cells outside the {frame.size[0]}x{frame.size[1]} frame. "
            "If it belongs to a map, map.grid(label, frame) gives it in its present place."
        )
    values: list[Any]
    if by is None:
        values = [_median_color(frame, box) for box in cells]
    elif isinstance(by, Text):
        # Trimming keeps the cell's own border from being read as a letter.
        values = [by.read(frame, box.pad(-int(min(box.w, box.h) * _TEXT_INSET))) or empty for box in cells]
    elif callable(by):
        values = [by(frame.crop(box)) for box in cells]
    else:
        values = _labels(grid, frame, cells, by, empty)
    rows, cols = headings
    table = [values[start : start + grid.cols] for start in range(0, len(values), grid.cols)]
    return pd.DataFrame(table, index=list(rows), columns=list(cols), dtype=object)


def _median_color(frame: Frame, box: Box) -> tuple[int, ...]:
    """Of the cell's middle half, where a piece stands."""
    middle = frame.pixels[box.pad(-(min(box.w, box.h) // 4)).slices]
    step = 1 + max(middle.shape) // _MAX_SAMPLED_SIDE
    return tuple(np.median(middle[::step, ::step], axis=(0, 1)).round().astype(int).tolist())


def _labels(grid: Lattice, frame: Frame, cells: list[Box], by: Any, empty: object) -> list[Any]:
    """A sprite or phrase outranks a colour, which may be no more than the ground beneath it."""
    ranked: list[tuple[int, float, object]] = [(0, 0, empty)] * len(cells)
    view = frame.clip(grid.box.pad(round(max(grid.pitch) / 2)))
    # A Map searches for its own entries, since it knows how they have been zoomed.
    through_map = getattr(by, "find", None) if isinstance(by, Mapping) else None
    for label, finder in _finders(by):
        if isinstance(finder, Color):
            scores = [(index, _coverage(finder, frame, box)) for index, box in enumerate(cells)]
        else:
            found = through_map(label, frame, view) if through_map else finder.find(frame, view)
            places = ((grid.at(match.box.center), match.score) for match in found)
            scores = [(place[0] * grid.cols + place[1], score) for place, score in places if place]
        rank = 1 if isinstance(finder, Color) else 2
        for index, score in scores:
            if score and (rank, score) > ranked[index][:2]:
                ranked[index] = rank, score, label
    return [label for _, _, label in ranked]


def _coverage(color: Color, frame: Frame, cell: Box) -> float:
    """The share of the cell in the colour. Its middle counts most, and its fringe not at all."""
    mask = color.mask(frame, cell)
    inset = min(cell.w, cell.h) // 8
    inner = mask[inset : cell.h - inset, inset : cell.w - inset]
    if inner.sum() < max(color.min_area * (frame.scale / color.scale) ** 2, 0.01 * inner.size):
        return 0
    weights = np.outer(*(np.hanning(side + 2)[1:-1] for side in inner.shape))
    return float((inner * weights).sum() / weights.sum())


def _finders(by: Any) -> list[tuple[object, Finder]]:
    pairs: list[tuple[object, Any]]
    if isinstance(by, Mapping):
        pairs = [
            (label, thing) for label, thing in by.items() if getattr(thing, "role", "objects") == "objects"
        ]
    else:
        listed = list(by) if isinstance(by, Iterable) else [by]
        alone = not isinstance(by, Iterable)
        pairs = [(getattr(f, "label", "") or (True if alone else index), f) for index, f in enumerate(listed)]
    if wrong := [thing for _, thing in pairs if not isinstance(thing, Finder)]:
        raise BadArgument(f"Cells are read by a Text, by finders or by a function, not by {wrong[0]!r}.")
    return pairs
