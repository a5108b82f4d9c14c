"""Saying what a person pointed at in the map's terms, and adding sprites where the map has no word for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.conditions import Condition, text, visible
from opnb.macro.recorder.auto_cut import unambiguous_sprite
from opnb.macro.recorder.controls import GestureContext, UsedControl, control_at
from opnb.macro.recorder.effects import anchor_of, countable, lines_of
from opnb.macro.recorder.looks import is_greyed, is_recolored, keeps_edges, same_shape
from opnb.vision.map import Map
from opnb.vision.region import NotPlaced, Region
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

_BUTTON_SIZE = (240, 80)
_SURE_CAPTION, _SURE_TARGET = 0.8, 0.9
_LEAST_SLACK, _MOST_SLACK, _DRIFT = 4, 9, 0.04
"""Layout rounds differently at another zoom, by a few pixels and more so far from the anchor."""
_EXACT_THRESHOLD = 0.995
"""A slider drawn at another zoom scores less, and a click there could be a step out."""
_NEAR_CENTER = 0.12


@dataclass(frozen=True)
class Pointed:
    """A label, and which of its matches or cells was meant."""

    label: str
    match: Match
    at: tuple[float, float] | None = None
    """Where in the match, unless its center will do."""
    copies: int = 1
    cell: tuple[int, int] | None = None
    region: str | None = None
    control: UsedControl | None = None
    unique: str | None = None
    """The label that must be on the screen exactly once, or the target might be a lookalike."""
    state: str | None = None
    """The label of what showed the control's state, if that lies beside it."""
    result: str | None = None
    """For a toggle, the label of how the gesture left it."""
    written: bool = False
    """`label` is no entry of the map, but a caption that occurs once on the screen."""

    @property
    def present(self) -> Condition:
        return text(self.label, exact=True) if self.written else visible(self.label)

    def placed(self, point: Point) -> "Pointed":
        """With the fewest digits that still give that pixel."""
        box = self.match.box
        digits = len(str(max(box.w, box.h)))
        x, y = (
            (place + 0.5 - start) / size for place, start, size in zip(point, box[:2], box[2:], strict=True)
        )
        return replace(self, at=(round(x, digits), round(y, digits)))


def pointed_at(map: Map, point: Point, context: GestureContext) -> Pointed | None:
    """None if nothing there can be told from everything else."""
    known = known_at(map, context.gesture.frame, point)
    if known and (known.cell is not None or map[known.label].role == "box"):
        return known if known.cell is not None else _placed_unless_central(known, point)
    if control := control_at(point, context):
        by_caption = None if known else _unique_caption(control, point, context)
        return by_caption or named_control(map, control, point, context, known)
    found = known or _cut_object(map, point, context)
    return found and _placed_unless_central(found, point)


def known_at(map: Map, frame: Frame, point: Point) -> Pointed | None:
    """The smallest object that the map finds under the point, or else a grid's cell or a small region."""
    found = [
        Pointed(label, match, copies=len(matches))
        for label, matches in map.find_all(frame, countable(map)).items()
        for match in matches
        if match.box.contains(point)
    ]
    places = (_place(map, label, frame, point) for label in list(map) if anchor_of(map, label) is None)
    return min(found or filter(None, places), key=lambda each: each.match.box.area, default=None)


