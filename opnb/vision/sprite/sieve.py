"""Ruling out nearly every position while looking at one pixel in 64.

The frame is sampled on a grid. Wherever an object lies, the grid falls on it in one of stride² ways,
its phases. A probe is a table from the colour at one grid point to the phases that could give that
colour there, one bit each. ANDing a few probes tests all the phases, and so all positions, at once.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.scene import Scene
from opnb.vision.sprite.template import Template

# (stride, side of the square that a sample averages), from the cheapest to that for the thinnest sprites.
_GRIDS = ((8, 4), (4, 4), (4, 2), (2, 2), (2, 1), (1, 1))
_WORDS = {8: "<u8", 4: "<u2", 2: "u1", 1: "u1"}
_LEAST_PROBES = 5
_MOST_PROBES = 32
_NOISE = 26
_LOOKUPS_PER_STEP = 3000


class Sieve:
    """Passes every position that could have no fault above `leeway`."""

    def __init__(self, comparison: Comparison, leeway: float) -> None:
        self._template = template = comparison.template
        for self._stride, self._cell in _GRIDS:
            usable = self._by_phase(_usable_cells(template, self._cell), False)
            if usable.sum(axis=0).min() >= _LEAST_PROBES:
                break
        lo, hi = (self._by_phase(end, 0) for end in _color_range(comparison, self._cell, leeway))
        chosen = _varied_probes(usable, (lo + hi) / 2)
        self._rows, self._columns = np.divmod(chosen, -(-template.width // self._stride))

        levels = np.arange(256, dtype=np.float32)[:, None]
        lo, hi = (end[chosen].transpose(2, 0, 1)[:, :, None] for end in (lo, hi))
        allowed = ((lo <= levels) & (levels <= hi)) | ~usable[chosen][:, None]
        # Indexed by channel, then by 256 * probe + level.
        self._tables = (
            np.packbits(allowed, axis=3, bitorder="little").view(_WORDS[self._stride]).reshape(3, -1)
        )
        self._starts = 256 * np.arange(len(chosen))[:, None]

    def positions(self, scene: Scene) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The x and the y of each position that is left."""
        samples, width = scene.samples(self._stride, self._cell)
        offsets = (self._rows * width + self._columns)[:, None]
        phases = self._look_up(samples[:, offsets[0, 0] :])
        points = np.flatnonzero(phases != 0)
        phases, done = phases[points], 1
        while done < len(offsets) and len(points):
            probes = slice(done, done + 1 + _LOOKUPS_PER_STEP // len(points))
            # A point whose probe falls off the grid is out of the frame, and is dropped below.
            levels = samples.take(points + offsets[probes], axis=1, mode="clip") + self._starts[probes]
            phases &= np.bitwise_and.reduce(self._look_up(levels))
            alive = np.flatnonzero(phases != 0)
            points, phases, done = points[alive], phases[alive], probes.stop

        bits = np.flatnonzero(np.unpackbits(phases.view(np.uint8), bitorder="little").view(bool))
        point, phase = np.divmod(bits, 8 * phases.itemsize)
        rows, columns = np.divmod(points[point], width)
        xs = columns * self._stride - phase % self._stride
        ys = rows * self._stride - phase // self._stride
        last_y = scene.pixels.shape[0] - self._template.height
        last_x = scene.pixels.shape[1] - self._template.width
        inside = (xs >= 0) & (ys >= 0) & (xs <= last_x) & (ys <= last_y)
        return xs[inside], ys[inside]

    def _look_up(self, levels: NDArray[Any]) -> NDArray[Any]:
        phases = self._tables[0].take(levels[0], mode="clip")
        phases &= self._tables[1].take(levels[1], mode="clip")
        phases &= self._tables[2].take(levels[2], mode="clip")
        return np.asarray(phases)

    def _by_phase(self, image: NDArray[Any], fill: float) -> NDArray[Any]:
        """Regroup an image of the template's size by probe, then by phase."""
        stride, (height, width, *channels) = self._stride, image.shape
        padding = [(0, -height % stride), (0, -width % stride)] + [(0, 0)] * len(channels)
        padded = np.pad(image, padding, constant_values=fill)
        blocks = padded.reshape(-1, stride, padded.shape[1] // stride, stride, *channels)
        return blocks.swapaxes(1, 2).reshape(-1, stride * stride, *channels)


def _usable_cells(template: Template, cell: int) -> NDArray[np.bool_]:
    """Where a square with its top left corner there lies wholly on the object."""
    square = np.ones((cell, cell), np.uint8)
    return cv2.erode(template.mask_bytes, square, anchor=(0, 0), borderValue=(0,)) > 0


def _color_range(comparison: Comparison, cell: int, leeway: float) -> tuple[Floats, Floats]:
    """The least and the most that each square's mean can be in a match."""
    template = comparison.template

    def mean_of(image: Floats) -> Floats:
        return cv2.blur(image, (cell, cell), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)

    means = mean_of(comparison.ycc)
    side = 2 * round(template.grain) + 1
    near = np.ones((side, side), np.uint8)
    # Luma moves with a sub-pixel shift; chroma is also smeared by compression.
    drift = np.float32([1, 1.3, 1.3]) * (1 if template.rescaled else 0.7) * (1.5 if cell == 1 else 1)
    rim = mean_of((template.mask & ~template.core).astype(np.float32))[..., None]
    slack = comparison.tint_limit + _NOISE / cell + comparison.gain_limit * np.abs(means - comparison.mean)
    slack = slack + rim * np.float32([90, 60, 60])
    leeway = max(1, leeway)
    center = means + np.float32([0, 128, 128])
    return (
        center - leeway * (slack + drift * (means - cv2.erode(means, near))),
        center + leeway * (slack + drift * (cv2.dilate(means, near) - means)),
    )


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
