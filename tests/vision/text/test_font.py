import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageFont

from opnb import BadArgument, Font, Frame, Text
from opnb.vision.text.ocr import models
from tests.support.lettering import BLACK, BOLD, CYAN, MONO, SANS, WHITE, Canvas, game_line, label

LESSON = [
    "the quick brown fox jumps",
    "over a lazy dog, 0123456789",
    'You say "Stop!" at 4:15 (or 6.30).',
    "v w x y z",
]
LETTERS = sorted(set("".join(LESSON)) - {" "})


def learned(lines=LESSON, colors=WHITE, **style):
    return Font.learn([game_line(line, seed, **style) for seed, line in enumerate(lines)], colors)


def read(font, text, **style):
    return Text(font=font).read(game_line(text, seed=77, **style)[0])


@pytest.fixture(scope="module")
def fonts():
    return {face: learned(face=face) for face in (SANS, MONO, BOLD)}


@settings(max_examples=60)
@given(st.sampled_from([SANS, MONO, BOLD]), st.lists(st.text(LETTERS, min_size=1, max_size=6), max_size=5))
def test_it_reads_any_line_of_learned_glyphs_exactly(fonts, face, words):
    line = " ".join(["say", *(f"a{word}e" for word in words)])
    assert read(fonts[face], line, face=face) == line


@pytest.mark.parametrize(("taught_at", "read_at"), [(1, 2), (1, 3), (2, 1), (3, 2)])
def test_it_reads_at_another_whole_scale(taught_at, read_at):
    frame, box, text = game_line("You get 12 logs.", scale=read_at)
    (line,) = Text(font=learned(scale=taught_at)).lines(frame)
    assert (line.text, line.score) == (text, 1)
    assert box.clip(line.box) == line.box


@pytest.mark.parametrize(
    ("lesson", "line", "expected"),
    [
        (["on a run"], "no man", "no ?an"),
        (["a van on sea"], "hay", "?a?"),
        (["Eve sat"], "Ève sét", "?ve s?t"),
        (["10 OF 15"], "1.5 QE", "1?5 ??"),
        (["one"], "WXZ", "???"),
    ],
)
def test_an_unlearned_glyph_is_marked_and_not_guessed(lesson, line, expected):
    assert read(learned(lesson, face=MONO), line, face=MONO) == expected.replace("?", Font.UNKNOWN)


def test_letters_that_were_only_seen_touching_are_cut_apart():
    def line(text):
        canvas = Canvas(background=BLACK)
        canvas.pen.text((8, 8), text, WHITE, ImageFont.load_default_imagefont())
        return canvas.frame(), canvas.frame().box, text

    font = Font.learn([line("The quick brown fox jumps over"), line("the lazy dog")])
    assert Text(font=font).read(line("jumpy")[0]) == "jumpy"


def test_digits_whose_weakest_joint_is_a_column_out_are_still_read():
    shapes = {
        "5": ["#####.", "#.....", "#####.", "....##", ".....#", "....##", "#####."],
        "6": ["..###.", ".#....", ".####.", "##...#", "##...#", "##...#", "..###."],
    }

    def line(text):
        ink = np.hstack([[[dot == "#" for dot in row] for row in shapes[char]] for char in text])
        frame = Frame(np.dstack([np.pad(ink, 8) * np.uint8(255)] * 3))
        return frame, frame.box, text

    text = Text(font=Font.learn([line("56")], WHITE))
    assert [text.read(line(digits)[0]) for digits in ("5", "6", "56")] == ["5", "6", "56"]


def test_no_later_number_stands_in_for_one_that_the_region_cuts(fonts):
    frame, _, _ = game_line("4826 of 35")
    text = Text(font=fonts[SANS])
    x, y, w, h = text.words(frame)[0].box
    cut = x + w // 2, y - 2, 100, h + 4
    assert text.read(frame, cut).endswith("26 of 35")
    assert (text.number(frame), text.number(frame, cut)) == (4826, None)


def test_a_number_with_an_unlearned_digit_is_no_number():
    text = Text(font=learned(["125"]))
    assert text.number(game_line("521")[0]) == 521
    assert text.number(game_line("571")[0]) is None


