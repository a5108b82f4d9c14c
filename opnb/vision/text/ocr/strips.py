"""Cutting each line of a picture out, clear of the rules, borders and other lines round it."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain, pairwise, tee
from statistics import median, median_high
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import background_of, contrast_with, strongest
from opnb.vision.text.ocr.detection import find_cores
from opnb.vision.text.ocr.ink import EVEN, FAINTEST, Palette, within
from opnb.vision.text.ocr.layout import Row, bitmap_rows, likely_colors
from opnb.vision.text.ocr.marks import Mark, Marks, box_around, runs
from opnb.vision.text.ocr.memo import key_of, recall, remembered

_SMALL = 64
"""A picture no higher than this may be a line of bitmap text over scenery."""


class Strip(NamedTuple):
    """One line. `picture` and `ink` have the size of `box`."""

    box: Box
    picture: Pixels
    background: Pixels
    ink: Pixels | None = None
    """255 on its strokes, which then fill the box. None on a busy background, where the box has a margin."""
    exact: bool = False
    """Whether it was found by the exact colours that were asked for."""
    outlined: bool = False

    @classmethod
    def of(cls, row: Row, exact: bool) -> "Strip":
        picture = cv2.cvtColor(~row.mask, cv2.COLOR_GRAY2RGB)
        return cls(row.box, picture, np.full(3, 255, np.uint8), row.mask, exact)

    def key(self, *settings: Hashable) -> Hashable:
        ink = self.ink is None or key_of(self.ink)
        return key_of(self.picture, ink, self.background.tobytes(), self.exact, self.outlined, *settings)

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
        ink = np.zeros((1, 1), np.uint8) if self.ink is None else self.ink
        return [Box(*cv2.boundingRect(ink[:, a:b])).shift(a, 0) for a, b in runs(ink.any(axis=0))]


def find_strips(pixels: Pixels, scale: float, colors: Palette | None) -> Iterator[Strip]:
    """Some may overlap. With `colors`, those that are not `exact` may be in any colour."""
    key = key_of(pixels, scale, colors)
    strips, kept = tee(recall(key) or _find(pixels, scale, colors))
    yield from strips
    remembered(key, pixels.size, partial(list, kept))


def _find(pixels: Pixels, scale: float, colors: Palette | None) -> Iterable[Strip]:
    bitmap = [Strip.of(row, exact=True) for row in bitmap_rows(pixels, colors or ())]
    if any(strip.box.w > 3 * strip.box.h or len(pixels) < 2 * strip.box.h for strip in bitmap):
        return bitmap
    is_small = len(pixels) <= _SMALL and not colors
    if is_small and np.mean(contrast_with(pixels, background_of(pixels)) <= EVEN) < 0.6:
        bitmap = [Strip.of(row, exact=False) for row in bitmap_rows(pixels, likely_colors(pixels), fewest=3)]
    return chain(bitmap, _around(pixels, find_cores(pixels, scale)))


def _around(pixels: Pixels, cores: list[Box]) -> Iterator[Strip]:
    groups, seen = _joined(cores), set[Box]()
    for group in groups:
        core = reduce(Box.union, group)
        reach = round(1.6 * _margin(core)) + 5
        while True:
            area = within(pixels, Box(core.x - 2 * reach, core.y, core.w + 4 * reach, core.h).pad(reach))
            part = pixels[area.slices]
            settings = core.shift(-area.x, -area.y), area.y == 0, area.bottom == len(pixels)
            cut = remembered(key_of(part, *settings), 2 * part.size, partial(_cut_out, part, *settings))
            found = [strip.shifted(area.x, area.y) for strip in cut]
            inked = reduce(Box.union, (strip.box for strip in found if strip.ink is not None), core)
            if inked.x >= core.x - reach and inked.right <= core.right + reach:
                break
            # The ink runs on past the core, and may run on past the area.
            core = core._replace(x=inked.x, w=inked.w)
        yield from (_under(cores, core, s) if s.ink is None else s for s in found if s.box not in seen)
        seen.update(strip.box for strip in found)
        # They may be neighbours with a background each, as tabs and buttons are.
        tallest = 3 * median_high(each.h for each in group)
        if len(group) > 1 and any(strip.ink is None or strip.box.h > tallest for strip in found):
            groups += [[each] for each in group if each.w > 1.5 * each.h]


def _under(cores: list[Box], core: Box, strip: Strip) -> Strip:
    """Over scenery, a strip starts halfway from the line above, whose tails would read as accents."""
    (x, y, w, h), busy = strip.box, np.median(contrast_with(strip.picture, strip.background)) > EVEN
    above = (c for c in cores if c.bottom <= core.y and c.w > 3 * c.h and core.x - c.w < c.x < core.right)
    cut = max([0, *((c.bottom + core.y) // 2 - y for c in above if busy)])
    return strip._replace(box=Box(x, y + cut, w, h - cut), picture=strip.picture[cut:])


def _margin(core: Box) -> int:
    """The detector is trained to shrink a line's box by about this much on every side."""
    return max(3, round(0.65 * core.area / (core.w + core.h)))


