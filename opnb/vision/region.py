"""A named part of the screen, and what it holds on to when the screen changes."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias, get_args, overload

from opnb.core.errors import BadArgument, Error, suggest
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.vision.finder import Role

Edge: TypeAlias = Literal[
    "top-left",
    "top",
    "top-right",
    "left",
    "center",
    "right",
    "bottom-left",
    "bottom",
    "bottom-right",
    "stretch",
]
EDGES: tuple[Edge, ...] = get_args(Edge)


class NotPlaced(Error):
    """An entry has no place in this frame, because it or its anchor is not visible."""


class Region(Sequence[int]):
    """A box for a Map. It also works wherever a box does.

    With `edge`, it keeps its distance from that side, corner or center of the frame; "stretch" scales it
    with the frame's width and height. With `anchor`, it follows the map's entry of that label, whose top
    left was `at` when the box was measured. So by default an anchored box is relative to its anchor.

    >>> Region((8, 680, 400, 32), edge="bottom-left")
    >>> Region((20, 0, 60, 16), anchor="heart")
    """

    kind = "region"
    role: Role = "box"

    def __init__(
        self, box: BoxLike, *, edge: Edge | None = None, anchor: str | None = None, at: PointLike = (0, 0)
    ) -> None:
        if edge is not None and edge not in EDGES:
            raise BadArgument(f"{edge!r} is not an edge. {suggest(edge, EDGES)}")
        if anchor is not None and not isinstance(anchor, str):
            raise BadArgument(f"anchor takes the label of another entry of the map, not {anchor!r}.")
        if edge and anchor:
            raise BadArgument("A region follows either an edge or an anchor. Give only one of them.")
        self.box = Box.of(box)
        self.edge = edge
        self.anchor = anchor
        self.at = Point.of(at)

    def with_box(self, box: BoxLike) -> "Region":
        """Another box with the same edge or anchor."""
        return Region(box, edge=self.edge, anchor=self.anchor, at=self.at)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[int]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.box[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self.box)

    def __len__(self) -> int:
        return 4

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Region):
            return vars(self) == vars(other)
        return not self.edge and not self.anchor and self.box == other

    def __hash__(self) -> int:
        return hash(self.box)

    def __repr__(self) -> str:
        holds = f", edge={self.edge!r}" if self.edge else f", anchor={self.anchor!r}" if self.anchor else ""
        return f"Region({self.box}{holds}{f', at={self.at}' if any(self.at) else ''})"
