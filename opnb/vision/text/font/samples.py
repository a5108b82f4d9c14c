"""From what the user points at and types to the ink of one line, at the font's own size."""

import math
import unicodedata
from typing import NamedTuple, TypeAlias

import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import BoxLike
from opnb.vision.contrast import background_of
from opnb.vision.text.font.glyph import Bits, trimmed
from opnb.vision.text.font.inks import guess_colors, main_line
from opnb.vision.text.ocr.ink import Palette, color_mask, soft_share
from opnb.vision.text.ocr.words import UNKNOWN

SampleLike: TypeAlias = tuple[Frame, BoxLike, str]

LONGEST_LINE = 200
_SMOOTHED = 0.25


class Sample(NamedTuple):
    text: str
    ink: Bits
    colors: Palette
    display: tuple[tuple[int, int], float]
    """The size and scale of its frame. Lines from one display are taken to be drawn at one scale."""


def sample_of(given: SampleLike, colors: Palette | None) -> Sample:
    match given:
        case (Frame() as frame, box, str() as typed):
            text = " ".join(unicodedata.normalize("NFC", typed).split())
        case _:
            raise BadArgument(f"A font learns from a list of (frame, box, text), not from {given!r}.")
    if not text or len(typed.strip().splitlines()) > 1 or len(typed) > LONGEST_LINE:
        raise BadArgument(
            f"A sample is one line of 1 to {LONGEST_LINE} characters, not {typed[:40]!r}. "
            "Give each line its own box."
        )
    if UNKNOWN in text:
        raise BadArgument(f"{text!r} still has the mark of an unknown glyph. Type what the line says there.")
    pixels = frame.pixels[frame.clip(box).slices]
    colors = colors or guess_colors(pixels, text)
    ink = main_line(color_mask(pixels, colors))
    if not ink.any() or ink.mean() > 0.95 > 1 / len(text):
        raise BadArgument(
            f"The box {tuple(box)} shows no text in flat colours that could say {text!r}. Check the box, "
            "and give colors= the text's exact RGB. Smoothed text needs no font."
        )
    if _has_many_shades(pixels) or soft_share(pixels, ink.view(np.uint8)) > _SMOOTHED:
        raise BadArgument(
            f"The text in {tuple(box)} is smoothed, so its letters have no fixed pixels to learn. Use Text "
            "without a font, or show the game at a whole zoom if its font is a bitmap."
        )
    return Sample(text, trimmed(ink)[2], colors, (frame.size, frame.scale))


def at_own_size(samples: list[Sample]) -> list[Sample]:
    """Undo a whole enlargement: a game at scale 2 draws each pixel of its font as a 2×2 block."""
    blocks, common = [_block(sample.ink) for sample in samples], dict[object, int]()
    for sample, block in zip(samples, blocks, strict=True):
        common[sample.display] = math.gcd(block, common.get(sample.display, 0))
    # A few bars, as in "1" or "II", are blocky at any scale, so the other lines of their display decide.
    steps = (common[s.display] if len(set(s.text)) < 4 else b for s, b in zip(samples, blocks, strict=True))
    return [each._replace(ink=each.ink[::step, ::step]) for each, step in zip(samples, steps, strict=True)]


def _has_many_shades(pixels: Pixels) -> bool:
    """Whether all that is on a flat background is shades between it and one colour, whichever seemed ink."""
    shades = pixels.reshape(-1, 3).astype(np.float32) - background_of(pixels)
    drawn = shades[shades.any(axis=1)]
    counts = np.sort(np.unique(drawn, axis=0, return_counts=True)[1])
    if len(drawn) > 0.5 * len(shades) or counts[-4:].sum() >= 0.6 * len(drawn):
        return False
    return bool(np.linalg.norm(drawn.mean(axis=0)) > 0.9 * np.linalg.norm(drawn, axis=1).mean())


def _block(ink: Bits) -> int:
    across = np.flatnonzero((ink[:, 1:] != ink[:, :-1]).any(axis=0)) + 1
    down = np.flatnonzero((ink[1:] != ink[:-1]).any(axis=1)) + 1
    return math.gcd(*ink.shape, *across.tolist(), *down.tolist())
