"""The default engine: PP-OCRv6's recogniser, with its words placed and checked against the ink."""

import re
import unicodedata
from collections import Counter
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from opnb.vision.text.ocr import models
from opnb.vision.text.ocr.engine import StripEngine
from opnb.vision.text.ocr.marks import runs
from opnb.vision.text.ocr.memo import Memo
from opnb.vision.text.ocr.shapes import Character, corrected, explains
from opnb.vision.text.ocr.strips import Strip
from opnb.vision.text.ocr.words import Line, Word, bytes_in

_STEP = 8
"""The columns of the model's input for each step of its output."""
_SURE = 0.9
_PRONOUN = re.compile(r"^l(?=['’](m|d|ll|ve)\b)")
"""Many faces draw I and l alike."""
_ONE_SHAPE = str.maketrans("01i|", "olll")


class _View(NamedTuple):
    """A way of showing a strip to the model."""

    height: int
    margin: float
    """Above and below the ink, as a share of its height."""
    stretch: float


_QUICK = _View(32, 0.15, 1.1)
_CAREFUL = (_View(48, 0.25, 1.15), _View(32, 0.1, 1.5))


_readings: Memo[list[Character]] = Memo(8_000_000, lambda characters: 200 * len(characters))
_lines: Memo[list[Line]] = Memo(4_000_000, lambda lines: bytes_in(*lines))


class NeuralEngine(StripEngine):
    def recognize(self, strips: list[Strip], verify: bool, sought: str = "") -> list[list[Line]]:
        wanted = "".join(sought.lower().split())

        def captions(strip: Strip) -> list[Line]:
            quick = self._read(strip, _QUICK)
            careful = not wanted or fuzz.partial_ratio(wanted, _text(quick).lower()) >= 60
            settings = self.characters, verify, careful, strip.ink is None, strip.background.tobytes()
            return _lines.get(strip.picture, settings, partial(self._captions, strip, quick, careful, verify))

        return models.in_parallel(captions, strips)

    def _captions(self, strip: Strip, reading: list[Character], careful: bool, verify: bool) -> list[Line]:
        strip = strip.shifted(-strip.box.x, -strip.box.y)
        if verify or (careful and len(reading) > 1 and _mean(reading) > 0.6 and not _is_sure(reading, strip)):
            readings = reading, self._read(strip, _CAREFUL[0])
            reading = max(readings, key=lambda each: _mean(each) + 0.05 * explains(_text(each), strip))
        if not (verify and reading) and not _is_text(reading, strip):
            return []
        lines: list[list[Word]] = [[]]
        for left, right, starts_caption in _word_spans(reading, strip):
            part, own = strip.columns(left, right), _between(reading, left, right)
            doubtful = False
            if verify:
                views = (_between(self._read(strip, view), left, right) for view in (_QUICK, *_CAREFUL))
                own, doubtful = _verified(own, list(views), part)
            if starts_caption:
                lines.append([])
            box = (
                part.box
                if strip.ink is not None
                else part.box._replace(y=part.box.h // 8, h=part.box.h - part.box.h // 4)
            )
            lines[-1].append(
                Word(
                    _PRONOUN.sub("I", _text(own)),
                    box,
                    _mean(own),
                    doubtful,
                    tuple(c.alternatives for c in own),
                )
            )
        return [line for line in map(_without_icons, lines) if line]

    def _read(self, strip: Strip, view: _View) -> list[Character]:
        settings = self.characters, view, strip.ink is None, strip.background.tobytes()
        return _readings.get(strip.picture, settings, partial(_read, strip, view, self.characters))


def _read(strip: Strip, view: _View, allowed: str | None) -> list[Character]:
    # A strip with no ink mask has its margin already.
    down = round(strip.box.h * (view.margin if strip.ink is not None else max(0, view.margin - 0.15)))
    across = 1 + strip.box.h // 4
    picture = strip.padded(down, across)
    steps = max(2, round(picture.shape[1] * view.stretch * view.height / len(picture) / _STEP))
    smoothing = cv2.INTER_AREA if len(picture) > view.height else cv2.INTER_CUBIC
    chances = models.run("rec", cv2.resize(picture, (steps * _STEP, view.height), interpolation=smoothing))
    alphabet = models.alphabet()
    chances = _limited(chances, allowed) if allowed else _folded(chances)
    best, reading, last = chances.argmax(axis=1), [], 0
    edges = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), steps]
    for start, end in pairwise(edges):
        if alphabet[index := best[start]].strip():
            peak = chances[start + chances[start:end, index].argmax()]
            others = "".join(alphabet[other] for other in np.flatnonzero(peak > 0.1) if other != index)
            x = (start + end) / 2 * picture.shape[1] / steps - across
            space = float(chances[last:start, -1].max(initial=0))
            reading.append(
                Character(
                    alphabet[index], min(max(x, 0), strip.box.w - 0.5), float(peak[index]), others, space
                )
            )
            last = end
    return corrected(reading, strip)


