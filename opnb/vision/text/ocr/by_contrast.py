"""Finding lines of any colour and size by how they stand out from what is around them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.by_ground import strips_by_ground
from opnb.vision.text.ocr.ink import (
    FAINTEST,
    WIDEST_STROKE,
    Layer,
    at_full_strength,
    contrast_layers,
    lightness,
)
from opnb.vision.text.ocr.layout import Row, find_rows
from opnb.vision.text.ocr.rules import without_rules
from opnb.vision.text.ocr.strip import BUSIEST, PLAIN, TALLEST, Strip, is_drawn_in_strokes

_SHRINK = 3
_SMALL = 10
_AROUND = np.ones((3, 3), np.uint8)


def strips_by_contrast(pixels: Pixels) -> list[Strip]:
    """The likeliest first. Some are not text, and some overlap."""
    strips: list[Strip] = []
    clean: list[Box] = []
    spoilt: list[tuple[Row, bool]] = []
    for step, shrunk in _pyramid(pixels):
        for layer in contrast_layers(shrunk):
            mask = without_rules(layer.mask)
            rules = cv2.dilate(layer.mask ^ mask, _AROUND)
            for row in find_rows(mask, TALLEST):
                if not ((step == 1 or _is_heavy(row)) and is_drawn_in_strokes(row)):
                    continue
                if strip := _lifted(row, layer, rules):
                    strips.append(strip._replace(box=strip.box.scale(step)))
                if step == 1 and _is_spoilt(row, strip, layer, pixels):
                    spoilt.append((row, layer.is_light))
                elif step == 1 and strip and strip.clutter == 0 and strip.orderly:
                    clean.append(strip.box)
    strips += strips_by_ground(pixels, spoilt, clean)
    return sorted(strips, key=lambda strip: -strip.contrast * strip.letters * strip.box.h)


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


def _is_heavy(row: Row) -> bool:
    """Whether the strokes of a shrunken line were too thick to be seen whole before it was shrunk."""
    cores = cv2.erode(row.mask, _AROUND, borderValue=0)
    return row.box.h >= 10 and cv2.countNonZero(cores) > 0.04 * cv2.countNonZero(row.mask)


def _is_spoilt(row: Row, strip: Strip | None, layer: Layer, pixels: Pixels) -> bool:
    """Whether a row may have been marred or cut short by its ground, its shadow or its own weight."""
    x, y, w, h = row.box
    if strip is None or strip.clutter > 0:
        return True
    above = layer.brightness[max(0, y - 2), max(0, x - h) : x + w + h]
    inside = layer.brightness[row.box.slices]
    shadowed = inside.min() < int(above.min()) - FAINTEST / 2
    if not layer.is_light:
        # The row may itself be the shadow of a colour, such as yellow, that this layer counts as dark.
        light = lightness(pixels[max(0, y - 2) : y + h, x : x + w])
        shadowed |= light.max() > int(light[0].max()) + FAINTEST / 2
    # A stroke too wide for contrast to see is left out of the mask.
    hollowed = np.count_nonzero((inside >= cv2.mean(inside, row.mask)[0]) & (row.mask == 0)) > h
    return bool(shadowed or hollowed or np.ptp(above) > FAINTEST / 2)


def _lifted(row: Row, layer: Layer, rules: Pixels) -> Strip | None:
    """The row's ink with its soft edges, unless it is only the gaps between other things, or lost in them."""
    height, width = layer.mask.shape
    window = row.box.pad(2).clip(Box(0, 0, width, height)) or row.box
    area, inner = window.slices, row.box.shift(-window.x, -window.y).slices
    own = np.zeros((window.h, window.w), np.uint8)
    own[inner] = row.mask
    halo = cv2.dilate(own, _AROUND)
    brightness, strength = layer.brightness[area], layer.strength[area]
    clear = (halo | rules[area]) == 0
    levels = _Levels.of(brightness[clear if clear.any() else own == 0])
    # Close above and below there may be another line or a button, which is no fault of this line's.
    if levels.spread and row.box.w > 1.5 * row.box.h:
        beside = brightness[inner[0]][clear[inner[0]]]
        if len(beside) >= 12:
            levels = min(levels, _Levels.of(beside))
    contrast = cv2.mean(brightness, own)[0] - levels.middle
    if contrast < 0.4 * cv2.mean(strength, own)[0]:
        return None
    # Even a few specks keep a background from counting as spotless.
    clutter = max(levels.high - levels.low, levels.spread > 2) / contrast
    if clutter > (BUSIEST if row.orderly else PLAIN):
        return None
    # On a plain background even the faintest mark is ink, such as the dot in "3.5".
    foreign = layer.mask[area] & ~own
    kept = halo | ~cv2.dilate(foreign, _AROUND) if clutter <= PLAIN / 2 else halo
    # But not a faint rule that runs right through the line.
    kept = kept * ((strength.min(axis=0) < FAINTEST // 3) | halo.any(axis=0))
    # Beside a shadow, the background itself has some strength.
    soft = cv2.min(strength, cv2.subtract(brightness, levels.low)) & kept & ~foreign
    box = row.box
    if clutter == 0 and box.h <= _SMALL and _has_tails(soft[inner[0].stop :, inner[1]][:1], contrast):
        box = box._replace(h=box.h + 1)
    ink = at_full_strength(soft[box.shift(-window.x, -window.y).slices])
    return Strip(box, ink, row.letters, row.orderly, clutter, contrast)


def _has_tails(below: Pixels, contrast: float) -> bool:
    """All that makes a small comma more than a point may be one pixel, too faint for the mask."""
    return bool(0 < np.count_nonzero(below > 0.1 * contrast) < below.size / 5)


class _Levels(NamedTuple):
    """How bright a background is. The evenest sorts first."""

    spread: int
    low: int
    middle: int
    high: int

    @classmethod
    def of(cls, pixels: Pixels) -> "_Levels":
        ordered = np.sort(pixels, kind="stable") if len(pixels) else [255]
        low, middle, high, highest = (int(ordered[int(len(ordered) * at)]) for at in (0.3, 0.5, 0.75, 0.95))
        return cls(highest - low, low, middle, high)
