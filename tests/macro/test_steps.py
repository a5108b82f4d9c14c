"""What each step and condition does on a screen."""

import threading
import time

import pytest

import opnb
from opnb import Macro, MacroFailed, Secret
from opnb.core.events import RunEnded, RunStarted, StepEnded, StepStarted
from opnb.macro import (
    changed,
    click,
    count,
    drag,
    expect,
    gained,
    gone,
    hold,
    move,
    press,
    repeat,
    scroll,
    stable,
    target,
    text,
    type_text,
    visible,
    wait,
    when,
    yield_to_planner,
)
from opnb.surfaces.inputs import Button, Key, Move, Wheel
from tests.support.tabletop import Tabletop
from tests.support.waiting import eventually


@pytest.fixture
def searches(bot, monkeypatch):
    """Of the bot's own map: what an earlier test left running may be searching too."""
    labels, find = [], opnb.Map.find

    def counted(map, label, *more, **options):
        labels.extend([label] * (map is bot.map))
        return find(map, label, *more, **options)

    monkeypatch.setattr(opnb.Map, "find", counted)
    return labels


def test_a_loop_finds_its_target_afresh_until_the_condition_holds(bot, table, events):
    run = bot.run(Macro(repeat(click("apple", verify=changed()), until=gone("apple")), name="pick"))
    assert (run.ok, run.status, table.clicked) == (True, "done", ["apple"] * 3)
    assert bot.last_run is run
    assert [row.action for row in run.trace] == ["click"] * 3 + ["until"]
    kinds = [type(event) for event in events if hasattr(event, "run_id")]
    assert kinds == [RunStarted, *[StepStarted, StepEnded] * 4, RunEnded]


@pytest.mark.parametrize(
    ("options", "point"),
    [
        ({"near": (210, 0)}, (200, 40)),
        ({"near": "basket"}, (200, 40)),
        ({"near": (0, 0), "nth": 1}, (120, 40)),
        ({"region": (100, 0, 50, 100)}, (120, 40)),
        ({"near": (0, 0), "offset": (30, -5)}, (70, 35)),
        ({"near": (0, 0), "at": (0.5, 0.5)}, (40, 40)),
        ({"near": (0, 0), "at": (0.25, 0.75)}, (36, 44)),
    ],
)
def test_choosing_among_matches(bot, table, options, point):
    assert bot.click("apple", **options).point == point
    assert table.presses_at == [point]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda bot: bot.click("apple", 5), "by name"),
        (lambda bot: bot.click(10, 20), r"click\(\(10, 20\)\)"),
        (lambda bot: bot.move(10, 20, verify=changed()), r"move\(\(10, 20\)\)"),
        (lambda bot: bot.scroll(10, 20, 0, 90), r"scroll\(\(10, 20\), ...\)"),
        (lambda bot: bot.drag(10, 20, 30, 40), r"drag\(\(10, 20\), ...\)"),
        (lambda bot: bot.press("ctrl", "a"), "ctrl\\+a"),
        (lambda bot: bot.wait(5, visible("apple")), "wait\\(condition, timeout\\)"),
        (lambda bot: bot.run(click("apple"), {"times": 3}), "params="),
        (lambda bot: bot.run(click("apple"), 30), "max_seconds="),
    ],
)
def test_an_argument_in_the_wrong_place_is_refused_before_any_input(bot, table, call, advice):
    with pytest.raises(opnb.BadArgument, match=advice):
        call(bot)
    assert table.received == []


def test_a_grid_cell_is_named_by_its_name_or_its_row_and_column(bot, table):
    bot.map["board"] = opnb.Grid((0, 100, 60, 40), 2, 3, row_names=["2", "1"], col_names=["a", "b", "c"])
    bot.run(Macro(click("board", cell="c1"), click("board", cell=(0, 1)), click("a2")))
    assert table.presses_at == [(50, 130), (30, 110), (10, 110)]


