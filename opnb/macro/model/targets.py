"""Where a step acts: a point, or a description that is looked for afresh each time."""

from typing import Annotated, Any, TypeAlias, TypedDict, Unpack

from pydantic import PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.geometry import Point, PointLike
from opnb.core.match import Match
from opnb.macro.model.conditions import RegionLike
from opnb.macro.model.nodes import Name, Node, OrParam, Pair, Param, Place, Whole


def _parse_name_or_pair(value: Any) -> str | Point:
    return value if isinstance(value, str) else Point.of(value)


NameOrPair: TypeAlias = Annotated[str | Point, PlainValidator(_parse_name_or_pair), OrParam]


class Target(Node):
    kind = "target"
    label: Name
    nth: Whole = 0
    near: NameOrPair | None = None
    region: Place | None = None
    cell: NameOrPair | None = None
    at: Annotated[tuple[float, float], OrParam] | None = None
    offset: Pair | None = None

    def model_post_init(self, _: Any) -> None:
        if self.cell is not None and (self.nth != 0 or self.near is not None or self.region is not None):
            raise BadArgument("A cell is one place, so it takes no nth, near or region.")


class TargetOptions(TypedDict, total=False):
    """How to choose among a label's matches. `target` explains each."""

    nth: int
    near: str | PointLike | None
    region: RegionLike
    cell: str | tuple[int, int] | None
    at: tuple[float, float] | None
    offset: PointLike | None


TargetLike: TypeAlias = str | PointLike | Match | Target


def _parse_target(value: Any) -> str | Point | Target:
    if isinstance(value, Target | dict):
        chosen = Target.model_validate(value)
        return chosen.label if chosen.given().keys() == {"label"} else chosen
    if isinstance(value, Match):
        return value.center
    if isinstance(value, str):
        return Target.model_validate({"label": value}).label
    if not hasattr(value, "__len__"):
        raise BadArgument(f"A target is a label in the map or a point (x, y), not {value!r}.")
    return Point.of(value)


TargetField: TypeAlias = Annotated[str | Point | Target, PlainValidator(_parse_target), OrParam]


def target(label: str, **choice: Unpack[TargetOptions]) -> Target:
    """One of a label's matches; by default the best. `click`, `move` and `scroll` take the same options.

    `region` keeps the matches inside it. `near`, a point or a label, orders them by distance in place
    of score. `nth` counts along that order from 0. `cell` names a grid's cell, as `(row, col)` or by
    its name. `at` is a place in the match's box at any zoom, from `(0, 0)` at its top left to `(1, 1)`.
    `offset` shifts the point by `(dx, dy)` pixels.

    >>> drag(target("board", cell="e2"), target("board", cell="e4"))
    """
    return Target.of(label=label, **choice)


def with_options(where: TargetLike, choice: TargetOptions) -> Any:
    """A step's `target` field, from the step's own arguments."""
    if not choice:
        return where
    if isinstance(where, Target):
        return where.given() | dict(choice)
    if not isinstance(where, str | Param):
        raise BadArgument(f"{', '.join(choice)} can only go with a label, and {where!r} is not one.")
    return {"label": where, **choice}
