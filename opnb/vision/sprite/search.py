"""From the positions that the sieve leaves to one hit per object."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import depth
from opnb.vision.sprite.candidates import Thinning
from opnb.vision.sprite.comparison import Comparison, leeway_of
from opnb.vision.sprite.correlation import troughs
from opnb.vision.sprite.disambiguate import Rivals
from opnb.vision.sprite.flat import flat_positions
from opnb.vision.sprite.prefilter import Sieve
from opnb.vision.sprite.prefilter_pass import Indices, sifted
from opnb.vision.sprite.search_area import Scene
from opnb.vision.sprite.template import Template

_AROUND = [(dx, dy) for dy in (0, -1, 1) for dx in (0, -1, 1)]
_SLIDE = 16
_CROWD = 2000
_AT_ONCE = 32
_MOST_TIES = 128
_MOST_KEPT = 4_000_000
_MOST_SHARED = 0.3
_REDRAWN = 0.95
"""Art that was drawn afresh at another scale scores less than this."""


class Hit(NamedTuple):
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
        self._leeway = leeway_of(threshold)
        self._overlap = functools.lru_cache(1024)(functools.partial(_overlap, self.template, self.template))
        # Positions this close are the same object.
        self._reach = max(
            1, round(min(3 * self.template.grain, 0.5 * float(depth(self.template.mask).max())))
        )

    def hits(self, scene: Scene) -> list[Hit]:
        """One per object that scores the threshold, best first."""
        if (known := scene.hits.get(self)) is None:
            Search.together([self], scene)
            known = scene.hits[self]
        return known

    @staticmethod
    def together(searches: Iterable["Search"], scene: Scene) -> None:
        """Work out the hits of several searches, which is quicker than one by one."""
        by_grid: dict[tuple[int, int], list[Search]] = {}
        for search in searches:
            if search in scene.hits:
                continue
            if not search.template.fits(scene.pixels):
                scene.hits[search] = []
            elif search.comparison.flat and search.template.mask.all():
                search._keep(scene, search._flat(scene.pixels))
            else:
                by_grid.setdefault((search._sieve.stride, search._sieve.cell), []).append(search)
        for alike in by_grid.values():
            for start in range(0, len(alike), _AT_ONCE):
                batch = alike[start : start + _AT_ONCE]
                for number, positions in sifted([search._sieve for search in batch], scene):
                    batch[number]._keep(scene, batch[number]._scored(scene.pixels, positions))

    def settle(self, pixels: Pixels, x: int, y: int, reach: int = _SLIDE) -> Hit:
        """Slide from a position to the best aligned one within `reach`, and score that."""
        distances = _Distances(self.template, pixels)
        x, y = distances.lowest_near(x, y, reach)
        return self._hit(pixels, x, y, distances[x, y])

    @functools.cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.comparison, self._leeway)

    @functools.cached_property
    def _thinning(self) -> Thinning:
        return Thinning(self.comparison, self._leeway)

    @functools.cached_property
    def _rivals(self) -> Rivals:
        return Rivals(self.template, self._image)

    def _keep(self, scene: Scene, scored: Iterable[Hit]) -> None:
        hits = one_per_object([hit for hit in scored if hit.score >= self._threshold])
        if self.template.rescaled and self._leeway <= 1 and len(hits) > 1 and hits[0].score < _REDRAWN:
            beaten = self._rivals.beaten(scene.pixels, [(hit.x, hit.y) for hit in hits])
            hits = [hit for hit, lost in zip(hits, beaten, strict=True) if not lost]
        scene.hits[self] = hits

    def _flat(self, pixels: Pixels) -> Iterator[Hit]:
        tolerance = (self.comparison.tint_limit + 2) * max(1, self._leeway)
        return (self.settle(pixels, x, y) for x, y in flat_positions(self.template, pixels, tolerance))

    def _scored(self, pixels: Pixels, positions: Indices) -> Iterator[Hit]:
        if self._leeway > 1 and len(positions) > max(_CROWD, pixels.size // 192):
            # A low threshold rules out little, and scoring all that is left would take minutes.
            positions = positions[troughs(self.template, pixels).take(positions)]
        return self._verified(pixels, self._thinning.ranked(pixels, positions))

    def _verified(self, pixels: Pixels, ranked: list[int]) -> Iterator[Hit]:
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
                if sum(shares) > _MOST_SHARED or not self._thinning.admits(pixels, x, y):
                    continue
            if (spot := distances.lowest_near(x, y, _SLIDE)) in scored:
                continue
            scored.add(spot)
            # Along a line or an edge, a plain sprite meets the same pixels again and again.
            seen = self._surroundings(pixels, *spot) if distances[spot] else b""
            if seen not in failed:
                yield (hit := self._hit(pixels, *spot, distances[spot], self._leeway))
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

    def _hit(self, pixels: Pixels, x: int, y: int, distance: float, leeway: float = math.inf) -> Hit:
        return Hit(self.comparison.score(pixels, x, y, distance == 0, leeway), x, y, self.comparison)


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


def one_per_object(hits: Iterable[Hit]) -> list[Hit]:
    """The hits, best first and in reading order among equals, less those that lie on a better one."""
    return apart(sorted(hits, key=lambda hit: (-hit.score, hit.y, hit.x)))


def apart(ranked: list[Hit]) -> list[Hit]:
    """The hits that do not lie on an earlier one."""
    if len(ranked) < 2:
        return ranked
    kept: list[Hit] = []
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
        self._by_square: dict[tuple[int, int], list[Hit]] = {}

    def add(self, hit: Hit) -> None:
        side = self._side
        column, row = (hit.x - side) // (2 * side), (hit.y - side) // (2 * side)
        for square in (column, row), (column + 1, row), (column, row + 1), (column + 1, row + 1):
            self._by_square.setdefault(square, []).append(hit)

    def near(self, x: int, y: int) -> list[Hit]:
        side = self._side
        hits = self._by_square.get((x // (2 * side), y // (2 * side)))
        return [hit for hit in hits if abs(hit.x - x) < side > abs(hit.y - y)] if hits else []


def _shared(hit: Hit, other: Hit) -> float:
    return _overlap(hit.comparison.template, other.comparison.template, other.x - hit.x, other.y - hit.y)


def _overlap(ours: Template, theirs: Template, dx: int, dy: int) -> float:
    """How much of the smaller of two templates lies under the other, when theirs is that far from ours."""
    mine, its = ours.body[max(0, dy) :, max(0, dx) :], theirs.body[max(0, -dy) :, max(0, -dx) :]
    height, width = map(min, mine.shape, its.shape)
    return np.count_nonzero(mine[:height, :width] & its[:height, :width]) / min(ours.bulk, theirs.bulk)
