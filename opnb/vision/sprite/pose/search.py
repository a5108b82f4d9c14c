"""From proposed poses to one hit for each object."""

import cmath
import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.vision.blobs import Mask, click_point
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.comparison import score_of
from opnb.vision.sprite.images import Floats, resize
from opnb.vision.sprite.pose.alignment import PoseAligner
from opnb.vision.sprite.pose.edges import EdgeMap, cell_of, smoothed
from opnb.vision.sprite.pose.look import Drawing, Look, without_plain_ground
from opnb.vision.sprite.pose.proposals import Poses, Proposer, distinct
from opnb.vision.sprite.pose.verification import Verifier
from opnb.vision.sprite.search_area import SearchArea

_SIZE_STEP = 1.14
_COARSE_SIDE = 10.5
"""Poses are proposed on a frame that is reduced for as long as the object stays this large."""
_LEAST_SIDE = 7
_COMPARED_SIDE, _BENT_SIDE = 128, 24
"""The most detail at which an object is compared: a rigid one, and one that changes posture."""
_PROPOSED = 32
_COARSE_POINTS, _FINE_POINTS = 128, 600
_LIKELY, _HOPELESS = 0.12, 0.6
_MOST_FAILURES, _MOST_UNLIKELY = 24, 3
_MOST_SHARED = 0.5
_SLACK = 1.07
_PREPARED = 64


class PoseHit(NamedTuple):
    look: Look
    place: complex
    turn: complex
    score: float
    center: complex
    """A point on the part that shows, in the look's coordinates."""
    reason: str = ""

    def match(self, label: str, origin: Box, ratio: float, text: str | None = None) -> Match:
        """`origin` is the searched box, and `ratio` the size that the object has at a scale of 1."""
        place, look, turn = self.place + complex(origin.x, origin.y), self.look, self.turn
        width = round(abs(turn.real) * look.width + abs(turn.imag) * look.height)
        height = round(abs(turn.imag) * look.width + abs(turn.real) * look.height)
        box = Box.of((place.real - width / 2, place.imag - height / 2, max(1, width), max(1, height)))
        at = place + turn * self.center
        center = Point(
            min(max(math.floor(at.real), origin.x), origin.right - 1),
            min(max(math.floor(at.imag), origin.y), origin.bottom - 1),
        )
        angle = math.degrees(cmath.phase(turn))
        angle = 0.0 if abs(angle) < 1 else round(angle % 360, 1)
        return Match(label, box, center, self.score, text, angle, round(abs(turn) / ratio, 3), look.mirrored)

    def holds(self, points: Floats) -> Mask:
        """Which points of the frame lie on the object."""
        at = (points - self.place) / self.turn + self.look.middle
        mask = self.look.filled
        xs, ys = np.floor(at.real).astype(np.intp), np.floor(at.imag).astype(np.intp)
        inside = (xs >= 0) & (xs < mask.shape[1]) & (ys >= 0) & (ys < mask.shape[0])
        return np.asarray(inside & mask.take(ys * mask.shape[1] + xs, mode="clip"))

    def lies_on(self, other: "PoseHit") -> bool:
        if abs(self.place - other.place) > sum(abs(hit.turn * hit.look.middle) for hit in (self, other)):
            return False
        small, large = sorted((self, other), key=lambda hit: abs(hit.turn))
        return bool(large.holds(small.place + small.turn * small.look.samples).mean() > _MOST_SHARED)


