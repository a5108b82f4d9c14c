"""Ruling out nearly every position while looking at one pixel in 64.

The frame is sampled on a grid. Wherever an object lies, the grid falls on it in one of stride² ways,
its phases. A probe is a table from the colour at one grid point to the phases that could give that
colour there, one bit each. ANDing a few probes tests all the phases, and so all positions, at once.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.blobs import Mask
from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.search_area import CODE_STEPS, Samples, SearchArea

Indices: TypeAlias = NDArray[np.intp]

_PROBES = 16
_FEW_POINTS = 600
_MANY_POSITIONS = 1000

# (stride, side of the square that a sample averages), from the cheapest to that for the thinnest sprites.
_GRIDS = ((8, 4), (4, 4), (4, 2), (2, 2), (2, 1), (1, 1))
_WORDS = {8: "<u8", 4: "<u2", 2: "u1", 1: "u1"}
_LEAST_PROBES = 3
_RANGE_PROBES = 8
_NOISE = 20


class Prefilter:
    """The probes of a template. They pass every position that could have no fault above `fault_limit`."""

    def __init__(self, comparison: Comparison, fault_limit: float) -> None:
        self._comparison, self._fault_limit = comparison, fault_limit
        template = comparison.template
        for self.stride, self.cell in _GRIDS:
            usable = self._by_phase(usable_cells(template.mask, self.cell), False)
            per_phase = usable.sum(axis=0)
            if per_phase.min() >= _LEAST_PROBES and per_phase.mean() >= 1.5 * _LEAST_PROBES:
                break
        lo, hi = (self._by_phase(end, 0) for end in color_range(comparison, self.cell, fault_limit))
        chosen = np.resize(_varied_probes(usable, (lo + hi) / 2), _PROBES)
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
    def range_probes(self) -> list[tuple[int, int, NDArray[Any]]]:
        """Grid places, each with a table from the range of luma in the square there to the phases allowed.

        Colours alone let a mostly plain template lie anywhere on plain ground of its colour.
        """
        template, luma = self._comparison.template, self._comparison.ycc[..., 0]
        slip = round(template.grain) + template.rescaled
        if self._comparison.flat or template.alpha_error > 8 or self.stride - 2 * slip < 2:
            return []
        inner = np.zeros((self.stride, self.stride), np.uint8)
        inner[slip:-slip, slip:-slip] = 1
        seen = template.core if template.rescaled else template.mask
        most, least = (
            cv2.dilate(np.where(seen, sign * luma, -999), inner, anchor=(0, 0), borderValue=(-999,))
            for sign in (1, -1)
        )
        needed = self._by_phase((most + least - 2 * _NOISE).clip(0) / (4 * max(1, self._fault_limit) ** 2), 0)
        probes: list[tuple[int, int, NDArray[Any]]] = []
        left = np.ones(needed.shape[1])
        while len(probes) < _RANGE_PROBES and (worth := np.sqrt(needed) @ left).any():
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


def color_range(comparison: Comparison, cell: int, fault_limit: float) -> tuple[Floats, Floats]:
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
        return np.asarray(max(1, fault_limit) * (comparison.tint_limit + errors))

    center = means + np.array([0, 128, 128])
    return center - reach(cv2.erode(means, near)), center + reach(cv2.dilate(means, near))


def _varied_probes(usable: NDArray[np.bool_], colors: Floats) -> NDArray[np.intp]:
    """Probes that serve many phases, each as unlike the earlier ones in colour as can be."""
    served = usable.sum(axis=1)
    typical = (colors * usable[..., None]).sum(axis=1) / np.maximum(served, 1)[:, None]
    novelty = np.linalg.norm((typical - np.median(typical[served > 0], axis=0)), axis=1)
    worth = (served / served.max()) ** 4
    chosen: list[int] = []
    while len(chosen) < _PROBES and worth.any():
        best = int((worth * (novelty + 30)).argmax())
        gap = np.linalg.norm(typical - typical[best], axis=1)
        novelty = np.minimum(novelty, gap) if chosen else gap
        chosen.append(best)
        worth[best] = 0
    return np.array(chosen)


def prefiltered(prefilters: Sequence[Prefilter], area: SearchArea) -> Iterator[tuple[int, Indices]]:
    """Each prefilter's index, and the positions that it leaves as `y * width + x`. They share one grid."""
    stride, alone = prefilters[0].stride, len(prefilters) == 1
    samples = area.samples(stride, prefilters[0].cell)
    steps = (
        prefilters[0].table
        if alone
        else np.concatenate([prefilter.table for prefilter in prefilters], axis=1)
    )
    # A row for each colour that the frame has, and a column for each probe.
    table = np.bitwise_and.reduce(steps.take(samples.steps, axis=0))
    offsets = [row * samples.columns + column for prefilter in prefilters for row, column in prefilter.places]
    passing = np.einsum("i,ij->j", samples.counts, table.astype(bool)).tolist()
    # Each prefilter starts with the probes that rule out most of this frame.
    orders = [
        sorted(range(start, start + _PROBES), key=passing.__getitem__)
        for start in range(0, len(offsets), _PROBES)
    ]

    def probed(points: Indices, phases: NDArray[Any], probes: Indices) -> tuple[Indices, NDArray[Any]]:
        """Which points survive a column of probes each, and in which phases."""
        colors = samples.codes.take(np.take(offsets, probes) + points, mode="clip")
        phases = phases & np.bitwise_and.reduce(table.take(colors * len(offsets) + probes))
        alive = phases.nonzero()[0]
        return alive, phases[alive]

    left = []
    for number, (prefilter, order) in enumerate(zip(prefilters, orders, strict=True)):
        points, phases, done = _probed_grid(
            prefilter, area, samples, ((table[:, n], offsets[n]) for n in order)
        )
        if done < _PROBES and not alone:
            left.append((number, points, phases))
            continue
        if done < _PROBES:
            alive, phases = probed(points, phases, np.array(order[done:])[:, None])
            points = points[alive]
        # This may be as many positions as the frame has pixels, so they are not held for the batch.
        yield number, _positions(area, stride, samples, points, phases, np.array(prefilter.size))[0]
    if not left:
        return

    numbers, each_points, each_phases = zip(*left, strict=True)
    owners = np.repeat(numbers, [len(points) for points in each_points])
    points, phases = np.concatenate(each_points), np.concatenate(each_phases)
    for stage in np.split(np.transpose(orders)[1:], [5]):
        alive, phases = probed(points, phases, stage[:, owners])
        owners, points = owners[alive], points[alive]
    sizes = np.array([prefilter.size for prefilter in prefilters])[owners].T
    positions, sources = _positions(area, stride, samples, points, phases, sizes)
    ends = owners[sources].searchsorted(np.arange(len(prefilters) + 1)).tolist()
    for number in numbers:
        yield number, positions[ends[number] : ends[number + 1]]


