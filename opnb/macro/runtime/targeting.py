"""Turning a target into a point on the current frame."""

import math
from typing import NamedTuple

from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.targets import Target
from opnb.macro.runtime.evaluator import describe_matches
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure
from opnb.macro.runtime.frame_cache import FrameCache
from opnb.macro.runtime.hover import Hover

_REACH = 48
"""How far round a bare point `changed()` looks, at scale 1."""


class Location(NamedTuple):
    """A place to act. `box` is where its effect is looked for."""

    point: Point
    box: Box
    match: Match | None = None


def locations(where: str | Point | Target, frames: FrameCache, hover: Hover) -> list[Location]:
    """The places that fit, in order of preference."""
    frame = frames.now.frame
    if isinstance(where, Point):
        return [Location(where, _around(where, frame.scale))]
    if isinstance(where, str):
        found = [Location(match.center, match.box, match) for match in hover.find(where, any_will_do=True)]
    else:
        found = [_placed(match, where, frame.scale) for match in _chosen(where, frames, hover)]
    return [location for location in found if frame.box.contains(location.point)]


def not_found(where: str | Point | Target, frames: FrameCache, seconds: float) -> Failure:
    target = where if isinstance(where, Target) else Target.of(label=where)
    frame, label = frames.now.frame, target.label
    matches, near = frames.find(label, target.region), frames.labels.near_misses(label, frame, target.region)
    saw = describe_matches(label, matches, near)
    if isinstance(target.near, str) and not frames.find(target.near):
        saw += f"; no {target.near!r} to be near to"
    elif len(matches) > target.nth:
        saw += "; the point to act on is outside the frame"
    advice = f"If it comes later, raise timeout=. {FIX_THE_MAP}"
    box = None if target.region is None else frames.labels.box(target.region, frame)
    return Failure(
        "target",
        f"{where!r} within {seconds:g} s",
        saw,
        advice,
        matches=tuple(matches),
        near_misses=tuple(near),
        regions={str(target.region): box} if box else {},
    )


def _chosen(target: Target, frames: FrameCache, hover: Hover) -> list[Match]:
    if target.cell is not None:
        box = frames.labels.cell(target.label, target.cell, frames.now.frame)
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


def _placed(match: Match, target: Target, scale: float) -> Location:
    box, (x, y), (dx, dy) = match.box, match.center, target.offset or (0, 0)
    if target.at is not None:
        x, y = box.x + math.floor(target.at[0] * box.w), box.y + math.floor(target.at[1] * box.h)
    point = Point(x + dx, y + dy)
    return Location(point, box if box.contains(point) else _around(point, scale), match)


def _around(point: Point, scale: float) -> Box:
    return Box(*point, 1, 1).pad(round(_REACH * scale))
