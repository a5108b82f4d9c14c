"""Reading every line of a picture with Tesseract."""

from collections.abc import Sequence

from opnb.core.frame import Pixels
from opnb.vision.ocr.ink import RGB
from opnb.vision.ocr.recognition import recognize
from opnb.vision.ocr.strips import strips_by_color, strips_by_contrast
from opnb.vision.ocr.words import Line, confidence_of, shifted


def read_lines(pixels: Pixels, colors: Sequence[RGB] | None, language: str) -> list[Line]:
    lines = []
    for strip in strips_by_color(pixels, colors) if colors else strips_by_contrast(pixels):
        if strip.clutter < 0.5 and (line := recognize(strip.ink, language)) and confidence_of(line) > 0.4:
            step = strip.box.h // len(strip.ink)
            line = tuple(word._replace(box=word.box.scale(step)) for word in line)
            lines.append(shifted(line, strip.box.x, strip.box.y))
    return lines
