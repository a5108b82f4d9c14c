"""Sustained play: replanning, budgets, stalls and secrets."""

import asyncio
import logging
import pickle

import pytest

import opnb
from opnb.agents.agent import agent_of
from opnb.agents.events import AgentEnded, AgentStarted, Metered, Said
from opnb.history.database import database_path
from opnb.macro import click, repeat, visible, yield_to_planner
from tests.support.agent_scripts import DONE, LINGER, PICK, of_type, runaway
from tests.support.mock_model import Reply, call, silence
from tests.support.waiting import eventually


def test_a_yield_leads_to_a_replan(make_agent, model, table):
    harvest = opnb.Macro(
        click("apple"), yield_to_planner("Where does it go?"), click("apple"), name="harvest"
    )

    def replan(request):
        assert "Where does it go?" in request.text
        assert request.images == 1
        return call("game_macro", ops=[{"op": "click_target", "label": "basket"}])

    model.play(call("harvest"), replan, call("resume_macro"), DONE)
    assert make_agent(macros=[harvest]).run("Harvest").ok
    assert table.clicked == ["apple", "basket", "apple"]


def test_a_watcher_wakes_the_planner_and_lets_it_deal_with_the_cause(make_agent, model, bot, table):
    def surprise(center, kind):
        if table.clicked == ["apple"]:
            table.put("popup", (200, 100))
        table.take(center, kind)

    table.on_click = surprise
    bot.watch(visible("popup"), "yield", name="a popup came")
    dismiss = call("game_macro", ops=[{"op": "click_target", "label": "popup"}])
    model.play(call("harvest"), dismiss, call("resume_macro"), DONE)
    assert make_agent(macros={"harvest": opnb.Macro(repeat(click("apple"), times=3))}).run("Harvest").ok
    assert table.clicked == ["apple", "popup", "apple", "apple"]
    assert "a popup came" in model.requests[1].text
    assert model.requests[1].images == 1


@pytest.mark.parametrize(
    ("budget", "reason", "typed"),
    [
        ({"max_steps": 3}, "The step budget of 3 tool calls ran out.", "0 1 2 "),
        ({"max_tokens": 300}, "The token budget of 300 ran out.", "0 1 "),
    ],
)
def test_a_budget_ends_a_runaway(budget, reason, typed, make_agent, model, bot, table):
    model.play(then=runaway())
    agent = make_agent(**budget)
    with pytest.raises(opnb.AgentFailed) as caught:
        agent.run("Type for ever")
    assert (caught.value.run.status, caught.value.run.reason, table.typed) == ("budget", reason, typed)
    assert reason in str(pickle.loads(pickle.dumps(caught.value)))
    assert not bot.stopped
    model.play(DONE)
    assert agent.run("Enough").ok


@pytest.mark.parametrize("busy", ["acting", "in a macro", "thinking"])
def test_the_time_budget_ends_a_run_whatever_it_is_doing(busy, make_agent, model, bot):
    model.play(then={"acting": runaway(), "in a macro": LINGER, "thinking": silence()}[busy])
    run = make_agent(max_seconds=0.7, max_steps=None).run("Go on for ever", check=False)
    assert (run.status, run.reason) == ("budget", "The time budget of 0.7 s ran out.")
    assert bot.active_run is None


def test_tokens_are_estimated_for_a_server_that_reports_none(make_agent, model, events):
    typing = runaway()
    model.play(then=lambda request: Reply(typing(request), tokens=(0, 0)))
    assert "token budget" in make_agent(max_tokens=15_000).run("Type", check=False).reason
    assert of_type(events, Metered)[-1].estimated


def test_a_futile_repeat_is_broken_off(make_agent, model):
    model.play(then=call("computer", action="left_click", coordinate=[300, 10]))
    assert make_agent().run("Click", check=False).status == "stuck"


def test_a_stall_is_a_clear_error_and_the_next_run_starts_clean(make_agent, model):
    model.play(then=silence())
    agent = make_agent(stall_seconds=0.5)
    with pytest.raises(opnb.AgentFailed, match="The local driver has stalled"):
        agent.run("Pick")
    agent.stall_seconds = 60
    model.play(PICK, DONE)
    assert agent.run("Again").ok


