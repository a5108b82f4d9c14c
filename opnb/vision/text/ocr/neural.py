"""The default engine: PP-OCRv6's recogniser, with its words placed and checked against the ink."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from opnb.core.geometry import Box
from opnb.core.loops import in_parallel
from opnb.vision.contrast import contrast_with
from opnb.vision.text.ocr import models
from opnb.vision.text.ocr.engine import StripEngine
from opnb.vision.text.ocr.ink import EVEN
from opnb.vision.text.ocr.marks import runs
from opnb.vision.text.ocr.memo import remembered
from opnb.vision.text.ocr.shapes import Character, Reading, corrected, ends_in_superscript, explains
from opnb.vision.text.ocr.strips import Strip
from opnb.vision.text.ocr.words import Line, Word


class _View(NamedTuple):
    """A way of showing a strip to the model. `margin` is above and below, as a share of the ink's height."""

    height: int
    margin: float
    stretch: float
    model: models.Model = "rec"


_VIEWS = _QUICK, _LARGE, _WIDE = _View(32, 0.15, 1.1), _View(48, 0.25, 1.15), _View(32, 0.1, 1.5)
_GLANCE = _View(24, 0.1, 0.8, "ascii")
_STEP = 8
"""The columns of the model's input for each step of its output."""
_LOOKALIKES = "0Oo〇日θØ 1lI| 5Ss 2Zz 8B -−–—一 xX× cC vV wW kK uU pP yY".split()  # noqa: SIM905
_RARE_FORMS = {"-": "−–", "0": "日曰回θΘØ"}
# Many faces draw I and l alike.
_PRONOUN = re.compile(r"^l(?=['’](m|d|ll|ve)\b)")


class NeuralEngine(StripEngine):
    def recognize(self, strips: Iterable[Strip], verify: Box | None, sought: str = "") -> list[list[Line]]:
        def likeness(reading: Reading) -> float:
            return fuzz.partial_ratio("".join(sought.lower().split()), reading.text.lower())

        def captions(strip: Strip) -> list[Line]:
            # A glance takes half the time, but makes nothing of a short word or of bitmap type.
            if sought and sought.isascii() and strip.box.w >= 2.2 * strip.box.h and not strip.exact:
                glance = self._read(strip, _GLANCE)
                if not glance or likeness(glance) < 75 * glance.mean**2:
                    return []
            alike = likeness(self._read(strip, _QUICK)) if sought else 100
            # The quick view may have dropped a letter of the very phrase that is sought.
            care = alike >= 60, 80 <= alike < 100, bool(verify and verify.clip(strip.box))
            key, own = strip.key(self, care), strip.shifted(-strip.box.x, -strip.box.y)
            return remembered(key, 20 * strip.box.w, lambda: self._captions(own, *care))

        return in_parallel(captions, strips)

    def _captions(self, strip: Strip, careful: bool, twice: bool, verify: bool) -> list[Line]:
        # In bold bitmap type, letters stand so close that the quick view has too few steps for them.
        dense = strip.exact and np.count_nonzero(strip.picture == 0) > 0.3 * strip.picture.size
        reading = self._read(strip, _LARGE if dense else _QUICK)
        unsure = reading.least < 0.8 or not explains(reading, strip)
        # With no neighbours to go by, the model is seldom sure of a figure. An icon is wider than one.
        lone = len(reading) == 1 and strip.ink is not None and strip.box.w < 0.9 * strip.box.h
        if verify or twice or (careful and unsure and (lone or (len(reading) > 1 and reading.mean > 0.6))):
            both = reading, self._read(strip, _LARGE)
            # One of two equal letters is lost where the model has too few steps for them.
            wide = () if explains(both[1], strip) and not lone else (self._read(strip, _WIDE),)
            reading = max(*both, *wide, key=lambda e: e.mean + 0.3 * e.least + 0.1 * explains(e, strip))
        if not (verify and reading) and not _is_text(reading, strip):
            return []
        lines: list[list[Word]] = [[]]
        views = [self._read(strip, view).placed_as(reading) for view in _VIEWS if verify]
        for left, right, starts_caption in _word_spans(reading, strip):
            part, own, doubtful = strip.columns(left, right), reading.between(left, right), False
            if verify:
                own, doubtful = _vote(own, [each.between(left, right) for each in views], part)
            lines += [[]] * starts_caption
            # A strip with no ink mask has a margin, which is no part of the word.
            inset = part.box.h // 8 * (strip.ink is None)
            box = part.box._replace(y=part.box.y + inset, h=part.box.h - 2 * inset)
            lines[-1].append(Word(_PRONOUN.sub("I", own.text), box, own.mean, doubtful))
        return [tuple(line) for line in lines if line]

    def _read(self, strip: Strip, view: _View) -> Reading:
        key = strip.key(self, view)
        return remembered(key, 30 * strip.box.w, lambda: _read(strip, view, self.characters))


