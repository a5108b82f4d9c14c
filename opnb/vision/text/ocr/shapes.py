"""Checking what the neural model read against the ink, where it is known to err with confidence."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import contrast_with
from opnb.vision.text.ocr.strips import Strip

_ONE_SHAPE = frozenset("cosuvwxzCOSUVWXZ")
_TWINS = ("0Oo8", "Il1", ".,")
_X_HEIGHT = 0.72


class Character(NamedTuple):
    text: str
    x: float
    chance: float
    alternatives: str
    space_before: float
    """The chance that a space parts it from the character before."""


def explains(text: str, strip: Strip) -> bool:
    """The model may drop a sign, a point or one of two equal characters. The ink still has it."""
    if not text.isascii():
        return True
    pieces = strip.pieces()
    small = sum(piece.h < 0.45 * max(each.h for each in pieces) for piece in pieces)
    spare = 2 * text.count("%") + text.count('"')
    return len(pieces) <= len(text) + spare and small <= sum(not each.isdigit() for each in text) + spare


def corrected(reading: list[Character], strip: Strip) -> list[Character]:
    """Tell c from C by its height in the line, a marked zero from 8 by its sides, a comma by its tail."""
    if strip.ink is None or not reading:
        return reading
    pieces = strip.pieces()
    if len(pieces) == len(reading) and all(
        abs(p.center.x - c.x) < 0.6 * strip.box.h for p, c in zip(pieces, reading, strict=True)
    ):
        alone = dict(enumerate(pieces))
    else:
        within = ([n for n, each in enumerate(reading) if p.x - 1 <= each.x <= p.right + 1] for p in pieces)
        alone = {
            own[0]: p for own, p in zip(within, pieces, strict=True) if len(own) == 1 and p.w < 1.5 * p.h
        }

    def heights(kind: str) -> list[int]:
        return [piece.h for n, piece in alone.items() if reading[n].text in kind]

    capitals, ascenders, short = heights("ABDEFHKLMNPRT"), heights("bdhk"), heights("aemnr")
    tall: Sequence[float] = capitals + ascenders + heights("123456789")
    digits = {n: piece.bottom for n, piece in alone.items() if reading[n].text.isdigit()}
    tall = tall or [height / _X_HEIGHT for height in short]
    result = list(reading)
    for n, piece in alone.items():
        text, chance, rivals = reading[n].text, reading[n].chance, reading[n].alternatives
        ring = "0" if piece.w < 0.84 * piece.h else "O"
        if text in _ONE_SHAPE and tall and median(tall) >= (8 if rivals else 14):
            small = median(short) if short else _X_HEIGHT * median(tall)
            place = (piece.h - small) / max(2, median(tall) - small)
            settled = text.lower() if place < 0.3 else text.upper() if 0.6 < place < 1.5 else None
            if settled == "O" != text and not (n + 1 < len(reading) and reading[n + 1].text.islower()):
                settled = ring
        elif (
            text in "0Oo"
            and rivals
            and not any(each.text.isalpha() for each in reading if each is not reading[n])
        ):
            settled = "0" if piece.w < 0.88 * piece.h else None
        elif text in "Il" and capitals and ascenders and min(ascenders) > max(capitals) >= 9:
            settled = "I" if piece.h <= max(capitals) else "l"
        elif text == "8" and _waist(strip, piece) > (0.93 if chance < 0.99 else 1.01):
            settled = "0"
        elif text in "80" and set(text + rivals) == {"8", "0"}:
            settled = "8" if (waist := _waist(strip, piece)) < 0.8 else "0" if waist > 0.93 else None
        elif text in ".," and n - 1 in digits and n + 1 in digits and np.ptp(list(digits.values())) <= 1:
            drop = (piece.bottom - min(digits[n - 1], digits[n + 1])) / alone[n - 1].h
            settled = "," if drop >= 0.09 else "." if drop <= 0 and rivals else None
        else:
            settled = text if text == "l" and n and reading[n - 1].text.isalpha() else None
        if settled:
            twins = next((group for group in _TWINS if text in group), text.swapcase())
            explained = set(rivals) <= set(twins)
            result[n] = reading[n]._replace(
                text=settled, chance=max(chance, 0.9) if explained and rivals else chance
            )
    return result


def _waist(strip: Strip, piece: Box) -> float:
    """A glyph's least width near its middle, as a share of its width above and below."""
    shade = contrast_with(strip.picture[piece.slices], strip.background)
    shade = shade if strip.ink is None else shade & strip.ink[piece.slices]
    shade = cv2.resize(np.pad(shade, ((0, 0), (1, 1))), (64, 20), interpolation=cv2.INTER_LINEAR)
    inked = shade > 0.45 * shade.max()
    widths = np.where(inked.any(axis=1), 64 - inked.argmax(axis=1) - inked[:, ::-1].argmax(axis=1), 0)
    return float(widths[7:12].min() / max(1, (widths[3:6].max() + widths[13:17].max()) / 2))
