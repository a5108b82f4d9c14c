"""Turning a target into a point on the current frame."""

import math
from typing import NamedTuple

from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.targets import Target
from opnb.macro.runtime.evaluator import describe_matches
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure
from opnb.macro.runtime.frame_cache import Eyes
from opnb.macro.runtime.hover import Hover

_REACH = 48
"""How far round a bare point `changed()` looks, at scale 1."""


class Spot(NamedTuple):
    """A place to act. `box` is where its effect is looked for."""

    point: Point
    box: Box
    match: Match | None = None


def spots(aim: str | Point | Target, eyes: Eyes, hover: Hover) -> list[Spot]:
    """The places that fit, in order of preference."""
    frame = eyes.now.frame
    if isinstance(aim, Point):
        return [Spot(aim, _around(aim, frame.scale))]
    if isinstance(aim, str):
        found = [Spot(match.center, match.box, match) for match in hover.find(aim, any_will_do=True)]
    else:
        found = [_placed(match, aim, frame.scale) for match in _chosen(aim, eyes, hover)]
    return [spot for spot in found if frame.box.contains(spot.point)]


def not_found(aim: str | Point | Target, eyes: Eyes, seconds: float) -> Failure:
    target = aim if isinstance(aim, Target) else Target.of(label=aim)
    frame, label = eyes.now.frame, target.label
    matches, near = eyes.find(label, target.region), eyes.atlas.near_misses(label, frame, target.region)
    saw = describe_matches(label, matches, near)
    if isinstance(target.near, str) and not eyes.find(target.near):
        saw += f"; no {target.near!r} to be near to"
    elif len(matches) > target.nth:
        saw += "; the point to act on is outside the frame"
    advice = f"If it comes later, raise timeout=. {FIX_THE_MAP}"
    box = None if target.region is None else eyes.atlas.box(target.region, frame)
    return Failure(
        "target",
        f"{aim!r} within {seconds:g} s",
        saw,
        advice,
        matches=tuple(matches),
        near_misses=tuple(near),
        regions={str(target.region): box} if box else {},
    )


def _chosen(target: Target, eyes: Eyes, hover: Hover) -> list[Match]:
    if target.cell is not None:
        box = eyes.atlas.cell(target.label, target.cell, eyes.now.frame)
        return [Match(target.label, box, box.center, 1.0, str(target.cell))] if box else []
    matches: list[Match] = hover.find(target.label, target.region)
    if target.near is not None:
        origins = (
            [m.center for m in hover.find(target.near)] if isinstance(target.near, str) else [target.near]
        )
        if not origins:
            return []
        matches = sorted(matches, key=lambda match: math.dist(match.center, origins[0]))
    return matches[target.nth :]


def _placed(match: Match, target: Target, scale: float) -> Spot:
    box, (x, y), (dx, dy) = match.box, match.center, target.offset or (0, 0)
    if target.at is not None:
        x, y = box.x + math.floor(target.at[0] * box.w), box.y + math.floor(target.at[1] * box.h)
    point = Point(x + dx, y + dy)
    return Spot(point, box if box.contains(point) else _around(point, scale), match)


def _around(point: Point, scale: float) -> Box:
    return Box(*point, 1, 1).pad(round(_REACH * scale))
