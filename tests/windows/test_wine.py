"""The Windows lane: real Windows Python under Wine, with only the packages that Windows resolves."""

import re
import secrets
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.lab import drive
from tests.support.wine import POSSIBLE, windows

pytestmark = pytest.mark.skipif(not POSSIBLE, reason="Windows Python needs an x64 processor")

SLICE = [
    "tests/windows/install_checks.py",
    "tests/windows/test_processes.py",
    "tests/windows/desktop_checks.py",
]
COCKPIT = """\
import opnb
from opnb.macro import click, repeat

bot = opnb.Controller(opnb.Desktop(), opnb.Map())
opnb.Cockpit(bot)"""


@pytest.fixture(scope="module")
def machine():
    with windows() as machine:
        yield machine


def assert_passes(machine, *arguments):
    with machine.python("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *arguments) as pytest_:
        output = pytest_.stdout.read().decode(errors="replace")
        assert pytest_.wait() == 0, output
    assert re.search(r"\d+ passed", output), output


@pytest.mark.timeout(1800)
def test_the_checks_pass_on_windows(machine, full):
    assert_passes(machine, *SLICE, *([] if full else ["-k", "not TestContract"]))
    if full:
        assert_passes(machine, "tests", "--quick")


def test_stop_ends_a_busy_cell_in_the_cockpit(machine, full):
    if not full:
        pytest.skip("only with --full: Jupyter is slow to start under Wine")
    token, options = secrets.token_hex(16), ["--no-browser", "--ip=127.0.0.1", "--port=0"]
    options += ["--expose-app-in-browser", f"--IdentityProvider.token={token}"]
    with machine.python("-m", "opnb", "lab", "--dir", r"C:\bots", "--", *options) as jupyter:
        said = ""
        while not (address := re.search(r"http://127\.0\.0\.1:[1-9]\d*", said)):
            said += (line := jupyter.stdout.readline().decode(errors="replace"))
            assert line, said
        with drive(SimpleNamespace(url=address[0], token=token, root=machine.drive / "bots")) as lab:
            notebook = lab.open(COCKPIT, "bot.run(repeat(click((50, 300)), times=10**6))", "bot.surface.held")
            notebook.run(0)
            view = CockpitView(notebook)
            view.button("Continue").click()
            view.root.get_by_label("I understand").check()
            view.button("Allow").click()
            view.wait_for("Live")
            notebook.start(1)
            expect(view.rows.first).to_be_visible()
            view.button("STOP").click()
            assert "Stopped" in notebook.finish(1)
            assert notebook.run(2) == "[]"
            assert not notebook.script_errors
