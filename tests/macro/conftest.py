import pytest

import opnb
from tests.support.tabletop import Tabletop, tabletop_map


@pytest.fixture
def table():
    with Tabletop(apple=[(40, 40), (120, 40), (200, 40)], basket=[(280, 120)]) as surface:
        yield surface


@pytest.fixture
def bot(table):
    controller = opnb.Controller(table, tabletop_map())
    controller.find("apple")  # A map notes the first screen that it sees, which counts as a change.
    yield controller
    if run := controller.active_run:
        run.cancel()
        run.wait(check=False)


@pytest.fixture
def events(bot):
    seen = []
    bot.events.subscribe(seen.append)
    return seen
