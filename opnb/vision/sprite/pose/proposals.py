"""Likely poses of one look, within one octave of sizes.

An edge of the frame that has the colours of one of the look's anchors fixes the angle and, for each size,
the place. Those poses are scored on a few probes, the better ones on a few more, and so on.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.images import Floats, to_ycc
from opnb.vision.sprite.pose.edges import (
    CODE_COLORS,
    DIRECTIONS,
    SIDE,
    EdgeMap,
    cell_of,
    spot_offsets,
    unit,
)
from opnb.vision.sprite.pose.look import Drawing, Look, spread_out

_ANCHORS = 16
_PROBES, _PATIENT_PROBES = (3, 7, 15, 30), (8, 16, 30)
"""How many probes of each kind have been tried by the end of each round."""
_KEPT_SHARE, _LEAST_KEPT = 0.2, 4000
_GOOD = 0.2
_POSES_A_PLACE = 4
_MOST_POSES = 30_000
"""Anchors are used, the rarest first, until they give this many."""
_LEAST_STEP = 14
_COLOR_SLACK = 14
_ANGLE_SLACK = DIRECTIONS // 14
_MISS = 16
"""The cost of a probe that fails outright."""
_HALF = DIRECTIONS // 2


def _edge_costs() -> NDArray[np.uint8]:
    """For each expected direction, the cost of each set of nearby ones. A crowded set proves less."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    gaps = np.abs((np.arange(_HALF)[:, None] * 8 / _HALF - np.arange(8) - 0.5 + 4) % 8 - 4)
    fit = (np.clip(1.7 - gaps, 0, 1)[:, None] * bits).max(axis=2)
    return np.rint(_MISS * (1 - fit * (1.1 - 0.1 * bits.sum(axis=1)))).astype(np.uint8).ravel()


_EDGE_COSTS = _edge_costs()


class Poses(NamedTuple):
    places: Floats
    turns: Floats
    costs: Floats
    """From 0 to 1."""

    def take(self, which: Floats | list[int]) -> "Poses":
        return Poses(self.places[which], self.turns[which], self.costs[which])


class _Probes(NamedTuple):
    """Points at which to look for an edge, or for a colour."""

    steps: NDArray[np.int32]
    """For each probe and row, how far it is from the anchor: x and y as two 16-bit halves."""
    starts: NDArray[np.integer]
    """Where in `costs` those of each probe begin."""
    costs: NDArray[np.uint8]
    by_color: bool


