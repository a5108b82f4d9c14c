"""Which of several matches is meant, and what may be read."""

import io

import pytest
from PIL import Image

import opnb
from opnb import Font, Frame, Text
from tests.support.lettering import BLACK, WHITE, Canvas, game_line, label


def screen(*captions):
    canvas = Canvas((420, 40 * len(captions)))
    boxes = [canvas.smooth(caption, (20, 10 + 40 * row)) for row, caption in enumerate(captions)]
    return canvas.frame(), boxes


def test_a_whole_caption_ranks_above_a_part_of_one_in_any_case():
    frame, boxes = screen("Delete all", "DELETE", "Delete…", "Do not delete")
    text = Text("Delete")
    found = text.find(frame)
    assert [next(n for n, box in enumerate(boxes) if box.contains(m.center)) for m in found] == [2, 1, 0, 3]
    assert list(map(text.is_caption, found)) == [True, True, False, False]
    assert text.best(frame) == found[:1]
    assert Text("Delete", exact=True).find(frame) == found[:2]


def test_equally_good_captions_are_all_the_best():
    frame, _ = screen("Name:", "Name of file", "Name")
    assert len(Text("Name").best(frame)) == 2
    assert Text("Size").best(frame) == []


def test_a_sign_that_ends_a_name_makes_it_another_caption():
    assert [Text("C", exact=True).matches(each) for each in ("C++", "C#", "+ C")] == [False, False, True]
    assert Text("C++", exact=True).matches("C++")


def test_exact_holds_for_strings_expressions_and_numbers():
    assert Text("Save", exact=True).matches("Save…")
    assert not Text("Save", exact=True).matches("Save as")
    frame, _ = screen("Sub total 5", "Total          12", "7")
    assert [match.text for match in Text(r"\d+", regex=True, exact=True).find(frame)] == ["12", "7"]
    assert (Text("Sub").number(frame), Text("Sub", exact=True).number(frame)) == (5, None)


def test_a_menu_bar_and_a_stacked_menu_come_apart_into_captions():
    canvas = Canvas((300, 90))
    x = 10
    for caption in "File", "Edit", "Help":
        x = canvas.smooth(caption, (x, 6), 13).right + 16
    canvas.smooth("Close all other tabs", (10, 40), 13)
    canvas.smooth("Close this one tab", (10, 58), 13)
    assert [line.text for line in Text().lines(canvas.frame())][:3] == ["File", "Edit", "Help"]
    assert len(Text("Close this one tab", exact=True).find(canvas.frame())) == 1


@pytest.mark.parametrize("chosen", range(3))
@pytest.mark.parametrize("scale", [1, 3])
def test_a_filled_tab_does_not_hide_its_neighbours(chosen, scale):
    canvas, names = Canvas((160 * scale, 80 * scale), (233, 233, 233)), ["Tab #1", "Tab #2", "Tab #3"]
    for n, name in enumerate(names):
        tab, fill = opnb.Box(6 + 44 * n, 7, 42, 25).scale(scale), (0, 127, 255) if n == chosen else (246,) * 3
        canvas.pen.rectangle((tab.x, tab.y, tab.right, tab.bottom), fill, (197, 197, 197), scale)
        canvas.smooth(name, (tab.x + 4 * scale, 13 * scale), 10 * scale, WHITE if n == chosen else BLACK)
    frame = Frame(canvas.frame().pixels, scale)
    assert [len(Text(name).find(frame)) for name in names] == [1, 1, 1]


def test_a_round_icon_is_no_part_of_its_caption():
    canvas = Canvas((200, 70))
    box = canvas.smooth("Save", (40, 10), 14)
    canvas.pen.ellipse((box.x - 20, box.y - 1, box.x - 9, box.y + 10), None, BLACK, 2)
    canvas.smooth("Save your work", (20, 44), 14)
    assert [box.contains(match.center) for match in Text("Save").best(canvas.frame())] == [True]


def test_a_mnemonics_underline_does_not_change_its_letter():
    canvas = Canvas()
    canvas.smooth("File copy", size=16)
    canvas.pen.line((9, 25, 16, 25), BLACK)
    assert Text().read(canvas.frame()) == "File copy"


@pytest.mark.parametrize("quality", [90, 75])
def test_a_caption_survives_jpeg(quality):
    opnb.Map.load("grove").frames["visit"].to_pil().save(data := io.BytesIO(), "JPEG", quality=quality)
    assert len(Text("Dismiss").find(Frame(Image.open(data).convert("RGB")))) == 1


def test_characters_limit_what_is_read():
    assert Text(characters="0123456789/").read(label("1O/2O", 18)) == "10/20"
    assert Text(characters="0123456789").read(label("Map 47", 18)) == "47"
    font = Font.learn([game_line("the quick brown fox, 0123456789")])
    assert Text(font=font, characters="0123456789").read(game_line("fox 42")[0]) == "42"


@pytest.mark.parametrize(("shown", "seconds"), [("4:30", 270), ("Left 1:02:03", 3723), ("1d 11h", 126000)])
def test_a_timer_is_seconds_and_no_number(shown, seconds):
    frame = label(shown, 16)
    assert (Text().seconds(frame), Text().number(frame)) == (seconds, None)


def test_a_phrase_picks_the_timer():
    frame, _ = screen("Played 9:15", "Ready in 0:59", "Level 3")
    assert [Text(phrase).seconds(frame) for phrase in ("Ready in", "Level")] == [59, None]


@pytest.mark.parametrize("gap", [3, 8])
@pytest.mark.parametrize("hollow", [False, True])
def test_an_icon_is_no_digit(gap, hollow):
    canvas, gold = Canvas((160, 36), (40, 40, 60)), (250, 200, 40)
    box = canvas.smooth("125", (50, 8), 16, WHITE)
    for x in box.x - gap - 16, box.right + gap:
        canvas.pen.ellipse((x, 9, x + 15, 24), None if hollow else gold, gold, 2)
    assert Text().number(canvas.frame()) == 125


@pytest.mark.parametrize(
    ("name", "phrase", "place"),
    [
        ("gnumeric-dialog", "Title", (566, 237)),
        ("bubble", "Level 1", (153, 182)),
        ("lab-menu", "New", (77, 41)),
        ("lab", "File", (53, 13)),
    ],
)
def test_the_one_best_caption_on_real_screens(samples, name, phrase, place):
    (match,) = Text(phrase).best(Frame.open(samples / "screens" / f"{name}.png"))
    assert match.box.contains(place)
