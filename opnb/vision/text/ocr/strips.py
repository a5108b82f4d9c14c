"""Cutting each line of a picture out, clear of the rules, borders and other lines round it."""

from collections import Counter
from functools import partial
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.detection import find_cores, local_contrast, mark_cores
from opnb.vision.text.ocr.ink import (
    FAINTEST,
    background_of,
    color_mask,
    contrast_with,
    soft_share,
    stem_colors,
)
from opnb.vision.text.ocr.layout import find_rows
from opnb.vision.text.ocr.marks import Mark, Marks, box_around, runs
from opnb.vision.text.ocr.memo import Memo
from opnb.vision.text.ocr.palette import RGB, Palette

EVEN = 12
"""Colours that differ by no more than this are one background."""
_SMALL = 64
"""A picture no higher than this is first tried without the detector."""


class Strip(NamedTuple):
    """One line. `picture` and `ink` have the size of `box`."""

    box: Box
    picture: Pixels
    background: Pixels
    ink: Pixels | None = None
    """255 on its strokes, which then fill the box. None on a busy background, where the box has a margin."""
    exact: bool = False
    """Whether it was found by the exact colours that were asked for."""

    def shifted(self, dx: int, dy: int) -> "Strip":
        return self._replace(box=self.box.shift(dx, dy))

    def columns(self, left: int, right: int) -> "Strip":
        """A part of it, trimmed to its ink."""
        box = Box(left, 0, right - left, self.box.h)
        if self.ink is not None and self.ink[box.slices].any():
            box = Box(*cv2.boundingRect(self.ink[box.slices])).shift(left, 0)
        ink = None if self.ink is None else self.ink[box.slices]
        return self._replace(box=box.shift(*self.box[:2]), picture=self.picture[box.slices], ink=ink)

    def pieces(self) -> list[Box]:
        """The ink between empty columns. A character is one piece, unless it touches its neighbour."""
        if (ink := self.ink) is None:
            return []
        return [
            Box(*cv2.boundingRect(ink[:, left:right])).shift(left, 0) for left, right in runs(ink.any(axis=0))
        ]

    def padded(self, down: int, across: int) -> Pixels:
        color = self.background.tolist()
        return cv2.copyMakeBorder(self.picture, down, down, across, across, cv2.BORDER_CONSTANT, value=color)


def _bytes_in(strips: list[Strip]) -> int:
    return sum(600 + 4 * strip.box.area for strip in strips)


_by_picture: Memo[list[Strip]] = Memo(8_000_000, _bytes_in)
_by_area: Memo[list[Strip]] = Memo(8_000_000, _bytes_in)


def find_strips(pixels: Pixels, scale: float, colors: Palette | None) -> list[Strip]:
    """Some may overlap. With `colors`, those that are not `exact` may be in any colour."""
    return _by_picture.get(pixels, (scale, colors), partial(_find, pixels, scale, colors))


def _find(pixels: Pixels, scale: float, colors: Palette | None) -> list[Strip]:
    exact = _in_exact_colors(pixels, colors) if colors else []
    if any(strip.box.w > 3 * strip.box.h or len(pixels) < 2 * strip.box.h for strip in exact):
        return exact
    if len(pixels) <= _SMALL and np.mean(contrast_with(pixels, background_of(pixels)) <= EVEN) >= 0.6:
        strips = _around(pixels, mark_cores(local_contrast(pixels)))
        if strips and all(strip.ink is not None for strip in strips):
            return exact + strips
    elif len(pixels) <= _SMALL and not colors:
        exact = _in_likely_colors(pixels)
    return exact + _around(pixels, find_cores(pixels, scale))


def _in_exact_colors(pixels: Pixels, colors: Palette) -> list[Strip]:
    """Bitmap text. The exact colours of smoothed text are only the cores of its letters."""
    white = np.full(3, 255, np.uint8)
    return [
        Strip(box, cv2.cvtColor(~ink, cv2.COLOR_GRAY2RGB), white, ink, exact=True)
        for box, ink, letters in find_rows(color_mask(pixels, colors), tallest=len(pixels))
        if _is_writing(letters, box) and not ink.all() and soft_share(pixels[box.slices], ink) < 0.15
    ]


