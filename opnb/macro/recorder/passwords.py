"""Telling whether typed text was a password, also where the surface cannot say."""

from collections import Counter
from functools import reduce

import cv2
import numpy as np
from rapidfuzz import fuzz

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.recorder.effects import lines_of
from opnb.macro.recorder.gestures import Gesture
from opnb.macro.recorder.looks import changed_areas, changed_mask

_SHORTEST_PASSWORD = 4
_READ_BACK = 70
_MARGIN = 12


def is_secret(typing: Gesture, after: Frame) -> bool:
    """A canvas may draw a password field of its own, and a terminal shows nothing at all."""
    if typing.password:
        return True
    text = typing.text.strip()
    if len(text) < _SHORTEST_PASSWORD or len(set(text)) < 2:
        return False
    if typing.password is None or _shows_bullets(typing.frame, after, len(text)):
        area = after.clip(reduce(Box.union, changed_areas(typing.frame, after) or [after.box]).pad(_MARGIN))
        # A date or a phone number is shown with punctuation that was not typed.
        typed, shown = _letters(text), _letters("".join(line.text or "" for line in lines_of(after, area)))
        too_short = len(typed) < _SHORTEST_PASSWORD or len(shown) < len(typed) / 2
        return too_short or fuzz.partial_ratio(typed, shown) < _READ_BACK
    return False


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _shows_bullets(before: Frame, after: Frame, length: int) -> bool:
    """Whether a row of about as many like marks as there were characters has appeared."""
    if before.size != after.size:
        return False
    changed = changed_mask(before, after, after.box).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(changed)[2][1:]
    marks = Counter((top, height, width // 2) for _, top, width, height, _ in stats.tolist())
    # A mark's width varies by a pixel with where it falls.
    alike = (count + marks[top, height, half + 1] for (top, height, half), count in list(marks.items()))
    return max(alike, default=0) >= max(_SHORTEST_PASSWORD - 1, min(length - 1, 12))
