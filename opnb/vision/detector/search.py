"""One detector's candidates in one frame. All the detectors that look at a frame share its features."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.detector.boxes import areas, as_rows, shared
from opnb.vision.detector.exemplars import Exemplars, describe
from opnb.vision.detector.learning import Fitted
from opnb.vision.detector.networks import STRIDE, FeatureMaps, feature_maps
from opnb.vision.detector.palette import center_of
from opnb.vision.detector.tiles import resized
from opnb.vision.detector.weights import Floats

_LEAST_PROPOSED = 0.3
_FIRST_STAGE_WEIGHT = 0.3
_OVERLAP_DISCOUNT = 0.25
_CONTEXT = 96
"""How far round a region the network looks, in its own pixels."""
_LARGEST_PASS = 4096 * 2304


class Candidate(NamedTuple):
    box: Box
    center: Point
    score: float
    descriptor: Floats


class _Pass(NamedTuple):
    pixels: Pixels
    maps: FeatureMaps


_lock = threading.Lock()
# Features are large, so only those of the newest frames are kept. Candidates last as long as their frame.
_passes: WeakKeyDictionary[Frame, dict[tuple[float, Box], _Pass]] = WeakKeyDictionary()
_found: WeakKeyDictionary[Frame, WeakKeyDictionary[Fitted, dict[Box, list[Candidate]]]] = WeakKeyDictionary()
_FRAMES_KEPT = 2


def candidates(fitted: Fitted, frame: Frame, region: Box) -> list[Candidate]:
    """Those whose center is in `region`, best first."""
    with _lock:
        known = _found.setdefault(frame, WeakKeyDictionary()).setdefault(fitted, {})
    if region not in known:
        known[region] = _search(fitted, frame, region)
    return known[region]


@lru_cache(maxsize=64)
def contest(own: Exemplars, rival: Exemplars) -> Exemplars:
    return own.against(rival)


def _search(fitted: Fitted, frame: Frame, region: Box) -> list[Candidate]:
    factor = fitted.zoom / frame.scale
    area = _with_context(region, frame, factor)
    factor = min(factor, (_LARGEST_PASS / area.area) ** 0.5)
    pixels, maps = _shared_pass(frame, area, factor)
    placed = []
    for heat, row in zip(*fitted.head.propose(maps, _LEAST_PROPOSED), strict=True):
        x, y, w, h = (row / factor).tolist()
        box = Box.of((area.x + x, area.y + y, max(1, w), max(1, h))).clip(frame.box)
        if box and region.contains(center := center_of(frame, box, fitted.palette)):
            placed.append((box, center, float(heat), row))
    descriptors = describe([(pixels, row) for *_, row in placed], fitted.palette)
    found = [
        Candidate(box, center, heat**_FIRST_STAGE_WEIGHT * likeness ** (1 - _FIRST_STAGE_WEIGHT), descriptor)
        for (box, center, heat, _), descriptor, likeness in zip(
            placed, descriptors, fitted.exemplars.score(descriptors).tolist(), strict=True
        )
    ]
    return _best_first(_discounted(_best_first(found)))


def _best_first(found: Iterable[Candidate]) -> list[Candidate]:
    return sorted(found, key=lambda candidate: -candidate.score)


def _discounted(found: Sequence[Candidate]) -> Iterator[Candidate]:
    """One in the boxes of better ones needs more evidence: it may be a second match of an object."""
    boxes = as_rows(each.box for each in found)
    better = np.tril(shared(boxes, boxes), -1) * [each.score > 0.5 for each in found]
    for each, covered in zip(found, np.minimum(better.sum(1) / areas(boxes), 1).tolist(), strict=True):
        yield each._replace(score=each.score * (1 - _OVERLAP_DISCOUNT * covered))


def _with_context(region: Box, frame: Frame, factor: float) -> Box:
    """The part of the frame to run the network on. Its cells lie where those of the whole frame would."""
    area, grid = frame.clip(region.pad(round(_CONTEXT / factor))), max(1, round(2 * STRIDE / factor))
    if area.area > frame.box.area / 2:
        return frame.box
    return area.union(Box(area.x // grid * grid, area.y // grid * grid, 1, 1))


def _shared_pass(frame: Frame, area: Box, factor: float) -> _Pass:
    with _lock:
        passes = _passes.setdefault(frame, {})
        for old in [other for other in _passes if other is not frame][: 1 - _FRAMES_KEPT]:
            del _passes[old]
    if (factor, area) not in passes:
        pixels = resized(np.ascontiguousarray(frame.pixels[area.slices]), factor)
        passes[factor, area] = _Pass(pixels, feature_maps(pixels))
    return passes[factor, area]
