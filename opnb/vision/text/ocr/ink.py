"""The colours of a text, and telling its ink from the background by them."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import BadArgument
from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.color import color_triple
from opnb.vision.contrast import background_of

RGB: TypeAlias = tuple[int, int, int]
Palette: TypeAlias = tuple[RGB, ...]
ColorsLike: TypeAlias = str | Sequence[int] | Iterable[str | Sequence[int]]

MOST_COLORS = 64
EVEN = 12
"""Colours that differ by no more than this are one background."""
FAINTEST = 36
"""The least contrast, out of 255, that counts as ink."""


def palette_of(colors: ColorsLike) -> Palette:
    """One colour or several, each an RGB triple, a "#rrggbb" or a CSS name."""
    items: list[Any] = [colors] if isinstance(colors, str) or not isinstance(colors, Iterable) else [*colors]
    if items and all(isinstance(item, Integral) for item in items):
        items = [tuple(items)]
    if not 0 < len(items) <= MOST_COLORS:
        raise BadArgument(f"Give from 1 to {MOST_COLORS} colors, or None to have them found.")
    return tuple(dict.fromkeys(map(_rgb, items)))


def _rgb(color: Any) -> RGB:
    red, green, blue = map(int, color_triple("A text colour", color, "rgb"))
    if not (isinstance(color, str) or all(isinstance(channel, Integral) for channel in color)):
        raise BadArgument(f"A text colour is three whole numbers from 0 to 255, not {color!r}.")
    return red, green, blue


def within(pixels: Pixels, box: Box) -> Box:
    """The part of the box that is in the picture."""
    return box.clip(Box(0, 0, pixels.shape[1], len(pixels))) or box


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


def soft_share(pixels: Pixels, ink: Pixels) -> float:
    """How much of the ink's edge shades into the background. Bitmap text has next to none."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    edges = cv2.dilate(ink, np.ones((1, 3), np.uint8)) > ink
    if not edges.any():
        return 0
    background = float(np.median(grey[ink == 0]))
    shades = (grey[edges] - background) / (cv2.mean(grey, ink)[0] - background or 1)
    # One shade over and over is a shadow.
    counts = np.bincount(grey[edges][(shades > 0.25) & (shades < 0.9)], minlength=1)
    return float(counts.sum() / len(shades)) if counts.max() < 0.8 * counts.sum() else 0


def is_written_in(colors: Palette, word: Pixels) -> bool:
    """Whether a smoothed word shades from one of the colours into its background or outline."""
    background = background_of(np.concatenate([word[0], word[-1], word[:, 0], word[:, -1]]))
    shades = word.reshape(-1, 3).astype(np.float32) - background
    for wanted in np.array(colors, np.float32) - background:
        reach, misses = max(1.0, float(np.linalg.norm(wanted))), np.linalg.norm(shades - wanted, axis=1)
        depths = shades @ wanted / reach**2
        if np.mean(misses < 6) >= 0.03 and misses.min() == 0:
            return True
        # Much of one colour that is not quite this one is bitmap text, which must match exactly.
        if depths.max() > 1.15 or (misses.min() > 0 and np.mean(misses == misses.min()) > 0.1):
            continue
        # A thin letter never reaches its full colour.
        deepest = shades[depths >= 0.8 * depths.max()].mean(axis=0) if depths.max() > 0 else -wanted
        aligned = deepest @ wanted >= 0.97 * reach * np.linalg.norm(deepest)
        if misses.min() < min(50, reach / 4) or (aligned and depths.max() >= 0.7):
            return True
    return False
