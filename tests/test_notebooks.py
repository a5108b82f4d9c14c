import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.kernels import kernel_config

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_tutorial_runs_from_top_to_bottom(name, tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    shutil.copytree(ROOT / "maps", tmp_path / "maps", ignore=shutil.ignore_patterns("my-*"))
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    notebook = nbformat.read(tmp_path / "notebooks" / name, as_version=4)
    with kernel_config() as config:
        client = NotebookClient(notebook, timeout=200, iopub_timeout=60, kernel_name="python3", config=config)
        client.execute(cwd=tmp_path / "notebooks")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert outputs
    assert not [output.text for output in outputs if "Traceback" in output.get("text", "")]
    assert len(nbformat.writes(notebook)) < 3 * 2**20