def _joined(cores: list[Box]) -> list[list[Box]]:
    """Cores that are no more than a space apart make one line."""
    lines: list[list[Box]] = []
    ends: dict[int, tuple[int, Box]] = {}
    for core in sorted(cores):
        index, last = ends.get(core.center.y, (0, None))
        if last and core.x - last.right <= 2 * core.union(last).h < 4 * min(core.h, last.h) + 4:
            lines[index].append(core)
        else:
            index = len(lines)
            lines.append([core])
        ends.update(dict.fromkeys(range(core.y, core.bottom), (index, core)))
    return lines


def _cut_out(area: Pixels, core: Box, at_top: bool, at_bottom: bool) -> list[Strip]:
    """The line through `core`, parted at rules and wide gaps. It may touch the area's edge where said."""
    loose = within(area, core.pad(_margin(core)))
    around = within(area, loose.pad(core.h // 4)).slices
    background = background_of(area[around])
    contrast = contrast_with(area, background)
    rules, dividers = _rules(contrast, core, all_rows=at_top and at_bottom)
    even = contrast[around][rules[around] == 0] <= EVEN
    plain = even.sum() > 0.3 * even.size and np.mean(contrast[core.slices] <= EVEN) > 0.05
    # Where the background changes under the line, as on a part-filled bar, letters lie in what seemed a rule.
    for left, right in dividers:
        near = area[loose.y : loose.bottom, max(left, loose.x - core.h) : min(right, loose.right + core.h)]
        plain = plain and (near.shape[1] <= 3 or np.ptp(near, axis=0).max() <= FAINTEST)
    ink = _ink_of_line(contrast & ~rules, core, at_top, at_bottom) if plain else None
    picture, busy = area.copy(), [Strip(loose, area[loose.slices].copy(), background)]
    if ink is not None:
        picture[(cv2.dilate(ink, np.ones((3, 3), np.uint8)) == 0) | (rules > 0)], busy = background, []
    elif (ink := _ink_of_line(_above_background(area, core), core, at_top, at_bottom)) is None:
        return busy
    else:
        # Words in a dimmer colour may have sunk into the background.
        busy, dividers = busy if np.mean(ink[:, core.x : core.right].any(axis=0)) < 0.6 else [], []
    line, height = Strip(Box(0, 0, *ink.shape[::-1]), picture, background, ink), cv2.boundingRect(ink)[3]
    gaps = [(a.right, b.x, _is_button(area, a) and _is_button(area, b)) for a, b in pairwise(line.pieces())]
    cuts = [b for a, b, cut in gaps if cut or b - a >= 1.5 * height or any(a <= x < b for x, _ in dividers)]
    parts = (_without_caret(line.columns(*span)) for span in pairwise([0, *cuts, line.box.w]))
    return busy + [_without_outline(s) for part in parts for s in _apart_from_icons(part) if s.box.h >= 4]


def _is_button(area: Pixels, piece: Box) -> bool:
    """A row of buttons can pass for a line of large letters, but each has a flat band above its caption."""
    band = area[piece.y + 1 : piece.y + 4, piece.x + piece.h // 2 : piece.right - piece.h // 2]
    return piece.w > 1.2 * piece.h >= 20 and bool(np.ptp(band, axis=(0, 1)).max() <= EVEN)


def _without_caret(strip: Strip) -> Strip:
    """A text cursor is a thin bar at either end that passes the characters both above and below."""
    assert strip.ink is not None
    bar, height = strip.ink.min(axis=0) > 0, strip.box.h
    rest = Box(*cv2.boundingRect(ink := strip.ink * ~bar))
    passes = rest.y > 0 and rest.bottom <= 0.9 * height and 0.4 * height <= rest.h <= 0.8 * height
    # The stem of 1 or 4 passes a sign too, but then no whole character stands beside it.
    beside = passes and any(0.9 * rest.h <= piece.h < height for piece in strip.pieces())
    if not beside or bar.sum() > 2 + height / 10 or bar[rest.x + 2 : rest.right - 2].any():
        return strip
    picture = np.where(bar[:, None], strip.background, strip.picture)
    return strip._replace(ink=ink, picture=picture).columns(0, strip.box.w)


def _without_outline(strip: Strip) -> Strip:
    """A dark outline runs light letters together, so it does not count as their ink."""
    assert strip.ink is not None
    grey, level = cv2.cvtColor(strip.picture, cv2.COLOR_RGB2GRAY), strip.background @ (0.299, 0.587, 0.114)
    inked, inside = strip.ink > 0, cv2.erode(strip.ink, np.ones((3, 3), np.uint8), borderValue=0) > 0
    lit = inked & (strongest(cv2.subtract(strip.picture, np.full_like(strip.picture, strip.background))) > 20)
    # A light icon beside dark letters is not what they outline, nor is a light background round them.
    is_lit = lit[inked].mean() >= 0.08 and cv2.boundingRect(strip.ink * lit * inside)[2] >= 0.3 * strip.box.w
    if not is_lit or np.mean(grey[inked & ~inside] < level) < 0.8:
        return strip
    # Thin strokes are dimmer than the background, but so is its trace between two outlines.
    marks = Marks((lit | (inside & (grey > 0.45 * grey.max()))).view(np.uint8))
    return strip._replace(ink=marks.ink_of(np.unique(marks.labels[lit]).tolist()), outlined=True)


def _apart_from_icons(strip: Strip) -> list[Strip]:
    """An icon or a checkbox is a square mark at either end that is larger than the letters, or hangs."""
    pieces, edges = strip.pieces(), [0, strip.box.w]
    # After a number, such a mark may be a unit such as 万.
    for (end, *rest), apart in (pieces, 0.2), (pieces[::-1], 0.45):
        if not rest or not 0.7 * end.h < end.w < 1.3 * end.h or not 1 <= end.h / max(p.h for p in rest) < 3:
            continue
        heights, gap = [each.h for each in rest], max(rest[0].x - end.right, end.x - rest[0].right)
        baseline = median_high(each.bottom for each in rest)
        hangs = end.bottom - baseline >= max(2, 0.1 * end.h) and end.y <= min(each.y for each in rest)
        larger = end.h >= max(heights) * (1.18 if max(heights) > 1.2 * min(heights) else 1.55)
        if gap > apart * end.h and (larger or hangs):
            edges.append(end.right if end is pieces[0] else end.x)
    spans = pairwise(sorted(edges))
    return [strip.columns(left, right) for left, right in spans if any(left <= p.x < right for p in pieces)]


def _rules(contrast: Pixels, core: Box, all_rows: bool) -> tuple[Pixels, list[tuple[int, int]]]:
    """A mask of the straight lines and of other backgrounds, and the columns of the upright ones."""
    height, width = contrast.shape
    marked = cv2.compare(contrast, EVEN, cv2.CMP_GT)
    change = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((1, 2)))
    steady = marked & cv2.compare(change, 8, cv2.CMP_LT)
    length = min(max(width * 2 // 3, height * 3 // 4), height * 5 // 4) | 1
    rules = cv2.morphologyEx(steady, cv2.MORPH_OPEN, np.ones((1, length)), borderValue=0)
    rules = cv2.dilate(rules, np.ones((1, 3))) & marked
    rules[core.y : core.bottom] = 0
    # An upright rule runs from one level rule to the next, or right through the area.
    level = np.flatnonzero(rules[:, core.x : core.right].mean(axis=1) > 200)
    top, bottom = max(level[level < core.y], default=-1) + 1, min(level[level > core.y], default=height)
    upright = marked[top:bottom].all(axis=0) & (bottom - top >= core.h + 2)
    rules[:, upright] = 255
    # In a picture no higher than its letters, their stems run right through too. A rule is a solid bar.
    if all_rows and rules.any() and all(b - a <= height / 3 + 2 for a, b in runs(rules.any(axis=0))):
        marks = Marks(cv2.compare(contrast, 0.25 * contrast.max(), cv2.CMP_GT))
        letters = (marks.h >= height - 1) & (marks.area > 0) & (marks.area < marks.w * marks.h)
        if letters[marks.labels[core.slices]].any():
            return np.zeros_like(rules), []
    return rules, runs(upright)


def _above_background(area: Pixels, core: Box) -> Pixels:
    """How much lighter, or else darker, each pixel is than a busy background, if the text clearly is."""
    grey = cv2.cvtColor(area, cv2.COLOR_RGB2GRAY)
    for shade in grey, ~grey:
        # The area's edge may hold other lines, and the core is mostly background.
        low, high = np.percentile(shade[core.slices], (25, 75))
        edge = np.percentile(np.concatenate([shade[:3], shade[-3:]]), 98)
        floor = float(min(edge, high + 1.5 * (high - low) + 10))
        if shade[core.slices].max() - floor >= 70:
            return np.asarray(cv2.subtract(shade, floor))
    return np.zeros_like(grey)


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
    baseline, under = median(mark.bottom for mark in own), np.zeros(contrast.shape[1], bool)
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
            level = min(mark.bottom, line.bottom) - max(mark.y, line.y) >= 0.75 * min(mark.h, line.h)
            fits = gap <= 0.8 * line.h if small else level and gap <= reaches[mark.x > line.x] * line.h
        if fits:
            own.append(mark)
            if mark.x < left or mark.right > right:
                reaches[mark.x > line.x] = 1.2 if small else 0.65
            left, right = min(left, mark.x), max(right, mark.right)
    return marks.ink_of([mark.label for mark in own])
