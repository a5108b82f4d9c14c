"""A surface that is defined outside the package works wherever a built-in one does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import opnb
from opnb import BadArgument, BadFile, Controller, Task
from opnb.macro import click
from opnb.tasks import export_tasks, import_tasks
from tests.extending.lamp import Lamp
from tests.support.data_folder import data  # noqa: F401
from tests.support.fake_view import FakeView, Refused
from tests.support.site import Site

SWITCH = opnb.Macro(click((5, 5)))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "lamp.log"


@pytest.fixture
def bot(log):
    with Lamp(str(log), 200) as lamp:
        yield Controller(lamp)


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "opnb", *map(str, words)],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )


def test_a_saved_task_opens_its_own_or_uses_a_matching_one(bot, log):
    Task.on(bot, "Switch", SWITCH).save()
    task = Task.load("Switch")
    assert task.surface == {"kind": "lamp", "log": str(log), "brightness": 200}
    task.run()
    assert not bot.surface.on
    task.run(bot)
    assert bot.surface.on
    task.edit(surface=task.surface | {"brightness": 9}).run(bot)
    assert (bot.surface.on, log.read_text().split()) == (True, ["200", "200", "9"])


def test_a_surface_that_cannot_be_described_is_refused(bot, log, monkeypatch):
    class Inherits(Lamp):
        pass

    with Inherits(str(log), 1) as inherits, opnb.Replay([bot.surface.frame()]) as replay:
        for surface in inherits, replay:
            with pytest.raises(BadArgument, match="cannot be described"):
                Task.on(Controller(surface), "Switch", SWITCH)
    monkeypatch.setenv("LAMP_KEY", "fil4ment-key")
    for value, problem in (object(), "JSON data"), (opnb.Secret("LAMP_KEY").reveal(), "holds a secret"):
        bot.surface.log = value
        with pytest.raises(BadArgument, match=problem):
            Task.on(bot, "Switch", SWITCH)
    with pytest.raises(BadArgument, match="Did you mean 'lamp'"):
        Task("Switch", SWITCH, surface="lamb").save()
    with pytest.raises(BadArgument, match="one surface"):
        Task("Switch", SWITCH, surface="lamp", url="grove")


def test_only_a_trusted_file_may_name_a_surface(bot, tmp_path):
    file = export_tasks(tmp_path / "tasks.json", [Task.on(bot, "Look", "Look around")])
    with pytest.raises(BadFile, match="surface: A file cannot grant"):
        import_tasks(file)
    assert import_tasks(file, trust=True)[0].surface["brightness"] == 200


def test_built_in_kinds_use_the_same_point():
    assert Task("Shell", SWITCH, surface={"kind": "sandbox", "command": "xterm -e sh"}).to_data() == (
        Task("Shell", SWITCH, sandbox="xterm -e sh").to_data()
    )
    site = Site()
    with opnb.Browser(site.page(""), size=(320, 240), scale=2, webrtc=True) as browser:
        task = Task.on(Controller(browser), "Call", SWITCH)
        assert (task.url, task.size, task.surface) == (
            browser.url,
            (320, 240),
            {"kind": "browser", "webrtc": True},
        )
        with opnb.Browser.from_data(browser.to_data()) as second:
            assert second.to_data() == browser.to_data()
    assert task.run().ok
    site.close()


def test_a_sweep_takes_a_class_that_its_workers_cannot_import(log):
    class Torch(Lamp):
        kind = "torch"

    tasks = [
        Task("Switch", SWITCH, surface={"kind": "torch", "log": str(log), "brightness": n}) for n in (1, 2)
    ]
    assert opnb.sweep(Task.run, tasks, workers=1).ok.all()
    assert log.read_text().split() == ["1", "2"]


def test_the_command_line_runs_it_once_it_is_imported(log, tmp_path):
    SWITCH.save(macro := tmp_path / "switch.json")
    surface = json.dumps({"kind": "lamp", "log": str(log), "brightness": 7})
    assert command("run", macro, "--surface", surface, "--import", "lamp").returncode == 0
    Task("Switch", SWITCH, surface=surface).save()
    refused = command("tasks", "run", "Switch")
    assert refused.returncode == 1
    assert "--import MODULE" in refused.stdout + refused.stderr
    assert command("--import", "lamp", "tasks", "run", "Switch").returncode == 0
    assert log.read_text().split() == ["7", "7"]


def test_the_cockpit_lists_it_and_writes_its_python(bot, log):
    cockpit = opnb.Cockpit(bot)
    view = FakeView(cockpit.link)
    assert {"kind": "lamp", "fields": ["log", "brightness"]} in view.shared("picker")["kinds"]
    with pytest.raises(Refused, match="brightness is a number"):
        view.request("picker.open", kind="lamp", values=[str(log), "dim"])
    view.request("picker.open", kind="lamp", values=[str(log), "30"])
    with bot.surface as opened:
        assert opened.brightness == 30
        exec(view.shared("python", lambda lines: "Lamp(" in lines), {"bot": bot})
        with bot.surface as again:
            assert (again is opened, again.to_data()) == (False, opened.to_data())
    cockpit.close()