class PoseSearch:
    """`ratio` is always the frame's scale over the sprite's."""

    def __init__(self, images: Sequence[Pixels], threshold: float, allowed: Allowances) -> None:
        self.threshold, self._allowed = threshold, allowed
        if allowed.rotation or allowed.scale:
            images = [without_plain_ground(image) for image in images]
        elif allowed.recolor:
            # A theme may change the ground and leave the object as it was.
            figures = ((without_plain_ground(image), image) for image in images)
            images = [*images, *(figure for figure, image in figures if figure is not image)]
        self.looks = [Look(image, flip) for flip in (False, True)[: 1 + allowed.mirror] for image in images]
        self._proposers = functools.lru_cache(4)(self._prepare)
        self._aligner = functools.lru_cache(_PREPARED)(lambda drawing, n: PoseAligner(drawing, allowed, n))
        self._verifier = functools.lru_cache(_PREPARED)(lambda drawing: Verifier(drawing, allowed))
        self._known: WeakKeyDictionary[SearchArea, tuple[float, list[PoseHit]]] = WeakKeyDictionary()

    def tried(self, area: SearchArea, ratio: float, sure: Sequence[PoseHit] = ()) -> list[PoseHit]:
        """The best pose of each place that was compared, best first, away from the `sure` objects."""
        if (known := self._known.get(area)) and known[0] == ratio:
            return known[1]
        hits, misses = list(sure), list[PoseHit]()
        proposers = self._proposers(ratio)
        while proposers:
            before = len(hits)
            candidates, crowded = self._candidates(area, proposers, hits)
            self._verify(area, ratio, candidates, hits, len(sure), misses)
            proposers = crowded if len(hits) > before else []
        for miss in sorted(misses, key=lambda hit: -hit.score):
            if not any(miss.lies_on(hit) for hit in hits):
                hits.append(miss)
        tried = sorted(hits[len(sure) :], key=lambda hit: -hit.score)
        self._known[area] = ratio, tried
        return tried

    def _sizes(self, ratio: float) -> tuple[float, float]:
        least, most = self._allowed.scale or (1, 1)
        return least * ratio, most * ratio

    def _prepare(self, ratio: float) -> list[Proposer]:
        least, most = self._sizes(ratio)
        # With no angle to find, a finer level costs little and tells more apart.
        allowed = self._allowed
        coarse = _COARSE_SIDE * (1 if allowed.rotation or allowed.deform else 1.6 if allowed.scale else 2.4)
        proposers = []
        for look in self.looks:
            side = min(math.sqrt(look.visible.area), 2 * min(look.visible[2:]))
            smallest = max(least, _LEAST_SIDE / max(look.visible[2:]))
            if smallest > most:
                continue
            octaves = max(1, math.ceil(math.log2(most / smallest) - 0.2))
            for low, high in itertools.pairwise(np.geomspace(smallest, most, octaves + 1).tolist()):
                steps = max(1, round(math.log(high / low, _SIZE_STEP)))
                sizes = [low * (high / low) ** ((n + 0.5) / steps) for n in range(steps)]
                level = max(0, math.floor(2 * math.log2(low * side / coarse)))
                proposers.append(Proposer(look, sizes, level, self._allowed))
        return [each for each in proposers if each.usable]

    def _candidates(
        self, area: SearchArea, proposers: list[Proposer], taken: list[PoseHit]
    ) -> tuple[list[PoseHit], list[Proposer]]:
        """Rough poses, whose `score` is a cost, the likeliest first; and the proposers that have more."""
        found, crowded = [], []
        for proposer in proposers:
            cell, look = cell_of(proposer.level), proposer.drawing.look
            if min(area.pixels.shape[:2]) < 4 * cell:
                continue
            edges = EdgeMap.of(area, proposer.level, proposer.least_step)
            poses, more = proposer.propose(edges, _free(edges, cell, taken), _PROPOSED)
            crowded += [proposer] * more
            if len(poses.costs):
                poses = self._aligner(proposer.drawing, _COARSE_POINTS).aligned(edges.pixels, poses, 4)
                poses = distinct(poses.take(poses.costs.argsort()), 1.5, 0.12, _PROPOSED)
                found += [
                    PoseHit(look, place * cell, turn * cell, cost, look.center)
                    for place, turn, cost in zip(*(each.tolist() for each in poses), strict=True)
                ]
        return sorted(found, key=lambda hit: hit.score), crowded

    def _verify(
        self,
        area: SearchArea,
        ratio: float,
        candidates: list[PoseHit],
        hits: list[PoseHit],
        sure: int,
        misses: list[PoseHit],
    ) -> None:
        """Add to `hits` and `misses` until the candidates stop passing. The first `sure` hits stay."""
        failures = unlikely = 0
        patience = _MOST_UNLIKELY * (3 if self._allowed.cover else 1)
        costs: dict[int, float] = {}
        for candidate in candidates:
            cost = candidate.score
            if failures >= _MOST_FAILURES or unlikely >= patience or (misses and cost > _HOPELESS):
                return
            rivals = [n for n, hit in enumerate(hits) if candidate.lies_on(hit)]
            # A shape that is nearly symmetric fits nearly as well the wrong way round.
            if any(n < sure or cost > 1.25 * costs.get(n, 0) + 0.02 for n in rivals):
                continue
            hit = self.verified(area.pixels, candidate, ratio)
            rivals = [n for n, other in enumerate(hits) if hit.lies_on(other)]
            if hit.score < self.threshold:
                misses.append(hit)
                failures, unlikely = failures + 1, unlikely + (cost > _LIKELY)
            elif not rivals:
                costs[len(hits)], failures, unlikely = cost, 0, 0
                hits.append(hit)
            elif rivals[0] >= sure and hit.score > hits[rivals[0]].score:
                hits[rivals[0]] = hit
                costs[rivals[0]] = 0
            else:
                costs[rivals[0]] = 0

    def verified(self, pixels: Pixels, rough: PoseHit, ratio: float) -> PoseHit:
        """Align a pose at full detail, and score it."""
        look, (least, most) = rough.look, self._sizes(ratio)
        size = min(max(abs(rough.turn), least), most)
        detail = _BENT_SIDE if self._allowed.deform else _COMPARED_SIDE
        drawing = look.drawn(min(1, size, detail / math.sqrt(look.visible.area)))
        shrink = 1 if size < 1.2 * drawing.factor else drawing.factor / size
        reach = math.ceil(size * (abs(look.middle) + 8 / drawing.factor))
        height, width = pixels.shape[:2]
        around = Box.of((rough.place.real, rough.place.imag, 1, 1)).pad(reach).clip(Box(0, 0, width, height))
        if around is None:
            return rough._replace(score=0, reason="is outside the frame")
        corner = complex(around.x, around.y)
        near = smoothed(resize(pixels[around.slices].astype(np.float32), shrink))
        turn = rough.turn * size / abs(rough.turn)
        poses = Poses(*(np.array([each]) for each in ((rough.place - corner) * shrink, turn * shrink, 0)))
        poses = self._aligner(drawing, _FINE_POINTS).aligned(near, poses, 4)
        place, turn = complex(poses.places[0]) / shrink + corner, complex(poses.turns[0]) / shrink
        if not least / _SLACK <= abs(turn) <= most * _SLACK:
            return rough._replace(score=score_of(3), reason=f"is {abs(turn) / ratio:.2g} times the size")
        patch, beyond = _under(drawing, near, (place - corner) * shrink, turn * shrink)
        verdict = self._verifier(drawing).judge(patch, beyond)
        center = look.center
        if verdict.hidden is not None:
            x, y = click_point(drawing.body & ~verdict.hidden)
            center = complex(drawing.points(np.array(y * patch.shape[1] + x)))
        return PoseHit(look, place, turn, score_of(verdict.fault), center, verdict.reason)


def _under(drawing: Drawing, pixels: Floats, place: complex, turn: complex) -> tuple[Floats, Mask]:
    """The pixels under a pose on the drawing's grid, and which of those lie outside them."""
    step = turn / drawing.factor
    first = place + turn * complex(drawing.points(np.array(0))) - (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    size, inverse = drawing.alpha.shape[::-1], cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(
        pixels, matrix, size, flags=cv2.INTER_CUBIC | inverse, borderMode=cv2.BORDER_REPLICATE
    )
    inside = cv2.warpAffine(
        np.ones(pixels.shape[:2], np.uint8), matrix, size, flags=cv2.INTER_NEAREST | inverse
    )
    return patch, inside == 0


def _free(edges: EdgeMap, cell: float, taken: list[PoseHit]) -> Mask | None:
    """Which edges are not those of an object that was found."""
    if not taken:
        return None
    paper = np.ones((edges.height, edges.width), np.uint8)
    for hit in taken:
        outline = (hit.place + hit.turn * hit.look.outline) / cell
        cv2.fillConvexPoly(paper, np.column_stack([outline.real, outline.imag]).astype(np.int32), 0)
    return paper.view(bool).take(edges.spots)
