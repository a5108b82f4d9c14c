"""Digits and marks that are settled by measuring the ink, or are left unread."""

import cv2
import numpy as np
import pytest

from opnb import Font, Frame, Text
from opnb.vision.text.ocr import tesseract
from opnb.vision.text.ocr.digits import with_zeros
from opnb.vision.text.ocr.memo import forget_all
from opnb.vision.text.ocr.numbers import first_number
from opnb.vision.text.ocr.signs import with_signs
from tests.support.lettering import label

EIGHTS = {
    "round": ".###. #...# #...# .###. #...# #...# .###.",
    "square": "##### #...# #...# ##### #...# #...# #####",
    "with cut corners": ".###. #...# #...# ##### #...# #...# .###.",
}
ZEROS = {
    "dotted": ".###. #...# #...# #.#.# #...# #...# .###.",
    "slashed": ".###. #...# #..## #.#.# ##..# #...# .###.",
}


def ink_of(picture):
    shades = {".": 0, ":": 45, "#": 255}
    return np.array([[shades[dot] for dot in row] for row in picture.split()], np.uint8)


@pytest.mark.parametrize("zoom", [1, 1.6, 2, 2.5])
def test_only_a_zero_is_taken_for_one(zoom):
    for name, picture in (EIGHTS | ZEROS).items():
        ink = cv2.resize(ink_of(picture), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        assert with_zeros("8", ink) == ("0" if name in ZEROS else "8"), name


@pytest.mark.parametrize(("tail", "mark"), [(":", ","), (".", ".")])
@pytest.mark.parametrize("read", ["7.7", "7,7", "77"])
def test_a_faint_tail_makes_a_comma(read, tail, mark):
    seven = ["####", "...#", "..#.", "..#.", ".#..", ".#..", ".#..", "...."]
    stop = [*"......#", tail]
    ink = ink_of(" ".join(f"{row}.{dot}.{row}" for row, dot in zip(seven, stop, strict=True)))
    assert with_signs(read, ink, 7) == f"7{mark}7"


@pytest.mark.parametrize(
    ("readings", "text"), [(["451", "457", "457"], "457"), (["451", "457", "AS7"], f"45{Font.UNKNOWN}")]
)
def test_small_digits_are_read_again_and_not_guessed(monkeypatch, readings, text):
    answers = iter(readings)
    monkeypatch.setattr(
        tesseract, "read_line", lambda *_: [tesseract.Reading(next(answers), 0, 9, 0.9, True)]
    )
    forget_all()
    frame = label("457", 10)
    try:
        assert Text().read(frame) == text
        assert Text().number(frame) == (457 if text.isdigit() else None)
    finally:
        forget_all()


def test_a_later_number_does_not_stand_in_for_an_unreadable_one():
    assert first_number("-.3.498") is first_number(f"Gold {Font.UNKNOWN} Wood 45") is None
    rows = np.vstack([label(line).pixels for line in ("1.2.3", "45   ")])
    assert Text().read(frame := Frame(rows)).split() == ["1.2.3", "45"]
    assert Text().number(frame) is None
