"""Measuring the digits of a word, which are equally wide in nearly every font.

Tesseract takes a dotted or slashed zero for a 6, an 8 or a 9. In small type the dot runs into the ring, but
the outside stays as it was: an 8 has a waist, a 6 or a 9 has a gap in one side, and a zero has neither.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.words import UNKNOWN

Soft: TypeAlias = NDArray[np.float32]
"""Ink from 0 to 1."""

_LIKE_ZERO = frozenset("689@®")
_MARKS = "-.,:;()/"
_SHORTEST, _TALLEST = 6, 24
_CLEAN_CUT = 0.15
_FINE = 8
"""Outlines are measured in these parts of a pixel."""


class Steps(NamedTuple):
    """The even steps that best cut a word's ink into its characters."""

    cut: float
    """How much ink they cut through, as a share of the fullest column."""
    pitch: float
    edges: list[float]


def steps_of(text: str, soft: Soft) -> Steps:
    profile = np.pad(soft.sum(axis=0), 1)
    inked = np.flatnonzero(soft.max(axis=0) > 0.27 * soft.max())
    start, end = inked[0], inked[-1] + 1
    fits = []
    for mark in (1, 0.5):
        steps = np.cumsum([0, *(mark if char in _MARKS else 1 for char in text)])
        slack = np.linspace(-0.1, 0.4, 11) * (end - start) / steps[-1]
        left, right = (start - slack).repeat(len(slack)), np.tile(end + slack, len(slack))
        edges = left[:, None] + np.outer(right - left, steps / steps[-1])
        cuts = np.interp(edges + 0.5, np.arange(len(profile)), profile).mean(axis=1)
        best = (cuts + 0.001 * (right - left)).argmin()
        fits.append(Steps(cuts[best] / profile.max(), (end - start) / steps[-1], edges[best].tolist()))
    return min(fits)


def with_zeros(text: str, ink: Pixels) -> str:
    """The word that Tesseract read from `ink`, with a zero wherever the ink has a zero's outline."""
    if len(ink) > 2 * _TALLEST or _LIKE_ZERO.isdisjoint(text) or not ink.any():
        return text
    soft = np.divide(ink, ink.max(), dtype=np.float32)
    cut, _, edges = steps_of(text, soft)
    if cut > _CLEAN_CUT:
        return text
    return "".join(
        _identified(char, _between(soft, *edges[at : at + 2])) if char in _LIKE_ZERO else char
        for at, char in enumerate(text)
    )


def _between(soft: Soft, left: float, right: float) -> Soft:
    columns = np.arange(soft.shape[1])
    shares = np.minimum(columns + 1, right) - np.maximum(columns, left)
    glyph = (soft * shares)[:, shares > 0]
    rows = np.flatnonzero(glyph.max(axis=1, initial=0) > 0.45 * glyph.max(initial=0))
    return np.asarray(glyph[rows[0] : rows[-1] + 1] / glyph.max() if len(rows) else glyph[:0])


def _identified(char: str, glyph: Soft) -> str:
    if not _SHORTEST <= len(glyph) <= _TALLEST or not glyph.any(axis=1).all() or not _is_oval(glyph):
        return char
    fine, corner = glyph.repeat(_FINE, axis=1) / _FINE, round(0.2 * len(glyph))
    dents, evenness = 0, 1.0
    for side in fine, fine[:, ::-1]:
        for level in 0.25, 0.5:
            depths = (side.cumsum(axis=1) < level).sum(axis=1)
            hull = np.maximum(np.minimum.accumulate(depths), np.minimum.accumulate(depths[::-1])[::-1])
            dents += (depths - hull).max()
        # Where a gap is too small to make a dent, the side is still fainter there than at its other end.
        wall = side[:, : depths.min() + _FINE].sum(axis=1) + 0.01
        evenness = min(evenness, float((wall / wall[::-1])[corner:-corner].min()))
    if dents <= 1 and (evenness >= 0.75 or np.isin(glyph, (0, 1)).all()):
        return "0"
    return UNKNOWN if dents <= 3 and evenness >= 0.65 else char


def _is_oval(glyph: Soft) -> bool:
    """The 8 of a square font has no waist, but it has square corners or a solid bar from side to side."""
    width, body = glyph.max(axis=0).sum(), glyph[1:-1, glyph.max(axis=0) > 0.5]
    square = min(row.sum() / row.max() for row in (glyph[0], glyph[-1])) > 0.9 * width
    return bool(width < 0.9 * len(glyph) and not square and body.min(axis=1).max() <= 0.95)
