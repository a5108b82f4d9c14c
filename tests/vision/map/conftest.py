import pytest


@pytest.fixture(autouse=True)
def maps(tmp_path, monkeypatch):
    """Each test works in a folder of its own; this is where its maps go."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "maps").mkdir()
    return tmp_path / "maps"
