"""Reading every line of a picture with Tesseract, and keeping what proves to be text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.by_color import is_hard_edged, smoothed_in, strips_by_color, strips_in_flat_colors
from opnb.vision.text.ocr.by_contrast import strips_by_contrast
from opnb.vision.text.ocr.by_outline import strips_by_outline
from opnb.vision.text.ocr.ink import block_grid
from opnb.vision.text.ocr.memo import Memo
from opnb.vision.text.ocr.numbers import doubted
from opnb.vision.text.ocr.palette import Palette
from opnb.vision.text.ocr.recognition import SURE, recognize
from opnb.vision.text.ocr.strip import PLAIN, Strip, is_smoothed
from opnb.vision.text.ocr.words import Line, bytes_in, confidence_of, text_of

_remembered: Memo[list[Line]] = Memo(2_000_000, lambda lines: bytes_in(*lines))


class _Reading(NamedTuple):
    merit: float
    box: Box
    line: Line


def read_lines(pixels: Pixels, colors: Palette | None, language: str) -> list[Line]:
    """Lines in no particular order, with boxes in the picture's pixels."""
    return _remembered.get(pixels, (colors, language), lambda: _read_at_own_size(pixels, colors, language))


def _read_at_own_size(pixels: Pixels, colors: Palette | None, language: str) -> list[Line]:
    """Enlarged pixel art is shrunk first, so that a game reads the same at every whole scale."""
    scale, x, y = block_grid(pixels)
    lines = _read(np.ascontiguousarray(pixels[y::scale, x::scale]), colors, language)
    whole = Box(0, 0, pixels.shape[1], len(pixels))
    return [
        tuple(word._replace(box=word.box.scale(scale).shift(x, y).clip(whole) or whole) for word in line)
        for line in lines
    ]


def _read(pixels: Pixels, colors: Palette | None, language: str) -> list[Line]:
    settled = np.zeros(pixels.shape[:2], bool)
    parted = np.zeros_like(settled)
    readings: list[_Reading] = []
    for strip in _in_colors(pixels, colors) if colors else _in_any_color(pixels, settled):
        # What has the picture to itself is what the user pointed at, so it gets the benefit of the doubt.
        alone = not readings and strip.clutter <= PLAIN and 5 * strip.box.h >= len(pixels)
        trusted = bool(colors) or alone
        overlap = 0.8 if strip.clutter <= PLAIN and strip.orderly else 0.2
        # What was read with its outline or shadow left in would only be a worse guess.
        if parted[strip.box.slices].mean() > 0.3:
            continue
        if settled[strip.box.slices].mean() > overlap or not (trusted or _worth_reading(strip)):
            continue
        line = _placed(recognize(strip.ink, language), strip)
        if line and _is_text(line, strip, trusted):
            line = tuple(map(doubted, line)) if strip.thinned else line
            merit = sum(word.confidence**3 * (0.1 + sum(map(str.isalnum, word.text))) for word in line)
            readings.append(_Reading(merit * strip.box.h**0.25, strip.box, line))
            if confidence_of(line) >= SURE or (strip.parted and trusted):
                settled[strip.box.slices] = True
                parted[strip.box.slices] = strip.parted
    return _without_overlaps(readings, np.zeros_like(settled))


def _in_colors(pixels: Pixels, colors: Palette) -> Iterator[Strip]:
    """What may be a line in the given colours. Of several pictures of one line, the truest comes first."""
    exact = strips_by_color(pixels, colors)
    if not any(len(pixels) < 2 * strip.box.h and is_hard_edged(strip, pixels) for strip in exact):
        found = [*strips_by_outline(pixels), *strips_by_contrast(pixels)]
        found.sort(key=lambda strip: not strip.parted)
        yield from filter(None, (smoothed_in(colors, strip, pixels) for strip in found))
    yield from exact


def _in_any_color(pixels: Pixels, settled: NDArray[np.bool_]) -> Iterator[Strip]:
    """Likewise. The caller marks what it has read for sure in `settled` as it goes, to spare later work."""
    found = [*strips_by_outline(pixels), *strips_by_contrast(pixels)]
    # The exact colours of smoothed text are only the cores of its letters, so they must not come first.
    yield from (strip for strip in found if strip.parted and is_smoothed(strip))
    found = [strip for strip in found if not (strip.parted and is_smoothed(strip))]
    yield from (strip for strip in found if strip.clutter == 0 and strip.orderly)
    yield from strips_in_flat_colors(pixels, settled)
    yield from (strip for strip in found if strip.clutter > 0 or not strip.orderly)


def _worth_reading(strip: Strip) -> bool:
    """Scenery is full of things like a letter or two. Those count only on a plain background."""
    if strip.clutter <= PLAIN:
        return (
            strip.box.h > 6 or strip.box.w > 2 * strip.box.h or (strip.letters > 1 and strip.contrast >= 80)
        )
    return max(strip.letters, strip.box.w // strip.box.h) >= 3 and strip.contrast >= 60


def _is_text(line: Line, strip: Strip, trusted: bool) -> bool:
    text, confidence = text_of(line), confidence_of(line)
    letters = sum(map(str.isalnum, text))
    if trusted:
        return confidence >= 0.4 or letters > 0
    if strip.clutter > PLAIN:
        return letters >= 2 and confidence >= (0.5 if letters >= 8 else 0.75 if letters > 2 else 0.9)
    if strip.clutter > 0:
        return confidence >= (0.4 if letters >= 3 and strip.contrast >= 70 else SURE)
    return letters >= 3 or confidence >= (0.6 if letters else SURE)


def _placed(line: Line, strip: Strip) -> Line:
    step = strip.box.h // len(strip.ink)
    return tuple(word._replace(box=word.box.scale(step).shift(strip.box.x, strip.box.y)) for word in line)


def _without_overlaps(readings: list[_Reading], taken: NDArray[np.bool_]) -> list[Line]:
    """Where a line and its shadow, say, were both read, the better reading stays."""
    lines = []
    for _, box, line in sorted(readings, reverse=True):
        if taken[box.slices].mean() < (0.4 if confidence_of(line) >= SURE else 0.2):
            taken[box.slices] = True
            lines.append(line)
    return lines
