import pytest

import opnb
from tests.support.site import Site
from tests.support.tabletop import Tabletop, tabletop_map


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    (tmp_path / "project" / "maps").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def table():
    with Tabletop(apple=[(40, 40), (100, 40), (160, 40)], basket=[(260, 120)]) as table:
        yield table


@pytest.fixture
def bot(table):
    return opnb.Controller(table, tabletop_map())


@pytest.fixture
def box(bot):
    with opnb.Toolbox(bot) as box:
        yield box


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with opnb.Browser(downloads=downloads) as browser:
        yield browser


@pytest.fixture(scope="module")
def site():
    yield (site := Site())
    site.close()
