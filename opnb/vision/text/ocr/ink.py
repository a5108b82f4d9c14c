"""Telling ink from background: by the colours that the user names, or else by local contrast."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.palette import RGB

WIDEST_STROKE = 8
"""In pixels. Thicker text is found in a shrunken copy of the picture."""
FAINTEST = 36
"""The least contrast, out of 255, that counts as ink."""

_BRUSH = np.ones((WIDEST_STROKE + 1, WIDEST_STROKE + 1), np.uint8)
_NEARBY = np.ones((5, 5), np.uint8)


class Layer(NamedTuple):
    """One guess at what is ink. All three images have the size of the picture."""

    brightness: Pixels
    """The picture in grey, turned so that this layer's ink is the lighter."""
    strength: Pixels
    """How far each pixel stands out from the background around it."""
    mask: Pixels
    is_light: bool


def contrast_layers(pixels: Pixels) -> Iterator[Layer]:
    """The strokes that are lighter than their surroundings, then those that are darker."""
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    red, green, blue = cv2.split(pixels)
    most, least = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    # Luma alone would lose blue on black, and yellow on white.
    light, dark = cv2.addWeighted(luma, 0.5, most, 0.5, 0), cv2.addWeighted(luma, -0.5, least, -0.5, 255)
    for main, second in (light, least), (dark, ~most):
        layer, peaks = _layer(main, FAINTEST, main is light)
        yield layer
        # That in turn loses white on yellow, and black on blue.
        extra, _ = _layer(second, 2 * FAINTEST, main is light)
        if cv2.countNonZero(missed := extra.mask & cv2.compare(peaks, 1.5 * FAINTEST, cv2.CMP_LT)):
            yield extra._replace(mask=missed)


def _layer(brightness: Pixels, faintest: int, is_light: bool) -> tuple[Layer, Pixels]:
    """A layer, and the greatest strength near each pixel."""
    strength = strength_of(brightness)
    peaks = cv2.dilate(strength, _NEARBY)
    floor = cv2.max(cv2.convertScaleAbs(peaks, alpha=0.35), faintest)
    return Layer(brightness, strength, cv2.compare(strength, floor, cv2.CMP_GE), is_light), peaks


def strength_of(brightness: Pixels) -> Pixels:
    """How much lighter each pixel is than the ground around it."""
    return np.asarray(cv2.morphologyEx(brightness, cv2.MORPH_TOPHAT, _BRUSH))


def at_full_strength(ink: Pixels) -> Pixels:
    """Each word is raised by itself, since a line may mix colours."""
    peaks = cv2.dilate(ink.max(axis=0, keepdims=True), np.ones((1, len(ink) | 1), np.uint8))
    return np.asarray(np.rint(ink * (255 / np.maximum(peaks, ink.max() // 3 + 1))), np.uint8)


def lightness(pixels: Pixels) -> Pixels:
    """Grey in which a pure red or blue is still far from black."""
    red, green, blue = cv2.split(pixels)
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.addWeighted(luma, 0.5, cv2.max(cv2.max(red, green), blue), 0.5, 0))


def color_mask(pixels: Pixels, colors: Sequence[RGB]) -> Pixels:
    """255 where a pixel has exactly one of the colours. Any tolerance would let in pale scenery."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for color in colors:
        mask |= cv2.inRange(pixels, color, color)
    return mask


def stem_colors(
    pixels: Pixels, most: int, contrast: int = FAINTEST, ignore: NDArray[np.bool_] | None = None
) -> list[RGB]:
    """The colours that most often make an upright, flat, sharp-edged stroke: likely inks of bitmap text."""
    if min(pixels.shape[:2]) < 3:
        return []
    packed = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0]
    step = cv2.cvtColor(cv2.absdiff(pixels[1:-1, 1:], pixels[1:-1, :-1]), cv2.COLOR_RGB2GRAY)
    sharp = cv2.max(step[:, 1:], step[:, :-1])
    here = packed[1:-1, 1:-1]
    stems = (sharp >= contrast) & (here == packed[:-2, 1:-1]) & (here == packed[2:, 1:-1])
    if ignore is not None:
        stems &= ~ignore[1:-1, 1:-1]
    values, which = np.unique(here[stems], return_inverse=True)
    weights = np.bincount(which, sharp[stems].astype(float) ** 3)
    likeliest = values[np.argsort(-weights, kind="stable")[:most]].tolist()
    return [(value & 255, value >> 8 & 255, value >> 16 & 255) for value in likeliest]


def block_grid(image: Pixels) -> tuple[int, int, int]:
    """For pixel art drawn at a whole scale: that scale, and the x and y at which its blocks start."""
    starts = []
    # A few rows settle it for most pictures, which are not pixel art.
    for part, axis in (image[:: 1 + len(image) // 16], 0), (image, 0), (image, 1):
        if min(part.shape[:2]) < 2:
            return 1, 0, 0
        change = cv2.absdiff(part[1:], part[:-1]) if axis else cv2.absdiff(part[:, 1:], part[:, :-1])
        peaks = change.reshape(len(change), -1).max(axis=axis).reshape(change.shape[1 - axis], -1)
        starts.append(np.flatnonzero(peaks.any(axis=1)) + 1)
        if np.gcd.reduce(np.diff(starts[-1])) == 1:
            return 1, 0, 0
    _, across, down = starts
    if min(len(across), len(down)) < 2:
        return 1, 0, 0
    scale = int(np.gcd.reduce(np.concatenate([np.diff(across), np.diff(down)])))
    return scale, int(across[0]) % scale, int(down[0]) % scale
