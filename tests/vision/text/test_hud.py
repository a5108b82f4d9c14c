"""Numbers as games draw them: on bars, in outlines and over shadows."""

import pytest
from PIL import ImageFont

from opnb import Text
from tests.support.lettering import BLACK, BOLD, WHITE, Canvas, label

GOLD = (255, 221, 51)


@pytest.mark.parametrize("colors", [None, WHITE])
@pytest.mark.parametrize("edge", [48, 62, 90])
@pytest.mark.parametrize("fill", [(221, 51, 51), (230, 150, 30)])
def test_the_edge_of_a_bar_may_run_through_a_number(fill, edge, colors):
    canvas = Canvas((180, 28), (85, 34, 34))
    canvas.pen.rectangle((0, 0, edge, 28), fill)
    canvas.smooth("482 / 1000", (40, 4), 16, WHITE)
    assert Text(colors=colors).number(canvas.frame()) == 482


@pytest.mark.parametrize("face", ["DejaVuSans.ttf", "LiberationSans-Bold.ttf"])
@pytest.mark.parametrize(
    ("fill", "track", "ink"), [((13, 110, 253), (68, 68, 68), WHITE), ((255, 187, 51), (221,) * 3, BLACK)]
)
def test_no_digit_is_lost_on_a_fill_that_stands_out_as_much_as_the_text(fill, track, ink, face):
    numbers = []
    for edge in range(38, 84, 3):
        canvas = Canvas((180, 28), track)
        canvas.pen.rectangle((0, 0, edge, 28), fill)
        canvas.smooth("1386/5000", (40, 4), 16, ink, face)
        numbers.append(Text().number(canvas.frame()))
    assert set(numbers) <= {1386, None}
    assert numbers.count(None) <= 2


@pytest.mark.parametrize("ground", [(250, 247, 238), (120, 190, 90), (40, 50, 90)])
@pytest.mark.parametrize("color", [GOLD, WHITE])
def test_an_outline_is_not_the_text(color, ground):
    canvas = Canvas((140, 40), ground)
    font = ImageFont.truetype(BOLD, 20)
    canvas.pen.text((20, 8), "39,254", color, font, stroke_width=2, stroke_fill=BLACK)
    assert Text().number(canvas.frame()) == Text(colors=color).number(canvas.frame()) == 39254
    assert Text(colors="cyan").read(canvas.frame()) == ""


@pytest.mark.parametrize("size", [13, 16, 20, 28])
def test_a_lone_outlined_zero_is_a_number(size):
    canvas = Canvas((80, 48), (120, 170, 85))
    font = ImageFont.truetype("DejaVuSans.ttf", size)
    canvas.pen.text((30, 8), "0", GOLD, font, stroke_width=1, stroke_fill=BLACK)
    assert Text().number(canvas.frame()) == 0


def test_the_gap_between_two_buttons_does_not_join_their_captions():
    canvas = Canvas((332, 75), (51, 85, 34))
    for left, right in (2, 201), (206, 305):
        canvas.pen.rectangle((left, 2, right, 37), (204, 204, 204))
    canvas.smooth("Inventory", (105, 10), 18, BLACK)
    canvas.smooth("Delete", (216, 10), 18, BLACK)
    assert sorted(line.text for line in Text().lines(canvas.frame())) == ["Delete", "Inventory"]


@pytest.mark.parametrize("gap", [4, 12])
def test_a_row_of_solid_buttons_is_not_one_line_of_large_letters(gap):
    canvas, captions = (
        Canvas((760, 70), WHITE),
        ["Save", "Open", "Close", "Sell", "Next", "Back", "Undo", "Help", "Play"],
    )
    for number, caption in enumerate(captions):
        left = 10 + number * (66 + gap)
        canvas.pen.rounded_rectangle((left, 10, left + 65, 41), 4, (51, 51, 51))
        canvas.smooth(caption, (left + 13, 17), 15, WHITE)
    assert [line.text for line in Text().lines(canvas.frame())] == captions


def test_a_shadow_is_not_the_text():
    canvas = Canvas((140, 36), (130, 130, 130))
    canvas.smooth("35360", (22, 8), 18, BLACK, BOLD)
    canvas.smooth("35360", (20, 6), 18, GOLD, BOLD)
    assert Text().read(canvas.frame()) == "35360"


def test_the_holes_of_plain_digits_are_not_outlined_text():
    assert Text().read(label("8008", 28, face=BOLD)) == "8008"


@pytest.mark.parametrize("size", [18, 24, 48])
def test_a_serif_is_not_a_decimal_point(size):
    for number in 14, 12, 159, 433:
        assert Text().number(label(str(number), size, face="DejaVuSerif.ttf")) == number
