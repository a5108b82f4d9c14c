"""How a template differs in detail from the same thing drawn afresh at another scale.

Layout and hinting round differently at each scale, so a caption, its letters and a border slip separately
by about a pixel. The patch is bent back onto the template, but only as layout bends things: a letter moves
sideways as a whole, and a line of letters moves up or down together. No such bend makes a 6 of an 8.
"""

import math

import cv2
import numpy as np

from opnb.vision.sprite.images import Floats

# Lengths are in pixels of the coarser picture, and reaches are (across, down).
_SOFTNESS = 0.6
_SIDEWAYS_REACH = (2.1, 7.8)
_UPWARD_REACH = (7.0, 1.1)
_WEIGHT_REACH = 5.9
_MOST_SLIP = 1.5
_ROUNDS = 4
_LEAST_LINE = 15
_FAINT = 10


class RedrawModel:
    def __init__(self, luma: Floats, grain: float) -> None:
        self._luma, self._grain = luma, grain
        self._ys, self._xs = np.indices([max(1, round(side / grain)) for side in luma.shape], np.float32)
        self._template = self._sampled(_blurred(luma, _SOFTNESS * grain), 0, 0)
        # Enlarging has blurred the template already.
        self._softness = math.sqrt((_SOFTNESS * grain) ** 2 + (grain**2 - 1) / 8)

    def errors(self, difference: Floats) -> tuple[Floats, Floats]:
        """For each spot, how much of a patch's `difference` no bend explains, and how much is expected."""
        template, patch = self._template, self._warped(_blurred(self._luma + difference, self._softness))
        error, middle = patch - template, (patch + template) / 2
        # Strokes come out bolder or sharper.
        for size in (2.5, 1):
            strokes = middle - _blurred(middle, size)
            error -= _share(strokes, error, _WEIGHT_REACH).clip(-0.5, 0.5) * strokes
        across, down = map(np.abs, _slopes(middle))
        contrast = cv2.morphologyEx(middle, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
        # Hinting moves level strokes one by one, and a border is rounded to a whole number of pixels.
        borders = np.maximum(_lines(down, (1, _LEAST_LINE)), _lines(across, (_LEAST_LINE, 1)))
        expected = 0.17 * contrast + _blurred(0.4 * down + 0.12 * across, 0.8) + 0.85 * borders
        return np.abs(error), expected

    def _warped(self, source: Floats) -> Floats:
        right, lower = np.zeros((2, *self._template.shape), np.float32)
        patch = self._sampled(source, right, lower)
        for _ in range(_ROUNDS):
            error = self._template - patch
            across, down = _slopes((self._template + patch) / 2)
            right = (right + _share(across, error, *_SIDEWAYS_REACH)).clip(-_MOST_SLIP, _MOST_SLIP)
            lower = (lower + _share(down, error, *_UPWARD_REACH)).clip(-_MOST_SLIP, _MOST_SLIP)
            patch = self._sampled(source, right, lower)
        return patch

    def _sampled(self, source: Floats, right: Floats | float, lower: Floats | float) -> Floats:
        xs, ys = ((places + 0.5) * self._grain - 0.5 for places in (self._xs + right, self._ys + lower))
        return cv2.remap(source, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _share(term: Floats, error: Floats, *reach: float) -> Floats:
    """The multiple of `term` that best explains `error` round each spot."""
    return np.asarray(_blurred(term * error, *reach) / (_blurred(term * term, *reach) + _FAINT))


def _slopes(plane: Floats) -> list[Floats]:
    edge = cv2.BORDER_REPLICATE
    return [cv2.Sobel(plane, -1, x, 1 - x, ksize=1, scale=0.5, borderType=edge) for x in (1, 0)]


def _lines(slope: Floats, shape: tuple[int, int]) -> Floats:
    """The slope in and beside edges that run straight for longer than a letter's do."""
    wide = cv2.dilate(slope, np.ones(np.minimum(shape, 3)[::-1], np.uint8))
    straight = cv2.morphologyEx(wide, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
    return cv2.dilate(straight, np.ones((3, 3), np.uint8))


def _blurred(plane: Floats, across: float, down: float = 0) -> Floats:
    return cv2.GaussianBlur(plane, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REPLICATE)
