"""A button changes its look under the pointer, so a macro's own click can hide it from the next step.

Where the last target still has its shape but no longer matches, the pointer goes back to where it was.
"""

import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.conditions import Condition
from opnb.macro.runtime.frame_cache import Eyes, same_in
from opnb.surfaces.surface import Surface

_RIM = 2
_STRONG_EDGE, _FAINT_EDGE = 24, 8
_LEAST_EDGES_KEPT = 0.85
_LEAST_CORRELATION = 0.6
_STILL_SECONDS = 0.12
_FADE_SECONDS = 0.6
"""The longest that a hover effect gets to fade."""


@dataclass(frozen=True)
class _Rest:
    """The pointer lies at `point`, on a match that looked like `look` while the pointer was at `away`."""

    label: str
    box: Box
    look: Pixels
    point: Point
    away: Point
    among: tuple[str | Box | None, int]
    """The region that was searched, and how many matches it had."""


# The pointer stays where it is from one run to the next.
_rests: WeakKeyDictionary[Surface, _Rest] = WeakKeyDictionary()


def note(eyes: Eyes, match: Match, point: Point, region: str | Box | None) -> None:
    """The pointer is about to go to `point`, on or beside `match`, which was found in `region`."""
    surface, frame = eyes.surface, eyes.now.frame
    box, last = frame.clip(match.box.pad(_RIM)), _rests.get(surface)
    places = (surface.pointer, last and last.away, Point(1, 1))
    away = next((place for place in places if place and not box.contains(place)), None)
    if away and box.contains(point):
        among = region, len(eyes.find(match.label, region))
        _rests[surface] = _Rest(match.label, box, frame.pixels[box.slices].copy(), point, away, among)


def hides(eyes: Eyes, label: str, region: str | Box | None = None) -> bool:
    """Whether the resting pointer may be all that keeps a copy of `label` from matching."""
    surface, frame = eyes.surface, eyes.now.frame
    rest = _rests.get(surface)
    if not rest or rest.label != label or rest.point != surface.pointer:
        return False
    if rest.box.clip(frame.box) != rest.box or not frame.box.contains(rest.away):
        return False
    return not _matches(eyes, rest, region) and _same_shape(rest, frame)


def hides_from(eyes: Eyes, condition: Condition) -> bool:
    return any(hides(eyes, *sought) for sought in sought_by(condition))


def sought_by(condition: Condition) -> list[tuple[str, str | Box | None]]:
    """The labels whose matches decide a condition, each with its region."""
    leaves = (vars(leaf) for leaf in condition.leaves)
    return [(leaf["label"], leaf["region"]) for leaf in leaves if leaf.get("label")]


def uncover_target(eyes: Eyes, label: str, region: str | Box | None = None) -> None:
    """As `uncover`, but with as many matches as before to choose from, it does not look for one more."""
    rest = _rests.get(eyes.surface)
    if rest and rest.label == label and rest.among != (region, len(eyes.find(label, region))):
        uncover(eyes, label, region)


def uncover(eyes: Eyes, label: str, region: str | Box | None = None) -> None:
    """If the pointer hides `label`, move it off, and wait for the hover effect to fade."""
    if not hides(eyes, label, region) or eyes.surface.held:
        return
    eyes.look()
    if not hides(eyes, label, region):
        return
    rest = _rests.pop(eyes.surface)
    eyes.surface.move(*rest.away)
    eyes.blink()
    frame, changed_at = eyes.look(), time.monotonic()
    end = changed_at + _FADE_SECONDS
    while not _matches(eyes, rest, region):
        if (left := min(end, changed_at + _STILL_SECONDS) - time.monotonic()) <= 0:
            return
        if not same_in(rest.box, frame, frame := eyes.next(left)):
            changed_at = time.monotonic()


def _matches(eyes: Eyes, rest: _Rest, region: str | Box | None) -> bool:
    return any(match.box.contains(rest.point) for match in eyes.find(rest.label, region))


def _same_shape(rest: _Rest, frame: Frame) -> bool:
    """Whether the box has its old edges in other colours."""
    look = frame.pixels[rest.box.slices]
    if np.array_equal(look, rest.look):
        return False
    before, now = edge_strength(rest.look), edge_strength(look)
    kept = now[before >= _STRONG_EDGE] >= _FAINT_EDGE
    if not kept.size or kept.mean() < _LEAST_EDGES_KEPT:
        return False
    # Roots, since a new face colour makes a faint border as strong as the caption.
    one, other = (np.sqrt(edges, dtype=np.float32) for edges in (before, now))
    return bool(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item() >= _LEAST_CORRELATION)


def edge_strength(pixels: Pixels) -> Pixels:
    """How much the colour changes round each pixel, in the channel that changes most."""
    red, green, blue = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    return np.asarray(np.maximum(np.maximum(red, green), blue), np.uint8)