def _in_likely_colors(pixels: Pixels) -> list[Strip]:
    """Bitmap text over scenery is lifted off cleanly by its colours, which are flat and make many strokes."""

    def is_ink(color: RGB) -> bool:
        return max(color) >= 192 and any(len(s.pieces()) >= 3 for s in _in_exact_colors(pixels, (color,)))

    colors = tuple(filter(is_ink, stem_colors(pixels, 5, contrast=100)))
    return [
        strip._replace(exact=False) for strip in _in_exact_colors(pixels, colors) if len(strip.pieces()) >= 3
    ]


def _is_writing(letters: list[Mark], box: Box) -> bool:
    """Letters stand close together, and most are level at the foot or else at the top."""
    edges = Counter(mark.bottom for mark in letters), Counter(mark.y for mark in letters)
    level = max(max(count.values()) for count in edges) >= 0.5 * len(letters)
    return level and sum(mark.w for mark in letters) >= 0.4 * box.w


def _around(pixels: Pixels, cores: list[Box]) -> list[Strip]:
    whole, strips = Box(0, 0, pixels.shape[1], len(pixels)), dict[Box, Strip]()
    for core in _joined(cores):
        reach = round(1.6 * _margin(core)) + 5
        while area := Box(core.x - 3 * reach, core.y - reach, core.w + 6 * reach, core.h + 2 * reach).clip(
            whole
        ):
            settings = core.shift(-area.x, -area.y), area.y == 0, area.bottom == whole.h
            cut = _by_area.get(
                pixels[area.slices], settings, partial(_cut_out, pixels[area.slices], *settings)
            )
            found = [strip.shifted(area.x, area.y) for strip in cut]
            left = min((strip.box.x for strip in found if strip.ink is not None), default=core.x)
            right = max((strip.box.right for strip in found if strip.ink is not None), default=core.right)
            if left >= core.x - reach and right <= core.right + reach:
                strips |= {strip.box: strip for strip in found}
                break
            # The ink runs on past the core, and may run on past the area.
            core = core.union(Box(left, core.y, right - left, core.h))
    return list(strips.values())


def _margin(core: Box) -> int:
    """The detector is trained to shrink a line's box by about this much on every side."""
    return max(3, round(0.65 * core.area / (core.w + core.h)))


def _joined(cores: list[Box]) -> list[Box]:
    """Cores that are no more than a space apart make one line."""
    lines: list[Box] = []
    ends: dict[int, tuple[int, Box]] = {}
    for core in sorted(cores):
        index, last = ends.get(core.center.y, (0, None))
        if last and core.x - last.right <= 2 * core.union(last).h < 4 * min(core.h, last.h) + 4:
            lines[index] = lines[index].union(core)
        else:
            index = len(lines)
            lines.append(core)
        ends.update(dict.fromkeys(range(core.y, core.bottom), (index, core)))
    return lines


