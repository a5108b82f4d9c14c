"""Conditions that read, with real OCR."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import Box, Macro, MacroFailed, Match, Point
from opnb.macro import click, expect, move, number, press, repeat, text, visible, wait, when
from opnb.macro.runtime.new_lines import arrivals, with_stamps
from opnb.vision.text.ocr.numbers import without_guesses
from tests.support.tabletop import LOG_BOX
from tests.support.waiting import eventually

GOT, SWING = "You get some logs", "You swing the axe"
regions = pytest.mark.parametrize("region", [None, "log", LOG_BOX], ids=["anywhere", "label", "box"])


@regions
def test_a_phrase_is_found_and_a_miss_quotes_the_nearest_line(bot, table, region):
    table.say("Welcome home", "You get some ore")
    assert bot.sees(text("get some ore", region))
    assert bot.sees(text("elcom", region, partial=True) & ~text("elcom", region))
    with pytest.raises(MacroFailed, match="You get some ore"):
        bot.expect(text(GOT, region))


@regions
def test_a_repeated_line_is_new_each_time_and_an_old_one_never(bot, table, region):
    table.say("Welcome home", GOT)
    table.on_click = lambda _, kind: table.say(GOT if kind == "apple" else SWING)
    logs = text(GOT, region, new=True)
    bot.run(repeat(click("apple"), move((1, 1)), wait(logs, timeout=0), times=2))
    with pytest.raises(MacroFailed, match="not new"):
        bot.run(Macro(click("basket"), wait(logs, timeout=0)))


@regions
def test_one_line_ends_one_wait(bot, table, region):
    table.on_click = lambda *_: table.say(GOT, GOT)
    logs = wait(text(GOT, region, new=True), timeout=0)
    assert bot.run(Macro(click("apple"), logs, logs, logs), check=False).failure.place == "steps[3]"


@regions
def test_a_log_that_scrolls_back_to_the_same_picture_is_followed(bot, table, region):
    table.say(SWING, GOT, SWING, GOT)
    start = table.frame()
    run = bot.start(Macro(press("a"), wait(visible("plum")), wait(text(GOT, region, new=True), timeout=0)))
    eventually(lambda: run.steps)
    table.say(SWING)
    eventually(lambda: run.frame is table.frame())
    table.say(GOT)
    assert table.frame().same_pixels(start)
    table.put("plum", (100, 100))
    assert run.wait().ok


def test_a_message_that_came_and_went_during_a_sleep_is_not_missed(bot, table):
    run = bot.start(Macro(press("a"), wait(visible("plum")), wait(text(GOT, new=True), timeout=0)))
    eventually(lambda: run.steps)
    table.say(GOT)
    eventually(lambda: run.frame is table.frame())
    table.log = []
    table.put("plum", (100, 100))
    assert run.wait().ok


def test_a_log_that_was_hidden_for_a_while_is_not_new(bot, table):
    table.say(SWING, GOT)
    run = bot.start(Macro(press("a"), wait(visible("plum")), expect(~text(GOT, "log", new=True))))
    eventually(lambda: run.steps)
    table.say("", "", "", "")
    eventually(lambda: run.frame is table.frame())
    table.say(SWING, GOT)
    table.put("plum", (100, 100))
    assert run.wait().ok


def test_when_in_a_loop_meets_each_new_line_once(bot, table):
    table.on_click = lambda *_: table.say(GOT if len(table.clicked) % 2 else SWING)
    bot.run(
        repeat(click("basket"), when(text(GOT, "log", new=True), press("y"), otherwise=press("n")), times=4)
    )
    assert table.keys == ["y", "n", "y", "n"]


def test_a_phrase_may_run_on_to_the_next_line(bot, table):
    table.say("You find a rusty old")
    table.say("sword in the grass")
    assert bot.sees(text("rusty old sword", LOG_BOX))
    assert not bot.sees(text("grass You find", LOG_BOX))


def test_numbers_are_compared(bot, table):
    assert not bot.sees((number("log") < 10) | (number("log") >= 10))
    table.say("Coins: 1,250")
    assert bot.sees((number("log") == 1250) & (number(LOG_BOX) > 999))
    with pytest.raises(MacroFailed, match="the number 1250"):
        bot.expect(number("log") < 10)


def test_a_number_that_is_not_certain_compares_with_nothing(bot, table, monkeypatch):
    monkeypatch.setattr(
        "opnb.vision.text.text.without_guesses", lambda word: without_guesses(word._replace(doubtful=True))
    )
    table.say("Coins: 1,250")
    assert bot.sees(text("1,250", LOG_BOX))
    assert not bot.sees((number(LOG_BOX) < 10) | (number(LOG_BOX) >= 10))


def test_candidates_are_hovered_until_one_shows_the_tooltip(bot, table, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.actions.TOOLTIP_SECONDS", 0.05)
    table.tips = {(40, 40): "Rotten apple", (120, 40): "Green apple", (200, 40): "Ripe apple"}
    bot.click("apple", near=(0, 0), tooltip=text("Ripe", "tip"))
    assert table.presses_at == [(200, 40)]
    # The pointer has not moved, so the right tooltip still shows as the next step begins.
    with pytest.raises(MacroFailed, match="Green apple"):
        bot.click("apple", near=(0, 0), tooltip="Ripe", timeout=0)
    assert len(table.presses_at) == 1


def _shown(log, rows):
    lines = log[-rows:]
    boxes = (Box(0, 20 * (rows - len(lines) + n), 90, 16) for n in range(len(lines)))
    return [Match("", box, box.center, 1, line) for box, line in zip(boxes, lines, strict=True)]


lines = st.sampled_from([GOT, SWING, "You slip", "Your inventory is full"])
HEADING = [Match("", Box(0, -60, 90, 16), Point(45, -52), 1, "Game chat")]


@given(st.lists(lines, max_size=9), st.lists(lines, max_size=6), st.integers(1, 6))
def test_lines_with_time_stamps_are_told_apart_exactly(old, new, rows):
    log = [f"00:{n:02} {line}" for n, line in enumerate(old + new)]
    found, _ = arrivals(HEADING + _shown(log[: len(old)], rows), HEADING + _shown(log, rows))
    assert [line.text for line in found] == log[len(old) :][-rows:]


@given(st.lists(lines, max_size=9), lines, st.integers(1, 6))
def test_one_more_line_is_found_whenever_the_log_looks_different(old, new, rows):
    before, after = _shown(old, rows), _shown([*old, new], rows)
    found, _ = arrivals(HEADING + before, HEADING + after)
    assert [line.text for line in found] == ([] if before == after else [new])


@given(st.lists(lines, max_size=6), lines)
def test_a_log_that_grows_downwards_is_followed_too(old, new):
    after = _shown([*old, new], 9)
    assert [line.text for line in arrivals(after[:-1], after)[0]] == [new]


def test_a_time_stamp_that_is_read_apart_still_tells_twins_apart():
    def reading(time):
        return with_stamps([Match("", Box(-50, 0, 40, 16), Point(-30, 8), 1, time), *_shown([GOT], 1)])

    assert [line.text for line in arrivals(reading("00:01"), reading("00:07"))[0]] == [f"00:07 {GOT}"]
