"""Which pixels of a box are the line that the user typed."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.text.font.alignment import Aligner, Evidence
from opnb.vision.text.font.glyph import Bits
from opnb.vision.text.ocr.ink import RGB, Palette, color_mask, stem_colors
from opnb.vision.text.ocr.layout import find_rows
from opnb.vision.text.ocr.marks import Marks, runs

_CANDIDATES = 10
_FINALISTS = 4


def main_line(mask: Pixels) -> Bits:
    """The line with the most ink, less whatever reaches into the box from above or below."""
    rows = sorted(find_rows(mask, len(mask)), key=lambda row: -cv2.countNonZero(row.mask))
    if not rows:
        return mask > 0
    level = [row.box for row in rows if rows[0].box.y <= row.box.center.y < rows[0].box.bottom]
    top, bottom = min(box.y for box in level), max(box.bottom for box in level)
    marks = Marks(mask)
    inside = (marks.area > 0) & (marks.y < bottom) & (marks.y + marks.h > top)
    return np.asarray(inside[marks.labels])


def guess_colors(pixels: Pixels, text: str) -> Palette:
    """Of the colours that are laid out like writing, those whose ink fits the text best."""
    inks = {color: ink for color in stem_colors(pixels, _CANDIDATES) if (ink := _ink(pixels, color)).any()}
    characters = len(text.replace(" ", ""))

    def union(colors: Palette) -> Bits:
        return np.asarray(np.logical_or.reduce([inks[color] for color in colors]))

    def miscount(colors: Palette) -> float:
        ink = union(colors)
        # A shadow spells the same text, but in crumbs.
        crumbs = max(0, len(Marks(ink.view(np.uint8))) - 1 - characters)
        return abs(len(runs(ink.any(axis=0))) - characters) / 2 + crumbs / 2 + len(colors)

    def misfit(colors: Palette) -> float:
        return Aligner(union(colors), text).align(Evidence(Counter()))[0] + miscount(colors)

    return min(sorted(dict.fromkeys(_side_by_side(inks)), key=miscount)[:_FINALISTS], key=misfit, default=())


def _ink(pixels: Pixels, color: RGB) -> Bits:
    """Nothing, if the colour is mostly elsewhere than on one line, or is all round the box."""
    mask = color_mask(pixels, [color])
    ink = main_line(mask)
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if ink.sum() < 0.5 * cv2.countNonZero(mask) or np.count_nonzero(rim) > 0.45 * len(rim):
        ink[:] = False
    return ink


def _side_by_side(inks: dict[RGB, Bits]) -> Iterator[Palette]:
    """Each colour alone, then with others that take over where it stops, as in a line of several colours."""
    columns = {color: ink.max(axis=0) for color, ink in inks.items()}
    feet = {color: _feet(ink) for color, ink in inks.items()}
    # Where all else is equal the lighter colour wins, since shadows are dark.
    for first in sorted(inks, key=lambda color: -sum(color)):
        group: Palette = (first,)
        yield group
        baseline = Counter(feet[first]).most_common(1)[0][0]
        for color in inks:
            apart = all(columns[other][columns[color]].mean() <= 0.05 for other in group)
            if apart and feet[color].count(baseline) >= 0.5 * len(feet[color]):
                group = (*group, color)
                yield tuple(sorted(group))


def _feet(ink: Bits) -> list[int]:
    """The lowest inked row of each piece."""
    return [int(np.flatnonzero(ink[:, left:right].any(axis=1))[-1]) for left, right in runs(ink.any(axis=0))]