def _cut_out(area: Pixels, core: Box, at_top: bool, at_bottom: bool) -> list[Strip]:
    """The line through `core`, parted at rules and wide gaps. It may touch the area's edge where said."""
    loose = core.pad(_margin(core)).clip(Box(0, 0, area.shape[1], len(area))) or core
    around = loose.pad(core.h // 4).clip(Box(0, 0, area.shape[1], len(area))) or core
    background = background_of(area[around.slices])
    contrast = contrast_with(area, background)
    rules, dividers = _rules(contrast, core)
    inside = contrast[around.slices][rules[around.slices] == 0]
    # Where the background changes under the line, as on a part-filled bar, letters lie in what seemed a rule.
    near = (
        contrast[core.y : core.bottom, max(left, core.x - core.h) : min(right, core.right + core.h)]
        for left, right in dividers
    )
    crosses = any(part.shape[1] > 3 and np.ptp(part, axis=0).max() > FAINTEST for part in near)
    plain = (
        not crosses
        and np.mean(contrast[core.slices] <= EVEN) > 0.05
        and np.count_nonzero(inside <= EVEN) > 0.3 * inside.size
    )
    ink = _ink_of_line(contrast & ~rules, core, at_top, at_bottom) if plain else None
    picture, others = area.copy(), []
    busy = Strip(loose, area[loose.slices].copy(), background)
    if ink is not None:
        picture[(cv2.dilate(ink, np.ones((3, 3), np.uint8)) == 0) | (rules > 0)] = background
    elif (above := _above_background(area, core)) is not None:
        ink, dividers = _ink_of_line(above, core, at_top, at_bottom), []
        # Words in a dimmer colour may have sunk into the background.
        if ink is not None and np.mean(ink[:, core.x : core.right].any(axis=0)) < 0.6:
            others = [busy]
    if ink is None:
        return [busy]
    line = Strip(Box(0, 0, area.shape[1], len(area)), picture, background, ink)
    height, parts = cv2.boundingRect(ink)[3], list[list[int]]()
    for left, right in runs(ink.any(axis=0)):
        if (
            parts
            and left - parts[-1][1] < 1.5 * height
            and not any(parts[-1][1] <= x < left for x, _ in dividers)
        ):
            parts[-1][1] = right
        else:
            parts.append([left, right])
    strips = (strip for part in parts for strip in _apart_from_icons(line.columns(*part)))
    return others + [_without_outline(strip) for strip in strips if strip.box.h >= 4]


def _without_outline(strip: Strip) -> Strip:
    """A dark outline runs light letters together, so it does not count as their ink."""
    if strip.ink is None:
        return strip
    grey, level = cv2.cvtColor(strip.picture, cv2.COLOR_RGB2GRAY), strip.background @ (0.299, 0.587, 0.114)
    inked, inside = strip.ink > 0, cv2.erode(strip.ink, np.ones((3, 3), np.uint8), borderValue=0) > 0
    lit = inked & (grey > level + 20)
    if np.mean(grey[inked & ~inside] < level) < 0.8 or lit.sum() < 0.08 * inked.sum():
        return strip
    return strip._replace(ink=(lit | (inside & (grey > 0.38 * grey.max()))).view(np.uint8) * np.uint8(255))


def _apart_from_icons(strip: Strip) -> list[Strip]:
    """An icon or a checkbox is a square mark at either end, larger than the letters or in another colour."""
    pieces, edges = strip.pieces(), [0, strip.box.w]

    def hue(box: Box) -> np.ndarray:
        ink = None if strip.ink is None else strip.ink[box.slices]
        shade = np.subtract(cv2.mean(strip.picture[box.slices], ink)[:3], strip.background)
        return shade / (np.linalg.norm(shade) or 1)

    # After a number, such a mark may be a unit such as 万.
    for (end, *rest), apart in (pieces, 0.2), (pieces[::-1], 0.45):
        if not rest or not 0.7 * end.h < end.w < 1.5 * end.h or end.h < max(each.h for each in rest):
            continue
        heights, gap = [each.h for each in rest], max(rest[0].x - end.right, end.x - rest[0].right)
        baseline = median_high(each.bottom for each in rest)
        hangs = end.bottom - baseline >= max(2, 0.1 * end.h) and end.y <= min(each.y for each in rest)
        larger = end.h >= max(heights) * (1.25 if max(heights) > 1.2 * min(heights) else 1.55)
        if (gap > apart * end.h and (larger or hangs)) or hue(end) @ hue(rest[0]) < 0.9:
            edges.append(end.right if end is pieces[0] else end.x)
    spans = pairwise(sorted(edges))
    return [strip.columns(left, right) for left, right in spans if any(left <= p.x < right for p in pieces)]


def _rules(contrast: Pixels, core: Box) -> tuple[Pixels, list[tuple[int, int]]]:
    """A mask of the straight lines and of other backgrounds, and the columns of the upright ones."""
    height, width = contrast.shape
    marked = cv2.compare(contrast, EVEN, cv2.CMP_GT)
    steady = marked & cv2.compare(
        cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((1, 2))), 8, cv2.CMP_LT
    )
    length = min(width * 2 // 3, height * 5 // 4) | 1
    rules = cv2.morphologyEx(steady, cv2.MORPH_OPEN, np.ones((1, length)), borderValue=0)
    rules = cv2.dilate(rules, np.ones((1, 3))) & marked
    rules[core.y : core.bottom] = 0
    # An upright rule runs from one level rule to the next, or right through the area.
    level = np.flatnonzero(rules[:, core.x : core.right].mean(axis=1) > 200)
    top, bottom = max(level[level < core.y], default=-1) + 1, min(level[level > core.y], default=height)
    upright = marked[top:bottom].all(axis=0) & (bottom - top >= core.h + 2)
    rules[:, upright] = 255
    return rules, runs(upright)


def _above_background(area: Pixels, core: Box) -> Pixels | None:
    """How much lighter, or else darker, each pixel is than a busy background, if the text clearly is."""
    grey = cv2.cvtColor(area, cv2.COLOR_RGB2GRAY)
    for shade in grey, ~grey:
        # The area's edge may hold other lines, and the core is mostly background.
        low, high = np.percentile(shade[core.slices], (25, 75))
        floor = min(
            np.percentile(np.concatenate([shade[:3], shade[-3:]]), 98), high + 1.5 * (high - low) + 10
        )
        if shade[core.slices].max() - floor >= 70:
            return np.asarray(cv2.subtract(shade, float(floor)))
    return None


def _ink_of_line(contrast: Pixels, core: Box, at_top: bool, at_bottom: bool) -> Pixels | None:
    """Its letters, with their accents, signs and stops. None if they run into something else."""
    marks = Marks(cv2.compare(contrast, max(EVEN, 0.25 * contrast[core.slices].max()), cv2.CMP_GT))
    every = marks.where(~marks.outlines())

    def is_cut(mark: Mark) -> bool:
        return (mark.y == 0 and not at_top) or (mark.bottom == len(contrast) and not at_bottom)

    def is_level(mark: Mark) -> bool:
        return min(mark.bottom, core.bottom) - max(mark.y, core.y) >= min(mark.h, core.h) / 3

    own = [mark for mark in every if is_level(mark) and mark.right > core.x and mark.x < core.right]
    # The side of a box or of its shadow is far taller than the letters.
    tallest = 2.3 * median_high([mark.h for mark in own] or [0])
    own = [mark for mark in own if mark.h <= max(tallest, 5 * mark.w, core.h + 6)]
    if not own or any(map(is_cut, own)) or (line := box_around(own)).h > 2 * core.h + 12:
        return None
    baseline, under = np.median([mark.bottom for mark in own]), np.zeros(contrast.shape[1], bool)
    for mark in own:
        under[mark.x : mark.right] = True
    # Outwards from the middle. A stop leaves a wide gap on both sides in a monospaced face.
    left, right, reaches = line.x, line.right, [0.65, 0.65]
    for mark in sorted(every, key=lambda mark: max(line.x - mark.right, mark.x - line.right)):
        gap, small = max(left - mark.right, mark.x - right), mark.h <= 0.6 * line.h
        if is_cut(mark) or mark.y < line.y - 0.45 * line.h or mark.bottom > line.bottom + 0.45 * line.h:
            continue
        # An underline turns F into E. An underscore has no letter over it.
        if mark.y >= baseline and mark.w > 2 * mark.h and under[mark.x : mark.right].mean() > 0.4:
            continue
        if mark.bottom <= line.y:
            fits = gap < 0 < mark.y and line.y - mark.bottom <= 0.15 * line.h + 1
        elif mark.y >= line.bottom:
            fits = gap <= line.h / 2 and mark.y <= line.bottom + 1 and mark.w > 2 * mark.h
        else:
            fits = gap <= (0.8 if small else reaches[mark.x > line.x]) * line.h
        if fits:
            own.append(mark)
            if mark.x < left or mark.right > right:
                reaches[mark.x > line.x] = 1.2 if small else 0.65
            left, right = min(left, mark.x), max(right, mark.right)
    chosen = np.zeros(len(marks), np.uint8)
    chosen[[mark.label for mark in own]] = 255
    return np.asarray(chosen.take(marks.labels))
