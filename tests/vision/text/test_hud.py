"""Numbers as games draw them: on bars, in outlines and over shadows."""

import numpy as np
import pytest
from PIL import ImageFont

from opnb import Font, Text
from opnb.vision.text.ocr import tesseract
from opnb.vision.text.ocr.memo import forget_all
from opnb.vision.text.ocr.signs import with_signs
from opnb.vision.text.ocr.tally import tallied
from tests.support.lettering import BLACK, BOLD, SANS, WHITE, Canvas, label

GOLD = (255, 221, 51)


def ink_of(text, size=20, face=SANS):
    ink = label(text, size, WHITE, BLACK, face).pixels[..., 0]
    rows, columns = (np.flatnonzero(ink.max(axis=axis) > 70) for axis in (1, 0))
    return ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


@pytest.mark.parametrize("colors", [None, WHITE])
@pytest.mark.parametrize("edge", [48, 62, 90])
@pytest.mark.parametrize("fill", [(221, 51, 51), (230, 150, 30)])
def test_the_edge_of_a_bar_may_run_through_a_number(fill, edge, colors):
    canvas = Canvas((180, 28), (85, 34, 34))
    canvas.pen.rectangle((0, 0, edge, 28), fill)
    canvas.smooth("482 / 1000", (40, 4), 16, WHITE)
    assert Text(colors=colors).number(canvas.frame()) == 482


@pytest.mark.parametrize("ground", [(250, 247, 238), (120, 190, 90), (40, 50, 90)])
@pytest.mark.parametrize("color", [GOLD, WHITE])
def test_an_outline_is_not_the_text(color, ground):
    canvas = Canvas((140, 40), ground)
    font = ImageFont.truetype(BOLD, 20)
    canvas.pen.text((20, 8), "39,254", color, font, stroke_width=2, stroke_fill=BLACK)
    assert Text().number(canvas.frame()) == Text(colors=color).number(canvas.frame()) == 39254
    assert Text(colors="cyan").read(canvas.frame()) == ""


def test_the_gap_between_two_buttons_does_not_join_their_captions():
    canvas = Canvas((332, 75), (51, 85, 34))
    for left, right in (2, 201), (206, 305):
        canvas.pen.rectangle((left, 2, right, 37), (204, 204, 204))
    canvas.smooth("Inventory", (105, 10), 18, BLACK)
    canvas.smooth("Delete", (216, 10), 18, BLACK)
    assert sorted(line.text for line in Text().lines(canvas.frame())) == ["Delete", "Inventory"]


def test_a_shadow_is_not_the_text():
    canvas = Canvas((140, 36), (130, 130, 130))
    canvas.smooth("35360", (22, 8), 18, BLACK, BOLD)
    canvas.smooth("35360", (20, 6), 18, GOLD, BOLD)
    assert Text().read(canvas.frame()) == "35360"


def test_the_holes_of_plain_digits_are_not_outlined_text():
    assert Text().read(label("8008", 28, face=BOLD)) == "8008"


@pytest.mark.parametrize(
    ("shown", "read", "mended"),
    [
        ("377/100", "3771100", "377/100"),
        ("377/100", "377100", "377/100"),
        ("377/100", "3771/100", "377/100"),
        ("3771100", "3771100", "3771100"),
        ("33,105", "333,105", "33,105"),
        ("+35", "435", "+35"),
        ("435", "435", "435"),
        ("935", "95", f"95{Font.UNKNOWN}"),
    ],
)
def test_a_number_has_as_many_glyphs_as_its_ink(shown, read, mended):
    assert tallied(read, ink_of(shown)) == mended


@pytest.mark.parametrize("size", [18, 24, 48])
def test_a_serif_is_not_a_decimal_point(size):
    for number in "14", "12", "159", "433":
        ink = ink_of(number, size, "DejaVuSerif.ttf")
        assert with_signs(number, ink, len(ink)) == number


@pytest.mark.parametrize(("confidence", "number"), [(0.9, 457), (0.6, None)])
def test_a_guess_is_read_but_is_no_number(monkeypatch, confidence, number):
    monkeypatch.setattr(tesseract, "read_line", lambda *_: [tesseract.Reading("457", 0, 9, confidence, True)])
    forget_all()
    try:
        assert (Text().read(frame := label("457", 20)), Text().number(frame)) == ("457", number)
    finally:
        forget_all()
