"""One macro of captions alone drives real JupyterLab in any theme and zoom. The disk is the verdict."""

import json

import pytest

import opnb
from opnb.macro import click, press, text, type_text, wait
from tests.support.lab import TIMEOUT, LabServer


def caption(phrase):
    return text(phrase, exact=True)


LONG_WAIT = {"timeout": TIMEOUT}
MAKE_A_FOLDER_AND_A_FILE = opnb.Macro(
    wait(caption("Launcher"), **LONG_WAIT),
    click(caption("readme.md"), button="right", **LONG_WAIT),
    click(text("New Folder"), verify=text("Untitled"), **LONG_WAIT),
    type_text("reports"),
    press("enter", verify=~text("Untitled"), **LONG_WAIT),
    click(caption("reports"), clicks=2, verify=~text("readme.md"), **LONG_WAIT),
    click(text("File"), **LONG_WAIT),
    click(caption("New"), **LONG_WAIT),
    click(text("Markdown File"), near=caption("New"), verify=text("untitled.md"), **LONG_WAIT),
)


def pytest_generate_tests(metafunc):
    cases = [(theme, zoom) for theme in ("Dark", "Light") for zoom in (0.8, 1, 1.25)]
    metafunc.parametrize(("theme", "zoom"), cases if metafunc.config.getoption("--full") else cases[:1])


@pytest.fixture
def server(tmp_path, theme):
    themes = tmp_path / "config/lab/user-settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings"
    themes.parent.mkdir(parents=True)
    themes.write_text(json.dumps({"theme": f"JupyterLab {theme}"}))
    yield (server := LabServer(tmp_path))
    server.close()


def test_a_folder_and_a_file_are_made(server, theme, zoom):
    (server.root / "readme.md").touch()
    with opnb.Browser() as screen:
        screen.zoom = zoom
        screen.goto(f"{server.url}/lab?token={server.token}")
        run = opnb.Controller(screen).run(MAKE_A_FOLDER_AND_A_FILE, check=False)
        assert run.ok, run.reason
        assert screen.evaluate("document.body.dataset.jpThemeName") == f"JupyterLab {theme}"
        assert screen.frame().scale == pytest.approx(zoom)
    made = {path.relative_to(server.root).as_posix() for path in server.root.rglob("*")}
    assert {path for path in made if "checkpoint" not in path} == {
        "readme.md",
        "reports",
        "reports/untitled.md",
    }
