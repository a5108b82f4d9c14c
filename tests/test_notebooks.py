"""Every tutorial runs to its end: under Run All in real JupyterLab, or more quickly under nbclient."""

import shutil
from contextlib import closing
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.kernels import kernel_config
from tests.support.lab import LabServer, drive

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
TIMEOUT = 500  # Seconds. The longest tutorial takes 100 on a fast, idle machine.


def copy_tutorial(name, folder):
    shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    shutil.copytree(ROOT / "maps", folder / "maps", ignore=shutil.ignore_patterns("my-*"))
    (folder / "node_modules").symlink_to(ROOT / "node_modules")
    return folder / "notebooks" / name


def run_in_lab(name, folder):
    with closing(LabServer(folder)) as server, drive(server) as lab:
        notebook = lab.visit(copy_tutorial(name, server.root))
        notebook.run_all(timeout=TIMEOUT)
        notebook.save()
        assert not notebook.script_errors
        return nbformat.read(notebook.path, as_version=4)


def run_in_nbclient(name, folder):
    path = copy_tutorial(name, folder)
    notebook = nbformat.read(path, as_version=4)
    with kernel_config() as config:
        client = NotebookClient(
            notebook, timeout=TIMEOUT, iopub_timeout=60, kernel_name="python3", config=config
        )
        return client.execute(cwd=path.parent)


@pytest.mark.timeout(TIMEOUT + 100)
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_tutorial_runs_from_top_to_bottom(name, tmp_path, full):
    notebook = (run_in_lab if full else run_in_nbclient)(name, tmp_path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [output.traceback for output in outputs if output.output_type == "error"]
    assert not [output.text for output in outputs if "Traceback" in output.get("text", "")]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert outputs
    assert len(nbformat.writes(notebook)) < 3 * 2**20
