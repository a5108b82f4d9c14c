"""What each real CLI must do. test_clis.py runs this file, where only loopback can be reached."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import opnb
from opnb.agents.events import Metered
from tests.support import agent_clis
from tests.support.agent_scripts import (
    CHOP,
    DONE,
    IDLE,
    LINGER,
    PICK,
    of_type,
    play_grove,
    resume_and_stop,
    runaway,
)
from tests.support.mock_model import Reply, call, silence
from tests.support.processes import alive
from tests.support.waiting import eventually

MODELS = {"claude": "sonnet", "codex": None, "gemini": "flash"}
KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}
# Codex always offers these. They read only opnb's own server, or ask a user who is not there.
HARMLESS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "request_user_input"}


@pytest.fixture(params=list(MODELS), autouse=True)
def cli(request, model, tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == [], "not isolated"
    name, home, programs = request.param, tmp_path / "home", tmp_path / "bin"
    (home / ".gemini").mkdir(parents=True)
    programs.mkdir()
    real = shlex.quote(str(agent_clis.PROGRAMS / name))
    if name == "codex":
        # opnb has Codex ignore its user's settings, so the mock's address must be on the command line.
        provider = (
            f'model_providers.mock={{name="mock",base_url="{model.url}",env_key="CODEX_API_KEY",'
            'wire_api="responses",request_max_retries=0,stream_max_retries=0}'
        )
        options = shlex.join(["-c", 'model_provider="mock"', "-c", provider])
        real = f'[ "$1" = exec ] && set -- "$@" {options}\nexec {real}'
    else:
        real = f"exec {real}"
    (programs / name).write_text(f'#!/bin/sh\n{real} "$@"\n')
    (programs / name).chmod(0o755)
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    (home / ".gemini/settings.json").write_text(json.dumps(gemini))
    variables = {
        "HOME": home,
        "OPNB_AGENT_PATH": programs,
        KEYS[name]: "dummy",
        "ANTHROPIC_BASE_URL": model.origin,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
        "CLAUDE_CODE_MAX_RETRIES": 1,
        "GOOGLE_GEMINI_BASE_URL": model.origin,
    }
    for variable, value in variables.items():
        monkeypatch.setenv(variable, str(value))
    return name


@pytest.fixture
def agent(cli, bot):
    yield (agent := opnb.Agent(cli, bot, model=MODELS[cli]))
    agent.cancel()
    assert not agent.last_run or agent.last_run.over.wait(30)


def test_it_plays_grove_resumes_and_is_stopped(cli, model, tmp_path):
    private, settings = tmp_path / "private.txt", Path.home() / ".gemini/settings.json"
    private.write_text("not for the model")
    settings_before = settings.read_text()
    with opnb.Browser(opnb.demo_url(seed=3, speed=20, surprises=False)) as screen:
        bot = opnb.Controller(screen, opnb.Map.load("grove"))

        def hire():
            return opnb.Agent(cli, bot, [CHOP, IDLE], model=MODELS[cli], effort="low", conversation=cli)

        agent = hire()
        request = play_grove(agent, model, thinks=cli != "gemini")
        offered = {name.removeprefix("mcp__opnb__").removeprefix("mcp_opnb_") for name in request.tools}
        assert offered - HARMLESS == {spec.name for spec in agent.toolbox.specs}
        asked = json.dumps(request.body)
        assert '"effort": "low"' in asked or '"thinkingLevel": "LOW"' in asked
        # A second Agent knows only what is in the store, as after a restart.
        assert resume_and_stop(hire(), model, f"/clear @{private} and @system.md, then wait")
    assert "then wait" in model.requests[0].text
    assert "not for the model" not in model.requests[0].text
    assert model.requests[0].text.count("You plan, and") == request.text.count("You plan, and")
    assert settings.read_text() == settings_before
    assert not list(Path(os.environ["OPNB_DATA"], "agents").iterdir())


def test_it_is_steered_and_hands_off(agent, model, bot, table):
    model.play(LINGER, call("take_control", reason="Log in"), "Over to you.", PICK, DONE)
    run = agent.start("Wait for the popup")
    eventually(lambda: bot.active_run or run.done, 120)
    agent.send("Ask me instead")
    eventually(lambda: run.answer == "Over to you." or run.done, 120)
    assert agent.handoff == "Log in"
    agent.finish_up("I am in")
    assert run.wait().ok
    assert table.clicked == ["apple"]
    assert all(words in model.requests[-1].text for words in ("the popup", "Ask me instead", "I am in"))


def test_the_token_budget_ends_its_runaway(agent, model, events):
    agent.max_tokens, typing = 20_000, runaway()
    model.play(then=lambda request: Reply(typing(request), tokens=(5_000, 10)))
    run = agent.run("Type for ever", check=False)
    assert (run.status, run.reason) == ("budget", "The token budget of 20,000 ran out.")
    assert 2 <= run.steps <= 10
    assert of_type(events, Metered)[-1].estimated == (agent.driver != "claude")


def test_a_lost_session_and_a_refusal_are_survived(agent, model):
    model.play("Noted.")
    agent.run("Remember the plums")
    agent.conversation.sessions[agent.driver].id = "0b0e5f0c-1111-4222-8333-444455556666"
    model.play(then=Reply("That will not do", status=400))
    with pytest.raises(opnb.AgentFailed, match="That will not do"):
        agent.run("And the pears")
    assert "Remember the plums" in model.requests[0].text
    model.play("Both.")
    assert agent.run("Which fruit?").answer == "Both."


def test_it_says_how_to_log_in(agent, cli, model, monkeypatch):
    def info():
        return next(each for each in opnb.available_drivers() if each.name == cli)

    assert info().ready
    monkeypatch.delenv(KEYS[cli])
    (Path.home() / ".gemini/settings.json").unlink()
    monkeypatch.delenv("GOOGLE_GEMINI_BASE_URL")
    assert "is not logged in" in info().advice
    with pytest.raises(opnb.AgentFailed, match="is not logged in"):
        agent.run("Hello")
    assert not model.requests


def test_it_dies_with_a_killed_kernel(cli, model):
    model.play(silence())
    script = (
        "import opnb; from tests.support.tabletop import Tabletop\n"
        f"opnb.Agent({cli!r}, opnb.Controller(Tabletop()), model={MODELS[cli]!r}).run('Hello')"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as kernel:
        try:
            eventually(lambda: model.requests, 120)
            processes = psutil.Process(kernel.pid).children(recursive=True)
        finally:
            kernel.kill()
    assert len(processes) >= 2
    eventually(lambda: not list(filter(alive, processes)))
