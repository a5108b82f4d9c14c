"""Checking a number against the glyphs of its ink, one for one.

Tesseract may read a digit twice or not at all, take a slash for a 1 or a 7, and be sure of it.
"""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.digits import Soft
from opnb.vision.text.ocr.marks import Marks
from opnb.vision.text.ocr.words import UNKNOWN

_SHORTEST = 8
_EDGE, _INKED, _CORE = 50, 110, 170
_NUMBER = re.compile(r"-?[$€£]?\d[\d.,/Il|]*|[Il|/]\d+")
_SMALL = "-.,"
_LIKE_SLASH = "17Il|/"
_WIDEST = 0.95
"""Of one digit, against its height. Anything wider is two that touch."""


class _Glyph(NamedTuple):
    x: int
    w: int
    h: int
    share: float
    """Its height against the tallest one's."""
    is_slash: bool
    is_plus: bool


def tallied(text: str, ink: Pixels) -> str:
    """The word that Tesseract read from `ink`, put right, or with `UNKNOWN` where the two cannot agree."""
    if not _NUMBER.fullmatch(text):
        return text
    places = [at for at, char in enumerate(text) if char not in _SMALL]
    glyphs = _glyphs(ink, _INKED)
    if max((glyph.h for glyph in glyphs), default=0) < _SHORTEST:
        return text
    # Glyphs that touch come apart at their cores, and hairlines that break hold at their edges.
    cores = _glyphs(ink, _CORE)
    if len(cores) > len(glyphs) and all(map(_is_whole, cores)):
        glyphs = cores
    elif len(glyphs) != len(places) and len(edges := _glyphs(ink, _EDGE)) == len(places):
        glyphs = edges
    slashes = [at for at, glyph in enumerate(glyphs) if glyph.is_slash]
    if len(places) < len(glyphs):
        lost_slash = len(glyphs) - len(places) == len(slashes) == 1 and "/" not in text
        at = [*places, len(text)][slashes[0]] if lost_slash else len(text)
        return text[:at] + ("/" if lost_slash else UNKNOWN) + text[at:]
    if len(places) > len(glyphs):
        if _are_single(glyphs, ink):
            return _without_echo(text, slashes, len(places) - len(glyphs))
        return _with_slash(text, places, glyphs, slashes[0]) if slashes and "/" not in text else text
    chars = list(text)
    for at, glyph in zip(places, glyphs, strict=True):
        if glyph.is_slash and text[at] in _LIKE_SLASH:
            chars[at] = "/"
        elif glyph.is_plus and at == 0 and text[0] == "4":
            chars[at] = "+"
    return "".join(chars)


def _glyphs(ink: Pixels, level: int) -> list[_Glyph]:
    """Those that are taller than punctuation, from the left."""
    marks = Marks((ink > level).view(np.uint8))
    height = int(marks.h[1:].max(initial=0))
    glyphs = []
    for mark in marks.where(marks.h >= max(4, 0.6 * height)):
        area = marks.box(mark.label).slices
        own = (ink[area] * (marks.labels[area] == mark.label)).astype(np.float32)
        share = mark.h / height
        glyphs.append(
            _Glyph(
                mark.x, mark.w, mark.h, share, share > 0.9 and _is_slash(own), share < 0.9 and _is_cross(own)
            )
        )
    return glyphs


def _is_whole(glyph: _Glyph) -> bool:
    return glyph.is_slash or (glyph.share >= 0.8 and glyph.w >= 0.42 * glyph.h)


def _is_cross(own: Soft) -> bool:
    spreads = own.sum(axis=0), own.sum(axis=1)
    return all(each[len(each) // 2] > 2 * max(each[0], each[-1]) for each in spreads) and not (
        own[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    )


def _is_slash(own: Soft) -> bool:
    """One straight, leaning stroke. Even in italics, a 1 has a flag and a 7 has a bar."""
    widths = own.sum(axis=1)
    if widths.max() > min(1.4 * np.sort(widths)[len(widths) // 2], 0.35 * 255 * len(own)):
        return False
    middles = (own @ np.arange(own.shape[1]) / widths)[1:-1]
    rows = np.arange(len(middles))
    slope, start = np.polyfit(rows, middles, 1)
    straight = abs(middles - start - slope * rows).max() <= 0.4 + 0.01 * len(own)
    return bool(slope < -0.12 and straight)


def _are_single(glyphs: list[_Glyph], ink: Pixels) -> bool:
    """Whether each glyph is one character, and none has fallen to pieces too small to count."""
    uncounted = np.asarray((ink[: len(ink) // 3] > _INKED).any(axis=0))
    for glyph in glyphs:
        uncounted[glyph.x : glyph.x + glyph.w] = False
        # In a narrow font, two digits are no wider than one of a broad font. Their neighbours tell.
        widest = max((other.w for other in glyphs if other is not glyph), default=0)
        if glyph.w > min(_WIDEST * glyph.h, max(0.7 * glyph.h, 1.25 * widest)):
            return False
    return not uncounted.any()


def _with_slash(text: str, places: list[int], glyphs: list[_Glyph], slash: int) -> str:
    """Where glyphs have run together, their widths say how many characters come before the slash."""
    pitch = sum(glyph.w + 1 for glyph in glyphs if not glyph.is_slash) / (len(places) - 1)
    before = sum(max(1, round((glyph.w + 1) / pitch)) for glyph in glyphs[:slash])
    after = sum(max(1, round((glyph.w + 1) / pitch)) for glyph in glyphs[slash + 1 :])
    if before + 1 + after != len(places) or text[places[before]] not in _LIKE_SLASH:
        return UNKNOWN + text
    return f"{text[: places[before]]}/{text[places[before] + 1 :]}"


def _without_echo(text: str, slashes: list[int], extra: int) -> str:
    """A glyph that was read twice is a slash with a 1 beside it, or one of a run of equal digits."""
    if extra == 1 and len(slashes) == 1 and text.replace("/", "").isdigit():
        at = slashes[0]
        if "/" in text[at : at + 2] and set(text[at : at + 2]) <= set(_LIKE_SLASH):
            return f"{text[:at]}/{text[at + 2 :]}"
    repeated = [char for char, run in groupby(text) if char.isdigit() and len(list(run)) > 1]
    if extra == 1 and len(repeated) == 1 and not slashes:
        return text.replace(2 * repeated[0], repeated[0], 1)
    return UNKNOWN + text
