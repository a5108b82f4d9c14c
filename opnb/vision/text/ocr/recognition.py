"""Reading one strip: drawing it the way Tesseract likes, and drawing it other ways if that leaves doubt."""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr import tesseract
from opnb.vision.text.ocr.marks import runs
from opnb.vision.text.ocr.memo import Memo
from opnb.vision.text.ocr.mending import VISIBLE, baseline_of, mended
from opnb.vision.text.ocr.numbers import LOOK_ALIKES
from opnb.vision.text.ocr.words import UNKNOWN, Line, Word, bytes_in, confidence_of

SURE = 0.8
_HOPELESS = 0.3
_CLOSE = 0.55
_HEIGHT = 32
_LONGEST = 120
"""In heights of the line. Tesseract's time grows faster than the length, so longer lines go in parts."""
_SMALL = 9
"""In pixels. Up to this height, Tesseract can be sure of a smoothed digit and wrong."""
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*")

_remembered: Memo[Line] = Memo(8_000_000, bytes_in)


class _Style(NamedTuple):
    """Margins are in heights of the line. Wide ones at the sides make Tesseract imagine quotation marks."""

    above: float
    below: float
    beside: float
    stretch: float
    gamma: float
    """Below 1, it thickens the strokes."""
    blocky: bool = False
    """Enlarge each pixel to a square and then round its corners, instead of interpolating."""


_STYLES = (
    _Style(0.4, 0.27, 0.17, 0.87, 0.75),
    _Style(0.35, 0.3, 0.2, 0.9, 0.7, blocky=True),
    _Style(0.25, 0.2, 0.12, 1.15, 1),
)


def recognize(ink: Pixels, language: str) -> Line:
    """The words of a strip, with boxes in its own pixels."""
    return _remembered.get(ink, language, lambda: _recognize(ink, language))


