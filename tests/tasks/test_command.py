import json
import signal
import subprocess
import sys
import time

import pytest

from opnb import Macro, Plan, Task, history
from opnb.cli import main
from opnb.history import tasks as rows
from opnb.history.database import writing
from opnb.macro import expect, param, stable, visible, wait
from tests.support.waiting import eventually


@pytest.fixture
def opnb(capsys):
    def run(*words, code=0):
        assert main(["tasks", *map(str, words)]) == code
        return "".join(capsys.readouterr())

    return run


def test_a_task_from_its_saving_to_its_deletion(opnb, opened, tmp_path):
    assert "no tasks yet" in opnb()
    path = Macro(wait(param("seconds", 0))).save(tmp_path / "rest.json")
    assert "next at" in opnb("add", "A rest", "--macro", path, "--schedule", "0 9 * * *")
    assert "(paused)" in opnb("pause", "a rest")
    assert "0 9 * * * (paused)" in opnb("list")
    assert "next at" in opnb("unpause", "a-rest")
    assert "by hand" in opnb("edit", "a-rest", "--schedule", "", "--name", "Nap")
    assert json.loads(opnb("show", "nap"))["variables"] == ["seconds"]
    assert "Nap done" in opnb("run", "nap", "--var", "seconds=0.01")
    [run] = json.loads(opnb("history", "nap", "--json"))
    assert "0.01" in opnb("trace", run["id"], "--html", tmp_path / "trace.html")
    assert (tmp_path / "trace.html").exists()
    opnb("export", tmp_path / "all.json")
    assert "--yes" in opnb("delete", "nap", code=1)
    opnb("delete", "nap", "--yes")
    assert run["id"] in opnb("history", "a-rest")
    assert "--trust" in opnb("import", tmp_path / "all.json", code=1)
    assert "Imported 1 new task." in opnb("import", tmp_path / "all.json", "--trust")


def test_edit_clears_settings_and_takes_back_grants(opnb):
    Task("Rest", wait(0), size=(800, 600), max_steps=5, max_seconds=9).save()
    opnb("edit", "rest", "--size", "", "--max-steps", "", "--max-seconds", "")
    assert Task.load("rest").to_data() == Task("Rest", wait(0)).to_data()
    Task("Buy", Plan({"steps": [{"action": "wait", "ms": 1}]}), allow_risky_actions=True).save()
    opnb("edit", "buy", "--no-allow-risky-actions")
    assert not Task.load("buy").allow_risky_actions


def test_the_exit_code_tells_the_truth(opnb, opened):
    Task("Absent", expect(visible("tree") & stable()), map="grove").save()
    Task("Ask \x1b[2J", "Find {{plant}}").save()
    assert "failed" in opnb("run", "absent", code=1)
    assert "Did you mean 'absent'" in opnb("run", "absnet", code=1)
    assert "--var" in opnb("run", "ask-2j", code=1)
    assert "names no driver" in opnb("run", "ask-2j", "--var", "plant=kale", code=1)
    assert "\x1b" not in opnb("list") + opnb("history")


def test_serve_fires_a_due_task_and_ends_it_on_sigterm(site):
    task = Task("Watch", wait(600), url=site.page("Hello", path="/watched"), schedule="* * * * *").save()
    with writing() as db:
        rows.check_off(db, task.id, time.time() - 60)
    command = [sys.executable, "-m", "opnb", "tasks", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            eventually(lambda: "/watched" in site.asked, timeout=120)
        finally:
            server.send_signal(signal.SIGTERM)
        assert "Watch interrupted: The scheduler was shut down." in server.stdout.read()
    assert server.returncode == 0
    assert list(history().status).count("interrupted") == 1
