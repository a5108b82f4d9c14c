"""Telling whether typed text was a password, also where the surface cannot say."""

from collections import Counter

import cv2
import numpy as np
from rapidfuzz import fuzz

from opnb.core.frame import Frame
from opnb.macro.recorder.effects import lines_of
from opnb.macro.recorder.gestures import Gesture
from opnb.macro.runtime.frame_cache import NOISE

_SHORTEST_PASSWORD = 4
_READ_BACK = 70


def is_secret(typing: Gesture, after: Frame) -> bool:
    """A canvas may draw a password field of its own, and a terminal shows nothing at all."""
    if typing.password:
        return True
    text = typing.text.strip()
    if len(text) < _SHORTEST_PASSWORD or len(set(text)) < 2:
        return False
    if typing.password is None or _shows_bullets(typing.frame, after, len(text)):
        shown = " ".join(line.text or "" for line in lines_of(after)).casefold()
        return len(shown) < len(text) / 2 or fuzz.partial_ratio(text.casefold(), shown) < _READ_BACK
    return False


def _shows_bullets(before: Frame, after: Frame, length: int) -> bool:
    """Whether a row of about as many like marks as there were characters has appeared."""
    if before.size != after.size:
        return False
    changed = (cv2.absdiff(before.pixels, after.pixels).max(axis=2) > NOISE).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(changed)[2][1:]
    rows = Counter((top, height) for _, top, _, height, _ in stats.tolist())
    return max(rows.values(), default=0) >= max(_SHORTEST_PASSWORD - 1, min(length - 2, 12))
