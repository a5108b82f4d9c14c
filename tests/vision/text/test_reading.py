import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFont

from opnb import BadArgument, Frame, OutOfFrame, Text
from opnb.vision.text.ocr import models
from opnb.vision.text.ocr.memo import forget_all, key_of, remembered
from tests.support.lettering import BLACK, BOLD, CYAN, SANS, WHITE, YELLOW, Canvas, game_line, label

CHAT = ["You swing your axe at the tree", "You get some logs", "Buying 25 logs for 140 gp"]


def chat_over_scenery(seed=1, figure_at=200):
    canvas = Canvas.scenery(seed, (480, 240))
    canvas.pen.ellipse((figure_at, 40, figure_at + 20, 70), (60, 80, 200))
    boxes = [canvas.bitmap(line, (10, 180 + 14 * row), face=BOLD) for row, line in enumerate(CHAT)]
    return canvas, boxes


@pytest.fixture
def engine_calls(monkeypatch):
    calls, real = [], models.run
    monkeypatch.setattr(models, "run", lambda *args: (args[0] != "det" and calls.append(args)) or real(*args))
    forget_all()
    return calls


@pytest.mark.parametrize("size", [10, 13, 40, 110])
@pytest.mark.parametrize(
    ("color", "background"),
    [
        (BLACK, WHITE),
        (WHITE, (30, 30, 40)),
        (WHITE, (40, 110, 220)),
        ((150, 150, 150), (235, 235, 235)),
        (WHITE, (252, 233, 79)),
        (BLACK, (0, 0, 255)),
    ],
)
def test_any_size_in_either_polarity(size, color, background):
    assert Text().read(label("Save all changes", size, color, background)) == "Save all changes"


@pytest.mark.parametrize(
    ("shown", "number"),
    [("7", 7), ("-5", -5), ("3.5", 3.5), ("886,312", 886312), ("HP 47/90", 47), ("Go", None)],
)
@pytest.mark.parametrize("size", [11, 24])
def test_numbers_keep_their_signs_and_points(shown, number, size):
    assert Text().number(label(shown, size)) == number


@pytest.mark.parametrize(
    ("before", "inside", "after", "method", "value"),
    [
        ("", "48", "26", "number", None),
        ("48", "26", "", "number", None),
        ("-", "26", "", "number", None),
        ("", "48", ".5", "number", None),
        ("", "48", "K", "number", None),
        ("", "4:26", ":58", "seconds", None),
        ("", "48", "/90", "number", 48),
        ("48/", "90", "", "number", 90),
        ("48 ", "26", " 35", "number", 26),
        ("(", "4:26", ")", "seconds", 266),
    ],
)
def test_a_region_gives_no_part_of_a_number(before, inside, after, method, value):
    frame, width = label(before + inside + after, 20), ImageFont.truetype(SANS, 20).getlength
    region = round(8 + width(before)), 0, round(width(inside)), frame.size[1]
    assert Text(region=region).read(frame) == inside
    assert getattr(Text(region=region), method)(frame) == value


@pytest.mark.parametrize("cut", [(0, 6, 0, 0), (0, 0, 0, 6)], ids=["top", "bottom"])
def test_a_number_with_its_top_or_bottom_cut_off_is_right_or_none(cut):
    for shown in "7170", "3987", "4680", "2719":
        frame = label(shown, 20)
        x, y, w, h = Text().words(frame)[0].box
        region = x - 6, y + cut[1], w + 12, h - cut[1] - cut[3]
        assert Text(region=region).number(frame) in (int(shown), None)


@pytest.mark.parametrize("size", [14, 19, 26])
@pytest.mark.parametrize("shown", ["14076", "7", "Build", "HELP"])
def test_a_words_own_box_is_region_enough(shown, size):
    frame = label(shown, size)
    (word,) = Text().words(frame)
    assert Text().read(frame, word.box) == shown
    assert Text().number(frame, word.box) == (int(shown) if shown.isdigit() else None)


@pytest.mark.parametrize("size", [14, 22])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_text_cursor_is_no_digit(place, size):
    canvas, font = Canvas((140, 50)), ImageFont.truetype(SANS, size)
    canvas.smooth("2750", (20, 10), size)
    x = 20 + round(font.getlength("2750"[:place]))
    canvas.pen.line((x, 10, x, 9 + sum(font.getmetrics())), BLACK)
    assert Text().number(canvas.frame()) in ((2750, None) if place == 2 else (2750,))


def test_a_highlight_over_a_part_of_a_number_hides_none_of_it():
    canvas = Canvas((140, 50))
    canvas.pen.rectangle((20, 10, 42, 31), (179, 212, 252))
    canvas.smooth("57665", (20, 10), 18)
    assert Text().number(canvas.frame()) == 57665


def test_raised_cents_are_not_more_dollars():
    canvas = Canvas((140, 50))
    canvas.smooth("95", (canvas.smooth("$24", (20, 12), 24).right + 1, 9), 16)
    assert Text().number(canvas.frame()) is None


