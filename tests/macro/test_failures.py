"""Checking a macro first, budgets, what a failure says, and resuming."""

import pickle
import time
from dataclasses import asdict

import pytest

import opnb
from opnb import Macro, MacroFailed, Secret
from opnb.macro import (
    InvalidMacro,
    any_of,
    changed,
    click,
    drag,
    expect,
    gained,
    gone,
    hold,
    press,
    repeat,
    text,
    type_text,
    visible,
    wait,
    when,
)
from tests.support.tabletop import COLORS
from tests.support.waiting import eventually


def test_every_problem_is_listed_with_its_place_before_any_input(bot, table):
    macro = Macro(
        click("apple"),
        repeat(click("aple"), when(visible("plum", region="lgo"), drag((1, 1), (320, 5)))),
        click("apple", cell="e4", verify=changed((400, 0, 5, 5))),
    )
    with pytest.raises(opnb.UnknownLabel) as caught:
        bot.run(macro, check=False)
    assert [problem.split(":")[0] for problem in caught.value.problems] == [
        "steps[1].steps[0].target",
        "steps[1].steps[1].condition.region",
        "steps[1].steps[1].steps[0].end",
        "steps[2].verify.region",
        "steps[2].target.label",
    ]
    assert "Did you mean 'apple'?" in str(caught.value)
    assert table.received == []


def test_a_missing_secret_is_noticed_before_any_input(bot, table, monkeypatch):
    monkeypatch.setattr("keyring.get_password", lambda *_: None)
    monkeypatch.setattr("getpass.getpass", lambda _: "")
    with pytest.raises(opnb.Error, match="NO_SUCH_VALUE"):
        bot.run(Macro(click("apple"), type_text(Secret("no_such_value"))))
    assert table.received == []


def test_a_secret_on_the_screen_is_masked_in_the_failure(bot, table, monkeypatch):
    monkeypatch.setenv("WORD", "marmalade")
    table.say("Wrong password marmalade")
    run = bot.run(Macro(type_text(Secret("word")), expect(text("Right password"))), check=False)
    assert "Wrong password <word>" in run.reason
    told = [run.reason, run._repr_html_(), run.failure.saw, run.failure.near_misses, *map(asdict, run.trace)]
    assert "marmalade" not in repr(told)


def test_a_failure_names_the_step_and_draws_the_near_miss(bot, table):
    pixels = table.frame().pixels[28:52, 28:52].copy()
    pixels[8:16, 8:16] = 255
    bot.map["odd"] = opnb.Sprite(pixels, threshold=0.99)
    with pytest.raises(MacroFailed) as caught:
        bot.run(Macro(press("a"), repeat(click("odd", timeout=0.01), times=2)))
    run = caught.value.run
    assert run is bot.last_run
    assert (run.ok, run.failure.place, run.failure.kind) == (False, "steps[1].steps[0]", "target")
    assert f"scored {run.failure.near_misses[0].score:.2f}" in run.reason
    assert 'click("odd"' in run.reason
    assert run.frame.same_pixels(table.frame())
    assert not run.failure.picture().same_pixels(run.frame)
    assert "<img" in run._repr_html_()
    assert str(pickle.loads(pickle.dumps(caught.value))) == run.reason


def test_a_wait_for_many_labels_gives_each_a_line_and_bounds_its_near_miss_searches(bot, monkeypatch):
    def slow_search(map, label, *_):
        searched.append(label)
        time.sleep(0.3)
        return []

    searched, labels = [], [f"gem{n}" for n in range(7)]
    for label in labels:
        bot.map[label] = opnb.Color((1, 2, 3), (1, 2, 3))
    monkeypatch.setattr(opnb.Map, "near_misses", slow_search)
    run = bot.run(wait(any_of(*map(visible, labels)), timeout=0), check=False)
    assert searched == labels[: len(searched)]
    assert len(searched) <= 4
    assert [line.split("'")[1] for line in run.reason.splitlines()[2:-1]] == labels


@pytest.mark.parametrize(
    "step",
    [click("plum", timeout=0), wait(visible("plum"), 0), repeat(times=1, until=gone("apple")), repeat()],
)
def test_advice_names_what_exists_after_run_has_raised(bot, step):
    with pytest.raises(MacroFailed, match=r"bot\.last_run\.resume\(\)") as caught:
        bot.run(step, max_seconds=200 if step != repeat() else 0)
    assert " run." not in str(caught.value)