class Proposer:
    """`sizes` are the look's in the frame, which is reduced to `level`. Poses are in the reduced frame."""

    def __init__(self, look: Look, sizes: list[float], level: int, allowed: Allowances) -> None:
        self.level, self._allowed = level, allowed
        self._sizes = np.array(sizes) / cell_of(level)
        self.drawing = drawing = look.drawn(math.sqrt(self._sizes[0] * self._sizes[-1]))
        self.least_step = _LEAST_STEP if drawing.steepness[drawing.known].max(initial=0) > 12 else 4
        own = EdgeMap(drawing.shown.round().clip(0, 255).astype(np.uint8), self.least_step)
        known = drawing.known.take(own.spots)
        spots, directions = own.spots[known], own.directions[known]
        points, merit = drawing.points(spots), _merit(drawing).take(spots)
        self.usable = len(spots) >= 4
        if not self.usable:
            return
        low, high = _color_bounds(drawing)

        anchors = spread_out(points, merit, _ANCHORS)
        self._anchors, self._anchor_directions = points[anchors], directions[anchors]
        bits = (1 << np.arange(len(anchors))).astype(np.uint16)
        step = spot_offsets(SIDE * unit(self._anchor_directions), own.width)
        self._ahead, self._behind = (
            bits @ (_outside(low, high, spots[anchors] + sign * step) < 2 * _COLOR_SLACK) for sign in (1, -1)
        )
        gaps = (np.arange(DIRECTIONS) - self._anchor_directions[:, None] + _HALF) % DIRECTIONS - _HALF
        self._facing = bits @ (allowed.rotation | (np.abs(gaps) <= _ANGLE_SLACK))
        if allowed.recolor and not allowed.rotation:
            self._facing |= np.roll(self._facing, _HALF)

        # A row is one anchor at one angle and one size.
        self._angles = DIRECTIONS if allowed.rotation else 1
        shape = len(anchors), self._angles, len(self._sizes)
        row_anchors, row_angles, row_sizes = np.indices(shape).reshape(3, -1)
        self._row_anchors = self._anchors[row_anchors]
        self._row_turns = unit(row_angles) * self._sizes[row_sizes]

        on_edges = spread_out(points, merit**0.5, _PROBES[-1])
        inner = np.flatnonzero(drawing.body)
        sureness = 1 / (40 + (high - low).sum(axis=1)[inner])
        inner = inner[spread_out(drawing.points(inner), sureness, 0 if allowed.recolor else _PROBES[-1])]
        self._worst_cost = _MISS * (len(on_edges) + len(inner))
        # Where a part may be hidden or bent, the first few probes can all fail.
        ends = _PATIENT_PROBES if allowed.cover or allowed.deform or allowed.recolor else _PROBES
        self._rounds: list[list[_Probes]] = []
        for part in map(slice, (0, *ends), ends):
            starts = (directions[on_edges[part], None] + row_angles) % _HALF * 256
            costs = (_outside(low, high, inner[part]) / _COLOR_SLACK - 1).clip(0, 2) * _MISS / 2
            color_starts = np.arange(len(costs))[:, None] * costs.shape[1]
            kinds = (
                _Probes(self._steps(points[on_edges[part]]), starts.astype(np.uint16), _EDGE_COSTS, False),
                _Probes(self._steps(drawing.points(inner[part])), color_starts, costs.astype(np.uint8), True),
            )
            self._rounds.append([each for each in kinds if each.steps.size])

    def propose(self, edges: EdgeMap, free: NDArray[np.bool_] | None, count: int) -> tuple[Poses, bool]:
        """The best `count` poses that differ, from the `free` edges, and whether good ones were left out."""
        spots, rows = self._anchored(edges, free)
        costs, spots = np.zeros(len(spots), np.uint16), spots.astype(np.int32)
        for number, kinds in enumerate(self._rounds):
            if number:
                kept = _cheapest(costs, max(_LEAST_KEPT >> number, int(_KEPT_SHARE * len(costs))))
                spots, rows, costs = spots.take(kept), rows.take(kept), costs.take(kept)
            for probes in kinds:
                steps = probes.steps.take(rows, axis=1).view(np.int16)
                at = steps[:, 1::2] * np.int32(edges.width) + steps[:, ::2] + spots
                if probes.by_color:
                    seen = edges.codes.take(at, mode="clip") + probes.starts
                else:
                    seen = edges.nearby.take(at, mode="clip") + probes.starts.take(rows, axis=1)
                costs += probes.costs.take(seen).sum(axis=0, dtype=np.uint16)
        best = costs.argsort(kind="stable")[: _LEAST_KEPT // 4]
        turns = self._row_turns[rows[best]]
        places = edges.points(spots[best]) - turns * self._row_anchors[rows[best]]
        poses = distinct(Poses(places, turns, costs[best] / self._worst_cost), 3, 0.35, count)
        return poses, bool(len(best) and poses.costs[-1] < _GOOD)

    def _steps(self, points: Floats) -> NDArray[np.int32]:
        steps = (points[:, None] - self._row_anchors).astype(np.complex64) * self._row_turns.astype(
            np.complex64
        )
        return np.rint(steps.view(np.float32)).astype(np.int16).view(np.int32)

    def _anchored(self, edges: EdgeMap, free: NDArray[np.bool_] | None) -> tuple[Floats, Floats]:
        """A spot and a row for each pose that some anchor allows."""
        directions = np.concatenate([edges.directions, edges.directions + _HALF])
        fits = self._facing.take(directions)
        if not self._allowed.recolor:
            ahead, behind = edges.sides
            forward = self._ahead.take(ahead) & self._behind.take(behind)
            fits &= np.concatenate([forward, self._ahead.take(behind) & self._behind.take(ahead)])
        elif not self._allowed.rotation:
            fits[len(edges.spots) :] = 0
        if free is not None:
            fits *= np.tile(free, 2)
        some = np.flatnonzero(fits != 0)
        fits, sizes = fits.take(some), len(self._sizes)
        counts = np.array([np.count_nonzero(fits & 1 << n) for n in range(len(self._anchors))])
        rarest = counts.argsort(kind="stable")
        affordable = np.count_nonzero(counts[rarest].cumsum() * sizes <= _MOST_POSES)
        spots, rows = [], []
        for anchor in rarest[: max(affordable, 8 if self._allowed.cover or self._allowed.deform else 4)]:
            chosen = some[fits & 1 << int(anchor) != 0]
            angles = (directions.take(chosen) - self._anchor_directions[anchor]) & self._angles - 1
            spots.append(edges.spots.take(chosen, mode="wrap"))
            rows.append((anchor * self._angles + angles) * sizes)
        first_rows = np.concatenate(rows)
        return np.tile(np.concatenate(spots), sizes), (np.arange(sizes)[:, None] + first_rows).ravel()


def distinct(poses: Poses, reach: float, bend: float, count: int) -> Poses:
    """The first `count` poses, less those within `reach` pixels and `bend` radians of an earlier one."""
    parts = np.concatenate([poses.places[:, None] / reach, np.log(poses.turns)[:, None] / bend], axis=1)
    cells = np.rint(parts.view(float)).astype(np.int64) @ (1, 1 << 16, 1 << 32, 1 << 48)
    cells, firsts = np.unique(cells, return_index=True)
    # A round object fits at every angle, and would crowd the others out.
    spots = cells & 0xFFFFFFFF
    order = np.lexsort((firsts, spots))
    ranks = np.arange(len(order)) - np.searchsorted(spots[order], spots[order])
    poses = poses.take(np.sort(firsts[order[ranks < _POSES_A_PLACE]])[: 4 * count])
    places, turns = poses.places.astype(np.complex64), poses.turns.astype(np.complex64)
    same_place = np.abs(places - places[:, None]) <= reach
    near = same_place & (np.abs(turns - turns[:, None]) <= bend * np.abs(turns))
    fresh = ~np.triu(near, 1).any(axis=0)
    fresh &= np.triu(same_place, 1)[fresh].sum(axis=0) < _POSES_A_PLACE
    return poses.take(np.flatnonzero(fresh)[:count])


def _cheapest(costs: NDArray[np.uint16], count: int) -> NDArray[np.intp]:
    """At least `count` of them, since equals stay together."""
    return np.flatnonzero(costs <= int(np.searchsorted(np.bincount(costs).cumsum(), count)))


def _merit(drawing: Drawing) -> Floats:
    """How surely an edge shows its direction: it is steep, and runs straight."""
    across, down = drawing.slopes
    parts = (across**2 - down**2, 2 * across * down, across**2 + down**2)
    cosine, sine, total = (cv2.GaussianBlur(part.sum(axis=2), (0, 0), 1) for part in parts)
    straightness = np.hypot(cosine, sine) / (total + 1)
    # What is steep against the look's own ground may be faint on another.
    return np.asarray(straightness**2 * np.sqrt(np.minimum(drawing.steepness, 30)) * (1 + drawing.solid))


def _color_bounds(drawing: Drawing) -> tuple[Floats, Floats]:
    """The YCC colours that each pixel may have, on any ground and a little out of place."""
    ink, ground = to_ycc(drawing.ink), (1 - drawing.alpha + 0.3 * drawing.doubt)[..., None]
    darkest, lightest = np.array([[0, -110, -110], [255, 110, 110]], np.float32)
    low, high = ink + ground * darkest, ink + ground * lightest
    near = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    low, high = 0.3 * low + 0.7 * cv2.erode(low, near), 0.3 * high + 0.7 * cv2.dilate(high, near)
    return low.reshape(-1, 3), high.reshape(-1, 3)


def _outside(low: Floats, high: Floats, spots: Floats) -> Floats:
    """How far each colour code lies outside the bounds of each spot."""
    gaps = [
        np.maximum(least[:, None] - colors, colors - most[:, None])
        for least, most, colors in zip(low[spots].T, high[spots].T, CODE_COLORS.T, strict=True)
    ]
    return np.asarray(np.maximum.reduce(gaps))
