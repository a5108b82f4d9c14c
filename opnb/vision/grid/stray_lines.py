"""Lines that run the length of a grid but not along its borders, and so show that it is the wrong grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opnb.vision.grid.rulings import Ruling
from opnb.vision.grid.strokes import Strokes

_LEAST_COVERAGE, _LEAST_CROSSING = 0.75, 0.45
_AS_LONG, _AS_BOLD = 0.9, 0.6
"""How such a line is drawn, beside the borders. JPEG's blocks and a tile's grain are fainter."""


def crossed_cells(
    strokes: Strokes, ruling: Ruling, start: float, count: int, rows: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which of `count` columns from `start` hold such a line. `rows` are the borders that it must cross."""
    coverage, contrast = strokes.coverage(rows[0], rows[-1]), strokes.contrast(rows[0], rows[-1])
    # Square pieces in a column line up too, but stop short of their cells' borders.
    reach, crossings = max(3, 0.08 * (rows[1] - rows[0])), rows[1:-1] if len(rows) > 2 else rows
    crosses = strokes.coverage(crossings - reach, crossings + reach).mean(axis=0) >= _LEAST_CROSSING

    def at(profile: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(profile[np.clip(places.round().astype(int), 0, strokes.width - 1)])

    borders = start + np.arange(count + 1)[:, None] * ruling.pitch
    spread = ruling.gutter / 2 + ruling.tolerance
    on_borders = borders + np.arange(-spread, spread + 1)
    length, boldness = (np.quantile(at(each, on_borders).max(axis=1), 0.25) for each in (coverage, contrast))
    lines = crosses & (coverage >= max(_LEAST_COVERAGE, _AS_LONG * length))
    lines &= contrast >= _AS_BOLD * boldness
    # Some borders are heavier than the rest.
    inset = max(spread + 2.5, 0.2 * ruling.pitch)
    return np.asarray(at(lines, borders[:-1] + np.arange(inset, ruling.pitch - inset + 0.5)).any(axis=1))


def is_open_end(
    strokes: Strokes, others: Strokes, edge: float, beyond: float, rows: NDArray[np.float64]
) -> bool:
    """Whether nothing is drawn at `edge`, and the rows' lines run on to `beyond`: the cell there is wider."""

    def near(profile: NDArray[Any], places: NDArray[Any]) -> float:
        around = np.clip(places.round().astype(int)[:, None] + np.arange(-3, 4), 0, len(profile) - 1)
        return float(profile[around].max(axis=1).mean())

    drawn = near(strokes.coverage(rows[0], rows[-1]), np.array([edge]))
    return drawn < 0.5 and near(others.coverage(min(edge, beyond), max(edge, beyond)), rows) > 0.9
