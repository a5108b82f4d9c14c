"""A grid's geometry and the names of its cells."""

import copy
import operator
import string
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from opnb.core.errors import BadArgument, suggest
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.core.match import Match
from opnb.vision.finder import Finder, Matches
from opnb.vision.grid.detect import LatticeSearch
from opnb.vision.grid.lattice import MAX_CELLS, Lattice

if TYPE_CHECKING:
    import pandas as pd

    from opnb.vision.grid.reading import Readers

CellKey: TypeAlias = str | tuple[int, int]


class Grid(Finder):
    """Equal cells in rows and columns, counted from 0 at the top left of the screen.

    `box` spans whole pitches, so with a `gutter` (pixels between cells: one number, or across and down)
    it includes half a gutter on each side. Cells are named as on a chessboard, "a1" at the bottom left,
    unless `col_names` (left to right), `row_names` (top to bottom) or the pattern `names` say otherwise.
    `flipped` turns the names half round, for a board seen from the other side.

    >>> Grid((40, 60, 480, 480), 8, 8).cell("e4")
    """

    kind = "grid"
    role = "cells"
    scale: float | None = None
    """The scale of the frame that `detect` found it on."""

    def __init__(
        self,
        box: BoxLike,
        rows: int,
        cols: int,
        *,
        gutter: float | Sequence[float] = 0,
        row_names: Sequence[object] | None = None,
        col_names: Sequence[object] | None = None,
        names: str = "{col}{row}",
        flipped: bool = False,
    ) -> None:
        self.box = Box.of(box)
        self.rows, self.cols = _count("rows", rows, self.box.h), _count("cols", cols, self.box.w)
        if self.rows * self.cols > MAX_CELLS:
            raise BadArgument(f"A grid has at most {MAX_CELLS:,} cells, not {rows}x{cols}.")
        self.gutter = _gutter(gutter, self.pitch)
        self.row_names = _names("row_names", row_names, default_row_names(self.rows))
        self.col_names = _names("col_names", col_names, default_col_names(self.cols))
        self.names = names
        self._flipped = bool(flipped)
        if not isinstance(names, str) or len(self._by_name) < self.rows * self.cols:
            raise BadArgument(
                f"names={names!r} gives two cells one name. "
                "Use both {col} and {row}, with something between them, as in '{col}-{row}'."
            )

    @classmethod
    def detect(cls, frame: Frame, near: PointLike | None = None) -> "Grid":
        """The grid under a point, by default the frame's center. Raises `GridNotFound` if there is none."""
        box, rows, cols, gutter = LatticeSearch(frame).lattice_at(near)
        grid = cls(box, rows, cols, gutter=gutter)
        grid.scale = frame.scale
        return grid

    @property
    def flipped(self) -> bool:
        return self._flipped

    @property
    def pitch(self) -> tuple[float, float]:
        """The distance between neighbouring cells' centers, across and down."""
        return self.box.w / self.cols, self.box.h / self.rows

    def cell(self, row: int | CellKey, col: int | None = None) -> Box:
        """The box of `cell(row, col)` or `cell("e4")`, without the gutter."""
        row, col = self.index(row if col is None else (row, col))  # type: ignore[arg-type]
        (across, down), (gap_x, gap_y) = self.pitch, self.gutter
        left, right = _span(self.box.x + col * across, across, gap_x)
        top, bottom = _span(self.box.y + row * down, down, gap_y)
        return Box(left, top, right - left, bottom - top)

    def index(self, cell: CellKey) -> tuple[int, int]:
        """The row and column of a cell's name. A `(row, col)` pair is checked and returned."""
        if isinstance(cell, str):
            if found := self._by_name.get(cell) or self._by_name.get(cell.lower()):
                return found
            raise BadArgument(f"The grid has no cell {cell!r}. {suggest(cell, self._by_name)}")
        try:
            row, col = map(operator.index, cell)
        except (TypeError, ValueError):
            raise BadArgument(f"A cell is a name or a row and a column, not {cell!r}.") from None
        if not (0 <= row < self.rows and 0 <= col < self.cols):
            raise BadArgument(
                f"The grid has no cell ({row}, {col}). "
                f"Its cells run from (0, 0) to ({self.rows - 1}, {self.cols - 1})."
            )
        return row, col

    def name(self, row: int, col: int) -> str:
        rows, cols = self.headings
        row, col = self.index((row, col))
        return self.names.replace("{col}", cols[col]).replace("{row}", rows[row])

    @cached_property
    def headings(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the rows and of the columns, in the order that the screen shows them."""
        step = -1 if self.flipped else 1
        return self.row_names[::step], self.col_names[::step]

    def at(self, point: PointLike) -> tuple[int, int] | None:
        """The row and column under a point. Half of each gutter counts toward the cell beside it."""
        return lattice_of(self).at(Point.of(point))

    def cells(self) -> Iterator[tuple[str, Box]]:
        """Each cell's name and box, row by row."""
        return ((name, self.cell(index)) for name, index in self._by_name.items())

    def with_box(self, box: BoxLike) -> "Grid":
        """The same grid in another place or at another size. Gutters grow with it."""
        moved = copy.copy(self)
        moved.box = Box.of(box)
        moved.gutter = (self.gutter[0] * moved.box.w / self.box.w, self.gutter[1] * moved.box.h / self.box.h)
        return moved

    def flip(self) -> "Grid":
        """The same board seen from the other side."""
        turned = copy.copy(self)
        turned._flipped = not self.flipped
        del turned.headings, turned._by_name
        return turned

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match for each cell whose center is in view, row by row, with its name as `text`."""
        view = frame.clip(region)
        cells = self.cells()
        return Matches(Match(self.label, b, b.center, 1.0, n) for n, b in cells if view.contains(b.center))

    def read(self, frame: Frame, by: "Readers" = None, *, empty: object = None) -> "pd.DataFrame":
        """What each cell holds, as a table laid out like the screen.

        `by` is a Text, for each cell's text; finders (one, a list, a dict or a Map), for the label of the
        best match in each cell; a function of the cell's Frame; or nothing, for each cell's median colour.

        >>> board.read(frame, {"X": cross, "O": nought}, empty=".")
        """
        from opnb.vision.grid.reading import read_cells

        return read_cells(lattice_of(self), [box for _, box in self.cells()], self.headings, frame, by, empty)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per cell. `x` and `y` are its center."""
        import pandas as pd

        rows = [(name, *self._by_name[name], *box.center, box) for name, box in self.cells()]
        return pd.DataFrame(rows, columns=["name", "row", "col", "x", "y", "box"])

    def to_data(self) -> dict[str, Any]:
        across, down = (round(gap, 2) for gap in self.gutter)
        options = {
            "gutter": across if across == down else (across, down),
            "row_names": self.row_names != default_row_names(self.rows) and self.row_names,
            "col_names": self.col_names != default_col_names(self.cols) and self.col_names,
            "names": self.names != "{col}{row}" and self.names,
            "flipped": self.flipped,
        }
        given = {name: value for name, value in options.items() if value}
        return {"grid": self.box, "rows": self.rows, "cols": self.cols, **given}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        options = dict(data)
        return cls(options.pop("grid"), **options)

    def summary(self) -> str:
        return f"{self.rows} rows, {self.cols} columns"

    @cached_property
    def _by_name(self) -> dict[str, tuple[int, int]]:
        return {self.name(row, col): (row, col) for row in range(self.rows) for col in range(self.cols)}

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def _state(self) -> tuple[object, ...]:
        return self.box, self.gutter, self.headings, self.names

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def __repr__(self) -> str:
        gutter = f" gutter={self.gutter[0]:g}x{self.gutter[1]:g}" if any(self.gutter) else ""
        return f"<Grid {self.rows}x{self.cols} at {self.box}{gutter}{' flipped' if self.flipped else ''}>"


def lattice_of(grid: Grid) -> Lattice:
    return Lattice(grid.box, grid.rows, grid.cols, grid.gutter)


def default_row_names(rows: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(rows, 0, -1))


def default_col_names(cols: int) -> tuple[str, ...]:
    """a to z, then aa, ab and so on."""
    names = list(string.ascii_lowercase[:cols])
    for index in range(26, cols):
        names.append(names[index // 26 - 1] + names[index % 26])
    return tuple(names)


def _span(start: float, pitch: float, gap: float) -> tuple[int, int]:
    # Halves always round down, so that an odd gutter leaves every cell the same size.
    low, high = (round(edge - 1e-6) for edge in (start + gap / 2, start + pitch - gap / 2))
    return low, max(high, low + 1)


def _count(name: str, value: int, pixels: int) -> int:
    if not hasattr(value, "__index__") or not 1 <= value <= pixels:
        raise BadArgument(
            f"{name} must be a whole number from 1 to the box's {pixels} pixels, not {value!r}."
        )
    return int(value)


def _gutter(value: float | Sequence[float], pitch: tuple[float, float]) -> tuple[float, float]:
    try:
        across, down = map(float, value if isinstance(value, Sequence) else (value, value))
    except (TypeError, ValueError):
        raise BadArgument(f"gutter is a number of pixels, or two (across, down), not {value!r}.") from None
    if not (0 <= across < pitch[0] and 0 <= down < pitch[1]):
        raise BadArgument(f"gutter={value!r} must be from 0 to under the pitch, {pitch[0]:g}x{pitch[1]:g}.")
    return across, down


def _names(what: str, given: Sequence[object] | None, default: tuple[str, ...]) -> tuple[str, ...]:
    names = default if given is None else tuple(map(str, given))
    if len(set(names)) != len(default) or len(names) != len(default):
        raise BadArgument(f"{what} needs {len(default)} different names, not {given!r}.")
    return names