_LOOKALIKES = ("0OoＯ〇", "1lI|", "5Ss", "2Zz", "8B", "-−–—一", "xX×", "cC", "vV", "wW", "kK", "uU", "pP")


def _folded(chances: np.ndarray) -> np.ndarray:
    """Rare characters that may be a common one give it their chance, as a slashed zero's lookalikes do."""
    index = models.columns()
    for common, rare in ("-", "−–"), ("0", "日θΘØ"):
        columns, steps = [index[text] for text in rare], chances[:, index[common]] > 0.02
        chances[steps, index[common]] += chances[:, columns][steps].sum(axis=1)
        chances[:, columns] *= ~steps[:, None]
    return chances


def _limited(chances: np.ndarray, allowed: str) -> np.ndarray:
    """A forbidden character's chance goes to an allowed one of the same shape, or else to the blank."""
    index = models.columns()
    kept = np.zeros_like(chances)
    columns = [index[text] for text in {*allowed, " "} if text in index]
    kept[:, columns] = chances[:, columns]
    for group in _LOOKALIKES:
        if heir := next((text for text in group if text in allowed), None):
            kept[:, index[heir]] += chances[:, [index[text] for text in group if text not in allowed]].sum(
                axis=1
            )
    kept[:, 0] = 1 - kept.sum(axis=1)
    return kept


def _text(reading: list[Character]) -> str:
    return "".join(character.text for character in reading)


def _mean(reading: list[Character]) -> float:
    return sum(character.chance for character in reading) / max(1, len(reading))


def _least(reading: list[Character]) -> float:
    return min((character.chance for character in reading), default=0)


def _between(reading: list[Character], left: int, right: int) -> list[Character]:
    return [character for character in reading if left <= character.x < right]


def _is_sure(reading: list[Character], strip: Strip) -> bool:
    return _least(reading) >= 0.7 and explains(_text(reading), strip)


def _is_text(reading: list[Character], strip: Strip) -> bool:
    """Icons and scenery read as a character or two, and seldom surely."""
    if len(reading) > 2:
        return _mean(reading) >= 0.6
    # A lone letter has nothing beside it to settle its case, or to tell it from a digit.
    shapes = [set((each.text + each.alternatives).lower().translate(_ONE_SHAPE)) for each in reading]
    settled = all(len(shape) == 1 for shape in shapes) and any(each.alternatives for each in reading)
    return _mean(reading) >= (_SURE if strip.ink is None else 0.4 if settled else 0.8)


