"""From what the user points at and types to the ink of one line, at the font's own size."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import BoxLike
from opnb.vision.glyphs.alignment import Aligner, Evidence
from opnb.vision.glyphs.glyph import Bits, trimmed
from opnb.vision.ocr.ink import color_mask, stem_colors
from opnb.vision.ocr.layout import Marks, find_rows, runs
from opnb.vision.ocr.palette import RGB, Palette
from opnb.vision.ocr.words import UNKNOWN

SampleLike: TypeAlias = tuple[Frame, BoxLike, str]

LONGEST_LINE = 200
_CANDIDATE_COLORS = 10


class Sample(NamedTuple):
    text: str
    ink: Bits
    colors: Palette
    display: tuple[tuple[int, int], float]
    """The size and scale of its frame. Lines from one display are taken to be drawn at one scale."""


def sample_of(given: SampleLike, colors: Palette | None) -> Sample:
    match given:
        case (Frame() as frame, box, str() as text):
            text = " ".join(_checked(text).split())
        case _:
            raise BadArgument(f"A font learns from a list of (frame, box, text), not from {given!r}.")
    pixels = frame.pixels[frame.clip(box).slices]
    colors = colors or _guess_colors(pixels, text)
    ink = _main_line(color_mask(pixels, colors))
    if not ink.any() or ink.mean() > 0.95 > 1 / len(text):
        raise BadArgument(
            f"The box {tuple(box)} shows no text in flat colours that could say {text!r}. Check the box, "
            "and give colors= the text's exact RGB. Smoothed text is for Tesseract: use Text without a font."
        )
    return Sample(text, trimmed(ink)[2], colors, (frame.size, frame.scale))


def at_own_size(samples: list[Sample]) -> list[Sample]:
    """Undo a whole enlargement: a game at scale 2 draws each pixel of its font as a 2×2 block."""
    blocks = [_block(sample.ink) for sample in samples]
    shrunk = []
    for sample, block in zip(samples, blocks, strict=True):
        # A few bars, as in "1" or "II", are blocky at any scale.
        if len(set(sample.text)) < 4:
            block = math.gcd(
                *(b for s, b in zip(samples, blocks, strict=True) if s.display == sample.display)
            )
        shrunk.append(sample._replace(ink=sample.ink[::block, ::block]))
    return shrunk


def _checked(text: str) -> str:
    if not text.strip() or len(text.strip().splitlines()) > 1 or len(text) > LONGEST_LINE:
        raise BadArgument(
            f"A sample is one line of 1 to {LONGEST_LINE} characters, not {text[:40]!r}. "
            "Give each line its own box."
        )
    if UNKNOWN in text:
        raise BadArgument(f"{text!r} still has the mark of an unknown glyph. Type what the line says there.")
    return unicodedata.normalize("NFC", text)


def _block(ink: Bits) -> int:
    across = np.flatnonzero((ink[:, 1:] != ink[:, :-1]).any(axis=0)) + 1
    down = np.flatnonzero((ink[1:] != ink[:-1]).any(axis=1)) + 1
    return math.gcd(*ink.shape, *across.tolist(), *down.tolist())


def _main_line(mask: Pixels) -> Bits:
    """The line with the most ink, less whatever reaches into the box from above or below."""
    rows = sorted(find_rows(mask, len(mask)), key=lambda row: -cv2.countNonZero(row.mask))
    if not rows:
        return mask > 0
    level = [row.box for row in rows if rows[0].box.y <= row.box.center.y < rows[0].box.bottom]
    top, bottom = min(box.y for box in level), max(box.bottom for box in level)
    marks = Marks(mask)
    inside = (marks.area > 0) & (marks.y < bottom) & (marks.y + marks.h > top)
    return np.asarray(inside[marks.labels])


def _guess_colors(pixels: Pixels, text: str) -> Palette:
    """Of the colours that are laid out like writing, those whose ink fits the text best."""
    inks = {
        color: ink for color in stem_colors(pixels, _CANDIDATE_COLORS) if (ink := _ink(pixels, color)).any()
    }

    def misfit(colors: Palette) -> float:
        ink = np.logical_or.reduce([inks[color] for color in colors])
        pieces = len(runs(ink.any(axis=0)))
        if pieces > 2 * len(text) + 4:
            return math.inf
        # A shadow spells the same text, but in crumbs.
        crumbs = max(0, len(Marks(ink.view(np.uint8))) - 1 - len(text.replace(" ", "")))
        return Aligner(ink, text).align(Evidence(Counter()))[0] + 0.5 * crumbs

    return min(_side_by_side(inks), key=misfit, default=())


def _ink(pixels: Pixels, color: RGB) -> Bits:
    """Nothing, if the colour is mostly elsewhere than on one line, or is all round the box."""
    mask = color_mask(pixels, [color])
    ink = _main_line(mask)
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if ink.sum() < 0.5 * cv2.countNonZero(mask) or np.count_nonzero(rim) > 0.45 * len(rim):
        ink[:] = False
    return ink


def _side_by_side(inks: dict[RGB, Bits]) -> Iterator[Palette]:
    """Each colour alone, then with others that take over where it stops, as in a line of several colours."""
    columns = {color: ink.any(axis=0) for color, ink in inks.items()}
    rows = {color: np.flatnonzero(ink.any(axis=1)) for color, ink in inks.items()}

    def beside(color: RGB, others: Iterable[RGB]) -> bool:
        return all(
            (columns[color] & columns[other]).sum() <= 0.05 * columns[color].sum()
            and rows[other][0] <= np.median(rows[color]) <= rows[other][-1]
            for other in others
        )

    for first in sorted(inks, key=lambda color: -sum(color)):
        group: Palette = (first,)
        yield group
        for color in inks:
            if beside(color, group):
                yield (*group, color)
                if _has_letters(inks[color]):
                    group = (*group, color)


def _has_letters(ink: Bits) -> bool:
    rows = list(find_rows(ink.view(np.uint8), len(ink)))
    return sum(np.count_nonzero(row.mask) for row in rows) > 0.9 * int(ink.sum()) and not ink[[0, -1]].any()
