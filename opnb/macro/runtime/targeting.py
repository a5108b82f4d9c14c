"""Turning a step's targets into points on the screen, waiting for them if need be."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point, same_row
from opnb.core.match import Match
from opnb.core.motion import MovingPoint
from opnb.macro.model.conditions import Label
from opnb.macro.model.targets import Target
from opnb.macro.runtime import appearance, following
from opnb.macro.runtime.evaluator import describe_matches
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure, StepError
from opnb.macro.runtime.frame_cache import same_in
from opnb.macro.runtime.run_context import Progress, RunContext
from opnb.vision.finder import Matches
from opnb.vision.text.text import Text

DOUBT_SECONDS = 1.0
"""How long the screen gets to show one whole caption, when it shows several or a part of a longer one."""
_REACH = 48
"""How far round a bare point `changed()` looks, at scale 1."""
_LISTED = 8
_DENIAL = re.compile(r"(?:n['’]t|\b(?:not|never|without)|不要?)$", re.IGNORECASE)


class Location(NamedTuple):
    """A place to act. `box` is where its effect is looked for."""

    point: Point
    box: Box
    match: Match | None = None
    label: Label | None = None


class _Candidates(NamedTuple):
    """The places that fit a target on one frame, in order of preference."""

    locations: list[Location]
    tied: Sequence[Match] = ()
    """Captions of which one is needed, and none is better than the others."""
    partial: bool = False
    missing_anchor: Label | None = None
    denial: str = ""
    """What stands before the phrase in its caption, and makes that say the opposite."""


def locate(
    context: RunContext,
    wanted: Sequence[Label | Point | Target],
    timeout: float,
    progress: Progress,
    *,
    allow_ties: bool = False,
) -> list[list[Location]]:
    """For each target, the places that fit, the best first. The step fails if one has none in time."""
    targets = [
        each if isinstance(each, Point | Target) else Target.model_construct(label=each) for each in wanted
    ]
    frames, searches, doubt_began = context.frames, list[_Candidates](), math.inf

    def unresolved() -> list[tuple[Target, _Candidates]]:
        searches[:] = [_search(context, target, allow_ties) for target in targets]
        pairs = zip(targets, searches, strict=True)
        return [(target, each) for target, each in pairs if isinstance(target, Target) and not each.locations]

    def ready(last_chance: bool) -> bool:
        nonlocal doubt_began
        missing = unresolved()
        tied = any(search.tied for search in searches)
        if tied or any(search.partial for search in searches):
            doubt_began = min(doubt_began, frames.looked_at)
            if not last_chance and frames.looked_at < doubt_began + DOUBT_SECONDS:
                return False
        # Moving the pointer could close a menu, and so settle a tie in favour of the wrong caption.
        if tied:
            return True
        hidden = [(target.label, target.region) for target, _ in missing]
        if hidden and not context.hover.uncover(hidden, lambda: not unresolved(), last_chance):
            return False
        return last_chance or _still_there(context, searches)

    if not context.poll(ready, timeout, progress) or not all(search.locations for search in searches):
        for target, search in unresolved():
            raise StepError(_failure(context, target, search, timeout))
    return [search.locations for search in searches]


def locate_moving(
    context: RunContext, wanted: Sequence[Label | Point | Target], timeout: float, progress: Progress
) -> list[Location]:
    """The best place for each target. If the first moves, its point is a MovingPoint."""
    frames, began = context.frames, time.monotonic() - progress.waited
    while True:
        places = [found[0] for found in locate(context, wanted, timeout, progress)]
        if not places or (match := places[0].match) is None or (label := places[0].label) is None:
            return places
        fixed = getattr(wanted[0], "cell", None) is not None or frames.labels.phrase_finder(label)
        if fixed or not frames.surface.live:
            return places
        earlier = context.before_action.observation if context.before_action else None
        searched = frames.now.frame
        now = following.follow(frames, context.motion, label, match, earlier, context.control.check)
        if now is match:
            # The trace keeps the newest frame, so the choice must be the one that a replay would make on it.
            if frames.now.frame is not searched:
                places = [found[0] for found in locate(context, wanted, timeout, progress)]
            return places
        if now and (moved := _moved(places[0], now, frames.now.frame.box)):
            return [moved, *places[1:]]
        progress.waited = time.monotonic() - began
        if progress.waited >= timeout + following.MOST_WATCHED:
            advice = "If it comes to rest later, raise timeout=."
            raise StepError(
                Failure("target", f"{label!r} to stay in view", "it move and then vanish", advice)
            )


def _moved(place: Location, now: Match, frame: Box) -> Location | None:
    """The same point on the object, at its new place."""
    assert place.match
    dx, dy = now.center.x - place.match.center.x, now.center.y - place.match.center.y
    point = Point(place.point.x + dx, place.point.y + dy)
    if isinstance(center := now.center, MovingPoint):
        point = MovingPoint.seen(point, center.velocity, center.seen_at, center.size)
    box = place.box.shift(dx, dy)
    return (
        Location(point, box, now._replace(center=Point(*center)), place.label)
        if frame.contains(point)
        else None
    )


def whole_matches(context: RunContext, target: Point | Target) -> list[Match]:
    """A target's matches on the present frame, less any that is only a part of a longer caption."""
    search = _search(context, target, allow_ties=True)
    found = (each.match or Match("", Box(*each.point, 1, 1), each.point, 1.0) for each in search.locations)
    return [] if search.partial else list(found)


