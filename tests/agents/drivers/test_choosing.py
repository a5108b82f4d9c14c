"""Finding drivers, and what becomes of a CLI that misbehaves. The CLIs here are scripts of the test's own."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from markdown_it import MarkdownIt
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import opnb
from opnb.agents.drivers import default_driver
from opnb.agents.drivers.api import conceal_keys
from tests.support.processes import alive
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[3]
INIT = '{"type":"system","subtype":"init","session_id":"s1","mcp_servers":[{"status":"connected"}]}'
STUBBORN = """trap '' TERM
(setsid sleep 300 & echo $! >{pids}.new)
echo $$ >>{pids}.new && mv {pids}.new {pids}
sleep 300"""


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.setenv("OPNB_AGENT_PATH", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))

    def fake(script, name="claude"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return fake


@pytest.fixture
def stubborn(fake, tmp_path):
    """A CLI that ignores SIGTERM and starts a daemon. Returns the function that waits for both."""
    pids = tmp_path / "pids"
    fake(STUBBORN.format(pids=pids))
    return lambda: eventually(pids.exists, 120) and [psutil.Process(int(n)) for n in pids.read_text().split()]


def test_with_no_driver_it_says_how_to_get_each(bot):
    said = " ".join(driver.advice for driver in opnb.available_drivers())
    ways = ["npm install -g @anthropic-ai/claude-code", "codex login", "ANTHROPIC_API_KEY", "OPNB_LOCAL_URL"]
    assert [way for way in ways if way not in said] == []
    for driver, way in zip(["claude", "codex", "anthropic:any", "local"], ways, strict=True):
        assert way in opnb.Agent(driver, bot).run("Hello", check=False).reason


def test_the_advice_works_when_pasted_into_a_cell(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pydantic_ai", None)
        advice = {each.name: each.advice for each in opnb.available_drivers()}
    blocks = (token for name in ("anthropic", "local") for token in MarkdownIt().parse(advice[name]))
    cells = [token.content for token in blocks if token.type == "code_block"]
    script = f"""
import getpass, IPython, opnb
getpass.getpass = lambda: "typed"
shell = IPython.InteractiveShell.instance()
for cell in {cells!r}:
    shell.run_cell(cell).raise_error()
    assert shell.user_ns["_exit_code"] == 0