def test_a_long_macro_is_no_stall(make_agent, model, bot, table):
    model.play(LINGER, DONE)
    agent = make_agent()
    run = agent.start("Wait")
    eventually(lambda: bot.active_run)
    agent.stall_seconds = 0.2
    assert not run.wait(0.6, check=False).done
    agent.stall_seconds = 60
    table.put("popup", (200, 100))
    assert run.wait().ok


def test_only_the_agents_own_word_makes_a_run_ok(make_agent, model):
    agent = make_agent()
    model.play("It is a table.")
    run = agent.run("What is this?")
    assert (run.status, run.ok, run.answer, len(model.requests)) == ("answered", False, "It is a table.", 1)
    model.play(PICK, "That is one.", "Really, that is all.")
    assert agent.run("Pick").status == "answered"
    assert ["not called finish" in request.text for request in model.requests] == [False, False, True]
    model.play(call("finish", status="blocked", summary="No ladder."), "")
    with pytest.raises(opnb.AgentFailed, match=r"\(blocked\): No ladder"):
        agent.run("Pick the high one")


def test_nothing_acts_after_finish(make_agent, model, table):
    model.play(DONE, then=runaway())
    assert make_agent().run("Stop there").ok
    assert (table.typed, len(model.requests) <= 3) == ("", True)


def test_secrets_reach_no_prompt_event_log_or_store(make_agent, model, table, events, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "opnb")
    monkeypatch.setenv("ORCHARD_PIN", secret := "k7-quince-41")
    model.play(call("computer", action="type", secret="orchard_pin"), DONE, f"The screen shows {secret} now.")
    agent = make_agent(secrets=["orchard_pin"], conversation="secrets")
    run = agent.run(f"Log in with {secret}")
    assert table.typed == secret
    assert run.answer == "The screen shows <orchard_pin> now."
    stored = b"".join(path.read_bytes() for path in database_path().parent.glob(f"{database_path().name}*"))
    assert b"Log in with <orchard_pin>" in stored
    written = [repr(events), caplog.text, str(run.rows), str(stored), *(each.text for each in model.requests)]
    assert not [text for text in written if "quince" in text]


def test_one_agent_drives_at_a_time_and_stop_refuses_the_next(make_agent, model, bot, events):
    model.play(silence())
    first, second = make_agent(), make_agent()
    run = first.start("Think")
    assert agent_of(bot) is first
    with pytest.raises(opnb.SurfaceBusy, match="send"):
        second.start("Me too")
    eventually(lambda: model.requests)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait(check=False)
    with pytest.raises(opnb.Stopped):
        second.start("Now me")
    assert [type(event) for event in of_type(events, AgentStarted | AgentEnded)] == [AgentStarted, AgentEnded]


def test_closing_the_surface_ends_the_run(make_agent, model, table):
    model.play(silence())
    run = make_agent().start("Think")
    table.close()
    assert "The surface was closed" in run.wait(check=False).reason


def test_a_script_can_stand_in_for_a_model(bot, table):
    def script(prompt):
        seen = yield "perceive", {}
        yield f"{prompt}: {seen.data['counts']['apple']}"
        yield "finish", {"status": "done"}

    run = opnb.Agent(script, bot).run("Apples")
    assert (run.ok, run.answer, run.tokens) == (True, "Apples: 3", 0)


def test_a_run_can_be_awaited_and_shown(make_agent, model, events):
    async def work():
        return await make_agent().start("Pick")

    model.play(Reply("<b>One</b> apple.", PICK, thinking="Hm."), DONE, "<i>Bye</i>")
    run = asyncio.run(work())
    assert list(run.to_pandas()["who"]) == ["user", "thinking", "assistant", "tool", "tool", "assistant"]
    assert "&lt;i&gt;Bye" in run._repr_html_()
    assert len({event.block for event in of_type(events, Said)}) == 3