def named_control(
    map: Map, control: UsedControl, point: Point, context: GestureContext, known: Pointed | None = None
) -> Pointed:
    """The map's own label for a control where that is safe, or else new entries for it and its anchors."""
    frame, box = control.frames[0], control.box
    if known and not _stands_for(map, known, control):
        known = None
    if known and known.copies == 1 and not control.toggled:
        found = replace(known, control=control, unique=known.label if known.match.box == box else None)
        return found if control.centered and box.contains(found.match.center) else found.placed(point)

    entries = _EntryChain(map, control)
    name = _slug(frame, control.caption) or "control"
    for anchor in control.anchors:
        entries.follow(entries.add_caption(anchor), anchor)
    if known and (control.anchors or control.fixed):
        found = replace(known, region=entries.add_region(f"{name}-place", known.match.box))
    else:
        label = entries.add_sprite(name, box, control.frames)
        found = Pointed(label, Match(label, box, box.center, 1))
    if control.state:
        entries.follow(found.label, box)
        found = replace(found, state=entries.add_sprite(f"{name}-state", control.state, control.frames))
    if control.toggled:
        toggle = control.state or box
        looks = [each for each in (context.after, context.at_once) if same_shape(each, context.after, toggle)]
        found = replace(found, result=entries.add_sprite(f"{name}-set", toggle, looks))
    found = replace(found, control=control, unique=entries.first or found.label)
    central = control.centered or (control.toggled and not control.state)
    return found if central and box.contains(found.match.center) else found.placed(point)


def _unique_caption(control: UsedControl, point: Point, context: GestureContext) -> Pointed | None:
    """A button or a link by its words alone, which survive a new theme, zoom or version."""
    frame, box = control.frames[0], control.box
    plain = not (control.anchors or control.fixed or control.state or control.exact)
    if (
        not plain
        or control.caption is None
        or context.gesture.kind != "click"
        or _has_states(control, context)
    ):
        return None
    aim = control.caption.center if control.centered else point
    line = next((line for line in lines_of(frame) if line.box.pad(2).contains(aim)), None)
    words = (line.text or "") if line and line.score >= _SURE_TARGET else ""
    # An icon is often read as one letter.
    if not line or sum(map(str.isalpha, words)) < 2 or (control.centered and not box.contains(line.center)):
        return None
    for look in control.frames[0], control.frames[-1]:
        if [box.contains(match.center) for match in Text(words).best(look)] != [True]:
            return None
    found = Pointed(words, line, control=control, written=True)
    return found if control.centered or " " not in words else found.placed(point)


def _has_states(control: UsedControl, context: GestureContext) -> bool:
    """Whether it was disabled earlier or stays lit afterwards. Its words would not show either."""
    box, now, after = control.box, control.frames[0], context.after
    earlier = [context.previous.frame] if context.previous else []
    earlier += [rest.frame for rest in context.gesture.rests]
    if any(same_shape(frame, now, box) and is_greyed(frame, now, box) for frame in earlier):
        return True
    return keeps_edges(now, after, box) and all(is_recolored(frame, after, box) for frame in control.frames)


class _EntryChain:
    """Adds entries to a map, each sought only where it lay beside the last anchor."""

    def __init__(self, map: Map, control: UsedControl) -> None:
        self.first: str | None = None
        self._map, self._control, self._frame = map, control, control.frames[0]
        self._anchor: tuple[str, Box] | None = None

    def follow(self, label: str, box: Box) -> None:
        """Make an entry the anchor of those that are added next."""
        self.first, self._anchor = self.first or label, (label, box)

    def add_caption(self, box: Box) -> str:
        frames = [frame for frame in self._control.frames if same_shape(frame, self._frame, box)]
        return self._add(None, box, frames, exact=False)

    def add_sprite(self, name: str, box: Box, frames: Sequence[Frame]) -> str:
        return self._add(name, box, frames, exact=self._control.exact)

    def add_region(self, name: str, box: Box) -> str:
        label = _free_label(self._map, name)
        self._map.set(label, self._region(box, exact=False) or box, frame=self._frame)
        return label

    def _add(self, name: str | None, box: Box, frames: Sequence[Frame], *, exact: bool) -> str:
        sprite = Sprite.cut(frames[0], box, background="keep", threshold=_EXACT_THRESHOLD if exact else None)
        for frame in frames[1:]:
            if not sprite.find(frame, box):
                sprite = sprite.with_variant(frame.crop(box))
        region = self._region(box, exact=exact)
        if label := self._existing(sprite, box, frames, region):
            return label
        label = _free_label(self._map, name or f"{_slug(self._frame, box) or 'control'}-caption")
        self._map.frames.add(self._frame)
        self._map.set(label, sprite, frame=self._frame, region=region)
        return label

    def _existing(
        self, sprite: Sprite, box: Box, frames: Sequence[Frame], region: Region | None
    ) -> str | None:
        map = self._map
        for label, thing in list(map.items()):
            if (
                isinstance(thing, Sprite)
                and (thing.size, thing.threshold) == (sprite.size, sprite.threshold)
                and (anchor_of(map, label), thing.region is None) == (region and region.anchor, not region)
                and all([match.box for match in map.find(label, frame)] == [box] for frame in frames)
            ):
                return label
        return None

    def _region(self, box: Box, *, exact: bool) -> Region | None:
        if self._anchor is None:
            return Region(box.pad(1)) if self._control.fixed else None
        label, anchor = self._anchor
        distance = max(abs(box.x - anchor.x), abs(box.y - anchor.y), box.w) / self._frame.scale
        slack = round(min(_LEAST_SLACK + _DRIFT * distance, _MOST_SLACK) * self._frame.scale)
        near = box.pad(slack)
        if exact:
            near = near._replace(x=box.x, w=box.w) if box.w > box.h else near._replace(y=box.y, h=box.h)
        return Region(near, anchor=label, at=anchor[:2])