def _read(strip: Strip, view: _View, allowed: str | None) -> Reading:
    down = round(strip.box.h * (view.margin if strip.ink is not None else max(0, view.margin - 0.15)))
    across, color = 1 + strip.box.h // 4, strip.background.tolist()
    picture = cv2.copyMakeBorder(strip.picture, down, down, across, across, cv2.BORDER_CONSTANT, value=color)
    steps = max(2, round(picture.shape[1] * view.stretch * view.height / len(picture) / _STEP))
    smoothing = cv2.INTER_AREA if len(picture) > view.height else cv2.INTER_CUBIC
    chances = models.run(view.model, cv2.resize(picture, (steps * _STEP, view.height), None, 0, 0, smoothing))
    if view.model == "rec":
        _pool_lookalikes(chances, allowed)
    # CTC decoding: each run of steps that favour one character is that character.
    alphabet, best, reading, last = models.alphabet(), chances.argmax(axis=1), Reading(), 0
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), steps]):
        if alphabet[index := best[start]].strip():
            peak = chances[start + chances[start:end, index].argmax()]
            likely = np.flatnonzero(peak > 0.1) if peak[index] < 0.9 else ()
            alternatives = "".join(alphabet[other] for other in likely if other != index)
            x = min(max((start + end) / 2 * picture.shape[1] / steps - across, 0), strip.box.w - 0.5)
            space, last = float(chances[last:start, -1].max(initial=0)), end
            reading.append(Character(alphabet[index], x, float(peak[index]), alternatives, space))
    return corrected(reading, strip) if view.model == "rec" else reading


def _pool_lookalikes(chances: np.ndarray, allowed: str | None) -> None:
    """A rare or forbidden character gives its chance to one of the same shape, or else to CTC's blank."""
    column = models.columns()
    heirs = {text: group for group in _LOOKALIKES for text in group[::-1] if text in (allowed or "")}
    for heir, group in (heirs if allowed else _RARE_FORMS).items():
        givers = [column[text] for text in group if text not in (allowed or "")]
        steps = chances[:, column[heir]] >= (0 if allowed else 0.02)
        chances[:, column[heir]] += steps * chances[:, givers].sum(axis=1)
        chances[:, givers] *= ~steps[:, None]
    if allowed:
        chances *= np.isin(np.arange(chances.shape[1]), [column.get(text, 0) for text in f"{allowed} "])
        chances[:, 0] = 1 - chances[:, 1:].sum(axis=1)


def _is_text(reading: Reading, strip: Strip) -> bool:
    """Icons and scenery read as a character or two, and seldom surely."""
    if len(reading) > 2:
        return reading.mean >= 0.6
    faintest = 110 if strip.ink is None else 60
    lowest = 7 if reading.text.isupper() and not strip.exact else 6
    if strip.box.h < lowest or contrast_with(strip.picture, strip.background).max() < faintest:
        return False
    # A radio button or a coin is rounder than any O.
    is_ring = reading.text in ("O", "o", "0") and strip.box.w >= strip.box.h and not strip.exact
    return not is_ring and reading.mean >= (0.9 if strip.ink is None else 0.8)


