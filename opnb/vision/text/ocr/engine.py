"""What Text asks of an OCR engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import tee

import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import Palette, is_written_in, within
from opnb.vision.text.ocr.strips import Strip, find_strips
from opnb.vision.text.ocr.words import Line, box_of, shifted


@dataclass(frozen=True)
class Engine(ABC):
    """Reads only text in `colors`, and only `characters`, where those are given."""

    colors: Palette | None = None
    characters: str | None = None

    @abstractmethod
    def read(self, pixels: Pixels, scale: float, sought: str = "", verify: Box | None = None) -> list[Line]:
        """The lines of a picture, in any order. The result depends on the arguments alone.

        Lines that cannot hold the phrase `sought` may be left out, or read with less care. In the lines
        that touch `verify`, each word is either certain or marked `doubtful`.
        """


class StripEngine(Engine):
    """An engine that is handed each line already cut out."""

    @abstractmethod
    def recognize(self, strips: Iterable[Strip], verify: Box | None, sought: str = "") -> list[list[Line]]:
        """The captions in each strip, with boxes in the strip's own pixels."""

    def read(self, pixels: Pixels, scale: float, sought: str = "", verify: Box | None = None) -> list[Line]:
        found, candidates = find_strips(pixels, scale, self.colors), []
        strips, kept = tee(strip for strip in found if _may_hold(strip, sought))
        for captions, strip in zip(self.recognize(strips, verify, sought), kept, strict=True):
            for line in (shifted(line, strip.box.x, strip.box.y) for line in captions):
                if line := line if strip.exact else self._in_colors(line, pixels):
                    candidates.append((_merit(line, strip), box_of(line), line))
        return _without_overlaps(candidates, pixels)

    def _in_colors(self, line: Line, pixels: Pixels) -> Line:
        if self.colors is None:
            return line
        pictures = ((word, pixels[within(pixels, word.box.pad(1)).slices]) for word in line)
        return tuple(word for word, picture in pictures if is_written_in(self.colors, picture))


def _may_hold(strip: Strip, phrase: str) -> bool:
    """Whether it is wide enough for the phrase, even in a narrow face."""
    width = sum(0.21 if letter in "ijlftr1" else 0.42 for letter in phrase.lower() if letter.isalnum())
    return strip.box.w >= strip.box.h * (0.6 * width + 0.3 if strip.ink is None else width)


def _merit(line: Line, strip: Strip) -> float:
    """Of two readings of the same ink, that by exact colours is better, or else the longer and surer."""
    weight = 1000 if strip.exact else 1 if strip.ink is None else 1.3
    return weight * sum(len(word.text) * word.confidence**8 for word in line)


def _without_overlaps(candidates: list[tuple[float, Box, Line]], pixels: Pixels) -> list[Line]:
    """Each candidate is a merit, a box and a line."""
    # Each pixel holds the area of the line that took it.
    taken, kept = np.zeros(pixels.shape[:2], np.int32), []
    for _, box, line in sorted(candidates, reverse=True):
        under = taken[box.slices]
        crossed = np.count_nonzero(under[box.h // 2]) >= 0.3 * box.w
        if not crossed and np.count_nonzero(under) < 0.5 * min(box.area, under.max() or box.area):
            under[:] = box.area
            kept.append(line)
    return kept