def _word_spans(reading: list[Character], strip: Strip) -> list[tuple[int, int, bool]]:
    """The columns of each word, and whether so wide a gap comes before it that it starts a new caption."""
    steps = [b.x - a.x for a, b in pairwise(reading) if b.space_before < 0.5]
    height = strip.box.h * (0.7 if strip.ink is None else 1)
    pitch = max(0.4 * height, float(np.mean(steps))) if len(steps) > 1 else 0.7 * height
    gaps = [] if strip.ink is None else runs(~strip.ink.any(axis=0))
    cuts = []
    for one, other in pairwise(reading):
        between = [
            (right - left, (left + right) // 2)
            for left, right in gaps
            if one.x < (left + right) / 2 < other.x
        ]
        guess = 0.75 * max(0, other.x - one.x - pitch) if strip.ink is None else 0
        cuts.append(max(between, default=(guess, round((one.x + other.x) / 2))))
    spaces = [width for (width, _), each in zip(cuts, reading[1:], strict=True) if each.space_before > 0.9]
    usual = float(np.median(spaces)) if spaces else 0.6 * pitch
    spans, start, wide = [], 0, False
    for n, ((one, other), (width, middle)) in enumerate(zip(pairwise(reading), cuts, strict=True)):
        # The wider the gap, the less the model need believe in a space.
        needed = 0.03 if width >= usual else 0.5 if width >= 0.7 * usual else 0.9
        if one.text == "/" and other.text.isdigit() and one.x - start < 1.5 * pitch and start:
            needed = -1
        # A stop in a monospaced number has room on both sides.
        in_number = n and one.text in ".,:" and reading[n - 1].text.isdigit() and other.text.isdigit()
        if (_is_wide(one.text) and _is_wide(other.text)) or (
            in_number and gaps and width - cuts[n - 1][0] < 0.35 * pitch
        ):
            needed = 1
        elif in_number:
            needed = 0.5
        middle = min(max(middle, int(one.x) + 1), int(other.x))
        if (other.space_before > needed or width > 1.3 * pitch) and start <= one.x < middle:
            spans.append((start, middle, wide))
            start, wide = middle, width > 1.75 * pitch
    spans.append((start, strip.box.w, wide))
    if strip.ink is None:
        # With no ink to trim them to, the outer words end with their characters.
        spans[0] = max(0, round(reading[0].x - 0.8 * pitch)), *spans[0][1:]
        spans[-1] = spans[-1][0], min(strip.box.w, int(reading[-1].x + 0.2 * pitch) + 1), wide
    return spans


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _without_icons(words: list[Word]) -> Line:
    """An icon beside a caption reads as one odd character."""

    def is_icon(word: Word) -> bool:
        foreign = _is_wide(word.text[0]) and not any(_is_wide(w.text[0]) for w in words if w is not word)
        symbol = unicodedata.category(word.text[0]) == "So"
        return len(word.text) == 1 and (
            symbol or foreign or (word.confidence < 0.7 and not word.text.isdigit())
        )

    start = int(len(words) > 1 and is_icon(words[0]))
    return tuple(words[start : len(words) - (len(words) > start + 1 and is_icon(words[-1]))])


def _verified(
    own: list[Character], readings: list[list[Character]], word: Strip
) -> tuple[list[Character], bool]:
    """The reading to believe, and whether it is in doubt."""
    fitting = [
        each
        for each in readings
        if each and (explains(_text(each), word) or not any(c.text.isdigit() for c in each))
    ]
    if not fitting:
        return own, True
    votes = Counter(map(_text, fitting))
    best = max(fitting, key=lambda each: (votes[_text(each)], len(each), _least(each)))
    # The model drops characters but seldom invents them, so a reading that only lacks some is no dissent.
    others = [each for each in fitting if LCSseq.similarity(_text(each), _text(best)) < len(each)]
    dissent = max(map(_least, others), default=0)
    # The ink has had its say on a number, but not on a word.
    needed = {1: 0.9, 2: 0.75, 3: 0.6 if any(each.text.isdigit() for each in best) else 0.7}[
        votes[_text(best)]
    ]
    return best, _least(best) < needed or dissent > min(0.7, _least(best) - 0.25)
