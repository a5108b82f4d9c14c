"""Gathering the marks of a mask of exact colours into lines of text."""

from collections import Counter
from collections.abc import Iterator
from statistics import median_low
from typing import NamedTuple

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import Palette, color_mask, soft_share, stem_colors
from opnb.vision.text.ocr.marks import Mark, Marks, box_around


class Row(NamedTuple):
    """The marks that make up one line."""

    box: Box
    mask: Pixels
    """The box's pixels: 255 on this line's ink alone."""
    letters: list[Mark]
    """Those of its marks that are taller than punctuation."""


def bitmap_rows(pixels: Pixels, colors: Palette, fewest: int = 1) -> Iterator[Row]:
    """Lines of bitmap text. The exact colours of smoothed text are only the cores of its letters."""
    for row in find_rows(color_mask(pixels, colors), len(pixels)) if colors else ():
        # Letters stand close together, and most are level at the foot or else at the top.
        edges = Counter([mark.bottom for mark in row.letters] + [mark.y for mark in row.letters])
        level = 2 * max(edges.values()) >= len(row.letters) >= fewest
        close = sum(mark.w for mark in row.letters) >= 0.4 * row.box.w
        if level and close and not row.mask.all() and soft_share(pixels[row.box.slices], row.mask) < 0.15:
            yield row


def likely_colors(pixels: Pixels) -> Palette:
    """The bright, flat colours in which a small picture has bitmap text."""
    bright = (color for color in stem_colors(pixels, 5, contrast=100) if max(color) >= 192)
    return tuple(color for color in bright if any(bitmap_rows(pixels, (color,), fewest=3)))


def find_rows(mask: Pixels, tallest: int) -> Iterator[Row]:
    """Every run of marks that could be a line, up to `tallest` pixels high."""
    marks = Marks(mask)
    usable = (marks.area > 0) & (marks.h <= tallest) & ~marks.outlines()
    # A patch of colour is solid, and too wide to be a stroke.
    patches = (marks.area > 0.9 * marks.w * marks.h) & (marks.w > 0.6 * marks.h)
    chains = _chains(marks.where(usable & (marks.h >= 4) & ~patches))
    free, bottoms, rights = usable.copy(), marks.y + marks.h, marks.x + marks.w
    for letters in sorted(chains, key=len, reverse=True):
        # A descender that touches the line below makes one mark of two letters.
        usual = median_low(mark.h for mark in letters)
        x, y, w, h = body = box_around([mark for mark in letters if mark.h <= 1.9 * usual])
        if h < 5 or not free[[mark.label for mark in letters]].any():
            continue
        near = (rights > x - 0.8 * h) & (marks.x < x + w + 1.2 * h) & (marks.y <= y + h)
        # At the picture's top edge, a mark over the letters is the tail of a line that was cut off.
        near &= (bottoms > y) | ((bottoms >= y - max(1, h // 4)) & (marks.y > 0))
        small = near & free & (marks.h <= 0.7 * h) & (marks.y >= y - 0.5 * h) & (bottoms <= y + 1.45 * h)
        small &= (marks.y < y + h) | (marks.w > 2 * marks.h)
        box = body.union(box_around(marks.where(small))) if small.any() else body
        own = small | (near & usable & (marks.h > 1.9 * usual) & (marks.h < 2.5 * h))
        own[[mark.label for mark in letters]] = True
        free &= ~own
        yield Row(box, marks.ink_of(own, box), letters)


def _chains(letters: list[Mark]) -> list[list[Mark]]:
    """Each mark, from the left, joins the chain that ends near it and is most level with it."""
    chains: list[list[Mark]] = []
    by_band: dict[int, list[list[Mark]]] = {}

    def fit(chain: list[Mark], mark: Mark) -> float:
        ends = box_around(chain[-4:])
        shared = min(ends.bottom, mark.bottom) - max(ends.y, mark.y)
        near = mark.x - ends.right <= 1.5 * max(ends.h, mark.h) and shared >= 0.3 * max(ends.h, mark.h)
        return near * shared / min(ends.h, mark.h)

    for mark in letters:
        bands = range(mark.y // 8, mark.bottom // 8 + 1)
        open_chains = (chain for band in bands for chain in by_band.get(band, [])[-6:])
        chain = max(open_chains, key=lambda chain: fit(chain, mark), default=[])
        if not chain or fit(chain, mark) < 0.55:
            chains.append(chain := [])
        chain.append(mark)
        for band in bands:
            if not any(chain is each for each in by_band.setdefault(band, [])[-6:]):
                by_band[band].append(chain)
    return chains