def _word_spans(reading: Reading, strip: Strip) -> list[tuple[int, int, bool]]:
    """The columns of each word, and whether so wide a gap comes before it that it starts a new caption."""
    steps = [b.x - a.x for a, b in pairwise(reading) if b.space_before < 0.5]
    height = strip.box.h * (0.7 if strip.ink is None else 1)
    pitch = max(0.4 * height, float(np.mean(steps))) if len(steps) > 1 else 0.7 * height
    blanks = [] if strip.ink is None else [(b - a, (a + b) // 2) for a, b in runs(~strip.ink.any(axis=0))]
    # The width and the middle of the gap after each character.
    gaps = []
    for one, other in pairwise(reading):
        guess = 0.9 * max(0, other.x - one.x - pitch) * (strip.ink is None), round((one.x + other.x) / 2)
        width, middle = max((blank for blank in blanks if one.x < blank[1] < other.x), default=guess)
        gaps.append((min(width, other.x - one.x), middle))
    spaces = [width for (width, _), each in zip(gaps, reading[1:], strict=True) if each.space_before > 0.9]
    usual = float(np.median(spaces)) if spaces else 0.6 * pitch
    # The outer words end with their characters. Ink just beyond may be one that the model dropped.
    slack = 0 if strip.ink is None else 2 * strip.box.h
    start = max(0, round(reading[0].x - 0.8 * pitch) - slack)
    end = min(strip.box.w, int(reading[-1].x + 0.2 * pitch) + 1 + slack)
    spans, wide = list[tuple[int, int, bool]](), False
    for n, ((one, other), (width, middle)) in enumerate(zip(pairwise(reading), gaps, strict=True)):
        # The wider the gap, the less the model need believe in a space.
        needed = 0.03 if width >= usual else 0.5 if width >= 0.7 * usual else 0.75
        if {unicodedata.east_asian_width(each.text) for each in (one, other)} <= {"W", "F"}:
            needed = 1
        elif n and one.text in ".,:" and reading[n - 1].text.isdigit() and other.text.isdigit():
            # A stop in a monospaced number has room on both sides.
            needed = 1 if blanks and width - gaps[n - 1][0] < 0.35 * pitch else 0.5
        elif one.text.isdigit() and (other.text.isdigit() or other.text in ".,"):
            needed = max(needed, 0.5) if other.x - one.x > 1.1 * pitch else 0.99
        elif one.text == "/" and other.text.isdigit() and spans and reading[n - 1].x < start:
            # A slash leans over the space after it.
            needed = -1
        elif other.text in "[|" and width >= 0.5 * pitch:
            # The side of a field reads as a bracket, and is no part of its label.
            needed = -1
        middle = min(max(middle, int(one.x) + 1), int(other.x))
        if (other.space_before > needed or width > 1.3 * pitch) and start <= one.x < middle:
            spans.append((start, middle, wide))
            start, wide = middle, width > 1.75 * pitch
    return [*spans, (start, end, wide)]


def _vote(own: Reading, readings: list[Reading], word: Strip) -> tuple[Reading, bool]:
    """Of several readings of one word, that to believe, and whether it is in doubt."""
    fitting = [each for each in readings if each and explains(each, word)]
    if not fitting:
        return own, True
    votes = Counter(each.text for each in fitting)
    best = max(fitting, key=lambda each: (votes[each.text], len(each), each.least))
    # The model drops characters but seldom invents them, so a reading that only lacks some is no dissent.
    rivals = readings if word.outlined else fitting
    dissent = max((e.least for e in rivals if LCSseq.similarity(e.text, best.text) < len(e)), default=0)
    # The ink says more of a number than of a word, whose letters may touch.
    needed = {1: 0.9, 2: 0.75, 3: 0.6 if any(map(str.isdigit, best.text)) else 0.7}[votes[best.text]]
    # Over scenery, a comma may lose its tail.
    busy = word.ink is not None and np.percentile(contrast_with(word.picture, word.background), 10) > EVEN
    may_be_comma = busy and re.search(r"(?<!\d)[1-9]\d{0,2}\.\d{3}(?!\d)", best.text)
    if may_be_comma or (best.text[-1].isdigit() and ends_in_superscript(word)):
        return best, True
    return best, best.least < needed or dissent > min(0.5 if word.outlined else 0.7, best.least - 0.25)