def test_every_kind_of_input_arrives(bot, table, monkeypatch):
    monkeypatch.setenv("PIN", "s3cret-pin")
    run = bot.run(
        Macro(
            move("basket"),
            click((5, 6), button="right", clicks=2),
            drag(target("apple", near=(0, 0)), "basket", duration=0.02),
            scroll("basket", dy=120),
            type_text("é木 "),
            type_text(Secret("pin")),
            press("ctrl+a"),
            hold("w", 0.01),
        )
    )
    buttons = [(e.point, e.button, e.down) for e in table.received if isinstance(e, Button)]
    assert table.received[0] == Move((280, 120))
    assert buttons[:4] == [((5, 6), "right", True), ((5, 6), "right", False)] * 2
    assert buttons[4:] == [((40, 40), "left", True), ((280, 120), "left", False)]
    assert Wheel((280, 120), 0, 120) in table.received
    assert (table.typed, table.keys, table.held) == ("é木 s3cret-pin", ["Control", "a", "w"], [])
    assert "s3cret" not in run.trace.to_pandas().to_csv() + run.macro.to_json() + run.macro.to_python()


def test_a_target_is_waited_for(bot, table, events):
    run = bot.start(click("plum", timeout=60))
    eventually(lambda: any(isinstance(event, StepStarted) for event in events))
    table.put("plum", (100, 100))
    assert run.wait().ok
    assert table.clicked == ["plum"]


def test_changed_in_verify_looks_only_at_the_target(bot, table):
    table.on_click = lambda *_: table.put("plum", (20, 140))
    with pytest.raises(MacroFailed, match="0 pixels changed"):
        bot.click("basket", verify=changed(), timeout=0.05)
    table.remove((20, 140))
    bot.run(Macro(click("basket"), expect(changed()), expect(~changed((200, 0, 100, 150)))))


def test_a_missed_click_is_retried_and_each_try_has_a_row(bot, table):
    table.on_click = lambda center, kind: len(table.clicked) == 3 and table.remove(center)
    run = bot.run(click("apple", verify=gained("apple") == -1, within=0.02, retries=5))
    assert len(table.clicked) == 3
    assert [bool(row.error) for row in run.trace] == [True, True, False]


def test_a_condition_that_held_all_along_does_not_shorten_the_press(bot, table, monkeypatch):
    tests = []
    monkeypatch.setattr(table, "_hold_press", lambda cancel, seen: tests.append(seen))
    bot.click("apple", verify=visible("basket"))
    bot.click("apple", verify=changed())
    assert [seen is not None for seen in tests] == [False, True]


