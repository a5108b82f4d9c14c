"""Finding the lines of text in a picture, and lifting each one off its background."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.ocr.ink import WIDEST_STROKE, Layer, color_mask, contrast_layers, stem_colors
from opnb.vision.ocr.layout import Row, find_rows, runs
from opnb.vision.ocr.palette import Palette

PLAIN = 0.06
"""The most clutter that a plain background has."""
_BUSIEST = 0.45
_TALLEST = 64
_SHRINK = 3
_FLAT_COLORS = 8
_RULE = 40
"""A straight stroke this long is a border or an underline."""
_AROUND = np.ones((3, 3), np.uint8)


class Strip(NamedTuple):
    """One line of text alone: `ink` is 0 on the background and 255 on a full stroke."""

    box: Box
    ink: Pixels
    """It covers `box`, but is smaller than it where the text is large."""
    letters: int
    orderly: bool
    clutter: float = 0
    """From 0 on a plain background to 1 on one that is as lively as the text."""
    contrast: float = 255


def strips_in_colors(pixels: Pixels, colors: Palette) -> list[Strip]:
    """Lines in exactly these colours, then smoothed lines that shade from them into a plain background."""
    blended = (
        _only_blends_of(colors, strip, pixels) for strip in _by_contrast(pixels) if strip.clutter <= PLAIN
    )
    return _by_color(pixels, colors) + [strip for strip in blended if strip]


def strips_in_any_color(pixels: Pixels) -> list[Strip]:
    """Lines of any colour and size, the likeliest first. Some are not text, and some overlap."""
    found = sorted(_by_contrast(pixels), key=lambda strip: -strip.contrast * strip.letters)
    clean = [strip for strip in found if strip.clutter <= PLAIN / 3 and strip.orderly]
    rest = [strip for strip in found if strip.clutter > PLAIN / 3 or not strip.orderly]
    return clean + _in_flat_colors(pixels, clean) + [strip for strip in rest if strip.clutter <= _BUSIEST]


def _by_color(pixels: Pixels, colors: Palette) -> list[Strip]:
    return [Strip(*row) for row in find_rows(color_mask(pixels, colors), tallest=len(pixels))]


def _in_flat_colors(pixels: Pixels, known: list[Strip]) -> list[Strip]:
    """Scenery, shadows and outlines confuse contrast. The exact colours of bitmap text lift it off cleanly."""
    done = np.zeros(pixels.shape[:2], bool)
    for strip in known:
        done[
            max(0, strip.box.y - 2) : strip.box.bottom + 2, max(0, strip.box.x - 2) : strip.box.right + 2
        ] = True
    words = []
    for color in stem_colors(pixels, _FLAT_COLORS, ignore=done):
        mask = color_mask(pixels, [color])
        mask[done] = 0
        words += [(row, color) for row in find_rows(mask, _TALLEST, fewest=2) if _is_writing(row)]
    strips = {}
    # Light before dark, which is more often the shadow.
    for row, color in sorted(words, key=lambda word: (max(word[1]) < 128, -word[0].letters)):
        colors = tuple({color, *(other for beside, other in words if _side_by_side(row.box, beside.box))})
        top = max(0, row.box.y - row.box.h // 2)
        for line in _by_color(pixels[top : row.box.bottom + row.box.h // 2], colors):
            box = line.box.shift(0, top)
            if box.contains(row.box.center) and line.letters >= 3 and line.orderly:
                strips[box] = line._replace(box=box, clutter=_BUSIEST)
    return list(strips.values())


def _is_writing(row: Row) -> bool:
    return row.orderly and row.box.h >= 6 and _is_drawn_in_strokes(row)


def _side_by_side(one: Box, other: Box) -> bool:
    """Level and not overlapping, as the colours of one line are and a shadow is not."""
    level = one.union(other).h <= 1.3 * max(one.h, other.h) and 0.6 <= one.h / other.h <= 1.7
    return level and not one.clip(other)


def _only_blends_of(colors: Palette, strip: Strip, pixels: Pixels) -> Strip | None:
    """The strip less its words in other colours, and less those with hard edges, which must match exactly."""
    height, width = strip.ink.shape
    step = strip.box.h // height
    picture = pixels[strip.box.slices][step // 2 :: step, step // 2 :: step].astype(np.float32)
    if strip.ink.all():
        return None
    background = np.median(picture[strip.ink == 0], axis=0)
    wanted = np.array(colors, np.float32) - background
    reach = np.linalg.norm(wanted, axis=1) + 1e-3
    words = cv2.dilate(strip.ink.max(axis=0, keepdims=True), np.ones((1, height // 4 | 1), np.uint8))
    ink = np.zeros_like(strip.ink)
    for start, end in runs(words[0] > 100):
        own = strip.ink[:, start:end]
        shades = picture[:, start:end][own > 30] - background
        depths = np.linalg.norm(shades, axis=1)
        mean = shades.mean(axis=0)
        same_hue = wanted @ mean >= 0.97 * reach * np.linalg.norm(mean)
        deep_enough = (depths.max() >= 0.7 * reach) & (depths.max() <= 1.15 * reach)
        if (same_hue & deep_enough).any() and (depths < 0.9 * depths.max()).mean() > 0.05:
            ink[:, start:end] = own
    x, y, w, h = cv2.boundingRect(ink)
    if not w:
        return None
    box = Box(x, y, w, h)
    letters = max(1, strip.letters * w // width)
    return strip._replace(box=box.scale(step).shift(*strip.box[:2]), ink=ink[box.slices], letters=letters)


def _by_contrast(pixels: Pixels) -> Iterator[Strip]:
    for step, shrunk in _pyramid(pixels):
        for layer in contrast_layers(shrunk):
            for row in find_rows(_without_rules(layer.mask), _TALLEST):
                if (
                    (step == 1 or _is_heavy(row))
                    and _is_drawn_in_strokes(row)
                    and (strip := _lifted(row, layer))
                ):
                    yield strip._replace(box=strip.box.scale(step))


def _pyramid(pixels: Pixels) -> Iterator[tuple[int, Pixels]]:
    step = 1
    while True:
        yield step, pixels
        height, width = (side // _SHRINK for side in pixels.shape[:2])
        if min(height, width) < WIDEST_STROKE + 2:
            return
        whole = pixels[: height * _SHRINK, : width * _SHRINK]
        pixels = np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))
        step *= _SHRINK


def _without_rules(mask: Pixels) -> Pixels:
    across = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((1, _RULE + 1), np.uint8), borderValue=0)
    down = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((_TALLEST + 1, 1), np.uint8), borderValue=0)
    return np.asarray(mask & ~(across | down))


def _is_heavy(row: Row) -> bool:
    """Whether the strokes of a shrunken line were too thick to be seen whole before it was shrunk."""
    cores = cv2.erode(row.mask, _AROUND, borderValue=0)
    return row.box.h >= 10 and cv2.countNonZero(cores) > 0.04 * cv2.countNonZero(row.mask)


def _is_drawn_in_strokes(row: Row) -> bool:
    """Letters are neither specks, blots nor the sides of a field."""
    if row.box.h >= max(12, 5 * row.box.w):
        return False
    area = cv2.countNonZero(row.mask)
    if area < 0.08 * row.box.area:
        return False
    width = max(3, round(0.4 * row.box.h))
    blots = cv2.erode(row.mask, np.ones((width, width), np.uint8), borderValue=0)
    return row.box.h < 9 or cv2.countNonZero(blots) <= 0.03 * area


def _lifted(row: Row, layer: Layer) -> Strip | None:
    """The row's ink with its soft edges, unless it is only the gaps between other things."""
    height, width = layer.mask.shape
    window = row.box.pad(2).clip(Box(0, 0, width, height)) or row.box
    inner = row.box.shift(-window.x, -window.y).slices
    own = np.zeros((window.h, window.w), np.uint8)
    own[inner] = row.mask
    halo = cv2.dilate(own, _AROUND)
    brightness, strength = layer.brightness[window.slices], layer.strength[window.slices]
    around = np.sort(brightness[halo == 0], kind="stable")
    if len(around) < 4:
        around = np.sort(brightness[own == 0], kind="stable")
    if not len(around):
        return None
    low, middle, high = (int(around[int(len(around) * share)]) for share in (0.3, 0.5, 0.8))
    contrast = cv2.mean(brightness, own)[0] - middle
    if contrast < 0.4 * cv2.mean(strength, own)[0]:
        return None
    clutter = (high - low) / contrast
    # On a plain background even the faintest mark is ink, such as the dot in "3.5".
    foreign = layer.mask[window.slices] & ~own
    kept = halo | ~cv2.dilate(foreign, _AROUND) if clutter <= PLAIN / 2 else halo
    # Beside a shadow, the background itself has some strength.
    soft = (cv2.min(strength, cv2.subtract(brightness, low)) & kept & ~foreign)[inner]
    # Each word is brought to full strength by itself, since a line may mix colours.
    peaks = cv2.dilate(soft.max(axis=0, keepdims=True), np.ones((1, row.box.h | 1), np.uint8))
    peaks = np.maximum(peaks, soft.max() // 3 + 1)
    ink = (soft * (255 / peaks)).round().astype(np.uint8)
    return Strip(row.box, ink, row.letters, row.orderly, clutter, contrast)