def test_a_number_goes_with_its_own_label():
    canvas = Canvas((360, 130))
    for row, line in enumerate(["Max HP: 200", "Gold per second: 4", "HP: 150", "Stone: none     Gold: 340"]):
        canvas.smooth(line, (10, 8 + 30 * row), 16)
    numbers = [Text(name).number(canvas.frame()) for name in ("HP", "Max HP", "Gold", "Stone")]
    assert numbers == [150, 200, 340, None]


@pytest.mark.parametrize("size", [14, 16, 20])
@pytest.mark.parametrize(("shown", "value"), [("-40", -40), ("7.4", 7.4), ("12K", 12000)])
def test_characters_make_no_other_number(shown, value, size):
    digits = Text(characters="0123456789")
    assert digits.number(label(shown, size, face="LiberationSans-Regular.ttf")) in (None, value)
    assert digits.number(label("40", size)) == 40


def test_a_pattern_picks_the_number():
    frame = label("Level 12 Coins: 1,250 HP 47/90")
    assert Text("coins").number(frame) == 1250
    assert Text(r"/\d+", regex=True).number(frame) == 90
    assert Text("Mana").number(frame) is None


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_a_phrase_is_found_over_scenery_with_no_region_or_colours(scale):
    canvas, boxes = chat_over_scenery()
    (match,) = Text("you get some logs").find(canvas.frame(scale))
    assert match.text == "You get some logs"
    assert boxes[1].pad(1).scale(scale).clip(match.box) == match.box
    assert match.box.w > 0.9 * boxes[1].w * scale
    assert 0.5 < match.score <= 1


def test_a_region_reads_only_its_own_line_among_crowded_ones():
    canvas, boxes = chat_over_scenery()
    for line, box in zip(CHAT, boxes, strict=True):
        assert Text(region=box, colors=WHITE).read(canvas.frame()) == line
    assert not Text(CHAT[0], region=boxes[1]).find(canvas.frame())
    assert Text(region=boxes[0]).read(canvas.frame(), boxes[2]) == ""


def test_lines_that_touch_are_parted():
    canvas = Canvas((300, 50))
    lines = ["a happy young puppy plays", "the little black kettle boiled"]
    for row, line in enumerate(lines):
        canvas.smooth(line, (8, 8 + 14 * row))
    assert Text().read(canvas.frame()).splitlines() == lines


def test_each_word_has_its_own_box():
    canvas = Canvas()
    places = {"Chop": 10, "the": 52, "oak": 82, "tree": 114}
    boxes = [canvas.smooth(word, (x, 8)) for word, x in places.items()]
    words = Text().words(canvas.frame())
    assert [word.text for word in words] == list(places)
    for word, box in zip(words, boxes, strict=True):
        assert np.abs(np.subtract(word.box, box)).max() <= 2
    assert sorted(Text().find(canvas.frame())) == sorted(words)
    assert [line.text for line in Text().lines(canvas.frame())] == ["Chop the oak tree"]


def test_labels_are_read_inside_buttons_and_beside_radio_buttons():
    canvas = Canvas((300, 90))
    canvas.pen.rounded_rectangle((10, 10, 80, 34), 3, (239, 239, 239), (118, 118, 118))
    canvas.smooth("Submit", (20, 14))
    canvas.pen.rounded_rectangle((90, 10, 160, 34), 3, (20, 90, 200))
    canvas.smooth("Cancel", (100, 14), color=WHITE)
    canvas.pen.ellipse((10, 50, 22, 62), None, (118, 118, 118))
    canvas.smooth("Remember", (29, 52), size=10)
    assert Text().read(canvas.frame()) == "Submit Cancel\nRemember"


@pytest.mark.parametrize("stripe", [WHITE, (221, 221, 221)])
def test_a_tables_rule_is_not_text(stripe):
    canvas = Canvas((480, 60))
    canvas.pen.rectangle((10, 8, 470, 52), stripe, (187, 187, 187), 3)
    rule = canvas.smooth("Language", (20, 11), size=30).right + 8
    canvas.pen.line((rule, 8, rule, 52), (187, 187, 187), 3)
    canvas.smooth("Dominguez", (rule + 6, 11), size=30)
    assert Text().read(canvas.frame()) == "Language Dominguez"


@pytest.mark.parametrize("shown", ["", "1", "4"])
def test_the_border_of_a_cell_is_not_text(shown):
    canvas = Canvas((20, 20), (220, 220, 220))
    canvas.pen.line([(0, 19), (0, 0), (19, 0)], (140, 140, 140))
    canvas.pen.text((6, 2), shown, (0, 0, 255), ImageFont.truetype(BOLD, 14))
    assert Text().read(canvas.frame()) == shown


