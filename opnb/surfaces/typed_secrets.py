"""Where a frame shows a secret that was typed on its surface, so that `Frame.masked` can paint over it.

Two searches back each other up. What typing drew on the screen is kept and looked for again, which works in
any font and for a value that is cut off. OCR finds the value where a program repeats it in another style.
Both run only when a frame is stored or shown, never while a macro acts.
"""

import math
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import cv2
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.fuzz import partial_ratio, partial_ratio_alignment

from opnb.core.errors import Error, NotInstalled
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.core.secrets import redact

_STILL_SECONDS, _DRAWING_SECONDS = 0.05, 0.3
_NOISE = 24
_TALLEST_LINE = 120
_LETTER_GAP = 15
_MOST_INK = 0.7
"""The share of its box that text can cover. More than that is a button or a panel that changed colour."""
_PATCHES_PER_TYPING, _MOST_PATCHES, _MOST_REMEMBERED = 12, 48, 1000
_SAME_PLACE_SCORE, _ELSEWHERE_SCORE = 0.5, 0.8
_LEAST_SIMILARITY = 75
_LONG_PART = 10
_LOOKALIKES = str.maketrans("0158i", "olsbl")


class _Patch(NamedTuple):
    box: Box
    gray: NDArray[Any]


class TypedSecrets:
    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self._patches: list[_Patch] = []
        self._boxes_by_pixels: dict[int, list[Box]] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, values: Iterable[str], patches: Sequence[_Patch] = ()) -> None:
        # A page that shows its own address shows the value percent-encoded.
        self._values |= {
            _folded(form) for value in values for form in (value, quote(value, "", errors="replace"))
        }
        self._patches = [*self._patches, *patches][-_MOST_PATCHES:]
        self._boxes_by_pixels = {}

    @contextmanager
    def typing(
        self,
        values: set[str],
        capture: Callable[[], Frame],
        await_change: Callable[[Frame, float], Frame],
        pointer: Point | None,
    ) -> Iterator[None]:
        """Note what the block draws, even if it is cut short. Failing to look never stops the typing."""
        self.add(values)
        before = None
        with suppress(Error):
            before = capture()
        try:
            yield
        finally:
            with suppress(Error):
                after, deadline = capture(), time.monotonic() + _DRAWING_SECONDS
                while time.monotonic() < deadline:
                    earlier, after = after, await_change(after, _STILL_SECONDS)
                    if after is earlier and not (before and before.same_pixels(after)):
                        break
                if before and before.size == after.size:
                    self.add(values, _drawn_text(before, after, pointer or Point(0, 0)))

    def boxes(self, frame: Frame) -> list[Box]:
        if not self._values:
            return []
        known, key = self._boxes_by_pixels, zlib.crc32(frame.pixels.data)
        if (boxes := known.get(key)) is None:
            gray = cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY)
            boxes = [box for patch in self._patches for box in _copies(patch, gray)]
            boxes = [box.pad(box.h // 4 + 1) for box in [*boxes, *self._legible(frame)]]
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            known[key] = boxes
        return boxes

    def _legible(self, frame: Frame) -> list[Box]:
        from opnb.vision.text.text import Text

        try:
            words = Text().words(frame)
        except NotInstalled:
            # A frame that cannot be checked is not kept.
            return [frame.box]
        boxes = [word.box for value in self._values for word in _spelling(value, words)]
        for word in words:
            text = word.text or ""
            is_part = any(partial_ratio(_folded(text), value) >= _LEAST_SIMILARITY for value in self._values)
            # A narrow field shows another part of its value once the caret has moved.
            fields = [patch.box for patch in self._patches if is_part and patch.box.clip(word.box)]
            if fields or (is_part and len(text) >= _LONG_PART) or redact(text) != text:
                boxes += [word.box, *fields]
        return boxes


def _drawn_text(before: Frame, after: Frame, pointer: Point) -> list[_Patch]:
    """The changes that look like lines of text. On a lively screen, those nearest the pointer."""
    changed = (cv2.absdiff(before.pixels, after.pixels).max(axis=2) > _NOISE).astype(np.uint8)
    gap = np.ones((3, round(_LETTER_GAP * after.scale) | 1), np.uint8)
    stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, gap))[2]
    lines = [
        box
        for box in (Box(*map(int, row[:4])) for row in stats[1:])
        if min(box.w, box.h) >= 5
        and box.h <= _TALLEST_LINE * after.scale
        and changed[box.slices].mean() <= _MOST_INK
    ]
    lines.sort(key=lambda box: math.dist(box.center, pointer) - box.w)
    gray = cv2.cvtColor(after.pixels, cv2.COLOR_RGB2GRAY)
    patches = (_Patch(box, gray[box.slices].copy()) for box in lines[:_PATCHES_PER_TYPING])
    # A placeholder that has gone leaves only background, which would match anywhere.
    return [patch for patch in patches if np.ptp(patch.gray) > _NOISE]


def _copies(patch: _Patch, gray: NDArray[Any]) -> list[Box]:
    """Where the patch is, also after scrolling, and in other colours as when it is selected."""
    x, y, w, h = patch.box
    if h > gray.shape[0] or w > gray.shape[1]:
        return []
    scores = np.abs(cv2.matchTemplate(gray, patch.gray, cv2.TM_CCOEFF_NORMED))
    boxes = [patch.box] if (scores[y : y + 1, x : x + 1] >= _SAME_PLACE_SCORE).any() else []
    # A letter or two would match all over the screen.
    if w >= 2 * h:
        peaks = cv2.connectedComponentsWithStats((scores >= _ELSEWHERE_SCORE).astype(np.uint8))[2][1:]
        boxes += [Box(int(px), int(py), int(pw) + w - 1, int(ph) + h - 1) for px, py, pw, ph, _ in peaks]
    return boxes


def _spelling(value: str, words: Sequence[Match]) -> Iterator[Match]:
    """The words that spell the folded value, allowing for OCR's slips and for line breaks."""
    texts = [_folded(word.text or "") for word in words]
    owners = [word for word, text in zip(words, texts, strict=True) for _ in text]
    # Without the padding, a screen with little text would be looked for inside the value.
    whole = "".join(texts).ljust(len(value) + 1)
    while value and (hit := partial_ratio_alignment(value, whole, score_cutoff=_LEAST_SIMILARITY)):
        yield from owners[hit.dest_start : hit.dest_end]
        whole = whole[: hit.dest_start] + " " * (hit.dest_end - hit.dest_start) + whole[hit.dest_end :]


def _folded(text: str) -> str:
    return re.sub(r"\s", "", text).casefold().translate(_LOOKALIKES)
