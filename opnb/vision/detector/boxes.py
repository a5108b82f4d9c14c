"""Many boxes at once, as rows of `(x, y, w, h)`."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import BoxLike
from opnb.vision.detector.weights import Floats


def as_rows(boxes: Iterable[BoxLike]) -> Floats:
    return np.array(list(boxes), np.float32).reshape(-1, 4)


def middles(boxes: Floats) -> Floats:
    return boxes[:, :2] + boxes[:, 2:] / 2


def areas(boxes: Floats) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def holding(points: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """Whether each point, by row, is in each box, by column."""
    return np.all(np.abs(points[:, None] - middles(boxes)) <= boxes[:, 2:] / 2, axis=2)


def shared(some: Floats, others: Floats) -> Floats:
    """The area that each of `some`, by row, has in common with each of `others`."""
    start = np.maximum(some[:, None, :2], others[:, :2])
    end = np.minimum(some[:, None, :2] + some[:, None, 2:], others[:, :2] + others[:, 2:])
    return np.maximum(end - start, 0).prod(2)


def overlaps(some: Floats, others: Floats) -> Floats:
    """Intersection over union."""
    common = shared(some, others)
    return common / (areas(some)[:, None] + areas(others) - common)
