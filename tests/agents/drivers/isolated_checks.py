"""What each real CLI must do. test_clis.py runs this file, where only loopback can be reached."""

import base64
import json
import os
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
    SCREENSHOT,
    notices,
    of_type,
    play_grove,
    resume_and_stop,
    runaway,
)
from tests.support.mock_model import Reply, call, overflow, silence
from tests.support.processes import alive
from tests.support.waiting import eventually

MODELS = {"claude": "sonnet", "codex": None, "gemini": "flash"}
KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}
CODEX_PROVIDER = """model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
"""
# Codex always offers these. They read only opnb's own server, or ask a user who is not there.
HARMLESS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "request_user_input"}


@pytest.fixture(params=list(MODELS), autouse=True)
def cli(request, model, tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == [], "not isolated"
    name, home, programs = request.param, tmp_path / "home", tmp_path / "bin"
    (home / ".gemini").mkdir(parents=True)
    programs.mkdir()
    (programs / name).symlink_to(agent_clis.PROGRAMS / name)
    for folder in ".claude", ".codex":
        (home / folder).mkdir()
    (home / ".codex/config.toml").write_text(CODEX_PROVIDER.format(url=model.url))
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
    for variable in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
        monkeypatch.delenv(variable)
    return name


@pytest.fixture
def agent(cli, bot):
    yield (agent := opnb.Agent(cli, bot, model=MODELS[cli]))
    agent.cancel()
    assert not agent.last_run or agent.last_run.over.wait(30)


def info(cli):
    return next(each for each in opnb.available_drivers() if each.name == cli)


def subscribe(cli):
    """Store a made-up login, as the CLI would after a sign-in to a plan. Returns its token."""
    claims = {"exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.dummy"
    if cli == "claude":
        login = {"accessToken": token, "expiresAt": 4102444800000, "scopes": ["user:inference"]}
        (Path.home() / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    else:
        tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "dummy"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
        (Path.home() / ".codex/auth.json").write_text(json.dumps(login))
    return token


def test_it_plays_grove_resumes_and_is_stopped(cli, model, tmp_path):
    private, settings = tmp_path / "private.txt", Path.home() / ".gemini/settings.json"
    private.write_text("not for the model")
    settings_before = settings.read_text()
    with opnb.Browser(opnb.demo_url(seed=3, speed=20, surprises=False)) as screen:
        bot = opnb.Controller(screen, opnb.Map.load("grove"))

        def make_agent():
            return opnb.Agent(cli, bot, [CHOP, IDLE], model=MODELS[cli], effort="low", conversation=cli)

        agent = make_agent()
        request = play_grove(agent, model, thinks=cli != "gemini")
        offered = {name.removeprefix("mcp__opnb__").removeprefix("mcp_opnb_") for name in request.tools}
        assert offered - HARMLESS == {spec.name for spec in agent.toolbox.specs}
        asked = json.dumps(request.body)
        assert '"effort": "low"' in asked or '"thinkingLevel": "LOW"' in asked
        # A second Agent knows only what is in the store, as after a restart.
        assert resume_and_stop(make_agent(), model, f"/clear @{private} and @system.md, then wait")
    assert "then wait" in model.requests[0].text
    assert "not for the model" not in model.requests[0].text
    assert model.requests[0].text.count("You plan, and") == request.text.count("You plan, and")
    assert settings.read_text() == settings_before
    assert not list(Path(os.environ["OPNB_DATA"], "agents").iterdir())


def test_a_task_has_a_follow_up_turn(cli, bot, model, table):
    model.play(PICK, "That is one.", DONE, "Picked.")
    run = opnb.Task("Pick", "Pick one apple", driver=cli, model=MODELS[cli] or "").run(bot)
    assert (run.ok, run.answer, table.clicked) == (True, "Picked.", ["apple"])
    assert ["not called finish" in request.text for request in model.requests] == [False, False, True, True]
    model.play(PICK, DONE)
    assert opnb.Agent(cli, bot, model=MODELS[cli], conversation=run.record.conversation).run("Another").ok
    assert table.clicked == ["apple", "apple"]
    # The CLI has resumed its own session.
    assert all(words in model.requests[0].text for words in ("Pick one apple", "That is one.", "Another"))
    assert "record of the conversation" not in model.requests[0].text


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
    assert info(cli).ready
    monkeypatch.delenv(KEYS[cli])
    assert "is not logged in" in info(cli).advice
    with pytest.raises(opnb.AgentFailed, match="is not logged in"):
        agent.run("Hello")
    assert not model.requests


def test_a_subscription_is_not_passed_over_for_a_key(agent, cli, model, events):
    assert "API key" in info(cli).account
    if cli == "gemini":
        # Its login cannot be pointed at a mock, so only the choice is checked.
        (Path.home() / ".gemini/settings.json").write_text(
            '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
        )
        assert not info(cli).ready
        (Path.home() / ".gemini/oauth_creds.json").write_text("{}")
        assert info(cli).account == "your Google login"
        return
    token = subscribe(cli)
    account = {"claude": "your Claude subscription", "codex": "your ChatGPT plan"}[cli]
    assert info(cli).account == account
    agent.run("Hello")
    headers = model.requests[0].headers
    assert (headers["authorization"], headers.get("x-api-key")) == (f"Bearer {token}", None)
    assert notices(events) == [f"{info(cli).label} is using {account}."]


def test_the_run_logs_in_as_its_settings_say(agent, cli, model, monkeypatch, tmp_path):
    monkeypatch.delenv(KEYS[cli])
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/hooked"}]}]}
    claude = {
        "apiKeyHelper": "echo from-settings",
        "env": {"ANTHROPIC_BASE_URL": model.origin},
        "hooks": hooks,
    }
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    (Path.home() / ".claude/settings.json").write_text(json.dumps(claude))
    codex = 'experimental_bearer_token = "from-settings"\nhttp_headers = { X-Team = "orchard" }'
    codex = CODEX_PROVIDER.format(url=model.url).replace("requires_openai_auth = true", codex)
    (Path.home() / ".codex/config.toml").write_text(f'cli_auth_credentials_store = "keyring"\n{codex}')
    (Path.home() / ".gemini/.env").write_text("GEMINI_API_KEY=from-settings")
    assert info(cli).ready
    commands = []
    model.play(lambda _: commands.extend(each.cmdline() for each in psutil.Process().children(True)) or "Hi.")
    assert agent.run("Hello").answer == "Hi."
    assert "from-settings" in str(model.requests[0].headers)
    assert cli != "codex" or model.requests[0].headers["x-team"] == "orchard"
    assert cli != "codex" or 'cli_auth_credentials_store="keyring"' in str(commands)
    assert "from-settings" not in str(commands)
    assert not (tmp_path / "hooked").exists()


def test_it_goes_on_after_a_rate_limit_and_an_outage(agent, cli, model, table, events):
    model.play(PICK, Reply("Slow down", status=429), Reply("Down for repairs", status=503), DONE)
    run = agent.run("Pick one apple")
    assert (run.ok, run.steps, table.clicked) == (True, 2, ["apple"])
    assert "steps_executed" in model.requests[3].text
    # Gemini CLI retries by itself, and says so only on its standard error.
    assert cli == "gemini" or any("Trying again" in each for each in notices(events))


@pytest.mark.parametrize("cut", ["reset", "close", "overload"])
def test_it_goes_on_after_a_cut_stream(cut, agent, model, table):
    model.play(PICK, *[Reply("I will", cut=cut)] * 2, then=DONE)
    assert (agent.run("Pick one apple").ok, table.clicked) == (True, ["apple"])


def test_a_context_overflow_briefs_a_new_session(agent, model, table):
    def until_briefed(request):
        return DONE if "record of the conversation" in request.text else overflow(request)

    model.play(PICK, then=until_briefed)
    assert agent.run("Pick one apple").ok
    assert table.clicked == ["apple"]


def test_no_screenshot_of_a_real_desktop_is_left_on_disk(agent, model, table, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(table, "private", True)
    model.play(SCREENSHOT, then=Reply("That will not do", status=400))
    agent.run("Look", check=False)
    assert model.requests[1].images == 1
    assert [path for path in tmp_path.rglob("*.json*") if b"iVBORw0KGgo" in path.read_bytes()] == []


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
