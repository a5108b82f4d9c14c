"""Where a picture has lines of text: those that the neural detector sees, and marks on a plain background.

The picture is cut into fixed tiles, each remembered by its pixels. So a change costs only the tiles that it
touches, and the result still depends on this picture alone.
"""

from itertools import chain, product

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.core.loops import in_parallel
from opnb.vision.contrast import background_of
from opnb.vision.text.ocr import models
from opnb.vision.text.ocr.ink import FAINTEST, within
from opnb.vision.text.ocr.marks import Marks
from opnb.vision.text.ocr.memo import key_of, remembered

_TILE = (320, 192)
_CONTEXT = 16
"""How far the detector sees past each side of a tile."""
_STRIDE = 32
_FLAT = 16
"""A tile with less contrast than this has no text."""
_COARSE = 4
"""Text too large for a tile is found in a copy that is this many times smaller."""
_LARGE_CORE = 24
_LIKELY = 127


def find_cores(pixels: Pixels, scale: float) -> list[Box]:
    """The core of each line: a box along its middle, about half as high as its letters. Some overlap."""
    shrink = max(1, int(scale))
    large = [core for core in _cores(pixels, _COARSE * shrink, False) if core.h >= _LARGE_CORE * shrink]
    fine = _cores(pixels, shrink)
    # Several lines of small text blur into one large one.
    lines = [core for core in fine if core.w > 3 * core.h >= 15 * shrink]
    large = [core for core in large if not any(core.clip(each) and 3 * each.w > core.w for each in lines)]
    return fine + large


def _cores(pixels: Pixels, shrink: int, with_marks: bool = True) -> list[Box]:
    if shrink > 1:
        if min(pixels.shape[:2]) < 12 * shrink:
            return []
        pixels = cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    height, width = pixels.shape[:2]
    chances = np.zeros((height, width), np.uint8)

    def fill(tile: Box) -> list[Box]:
        seen = within(pixels, tile.pad(_CONTEXT))
        part = pixels[seen.slices]
        found, missed = remembered(key_of(part, "tile"), seen.area, lambda: _in_tile(part))
        chances[tile.slices] = found[tile.shift(-seen.x, -seen.y).slices]
        return [core for each in missed if tile.clip(core := each.shift(seen.x, seen.y))]

    spans = product(_evenly(width, _TILE[0]), _evenly(height, _TILE[1]))
    missed = in_parallel(fill, [Box(x, y, w, h) for (x, w), (y, h) in spans])
    mask = cv2.compare(chances, 0.3 * 255, cv2.CMP_GT)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [Box(*cv2.boundingRect(outline)) for outline in outlines]
    boxes = [box for box in boxes if box.h >= 2 and box.area >= 6 and chances[box.slices].max() > _LIKELY]
    return [box.scale(shrink) for box in chain(boxes, *missed if with_marks else ())]


def _evenly(length: int, most: int) -> list[tuple[int, int]]:
    step = -(-length // -(-length // most))
    return [(start, min(step, length - start)) for start in range(0, length, step)]


def _in_tile(pixels: Pixels) -> tuple[Pixels, list[Box]]:
    """How likely the detector finds each pixel to be in a core, from 0 to 255, and the cores it missed."""
    chances = np.zeros(pixels.shape[:2], np.uint8)
    # Only the part with detail is worth the model's time. Rules and panels change in one direction only.
    corners = cv2.convertScaleAbs(cv2.Sobel(pixels, cv2.CV_16S, 1, 1))
    detail = Box(*cv2.boundingRect(~cv2.inRange(corners, (0, 0, 0), (_FLAT,) * 3)))
    if not detail.area:
        return chances, []
    box = within(pixels, detail.pad(_CONTEXT // 2))
    part, down, across = pixels[box.slices], -box.h % _STRIDE, -box.w % _STRIDE
    top, left, color = down // 2, across // 2, background_of(part).tolist()
    padded = cv2.copyMakeBorder(part, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=color)
    chances[box.slices] = 255 * models.run("det", padded)[0, top : top + box.h, left : left + box.w]
    likely, contrast = chances[box.slices] > _LIKELY, _local_contrast(part)
    # It overlooks lone characters and now and then a word, and may take a band of texture for one line.
    plain = _mark_cores(contrast)
    missed = [core for core in plain if not likely[core.slices].any()]
    for core in _mark_cores(contrast, 100, 70):
        around = likely[max(0, core.y - core.h) : core.bottom + core.h, core.x : core.right]
        astray = around.mean() > 0.6 or likely[core.slices].mean() < 0.3
        if astray and core.w > 2 * core.h and not any(map(core.clip, plain)):
            missed.append(core)
    return chances, [core.shift(box.x, box.y) for core in missed]


def _local_contrast(pixels: Pixels) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    usual = float(np.median(grey[::2, ::2]))
    padded = cv2.copyMakeBorder(grey, *[_CONTEXT] * 4, cv2.BORDER_CONSTANT, value=usual)
    return cv2.absdiff(grey, cv2.medianBlur(padded, 2 * _CONTEXT - 1)[_CONTEXT:-_CONTEXT, _CONTEXT:-_CONTEXT])


def _mark_cores(contrast: Pixels, faintest: int = FAINTEST, calm: int = 8) -> list[Box]:
    """The core of each run of letter-sized marks that has mostly less contrast than `calm` round it."""
    contrast = np.pad(contrast, 4)
    marks = Marks(cv2.compare(contrast, faintest, cv2.CMP_GE))
    sized = (marks.area > 0) & (marks.h >= 5) & (marks.h <= 48) & (marks.w <= 8 * marks.h)
    letters = (sized & ~marks.outlines()).view(np.uint8).take(marks.labels)
    words, cores = Marks(cv2.morphologyEx(letters, cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))), []
    for box in map(words.box, range(1, len(words))):
        around = contrast[box.pad(2).slices]
        rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
        if np.count_nonzero(rim < calm) >= 0.6 * len(rim):
            cores.append(Box(box.x, box.y + box.h // 4, box.w, box.h - box.h // 4 * 2).shift(-4, -4))
    return cores
