"""Ruling out nearly every position while looking at one pixel in 64.

The frame is sampled on a grid. Wherever an object lies, the grid falls on it in one of stride² ways,
its phases. A probe is a table from the colour at one grid point to the phases that could give that
colour there, one bit each. ANDing a few probes tests all the phases, and so all positions, at once.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.blobs import Mask
from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.scene import CODE_STEPS, Scene

# (stride, side of the square that a sample averages), from the cheapest to that for the thinnest sprites.
_GRIDS = ((8, 4), (4, 4), (4, 2), (2, 2), (2, 1), (1, 1))
_WORDS = {8: "<u8", 4: "<u2", 2: "u1", 1: "u1"}
_LEAST_PROBES = 3
_MOST_PROBES = 16
_NOISE = 20
_FEW_POINTS = 600
_TALLY_STEP = 13


class Sieve:
    """Passes every position that could have no fault above `leeway`."""

    def __init__(self, comparison: Comparison, leeway: float) -> None:
        self._template = template = comparison.template
        for self._stride, self._cell in _GRIDS:
            usable = self._by_phase(usable_cells(template.mask, self._cell), False)
            per_phase = usable.sum(axis=0)
            if per_phase.min() >= _LEAST_PROBES and per_phase.mean() >= 1.5 * _LEAST_PROBES:
                break
        lo, hi = (self._by_phase(end, 0) for end in color_range(comparison, self._cell, leeway))
        chosen = _varied_probes(usable, (lo + hi) / 2)
        self._places = [divmod(probe, -(-template.width // self._stride)) for probe in chosen.tolist()]

        def phases_by_step(channel: int) -> NDArray[Any]:
            edges = np.concatenate([[-np.inf], CODE_STEPS[channel], [np.inf]])[:, None]
            low, high = (end[chosen, None, :, channel] for end in (lo, hi))
            allowed = ((low < edges[1:]) & (edges[:-1] <= high)) | ~usable[chosen, None]
            return np.packbits(allowed, axis=2, bitorder="little").view(_WORDS[self._stride])[..., 0]

        y, cr, cb = map(phases_by_step, range(3))
        self._tables = (y[:, :, None, None] & cr[:, None, :, None] & cb[:, None, None]).reshape(
            len(chosen), -1
        )
        self._down, self._across = np.divmod(np.arange(self._stride**2), self._stride)
        self._starts = self._tables.shape[1] * np.arange(len(chosen))[:, None]

    def positions(self, scene: Scene) -> NDArray[np.intp]:
        """The positions that are left, each as `y * width + x`."""
        height, width = scene.pixels.shape[:2]
        codes, columns = scene.samples(self._stride, self._cell)
        points, phases = self._sift(codes, [row * columns + column for row, column in self._places])
        bits = np.unpackbits(phases.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
        point, phase = np.divmod(bits, 8 * phases.itemsize)
        grid_y, grid_x = np.divmod(points, columns)
        xs = (grid_x * self._stride)[point] - self._across[phase]
        ys = (grid_y * self._stride)[point] - self._down[phase]
        inside = (xs | ys | (width - self._template.width - xs) | (height - self._template.height - ys)) >= 0
        return np.asarray((ys * width + xs)[inside])

    def _sift(self, codes: NDArray[np.intp], offsets: list[int]) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The grid points that some phase survives at, and those phases.

        A probe off the grid may read anything: the position is out of the frame, or has no use for it.
        """
        phases = np.full(len(codes), 2**self._stride**2 - 1, self._tables.dtype)
        few = max(_FEW_POINTS, len(codes) // 24)
        # Whole rows of the grid are quickest while many points are left, and then only those points.
        done = 0
        for table, offset in zip(self._tables, offsets, strict=True):
            done += 1
            allowed = table.take(codes[offset:], mode="clip")
            phases[: len(allowed)] &= allowed
            if done > 1 and _TALLY_STEP * np.count_nonzero(phases[::_TALLY_STEP]) <= few:
                break
        points = (phases != 0).nonzero()[0]
        rest = codes.take(np.add.outer(np.array(offsets[done:], np.intp), points), mode="clip")
        rest += self._starts[done:]
        phases = phases[points] & np.bitwise_and.reduce(self._tables.take(rest))
        alive = phases.nonzero()[0]
        return points[alive], phases[alive]

    def _by_phase(self, image: NDArray[Any], fill: float) -> NDArray[Any]:
        """Regroup an image of the template's size by probe, then by phase."""
        stride, (height, width, *channels) = self._stride, image.shape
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
    while len(chosen) < _MOST_PROBES and worth.any():
        best = int((worth * (novelty + 30)).argmax())
        gap = np.linalg.norm(typical - typical[best], axis=1)
        novelty = np.minimum(novelty, gap) if chosen else gap
        chosen.append(best)
        worth[best] = 0
    return np.array(chosen)
