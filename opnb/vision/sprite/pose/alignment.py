"""Moving poses to where they fit best, many at a time, by Gauss-Newton steps."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import grow
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.pose.look import Drawing, slopes
from opnb.vision.sprite.pose.proposals import Poses

_MOST_STEP = 1.5
_SETTLED = 0.1
_OUTLIER = 40
_GROUND_RANGE = 40
_ONES = np.ones(3, np.float32)


class PoseAligner:
    """A pixel's colour is modelled as a mix of the look's colours, its alpha and a plain ground."""

    def __init__(self, drawing: Drawing, allowed: Allowances, most_points: int) -> None:
        self._drawing, self._allowed = drawing, allowed
        spots = np.flatnonzero(grow(drawing.body, 2) & ~drawing.outside_unknown)
        if not len(spots):
            spots = np.flatnonzero(drawing.body)
        if len(spots) > most_points:
            # Edges say where the object is, and the rest what it is.
            rank = (drawing.steepness.take(spots) + 4) * np.random.default_rng(0).random(len(spots))
            spots = np.sort(spots[np.argpartition(-rank, most_points)[:most_points]])
        self._points = drawing.points(spots).astype(np.complex64)
        self._radius = float(np.abs(self._points).max()) + 1
        planes = np.dstack([drawing.ink, 1 - drawing.alpha, np.ones_like(drawing.alpha)])
        self._basis = planes.reshape(-1, 5)[spots]
        across, down = (each.reshape(-1, 5)[spots] * drawing.factor for each in slopes(planes))
        x, y = (part[:, None] / self._radius for part in (self._points.real, self._points.imag))
        motions = np.array([across, down, across * x + down * y, down * x - across * y], np.float32)
        self._free = [0, 1, *[2] * bool(allowed.scale), *[3] * allowed.rotation]
        self._motions = motions[self._free].reshape(-1, 5)
        bare = self._basis[:, 3]
        self._trust = 1 - 0.6 * bare
        self._ground_share = bare**3 / max(float((bare**4).sum()), 1e-3)
        self._judged = np.ones_like(bare) if allowed.recolor else self._trust**3
        self._excused = (0 if allowed.recolor else _GROUND_RANGE) * bare[:, None]
        self._judged /= self._judged.sum()

    def aligned(self, pixels: Pixels, poses: Poses, rounds: int) -> Poses:
        """`pixels` are smoothed, at about the drawing's size. The costs are then those of the colours."""
        places, turns = poses.places.astype(np.complex64), poses.turns.astype(np.complex64)
        count, free = len(places), len(self._free)
        weights = np.tile(self._trust, (count, 1))
        settled = False
        for number in range(rounds + 1):
            at = places[:, None] - np.complex64(0.5 + 0.5j) + turns[:, None] * self._points
            grid = at.view(np.float32).reshape(count, -1, 2)
            seen = cv2.remap(pixels, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            seen = seen.astype(np.float32)
            mix = self._mix(seen, weights)
            errors = seen - self._basis @ mix
            if number == rounds or settled:
                break
            squares = (errors * errors) @ _ONES
            usual = np.partition(squares, middle := squares.shape[1] // 2, axis=1)[:, middle, None]
            weights = self._trust / (1 + squares / (4 * usual + _OUTLIER**2)) ** (
                3 if self._allowed.cover else 1
            )
            motions = (self._motions @ mix).reshape(count, free, -1)
            weighted = motions * weights.repeat(3, axis=1)[:, None]
            normal = weighted @ motions.transpose(0, 2, 1)
            # The damping holds still what the picture leaves open, such as a disc's angle.
            normal += np.eye(free) * (1e-3 * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1)
            step = np.zeros((count, 4), np.float32)
            step[:, self._free] = -np.linalg.solve(normal, weighted @ errors.reshape(count, -1, 1))[..., 0]
            longest = np.abs(step).max(axis=1, keepdims=True) * self._drawing.factor
            settled = bool(longest.max() < _SETTLED)
            step *= _MOST_STEP / np.maximum(longest, _MOST_STEP)
            shift, change = step.view(np.complex64).T
            places, turns = places + turns * shift, turns * np.exp(change / self._radius)
        return Poses(places.astype(complex), turns.astype(complex), self._costs(seen, errors))

    def _mix(self, seen: Floats, weights: Floats) -> Floats:
        """For each pose, the matrix that turns the basis into the colours that were seen."""
        if self._allowed.recolor:
            weighted = self._basis.T * weights[:, None]
            normal = (weighted @ self._basis).astype(float) + np.diag([3e3, 3e3, 3e3, 0.05, 1e-3])
            return np.linalg.solve(normal, weighted @ seen).astype(np.float32)
        mix = np.tile(np.eye(5, 3, dtype=np.float32), (len(seen), 1, 1))
        mix[:, 3] = self._ground_share @ (seen - self._basis[:, :3])
        return mix

    def _costs(self, seen: Floats, errors: Floats) -> Floats:
        """How much of the variation in what was seen the look leaves unexplained, from 0 to 1."""
        spread = ((seen - (self._judged @ seen)[:, None]) ** 2) @ _ONES @ self._judged
        squares = np.maximum(np.abs(errors) - self._excused, 0) ** 2 @ _ONES
        limit = 0.15 * spread[:, None] + 1
        costs = (squares + 20) / (squares + 20 + limit)
        # What is plainly something else may be the cover.
        hidden = np.minimum((costs > 0.75) @ self._judged, self._allowed.cover)
        return np.asarray((costs @ self._judged - 0.75 * hidden) / (1 - hidden))