print([each.account for each in opnb.available_drivers() if each.ready])"""
    # pip can only find that the packages are there already.
    environment = os.environ | {"PIP_NO_INDEX": "1", "PIP_DRY_RUN": "1", "IPYTHONDIR": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True, cwd=ROOT)
    assert "already satisfied: pydantic-ai-slim" in said
    assert said.endswith("['the API key in ANTHROPIC_API_KEY', 'your own server']\n")


def test_a_login_is_not_sent_to_a_gateway_that_was_given_a_key(fake, bot, tmp_path, monkeypatch):
    fake(f'case "$*" in *"auth status") echo {{}};; *) env >{tmp_path}/given;; esac')
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    for url, keeps_key in ("https://gateway.invalid", True), ("https://api.anthropic.com", False):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        opnb.Agent("claude", bot).run("Hello", check=False)
        assert ("ANTHROPIC_API_KEY" in (tmp_path / "given").read_text()) == keeps_key


def test_settings_that_cannot_be_read_are_named(fake, bot, tmp_path):
    fake("exit 0")
    (tmp_path / "settings.json").write_text('{"apiKeyHelper": ')
    assert "settings.json: cannot be read" in opnb.available_drivers()[0].advice
    assert "settings.json: cannot be read" in opnb.Agent("claude", bot).run("Hello", check=False).reason


def test_an_installed_cli_is_ready_once_it_is_logged_in(fake):
    fake("exit 1", "claude")
    fake('[ "$*" = "login status" ]', "codex")
    claude, codex, gemini, *_ = drivers = opnb.available_drivers()
    assert (claude.ready, codex.ready, gemini.ready, default_driver(drivers)) == (False, True, False, "codex")
    assert "is not logged in" in claude.advice


@pytest.mark.parametrize(
    ("driver", "options", "problem"),
    [
        ("claud", {}, "Did you mean 'claude'"),
        (None, {}, "A driver is a name"),
        ("claude", {"effort": "extreme"}, "no effort 'extreme'"),
        ("codex", {"model": "--yolo"}, "no model name"),
        ("gemini", {"base_url": "http://127.0.0.1:1"}, "its own login"),
        ("local", {"base_url": "127.0.0.1:8080"}, "base_url is an address"),
        ("claude", {"max_tokens": -1}, "max_tokens must be"),
        ("claude", {"stall_seconds": None}, "stall_seconds must be"),
    ],
)
def test_a_bad_argument_is_refused_at_once(driver, options, problem, bot):
    with pytest.raises(opnb.BadArgument, match=problem):
        opnb.Agent(driver, bot, **options)


@pytest.mark.parametrize(
    ("name", "script", "problem"),
    [
        (
            "claude",
            "echo nonsense; echo '[1]'; echo out of memory >&2; kill -9 $$",
            "status 137.*out of memory",
        ),
        ("claude", f"echo '{INIT}'", "status 0 before its turn was over"),
        ("claude", f"echo '{INIT.replace('connected', 'failed')}'; sleep 300", "did not connect to opnb's"),
        ("gemini", """echo '{"type":"message","role":"assistant","content":"Hi"}'""", "did not connect"),
    ],
)
def test_a_dead_or_toolless_cli_is_a_clear_error(name, script, problem, fake, bot):
    fake(script, name)
    with pytest.raises(opnb.AgentFailed, match=problem):
        opnb.Agent(name, bot).run("Hello")


def test_a_cli_is_given_no_secret_and_its_token_is_on_no_command_line(fake, bot, tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHARD_PIN", "k7-quince-41")
    fake(f'{{ env; cat; }} >{tmp_path}/given; {{ echo "$@"; cat mcp.json; }} >{tmp_path}/open')
    opnb.Agent("claude", bot, secrets=["orchard_pin"]).run("Type k7-quince-41", check=False)
    given = (tmp_path / "given").read_text()
    assert "Type <orchard_pin>" in given
    assert "quince" not in given
    assert given.partition("OPNB_TOKEN=")[2].split()[0] not in (tmp_path / "open").read_text()


def test_a_cli_keeps_its_key_when_voice_has_masked_the_same_one(fake, bot, tmp_path, monkeypatch):
    for name in "OPENAI_API_KEY", "CODEX_API_KEY":
        monkeypatch.setenv(name, "sk-shared-0451")
    conceal_keys()
    fake(f"{{ env; cat; }} >{tmp_path}/given")
    opnb.Agent("claude", bot).run("Write to ada@example.com", check=False)
    given = (tmp_path / "given").read_text()
    assert ("CODEX_API_KEY=sk-shared-0451" in given, "OPENAI_API_KEY" in given) == (True, False)
    assert "never type it" in given.partition("ada\\@example.com")[2]


def test_a_given_model_does_not_pass_for_its_vendor(bot):
    model = OpenAIChatModel("mine", provider=OpenAIProvider("http://127.0.0.1:1/v1", api_key="none"))
    agent = opnb.Agent(model, bot)
    with pytest.raises(opnb.BadArgument, match="no driver"):
        opnb.Task("Look", "Look", driver=agent.driver, model=agent.model).save()


def test_a_stubborn_cli_leaves_no_process(stubborn, bot):
    agent = opnb.Agent("claude", bot)
    run = agent.start("Hello")
    processes = stubborn()
    agent.stall_seconds = 0.1
    assert "has stalled" in run.wait(check=False).reason
    assert not list(filter(alive, processes))


def test_no_process_outlives_a_killed_kernel(stubborn):
    script = (
        "import opnb; from tests.support.tabletop import Tabletop\n"
        "opnb.Agent('claude', opnb.Controller(Tabletop())).run('Hello')"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as kernel:
        try:
            processes = [*stubborn(), *psutil.Process(kernel.pid).children(recursive=True)]
            folder = Path(processes[0].cwd())
        finally:
            kernel.kill()
    eventually(lambda: not list(filter(alive, processes)))
    assert not folder.exists()
