import math

import pytest

from tests.support.lab import LabServer, drive


@pytest.fixture(autouse=True)
def _views_are_not_forgotten(monkeypatch):
    """A page pings all the time, but a FakeView cannot while its test waits for something else."""
    monkeypatch.setattr("opnb.widgets.link.VIEW_TIMEOUT", math.inf)


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    server = LabServer(tmp_path_factory.mktemp("lab"))
    yield server
    server.close()


@pytest.fixture(scope="module")
def module_lab(lab_server):
    """For notebooks that a module's tests share."""
    with drive(lab_server) as lab:
        yield lab


@pytest.fixture
def lab(module_lab):
    """Real JupyterLab. Notebooks close after the test, which fails if opnb's JavaScript threw."""
    shared = len(module_lab.notebooks)
    yield module_lab
    errors = [error for notebook in module_lab.notebooks for error in notebook.script_errors]
    while len(module_lab.notebooks) > shared:
        module_lab.notebooks.pop().close()
    assert not errors
