"""Lines that tests give a mock model, and the check that every real driver must pass on Grove."""

import itertools

import psutil
import pytest

import opnb
from opnb.agents.events import AgentEnded, Said
from opnb.agents.tools import ToolEnded
from opnb.core.events import Notice, StepEnded
from opnb.macro import click, repeat, text, visible, wait
from tests.support.grove import state
from tests.support.mock_model import Reply, call
from tests.support.processes import alive
from tests.support.waiting import eventually

DONE = call("finish", status="done", summary="All done.")
PICK = call("game_macro", ops=[{"op": "click_target", "label": "apple"}])
SCREENSHOT = call("computer", action="screenshot")
LINGER = call("game_macro", ops=[{"op": "wait_until", "cond": {"target": "popup"}, "timeout_s": 200}])
CHOP = opnb.Macro(
    repeat(click("tree", verify=text("You get some logs", "chat", new=True)), times=2), name="chop"
)
IDLE = opnb.Macro(wait(visible("dismiss"), timeout=200), name="idle")


def runaway():
    """A model that never stops, and never repeats itself."""
    numbers = itertools.count()
    return lambda _: call("computer", action="type", text=f"{next(numbers)} ")


def of_type(events, kind):
    return [event for event in events if isinstance(event, kind)]


def notices(events):
    return [event.text for event in of_type(events, Notice) if event.kind == "driver"]


def new_processes(before):
    """The children not among `before`, with their own. An older Chromium starts helpers when it likes."""
    children = [each for each in psutil.Process().children() if each not in before]
    return [each for child in children for each in (child, *child.children(recursive=True))]


def play_grove(agent, model, *, thinks=True):
    """Perceive, run a macro that changes the game, and stream the trace."""
    bot, events = agent.controller, []
    logs, unsubscribe = state(bot.surface)["logs"], bot.events.subscribe(events.append)
    model.play(
        Reply("Let me look first.", call("perceive"), thinking="Where are the trees?"),
        call("computer", action="screenshot"),
        call("chop"),
        DONE,
        "I have two **logs**.",
    )
    run = agent.run("Chop two logs")
    unsubscribe()
    assert (run.status, run.reason, run.answer) == ("done", "All done.", "I have two **logs**.")
    assert (run.steps, run.tokens) == (4, 5 * 110)
    assert state(bot.surface)["logs"] == logs + 2, run.rows
    first, perceived, shown, *_ = model.requests
    assert "You plan, and a local controller plays" in first.text
    assert '"tree"' in perceived.text.replace('\\"', '"')
    assert (perceived.images, shown.images) == (0, 1)
    said = [(event.thinking, event.text) for event in of_type(events, Said) if event.final]
    thought = [(True, "Where are the trees?")] if thinks else []
    assert said == [*thought, (False, "Let me look first."), (False, "I have two **logs**.")]
    assert [event.name for event in of_type(events, ToolEnded)] == ["perceive", "computer", "chop", "finish"]
    assert [event.action for event in of_type(events, StepEnded)].count("click") == 2
    assert isinstance(events[-1], AgentEnded)
    return first


def resume_and_stop(agent, model, prompt="Now wait for a visitor"):
    """Go on in the same session, and STOP in the middle of a macro. Returns the processes that it had."""
    bot, before = agent.controller, psutil.Process().children()
    model.play(call("idle"))
    run = agent.start(prompt)
    eventually(lambda: bot.active_run or run.done, timeout=120)
    assert not run.done, run.reason
    processes = new_processes(before)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait()
    bot.resume()
    assert bot.active_run is None
    assert not list(filter(alive, processes))
    [request] = model.requests
    assert "I have two **logs**." in request.text
    assert "record of the conversation" not in request.text
    return processes