def _probed_grid(
    prefilter: Prefilter, area: SearchArea, samples: Samples, probes: Iterator[tuple[NDArray[Any], int]]
) -> tuple[Indices, NDArray[Any], int]:
    """Probe the whole grid until few points are left: those, their phases, and how many probes it took.

    A probe off the grid may read anything: the position is out of the frame, or has no use for it.
    """
    few, count = max(_FEW_POINTS, samples.length // 24), samples.length
    table, offset = next(probes)
    phases = table.take(samples.codes[offset : offset + count], mode="clip")
    left = phases.astype(bool)
    done = 1
    while np.count_nonzero(left) > few and (probe := next(probes, None)):
        table, offset = probe
        phases &= table.take(samples.codes[offset : offset + count], mode="clip")
        done += 1
        left = phases.astype(bool)
    if done == _PROBES and np.bitwise_count(phases).sum() > _MANY_POSITIONS + area.pixels.size // 1000:
        for row, column, allowed in prefilter.range_probes:
            luma_range = area.luma_range(prefilter.stride, prefilter.cell)[row * samples.columns + column :]
            phases[: len(luma_range)] &= allowed.take(luma_range, mode="clip")
        left = phases.astype(bool)
    points = left.nonzero()[0]
    return points, phases[points], done


def _positions(
    area: SearchArea, stride: int, samples: Samples, points: Indices, phases: NDArray[Any], size: Indices
) -> tuple[Indices, Indices]:
    """The positions at which a template of `size` lies in the frame, and which point each came from."""
    height, width = area.pixels.shape[:2]
    bits = np.unpackbits(phases.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
    shift = (8 * phases.itemsize).bit_length() - 1
    source, phase = bits >> shift, bits & (1 << shift) - 1
    grid_y, grid_x = np.divmod(points, samples.columns)
    xs = (grid_x * stride)[source] - (phase & stride - 1)
    ys = (grid_y * stride)[source] - (phase >> stride.bit_length() - 1)
    widths, heights = size if size.ndim == 1 else size[:, source]
    inside = ((xs | ys | (width - widths - xs) | (height - heights - ys)) >= 0).nonzero()[0]
    return (ys * width + xs)[inside], source[inside]
