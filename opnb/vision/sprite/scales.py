"""The sizes at which a sprite may appear."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import bounds
from opnb.vision.sprite.correlation import pattern_likeness
from opnb.vision.sprite.images import Floats, art_grid, resample, resize

_LEAST_FACTOR, _MOST_FACTOR = 0.25, 4.0
_LEAST_SIDE = 6
_COARSE_SIDE = 16
_COARSE_STEP = 2 ** (1 / 8)
_CANDIDATES = 5
_FINE_SIDE = 48
_LEAST_LIKENESS = 0.55
_CHANCE_SIDE = 80
"""Any frame has something as like a picture as 1 less its side over this."""
_MOST_MISFIT_LEFT = 0.6


def expected_factors(image: Pixels, ratio: float) -> list[float]:
    """The sizes to try, likeliest first, on a frame whose scale is `ratio` times the sprite's.

    Most art grows with the scale. A canvas may keep its pixel size, and pixel art may snap to whole dots.
    """
    if math.isclose(ratio, 1, rel_tol=1e-3):
        return [1]
    pitch = art_grid(image[bounds(image[..., 3] > 0).slices])[0]
    snapped = [dots / pitch for dots in (math.floor(pitch * ratio), math.ceil(pitch * ratio)) if dots]
    return list(dict.fromkeys(round(factor, 6) for factor in [ratio, 1, *(snapped if pitch > 1 else [])]))


def likely_factors(image: Pixels, pixels: Pixels) -> Iterator[tuple[list[float], Box]]:
    """Sizes at which `pixels` shows the image's pattern, likeliest first: a few near each, and where."""
    image = image[bounds(image[..., 3] > 0).slices]
    grey = _grey(pixels)
    side = min(image.shape[:2])
    steps = round(math.log(_MOST_FACTOR / _LEAST_FACTOR, _COARSE_STEP))
    candidates = []
    halved, halving = grey, 1.0
    for factor in np.geomspace(_LEAST_FACTOR, _MOST_FACTOR, steps + 1).tolist():
        if side * factor >= _LEAST_SIDE:
            reduction = min(1, _COARSE_SIDE / (side * factor))
            while reduction <= halving / 4:
                halved, halving = resize(halved, 0.5), halving / 2
            likeness, x, y = _best_place(resize(halved, reduction / halving), image, factor * reduction)
            # A few pixels resemble something by chance in any frame.
            candidates.append(
                (likeness - 1.5 / (side * factor), factor, round(x / reduction), round(y / reduction))
            )
    for _, factor, x, y in sorted(candidates, reverse=True)[:_CANDIDATES]:
        height, width = (round(length * factor) for length in image.shape[:2])
        pad = 4 + max(width, height) // 6
        left, top = max(0, x - pad), max(0, y - pad)
        place = Box(left, top, x + width + pad - left, y + height + pad - top)
        likeness, best = _best_factor(grey[place.slices], image, factor)
        if likeness < max(_LEAST_LIKENESS, 1 - side * best / _CHANCE_SIDE):
            continue
        # Zooms and display scales are simple fractions.
        simple = [round(best * parts) / parts for parts in (1, 2, 3, 4, 5, 10)]
        nearby = [each for each in simple if abs(each / best - 1) < 0.03]
        yield list(dict.fromkeys([*nearby, round(best, 3)])), place


def size_explains(image: Pixels, pixels: Pixels, factor: float, expected: float) -> bool:
    """Whether the image fits `pixels` far better at `factor`. A tilted copy fits as badly at any size."""
    image, grey = image[bounds(image[..., 3] > 0).slices], _grey(pixels)
    misfit, before = (1 - _best_place(grey, image, each)[0] for each in (factor, expected))
    return misfit < _MOST_MISFIT_LEFT * before


def _grey(pixels: Pixels) -> Floats:
    return np.asarray(cv2.transform(pixels.astype(np.float32), np.full((1, 3), 1 / 3)) - 128)


def _best_factor(grey: Floats, image: Pixels, factor: float) -> tuple[float, float]:
    """The best likeness within a coarse step of `factor`, and the factor that gives it."""
    reduction = min(1, _FINE_SIDE / (min(image.shape[:2]) * factor))
    grey = resize(grey, reduction)
    for step, reach in (_COARSE_STEP ** (1 / 3), 3), (_COARSE_STEP ** (1 / 12), 2):
        tried = [factor * step**power for power in range(-reach, reach + 1)]
        likeness, factor = max((_best_place(grey, image, each * reduction)[0], each) for each in tried)
    return likeness, factor


def _best_place(grey: Floats, image: Pixels, factor: float) -> tuple[float, int, int]:
    drawn = resample(image, factor).astype(np.float32)
    if drawn.shape[0] > grey.shape[0] or drawn.shape[1] > grey.shape[1]:
        return -1.0, 0, 0
    alpha, shades = drawn[..., 3], drawn[..., :3].mean(axis=2)
    weight = (alpha / max(1.0, float(alpha.max()))) ** 4 + 1e-6
    if np.ptp(shades[weight > 0.5]) < 20 and weight.min() < 0.5:
        # A cut-out of one colour has only its silhouette, which may be lighter or darker than the ground.
        likeness = np.abs(pattern_likeness(grey, alpha, np.ones_like(weight)))
    else:
        likeness = pattern_likeness(grey, shades, weight)
    y, x = divmod(int(likeness.argmax()), likeness.shape[1])
    return float(likeness[y, x]), x, y
