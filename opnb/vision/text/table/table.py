"""Table: reading rows and columns of text into a DataFrame."""

from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match
from opnb.vision.finder import Finder, Matches, searched_box
from opnb.vision.text.table.cells import read_cells
from opnb.vision.text.table.layout import Layout, layout_of
from opnb.vision.text.table.search import largest_table

if TYPE_CHECKING:
    import pandas as pd


class Table(Finder):
    """Reads a table of text, whose columns may be uneven, with or without ruled lines.

    With no `region`, it takes the largest table in the frame. With `header`, the first row names the
    columns. `columns` gives the edges between the columns, as shares of the width from 0 to 1, in place
    of those that would be found.

    >>> Table((56, 212, 560, 378)).read(frame)
    """

    kind = "table"
    role = "contents"

    def __init__(
        self, region: BoxLike | None = None, *, header: bool = True, columns: Iterable[float] | None = None
    ) -> None:
        if not isinstance(header, bool):
            raise BadArgument(f"header is true or false, not {header!r}.")
        self.region = None if region is None else Box.of(region)
        self.header = header
        self.columns = None if columns is None else _checked_edges(columns)

    def read(self, frame: Frame, region: BoxLike | None = None) -> "pd.DataFrame":
        """A DataFrame of strings. An empty cell is "", and one that cannot be read for certain is `pd.NA`."""
        from opnb.core.tables import TextSafeFrame

        rows = [[cell.text for cell in row] for row in self._cells(frame, region)]
        names = None
        if self.header and rows:
            names = [number if name is None else name for number, name in enumerate(rows.pop(0))]
        return TextSafeFrame(rows, columns=names, dtype="string")

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """Every cell, the header's too, in reading order. `text` is None where it is not certain."""
        return Matches(cell for row in self._cells(frame, region) for cell in row)

    def column_edges(self, frame: Frame, region: BoxLike | None = None) -> list[int]:
        """The x of each edge between two columns, in frame pixels."""
        layout = self._layout(frame, region)
        return [layout.box.x + edge for edge in layout.edges[1:-1]] if layout else []

    def to_data(self) -> dict[str, Any]:
        options = {"region": self.region, "header": self.header, "columns": self.columns}
        return {name: value for name, value in options.items() if value is not None}

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> Self:
        return cls(**data or {})

    def _layout(self, frame: Frame, region: BoxLike | None) -> Layout | None:
        box = searched_box(frame, self.region, region)
        if box and self.region is None and region is None:
            box = largest_table(frame)
        layout = box and layout_of(frame, box)
        if not box or not layout or self.columns is None:
            return layout
        edges = (round(box.x + share * box.w) - layout.box.x for share in self.columns)
        return layout._replace(edges=[0, *(min(max(x, 0), layout.box.w) for x in edges), layout.box.w])

    def _cells(self, frame: Frame, region: BoxLike | None) -> list[list[Match]]:
        layout = self._layout(frame, region)
        return read_cells(frame, layout, self.label or "table") if layout else []

    def __repr__(self) -> str:
        shown = [f"region={self.region}"] * bool(self.region) + ["header=False"] * (not self.header)
        return f"<{' '.join(['Table', *shown, *[f'columns={self.columns}'] * (self.columns is not None)])}>"


def _checked_edges(columns: Iterable[float]) -> tuple[float, ...]:
    shares = list(columns) if isinstance(columns, Iterable) else [columns]
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in shares):
        raise BadArgument(
            f"columns is a list of shares of the table's width, each between 0 and 1, not {columns!r}."
        )
    return tuple(sorted(set(map(float, shares))))
