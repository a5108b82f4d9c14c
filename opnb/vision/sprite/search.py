"""From the positions that the prefilter leaves to one hit per object."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import depth
from opnb.vision.sprite.candidates import CandidateRanker
from opnb.vision.sprite.comparison import Comparison, fault_limit_of
from opnb.vision.sprite.correlation import local_minima
from opnb.vision.sprite.disambiguate import Disambiguator
from opnb.vision.sprite.flat import flat_positions
from opnb.vision.sprite.prefilter import Indices, Prefilter, prefiltered
from opnb.vision.sprite.search_area import SearchArea
from opnb.vision.sprite.template import Template

_AROUND = [(dx, dy) for dy in (0, -1, 1) for dx in (0, -1, 1)]
_SLIDE = 16
_MANY_POSITIONS = 2000
_BATCH_SIZE = 32
_MOST_TIES = 128
_MOST_KEPT = 4_000_000
_MOST_SHARED = 0.3
_REDRAWN = 0.95
"""Art that was drawn afresh at another scale scores less than this."""


class SpriteHit(NamedTuple):
    score: float
    x: int
    y: int
    comparison: Comparison


class Search:
    """One image of a sprite, at one size and one threshold."""

    def __init__(self, image: Pixels, factor: float, threshold: float) -> None:
        self.template = Template(image, factor)
        self.comparison = Comparison(self.template)
        self._image, self._threshold = image, threshold
        self._fault_limit = fault_limit_of(threshold)
        self._known_hits: WeakKeyDictionary[SearchArea, list[SpriteHit]] = WeakKeyDictionary()
        self._overlap = functools.lru_cache(1024)(functools.partial(_overlap, self.template, self.template))
        # Positions this close are the same object.
        self._reach = max(
            1, round(min(3 * self.template.grain, 0.5 * float(depth(self.template.mask).max())))
        )

    def hits(self, area: SearchArea) -> list[SpriteHit]:
        """One hit for each object that scores the threshold, best first."""
        if (known := self._known_hits.get(area)) is None:
            Search.together([self], area)
            known = self._known_hits[area]
        return known

    @staticmethod
    def together(searches: Iterable["Search"], area: SearchArea) -> None:
        """Work out the hits of several searches, which is quicker than one by one."""
        by_grid: dict[tuple[int, int], list[Search]] = {}
        for search in searches:
            if area in search._known_hits:
                continue
            if not search.template.fits(area.pixels):
                search._known_hits[area] = []
            elif search.comparison.flat and search.template.mask.all():
                search._keep(area, search._flat(area.pixels))
            else:
                by_grid.setdefault((search._prefilter.stride, search._prefilter.cell), []).append(search)
        for alike in by_grid.values():
            for start in range(0, len(alike), _BATCH_SIZE):
                batch = alike[start : start + _BATCH_SIZE]
                for number, positions in prefiltered([search._prefilter for search in batch], area):
                    batch[number]._keep(area, batch[number]._scored(area.pixels, positions))

    def settle(self, pixels: Pixels, x: int, y: int, reach: int = _SLIDE) -> SpriteHit:
        """Slide from a position to the best aligned one within `reach`, and score that."""
        distances = _Distances(self.template, pixels)
        x, y = distances.lowest_near(x, y, reach)
        return self._hit(pixels, x, y, distances[x, y])

    @functools.cached_property
    def _prefilter(self) -> Prefilter:
        return Prefilter(self.comparison, self._fault_limit)

    @functools.cached_property
    def _ranker(self) -> CandidateRanker:
        return CandidateRanker(self.comparison, self._fault_limit)

    @functools.cached_property
    def _disambiguator(self) -> Disambiguator:
        return Disambiguator(self.template, self._image)

    def _keep(self, area: SearchArea, scored: Iterable[SpriteHit]) -> None:
        hits = one_per_object([hit for hit in scored if hit.score >= self._threshold])
        if self.template.rescaled and self._fault_limit <= 1 and len(hits) > 1 and hits[0].score < _REDRAWN:
            rejected = self._disambiguator.rejected(area.pixels, [(hit.x, hit.y) for hit in hits])
            hits = [hit for hit, lost in zip(hits, rejected, strict=True) if not lost]
        self._known_hits[area] = hits

    def _flat(self, pixels: Pixels) -> Iterator[SpriteHit]:
        tolerance = (self.comparison.tint_limit + 2) * max(1, self._fault_limit)
        return (self.settle(pixels, x, y) for x, y in flat_positions(self.template, pixels, tolerance))

    def _scored(self, pixels: Pixels, positions: Indices) -> Iterator[SpriteHit]:
        if self._fault_limit > 1 and len(positions) > max(_MANY_POSITIONS, pixels.size // 192):
            # A low threshold rules out little, and scoring all that is left would take minutes.
            positions = positions[local_minima(self.template, pixels).take(positions)]
        return self._verified(pixels, self._ranker.ranked(pixels, positions))

    def _verified(self, pixels: Pixels, ranked: list[int]) -> Iterator[SpriteHit]:
        """Score the likeliest of each cluster of positions."""
        (height, width, _), reach = pixels.shape, self._reach
        distances = _Distances(self.template, pixels)
        # A bit for each position of each row, with a margin of `reach` all round.
        passed, side = [0] * (height + 2 * reach), 2 * reach + 1
        scored, ties = set(), 0
        failed: set[bytes] = set()
        perfect = _Neighbours(max(self.template.mask.shape))
        for key in ranked:
            y, x = divmod(position := key & 0xFFFFFFFF, width)
            if passed[y + reach] >> x + reach & 1:
                # Along a line the samples tie, and the first of the cluster can slide past an exact copy.
                ties += key == position
                if key != position or ties > _MOST_TIES or perfect.near(x, y) or distances[x, y]:
                    continue
            cluster = (1 << side) - 1 << x
            for row in range(y, y + side):
                passed[row] |= cluster
            if key != position or distances[x, y]:
                # Whatever lies on a perfect copy would lose to it.
                shares = [self._overlap(x - hit.x, y - hit.y) for hit in perfect.near(x, y)]
                if sum(shares) > _MOST_SHARED or not self._ranker.admits(pixels, x, y):
                    continue
            if (spot := distances.lowest_near(x, y, _SLIDE)) in scored:
                continue
            scored.add(spot)
            # Along a line or an edge, a plain sprite meets the same pixels again and again.
            seen = self._surroundings(pixels, *spot) if distances[spot] else b""
            if seen not in failed:
                yield (hit := self._hit(pixels, *spot, distances[spot], self._fault_limit))
                if hit.score == 1:
                    perfect.add(hit)
                elif seen and hit.score < self._threshold and len(failed) * len(seen) < _MOST_KEPT:
                    failed.add(seen)

    def _surroundings(self, pixels: Pixels, x: int, y: int) -> bytes:
        """All that a score there depends on."""
        reach = self.comparison.reach
        left, top = min(x, reach), min(y, reach)
        near = pixels[y - top : y + self.template.height + reach, x - left : x + self.template.width + reach]
        return repr((left, top, near.shape)).encode() + near.tobytes()

    def _hit(
        self, pixels: Pixels, x: int, y: int, distance: float, fault_limit: float = math.inf
    ) -> SpriteHit:
        return SpriteHit(
            self.comparison.score(pixels, x, y, distance == 0, fault_limit), x, y, self.comparison
        )


class _Distances(dict[tuple[int, int], float]):
    """The template's distance at each position, worked out when first asked for."""

    def __init__(self, template: Template, pixels: Pixels) -> None:
        self._template, self._pixels = template, pixels
        self._last_x, self._last_y = pixels.shape[1] - template.width, pixels.shape[0] - template.height

    def lowest_near(self, x: int, y: int, steps: int) -> tuple[int, int]:
        spot = x, y
        for _ in range(steps):
            x, y = spot
            if not self[spot] or (
                spot := min([(x + dx, y + dy) for dx, dy in _AROUND], key=self.__getitem__)
            ) == (x, y):
                break
        return spot

    def __missing__(self, spot: tuple[int, int]) -> float:
        x, y = spot
        inside = 0 <= x <= self._last_x and 0 <= y <= self._last_y
        self[spot] = distance = self._template.distance(self._pixels, x, y) if inside else math.inf
        return distance