def test_a_private_surfaces_frame_is_not_shown_unasked(bot, table):
    table.private = True
    run = bot.run(expect(gone("apple")), check=False)
    assert "<img" not in run._repr_html_() + run.trace._repr_html_()


def test_resume_carries_on_inside_its_loops(bot, table):
    inner = repeat(press("i"), click("apple", timeout=0), times=2)
    run = bot.run(Macro(repeat(press("o"), inner, times=2), press("z")), check=False)
    assert run.progress == 'steps[0].steps[1].steps[1] click("apple", timeout=0), pass 2 of 2, pass 2 of 2'
    assert not run.resume().ok
    table.put("apple", (50, 100))
    assert run.resume().ok
    assert ("".join(table.keys), table.clicked, run.failure) == ("oiioiiz", ["apple"] * 4, None)


def test_a_click_whose_verify_was_broken_is_not_repeated(bot, table):
    table.on_click = lambda *_: table.put("plum", (50, 100))
    bot.map["plum"] = opnb.Color((1, 2, 3), (1, 2, 3))
    with pytest.raises(MacroFailed) as caught:
        bot.run(click("basket", verify=gained("plum") == 1, within=0.01))
    run = caught.value.run
    assert not run.failure.before.same_pixels(run.frame)
    bot.map["plum"] = opnb.Color(COLORS["plum"], COLORS["plum"])
    assert run.resume().ok
    assert table.clicked == ["basket"]


def test_a_click_that_had_no_effect_is_not_lost(bot, table):
    table.on_click = lambda *_: None
    run = bot.run(click("apple", verify=changed(), within=0.01), check=False)
    table.on_click = table.take
    assert run.resume().ok
    assert bot.count("apple") == 2


def test_resume_checks_the_map_again(bot):
    run = bot.run(click("plum", timeout=0), check=False)
    del bot.map["plum"]
    with pytest.raises(InvalidMacro, match="plum"):
        run.resume()


def test_the_step_budget_is_exact_and_renewed_by_resume(bot, table):
    run = bot.run(Macro(repeat(type_text("x"), times=5), max_steps=3), check=False)
    assert (run.failure.kind, table.typed, bot.stopped) == ("steps", "xxx", False)
    assert run.resume().ok
    assert table.typed == "xxxxx"


@pytest.mark.parametrize("step", [hold("w", 200), wait(200), wait(visible("plum"), 200), repeat()], ids=repr)
def test_the_time_budget_cuts_any_step_cleanly(bot, table, step):
    run = bot.run(step, check=False, max_seconds=0.1)
    assert (run.failure.kind, table.held, bot.stopped) == ("seconds", [], False)


def test_actions_with_no_effect_end_the_run_despite_a_blinking_caret(bot, table, monkeypatch):
    def blink(_):
        pixels = table.frame().pixels.copy()
        pixels[100:120, 10:12] ^= 255
        table.paint(pixels)

    monkeypatch.setattr("opnb.macro.runtime.budgets.IDLE_SECONDS", 0)
    table.on_input = blink
    run = bot.run(repeat(type_text("x")), check=False)
    assert (run.failure.kind, len(table.typed)) == ("no_effect", 20)
    assert run.failure.before.size == run.frame.size
    assert bot.run(repeat(type_text("x"), times=30), max_idle=None).ok


def test_actions_with_an_effect_elsewhere_go_on(bot, table, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.budgets.IDLE_SECONDS", 0)
    table.on_click = lambda *_: table.say(f"Score {len(table.clicked)}")
    assert bot.run(repeat(click("basket", hold=0), times=30)).ok


@pytest.mark.parametrize("paused", [False, True])
def test_closing_the_surface_ends_the_run(bot, table, paused):
    run = bot.start(wait(200), paused=paused)
    eventually(lambda: run.status == "paused" or not paused)
    table.close()
    with pytest.raises(MacroFailed, match="closed") as caught:
        run.wait()
    assert isinstance(caught.value.__cause__, opnb.SurfaceClosed)
