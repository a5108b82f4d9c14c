"""How alike a template and one patch of a frame are.

A mean difference lets a large plain face outvote a small caption. So four faults are measured apart,
each as a multiple of what is allowed, and the worst one sets the score:

- tint: the whole patch is lighter, darker or another colour;
- contrast: the same pattern is fainter, stronger or greyer;
- detail: some spot differs by more than the noise and blur seen in the rest of the patch explain;
- outline: a thin shape, or one of a single colour, runs on beyond its edge.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Point
from opnb.vision.blobs import grow
from opnb.vision.sprite.bleed import EdgeBleed
from opnb.vision.sprite.images import Floats, resize, to_ycc
from opnb.vision.sprite.outline import Outline
from opnb.vision.sprite.redrawn import RedrawModel
from opnb.vision.sprite.template import Template

DEFAULT_THRESHOLD = 0.8
"""The score of a patch whose worst fault is just at its limit."""

_FAR, _SAME_PATTERN = 3, 0.75
_RIM_WEIGHT = 0.4
# Layout rounding can move an edge by a whole pixel.
_RESCALED_RIM_WEIGHT = 0.1
_FLAT_CONTRAST = 3.0
_MOST_SHIFT = 0.8
_MOST_NOISE = 4.0
_LOSSY_LUMA = 1.5
_FAINT_HUE = 5
# With fewer pixels than this, loss would excuse patches that agree only by chance.
_LEAST_EVIDENCE = 64
_LEAST_STEP = 16
_MOST_BLENDED = 0.6
# The error allowed at an edge, as a share of its height in each channel: always, and at most on top of that.
_EDGE_LOSS = np.array([[0.04, 0.06, 0.06], [0.2, 0.6, 0.6]], np.float32)[..., None]
_RESCALED_EDGE_LOSS = np.array([[0.1, 0.08, 0.08], [0.15, 0.4, 0.4]], np.float32)[..., None]


def score_of(fault: float) -> float:
    return float(DEFAULT_THRESHOLD**fault)


def fault_limit_of(threshold: float) -> float:
    """The largest fault that scores `threshold`."""
    return math.log(threshold) / math.log(DEFAULT_THRESHOLD)


class Faults(NamedTuple):
    tint: float
    contrast: float
    detail: float
    outline: float


class Measurement(NamedTuple):
    faults: Faults
    lighter_by: float
    gain: float
    worst_spot: Point


class Comparison:
    """What can be worked out about a template before any frame is seen."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.outline = Outline.of(template)
        self._bleed = EdgeBleed(template)
        self.reach = max(self._bleed.reach, self.outline.reach if self.outline else 0)
        """How far beyond a patch the frame is looked at."""
        thick = grow(template.core, 2 * round(template.grain))
        weight = (
            np.where(template.core | ~thick, 1, _RESCALED_RIM_WEIGHT if template.rescaled else _RIM_WEIGHT)
            * template.mask
        )
        self._weight = np.repeat(weight[..., None], 3, axis=2).astype(np.float32)
        cover = self._smooth(np.ones_like(self._weight))
        self._spots = np.flatnonzero(cover[0] >= 0.3 * cover[0].max())

        self.ycc = to_ycc(template.pixels)
        self.mean = np.average(self.ycc.reshape(-1, 3), axis=0, weights=weight.ravel()).astype(np.float32)
        pattern = self._smooth(self.ycc - self.mean)
        self.contrast = float(np.abs(pattern).max())
        self.flat = self.contrast < _FLAT_CONTRAST or self._is_only_noise()
        self.tint_limit = min(14, 7 + 0.15 * self.contrast) + template.alpha_error
        self.gain_limit = 0.3 if template.rescaled or template.alpha_error > 8 else 0.2
        # Vivid colours clip, which turns noise and ringing into errors of their own.
        vividness = max(self.contrast, float(np.hypot(*self.mean[1:])))
        floor = 10 if self.flat else min(8, 1 + 0.1 * vividness)
        # Smoothing dilutes an error on a thin stroke.
        self._floor = (floor + 0.6 * template.alpha_error) * cover.max(axis=(1, 2))[:, None]
        self._lossy_floor = np.array([[0 if template.rescaled else 0.25], [0.9], [0.9]], np.float32)

        hues = self._smooth(self.ycc)[1:]
        self._hues = hues / ((hues**2).sum() + _FAINT_HUE**2 * cover[0].sum())
        # Smoothing hides a pattern as fine as a net's, so some of that is asked for separately.
        fine = (self.ycc[..., 0] - cv2.blur(self.ycc[..., 0], (3, 3))) * template.mask
        fine -= fine[template.mask].mean() * template.mask
        self._texture_weights = (
            fine * (not template.rescaled) / (np.vdot(fine, self.ycc[..., 0]) + 25 * template.area)
        )
        self._least_loss, self._most_loss = _RESCALED_EDGE_LOSS if template.rescaled else _EDGE_LOSS
        self._edges = self._edge_strength(cover)
        strength = self._edges.max(axis=0)
        self._busy = np.flatnonzero(strength >= 0.3 * strength.max())
        self._prepare_fit(cover, pattern)
        self._redraw_model = (
            RedrawModel(self.ycc[..., 0].copy(), template.grain) if template.rescaled else None
        )

    def score(
        self, pixels: Pixels, x: int, y: int, exact: bool = False, fault_limit: float = math.inf
    ) -> float:
        """From 0 to 1. `exact` says that the patch is known to equal the template.

        Once one fault is past `fault_limit`, the others may be left unmeasured.
        """
        if exact:
            return score_of(self.outline.fault(pixels, x, y)) if self.outline else 1.0
        faults = self.measure(pixels, x, y, fault_limit).faults
        worst = max(faults)
        if worst > _FAR and fault_limit > _FAR and not self.flat:
            worst = self._far_fault(faults, self._correlation(pixels, x, y))
        return score_of(worst)

    @staticmethod
    def _far_fault(faults: Faults, correlation: float) -> float:
        """Far past the limits, the pattern as a whole says more than its worst spot.

        So a copy with a badge on it scores above unrelated ground, and a low threshold can part the two.
        """
        if correlation > _SAME_PATTERN and faults.detail > _FAR:
            faults = faults._replace(detail=_FAR + 1 - 1 / (1 + faults.detail - _FAR))
        return _FAR + (max(faults) - _FAR) / min(1, max(0.05, correlation / _SAME_PATTERN) ** 4)

    def _correlation(self, pixels: Pixels, x: int, y: int) -> float:
        ours, theirs = (
            each[self.template.mask] for each in (self.ycc, to_ycc(self.template.patch(pixels, x, y)))
        )
        ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
        return float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))

    def measure(self, pixels: Pixels, x: int, y: int, fault_limit: float = math.inf) -> Measurement:
        difference = to_ycc(self.template.patch(pixels, x, y)) - self.ycc
        # Compression and resampling always mark the luma. Where that is exact, they excuse nothing.
        lossy = min(
            1, cv2.meanStdDev(difference, mask=self.template.mask_bytes)[1][0, 0].item() / _LOSSY_LUMA
        )
        lossy *= min(1, self.template.area / _LEAST_EVIDENCE)
        ground = self._bleed.ground_beside(pixels, x, y)
        own = difference - lossy * self._bleed.part_of(difference, ground)
        smooth = self._smooth(own)
        fit = self._solver @ smooth.ravel()
        tint, contrast = float(np.abs(fit[:3]).max()) / self.tint_limit, abs(float(fit[3])) / self.gain_limit
        if max(tint, contrast) > 1.001 * fault_limit:
            return Measurement(Faults(tint, contrast, 0, 0), float(fit[0]), 1 + float(fit[3]), Point(0, 0))
        texture_loss = -float(np.vdot(difference[..., 0], self._texture_weights))
        fading = -float(np.vdot(smooth[1:], self._hues))
        smooth -= (fit.clip(-self._bounds, self._bounds) @ self._basis).reshape(smooth.shape)
        residue = np.abs(smooth.reshape(3, -1).take(self._spots, axis=1))

        noise = np.minimum(_median(residue), _MOST_NOISE + self.template.alpha_error / 4)
        loss = _median(residue.take(self._busy, axis=1) / self._edges.take(self._busy, axis=1))
        loss = self._least_loss + np.minimum(4 * loss, lossy * self._most_loss)
        excess = residue / (self._floor * (1 + lossy * self._lossy_floor) + 4 * noise + loss * self._edges)
        if self._redraw_model:
            errors = self._redraw_model.errors((own[..., 0] - fit[0]) * self._weight[..., 0])
            error, expected = (plane.take(self._spots) for plane in errors)
            excess[0] = error / (
                self._floor[0] + 4 * min(_median(error[None]).item(), _MOST_NOISE) + expected
            )
        worst = int(excess.argmax())
        row, column = divmod(int(self._spots[worst % len(self._spots)]), smooth.shape[2])
        faults = Faults(
            tint=tint,
            contrast=max(
                contrast,
                fading / (0.2 + 0.22 * lossy),
                (texture_loss / (0.55 if self.template.thin else 0.8)) ** 3,
            ),
            # A fainter copy's differences are fainter too.
            detail=float(excess.flat[worst]) * (1 + 2 * min(abs(float(fit[3])), self.gain_limit)),
            outline=max(
                self.outline.fault(pixels, x, y) if self.outline else 0, lossy * self._blending(ground)
            ),
        )
        spot = Point.of((column * self.template.grain, row * self.template.grain))
        return Measurement(faults, float(fit[0]), 1 + float(fit[3]), spot)

    def _blending(self, ground: Floats) -> float:
        """A thin object that does not stand out from the ground beside it is a chance streak in a texture."""
        if not self.template.thin:
            return 0
        lost = np.abs(ground[self.template.mask]).max(axis=1) < _LEAST_STEP
        return float(lost.mean() / _MOST_BLENDED) ** 2

    def _prepare_fit(self, cover: Floats, pattern: Floats) -> None:
        """Least squares for what may differ all over: tint, contrast, a sub-pixel shift, and blur."""
        grain, edge = self.template.grain, cv2.BORDER_REPLICATE
        across = self._smooth(cv2.Sobel(self.ycc, -1, 1, 0, ksize=1, scale=0.5 * grain, borderType=edge))
        down = self._smooth(cv2.Sobel(self.ycc, -1, 0, 1, ksize=1, scale=0.5 * grain, borderType=edge))
        blur = self._smooth(cv2.GaussianBlur(self.ycc, (0, 0), grain, borderType=edge) - self.ycc)
        smear = self._smooth(cv2.GaussianBlur(self.ycc, (0, 0), 1.5 * grain, borderType=edge) - self.ycc)
        smear[0] = 0
        tints = [cover * channel[:, None, None] for channel in np.eye(3)]
        terms = [*tints, pattern * (not self.flat), across, down, blur, smear]
        most_blur = 1 if self.template.rescaled else 0.4
        bounds = [*[self.tint_limit] * 3, self.gain_limit, _MOST_SHIFT, _MOST_SHIFT, most_blur, 1]
        self._basis = np.array([term.ravel() for term in terms], np.float32)
        self._bounds = np.array(bounds, np.float32)
        # Compression drains colour from fine detail, so luma has the main say in the fit.
        trusted = self._basis * np.repeat(np.array([1, 0.25, 0.25], np.float32), cover[0].size)
        normal = (trusted @ self._basis.T).astype(float)
        ridge = np.diag(1e-4 * np.diag(normal) + 1e-6)
        self._solver = (np.linalg.inv(normal + ridge) @ trusted).astype(np.float32)

    def _edge_strength(self, cover: Floats) -> Floats:
        """The range of each channel round each spot, which is what resampling and compression err by."""
        luma, *chroma = cv2.split(self._reduce(self.ycc))
        luma = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        ranges = [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) for plane in chroma]
        # Text drawn for an LCD has coloured fringes.
        planes = [luma, *(np.maximum(np.hypot(*ranges), 0.1 * luma) for plane in ranges)]
        edges = np.array([cv2.GaussianBlur(plane, (3, 3), 0) for plane in planes]) * cover
        return np.asarray(edges.reshape(3, -1).take(self._spots, axis=1) + 1)

    def _is_only_noise(self) -> bool:
        rough = cv2.Laplacian(self.ycc[..., 0], -1)[self.template.mask]
        return bool(self.contrast < 9 and np.median(np.abs(rough)) > 0.8 * self.contrast)

    def _reduce(self, image: Floats) -> Floats:
        return resize(image, 1 / self.template.grain) if self.template.grain > 1 else image

    def _smooth(self, image: Floats) -> Floats:
        """The masked image as three planes, blurred enough to average out noise and ringing."""
        planes = cv2.split(self._reduce(image * self._weight))
        smooth = np.empty((3, *planes[0].shape), np.float32)
        for plane, side, out in zip(planes, (3, 5, 5), smooth, strict=True):
            cv2.GaussianBlur(plane, (side, side), 0, dst=out, borderType=cv2.BORDER_CONSTANT)
        return smooth


def _median(rows: Floats) -> Floats:
    middle = rows.shape[1] // 2
    return np.partition(rows, middle, axis=1)[:, middle : middle + 1]
