"""How alike a template and one patch of a frame are.

A mean difference lets a large plain face outvote a small caption. So four faults are measured apart,
each as a multiple of what is allowed, and the worst one sets the score:

- tint: the whole patch is lighter, darker or another colour;
- contrast: the same pattern is fainter or stronger;
- detail: some spot differs by more than the noise and blur seen in the rest of the patch explain;
- outline: a shape of one colour runs on beyond its edge.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import grow
from opnb.vision.sprite.images import Floats, resize, to_ycc
from opnb.vision.sprite.outline import Outline
from opnb.vision.sprite.template import Template

DEFAULT_THRESHOLD = 0.8
"""The score of a patch whose worst fault is just at its limit."""

_RIM_WEIGHT = 0.25
_RIM_CONTRAST = 60
_FLAT_CONTRAST = 3.0
_MOST_SHIFT = 0.8
_MOST_NOISE = 4.0


def score_of(fault: float) -> float:
    return float(DEFAULT_THRESHOLD**fault)


def leeway_of(threshold: float) -> float:
    """The largest fault that scores `threshold`."""
    return math.log(threshold) / math.log(DEFAULT_THRESHOLD)


class Faults(NamedTuple):
    tint: float
    contrast: float
    detail: float
    outline: float


class Comparison:
    """What can be worked out about a template before any frame is seen."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self._outline = Outline.of(template)
        thick = grow(template.core, 2 * round(template.grain))
        weight = np.where(template.core | ~thick, 1, _RIM_WEIGHT) * template.mask
        self._weight = np.repeat(weight[..., None], 3, axis=2).astype(np.float32)
        self._pixels = template.pixels.astype(np.float32)
        cover = self._smooth(self._weight)[..., 0]
        self._shape = cover.shape
        self._spots = np.flatnonzero(cover >= 0.3 * cover.max())
        self._cover = cover.ravel()[self._spots]

        self.ycc = to_ycc(self._pixels)
        self.mean = np.average(self.ycc.reshape(-1, 3), axis=0, weights=weight.ravel()).astype(np.float32)
        pattern = self._sample(self.ycc - self.mean)
        self.contrast = float(np.abs(pattern).max())
        # A patch cut from a noisy frame has peaks too, but none that stands out from the rest.
        usual = float(np.median(np.abs(pattern).max(axis=0)))
        self.flat = self.contrast < _FLAT_CONTRAST or self.contrast < min(9, 3.5 * usual) and self._is_noise()
        self.tint_limit = min(14, 7 + 0.15 * self.contrast) + template.veil
        self.gain_limit = 0.3 if template.rescaled or template.veil > 8 else 0.22
        self._floor = 10 if self.flat else min(10, 1 + 0.3 * self.contrast)
        self._floor += 0.6 * template.veil

        self._edges = self._edge_strength(cover)
        self._busy = np.flatnonzero(self._edges[0] >= 0.4 * self._edges[0].max())
        self._prepare_fit(pattern)

    def score(self, pixels: Pixels, x: int, y: int, exact: bool = False) -> float:
        """From 0 to 1. `exact` says that the patch is known to equal the template."""
        if exact:
            return score_of(self._outline.fault(pixels, x, y)) if self._outline else 1.0
        return score_of(max(self._measure(pixels, x, y)[0]))

    def explain(self, pixels: Pixels, x: int, y: int) -> str:
        """The end of a sentence that starts "The closest match…"."""
        faults, fit, (spot_x, spot_y) = self._measure(pixels, x, y)
        tint, gain = fit[:3], 1 + fit[3]
        if faults.outline == max(faults):
            return "is part of a larger shape of the same colour"
        ours, theirs = self.template.pixels, self.template.patch(pixels, x, y)
        if not self.flat and (likeness := self._likeness(theirs)) < 0.85:
            if self._variation(theirs) < 0.15 * self._variation(ours):
                return "is plain where the sprite has detail"
            if likeness < 0.5:
                return "has a different shape or pattern"
        elif max(faults.tint, faults.contrast) > 1 or self._recolored(theirs):
            if self._chroma(theirs) < 0.5 * self._chroma(ours) - 2:
                return "is greyer than the sprite"
            if self._chroma(ours) < 0.5 * self._chroma(theirs) - 2:
                return "is more colourful than the sprite"
            if self._recolored(theirs):
                return "is a different colour"
            if faults.contrast > 1 and faults.contrast > faults.tint / 2:
                return f"has {'less' if gain < 1 else 'more'} contrast than the sprite"
            return f"is {'lighter' if tint[0] > 0 else 'darker'} than the sprite"
        return f"differs in detail at offset ({spot_x}, {spot_y}): other text, another state, or something over it"

    def _measure(self, pixels: Pixels, x: int, y: int) -> tuple[Faults, Floats, tuple[int, int]]:
        difference = self._sample(to_ycc(self.template.patch(pixels, x, y) - self._pixels))
        fit = self._solver @ difference.ravel()
        residue = np.abs(difference - (fit.clip(-self._bounds, self._bounds) @ self._basis).reshape(3, -1))

        noise = np.minimum(_median(residue), _MOST_NOISE + self.template.veil / 4)
        loss = np.minimum(4 * _median(residue[:, self._busy] / self._edges[:, self._busy]), self._most_loss)
        excess = residue / (self._floor + 4 * noise + (self._least_loss + loss) * self._edges)
        worst = int(excess.argmax())
        row, column = divmod(int(self._spots[worst % len(self._spots)]), self._shape[1])
        faults = Faults(
            tint=float(np.abs(fit[:3]).max()) / self.tint_limit,
            contrast=abs(float(fit[3])) / self.gain_limit,
            detail=float(excess.flat[worst]),
            outline=self._outline.fault(pixels, x, y) if self._outline else 0,
        )
        return faults, fit, (round(column * self.template.grain), round(row * self.template.grain))

    def _prepare_fit(self, pattern: Floats) -> None:
        """Least squares for what may differ everywhere at once: tint, contrast, a sub-pixel shift, and blur."""
        grain = self.template.grain
        edge = cv2.BORDER_REPLICATE
        across = cv2.Sobel(self.ycc, -1, 1, 0, ksize=1, scale=0.5, borderType=edge)
        down = cv2.Sobel(self.ycc, -1, 0, 1, ksize=1, scale=0.5, borderType=edge)
        blur = cv2.GaussianBlur(self.ycc, (0, 0), grain, borderType=edge) - self.ycc
        terms = [np.outer(channel, self._cover) for channel in np.eye(3)]
        terms += [pattern * (not self.flat), self._sample(across), self._sample(down), self._sample(blur)]
        bounds = [self.tint_limit] * 3 + [self.gain_limit] + [_MOST_SHIFT * grain] * 2 + [1]
        self._basis = np.array([term.ravel() for term in terms], np.float32)
        self._bounds = np.array(bounds, np.float32)
        # Compression drains colour from fine detail, so luma has the main say in the fit.
        trusted = self._basis * np.repeat(np.float32([1, 0.25, 0.25]), len(self._spots))
        normal = (trusted @ self._basis.T).astype(float)
        ridge = np.diag(1e-4 * np.diag(normal) + 1e-6)
        self._solver = (np.linalg.inv(normal + ridge) @ trusted).astype(np.float32)
        self._least_loss = np.float32([[0.1 if self.template.rescaled else 0.04]] * 3)
        self._most_loss = np.float32([[0.3 if self.template.rescaled else 0.2], [0.7], [0.7]])

    def _edge_strength(self, cover: Floats) -> Floats:
        """The range of each channel round each spot, which is what resampling and compression err by."""
        fine = self._reduce(self.ycc)
        luma = cv2.morphologyEx(fine[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        chroma = cv2.morphologyEx(fine[..., 1:], cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        edges = np.dstack([luma, chroma])
        if self.template.masked:
            rim = self._reduce((self.template.mask & ~self.template.core).astype(np.float32))
            edges = np.maximum(edges, _RIM_CONTRAST * grow(rim > 0.3)[..., None])
        edges = cv2.GaussianBlur(edges.astype(np.float32), (3, 3), 0) * cover[..., None]
        return np.ascontiguousarray(edges.reshape(-1, 3)[self._spots].T) + 1

    def _is_noise(self) -> bool:
        rough = cv2.Laplacian(self.ycc[..., 0], -1)[self.template.mask]
        return bool(np.median(np.abs(rough)) > 0.5 * self.contrast)

    def _reduce(self, image: Floats) -> Floats:
        return resize(image, 1 / self.template.grain) if self.template.grain > 1 else image

    def _smooth(self, image: Floats) -> Floats:
        return cv2.GaussianBlur(self._reduce(image), (3, 3), 0, borderType=cv2.BORDER_CONSTANT)

    def _sample(self, image: Floats) -> Floats:
        """The masked, smoothed image as one row per channel."""
        return self._smooth(image * self._weight).reshape(-1, 3).take(self._spots, axis=0).T.copy()

    def _shades(self, patch: Pixels) -> Floats:
        values = self._sample(patch.astype(np.float32)) / self._cover
        return np.asarray(values - values.mean(axis=1, keepdims=True))

    def _variation(self, patch: Pixels) -> float:
        return float(self._shades(patch).std())

    def _likeness(self, patch: Pixels) -> float:
        """How much of the patch's pattern is the template's pattern in some other colours, from 0 to 1."""
        ours, theirs = self._shades(self.template.pixels).T, self._shades(patch).T
        recolored = ours @ np.linalg.lstsq(ours, theirs, rcond=0.02)[0]
        return float(recolored.std() / (theirs.std() + 0.3))

    def _chroma(self, patch: Pixels) -> float:
        return float(np.hypot(*to_ycc(patch)[self.template.mask][:, 1:].T).mean())

    def _recolored(self, patch: Pixels) -> bool:
        gap = (to_ycc(patch) - self.ycc)[self.template.mask][:, 1:]
        return bool(np.hypot(*gap.T).mean() > 0.3 * self._chroma(self.template.pixels) + 4)


def _median(rows: Floats) -> Floats:
    middle = rows.shape[1] // 2
    return np.partition(rows, middle, axis=1)[:, middle : middle + 1]
