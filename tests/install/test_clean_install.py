"""opnb as a stranger gets it: in an empty environment, far from the checkout and its development tools."""

import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from opnb.install.tutorials import QUICKSTART
from tests.support.cockpit import CockpitView
from tests.support.lab import TIMEOUT, LabServer, Notebook, drive

OWN_FILES = {
    "notebooks/02-sprites.ipynb": b"mine",
    "notebooks/bots/mines.py": b"",
    "maps/lichess/a.txt": b"a",
}


class FirstPage(Notebook):
    """Wherever the server's bare address leads."""

    def load(self):
        self.page.goto(f"{self.server.url}/?token={self.server.token}")
        self.wait_for_kernel("idle")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def tutorials(repository):
    return [name for name in repository.files if name.startswith(("docs/", "maps/", "notebooks/"))]


def test_the_wheel_holds_every_source_file_and_nothing_else(repository, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {name for name in repository.files if name.startswith("opnb/")}
    extension = ["share/jupyter/labextensions/opnb/package.json"]
    extension += ["share/jupyter/labextensions/opnb/static/remoteEntry.js"]
    extension += ["etc/jupyter/jupyter_server_config.d/opnb.json"]
    shared = {f"opnb-0.1.0.data/data/{name}" for name in extension}
    assert packed == sources | shared | {f"opnb/shipped/{name}" for name in tutorials(repository)}
    assert {Path(name).suffix for name in packed} >= {".js", ".css", ".html", ".ipynb"}


@pytest.fixture(params=["wheel", "git"])
def environment(request, repository, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Nothing there has bytecode yet, so each first import is several times slower.
    monkeypatch.setattr("tests.support.lab.TIMEOUT", 4 * TIMEOUT)
    source = (
        request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{repository.folder.as_uri()}"
    )
    repository.install(source, tmp_path / "environment")
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment")


# The first run on a machine downloads every dependency.
@pytest.mark.timeout(900)
def test_opnb_lab_lays_out_the_tutorials_and_the_quickstart_runs(repository, environment, tmp_path):
    folder = tmp_path / "notebooks"
    for name, content in OWN_FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    # A map is whole or absent: no shipped file joins a folder that the user already has.
    added = [name for name in tutorials(repository) if not name.startswith("maps/lichess/")]
    expected = {name: (repository.folder / name).read_bytes() for name in added} | OWN_FILES

    command = [environment / "bin" / "opnb", "lab", "--"]
    with closing(LabServer(tmp_path, command)) as server, drive(server) as lab:
        assert contents(folder) == expected
        cells = nbformat.read(folder / QUICKSTART, as_version=4).cells
        first, *others = [index for index, cell in enumerate(cells) if cell.cell_type == "code"]
        notebook = lab.visit(folder / QUICKSTART, FirstPage)
        notebook.run(first)
        view = CockpitView(notebook, first)
        view.show()
        view.wait_for("Live")
        assert Path(notebook.value("opnb.__file__")).is_relative_to(environment)

        # The same game on a faster clock, to spare the test its walks.
        notebook.value("screen.goto(opnb.demo_url(speed=10))")
        notebook.run(*others)
        notebook.until("screen.evaluate('grove.state()')['bank']['log'] >= 6")
        view.show()
        view.button("STOP").click()
        notebook.until("forever.status == 'stopped'")
        view.button("Studio").click()
        expect(notebook.page.locator(".st-studio")).to_contain_text("tree")
        assert (folder / "maps/my-grove/map.yaml").exists()
        assert notebook.page.evaluate("jupyterapp.isPluginActivated('opnb:stop')")
        assert not notebook.script_errors
