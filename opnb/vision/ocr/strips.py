"""Finding the lines of text in a picture, and lifting each one off its background."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.ocr.ink import RGB, WIDEST_STROKE, Layer, color_mask, contrast_layers
from opnb.vision.ocr.layout import Row, find_rows

_TALLEST = 64
_SHRINK = 3
_RULE = 40
"""A straight stroke this long is a border or an underline."""
_AROUND = np.ones((3, 3), np.uint8)


class Strip(NamedTuple):
    """One line of text alone: `ink` is 0 on the background and 255 on a full stroke."""

    box: Box
    ink: Pixels
    """It covers `box`, but is smaller than it where the text is large."""
    letters: int
    clutter: float = 0
    """From 0 on a plain background to 1 on one that is as lively as the text."""


def strips_by_color(pixels: Pixels, colors: Sequence[RGB]) -> list[Strip]:
    mask = color_mask(pixels, colors)
    return [Strip(*row) for row in find_rows(mask, tallest=len(mask))]


def strips_by_contrast(pixels: Pixels) -> list[Strip]:
    """Lines in any colour and of any size. Some are not text, and some overlap."""
    return [strip for step, shrunk in _pyramid(pixels) for strip in _strips_at(shrunk, step)]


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


def _strips_at(pixels: Pixels, step: int) -> Iterator[Strip]:
    for layer in contrast_layers(pixels):
        for row in find_rows(_without_rules(layer.mask), _TALLEST):
            if (step == 1 or _is_heavy(row)) and (strip := _lifted(row, layer)):
                yield strip._replace(box=strip.box.scale(step))


def _without_rules(mask: Pixels) -> Pixels:
    across = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((1, _RULE + 1), np.uint8), borderValue=0)
    down = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((_TALLEST + 1, 1), np.uint8), borderValue=0)
    return np.asarray(mask & ~(across | down))


def _is_heavy(row: Row) -> bool:
    """Whether the strokes of a shrunken line were too thick to be seen whole before it was shrunk."""
    cores = cv2.erode(row.mask, _AROUND, borderValue=0)
    return row.box.h >= 10 and cv2.countNonZero(cores) > 0.04 * cv2.countNonZero(row.mask)


def _lifted(row: Row, layer: Layer) -> Strip | None:
    """The row's ink with its soft edges, unless it is only the gaps between other things."""
    height, width = layer.mask.shape
    window = row.box.pad(2).clip(Box(0, 0, width, height))
    assert window
    inner = row.box.shift(-window.x, -window.y).slices
    own = np.zeros((window.h, window.w), np.uint8)
    own[inner] = row.mask
    halo = cv2.dilate(own, _AROUND)
    brightness = layer.brightness[window.slices]
    around = np.sort(brightness[halo == 0], kind="stable")
    if not len(around):
        return None
    ink_level = cv2.mean(brightness, own)[0]
    contrast = ink_level - int(around[len(around) // 2])
    if contrast < 0.4 * cv2.mean(layer.strength[window.slices], own)[0]:
        return None
    clutter = (int(around[len(around) * 17 // 20]) - int(around[len(around) * 5 // 20])) / contrast
    # Leave out other lines' ink, which the halo may touch.
    soft = (layer.strength[window.slices] & halo & (own | ~layer.mask[window.slices]))[inner]
    # Each word is brought to full strength by itself, since a line may mix colours.
    peaks = cv2.dilate(soft.max(axis=0, keepdims=True), np.ones((1, row.box.h | 1), np.uint8))
    peaks = np.maximum(peaks, soft.max() // 3)
    return Strip(row.box, (soft * (255 / peaks)).round().astype(np.uint8), row.letters, clutter)
