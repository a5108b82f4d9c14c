"""Saying what a person pointed at in the map's terms, adding a sprite where the map has no word for it."""

import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.recorder.auto_cut import same_shape, unambiguous_sprite
from opnb.macro.recorder.effects import countable, lines_of
from opnb.macro.recorder.gestures import Rest
from opnb.vision.grid import Grid
from opnb.vision.map import Map
from opnb.vision.region import NotPlaced, Region
from opnb.vision.sprite import Sprite

_BUTTON_SIZE = (240, 80)
_SURE_CAPTION = 0.8


class Named(NamedTuple):
    """A label, and which of its matches or cells was meant. `copies` is how many matches it had."""

    label: str
    match: Match
    copies: int = 1
    cell: tuple[int, int] | None = None


def known_name(map: Map, frame: Frame, point: Point) -> Named | None:
    """The smallest object that the map finds under the point, or else a grid's cell or a small region."""
    found = [
        Named(label, match, len(matches))
        for label, matches in map.find_all(frame, countable(map)).items()
        for match in matches
        if match.box.contains(point)
    ]
    places = (_place(map, label, frame, point) for label in list(map))
    return min(found or filter(None, places), key=lambda named: named.match.box.area, default=None)


def new_name(map: Map, frame: Frame, point: Point, rests: Sequence[Rest]) -> Named | None:
    """Cut what is under the point into the map, if it can be told from everything else."""
    if (cut := unambiguous_sprite(frame, point)) is None:
        return None
    sprite, box = cut
    # At playback the pointer is elsewhere, so the thing must be known as it looked before it was hovered.
    unhovered = next((rest.frame for rest in reversed(rests) if not box.contains(rest.point)), None)
    if unhovered and same_shape(frame, unhovered, box) and sprite.score_at(unhovered, box) < sprite.threshold:
        sprite = sprite.with_variant(Sprite.cut(unhovered, box))
    stem = _caption(frame, box)
    names = (f"{stem or 'sprite'}-{n}" if n > 1 or not stem else stem for n in count(1))
    label = next(name for name in names if name.casefold() not in {known.casefold() for known in map})
    map.frames.add(frame)
    map.set(label, sprite, frame=frame)
    return known_name(map, frame, point)


def _place(map: Map, label: str, frame: Frame, point: Point) -> Named | None:
    try:
        if isinstance(map[label], Grid) and (cell := map.grid(label, frame).at(point)):
            box = map.cell(label, cell, frame)
            return Named(label, Match(label, box, box.center, 1), cell=cell)
        if isinstance(map[label], Region) and (box := map.box(label, frame)).contains(point):
            small = box.w <= _BUTTON_SIZE[0] * frame.scale and box.h <= _BUTTON_SIZE[1] * frame.scale
            return Named(label, Match(label, box, box.center, 1)) if small else None
    except NotPlaced:
        return None
    return None


def _caption(frame: Frame, box: Box) -> str:
    sure = " ".join(line.text or "" for line in lines_of(frame, box) if line.score >= _SURE_CAPTION)
    return "-".join(re.findall(r"[^\W_]{2,}", sure.lower())[:3])[:32]
