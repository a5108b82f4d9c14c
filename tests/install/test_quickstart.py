"""The quickstart on whichever system this is, with its real browser and no Tesseract to be found."""

import os
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from opnb.install.tutorials import QUICKSTART, lay_out
from opnb.surfaces.browser.executable import find_chromium

# What a launcher script, such as Debian's for Chromium, may call.
SHELL_TOOLS = "awk basename cat dirname getconf grep id readlink sed tr uname which"


def test_the_quickstart_needs_only_pip_and_a_browser(tmp_path, monkeypatch, full):
    if not full:
        pytest.skip("only with --full: test_notebooks.py runs the quickstart every time")
    monkeypatch.setenv("OPNB_CHROMIUM", str(find_chromium()))
    (tools := tmp_path / "tools").mkdir()
    for tool in filter(None, map(shutil.which, SHELL_TOOLS.split() if os.name == "posix" else ())):
        (tools / Path(tool).name).symlink_to(tool)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [tools, Path(sys.executable).parent])))
    assert not shutil.which("tesseract")
    lay_out(tmp_path)
    notebook = nbformat.read(tmp_path / QUICKSTART, as_version=4)
    # The same game on a faster clock.
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first.source = first.source.replace("demo_url()", "demo_url(speed=10)")
    logs = "print(screen.evaluate('grove.state().gathered.log'))"
    notebook.cells.append(nbformat.v4.new_code_cell(logs))
    NotebookClient(notebook, timeout=200, kernel_name="python3").execute(cwd=tmp_path / QUICKSTART.parent)
    assert int(notebook.cells[-1].outputs[0].text) >= 6
