"""Quick tests that order and thin the prefilter's positions before the full comparison."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import depth
from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.prefilter import Indices, color_range, usable_cells

_SAMPLES = 24
_NOISE = 20
_CELL = 3
_STRAY_CELLS = 4
_BATCH_SIZE = 4096
_PIXELS_PER_FETCH = 2000


class CandidateRanker:
    def __init__(self, comparison: Comparison, fault_limit: float) -> None:
        self._template = template = comparison.template
        self._outline = comparison.outline
        fault_limit = max(1, fault_limit)
        # The likeliest position may be a pixel off, so these ranges are wider and keep away from the rim.
        ends = color_range(comparison, _CELL, fault_limit * (1.8 if template.rescaled else 1.1))
        self._lo, self._hi = (end.clip(0, 255).round().astype(np.uint8) for end in ends)
        unused = ~usable_cells(depth(template.mask) > 2.5 * template.grain, _CELL)
        self._lo[unused], self._hi[unused] = 0, 255

        # Half of the samples are spread evenly, and half favour what stands out, such as a caption.
        ys, xs = np.nonzero(template.mask)
        colors = template.pixels[ys, xs].astype(np.float32)
        interest = np.cumsum(
            np.square(colors - colors.mean(axis=0)).sum(axis=1) * (template.core[ys, xs] + 0.05) + 1e-3
        )
        shares = (np.arange(_SAMPLES) * 0.618034 + 0.3) % 1
        chosen = np.concatenate(
            [(shares * len(xs)).astype(int), np.searchsorted(interest, shares * interest[-1])]
        )
        self._xs, self._ys, colors = xs[chosen], ys[chosen], colors[chosen]
        self._colors = colors.ravel()

        pattern = colors - colors.mean(axis=0)
        self._gain_weights = pattern / max(1e-6, float(np.square(pattern).sum()))
        # The gain of a flat template, or a thin and plain one, says more about the ground than the object.
        patterned = not comparison.flat and (
            not template.thin or (pattern.std() > 20 and not template.rescaled)
        )
        self._least_gain = 0.25 / fault_limit**2 if patterned else -np.inf

        side = 2 * round(template.grain) + 1
        ranges = cv2.morphologyEx(template.pixels, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        ranges = ranges[self._ys, self._xs] + 110.0 * ~template.core[self._ys, self._xs, None]
        drift = (0.5 if template.rescaled else 0.35) * ranges
        variance = (comparison.tint_limit + _NOISE) ** 2 + drift**2 + (comparison.gain_limit * pattern) ** 2
        self._most_error = float(variance.sum()) * fault_limit**2
        self._fits_a_plain_patch = patterned and np.square(pattern).sum() < 2 * self._most_error

    def ranked(self, pixels: Pixels, positions: Indices) -> list[int]:
        """The positions where a few pixels have about the template's pattern and colours, nearest first.

        Each has its error above bit 32, which is zero if it may be an exact copy.
        """
        if self._outline and len(positions) > _BATCH_SIZE:
            positions = self._outline.without_enclosed(pixels, positions)
        if self._fits_a_plain_patch and len(positions) > pixels.size // 48:
            positions = positions[self._gain_everywhere(pixels).take(positions) >= self._least_gain]
        if not len(positions):
            return []
        if len(positions) > pixels.size // _PIXELS_PER_FETCH:
            # Scattered words are far quicker to fetch than triples.
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), np.uint8)
        parts = [
            self._errors(pixels, positions[i : i + _BATCH_SIZE])
            for i in range(0, len(positions), _BATCH_SIZE)
        ]
        errors = parts[0] if len(parts) == 1 else np.concatenate(parts)
        close = errors <= self._most_error
        # One sort, by error and then by position.
        keys = errors[close].astype(np.int64) << 32 | positions[close]
        keys.sort()
        return list(keys.tolist())

    def admits(self, pixels: Pixels, x: int, y: int) -> bool:
        """Whether nearly every small square of the patch has a colour that a match could have there."""
        patch = cv2.cvtColor(self._template.patch(pixels, x, y), cv2.COLOR_RGB2YCrCb)
        means = cv2.blur(patch, (_CELL, _CELL), anchor=(0, 0))
        return cv2.countNonZero(cv2.inRange(means, self._lo, self._hi)) >= means[..., 0].size - _STRAY_CELLS

    def _errors(self, pixels: Pixels, positions: Indices) -> Floats:
        places = positions[:, None] + (self._ys * pixels.shape[1] + self._xs)
        colors = pixels.reshape(-1, pixels.shape[2]).take(places, axis=0, mode="clip")
        if pixels.shape[2] == 4:
            colors = np.asarray(cv2.cvtColor(colors, cv2.COLOR_RGBA2RGB), np.uint8)
        gaps = colors.reshape(len(positions), -1).astype(np.float32)
        gaps -= self._colors
        errors = np.vecdot(gaps, gaps)
        if self._fits_a_plain_patch:
            errors[np.vecdot(gaps, self._gain_weights.ravel()) < self._least_gain - 1] = np.inf
        return np.asarray(errors)

    def _gain_everywhere(self, pixels: Pixels) -> Floats:
        """For a faint template on a blank page, which the prefilter leaves whole."""
        height = pixels.shape[0] - self._template.height + 1
        width = pixels.shape[1] - self._template.width + 1
        gains = np.zeros(pixels.shape[:2], np.float32)
        gain = gains[:height, :width]
        for plane, weights in zip(cv2.split(pixels), self._gain_weights.T, strict=True):
            levels = plane.astype(np.float32)
            for x, y, weight in zip(self._xs, self._ys, weights.tolist(), strict=True):
                cv2.scaleAdd(levels[y : y + height, x : x + width], weight, gain, dst=gain)
        return gains
