"""The connected pieces of an ink mask, and which of them cannot be letters."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box


class Mark(NamedTuple):
    x: int
    y: int
    w: int
    h: int
    right: int
    bottom: int
    label: int


class Marks:
    """Mark `n` has the value `n` in `labels`, and place `n` in each array. The background has no area."""

    def __init__(self, mask: Pixels) -> None:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
        self.labels = labels
        self.x, self.y, self.w, self.h, self.area = np.ascontiguousarray(stats.T)
        self.area[0] = 0

    def box(self, label: int) -> Box:
        return Box(int(self.x[label]), int(self.y[label]), int(self.w[label]), int(self.h[label]))

    def where(self, chosen: NDArray[np.bool_]) -> list[Mark]:
        """The chosen marks, from the left."""
        columns = self.x, self.y, self.w, self.h, self.x + self.w, self.y + self.h, range(len(self))
        return list(map(Mark._make, sorted(np.array(columns).T[chosen & (self.area > 0)].tolist())))

    def outlines(self) -> NDArray[np.bool_]:
        """Which are the border of a button or a field."""
        rim = 2 * (self.w + self.h)
        wide = (self.w >= 1.5 * self.h) & (self.area <= 3 * rim)
        square = (self.h >= 20) & (self.w >= 0.8 * self.h) & (self.area <= 2 * rim)
        found = np.zeros(len(self), bool)
        for label in np.flatnonzero((self.h >= 11) & (self.area >= 0.3 * rim) & (square | wide)).tolist():
            own = self.labels[self.box(label).slices] == label
            if not own[4:-4, 4:-4].any():
                sides = own[0], own[-1], own[:, 0], own[:, -1]
                # A bevel is two sides of a box. So is an L, but that is never wide.
                enough = 2 if own.shape[1] >= 1.5 * len(own) else 4
                found[label] = sum(np.count_nonzero(side) >= 0.7 * len(side) for side in sides) >= enough
        return found

    def ink_of(self, chosen: list[int] | NDArray[np.bool_], box: Box | None = None) -> Pixels:
        """255 on the chosen marks, in the box or the whole mask."""
        values = np.zeros(len(self), np.uint8)
        values[chosen] = 255
        return np.asarray(values.take(self.labels[box.slices] if box else self.labels))

    def __len__(self) -> int:
        return len(self.area)


def box_around(marks: list[Mark]) -> Box:
    lefts, tops, _, _, rights, bottoms, *_ = zip(*marks, strict=True)
    left, top = min(lefts), min(tops)
    return Box(left, top, max(rights) - left, max(bottoms) - top)


def runs(occupied: NDArray[np.bool_] | np.bool_) -> list[tuple[int, int]]:
    """The start and end of each stretch of True."""
    padded = np.zeros(occupied.size + 2, bool)
    padded[1:-1] = occupied
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