def _recognize(ink: Pixels, language: str) -> Line:
    pieces = runs(ink.max(axis=0) > VISIBLE)
    if not pieces:
        return ()
    if (width := ink.shape[1]) > _LONGEST * len(ink):
        gaps = [(b[0] - a[1], b[0]) for a, b in pairwise(pieces) if width // 3 < b[0] < 2 * width // 3]
        cut = max(gaps, default=(0, width // 2))[1]
        rest = _recognize(ink[:, cut:], language)
        return _recognize(ink[:, :cut], language) + tuple(w._replace(box=w.box.shift(cut, 0)) for w in rest)
    readings: list[Line] = []
    small = baseline_of(ink) <= _SMALL and cv2.countNonZero(cv2.inRange(ink, 1, 254)) > 0
    for style in _STYLES:
        if line := _read(ink, pieces, style, language):
            readings.append(line)
        best = _voted(readings)
        if small and any(map(_numbers, readings)):
            if len(readings) > 1 and _numbers(readings[0]) == _numbers(readings[1]) and _is_settled(best):
                break
        elif best and (confidence_of(best) < _HOPELESS or _is_settled(best)):
            break
    return tuple(_agreed(word, readings) for word in best) if small else best


def _is_settled(line: Line) -> bool:
    return all(word.confidence >= SURE or not any(map(str.isalnum, word.text)) for word in line)


def _numbers(line: Line) -> list[str]:
    """The words that are mostly digits."""
    texts = (word.text for word in line)
    return [text for text in texts if sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))]


def _agreed(word: Word, readings: list[Line]) -> Word:
    """The number that most readings have in a word's place, with no guess at a digit that is in dispute."""
    rivals = [rival for line in readings for rival in line if rival.box == word.box]
    votes: Counter[str] = Counter()
    numbers = {rival.text for rival in rivals if _NUMBER.fullmatch(rival.text)}
    for rival in rivals:
        as_digits = rival.text.translate(LOOK_ALIKES) if len(rival.text) > 1 else rival.text
        votes[as_digits if as_digits in numbers else rival.text] += round(100 * (0.3 + rival.confidence))
    (text, most), *others = votes.most_common()
    if not _NUMBER.fullmatch(text):
        return word
    word = max((rival for rival in rivals if rival.text == text), key=lambda rival: rival.confidence)
    for other, count in others:
        if _NUMBER.fullmatch(other) and count >= _CLOSE * most:
            text = "".join(ours if ours == theirs else UNKNOWN for ours, theirs in zip_longest(text, other))
    return word._replace(text=text)


def _voted(readings: list[Line]) -> Line:
    """The most confident reading, with each word replaced by what the readings agree on in its place."""
    words = []
    for word in max(readings, key=confidence_of, default=()):
        rivals = [rival for line in readings for rival in line if rival.box == word.box]
        votes: Counter[str] = Counter()
        for rival in rivals:
            votes[rival.text] += round(100 * rival.confidence**2)
        words.append(max(rivals, key=lambda rival: (votes[rival.text], rival.confidence)))
    return tuple(words)


def _read(ink: Pixels, pieces: list[tuple[int, int]], style: _Style, language: str) -> Line:
    baseline = baseline_of(ink)
    page, source = _drawn(ink, baseline, style)
    readings = tesseract.read_line(page, language)
    starts = _word_starts([int(source[min(each.left, len(source) - 1)]) for each in readings], pieces)
    words = []
    for reading, (left, right) in zip(readings, pairwise([*starts, ink.shape[1]]), strict=True):
        x, y, w, h = cv2.boundingRect((ink[:, left:right] > VISIBLE).view(np.uint8))
        box = Box(left + x, y, w, h) if w else Box(min(left, ink.shape[1] - 1), 0, 1, len(ink))
        doubtful = reading.confidence < SURE and not reading.in_dictionary
        words.append(Word(reading.text, box, reading.confidence, doubtful))
    return mended(words, ink, baseline)


def _drawn(ink: Pixels, baseline: int, style: _Style) -> tuple[Pixels, NDArray[np.intp]]:
    """The strip as print on paper, and the column of the strip that each of its columns comes from."""
    # Room for descenders is left even where there are none, so that every line sits alike.
    height = max(len(ink), round(1.25 * baseline))
    columns, border = _with_clear_spaces(ink, height), 2
    small = np.pad(ink[:, columns], ((border, border + height - len(ink)), (border, border)))
    zoom = _HEIGHT / height
    size = max(1, round(small.shape[1] * zoom * style.stretch)), round(len(small) * zoom)
    if zoom < 1:
        large = cv2.resize(small, size, interpolation=cv2.INTER_AREA)
    elif style.blocky:
        large = cv2.resize(small, size, interpolation=cv2.INTER_NEAREST_EXACT)
        large = cv2.GaussianBlur(large, (0, 0), 0.45 * zoom)
    else:
        large = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)
    large = cv2.LUT(large, (255 - 255 * np.linspace(0, 1, 256) ** style.gamma).astype(np.uint8))
    above, below, beside = (round(_HEIGHT * margin) for margin in style[:3])
    down, across = round(border * zoom), round(border * zoom * style.stretch)
    page = np.pad(large, ((above, below), (beside, beside)), constant_values=255)
    page = page[down : len(page) - down, across : page.shape[1] - across]
    source = (np.arange(page.shape[1]) - beside) / (zoom * style.stretch)
    return page, columns[source.round().astype(np.intp).clip(0, len(columns) - 1)]


def _with_clear_spaces(ink: Pixels, height: int) -> NDArray[np.intp]:
    """The strip's columns, with some repeated: small fonts have spaces too narrow for Tesseract."""
    repeats = np.ones(ink.shape[1], np.intp)
    gaps = [(a[1], b[0] - a[1]) for a, b in pairwise(runs(ink.max(axis=0) > VISIBLE // 2))]
    if len(gaps) > 2:
        narrowest = max(median(gap for _, gap in gaps) + max(2, 0.17 * height), 0.265 * height)
        for start, gap in gaps:
            if gap >= narrowest:
                repeats[start + gap // 2] += max(0, round(height / 2 - gap))
    return np.arange(len(repeats)).repeat(repeats)


def _word_starts(hints: list[int], pieces: list[tuple[int, int]]) -> list[int]:
    """Tesseract knows only roughly where a word starts. It does so after a wide gap near there."""
    starts = [0] if hints else []
    for hint in hints[1:]:
        # It is more often early, by as much as a whole letter.
        options = [
            (b[0] - a[1] - max(0.4 * (hint - b[0]), 0.15 * (b[0] - hint)), b[0])
            for a, b in pairwise(pieces)
            if b[0] > starts[-1]
        ]
        starts.append(max(options)[1] if options else max(hint, starts[-1]))
    return starts
