"""Reading one strip: drawing it the way Tesseract likes, and drawing it another way if that leaves doubt."""

from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.ocr import tesseract
from opnb.vision.ocr.memo import Memo
from opnb.vision.ocr.words import Line, Word, confidence_of

SURE = 0.8
_HEIGHT = 32

remembered: Memo[Line] = Memo(capacity=20_000)


class _Style(NamedTuple):
    margin: float
    stretch: float


_STYLES = (_Style(0.25, 1), _Style(0.35, 1.2), _Style(0.3, 0.85))


def recognize(ink: Pixels, language: str) -> Line:
    """The words of a strip, with boxes in its own pixels."""
    return remembered.get(ink, language, lambda: _recognize(ink, language))


def _recognize(ink: Pixels, language: str) -> Line:
    best: Line = ()
    for style in _STYLES:
        line = _read(ink, style, language)
        if line and (not best or confidence_of(line) > confidence_of(best)):
            best = line
        if not best or not 0.3 < confidence_of(best) < SURE:
            break
    return best


def _read(ink: Pixels, style: _Style, language: str) -> Line:
    height, width = ink.shape
    zoom = _HEIGHT / height * style.stretch
    large = cv2.resize(ink, (max(1, round(width * zoom)), _HEIGHT), interpolation=cv2.INTER_CUBIC)
    margin = round(_HEIGHT * style.margin)
    page = np.pad(255 - large, margin, constant_values=255)
    words = []
    for text, left, right, confidence, known in tesseract.read_line(page, language):
        left, right = max(0, round((left - margin) / zoom)), round((right - margin) / zoom)
        if right > left < width:
            x, y, w, h = cv2.boundingRect(np.ascontiguousarray(ink[:, left:right]))
            if w:
                words.append(Word(text, Box(left + x, y, w, h), confidence, confidence < SURE and not known))
    return tuple(words)
