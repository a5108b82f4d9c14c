"""STOP and a kernel interrupt, at seeded random moments in every kind of step."""

import random
import signal
import threading
import time

import pytest

import opnb
from opnb import Macro
from opnb.core.events import RunStarted
from opnb.core.stop import panic
from opnb.macro import (
    changed,
    click,
    drag,
    expect,
    gone,
    hold,
    move,
    press,
    repeat,
    scroll,
    stable,
    text,
    type_text,
    visible,
    wait,
    watch,
    when,
)
from opnb.surfaces.inputs import Button, Key
from tests.support.waiting import eventually

STEPS = {
    "click": click("basket"),
    "double click": click("basket", clicks=2),
    "long click": click("basket", hold=200),
    "shift click": click("basket", keys="ctrl+shift"),
    "verify": click("basket", verify=changed(), within=0.01, retries=10**6),
    "tooltip": click("apple", tooltip=visible("plum"), timeout=200),
    "target": click("plum", timeout=200),
    "move": move("basket"),
    "drag": drag("basket", (5, 5), duration=0.03),
    "scroll": scroll("basket", dy=5),
    "type": type_text("abc" * 20),
    "press": press("ctrl+shift+a"),
    "hold": hold("shift+w", 200),
    "sleep": wait(200),
    "wait": wait(text("never", new=True), 200),
    "expect": expect(stable(seconds=200)),
    "when": when(gone("plum"), press("a")),
    "empty loop": repeat(until=visible("plum")),
    "handler": Macro(wait(200), watch=[watch(visible("basket"), hold("w", 200))]),
}


def _left_down(events):
    latest = {getattr(e, "key", "button"): e.down for e in events if isinstance(e, Button | Key)}
    return [name for name, down in latest.items() if down]


def _after_the_run_starts(bot, delay, fire):
    timer = threading.Timer(delay, fire)
    leave = bot.events.subscribe(lambda event: isinstance(event, RunStarted) and (leave(), timer.start()))
    return timer


def _moments(name, full):
    seeded = random.Random(name)
    return [0, *(seeded.uniform(0, 0.08) for _ in range(40 if full else 3))]


@pytest.mark.parametrize("name", STEPS)
def test_stop_releases_everything_and_lets_nothing_else_through(bot, table, name, full, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.gate._RELEASE_TIMEOUT", 30)
    for n, delay in enumerate(_moments(name, full)):
        sent_by_stop = []

        def stop(stop=(bot.stop, table.stop, lambda: panic.set("Panic"))[n % 3], sent=sent_by_stop):
            stop()
            sent.append(len(table.received))

        timer = _after_the_run_starts(bot, delay, stop)
        with pytest.raises(opnb.Stopped):
            bot.run(repeat(STEPS[name]), check=False, max_idle=None)
        timer.join()
        assert (bot.last_run.status, bot.stopped, bot.active_run) == ("stopped", True, None)
        assert table.held == _left_down(table.received) == []
        assert table.received[sent_by_stop[0] :] == []
        bot.resume()


@pytest.mark.parametrize("name", STEPS)
def test_an_interrupt_ends_the_run_as_cleanly_without_latching(bot, table, name, full):
    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    earlier = set(threading.enumerate())
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for delay in _moments(name, full):
            timer = _after_the_run_starts(bot, delay, interrupt)
            with pytest.raises(KeyboardInterrupt):
                bot.run(repeat(STEPS[name]), max_idle=None)
            sent = len(table.received)
            assert (bot.last_run.status, bot.stopped, bot.active_run) == ("interrupted", False, None)
            assert table.held == _left_down(table.received) == []
            timer.join()
            eventually(
                lambda: "opnb-run" not in {thread.name for thread in set(threading.enumerate()) - earlier}
            )
            assert len(table.received) == sent
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_run_stopped_and_resumed_at_random_sends_each_input_once(bot, table, full):
    seeded = random.Random(4)
    table.on_input = lambda event: time.sleep(0.001) or (seeded.random() < 0.2 and bot.active_run.cancel())
    passes = 30 if full else 6
    run = bot.run(
        repeat(
            click("basket", keys="alt"), type_text("abc"), press("ctrl+k"), scroll((5, 5), dy=1), times=passes
        )
    )
    interruptions = 0
    while not run.ok:
        interruptions += 1
        run.resume()
    assert interruptions > passes
    assert (len(table.presses_at), table.typed, table.keys.count("k")) == (passes, "abc" * passes, passes)


def test_a_quick_resume_never_revives_a_stopped_run(bot, table):
    run = bot.start(Macro(hold("w", 200), press("a")))
    eventually(lambda: table.held)
    bot.stop()
    bot.resume()
    with pytest.raises(opnb.Stopped):
        run.wait()
    assert table.keys == ["w"]