def test_colours_choose_among_words():
    game = Canvas.scenery(2)
    name = game.bitmap("Willow", color=CYAN, face=BOLD)
    game.bitmap("Chop down", (name.right + 4, 8), face=BOLD)
    assert Text(colors=CYAN).read(game.frame()) == "Willow"
    assert Text(colors=["#00ffff", "white"]).read(game.frame()) == "Willow Chop down"
    assert Text().read(game.frame()) == "Willow Chop down"
    assert Text(colors=YELLOW).read(game.frame()) == ""
    page = Canvas()
    status = page.smooth("Status is", size=11)
    page.smooth("failed", (status.right + 5, 8), size=11, color=(200, 0, 0))
    assert Text(colors=(200, 0, 0)).read(page.frame()) == "failed"


def test_a_wall_of_nearly_the_text_colour_is_not_text():
    canvas = Canvas(background=(248, 248, 252))
    canvas.bitmap("Use the bucket", face=BOLD)
    assert Text(colors=WHITE).read(canvas.frame()) == "Use the bucket"


def test_a_phrase_may_wrap_and_is_clicked_on_its_first_line():
    canvas = Canvas((300, 60))
    first = canvas.smooth("Please choose one of the", (8, 8))
    canvas.smooth("three doors below", (8, 26))
    (match,) = Text("of the three doors").find(canvas.frame())
    assert first.contains(match.center)
    assert not Text("the three").find(canvas.frame())


def test_every_place_is_found_and_the_exact_case_comes_first():
    canvas = Canvas()
    canvas.smooth("CANCEL", (8, 8))
    exact = canvas.smooth("cancel", (200, 8))
    first, _ = Text("cancel").find(canvas.frame())
    assert exact.contains(first.center)


def test_a_miss_says_what_was_there_instead():
    frame = label("You get some legs")
    assert not Text("You get some logs").find(frame)
    assert Text("You get some logs").near_misses(frame)[0].text == "You get some legs"
    assert not Text("You get some legs").near_misses(frame)


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 2), (64, 64)])
def test_blank_and_tiny_frames_say_nothing(size):
    frame = Frame(Image.new("RGB", size, WHITE))
    assert Text().read(frame) == Text(colors=BLACK).read(frame) == Text(colors=WHITE).read(frame) == ""


def test_min_confidence_leaves_out_words():
    frame = label("Save all changes")
    assert Text(min_confidence=0.5).read(frame) == "Save all changes"
    assert Text(min_confidence=1).read(frame) == ""


def test_unchanged_lines_are_not_read_again(engine_calls):
    text = Text("You get some logs")
    first = text.find(chat_over_scenery(figure_at=200)[0].frame())
    assert len(engine_calls) >= len(CHAT)
    engine_calls.clear()
    assert text.find(chat_over_scenery(figure_at=230)[0].frame()) == first
    assert len(engine_calls) < len(CHAT)


def test_results_depend_neither_on_earlier_reads_nor_on_other_threads():
    frames = [game_line(line, seed)[0] for seed, line in enumerate(CHAT)] + [label(line) for line in CHAT]
    alone = []
    for frame in frames:
        forget_all()
        alone.append(Text().words(frame))
    forget_all()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Text().words, frames[::-1] * 2)) == alone[::-1] * 2


def test_the_memory_is_bounded_and_keeps_what_is_in_use():
    computed = []
    forget_all()

    def get(number):
        return remembered(
            key_of(np.full((2, 2), number, np.uint8)), 10_000_000, lambda: computed.append(number) or number
        )

    for number in range(1, 50):
        assert (get(0), get(number)) == (0, number)
    get(1)
    assert (computed.count(0), computed.count(1)) == (1, 2)


def test_it_pickles_and_keeps_its_settings():
    text = Text("logs", region=(1, 2, 30, 40), colors=WHITE, fuzzy=False)
    shown = "fuzzy=False region=(1, 2, 30, 40) colors=((255, 255, 255),)>"
    assert repr(pickle.loads(pickle.dumps(text))) == f"<Text 'logs' {shown}"
    assert repr(text.with_pattern("ore")) == f"<Text 'ore' {shown}"
    assert pickle.loads(pickle.dumps(Text(r"\d+", regex=True))).matches("12")


@pytest.mark.parametrize(
    "options",
    [
        {"pattern": " "},
        {"pattern": 12},
        {"pattern": "x" * 1001},
        {"pattern": "(", "regex": True},
        {"colors": []},
        {"colors": (255, 255)},
        {"colors": [(0, 0, 256)]},
        {"colors": "yelow"},
        {"language": "../eng"},
        {"min_confidence": 40},
        {"font": "arial"},
        {"exact": "yes"},
        {"characters": ""},
        {"characters": 123},
        {"pattern": "((a{1000}){1000}){1000}", "regex": True},
        {"pattern": "(" * 30 + "a" + ")+" * 30, "regex": True},
    ],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(BadArgument):
        Text(**options)


def test_a_colour_in_fractions_is_refused():
    with pytest.raises(BadArgument, match="whole numbers"):
        Text(colors=[(1.0, 0.5, 0.0)])


def test_a_region_outside_the_frame_is_an_error():
    with pytest.raises(OutOfFrame):
        Text(region=(900, 900, 10, 10)).read(label("Save"))
