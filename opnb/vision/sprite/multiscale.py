"""Searching for all the images of a sprite, at each size that a frame's scale suggests."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opnb.core.errors import OutOfFrame
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.core.match import Match
from opnb.vision.finder import Matches
from opnb.vision.sprite.closest import closest
from opnb.vision.sprite.explanation import explain, is_recolored
from opnb.vision.sprite.images import to_rgba
from opnb.vision.sprite.scales import expected_factors, likely_factors, size_explains
from opnb.vision.sprite.search import Search, SpriteHit, apart, one_per_object
from opnb.vision.sprite.search_area import SearchArea
from opnb.vision.sprite.template import visible_size

Key = TypeVar("Key")
Value = TypeVar("Value")

_SIZES_KEPT = 8
_LOOKS_RESIZED = 2
_POOR_SCORE = 0.7


class MultiscaleSearch:
    """The searches of one sprite.

    `ratio` is always the frame's scale over the sprite's, and `box` the part of the frame to search.
    """

    def __init__(self, images: tuple[Pixels, ...], threshold: float) -> None:
        self.images = images
        self.threshold = threshold
        self._visible_sizes = [visible_size(image) for image in images]
        self._factors: dict[float, list[float]] = {}
        self._prepared: dict[tuple[int, float], Search] = {}

    def matches(self, label: str, frame: Frame, box: Box, ratio: float) -> Matches:
        hits = self._first_hits(SearchArea.of(frame, box), ratio)[1]
        return Matches([_match(label, hit, box) for hit in hits])

    def first_searches(self, area: SearchArea, ratio: float) -> list[Search]:
        """The searches that `matches` always runs, so that they can be batched with other sprites'."""
        return self._searches(self._expected(ratio)[0], area.pixels)

    def misses(self, label: str, frame: Frame, box: Box, ratio: float, count: int) -> Matches:
        area = SearchArea.of(frame, box)
        factor, hits = self._first_hits(area, ratio)
        factors = [factor] if hits else self._expected(ratio)
        searches = [search for each in factors for search in self._searches(each, area.pixels)]
        tried = [hit for search in searches for hit in closest(search, area.pixels, hits, count + 2)]
        failed = [hit for hit in tried if hit.score < self.threshold]
        if hits and factor != 1:
            # These pass by themselves, but another hit was more like the sprite.
            failed += [
                hit._replace(score=self.threshold - 0.01) for hit in tried if hit.score >= self.threshold
            ]
        # Among poor scores, a recoloured copy says more than a patch of ground that scores better.
        failed.sort(
            key=lambda hit: (
                hit.score < _POOR_SCORE and not is_recolored(hit.comparison, area.pixels, hit.x, hit.y),
                -hit.score,
            )
        )
        failed = apart(hits + failed)[len(hits) :]
        misses = Matches(
            _match(label, hit, box, explain(hit.comparison, area.pixels, hit.x, hit.y))
            for hit in failed[:count]
        )
        if not hits and (resized := self._resized_copy(label, frame, box, ratio)):
            misses.insert(0, resized)
        return Matches(misses[:count])

    def at_any_size(self, label: str, frame: Frame, box: Box, ratio: float) -> tuple[float, Matches] | None:
        area = SearchArea.of(frame, box)
        factor, hits = self._first_hits(area, ratio)
        candidates = (each for image in self.images for each, _ in likely_factors(image, area.pixels))
        while not hits and (candidate := next(candidates, None)):
            factor, hits = self._best_size(area, candidate)
        return (factor, Matches(_match(label, hit, box) for hit in hits)) if hits else None

    def _resized_copy(self, label: str, frame: Frame, box: Box, ratio: float) -> Match | None:
        """A copy that `resized` would find, as a miss that says so. Only likely places are searched."""
        for image in self.images[:_LOOKS_RESIZED]:
            for factors, place in likely_factors(image, frame.pixels[box.slices]):
                near = place.shift(box.x, box.y).clip(box) or box
                area = SearchArea(np.ascontiguousarray(frame.pixels[near.slices]))
                factor, hits = self._best_size(
                    area, [float(f"{each / ratio:.3g}") * ratio for each in factors]
                )
                if hits and size_explains(image, area.pixels, factor, ratio):
                    size = f"{factor / ratio:.3g}"
                    why = f"is {size} times the sprite's size: use sprite.resized({size}), or Map.fit"
                    # Its own score there would pass, so it is given the best that fails.
                    return _match(label, hits[0], near, why)._replace(score=self.threshold - 0.01)
        return None

    def _best_size(self, area: SearchArea, factors: list[float]) -> tuple[float, list[SpriteHit]]:
        tried = [(each, found) for each in factors if (found := self._hits(area, each))]
        # `max` keeps the first of equals, which is the simplest fraction.
        return max(tried, key=lambda pair: round(pair[1][0].score * 50), default=(1, []))

    def score_at(self, frame: Frame, place: PointLike | BoxLike, ratio: float) -> float:
        x, y = Box.of(place).center if len(place) == 4 else Point.of(place)
        if not frame.box.contains((x, y)):
            raise OutOfFrame(f"{tuple(place)} is outside the {frame.size[0]}x{frame.size[1]} frame.")
        best = 0.0
        for factor in self._expected(ratio):
            for search in self._searches(factor, frame.pixels):
                size = search.template.box_at(0, 0)
                near = frame.clip((x - size.w - 8, y - size.h - 8, 2 * size.w + 16, 2 * size.h + 16))
                area = SearchArea(np.ascontiguousarray(frame.pixels[near.slices]))
                hits = [*search.hits(area), *closest(search, area.pixels, [], 4)]
                under = (hit.score for hit in hits if _match("", hit, near).box.contains((x, y)))
                best = max([best, *under])
        return best

    def _first_hits(self, area: SearchArea, ratio: float) -> tuple[float, list[SpriteHit]]:
        for factor in self._expected(ratio):
            if hits := self._hits(area, factor):
                return factor, hits
        return ratio, []

    def _hits(self, area: SearchArea, factor: float) -> list[SpriteHit]:
        searches = self._searches(factor, area.pixels)
        if len(searches) == 1:
            return searches[0].hits(area)
        return one_per_object(hit for search in searches for hit in search.hits(area))

    def _expected(self, ratio: float) -> list[float]:
        return _cached(self._factors, ratio, _SIZES_KEPT, lambda: expected_factors(self.images[0], ratio))

    def _searches(self, factor: float, pixels: Pixels) -> list[Search]:
        """One for each image that is small enough to be in `pixels`."""
        most = _SIZES_KEPT * len(self.images)
        return [
            _cached(
                self._prepared, (n, factor), most, functools.partial(Search, image, factor, self.threshold)
            )
            for n, (image, (width, height)) in enumerate(zip(self.images, self._visible_sizes, strict=True))
            if (width - 2) * factor <= pixels.shape[1] and (height - 2) * factor <= pixels.shape[0]
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.images, self.threshold)


def _restore(images: tuple[Pixels, ...], threshold: float) -> MultiscaleSearch:
    return MultiscaleSearch(tuple(to_rgba(image) for image in images), threshold)


def _cached(cache: dict[Key, Value], key: Key, most: int, make: Callable[[], Value]) -> Value:
    if (value := cache.get(key)) is None:
        if len(cache) >= most:
            cache.clear()
        value = cache[key] = make()
    return value


def _match(label: str, hit: SpriteHit, origin: Box, text: str | None = None) -> Match:
    template, x, y = hit.comparison.template, origin.x + hit.x, origin.y + hit.y
    return Match(label, template.box_at(x, y), template.center_at(x, y), hit.score, text)
