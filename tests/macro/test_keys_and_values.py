"""Held keys, relative moves, first_of, read, functions as conditions, and numbers and dates as text."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import opnb
from opnb import Macro
from opnb.macro import (
    InvalidMacro,
    changed,
    click,
    count,
    expect,
    first_of,
    gained,
    gone,
    hold,
    key_down,
    key_up,
    move_by,
    number,
    param,
    press,
    read,
    repeat,
    text,
    type_text,
    visible,
    wait,
    when,
    yield_to_planner,
)
from opnb.surfaces.inputs import Key, Move
from tests.support.waiting import eventually


def edges(table):
    return " ".join(f"{'+' if e.down else '-'}{e.key}" for e in table.received if isinstance(e, Key))


def test_a_key_stays_down_across_steps_until_it_is_released_or_the_run_ends(bot, table):
    bot.run(Macro(key_down("w"), key_down("shift"), press("a"), key_up("shift"), press("w"), press("b")))
    assert edges(table) == "+w +Shift +a -a -Shift +w -w +w +b -b -w"
    assert not table.held


@pytest.mark.parametrize("ending", ["failed", "stopped", "interrupted", "yielded", "paused"])
def test_every_ending_releases_a_key_and_a_resume_presses_it_again(bot, table, ending):
    middle = {"failed": expect(visible("plum")), "yielded": yield_to_planner()}
    run = bot.start(Macro(key_down("w"), middle.get(ending, wait(visible("plum"))), press("a")))
    eventually(lambda: run.steps)
    {"stopped": bot.stop, "interrupted": run.cancel, "paused": run.pause}.get(ending, int)()
    eventually(lambda: run.status == ending)
    assert edges(table) == "+w -w"
    bot.resume()
    table.put("plum", (50, 100))
    assert run.resume().wait().ok
    assert edges(table) == "+w -w +w +a -a -w"


def test_a_direct_key_down_lasts_through_later_calls_until_one_fails(bot, table):
    bot.key_down("w")
    bot.hold("w", until=changed(), timeout=0, required=False)
    bot.press("a")
    assert table.held == ["w"]
    with pytest.raises(opnb.MacroFailed):
        bot.expect(visible("plum"))
    bot.press("b")
    assert edges(table) == "+w +a -a -w +b -b"


def test_hold_ends_on_its_condition_and_keeps_the_key_down_under_a_watcher(bot, table):
    effects = {"w": lambda: table.put("popup", (9, 99)), "x": lambda: table.put("plum", (50, 100))}
    table.on_input = lambda event: event.down and effects.pop(event.key, int)()
    bot.watch(visible("popup"), press("x"), once=True)
    bot.run(Macro(hold("w", until=gained("plum") >= 1), hold("s", until=visible("plum"))))
    assert edges(table) == "+w +x -x -w"


def test_a_hold_that_runs_out_fails_released_and_resumes(bot, table):
    run = bot.run(Macro(hold("w", 0.05, until=visible("plum")), press("a")), check=False)
    assert (run.failure.kind, edges(table)) == ("wait", "+w -w")
    table.on_input = lambda _: table.put("plum", (50, 100))
    assert run.resume().ok
    assert edges(table) == "+w -w +w -w +a -a"


def test_move_by_sends_the_distance_and_a_point_inside_the_frame(bot, table):
    bot.run(Macro(move_by(10, -5), move_by(1000, 0)))
    assert table.received == [Move((170, 145), (10, -5)), Move((319, 145), (1000, 0))]
    bot.stop()
    with pytest.raises(opnb.Stopped):
        bot.move_by(1, 1)


def test_first_of_takes_the_earliest_branch_that_holds_or_waits_for_one(bot, table):
    choose = first_of((visible("plum"), press("p")), (visible("popup"), press("q")), (gone("basket"),))
    run = bot.start(choose)
    table.put("popup", (9, 99))
    run.wait()
    table.put("plum", (50, 100))
    bot.run(choose)
    assert table.keys == ["q", "p"]
    assert [row.place for row in bot.last_run.trace] == ["steps[0]", "steps[0].branches[0].steps[0]"]


def test_first_of_says_what_each_branch_saw_and_resumes_inside_a_branch(bot, table):
    step = first_of(
        (visible("plum"), press("a"), expect(gone("plum")), press("b")), (gone("apple"),), timeout=0
    )
    run = bot.run(step, check=False)
    assert "no 'plum'" in run.reason
    assert "3 'apple'" in run.reason
    table.put("plum", (50, 100))
    assert not run.resume().ok
    table.remove((50, 100))
    assert run.resume().ok
    assert table.keys == ["a", "b"]
    assert bot.run(first_of((visible("plum"), press("c")), timeout=0, required=False)).ok


def test_what_is_read_is_kept_and_serves_later_steps(bot, table):
    table.say("Order", "0042")
    table.tip = "Coins 1,250"
    table.draw()
    macro = Macro(
        read("order", "log"),
        read("coins", number("tip")),
        read("apples", count("apple")),
        repeat(
            click("apple", verify=count("apple") < param("left", 3)),
            read("left", count("apple")),
            type_text(param("left")),
            times=param("apples"),
        ),
        when(number("tip") == param("coins"), type_text(param("order"))),
    )
    assert macro.params == {"left": 3}
    assert bot.run(macro).values == {"order": "Order\n0042", "coins": 1250, "apples": 3, "left": 0}
    assert table.typed == "210Order 0042"
    bot.read("baskets", count("basket"))
    bot.type_text(param("baskets", format="03d"))
    assert table.typed.endswith("001")


def test_a_number_that_is_not_there_fails_or_is_none(bot, table):
    run = bot.run(read("coins", number("tip"), timeout=0), check=False)
    assert (run.failure.kind, run.values) == ("read", {})
    maybe = read("coins", number("tip"), timeout=0, required=False)
    assert bot.run(Macro(maybe, type_text(param("coins", "none")))).values == {"coins": None}
    with pytest.raises(opnb.MacroFailed, match="No value has been read for 'coins'"):
        bot.run(Macro(maybe, type_text(param("coins"))))
    assert table.typed == "none"


def test_mistakes_are_refused_before_any_input(bot, table):
    for late in (
        read("n", count("aple")),
        read("n", "nowhere"),
        Macro(type_text(param("n")), read("n", "log")),
        first_of((visible("apple"), click("aple"))),
        hold("w", until=visible("aple")),
    ):
        with pytest.raises(InvalidMacro):
            bot.run(Macro(press("a"), late))
    assert not table.received
    for mistake in (
        lambda: hold("w"),
        lambda: hold("w", 1, until=changed(), timeout=2),
        lambda: first_of(visible("a"), click("a")),
        lambda: read("a b", "log"),
        lambda: read("n", visible("a")),
        lambda: move_by(1e6, 0),
        lambda: wait(changed),
        lambda: wait(lambda: True),
    ):
        with pytest.raises(opnb.BadArgument):
            mistake()


def test_the_steps_are_saved_and_shown_as_python(tmp_path):
    macro = Macro(
        key_down("shift"),
        hold("right", until=visible("door"), timeout=5),
        move_by(param("turn"), -2),
        first_of((text("Saved"),), (text("Sure?"), press("y"), read("why", (1, 2, 30, 40))), required=False),
        read("gold", number("purse", characters="0123456789"), timeout=1),
        read("logs", count("log", "bag")),
        type_text(param("gold", format=".2f")),
        key_up("shift"),
    )
    scope = {}
    exec(macro.to_python(), scope)
    assert scope["macro"] == Macro.load(macro.save(tmp_path / "m.json")) == macro
    assert "press" in macro._repr_html_()


def test_a_function_of_a_frame_is_a_condition_that_no_file_holds(bot, table, tmp_path):
    def first_is_red(frame):
        return frame.pixels[40, 40, 0] > 200

    assert bot.sees(first_is_red)
    assert not bot.sees(first_is_red & gone("basket"))
    macro = Macro(wait(first_is_red), click(param("at"), verify=~(visible("basket") & first_is_red)))
    bot.run(macro(at=(40, 40)))
    with pytest.raises(opnb.MacroFailed, match="first_is_red"):
        bot.expect(first_is_red)
    with pytest.raises(opnb.MacroFailed, match="ZeroDivisionError"):
        bot.wait(lambda _: 1 / 0)
    with pytest.raises(opnb.BadArgument, match="first_is_red"):
        macro.save(tmp_path / "m.json")
    assert not list(tmp_path.iterdir())
    scope = {"first_is_red": first_is_red}
    exec(macro.to_python(), scope)
    assert scope["macro"] == macro
    with pytest.raises(InvalidMacro, match="not a condition"):
        Macro.from_data({"steps": [{"do": "wait", "condition": {"is": "function", "test": "print"}}]})


@pytest.mark.parametrize(
    ("value", "format", "typed"),
    [
        (np.int64(2**62 + 1), None, "4611686018427387905"),
        (12.0, None, "12"),
        (-0.00001, None, "-0.00001"),
        (np.float32(0.1), None, "0.1"),
        (Decimal("1.50"), None, "1.50"),
        (pd.Timestamp("2031-03-01"), None, "2031-03-01"),
        (np.datetime64("2031-03-01T14:30"), None, "2031-03-01 14:30:00"),
        (dt.date(2031, 3, 1), "%d/%m/%Y", "01/03/2031"),
        (2.5, ".2f", "2.50"),
        ("007", ".2f", "007"),
    ],
)
def test_numbers_and_dates_become_text(value, format, typed):
    blank = param("x", format=format)
    assert Macro(type_text(blank), wait(text(blank)))(x=value) == Macro(type_text(typed), wait(text(typed)))


@pytest.mark.parametrize(
    ("value", "format"), [(2.0**60, None), (np.nan, None), (pd.NaT, None), (pd.NA, None), (1, "%d/%m")]
)
def test_a_value_that_would_be_typed_wrongly_is_refused(value, format):
    with pytest.raises(InvalidMacro, match="'x' does not fit"):
        Macro(type_text(param("x", format=format)))(x=value)
