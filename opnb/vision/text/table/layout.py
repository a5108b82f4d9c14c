"""Finding a table's rules, rows and columns."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import background_of, contrast_with
from opnb.vision.text.ocr.ink import EVEN, FAINTEST, within
from opnb.vision.text.ocr.marks import Marks, runs

Span = tuple[int, int]
Mask = NDArray[np.bool_]


class Layout(NamedTuple):
    """Rows and edges are in the pixels of `box`. Each row has the spans of its lines of text."""

    box: Box
    contrast: Pixels
    """How far each pixel stands out from its cell's background. Rules are left out."""
    rows: list[list[Span]]
    edges: list[int]
    letter_height: int


def layout_of(frame: Frame, region: Box) -> Layout | None:
    pixels = frame.pixels[region.slices]
    # Rules are known by spanning the table, so any blank margin goes first.
    content = Box(*cv2.boundingRect(cv2.compare(contrast_with(pixels, pixels[0, 0]), EVEN, cv2.CMP_GT)))
    box = content.shift(region.x, region.y).pad(2).clip(region) or region
    pixels = frame.pixels[box.slices]
    contrast, upright, level = _without_rules(pixels)
    ink = contrast >= FAINTEST
    marks = Marks(ink.view(np.uint8))
    if not (heights := marks.h[(marks.area > 0) & (marks.h >= 5)]).size:
        return None
    height = int(np.percentile(heights, 75))
    lines = line_spans(ink, height)
    if not lines:
        return None
    return Layout(box, contrast, _rows(lines, level, height), _edges(ink, lines, upright, height), height)