def _still_there(context: RunContext, searches: list[_Candidates]) -> bool:
    """Reading takes long enough for a menu to slide or a list to load, so a caption is checked once more."""
    frames, frame = context.frames, context.frames.now.frame
    firsts = (search.locations[0] for search in searches)
    boxes = [
        each.box for each in firsts if each.label is not None and frames.labels.phrase_finder(each.label)
    ]
    if not boxes or not frames.surface.live:
        return True
    now = frames.look()
    return all(same_in(box, frame, now) or appearance.keeps_shape(box, frame, now) for box in boxes)


def _search(context: RunContext, target: Point | Target, allow_ties: bool) -> _Candidates:
    frames, frame = context.frames, context.frames.now.frame
    if isinstance(target, Point):
        return _Candidates([Location(target, _around(target, frame.scale))])
    if target.cell is not None:
        box = frames.labels.cell(str(target.label), target.cell, frame)
        cells = [Match(str(target.label), box, box.center, 1.0, str(target.cell))] if box else []
        return _Candidates(_locations(context, target, cells))
    anchors: dict[str, Match] = {}
    for name, anchor in target.anchors.items():
        if isinstance(anchor, Point | Box):
            box = anchor if isinstance(anchor, Box) else Box(*anchor, 1, 1)
            anchors[name] = Match("", box, box.center, 1.0)
            continue
        found, text = context.hover.find(anchor), frames.labels.phrase_finder(anchor)
        if not found or (text and len(found := text.best_of(found)) > 1):
            return _Candidates([], found, missing_anchor=anchor)
        anchors[name] = found[0]
    matches: list[Match] = context.hover.find(
        target.label, target.region, any_will_do=not (anchors or target.nth)
    )
    matches = [
        each for each in matches if all(distance_to(each, *anchor) < math.inf for anchor in anchors.items())
    ]
    if text := frames.labels.phrase_finder(target.label):
        matches = _in_reading_order(text.best_of(matches))
    distances = {match: sum(distance_to(match, *anchor) for anchor in anchors.items()) for match in matches}
    matches = sorted(matches, key=distances.__getitem__)
    if text and matches and not allow_ties and "nth" not in target.given():
        # Captions whose distances differ by less than half a letter are equally near.
        tied = [each for each in matches if distances[each] - distances[matches[0]] < each.box.h / 4]
        if len(tied) > 1:
            return _Candidates([], tied)
    partial = bool(text and matches and not text.is_caption(matches[0]))
    chosen = matches[target.nth :]
    if partial and chosen and not allow_ties and (denial := _denial(frame, chosen[0])):
        return _Candidates([], denial=denial)
    return _Candidates(_locations(context, target, chosen), partial=partial)


