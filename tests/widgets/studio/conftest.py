import pytest

import opnb
from tests.support.meadow import meadow
from tests.support.studio import Pointer


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def point_at(folder):
    """Opens a studio, and gives a view of it."""
    studios = []

    def point_at(*arguments, **options):
        studios.append(opnb.Studio(*arguments, **options))
        return Pointer(studios[-1])

    yield point_at
    for studio in studios:
        studio.close()


@pytest.fixture
def view(point_at):
    return point_at(meadow(), "meadow")


@pytest.fixture
def map(view):
    return view.studio.map