def _cut_object(map: Map, point: Point, context: GestureContext) -> Pointed | None:
    frame = context.gesture.frame
    if (cut := unambiguous_sprite(frame, point)) is None:
        return None
    sprite, box = cut
    # At playback the pointer is elsewhere, so the thing must be known as it looked before it was hovered.
    earlier = (rest.frame for rest in reversed(context.gesture.rests) if not box.contains(rest.point))
    unhovered = next(earlier, None)
    if unhovered and same_shape(frame, unhovered, box) and sprite.score_at(unhovered, box) < sprite.threshold:
        sprite = sprite.with_variant(Sprite.cut(unhovered, box))
    stem = _slug(frame, box)
    map.frames.add(frame)
    map.set(_free_label(map, stem or "sprite", numbered=not stem), sprite, frame=frame)
    return known_at(map, frame, point)


def _stands_for(map: Map, known: Pointed, control: UsedControl) -> bool:
    """Whether a known match shows all that a replay must check of a control."""
    if anchor_of(map, known.label) or control.state or control.exact:
        return False
    shared = known.match.box.clip(control.box)
    covers = shared is not None and 2 * shared.area >= control.box.area
    return covers or control.centered or not (control.anchors or control.fixed)


def _placed_unless_central(found: Pointed, point: Point) -> Pointed:
    box, center = found.match.box, found.match.center
    central = max(abs(point.x - center.x), abs(point.y - center.y)) <= _NEAR_CENTER * min(box.w, box.h) + 2
    return found if central else found.placed(point)


def _place(map: Map, label: str, frame: Frame, point: Point) -> Pointed | None:
    try:
        if map[label].role == "cells" and (cell := map.grid(label, frame).at(point)):
            box = map.cell(label, cell, frame)
            return Pointed(label, Match(label, box, box.center, 1), cell=cell)
        if map[label].role == "box" and (box := map.box(label, frame)).contains(point):
            small = box.w <= _BUTTON_SIZE[0] * frame.scale and box.h <= _BUTTON_SIZE[1] * frame.scale
            return Pointed(label, Match(label, box, box.center, 1)) if small else None
    except NotPlaced:
        return None
    return None


def _free_label(map: Map, stem: str, *, numbered: bool = False) -> str:
    taken = {label.casefold() for label in map}
    names = (f"{stem}-{number}" if number > 1 or numbered else stem for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _slug(frame: Frame, box: Box | None) -> str:
    lines = lines_of(frame, frame.clip(box.pad(2))) if box else []
    sure = " ".join(line.text or "" for line in lines if line.score >= _SURE_CAPTION)
    return "-".join(re.findall(r"[^\W_]{2,}", sure.lower())[:3])[:32]