def _denial(frame: Frame, match: Match) -> str:
    """The word just before a match, if it is "Don't" or the like."""
    x, y, _, h = match.box
    before = Box(x - 8 * h, y - h // 2, 8 * h, 2 * h).clip(frame.box)
    words = Text().words(frame, before) if before else Matches()
    adjoining = (
        word.text or "" for word in words if same_row(word.box, match.box) and x - word.box.right < h
    )
    return next(filter(_DENIAL.search, adjoining), "")


def _in_reading_order(matches: Sequence[Match]) -> list[Match]:
    def top_of_row(match: Match) -> int:
        return min(each.box.y for each in matches if each.box.y <= match.box.center.y < each.box.bottom)

    return sorted(matches, key=lambda match: (top_of_row(match), match.center.x))


def distance_to(match: Match, relation: str, anchor: Match) -> float:
    """How far a match is from an anchor. Infinite unless it lies in that direction, in its row or column."""
    if relation == "near":
        return math.dist(match.center, anchor.center)
    one, other = match.box, anchor.box
    if relation in ("above", "below"):
        one, other = (Box(box.y, box.x, box.h, box.w) for box in (one, other))
    overlap = min(one.bottom, other.bottom) - max(one.y, other.y)
    beyond = one.center.x - other.right if relation in ("right_of", "below") else other.x - 1 - one.center.x
    return max(0, beyond - one.w / 2) if beyond >= 0 and overlap >= min(one.h, other.h) / 3 else math.inf


def _locations(context: RunContext, target: Target, matches: list[Match]) -> list[Location]:
    frame, found = context.frames.now.frame, []
    for match in matches:
        point = target.point_on(match)
        if frame.box.contains(point):
            box = match.box if match.box.contains(point) else _around(point, frame.scale)
            found.append(Location(point, box, match, target.label))
    return found


def _around(point: Point, scale: float) -> Box:
    return Box(*point, 1, 1).pad(round(_REACH * scale))


def _failure(context: RunContext, target: Target, search: _Candidates, seconds: float) -> Failure:
    frames, frame, label = context.frames, context.frames.now.frame, target.label
    shown = target if len(target.given()) > 1 else label
    if tied := tuple(_in_reading_order(search.tied)):
        # A match may be one word of a longer caption, which tells the copies apart.
        whole = Text().lines(frame)
        said = [next((w.text for w in whole if w.box.contains(m.center)), m.text) for m in tied[:_LISTED]]
        lines = [f"{words!r} at {match.center}" for words, match in zip(said, tied, strict=False)] + ["…"] * (
            len(tied) > _LISTED
        )
        saw = "\n".join([f"{len(tied)} captions that fit equally well:", *lines])
        if search.missing_anchor is None:
            advice = "Say which with right_of=, left_of=, above=, below=, region=, near= or nth=."
        else:
            shown, advice = search.missing_anchor, "Say which by giving that text() a region."
        return Failure("target", f"one {shown!r}", saw, advice, matches=tied)
    region = target.region
    if search.missing_anchor is not None:
        label, region = search.missing_anchor, None
    matches, near = frames.find(label, region), frames.labels.near_misses(label, frame, region)
    saw = describe_matches(label, matches, near)
    if search.missing_anchor is not None:
        saw += "; the target is placed by that"
    elif search.denial:
        saw += f"; but after {search.denial!r}, so it says the opposite"
    elif matches and target.anchors.keys() - {"near"}:
        saw += "; too few lie in that direction, in the same row or column"
    elif len(matches) > target.nth:
        saw += "; the point to act on is outside the frame"
    fix = "Check its wording in bot.last_run.frame." if frames.labels.phrase_finder(label) else FIX_THE_MAP
    failure = Failure(
        "target", f"{shown!r} within {seconds:g} s", saw, f"If it comes later, raise timeout=. {fix}"
    )
    box = None if region is None else frames.labels.box(region, frame)
    return replace(
        failure, matches=tuple(matches), near_misses=tuple(near), regions={str(region): box} if box else {}
    )
