import pytest

import opnb
from tests.support.mock_model import MockModel
from tests.support.tabletop import Tabletop, tabletop_map


@pytest.fixture
def table():
    with Tabletop(apple=[(40, 40), (100, 40), (160, 40)], basket=[(260, 120)]) as table:
        yield table


@pytest.fixture
def bot(table, tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir()
    monkeypatch.chdir(tmp_path)
    return opnb.Controller(table, tabletop_map())


@pytest.fixture
def events(bot):
    seen = []
    bot.events.subscribe(seen.append)
    return seen


@pytest.fixture
def model():
    with MockModel() as model:
        yield model


@pytest.fixture
def make_agent(bot, model, monkeypatch):
    """Makes Agents on the mock model, and ends their runs afterwards."""
    agents = []

    def make_agent(driver="local:mock", **options):
        if driver in ("anthropic", "google", "openai"):
            monkeypatch.setenv(f"{driver.upper()}_API_KEY", "dummy")
        url = model.origin if driver in ("anthropic", "google") else model.url
        agents.append(opnb.Agent(driver, bot, base_url=url, **options))
        return agents[-1]

    yield make_agent
    for agent in agents:
        agent.cancel()
        assert not agent.last_run or agent.last_run.over.wait(30)
