"""The real pydantic-ai and the vendors' SDKs, against a mock endpoint."""

import socket

import pytest
from pydantic_ai.messages import ToolCallPart

import opnb
from opnb.agents.drivers.api_turn import MOST_IMAGES
from opnb.agents.tools import ToolEnded
from tests.support.agent_scripts import (
    CHOP,
    DONE,
    IDLE,
    PICK,
    SCREENSHOT,
    of_type,
    play_grove,
    resume_and_stop,
)
from tests.support.mock_model import Call, Reply, call


@pytest.fixture(scope="module")
def grove():
    with opnb.Browser(opnb.demo_url(seed=3, speed=20, surprises=False)) as screen:
        yield opnb.Controller(screen, opnb.Map.load("grove"))


@pytest.mark.parametrize("driver", ["local:mock", "anthropic", "openai", "google"])
def test_it_plays_grove_resumes_and_is_stopped(driver, grove, model, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(variable, "dummy")
    url = model.origin if driver in ("anthropic", "google") else model.url
    agent = opnb.Agent(driver, grove, [CHOP, IDLE], base_url=url, effort="low")
    request = play_grove(agent, model)
    assert request.tools == {spec.name for spec in agent.toolbox.specs}
    assert ("dummy" in str(request.headers)) == (driver != "local:mock")
    assert driver == "local:mock" or "low" in request.text.lower().splitlines()
    assert resume_and_stop(agent, model) == []


def test_malformed_calls_do_no_harm_and_the_model_hears_why(make_agent, model, table, events):
    broken = [
        call("shell", command="ls"),
        Call("computer", '{"action": "left_click", '),
        Call("computer", "[1, 2]"),
        call("computer", action="left_click", coordinate=[9000, "up"]),
        call("game_macro", ops="click"),
    ]
    model.play(*broken, PICK, DONE)
    run = make_agent().run("Pick an apple")
    assert (run.ok, run.steps, table.clicked) == (True, 7, ["apple"])
    assert [event.result.is_error for event in of_type(events, ToolEnded)[:4]] == [True] * 4
    assert "Unknown tool name" in model.requests[1].text


def test_a_model_that_only_makes_malformed_calls_is_given_up_on(make_agent, model, table):
    model.play(then=lambda _: Call("computer", "{" * len(model.requests)))
    with pytest.raises(opnb.AgentFailed, match=r"cannot use the tools|repeated again and again"):
        make_agent().run("Pick an apple")
    assert not table.received


def test_a_call_that_a_halt_left_unanswered_never_runs(make_agent, model, table):
    agent = make_agent()
    model.play("Ready.", DONE)
    agent.run("Get ready")
    [session] = agent.conversation.sessions.values()
    session.history[-1].parts = [ToolCallPart(PICK.name, PICK.arguments, "left_over")]
    assert agent.run("Leave it").ok
    assert not table.clicked
    assert [each["role"] for each in model.requests[1].body["messages"][-3:]] == ["assistant", "tool", "user"]


def test_old_screenshots_leave_the_history(make_agent, model):
    model.play(*[SCREENSHOT] * (MOST_IMAGES + 2), DONE)
    make_agent().run("Keep looking")
    assert [request.images for request in model.requests] == [0, 1, 2, 3, 4, 5, 6, 2, 3, 3]


def test_a_refusal_is_a_clear_error_and_the_next_run_starts_clean(make_agent, model, monkeypatch):
    monkeypatch.setenv("OPNB_LOCAL_KEY", "lk-damson-7731")
    model.play(Reply("Wrong key lk-damson-7731", status=401), DONE)
    agent = make_agent()
    with pytest.raises(opnb.AgentFailed, match=r"HTTP 401.*Wrong key <OPNB_LOCAL_KEY>.*Check the key"):
        agent.run("Pick")
    assert agent.run("Again").ok


def test_a_server_that_is_down_is_a_clear_error(bot):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        agent = opnb.Agent("local", bot, base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
        with pytest.raises(opnb.AgentFailed, match="Check that its server is up"):
            agent.run("Hello")