def one_per_object(hits: Iterable[SpriteHit]) -> list[SpriteHit]:
    """The hits, best first and in reading order among equals, less those that lie on a better one."""
    return apart(sorted(hits, key=lambda hit: (-hit.score, hit.y, hit.x)))


def apart(ranked: list[SpriteHit]) -> list[SpriteHit]:
    """The hits that do not lie on an earlier one."""
    if len(ranked) < 2:
        return ranked
    kept: list[SpriteHit] = []
    neighbours = _Neighbours(max([max(hit.comparison.template.mask.shape) for hit in ranked], default=1))
    for hit in ranked:
        nearby = neighbours.near(hit.x, hit.y)
        if not nearby or sum(_shared(hit, other) for other in nearby) <= _MOST_SHARED:
            neighbours.add(hit)
            kept.append(hit)
    return kept


class _Neighbours:
    """Hits, looked up by any position less than `side` from them."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._by_square: dict[tuple[int, int], list[SpriteHit]] = {}

    def add(self, hit: SpriteHit) -> None:
        side = self._side
        column, row = (hit.x - side) // (2 * side), (hit.y - side) // (2 * side)
        for square in (column, row), (column + 1, row), (column, row + 1), (column + 1, row + 1):
            self._by_square.setdefault(square, []).append(hit)

    def near(self, x: int, y: int) -> list[SpriteHit]:
        side = self._side
        hits = self._by_square.get((x // (2 * side), y // (2 * side)))
        return [hit for hit in hits if abs(hit.x - x) < side > abs(hit.y - y)] if hits else []


def _shared(hit: SpriteHit, other: SpriteHit) -> float:
    return _overlap(hit.comparison.template, other.comparison.template, other.x - hit.x, other.y - hit.y)


def _overlap(ours: Template, theirs: Template, dx: int, dy: int) -> float:
    """How much of the smaller of two templates lies under the other, when theirs is that far from ours."""
    mine, its = ours.footprint[max(0, dy) :, max(0, dx) :], theirs.footprint[max(0, -dy) :, max(0, -dx) :]
    height, width = map(min, mine.shape, its.shape)
    return np.count_nonzero(mine[:height, :width] & its[:height, :width]) / min(
        ours.footprint_area, theirs.footprint_area
    )
