"""A second sieve, for when the first leaves a crowd: a faint sprite on a blank page, or camouflage."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.sprite.comparison import Comparison

Indices: TypeAlias = NDArray[np.intp]

_SAMPLES = 96
_NOISE = 20


class Thinning:
    def __init__(self, comparison: Comparison, leeway: float) -> None:
        self._template = template = comparison.template
        pixels = template.pixels.astype(np.float32)
        side = 2 * round(template.grain) + 1
        ranges = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        ranges[template.mask & ~template.core] += 100
        pattern = (pixels - pixels[template.mask].mean(axis=0))[template.mask]
        drift = (0.45 if template.rescaled else 0.3) ** 2 * np.mean(ranges[template.mask] ** 2)
        variance = (
            (comparison.tint_limit + _NOISE) ** 2 + drift + comparison.gain_limit**2 * np.mean(pattern**2)
        )
        self._most_error = float(variance) * max(1, leeway) ** 2
        self.most_distance = 3 * template.area * self._most_error
        """No match is further from the template than this."""

        # Half of the samples are spread evenly, and half favour what stands out, such as a caption.
        ys, xs = np.nonzero(template.mask)
        interest = np.abs(pattern).sum(axis=1) + 1e-3
        quantiles = np.linspace(0, 1, _SAMPLES // 2, endpoint=False)
        even = (quantiles * len(xs)).astype(int)
        self._even = xs[even], ys[even]
        total = np.cumsum(interest**2, dtype=float)
        telling = np.concatenate([even[::2], np.searchsorted(total, (quantiles + 0.01) * total[-1])])
        self._telling = xs[telling], ys[telling]
        expected = pattern[telling] - pattern[telling].mean(axis=0)
        self._gauge = (expected / max(1e-6, float((expected**2).sum()))).astype(np.float32)
        self._least_gain = -np.inf if comparison.flat else 0.3 / max(1, leeway) ** 2

    def thin(self, pixels: Pixels, xs: Indices, ys: Indices) -> tuple[Indices, Indices]:
        """Keep the positions where a sample of pixels has roughly the template's pattern and colours."""
        if len(xs) > pixels.shape[0] * pixels.shape[1] // 16:
            kept = self._gain_everywhere(pixels)[ys, xs] >= self._least_gain
            xs, ys = xs[kept], ys[kept]
        parts = range(0, len(xs), 4096)
        kept = (
            np.concatenate([[]] + [self._passes(pixels, xs[i : i + 4096], ys[i : i + 4096]) for i in parts])
            > 0
        )
        return xs[kept], ys[kept]

    def _passes(self, pixels: Pixels, xs: Indices, ys: Indices) -> NDArray[np.bool_]:
        flat, width = pixels.reshape(-1, 3), pixels.shape[1]
        starts = (ys * width + xs)[:, None]

        def seen(starts: Indices, sample: tuple[Indices, Indices]) -> NDArray[np.float32]:
            colors = flat.take(starts + (sample[1] * width + sample[0]), axis=0)
            return colors.reshape(len(starts), 3 * len(sample[0])).astype(np.float32)

        passes = seen(starts, self._telling) @ self._gauge.ravel() >= self._least_gain
        gaps = seen(starts[passes], self._even) - self._template.pixels[self._even[::-1]].ravel()
        passes[passes] = np.einsum("ij,ij->i", gaps, gaps) <= 2 * self._most_error * gaps.shape[1]
        return passes

    def _gain_everywhere(self, pixels: Pixels) -> NDArray[np.float32]:
        height = pixels.shape[0] - self._template.height + 1
        width = pixels.shape[1] - self._template.width + 1
        gain = np.zeros((height, width), np.float32)
        for plane, gauge in zip(cv2.split(pixels), self._gauge.T, strict=True):
            levels = plane.astype(np.float32)
            for x, y, weight in zip(*self._telling, gauge.tolist(), strict=True):
                cv2.scaleAdd(levels[y : y + height, x : x + width], weight, gain, dst=gain)
        return gain
