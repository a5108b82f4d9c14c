"""The second stage: how much a proposed box looks like the objects, and how little like their look-alikes.

It is kernel regression towards 0, so whatever resembles nothing that was taught scores low.
"""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.loops import in_parallel
from opnb.vision.detector.networks import CROP, EMBEDDING, embedding, product
from opnb.vision.detector.palette import ownership
from opnb.vision.detector.weights import Floats

_MARGIN = 1.15
_LEVELS = 8
DESCRIPTOR = EMBEDDING + _LEVELS**3
_COLOR_SHARE = 0.3
_NOISE = 0.1
_LEAST_VARIETY = 0.05


def describe(places: Sequence[tuple[Pixels, Floats]], palette: Floats) -> Floats:
    """A unit vector for each box in its picture: DINOv2's embedding, and the colours near its middle.

    Pixels in the objects' colours count most, so that other ground changes it little.
    """

    def descriptor(place: tuple[Pixels, Floats]) -> Floats:
        crop = _crop(*place)
        weights = ownership(crop, palette) + np.float32(0.05)
        parts = (embedding(crop, weights), 1 - _COLOR_SHARE), (_colors(crop, weights), _COLOR_SHARE)
        return np.hstack([part * (share / (part**2).sum()) ** 0.5 for part, share in parts])

    return np.array(in_parallel(descriptor, places), np.float32).reshape(-1, DESCRIPTOR)


class Exemplars:
    """Descriptors, each `wanted` 1 for an object or 0 for anything else, and with the `trust` put in it."""

    def __init__(self, descriptors: Floats, wanted: Floats, trust: Floats) -> None:
        # They are saved as 16-bit floats, and must score the same once loaded.
        self.descriptors = descriptors.astype(np.float16).astype(np.float32)
        self.wanted, self.trust = wanted, trust

    @property
    def objects(self) -> Floats:
        return self.descriptors[self.wanted > 0]

    def score(self, descriptors: Floats) -> Floats:
        columns, variety, weights = self._solved
        return np.clip(
            np.einsum("ne,e->n", np.exp((product(descriptors, columns) - 1) / variety), weights), 0, 1
        )

    def against(self, rival: "Exemplars") -> "Exemplars":
        """Its objects, with only those of another label as the negatives."""
        wanted = np.repeat(np.array([1, 0], np.float32), [len(self.objects), len(rival.objects)])
        return Exemplars(np.vstack([self.objects, rival.objects]), wanted, np.ones_like(wanted))

    @cached_property
    def _solved(self) -> tuple[Floats, float, Floats]:
        """The kernel is as wide as the objects differ from each other."""
        columns = np.ascontiguousarray(self.descriptors.T)
        distances = 1 - product(self.descriptors, columns)
        variety = max(_LEAST_VARIETY, float(np.median(distances[np.ix_(self.wanted > 0, self.wanted > 0)])))
        kernel = np.exp(-distances / variety) + np.diag(_NOISE / self.trust)
        _, weights = cv2.solve(
            kernel.astype(float), self.wanted[:, None].astype(float), flags=cv2.DECOMP_CHOLESKY
        )
        return columns, variety, weights.ravel().astype(np.float32)


def _crop(pixels: Pixels, box: Floats) -> Pixels:
    """Halfway between stretching the box to a square and padding it to one."""
    zoom = 2 * CROP / (np.sqrt(box[2:].max() * box[2:]) * _MARGIN)
    matrix = np.column_stack([np.diag(zoom), CROP - zoom * (box[:2] + box[2:] / 2)]).astype(float)
    double = cv2.warpAffine(pixels, matrix, (2 * CROP, 2 * CROP), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(double, (CROP, CROP), interpolation=cv2.INTER_AREA)


_along = np.exp(-3 * np.linspace(-1, 1, CROP) ** 2)
_TOWARDS_MIDDLE = np.outer(_along, _along).ravel()
_LEVEL_OF = (np.sqrt(np.arange(256) / 256) * _LEVELS).astype(np.intp)
_BLUR = np.exp(-1.5 * np.subtract.outer(np.arange(_LEVELS), np.arange(_LEVELS)) ** 2)


def _colors(crop: Pixels, weights: Floats) -> Floats:
    bins = _LEVEL_OF[crop].reshape(-1, 3) @ (_LEVELS**2, _LEVELS, 1)
    counts = np.bincount(bins, _TOWARDS_MIDDLE * weights.ravel(), _LEVELS**3).reshape([_LEVELS] * 3)
    for _ in range(3):
        counts = (counts @ _BLUR).transpose(2, 0, 1)
    return np.sqrt(counts.ravel()).astype(np.float32)
