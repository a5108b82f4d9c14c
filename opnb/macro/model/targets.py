"""Where a step acts: a point, or a description that is looked for afresh each time."""

import math
from functools import cached_property
from typing import Annotated, Any, TypeAlias, TypedDict, Unpack

from pydantic import PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box, Point, PointLike
from opnb.core.match import Match
from opnb.core.motion import MovingPoint
from opnb.macro.model.conditions import Label, LabelField, LabelLike, RegionLike, is_label, parse_label
from opnb.macro.model.nodes import Node, OrParam, Pair, Param, Place, Whole

_ANCHORS = ("near", "right_of", "left_of", "above", "below")


def _parse_cell(value: Any) -> str | Point:
    return value if isinstance(value, str) else Point.of(value)


def _parse_anchor(value: Any) -> Label | Point | Box:
    if isinstance(value, Match):
        return value.box
    if is_label(value):
        return parse_label(value)
    return Box.of(value) if isinstance(value, list | tuple) and len(value) == 4 else Point.of(value)


AnchorField: TypeAlias = Annotated[Label | Point | Box, PlainValidator(_parse_anchor), OrParam]


class Target(Node):
    kind, positional = "target", ("label",)
    label: LabelField
    nth: Whole = 0
    near: AnchorField | None = None
    right_of: AnchorField | None = None
    left_of: AnchorField | None = None
    above: AnchorField | None = None
    below: AnchorField | None = None
    region: Place | None = None
    cell: Annotated[str | Point, PlainValidator(_parse_cell), OrParam] | None = None
    at: Annotated[tuple[float, float], OrParam] | None = None
    offset: Pair | None = None

    def model_post_init(self, _: Any) -> None:
        if self.cell is not None and (self.nth != 0 or self.anchors or self.region is not None):
            raise BadArgument("A cell is one place, so it takes no nth, near, direction or region.")
        if self.cell is not None and not isinstance(self.label, str | Param):
            raise BadArgument("cell goes with the label of a Grid in the map.")

    @cached_property
    def anchors(self) -> dict[str, Label | Point | Box]:
        """What it is near to or in a direction from, by the option's name."""
        return {name: anchor for name in _ANCHORS if (anchor := getattr(self, name)) is not None}

    def given(self) -> dict[str, Any]:
        # Among equal captions, nth=0 chooses the first where no nth refuses to choose.
        chosen = "nth" in self.model_fields_set and not isinstance(self.label, str)
        return super().given() | ({"nth": self.nth} if chosen else {})

    def point_on(self, match: Match) -> Point:
        box, (x, y), (dx, dy) = match.box, match.center, self.offset or (0, 0)
        if self.at is not None:
            x, y = box.x + math.floor(self.at[0] * box.w), box.y + math.floor(self.at[1] * box.h)
        return Point(x + dx, y + dy)


AnchorLike: TypeAlias = LabelLike | PointLike | Match | None
TargetLike: TypeAlias = LabelLike | PointLike | Match | Target


class ChoiceOptions(TypedDict, total=False):
    """How to choose among several matches. `target` explains each."""

    nth: int
    near: AnchorLike
    right_of: AnchorLike
    left_of: AnchorLike
    above: AnchorLike
    below: AnchorLike
    region: RegionLike


class TargetOptions(ChoiceOptions, total=False):
    """Which match to act on, and where on it."""

    cell: str | tuple[int, int] | None
    at: tuple[float, float] | None
    offset: PointLike | None


def _parse_target(value: Any) -> Label | Point | Target:
    if isinstance(value, Match):
        return value.center
    if isinstance(value, MovingPoint):
        return value
    if is_label(value):
        return parse_label(value)
    if isinstance(value, Target | dict):
        chosen = Target.model_validate(value)
        return chosen.label if chosen.given().keys() == {"label"} else chosen
    if not hasattr(value, "__len__"):
        raise BadArgument(
            f"A target is a label, text(...), a finder, a Match or a point (x, y), not {value!r}."
        )
    return Point.of(value)


TargetField: TypeAlias = Annotated[Label | Point | Target, PlainValidator(_parse_target), OrParam]


def target(label: LabelLike | Match, **options: Unpack[TargetOptions]) -> Target | Point:
    """One match of a label, a `text(...)` or a finder. `click`, `move` and `scroll` take the same options.

    By default it is the best match. If several captions are equally good, the step fails and lists them.
    `right_of`, `left_of`, `above` and `below` take the nearest in that direction from another label,
    `text(...)` or Match, in its row or column. `near` orders the matches by distance, `region` keeps those
    inside it, and `nth` counts along the order from 0. `cell` names a grid's cell, as `(row, col)` or by
    its name. `at` is a place in the match's box at any zoom, from `(0, 0)` at its top left to `(1, 1)`.
    `offset` shifts the point by `(dx, dy)` pixels.

    >>> drag(target("board", cell="e2"), target("board", cell="e4"))
    >>> click(text("Edit"), right_of=text("Alice"))
    """
    if not isinstance(label, Match):
        return Target.of(label=label, **options)
    if others := sorted(options.keys() - {"at", "offset"}):
        raise BadArgument(f"A Match is one place already, so it takes at and offset, but no {others[0]}.")
    return Target.of(label="match", **options).point_on(label)


def with_options(where: TargetLike, options: TargetOptions) -> Any:
    """A step's `target` field, from the step's own arguments."""
    if not options:
        return where
    if isinstance(where, Match):
        return target(where, **options)
    if isinstance(where, Target):
        return where.given() | dict(options)
    if not (is_label(where) or isinstance(where, Param)):
        raise BadArgument(f"{', '.join(options)} can only go with a label, and {where!r} is not one.")
    return {"label": where, **options}
