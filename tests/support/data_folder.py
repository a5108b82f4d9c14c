import pytest

from opnb.history.writer import writer
from opnb.tasks import scheduler


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """A data folder for this test alone, which no scheduler of an earlier test is watching."""
    scheduler.stop()
    writer.flush()
    monkeypatch.setenv("OPNB_DATA", str(tmp_path / "data"))
    yield tmp_path / "data"
    writer.flush()
