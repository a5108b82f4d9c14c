"""Finding lines by the colours of their ink: those that the user names, or those that look like ink."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import color_mask, stem_colors
from opnb.vision.text.ocr.layout import find_rows
from opnb.vision.text.ocr.marks import runs
from opnb.vision.text.ocr.palette import RGB, Palette
from opnb.vision.text.ocr.strip import BUSIEST, PLAIN, TALLEST, Strip, is_drawn_in_strokes, is_smoothed

_FLAT_COLORS = 8
_SHARP = 100
_NEAR = 50
_LARGE = 32


def strips_by_color(pixels: Pixels, colors: Palette) -> list[Strip]:
    mask = color_mask(pixels, colors)
    if mask.all():
        return []
    return [_checked(Strip(*row), pixels) for row in find_rows(mask, tallest=len(pixels))]


def is_hard_edged(strip: Strip, pixels: Pixels) -> bool:
    """Whether a line found by its exact colours is whole, and not just the cores of smoothed letters."""
    return strip.orderly and not strip.ink.all() and _share_of_soft_edges(strip, pixels) < 0.15


def _checked(strip: Strip, pixels: Pixels) -> Strip:
    """Smoothing leaves its exact colour to all but the thinnest strokes, which large text has none of."""
    return strip._replace(thinned=strip.box.h < _LARGE and _share_of_soft_edges(strip, pixels) > 0.35)


def _share_of_soft_edges(strip: Strip, pixels: Pixels) -> float:
    grey = cv2.cvtColor(pixels[strip.box.slices], cv2.COLOR_RGB2GRAY)
    edges = cv2.dilate(strip.ink, np.ones((1, 3), np.uint8)) > strip.ink
    if not edges.any():
        return 0
    background = float(np.median(grey[strip.ink == 0]))
    shades = (grey[edges] - background) / (cv2.mean(grey, strip.ink)[0] - background or 1)
    return float(np.mean(shades > 0.25))


def smoothed_in(colors: Palette, strip: Strip, pixels: Pixels) -> Strip | None:
    """The words of a strip that shade from these colours into its background, as anti-aliased text does.

    Text with hard edges is left out, for that must match exactly.
    """
    height = len(strip.ink)
    step = strip.box.h // height
    picture = pixels[strip.box.slices][step // 2 :: step, step // 2 :: step]
    inked = strip.ink > 30
    if strip.parted:
        return _parted_in(colors, strip, picture) if is_smoothed(strip) else None
    if strip.clutter > PLAIN or inked.all() or np.mean(strip.ink[inked] < 200) < 0.2:
        return None
    if np.mean(color_mask(picture, colors)[strip.ink > 127]) > 0.75 * 255:
        return None
    background = np.median(picture[~inked], axis=0)
    wanted = np.array(colors, np.float32) - background
    reach = np.linalg.norm(wanted, axis=1) + 1e-3
    ink, deepest = np.zeros_like(strip.ink), 0.0
    for start, end in _words_in(strip.ink):
        shades = picture[:, start:end][inked[:, start:end]] - background
        mean, depth = shades.mean(axis=0), np.linalg.norm(shades, axis=1).max() / reach
        # A thin letter or a dot by itself never reaches its full colour.
        fits = (wanted @ mean >= 0.97 * reach * np.linalg.norm(mean)) & (depth <= 1.15)
        fits &= depth >= (0.7 if end - start > 1.5 * height else 0.35)
        if fits.any():
            ink[:, start:end] = strip.ink[:, start:end]
            deepest = max(deepest, depth[fits].max())
    if deepest < 0.7:
        return None
    return _narrowed(strip, ink)


def _parted_in(colors: Palette, strip: Strip, picture: Pixels) -> Strip | None:
    """With no one background to shade into, a word is judged by how near it comes to the colours."""
    misses = np.linalg.norm(picture[:, :, None] - np.array(colors, np.float32), axis=3).min(axis=2)
    misses[strip.ink < 128] = np.inf
    ink = np.zeros_like(strip.ink)
    for start, end in _words_in(strip.ink):
        # A thin letter or a dot by itself never reaches its full colour.
        if misses[:, start:end].min() <= _NEAR * (1 if end - start > 1.5 * len(ink) else 2):
            ink[:, start:end] = strip.ink[:, start:end]
    return _narrowed(strip, ink) if misses.min() <= _NEAR else None


def _words_in(ink: Pixels) -> list[tuple[int, int]]:
    spread = cv2.dilate(ink.max(axis=0, keepdims=True), np.ones((1, len(ink) // 4 | 1), np.uint8))
    return runs(spread[0] > 100)


def _narrowed(strip: Strip, ink: Pixels) -> Strip:
    box, step = Box(*cv2.boundingRect(ink)), strip.box.h // len(ink)
    letters = max(1, strip.letters * box.w // ink.shape[1])
    return strip._replace(box=box.scale(step).shift(*strip.box[:2]), ink=ink[box.slices], letters=letters)


def strips_in_flat_colors(pixels: Pixels, settled: NDArray[np.bool_]) -> list[Strip]:
    """Scenery, shadows and outlines confuse contrast. The exact colours of bitmap text lift it off cleanly.

    What is `settled` needs no second look.
    """
    done = cv2.dilate(settled.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    whole = Box(0, 0, pixels.shape[1], len(pixels))
    strips = []
    # Light before dark, which is more often the shadow.
    words = sorted(_flat_words(pixels, done), key=lambda word: (not _is_light(word[1]), -word[0].w))
    for word, color in words:
        if done[word.slices].mean() > 0.5:
            continue
        band = Box(0, word.y - word.h, whole.w, 3 * word.h).clip(whole) or word
        word = word.shift(0, -band.y)
        mask = color_mask(pixels[band.slices], [color])
        for box, other in _flat_words(pixels[band.slices], done[band.slices]):
            if _is_light(other) == _is_light(color) and _side_by_side(word, box):
                columns = slice(max(0, box.x - box.h), box.right + box.h)
                mask[:, columns] |= color_mask(pixels[band.slices][:, columns], [other])
        for line in find_rows(mask, TALLEST, fewest=2):
            if line.box.contains(word.center) and line.letters >= 3 and line.orderly:
                strips.append(_checked(Strip(line.box.shift(0, band.y), *line[1:], BUSIEST), pixels))
                done[strips[-1].box.slices] = True
    return strips


def _flat_words(pixels: Pixels, done: NDArray[np.bool_]) -> Iterator[tuple[Box, RGB]]:
    for color in stem_colors(pixels, _FLAT_COLORS, contrast=_SHARP, ignore=done):
        mask = color_mask(pixels, [color])
        for row in find_rows(mask, TALLEST, fewest=2):
            if row.orderly and row.box.h > 5 and not done[row.box.slices].all() and is_drawn_in_strokes(row):
                yield row.box, color


def _is_light(color: RGB) -> bool:
    return max(color) >= 192


def _side_by_side(one: Box, other: Box) -> bool:
    """Level and not overlapping, as the colours of one line are and a shadow is not."""
    level = one.union(other).h <= 1.3 * max(one.h, other.h) and 0.6 <= one.h / other.h <= 1.7
    return level and not one.clip(other)