def _without_rules(pixels: Pixels) -> tuple[Pixels, list[int], list[int]]:
    """Each pixel's contrast with its background, and the x of the upright rules and the y of the level."""
    marks = Marks(cv2.compare(contrast_with(pixels, background_of(pixels)), 2 * FAINTEST, cv2.CMP_GE))
    heights = marks.h[(marks.area > 0) & (marks.h >= 5) & (marks.w < 3 * marks.h)]
    size = int(np.median(heights)) if heights.size else 10
    badges, pixels = list(_badges(pixels, marks, size)), pixels.copy()
    for box, _ in badges:
        around = pixels[within(pixels, box.pad(1)).slices]
        around[:] = around[:, :1].copy()
    # A background or a level rule is whatever colour runs on for longer than any letter is wide.
    across = np.ones((1, 3 * size | 1), np.uint8)
    # Whatever touches the picture's side goes on beyond it, and so counts as background too.
    grey = np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), ((0, 0), (3 * size, 3 * size)), "edge")
    darker, lighter = (
        cv2.morphologyEx(grey, kind, across) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
    )
    local = cv2.medianBlur(grey, min(2 * size, 100) | 1)
    # Under dark text the closing is the background, and under light text the opening.
    votes = cv2.absdiff(grey - lighter, local).astype(np.float32) - cv2.absdiff(grey + darker, local)
    inside = np.s_[:, 3 * size : -3 * size]
    contrast = np.where(cv2.blur(votes, (4 * size + 1, 3)) >= 0, darker, lighter)[inside].copy()
    for box, letters in badges:
        contrast[box.slices] = letters
    step = np.abs(np.diff(grey[inside].astype(np.int16), axis=0)) > EVEN // 2
    level = [(top + bottom + 1) // 2 for top, bottom in runs(step.mean(axis=1) > 0.85)]
    # An upright rule is taller than any letter, though each level rule breaks it.
    marked = (contrast > EVEN).view(np.uint8).copy()
    for y in level:
        marked[max(0, y - 2) : y + 2] |= marked[max(0, y - 3)] & marked[min(len(marked) - 1, y + 2)]
    tall = np.ones((min(len(pixels) * 4 // 5, 3 * size) | 1, 1), np.uint8)
    rules = cv2.morphologyEx(marked, cv2.MORPH_OPEN, tall, borderValue=0)
    contrast[rules > 0] = 0
    upright = (rules.mean(axis=0) > 0.5) | _thin_columns(grey[inside], level, size)
    contrast[:, upright] = 0
    columns = [(left + right) // 2 for left, right in runs(upright)]
    if columns and level:
        _erase_cursor(contrast, columns, level, max(2, size // 4))
    return contrast, columns, level


def _badges(pixels: Pixels, marks: Marks, letter_height: int) -> Iterator[tuple[Box, Pixels]]:
    """Each plate of solid colour that has letters on it, and how far they stand out from it."""
    sized = (marks.h > 1.3 * letter_height) & (marks.h < 4 * letter_height) & (marks.w > 1.2 * marks.h)
    solid = (marks.area > 0.55 * marks.w * marks.h) & (marks.w < pixels.shape[1] / 2)
    for label in np.flatnonzero(sized & solid).tolist():
        box = marks.box(label)
        own = (marks.labels[box.slices] == label).view(np.uint8)
        plate = cv2.fillConvexPoly(np.zeros_like(own), cv2.convexHull(cv2.findNonZero(own)), 1)
        inside = cv2.erode(plate, np.ones((3, 3), np.uint8), borderValue=0)
        letters = inside * contrast_with(pixels[box.slices], background_of(pixels[box.slices][own > 0]))
        # Bold letters that touch are as solid, but have no unbroken rim.
        if own[plate > inside].mean() > 0.9 and letters.max() >= 2 * FAINTEST:
            yield box, letters


def _erase_cursor(contrast: Pixels, upright: list[int], level: list[int], reach: int) -> None:
    """A spreadsheet frames its current cell: bars that hug a rule from corner to corner, and a handle."""
    marks, (height, width) = Marks(cv2.compare(contrast, EVEN, cv2.CMP_GT)), contrast.shape

    def near(places: NDArray[Any], rules: list[int], reach: int = reach) -> Mask:
        return np.asarray(np.abs(places[:, None] - np.array(rules)).min(axis=1) <= reach)

    across, down = [0, *upright, width - 1], [0, *level, height - 1]
    hugs = near(marks.x, across) & near(marks.x + marks.w - 1, across) & (marks.w <= 2 * reach + 1)
    bottoms = marks.y + marks.h - 1
    # The handle cuts a bar short.
    is_bar = near(bottoms, down, 2 * reach + 1) & (marks.h > 5 * reach)
    cursor = hugs & near(marks.y, down) & (is_bar | near(bottoms, down)) & (marks.area > 0)
    contrast[marks.ink_of(cursor) > 0] = 0


def _thin_columns(grey: Pixels, level: list[int], letter_height: int) -> Mask:
    """The columns that differ from both their sides all the way down, as a rule close to the text does."""
    on_rules = [y + dy for y in level for dy in range(-2, 2) if 0 <= y + dy < len(grey)]
    rows = np.delete(grey, on_rules, axis=0).astype(np.int16)
    thin = np.zeros(grey.shape[1], bool)
    if len(rows) > 3 * letter_height:
        steps = np.flatnonzero((np.abs(np.diff(rows, axis=1)) > EVEN // 2).mean(axis=0) > 0.9)
        for left, right in pairwise(steps):
            thin[left + 1 : right + 1] = right - left <= 2
    return thin


def line_spans(ink: Mask, height: int) -> list[Span]:
    """The rows of pixels that each line of text covers, with its accents and underscores."""
    bands = runs(ink.any(axis=1))
    lines = [[top, bottom] for top, bottom in bands if bottom - top >= 0.55 * height]
    for top, bottom in bands:
        nearest = min(lines, key=lambda line: max(line[0] - bottom, top - line[1]), default=None)
        if nearest and max(nearest[0] - bottom, top - nearest[1]) <= 0.2 * height:
            nearest[:] = min(nearest[0], top), max(nearest[1], bottom)
    return [(top, bottom) for top, bottom in lines]


def _rows(lines: list[Span], level: list[int], height: int) -> list[list[Span]]:
    """Where rules part most of the lines, close ones between the same two rules are one row that wraps."""
    bands = [bisect(level, sum(line) // 2) for line in lines]
    if len(set(bands)) < 3 or 2 * len(set(bands)) <= len(lines):
        return [[line] for line in lines]
    gaps, ruled = np.array([below[0] - above[1] for above, below in pairwise(lines)]), np.diff(bands) > 0
    # The edges of a selected row look like rules, in a list that has none.
    starts = ruled | (gaps > max(0.85 * np.median(gaps[ruled]), 0.7 * height))
    return [lines[start:end] for start, end in pairwise([0, *np.flatnonzero(starts) + 1, len(lines)])]


def _edges(ink: Mask, lines: list[Span], upright: list[int], height: int) -> list[int]:
    """Upright rules if the text lies between several, or else the gutters that run past nearly every line."""
    width = ink.shape[1]
    inked = np.flatnonzero(ink.any(axis=0))
    first, last = int(inked[0]), int(inked[-1])
    rules = [x for x in upright if first < x < last]
    # A space is closed first, so that spaces which happen to line up make no gutter.
    space = np.ones((1, round(1.1 * height) | 1), np.uint8)
    spread = np.array([ink[top:bottom].any(axis=0) for top, bottom in lines]).view(np.uint8)
    crossings = cv2.morphologyEx(spread, cv2.MORPH_CLOSE, space).sum(axis=0)
    gutters = []
    for left, right in runs(crossings <= len(lines) // 8):
        start, end = max(
            runs(crossings[left:right] == crossings[left:right].min()), key=lambda run: run[1] - run[0]
        )
        if first < left and right <= last:
            gutters.append((left, right, left + (start + end) // 2))
    if 2 * len(rules) < len(gutters):
        rules += [x for left, right, x in gutters if not any(left <= rule < right for rule in rules)]
    edges = sorted(rules)
    bridged = cv2.morphologyEx(spread, cv2.MORPH_CLOSE, np.ones((1, round(1.6 * height) | 1), np.uint8))
    # A heading on the left of a column of figures on the right leaves a gutter between them.
    for before, x, after in zip([0, *edges], list(edges), [*edges[1:], width], strict=False):
        sides = [spread[:, a:b].sum(axis=1) > 0 for a, b in ((before, x), (x, after))]
        is_split = not (sides[0] & sides[1]).any() and any(s[0] and s.sum() == 1 for s in sides)
        # A monospaced space in the few longest cells of a column leaves one too.
        is_space = not sides[1][0] and 2 * sides[1].sum() < len(lines) and bridged[sides[1], x].all()
        if x not in upright and len(lines) > 2 and (is_split or is_space):
            edges.remove(x)
    return [0, *edges, width]