def test_a_verified_frame_serves_the_next_step_and_is_searched_once(bot, table, searches, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.frame_cache.FRESH_SECONDS", 60)
    looks, frame = [], table.frame
    monkeypatch.setattr(table, "frame", lambda: looks.append(1) or frame())
    table.on_click = lambda center, _: (table.remove(center), table.put("plum", (center[0], 100)))
    bot.run(repeat(click("apple", verify=changed()), until=gone("apple")))
    assert (len(looks), len(searches)) == (1, 4)


def test_a_buttons_pressed_look_does_not_serve_the_next_step(bot, table, monkeypatch):
    def press_then_take(event):
        if isinstance(event, Button) and event.down:
            pixels = table.frame().pixels.copy()
            pixels[112:114, 272:289] = 0
            table.paint(pixels)
        elif isinstance(event, Button):
            table.remove((280, 120))

    monkeypatch.setattr("opnb.macro.runtime.frame_cache.FRESH_SECONDS", 60)
    table.on_input = press_then_take
    bot.run(repeat(click("basket", verify=changed()), until=gone("basket")))
    assert len(table.presses_at) == 1


def test_a_wait_searches_again_only_when_its_region_changes(bot, table, searches):
    run = bot.start(wait(visible("plum", region=(0, 80, 100, 80))))
    eventually(lambda: searches)
    for x in range(150, 250, 20):
        table.put("plum", (x, 120))
        eventually(lambda: run.frame is table.frame())
    assert (len(searches), run.done) == (1, False)
    table.put("plum", (50, 120))
    assert run.wait().ok


def test_each_wait_for_a_change_needs_its_own(bot):
    run = bot.run(Macro(click("apple"), wait(changed()), wait(changed(), timeout=0.05)), check=False)
    assert run.failure.place == "steps[2]"


def test_stable_fails_on_a_moving_screen_and_passes_on_a_still_one(bot, table, monkeypatch):
    def jitter(*_):
        table.remove((9, 99)) if (9, 99) in table.blocks else table.put("plum", (9, 99))
        return table._capture()

    with monkeypatch.context() as patch:
        patch.setattr(table, "_await_change", jitter)
        assert not bot.run(wait(stable(seconds=5), timeout=0), check=False, max_seconds=0.2).ok
        assert bot.run(wait(stable((100, 0, 200, 90), seconds=0.05))).ok
    assert bot.run(expect(stable(seconds=0.1))).seconds >= 0.1
    assert bot.sees(stable(seconds=0.02))


def test_time_in_which_nobody_looked_does_not_count_as_stillness(bot, table, monkeypatch):
    def slow_search(*arguments):
        table.put("plum", (9 + len(table.blocks), 99))
        time.sleep(0.03)
        return find(*arguments)

    find = opnb.Map.find
    monkeypatch.setattr(opnb.Map, "find", slow_search)
    bot.watch(visible("popup"))
    monkeypatch.setattr("opnb.macro.runtime.frame_cache.FRESH_SECONDS", 0)
    assert bot.run(expect(stable(seconds=0.02)), check=False).failure.kind == "expect"


def test_when_takes_one_branch(bot, table):
    choose = when((count("apple") >= 3) & ~visible("plum"), press("y"), otherwise=press("n"))
    bot.run(Macro(choose, click("apple"), choose, when(visible("plum") | gone("apple"), press("x"))))
    assert table.keys == ["y", "n"]


def test_until_is_tested_before_each_pass_and_after_the_last(bot, table):
    bot.run(repeat(click("apple"), until=visible("apple")))
    assert table.clicked == []
    bot.run(repeat(click("apple"), until=gained("apple") <= -2, times=2))
    with pytest.raises(MacroFailed, match="within 2 passes"):
        bot.run(repeat(press("a"), until=gone("apple"), times=2))
    bot.run(
        Macro(repeat(press("b"), until=gone("apple"), times=1, required=False), repeat(press("c"), times=0))
    )
    assert (table.clicked, table.keys) == (["apple"] * 2, ["a", "a", "b"])


def test_a_loop_with_nothing_to_do_sleeps_until_the_screen_changes(bot, table):
    run = bot.run(repeat(expect(visible("apple"))), check=False, max_seconds=0.3)
    assert run.failure.kind == "seconds"
    assert run.steps < 10


def test_a_yield_is_not_a_failure_and_resumes_after_itself(bot, table):
    run = bot.run(Macro(press("a"), yield_to_planner("which fruit?"), press("b")))
    assert (run.ok, run.status, run.reason, table.keys) == (False, "yielded", "which fruit?", ["a"])
    assert run.resume().ok
    assert table.keys == ["a", "b"]


def test_direct_calls_share_a_trace_and_the_last_actions_baseline(bot, table):
    while bot.sees(visible("apple")):
        bot.click("apple")
        bot.wait(gained("apple") == -1, timeout=0)
    assert bot.count("apple") == 0
    assert [row.number for row in bot.last_run.trace] == [1, 2, 3, 4, 5, 6]
    assert len(bot.recent_runs) == 1
    bot.stop()
    with pytest.raises(opnb.Stopped):
        bot.wait(0)


def test_a_direct_wait_after_a_run_sees_the_effect_of_its_last_action_once(bot, table):
    table.on_click = lambda center, _: (table.remove(center), table.say("You pick an apple"))
    bot.run(repeat(click("apple"), times=2))
    for condition in changed(), gained("apple") == -1, text("You pick", "log", new=True):
        bot.wait(condition, timeout=0)
        with pytest.raises(MacroFailed):
            bot.wait(condition, timeout=0)
    bot.run(click("apple"))
    with Tabletop() as other:
        bot.surface = other
        assert not bot.sees(changed())


def test_a_macro_runs_from_any_thread(bot):
    thread = threading.Thread(target=bot.run, args=[click("apple")])
    thread.start()
    thread.join()
    assert bot.last_run.ok


@pytest.mark.parametrize(
    "step",
    [click("basket", keys="shift"), drag((5, 5), (9, 9), keys="shift"), scroll((5, 5), dy=1, keys="shift")],
)
def test_keys_are_held_through_a_gesture(bot, table, step):
    bot.run(step)
    first, *gesture, last = table.received
    assert (first, last) == (Key("Shift", True), Key("Shift", False))
    assert gesture
    assert not any(isinstance(event, Key) for event in gesture)
