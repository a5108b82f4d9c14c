import pytest

import opnb
from opnb import Macro, MacroFailed
from opnb.core.events import StepStarted, WatcherFired
from opnb.macro import changed, click, gained, gone, press, repeat, text, visible, wait, watch
from tests.support.waiting import eventually

POPUP = (160, 120)


def test_a_watcher_is_tested_before_the_first_step_of_every_run(bot, table, events):
    watcher = bot.watch(visible("popup"), name="storm")
    assert bot.run(press("a")).ok
    table.put("popup", POPUP)
    with pytest.raises(MacroFailed, match="storm"):
        bot.run(press("b"))
    assert [event.name for event in events if isinstance(event, WatcherFired)] == ["storm"]
    watcher.remove()
    assert bot.last_run.resume().ok
    assert table.keys == ["a", "b"]


@pytest.mark.parametrize(
    "step", [wait(200), wait(visible("plum"), 200), click("plum", timeout=200)], ids=repr
)
def test_a_watcher_fires_in_the_middle_of_a_wait(bot, table, events, step):
    bot.watch(visible("popup"), "yield")
    run = bot.start(step)
    eventually(lambda: any(isinstance(event, StepStarted) for event in events))
    table.put("popup", POPUP)
    assert run.wait().status == "yielded"


def test_a_watcher_is_tested_after_the_last_step(bot, table):
    table.on_click = lambda *_: table.put("popup", POPUP)
    assert bot.run(Macro(click("basket"), watch=[watch(visible("popup"), then="yield")])).status == "yielded"


def test_a_handler_runs_and_the_interrupted_step_carries_on_without_acting_again(bot, table):
    def take_and_pop_up(center, kind):
        table.remove(center)
        if kind == "apple":
            table.put("popup", POPUP)

    table.on_click = take_and_pop_up
    watcher = bot.watch(visible("popup"), click("popup"))
    bot.run(repeat(click("apple"), wait(gained("apple") == -1, timeout=0), until=gone("apple")))
    assert (table.clicked, watcher.fired) == (["apple", "popup"] * 3, 3)


def test_a_handler_that_fails_can_be_resumed(bot, table):
    table.put("popup", POPUP)
    bot.watch(visible("popup"), Macro(click("plum", timeout=0), click("popup")), name="close")
    run = bot.run(press("a"), check=False)
    assert run.failure.place == "watch['close'].steps[0].steps[0]"
    table.put("plum", (50, 100))
    assert run.resume().ok
    assert (table.clicked, table.keys) == (["plum", "popup"], ["a"])


def test_a_handler_that_never_helps_ends_the_run(bot, table, monkeypatch):
    monkeypatch.setattr("opnb.macro.runtime.engine._CLEARING_SECONDS", 0)
    bot.watch(visible("basket"), click("basket", hold=0))
    with pytest.raises(MacroFailed, match="still holds after 10 tries"):
        bot.run(press("a"))
    assert table.keys == []


def test_a_callback_is_called_once_per_appearance_and_may_act(bot, table):
    calls = []
    bot.watch(visible("basket"), lambda run: calls.append((run.frame.size, bot.click("apple").point)))
    run = bot.run(Macro(press("a"), press("b")))
    assert calls == [((320, 300), table.presses_at[0])]
    assert [row.action for row in run.trace] == ["watcher", "click", "press", "press"]


def test_a_callback_that_raises_fails_the_run(bot, table):
    bot.watch(visible("basket"), lambda run: 1 / 0)
    with pytest.raises(MacroFailed, match="ZeroDivisionError") as caught:
        bot.run(press("a"))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert table.received == []


def test_a_watcher_that_cannot_be_evaluated_stops_the_run(bot, table):
    bot.watch(visible("popup"))
    run = bot.start(wait(200))
    del bot.map["popup"]
    with pytest.raises(MacroFailed, match="to test the watcher"):
        run.wait()
    with pytest.raises(opnb.UnknownLabel, match=r"watch\["):
        bot.run(press("a"))
    with pytest.raises(opnb.UnknownLabel, match="Did you mean 'plum'"):
        bot.watch(visible("plumb"))


def test_watching_again_replaces_and_once_fires_once(bot, table):
    bot.watch(visible("basket"), "stop")
    bot.watch(visible("basket"), "yield", once=True)
    assert bot.run(press("a")).status == "yielded"
    assert (bot.watchers, bot.last_run.resume().ok) == ([], True)


@pytest.mark.parametrize("condition", [changed("log"), text("level up", "log", new=True)], ids=repr)
def test_a_relative_watcher_fires_once_for_each_change(bot, table, condition):
    table.on_click = lambda *_: table.say("Level up")
    bot.watch(condition, press("x"))
    bot.run(Macro(click("basket"), press("a"), press("b"), click("basket"), press("c")))
    assert "".join(table.keys) == "xabxc"


def test_a_nested_macros_watcher_ends_with_it(bot, table):
    table.on_click = lambda center, kind: (
        table.remove(center) if kind == "popup" else table.put("popup", POPUP)
    )
    guarded = Macro(click("basket"), watch=[watch(visible("popup"), click("popup"))])
    bot.run(Macro(guarded, click("basket"), press("a")))
    assert table.clicked == ["basket", "popup", "basket"]
