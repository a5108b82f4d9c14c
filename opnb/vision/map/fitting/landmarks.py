"""What in a new frame tells `fit` where the map's plane lies: outlines, grids and sprites.

At a given zoom, each of these gives an Estimate of the offset.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import OutOfFrame
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.grid import Grid, GridNotFound
from opnb.vision.grid.detect import LatticeSearch
from opnb.vision.grid.grid import lattice_of
from opnb.vision.map.content import Content, Entry
from opnb.vision.map.fitting.registration import EdgeDirections, ScoreMap
from opnb.vision.map.screen import ScreenGeometry, carry, window_size
from opnb.vision.map.view import MapView
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite

Offset: TypeAlias = NDArray[Any]
Reference: TypeAlias = tuple[Frame, ScreenGeometry]

MIN_SCORE = 0.4
"""The least agreement of outlines that counts as having seen a place again."""

_CERTAIN_SCORE = 0.8
_GRID_PROBES = (0.15, 0.5, 0.85)
_MAX_PROPOSALS = 64
_RUNNER_UP_DISTANCE = 12


@dataclass(frozen=True)
class Estimate:
    """One entry's likely offsets, best first, and a score from 0 to 1 for any offset."""

    proposals: list[Offset]
    agreement: Callable[[Offset], float]
    runner_up: Callable[[], float] = lambda: 0
    """The best agreement well away from the first proposal."""

    @cached_property
    def best(self) -> float:
        return self.agreement(self.proposals[0])


class LandmarkSearch:
    """Searches a new frame for a map's entries, and keeps the work that does not depend on the zoom."""

    def __init__(self, content: Content, frame: Frame, references: list[Reference]) -> None:
        self.content, self.frame, self.references = content, frame, references
        self.size = window_size(frame.size, frame.scale)
        self._lattices = LatticeSearch(frame)
        self.fixed = {
            label: entry.area.box
            for label, entry in content.entries.items()
            if isinstance(entry.area, Region) and not (entry.area.edge or entry.area.anchor)
        }
        """The boxes that only a fit can move."""
        self.sprites = {label: e for label, e in content.entries.items() if isinstance(e.value, Sprite)}

    def screen(self, zoom: float) -> ScreenGeometry:
        return ScreenGeometry(self.size, self.frame.scale, zoom)

    def unshifted(self, label: str, zoom: float) -> Box:
        """Where a fixed box would be with no offset."""
        return carry(
            self.fixed[label], self.content.measured_on(self.content.entries[label]), self.screen(zoom)
        )

    def outline_estimate(self, label: str, zoom: float) -> Estimate | None:
        """Looks for the surroundings that a fixed box had in the kept frames."""
        best: ScoreMap | None = None
        for earlier, screen in self.references:
            box = MapView(self.content, earlier, screen).area(label)
            factor = self.screen(zoom).magnification / screen.magnification
            scores = box and self._outlines.seek(earlier, box, factor)
            if scores and (best is None or scores.best > best.best):
                best = scores
            if best and best.best >= _CERTAIN_SCORE:
                break
        if best is None:
            return None
        start, scale, at = np.array(self.unshifted(label, zoom)[:2]), self.frame.scale, best.at
        return Estimate(
            [(best.peak - start) / scale],
            lambda offset: at(start + offset * scale),
            partial(best.runner_up, _RUNNER_UP_DISTANCE * scale),
        )

    def unzoomed_score(self, label: str, zoom: float, offset: Offset) -> float:
        """How well a box is seen at its earlier size, away from where this zoom and offset put it.

        A window's menu and status bar keep their size, and go their own way, when its game is zoomed.
        """
        placed = self.unshifted(label, zoom).shift(*np.round(offset * self.frame.scale))
        scores = [0.0]
        for earlier, screen in self.references:
            box, factor = MapView(self.content, earlier, screen).area(label), self.frame.scale / screen.scale
            if (
                box
                and abs(zoom / screen.zoom - 1) > 0.02
                and (seen := self._outlines.seek(earlier, box, factor))
            ):
                middle = seen.peak + np.array([box.w, box.h]) * factor / 2
                scores.append(0 if placed.contains(tuple(middle)) else seen.best)
        return max(scores)

    def grid_estimate(self, label: str, zoom: float) -> Estimate | None:
        grid, expected = self.content.entries[label].value, self.unshifted(label, zoom)
        if not isinstance(grid, Grid):
            return None
        found = self._grid_at(label, self._lattices.likeliest_center(lattice_of(grid.with_box(expected))))
        if found is None or abs(found.w / expected.w - 1) > 0.1:
            return None
        shift = (_middle(found) - _middle(expected)) / self.frame.scale
        return _at_one_of([shift], 3 * zoom)

    def sprite_estimate(self, entry: Entry, zoom: float) -> Estimate | None:
        """Any match may be the one that the sprite was cut from. None if it is not visible at this zoom."""
        view = MapView(self.content, self.frame, self.screen(zoom))
        sprite, frame = entry.finder, view.frame_for(entry)
        assert isinstance(sprite, Sprite)
        # A sprite also tries other usual sizes, and a match at one of those says nothing for this zoom.
        widths = [image.shape[1] * frame.scale / sprite.scale for image in sprite.images]
        found = [m for m in sprite.find(frame) if any(abs(m.box.w - w) <= 1 + 0.03 * w for w in widths)]
        if not found:
            return None
        if entry.landmark is None:
            return Estimate([], lambda _: 0)
        start = np.array(entry.landmark) * zoom
        return _at_one_of([_middle(match.box) / self.frame.scale - start for match in found], 1 + zoom)

    def grid_zoom(self, label: str) -> float | None:
        """The zoom of a grid like this one, sought at a few points round where it would be."""
        width, height = self.frame.size
        expected = self.unshifted(label, 1)
        likely = _middle(expected) * self.size / ((self.content.screen or ScreenGeometry()).size or self.size)
        points = [likely, *(np.array([width * x, height * y]) for x in _GRID_PROBES for y in _GRID_PROBES)]
        for point in sorted(points, key=lambda point: float(np.hypot(*(point - likely)))):
            if box := self._grid_at(label, point):
                return box.w / expected.w
        return None

    def layouts(self, zoom: float) -> list[Offset]:
        """The offsets that keep the old window's center, or one of its corners or sides, in place."""
        own = self.content.screen or ScreenGeometry()
        old = np.array(own.size or self.size) * zoom / own.zoom
        base = np.array(own.offset) * zoom / own.zoom
        shares = itertools.product((0.5, 0, 1), repeat=2)
        return [base + (self.size - old) * share for share in shares]

    def _grid_at(self, label: str, point: Any) -> Box | None:
        """The box of the grid under a point, if it has the entry's rows, columns and proportions."""
        grid = self.content.entries[label].value
        if isinstance(grid, Grid) and point is not None:
            with suppress(GridNotFound, OutOfFrame):
                other = self._lattices.lattice_at(point)
                stretch = other.box.w * grid.box.h / (other.box.h * grid.box.w)
                if (other.rows, other.cols) == (grid.rows, grid.cols) and abs(stretch - 1) < 0.1:
                    return other.box
        return None

    @cached_property
    def _outlines(self) -> EdgeDirections:
        return EdgeDirections(self.frame)


def _at_one_of(offsets: list[Offset], tolerance: float) -> Estimate:
    stacked = np.array(offsets)
    return Estimate(
        offsets[:_MAX_PROPOSALS],
        lambda offset: float(np.abs(stacked - offset).max(axis=1).min() <= tolerance),
    )


def _middle(box: Box) -> Offset:
    return np.array([box.x + box.w / 2, box.y + box.h / 2])
