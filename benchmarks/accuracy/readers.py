"""The three readers that are compared. Each is asked the same questions."""

import re
from collections.abc import Callable
from functools import lru_cache

import cv2
import pytesseract
from rapidocr import RapidOCR

from opnb import Box, Frame, Point, Table, Text
from opnb.vision.text.ocr.numbers import first_number

Lines = list[list[tuple[str, Box]]]
Cells = list[list[str | None]]


class Opnb:
    def number(self, frame: Frame, box: Box) -> float | None:
        return Text(region=box).number(frame)

    def find(self, frame: Frame, caption: str) -> list[Point]:
        return [match.center for match in Text(caption).find(frame)]

    def table(self, frame: Frame, box: Box) -> Cells | None:
        rows = Table(box, header=False).read(frame).to_numpy().tolist()
        return [[cell if isinstance(cell, str) else None for cell in row] for row in rows]


class Peer:
    """A reader of lines. It is lent opnb's parser of numbers, and ranks a line that is the caption first."""

    def __init__(self, lines: Callable[[Frame, bool], Lines], crops: bool) -> None:
        self._lines, self._crops = lru_cache(1)(lines), crops

    def number(self, frame: Frame, box: Box) -> float | None:
        if self._crops:
            lines = self._lines(frame.crop(box), True)
        else:
            lines = [line for line in self._lines(frame, True) if box.contains(line[0][1].center)]
        return first_number(" ".join(text for line in lines for text, _ in line))

    def find(self, frame: Frame, caption: str) -> list[Point]:
        wanted, found = _words(caption), []
        for line in self._lines(frame, False):
            words = [(word, box) for text, box in line for word in _words(text)]
            for start in range(len(words)):
                run = words[start : start + len(wanted)]
                if [word for word, _ in run] == wanted:
                    found.append((len(words), run[0][1].union(run[-1][1]).center))
        return [center for _, center in sorted(found)]

    def table(self, frame: Frame, box: Box) -> Cells | None:
        return None


def rapidocr() -> Peer:
    """It enlarges a small crop to 736 px high, so it is given each sheet of numbers whole."""
    engine = RapidOCR(
        params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    )

    def lines(frame: Frame, unsplit: bool) -> Lines:
        result = engine(frame.to_pil(), return_word_box=not unsplit)
        if not result.txts:
            return []
        if unsplit:
            return [
                [(text, _around(box.astype(int).tolist()))]
                for text, box in zip(result.txts, result.boxes, strict=True)
            ]
        return [[(text, _around(box)) for text, _, box in line if box] for line in result.word_results]

    return Peer(lines, crops=False)


def tesseract() -> Peer:
    """Enlarged three times, as its manual advises for screen text, and told whether there is one line."""

    def lines(frame: Frame, one_line: bool) -> Lines:
        large = cv2.resize(frame.pixels, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
        rows = pytesseract.image_to_data(large, config=f"--psm {7 if one_line else 11}").splitlines()[1:]
        found: dict[tuple[str, ...], list[tuple[str, Box]]] = {}
        for *place, _, x, y, w, h, _, text in (row.split("\t") for row in rows):
            if text.strip():
                box = Box(int(x) // 3, int(y) // 3, int(w) // 3 + 1, int(h) // 3 + 1)
                found.setdefault(tuple(place), []).append((text, box))
        return list(found.values())

    return Peer(lines, crops=True)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _around(corners: list[list[int]]) -> Box:
    xs, ys = zip(*corners, strict=True)
    return Box(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


READERS = {"opnb": Opnb, "rapidocr": rapidocr, "tesseract": tesseract}
