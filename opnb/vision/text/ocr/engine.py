"""What Text asks of an OCR engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import is_written_in
from opnb.vision.text.ocr.palette import Palette
from opnb.vision.text.ocr.strips import Strip, find_strips
from opnb.vision.text.ocr.words import Line, box_of, shifted


@dataclass(frozen=True)
class Engine(ABC):
    """Reads only text in `colors`, and only `characters`, where those are given."""

    colors: Palette | None = None
    characters: str | None = None

    @abstractmethod
    def read(self, pixels: Pixels, scale: float, shortest: int = 0, verify: Box | None = None) -> list[Line]:
        """The lines of a picture, in any order. The result depends on the arguments alone.

        Lines with no room for `shortest` characters may be left out. In the lines that touch `verify`,
        each word is either certain or marked `doubtful`.
        """


class StripEngine(Engine):
    """An engine that is handed each line already cut out."""

    @abstractmethod
    def recognize(self, strips: list[Strip], verify: bool) -> list[list[Line]]:
        """The captions in each strip, with boxes in the strip's own pixels."""

    def read(self, pixels: Pixels, scale: float, shortest: int = 0, verify: Box | None = None) -> list[Line]:
        # The narrowest words, such as "fill", take a quarter of their height for each letter.
        strips = [s for s in find_strips(pixels, scale, self.colors) if s.box.w >= shortest * s.box.h / 5]
        lines: list[tuple[bool, Line]] = []
        for checked in False, True:
            chosen = [strip for strip in strips if bool(verify and verify.clip(strip.box)) == checked]
            for strip, captions in zip(chosen, self.recognize(chosen, checked), strict=True):
                placed = [shifted(line, strip.box.x, strip.box.y) for line in captions]
                lines += [
                    (strip.exact, line if strip.exact else self._in_colors(line, pixels)) for line in placed
                ]
        return _without_overlaps(lines, pixels)

    def _in_colors(self, line: Line, pixels: Pixels) -> Line:
        if self.colors is None:
            return line
        whole = Box(0, 0, pixels.shape[1], len(pixels))
        return tuple(
            w for w in line if is_written_in(self.colors, pixels[(w.box.pad(1).clip(whole) or whole).slices])
        )


def _without_overlaps(lines: list[tuple[bool, Line]], pixels: Pixels) -> list[Line]:
    """Of two readings of the same ink, that by exact colours stays, or else the longer and surer."""

    def merit(item: tuple[bool, Line]) -> tuple[bool, float]:
        return item[0], sum(len(word.text) * word.confidence**8 for word in item[1])

    # Each pixel holds the area of the line that took it.
    taken, kept = np.zeros(pixels.shape[:2], np.int32), []
    for _, line in sorted((item for item in lines if item[1]), key=merit, reverse=True):
        under = taken[(box := box_of(line)).slices]
        if np.count_nonzero(under) < 0.5 * min(box.area, under.max() or box.area):
            under[:] = box.area
            kept.append(line)
    return kept