@pytest.mark.parametrize("face", [SANS, MONO, BOLD])
def test_colours_are_worked_out_and_others_are_read_too(face):
    font = learned(colors=None, face=face)
    assert font.colors == (WHITE,)
    assert read(font, "brown dog 42", color=CYAN, face=face) == "brown dog 42"
    page = Canvas(background=WHITE)
    page.bitmap("lazy fox", color=BLACK, face=face, shadow=False)
    assert Text(font=font).read(page.frame()) == "lazy fox"


def test_lines_are_found_anywhere_without_ocr(fonts, monkeypatch):
    # The accent makes the font taller than the step from one line to the next.
    text = Text(font=fonts[SANS].extend([game_line("Étude")]))
    monkeypatch.delattr(models, "run")
    canvas = Canvas.scenery(3, (400, 120))
    canvas.bitmap("jumpy quay", (10, 10))
    canvas.bitmap("the black kettle", (10, 23))
    far = canvas.bitmap("You get some logs", (250, 75))
    canvas.pen.point([(100, 100), (200, 50)], WHITE)
    assert text.read(canvas.frame()) == "jumpy quay\nthe black kettle\nYou get some logs"
    assert far.contains(text.with_pattern("some logs").find(canvas.frame())[0].center)


def test_the_word_decides_between_characters_that_share_a_shape():
    font = learned(["It is all In a line", "I lost"])
    assert read(font, "I sell all Its lines") == "I sell all Its lines"


def test_extend_makes_a_new_font_and_mends_a_slip():
    frame, box, _ = game_line("cat", face=MONO)
    first = Font.learn([(frame, box, "cot")], WHITE)
    second = first.extend([game_line("a dog", scale=2, face=MONO)])
    assert (first.characters, second.characters) == ("cot", "acdgot")
    assert read(second, "a good cat", face=MONO) == "a good cat"


def test_it_survives_storage(fonts):
    font = fonts[SANS]
    for copy in Font.from_data(json.loads(json.dumps(font.to_data()))), pickle.loads(pickle.dumps(font)):
        assert copy == font
        assert read(copy, "You get 12 logs.") == "You get 12 logs."
    assert set(font.to_pandas().text) >= set(font.characters) == set(LETTERS)
    assert font._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"glyphs": []}, "glyphs"),
        ({"glyphs": [{"text": "a", "rows": "## #"}]}, "one length"),
        ({"glyphs": [{"text": "a", "rows": ".."}]}, "rows"),
        ({"glyphs": [{"text": "a", "rows": "#", "drop": 10**9}]}, "drop"),
        ({"colours": []}, "colours"),
    ],
)
def test_damaged_data_is_refused(fonts, change, message):
    with pytest.raises(BadArgument, match=message):
        Font.from_data(fonts[SANS].to_data() | change)


def test_bad_samples_are_explained():
    frame, box, text = game_line("You get some logs")
    for samples, message in [
        ([], "at least one"),
        ((frame, box, text), "list of"),
        ([(frame, box, "two\nlines")], "one line"),
        ([(frame, box, "Hi")], "does not fit"),
        (
            [(frame, box, "You get some logs and a great deal more besides, far more than fits")],
            "does not fit",
        ),
        ([(frame, box, "You get same logs"), (frame, box, "You get same lags")], "typed as"),
        ([(frame, (400, 0, 100, 20), text)], "shows no text"),
    ]:
        with pytest.raises(BadArgument, match=message):
            Font.learn(samples, WHITE)


@pytest.mark.parametrize("colors", [None, BLACK])
@pytest.mark.parametrize(("text", "size", "face"), [("You get some logs", 11, SANS), ("1. e4 e5", 16, BOLD)])
def test_smoothed_text_is_refused(text, size, face, colors):
    frame = label(text, size, face=face)
    with pytest.raises(BadArgument, match=r"[sS]moothed"):
        Font.learn([(frame, frame.box, text)], colors)


def test_a_grey_shadow_is_not_smoothing():
    canvas = Canvas()
    canvas.bitmap("the quick fox", (9, 9), color=(150, 150, 150), shadow=False)
    box = canvas.bitmap("the quick fox", color=BLACK, shadow=False)
    assert (
        Text(font=Font.learn([(canvas.frame(), box, "the quick fox")], BLACK)).read(canvas.frame())
        == "the quick fox"
    )
