"""The recipe in docs/browser-use.md, as it is printed, with the real browser-use and a scripted model."""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import opnb
from tests.support.json_endpoint import json_endpoint
from tests.support.ports import reserved_port
from tests.support.site import Site

RECIPE = (Path(__file__).parents[3] / "docs" / "browser-use.md").read_text(encoding="utf-8")
ENVIRONMENT = Path(sys.prefix, "browser-use")


@pytest.fixture
def browse(full, monkeypatch, tmp_path):
    if not full:
        pytest.skip("runs with --full")
    if not (ENVIRONMENT / "bin" / "browser-use").exists():
        # Some of browser-use's pins have no wheels for Python 3.15.
        venv = [sys.executable, "-m", "uv", "venv", "--clear", "--python", ">=3.11,<3.15", ENVIRONMENT]
        subprocess.run(venv, check=True)
        pip = [sys.executable, "-m", "pip", "--python", ENVIRONMENT / "bin" / "python", "install", "--quiet"]
        subprocess.run([*pip, "--no-compile", re.search(r"browser-use==\S+", RECIPE)[0]], check=True)
    script, cell, _ = re.findall(r"```python\n(.*?)```", RECIPE, re.DOTALL)
    Path("browser-use-env").symlink_to(ENVIRONMENT)
    Path("browse.py").write_text(script)
    monkeypatch.setenv("BROWSER_USE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    exec(cell, names := {"opnb": opnb})
    return names["browse"]


def completion(action):
    content = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}
    message = {"role": "assistant", "content": json.dumps(content)}
    return {
        "id": "c",
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
    }


@pytest.mark.timeout(900)
def test_it_works_the_page_inside_the_network_guard_and_ends_on_stop(browse, site, monkeypatch):
    home = site.page(
        "<button onclick='localStorage.presses = +(localStorage.presses ?? 0) + 1'>Water</button>"
    )

    def press(request):
        return {
            "click": {"index": int(re.findall(r"\[(\d+)\]<button", json.dumps(request["messages"][-1]))[-1])}
        }

    def answer(request):
        line = script.pop(0)
        return completion(line(request) if callable(line) else line)

    with (
        reserved_port() as port,
        opnb.Browser(home, debug_port=port) as screen,
        json_endpoint(answer) as url,
        closing(Site()) as private,
    ):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        bot, events = opnb.Controller(screen), []
        bot.events.subscribe(events.append)
        hidden = {"navigate": {"url": private.page("<title>Inside</title>")}}
        script = [press, hidden, {"done": {"text": "Watered.", "success": True}}]
        assert browse(bot, port, "mock", "Water it") == "Watered."
        assert "blocked" in [getattr(event, "kind", None) for event in events]
        assert screen.evaluate("[location.href, localStorage.presses, innerWidth]") == [home, "1", 1280]

        script = [lambda request: bot.stop() or press(request)]
        with pytest.raises(opnb.Stopped):
            browse(bot, port, "mock", "Water it")
        assert screen.evaluate("localStorage.presses") == "1"
