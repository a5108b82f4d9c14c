"""Ruling out nearly every position while looking at one pixel in 64.

The frame is sampled on a grid. Wherever an object lies, the grid falls on it in one of stride² ways,
its phases. A probe is a table from the colour at one grid point to the phases that could give that
colour there, one bit each. ANDing a few probes tests all the phases, and so all positions, at once.
"""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.blobs import Mask
from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.search_area import CODE_STEPS

PROBES = 16

# (stride, side of the square that a sample averages), from the cheapest to that for the thinnest sprites.
_GRIDS = ((8, 4), (4, 4), (4, 2), (2, 2), (2, 1), (1, 1))
_WORDS = {8: "<u8", 4: "<u2", 2: "u1", 1: "u1"}
_LEAST_PROBES = 3
_RELIEF_PROBES = 8
_NOISE = 20


class Sieve:
    """The probes of a template. They pass every position that could have no fault above `leeway`."""

    def __init__(self, comparison: Comparison, leeway: float) -> None:
        self._comparison, self._leeway = comparison, leeway
        template = comparison.template
        for self.stride, self.cell in _GRIDS:
            usable = self._by_phase(usable_cells(template.mask, self.cell), False)
            per_phase = usable.sum(axis=0)
            if per_phase.min() >= _LEAST_PROBES and per_phase.mean() >= 1.5 * _LEAST_PROBES:
                break
        lo, hi = (self._by_phase(end, 0) for end in color_range(comparison, self.cell, leeway))
        chosen = np.resize(_varied_probes(usable, (lo + hi) / 2), PROBES)
        self._columns = -(-template.width // self.stride)
        self.places = [divmod(probe, self._columns) for probe in chosen.tolist()]
        """The grid row and column of each probe."""
        self.size = template.width, template.height

        def phases_by_step(channel: int) -> NDArray[Any]:
            edges = np.concatenate([[-np.inf], CODE_STEPS[channel], [np.inf]])[:, None, None]
            low, high = (end[chosen, :, channel] for end in (lo, hi))
            return self._packed(((low < edges[1:]) & (edges[:-1] <= high)) | ~usable[chosen])

        self.table = np.concatenate([phases_by_step(channel) for channel in range(3)])
        """For each step of Y, then of Cr and of Cb, the phases that each probe allows."""

    @functools.cached_property
    def relief_probes(self) -> list[tuple[int, int, NDArray[Any]]]:
        """Grid places, each with a table from the range of luma in the square there to the phases allowed.

        Colours alone let a mostly plain template lie anywhere on plain ground of its colour.
        """
        template, luma = self._comparison.template, self._comparison.ycc[..., 0]
        slip = round(template.grain) + template.rescaled
        if self._comparison.flat or template.veil > 8 or self.stride - 2 * slip < 2:
            return []
        inner = np.zeros((self.stride, self.stride), np.uint8)
        inner[slip:-slip, slip:-slip] = 1
        seen = template.core if template.rescaled else template.mask
        most, least = (
            cv2.dilate(np.where(seen, sign * luma, -999), inner, anchor=(0, 0), borderValue=(-999,))
            for sign in (1, -1)
        )
        needed = self._by_phase((most + least - 2 * _NOISE).clip(0) / (4 * max(1, self._leeway) ** 2), 0)
        probes: list[tuple[int, int, NDArray[Any]]] = []
        left = np.ones(needed.shape[1])
        while len(probes) < _RELIEF_PROBES and (worth := np.sqrt(needed) @ left).any():
            best = int(worth.argmax())
            row, column = divmod(best, self._columns)
            probes.append((row, column, self._packed(np.arange(256)[:, None] >= needed[best])))
            left[needed[best] > 4] /= 4
            needed[best] = 0
        return probes

    def _packed(self, allowed: Mask) -> NDArray[Any]:
        bits = np.packbits(np.ascontiguousarray(allowed), axis=-1, bitorder="little")
        return bits.view(_WORDS[self.stride])[..., 0]

    def _by_phase(self, image: NDArray[Any], fill: float) -> NDArray[Any]:
        """Regroup an image of the template's size by probe, then by phase."""
        stride, (height, width, *channels) = self.stride, image.shape
        padding = [(0, -height % stride), (0, -width % stride)] + [(0, 0)] * len(channels)
        padded = np.pad(image, padding, constant_values=fill)
        blocks = padded.reshape(-1, stride, padded.shape[1] // stride, stride, *channels)
        return blocks.swapaxes(1, 2).reshape(-1, stride * stride, *channels)


def usable_cells(mask: Mask, cell: int) -> Mask:
    """Where a square with its top left corner there lies wholly in the mask."""
    square = np.ones((cell, cell), np.uint8)
    return cv2.erode(mask.astype(np.uint8), square, anchor=(0, 0), borderValue=(0,)) > 0


def color_range(comparison: Comparison, cell: int, leeway: float) -> tuple[Floats, Floats]:
    """The least and the most that each square's mean can be in a match."""
    template = comparison.template

    def mean_of(image: Floats) -> Floats:
        return cv2.blur(image, (cell, cell), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)

    means = mean_of(comparison.ycc)
    side = 2 * round(template.grain) + 1
    near = np.ones((side, side), np.uint8)
    # Luma moves with a sub-pixel shift; chroma is also smeared by compression.
    drift = np.array([1, 1.2, 1.2]) * (1 if template.rescaled else 0.6) * (1.5 if cell == 1 else 1)
    rim = mean_of((template.mask & ~template.core).astype(np.float32))[..., None] * (
        130 if template.rescaled else 45
    )
    either_way = (_NOISE / cell) ** 2 + (comparison.gain_limit * (means - comparison.mean)) ** 2 + rim**2

    if template.rescaled:
        # Letters drawn afresh are bolder or lighter, and the gaps between them change.
        contrast = cv2.morphologyEx(comparison.ycc[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        either_way[..., 0] += (0.18 * mean_of(contrast)) ** 2

    def reach(extreme: Floats) -> Floats:
        """These errors are independent, so they add in squares."""
        errors = np.sqrt(either_way + (drift * (extreme - means)) ** 2)
        return np.asarray(max(1, leeway) * (comparison.tint_limit + errors))

    center = means + np.array([0, 128, 128])
    return center - reach(cv2.erode(means, near)), center + reach(cv2.dilate(means, near))


def _varied_probes(usable: NDArray[np.bool_], colors: Floats) -> NDArray[np.intp]:
    """Probes that serve many phases, each as unlike the earlier ones in colour as can be."""
    served = usable.sum(axis=1)
    typical = (colors * usable[..., None]).sum(axis=1) / np.maximum(served, 1)[:, None]
    novelty = np.linalg.norm((typical - np.median(typical[served > 0], axis=0)), axis=1)
    worth = (served / served.max()) ** 4
    chosen: list[int] = []
    while len(chosen) < PROBES and worth.any():
        best = int((worth * (novelty + 30)).argmax())
        gap = np.linalg.norm(typical - typical[best], axis=1)
        novelty = np.minimum(novelty, gap) if chosen else gap
        chosen.append(best)
        worth[best] = 0
    return np.array(chosen)
