"""Background runs: pausing, stepping, taking over, changing surface, and who may drive."""

import asyncio
import gc
import threading
import weakref

import pytest

import opnb
from opnb import Macro
from opnb.core.events import RunPaused, StepStarted, SurfaceChanged
from opnb.macro import click, hold, press, repeat, type_text, visible, wait
from opnb.macro.runtime.run_control import RunControl
from opnb.surfaces.inputs import Button, Key, Move
from tests.support.tabletop import Tabletop
from tests.support.waiting import eventually


def test_single_steps(bot, table):
    run = bot.start(Macro(press("a"), repeat(press("b"), times=2), press("c")), paused=True)
    for keys in ["a"], ["a", "b"]:
        eventually(lambda: run.status == "paused")
        run.step()
        eventually(lambda keys=keys: run.steps == len(keys) and run.status == "paused")
        assert table.keys == keys
    assert run.resume().wait().ok
    assert table.keys == ["a", "b", "b", "c"]


def test_a_run_can_be_awaited_or_waited_for_a_while(bot, table):
    async def main():
        run = bot.start(wait(visible("plum")))
        assert not run.wait(0.01, check=False).done
        asyncio.get_running_loop().call_soon(table.put, "plum", (50, 100))
        return await run

    assert asyncio.run(main()).ok


def test_a_second_driver_is_refused_until_the_first_is_paused(bot, table, events):
    run = bot.start(Macro(wait(visible("plum")), press("z")))
    other = opnb.Controller(table)
    for attempt in bot.run, bot.start, other.run, other.start:
        with pytest.raises(opnb.SurfaceBusy):
            attempt(press("x"))
    with pytest.raises(opnb.SurfaceBusy):
        table.press("x")
    assert bot.last_run is bot.active_run is run
    run.pause()
    eventually(lambda: run.status == "paused")
    bot.press("a")
    table.put("plum", (50, 100))
    with table.turn("The test"):
        run.resume()
        table.press("b")
    assert run.wait().ok
    assert table.keys == ["a", "b", "z"]
    assert [event.paused for event in events if isinstance(event, RunPaused)] == [True, False]


def test_a_run_that_is_done_is_out_of_the_way_of_the_next(table, monkeypatch):
    def late(bot, run):
        seen_done.wait(30)
        retire(bot, run)

    seen_done, retire = threading.Event(), opnb.Controller._after_end
    monkeypatch.setattr(opnb.Controller, "_after_end", late)
    bot = opnb.Controller(table)
    first = bot.start(wait(200))
    first.cancel()
    eventually(lambda: first.done)
    assert bot.active_run is None
    seen_done.set()
    assert bot.run(press("a")) is bot.last_run


def test_a_pause_just_as_the_run_takes_the_surface_is_reported(bot, table, monkeypatch):
    def paused_first(reins):
        monkeypatch.undo()
        reins.pause()
        return reins.begin_turn()

    monkeypatch.setattr(RunControl, "begin_turn", paused_first)
    run = bot.start(press("a"))
    eventually(lambda: run.status == "paused")
    assert table.keys == []
    assert run.resume().wait().ok


def test_a_persons_press_pauses_the_run_and_frees_its_keys(bot, table):
    run = bot.start(hold("w", 200))
    eventually(lambda: table.held)
    table.steer(Move((5, 5)))
    assert not run.paused
    table.steer(Button((5, 5), "left", True))
    eventually(lambda: run.status == "paused")
    assert (bot.taken_over, table.held) == (True, ["left button"])
    bot.hand_back()
    eventually(lambda: table.held == ["w"])
    assert not bot.taken_over


def test_text_that_a_person_interrupts_is_finished_where_it_broke_off(bot, table):
    table.on_input = lambda _: len(table.received) == 3 and bot.take_over()
    run = bot.start(type_text("abcdef"))
    eventually(lambda: run.status == "paused")
    assert table.typed == "abc"
    bot.hand_back()
    assert run.wait().ok
    assert table.typed == "abcdef"


def test_stop_ends_a_paused_run_which_can_then_be_resumed(bot, table):
    run = bot.start(press("a"), paused=True)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait(check=False)
    with pytest.raises(opnb.Stopped):
        run.resume()
    bot.resume()
    assert (run.status, table.keys) == ("stopped", [])
    assert run.resume().wait().ok


def test_the_surface_changes_mid_run_and_the_trace_carries_on(bot, table, events):
    run = bot.start(Macro(click("apple"), click("plum"), press("a")))
    eventually(lambda: sum(isinstance(event, StepStarted) for event in events) == 2)
    with Tabletop(plum=[(70, 70)]) as other:
        bot.surface = other
        assert run.wait().ok
        assert (table.clicked, other.clicked, other.keys) == (["apple"], ["plum"], ["a"])
        assert [row.number for row in run.trace] == [1, 2, 3]
        assert any(isinstance(event, SurfaceChanged) for event in events)
        table.stop()
        assert not bot.stopped


def test_a_key_is_released_on_the_surface_that_is_left(bot, table):
    bot.start(hold("w", 200))
    eventually(lambda: table.held)
    with Tabletop() as other:
        bot.surface = other
        eventually(lambda: other.held)
        assert table.received[-1] == Key("w", False)


def test_stop_follows_the_controller_to_another_surface(bot, table):
    bot.stop()
    with Tabletop() as other:
        bot.surface = other
        with pytest.raises(opnb.Stopped):
            bot.run(press("a"), check=False)
        bot.resume()
        assert (table.stopped, other.stopped) == (False, False)


def test_a_discarded_controller_is_freed_while_its_surface_lives(table):
    bot = opnb.Controller(table)
    bot.run(press("a"))
    bot, alive = None, weakref.ref(bot)
    eventually(lambda: gc.collect() >= 0 and alive() is None)
