import pytest

import opnb
from tests.support.fake_view import FakeView
from tests.support.painted import PaintedSurface


@pytest.fixture
def surface():
    with PaintedSurface() as surface:
        yield surface


@pytest.fixture
def bot(surface):
    bot = opnb.Controller(surface)
    yield bot
    bot.stop()


@pytest.fixture
def cockpit(bot):
    cockpit = opnb.Cockpit(bot)
    yield cockpit
    cockpit.close()


@pytest.fixture
def view(cockpit):
    return FakeView(cockpit.link)
