"""Which pixels round a box are the ground that an object stands on."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import Mask, grow, joined
from opnb.vision.sprite.images import Floats

_LEVELS = 64
_LEAST_BLUR = 3
_MOST_STEP = 10
_SHADOW_SAMPLES = 96
_PAIRS = np.ones((2, 2), np.uint8)


class Ground:
    """Ground has those colours of `ring`, a band round the box, that are not much commoner inside."""

    def __init__(self, pixels: Pixels, inside: Mask, ring: Mask, dot: int) -> None:
        self._pixels, self._ring = pixels, ring
        self._bins = np.ravel_multi_index(np.moveaxis(pixels // (256 // _LEVELS), -1, 0), (_LEVELS,) * 3)
        steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _PAIRS).max(axis=2)
        # The rougher the ground, the less the ring's colours say exactly which others it has.
        self._blur = float(np.clip(0.35 * np.median(steps[ring]), _LEAST_BLUR, 24))
        self.rough = self._blur > _LEAST_BLUR

        in_ring, in_box = self._density(ring), self._density(inside)
        self.certain: Mask = in_ring > 0.6 * self._density(_toward_middle(inside))
        """Colours that are about as common round the box as in its middle."""
        self.commonest: Mask = in_ring > 0.5 * in_ring.max()
        self.likely: Mask = self.certain | (in_ring > 0.2 * in_box)
        """Rarer colours too, which may instead be those of a neighbour like the object."""

        shaded = np.mean(steps[ring] > 0) > 0.3 / dot
        self._gentle = shaded & (steps <= min(_MOST_STEP, 1.5 * np.percentile(steps[ring], 80) + 1))
        drift = self.drift(ring & self.certain)
        if np.mean(drift[inside] | self.likely[inside]) < 0.95:
            self.likely |= drift | (self._density(drift) > 0.4 * in_box)
            self.certain |= drift
        self.clutter = self._clutter(inside, in_box)
        """The colours of pebbles and flowers, which lie as small islands further out."""

    def outside(self, colored: Mask) -> Mask:
        """The part of `colored` that can be reached from outside the box."""
        return joined(colored, self._ring)

    def exclude(self, known: Mask) -> None:
        self.likely, self.certain = self.likely & ~known, self.certain & ~known

    def drift(self, seeds: Mask) -> Mask:
        """Where `seeds` lead with no sharp edge. Shaded ground drifts into colours that the ring lacks."""
        reached = joined(self._gentle, self._gentle & seeds)
        return cv2.dilate(reached.astype(np.uint8), _PAIRS, anchor=(0, 0)) > 0

    def mottling(self) -> Mask:
        """Where the ring leads with no edge, once grain is smoothed away."""
        smooth = cv2.GaussianBlur(self._pixels, (0, 0), 1)
        steps = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _PAIRS).max(axis=2)
        gentle = steps <= min(_MOST_STEP, 1.5 * np.percentile(steps[self._ring], 80) + 1)
        return grow(joined(gentle, gentle & self._ring))

    def shaded(self, where: Mask) -> Mask:
        """The pixels of `where` that are some colour of the ground seen darker."""
        sample = self._pixels[self.outside(self.likely) & self.likely & grow(where, 12)]
        shaded = np.zeros_like(where)
        palette = np.unique(sample // 4, axis=0).astype(np.float32) * 4 + 2
        colors, which = np.unique(self._pixels[where], axis=0, return_inverse=True)
        found = np.zeros(len(colors), bool)
        for lit in palette[:: 1 + len(palette) // _SHADOW_SAMPLES]:
            light = colors @ lit / (lit @ lit)
            found |= (light > 0.4) & (light < 1.02) & (np.abs(colors - np.outer(light, lit)).max(axis=1) < 10)
        shaded[where] = found[which]
        return shaded

    def _clutter(self, inside: Mask, in_box: Floats) -> Mask:
        _, numbers, stats, _ = cv2.connectedComponentsWithStats((~self.likely).astype(np.uint8))
        small = stats[:, 4] < 0.08 * (inside & ~self.likely).sum()
        small[0] = False
        islands = small[numbers]
        return np.asarray(self._density(islands) * islands.sum() / inside.size > 0.05 * in_box)

    def _density(self, weights: Floats) -> Floats:
        """For each pixel, the share of `weights` that lies on pixels of about its colour."""
        tally = np.bincount(self._bins.ravel(), weights.ravel(), _LEVELS**3).astype(np.float32)
        counts: Floats = tally.reshape((_LEVELS,) * 3) / max(1e-6, float(weights.sum()))
        levels = np.arange(_LEVELS, dtype=np.float32) * (256 // _LEVELS)
        kernel = np.exp(-0.5 * np.minimum(np.abs(np.subtract.outer(levels, levels)) / self._blur, 4) ** 2)
        kernel[kernel < 0.01] = 0
        for _ in range(3):
            counts = np.tensordot(counts, kernel, axes=(0, 0))
        return np.asarray(counts.ravel()[self._bins])


def _toward_middle(inside: Mask) -> Floats:
    weights = np.zeros(inside.shape)
    height, width = inside.any(axis=1).sum(), inside.any(axis=0).sum()
    weights[inside] = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]).ravel() ** 0.5
    return weights
