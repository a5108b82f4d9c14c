"""Passing a frame through sieves. Most of the work is done for all of them at once."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opnb.vision.sprite.prefilter import PROBES, Sieve
from opnb.vision.sprite.search_area import Samples, Scene

Indices: TypeAlias = NDArray[np.intp]

_FEW_POINTS = 600
_CROWD = 1000


def sifted(sieves: Sequence[Sieve], scene: Scene) -> Iterator[tuple[int, Indices]]:
    """The number of each sieve, and the positions that it leaves as `y * width + x`. They share one grid."""
    stride, alone = sieves[0].stride, len(sieves) == 1
    samples = scene.samples(stride, sieves[0].cell)
    steps = sieves[0].table if alone else np.concatenate([sieve.table for sieve in sieves], axis=1)
    # A row for each colour that the frame has, and a column for each probe.
    table = np.bitwise_and.reduce(steps.take(samples.steps, axis=0))
    offsets = [row * samples.columns + column for sieve in sieves for row, column in sieve.places]
    passing = np.einsum("i,ij->j", samples.counts, table.astype(bool)).tolist()
    # Each sieve starts with the probes that rule out most of this frame.
    orders = [
        sorted(range(start, start + PROBES), key=passing.__getitem__)
        for start in range(0, len(offsets), PROBES)
    ]

    def probed(points: Indices, phases: NDArray[Any], probes: Indices) -> tuple[Indices, NDArray[Any]]:
        """Which points survive a column of probes each, and in which phases."""
        colors = samples.codes.take(np.take(offsets, probes) + points, mode="clip")
        phases = phases & np.bitwise_and.reduce(table.take(colors * len(offsets) + probes))
        alive = phases.nonzero()[0]
        return alive, phases[alive]

    left = []
    for number, (sieve, order) in enumerate(zip(sieves, orders, strict=True)):
        points, phases, done = _swept(sieve, scene, samples, ((table[:, n], offsets[n]) for n in order))
        if done < PROBES and not alone:
            left.append((number, points, phases))
            continue
        if done < PROBES:
            alive, phases = probed(points, phases, np.array(order[done:])[:, None])
            points = points[alive]
        # A crowd may have as many positions as the frame has pixels, so it is not kept waiting.
        yield number, _positions(scene, stride, samples, points, phases, np.array(sieve.size))[0]
    if not left:
        return

    numbers, each_points, each_phases = zip(*left, strict=True)
    owners = np.repeat(numbers, [len(points) for points in each_points])
    points, phases = np.concatenate(each_points), np.concatenate(each_phases)
    for stage in np.split(np.transpose(orders)[1:], [5]):
        alive, phases = probed(points, phases, stage[:, owners])
        owners, points = owners[alive], points[alive]
    sizes = np.array([sieve.size for sieve in sieves])[owners].T
    positions, sources = _positions(scene, stride, samples, points, phases, sizes)
    ends = owners[sources].searchsorted(np.arange(len(sieves) + 1)).tolist()
    for number in numbers:
        yield number, positions[ends[number] : ends[number + 1]]


def _swept(
    sieve: Sieve, scene: Scene, samples: Samples, probes: Iterator[tuple[NDArray[Any], int]]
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
    if done == PROBES and np.bitwise_count(phases).sum() > _CROWD + scene.pixels.size // 1000:
        for row, column, allowed in sieve.relief_probes:
            relief = scene.relief(sieve.stride, sieve.cell)[row * samples.columns + column :]
            phases[: len(relief)] &= allowed.take(relief, mode="clip")
        left = phases.astype(bool)
    points = left.nonzero()[0]
    return points, phases[points], done


def _positions(
    scene: Scene, stride: int, samples: Samples, points: Indices, phases: NDArray[Any], size: Indices
) -> tuple[Indices, Indices]:
    """The positions at which a template of `size` lies in the frame, and which point each came from."""
    height, width = scene.pixels.shape[:2]
    bits = np.unpackbits(phases.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
    shift = (8 * phases.itemsize).bit_length() - 1
    source, phase = bits >> shift, bits & (1 << shift) - 1
    grid_y, grid_x = np.divmod(points, samples.columns)
    xs = (grid_x * stride)[source] - (phase & stride - 1)
    ys = (grid_y * stride)[source] - (phase >> stride.bit_length() - 1)
    widths, heights = size if size.ndim == 1 else size[:, source]
    inside = ((xs | ys | (width - widths - xs) | (height - heights - ys)) >= 0).nonzero()[0]
    return (ys * width + xs)[inside], source[inside]
