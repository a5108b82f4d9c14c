"""Searching for a sprite that has allowances: strictly first, and then in other poses."""

import functools
from typing import Any

from opnb.core.errors import OutOfFrame
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.core.match import Match
from opnb.vision.finder import Matches
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.images import to_rgba
from opnb.vision.sprite.multiscale import MultiscaleSearch
from opnb.vision.sprite.pose.search import PoseHit, PoseSearch
from opnb.vision.sprite.search_area import SearchArea


class TolerantSearch:
    """It finds whatever the strict search does. Its methods are those of `MultiscaleSearch`."""

    def __init__(self, strict: MultiscaleSearch, allowed: Allowances) -> None:
        self._allowed, self._threshold = allowed, strict.threshold
        self._strict = [strict]
        if allowed.mirror:
            flipped = tuple(to_rgba(image[:, ::-1]) for image in strict.images)
            self._strict.append(MultiscaleSearch(flipped, strict.threshold))

    def matches(self, label: str, frame: Frame, box: Box, ratio: float) -> Matches:
        return Matches(
            each for each in self._tried(label, frame, box, ratio) if each.score >= self._threshold
        )

    def misses(self, label: str, frame: Frame, box: Box, ratio: float, count: int) -> Matches:
        tried = self._tried(label, frame, box, ratio)
        kept = [each for each in tried if each.score >= self._threshold]
        failed = tried[len(kept) :] + [
            miss._replace(mirrored=bool(flipped))
            for flipped, search in enumerate(self._strict)
            for miss in search.misses(label, frame, box, ratio, count)
        ]
        found = len(kept)
        for miss in sorted(failed, key=lambda each: -each.score):
            if not any(same_object(miss, other) for other in kept):
                kept.append(miss)
        return Matches(kept[found : found + count])

    def score_at(self, frame: Frame, place: PointLike | BoxLike, ratio: float) -> float:
        point = Box.of(place).center if len(place) == 4 else Point.of(place)
        if not frame.box.contains(point):
            raise OutOfFrame(f"{tuple(place)} is outside the {frame.size[0]}x{frame.size[1]} frame.")
        side = max(max(image.shape[:2]) for image in self._strict[0].images)
        near = frame.clip(
            Box(*point, 1, 1).pad(round(1.5 * side * ratio * (self._allowed.scale or (1, 1))[1]))
        )
        posed = [each.score for each in self._tried("", frame, near, ratio) if each.box.contains(point)]
        return max(posed + [search.score_at(frame, place, ratio) for search in self._strict])

    @functools.cached_property
    def _poses(self) -> PoseSearch:
        return PoseSearch(self._strict[0].images, self._threshold, self._allowed)

    def _tried(self, label: str, frame: Frame, box: Box, ratio: float) -> list[Match]:
        """The matches, and after them the poses that failed."""
        exact = self._exact(label, frame, box, ratio)
        if self._allowed.given.keys() == {"mirror"}:
            return exact
        sure = [self._as_hit(match, box, ratio) for match in exact]
        posed = [
            hit.match(label, box, ratio, hit.reason if hit.score < self._threshold else None)
            for hit in self._poses.tried(SearchArea.of(frame, box), ratio, sure)
        ]
        return sorted(exact + posed, key=lambda match: -match.score)

    def _exact(self, label: str, frame: Frame, box: Box, ratio: float) -> list[Match]:
        least, most = self._allowed.scale or (1, 1)
        if not least <= 1 <= most:
            return []
        found = list(self._strict[0].matches(label, frame, box, ratio))
        for search in self._strict[1:]:
            for match in search.matches(label, frame, box, ratio):
                rivals = [other for other in found if not other.mirrored and same_object(match, other)]
                # A shape that is its own mirror image is not mirrored.
                if all(match.score > other.score + 0.02 for other in rivals):
                    found = [
                        *(other for other in found if other not in rivals),
                        match._replace(mirrored=True),
                    ]
        return sorted(found, key=lambda match: -match.score)

    def _as_hit(self, match: Match, origin: Box, ratio: float) -> PoseHit:
        x, y, w, h = match.box.shift(-origin.x, -origin.y)
        looks = (look for look in self._poses.looks if look.mirrored == match.mirrored)
        look = min(looks, key=lambda each: abs(each.width * ratio - w) + abs(each.height * ratio - h))
        return PoseHit(look, complex(x + w / 2, y + h / 2), w / look.width, match.score, look.center)

    def __reduce__(self) -> tuple[Any, ...]:
        return TolerantSearch, (self._strict[0], self._allowed)


def same_object(one: Match, other: Match) -> bool:
    shared = one.box.clip(other.box)
    return shared is not None and shared.area > 0.5 * min(one.box.area, other.box.area)
