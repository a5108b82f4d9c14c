"""From the positions that the sieve leaves to one hit per object."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.sprite.comparison import Comparison, leeway_of
from opnb.vision.sprite.flat import flat_positions
from opnb.vision.sprite.scene import Scene
from opnb.vision.sprite.sieve import Sieve
from opnb.vision.sprite.template import Template
from opnb.vision.sprite.thinning import Thinning

_NEIGHBOURS = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy]
_FEW = 48
_MOST_SHARED = 0.3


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
        self._threshold = threshold
        self._leeway = leeway_of(threshold)

    def hits(self, scene: Scene) -> list[Hit]:
        """One per object that scores the threshold, best first."""
        if (known := scene.hits.get(self)) is None:
            scored = self._scored(scene) if self.template.fits(scene.pixels) else ()
            known = scene.hits[self] = one_per_object(
                (h for h in scored if h.score >= self._threshold), scene
            )
        return known

    def settle(self, pixels: Pixels, x: int, y: int, reach: int = 4) -> Hit:
        """Slide from a position to the best aligned one within `reach`, and score that."""
        distances = _Distances(self.template, pixels)
        for _ in range(reach):
            best = min([(x, y)] + [(x + dx, y + dy) for dx, dy in _NEIGHBOURS], key=distances.__getitem__)
            if best == (x, y):
                break
            x, y = best
        return self._hit(pixels, x, y, distances[x, y])

    @functools.cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.comparison, self._leeway)

    @functools.cached_property
    def _thinning(self) -> Thinning:
        return Thinning(self.comparison, self._leeway)

    def _scored(self, scene: Scene) -> Iterator[Hit]:
        pixels = scene.pixels
        if self.comparison.flat and self.template.mask.all():
            tolerance = (self.comparison.tint_limit + 2) * max(1, self._leeway)
            return (self.settle(pixels, x, y) for x, y in flat_positions(self.template, pixels, tolerance))
        xs, ys = self._sieve.positions(scene)
        if len(xs) > _FEW:
            xs, ys = self._thinning.thin(pixels, xs, ys)
        distances = _Distances(self.template, pixels)
        spots = list(zip(xs.tolist(), ys.tolist(), strict=True))
        most = self._thinning.most_distance
        close = {spot: distance for spot in spots if (distance := distances[spot]) <= most}
        return (
            self.settle(pixels, x, y) if distance else self._hit(pixels, x, y, 0)
            for (x, y), distance in close.items()
            if not distance
            or all(close.get((x + dx, y + dy), math.inf) >= distance for dx, dy in _NEIGHBOURS)
        )

    def _hit(self, pixels: Pixels, x: int, y: int, distance: float) -> Hit:
        return Hit(self.comparison.score(pixels, x, y, exact=distance == 0), x, y, self.comparison)


class _Distances(dict[tuple[int, int], float]):
    """The template's distance at each position, worked out when first asked for."""

    def __init__(self, template: Template, pixels: Pixels) -> None:
        self._template, self._pixels = template, pixels
        self._last_x, self._last_y = pixels.shape[1] - template.width, pixels.shape[0] - template.height

    def __missing__(self, spot: tuple[int, int]) -> float:
        x, y = spot
        inside = 0 <= x <= self._last_x and 0 <= y <= self._last_y
        self[spot] = distance = self._template.distance(self._pixels, x, y) if inside else math.inf
        return distance


def one_per_object(hits: Iterable[Hit], scene: Scene) -> list[Hit]:
    """The hits, best first and in reading order among equals, less those that lie on a better one."""
    ranked = sorted(hits, key=lambda hit: (-hit.score, hit.y, hit.x))
    if len(ranked) < 2:
        return ranked
    taken = np.zeros(scene.pixels.shape[:2], np.uint8)
    kept = []
    for hit in ranked:
        template = hit.comparison.template
        under = template.patch(taken, hit.x, hit.y)
        if cv2.countNonZero(under & template.mask_bytes) <= _MOST_SHARED * template.area:
            under |= template.mask_bytes
            kept.append(hit)
    return kept
