"""The bot sees pixels only. AisleRiot's own list of its cards gives the verdict."""

import pytest

import opnb
from notebooks.bots import freecell
from tests.support.aisleriot import FreeCell
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    with FreeCell(tmp_path_factory.mktemp("freecell")) as started:
        yield started


@pytest.fixture(scope="module")
def cards(game):
    return freecell.learn(game.drawn(), game.strips())


def test_default_cuts_read_five_new_deals(game, cards):
    for _ in range(5):
        game.deal()
        columns = freecell.read(cards, game.drawn())
        assert [[match.label for match in column] for column in columns] == game.slots[8:]


def test_a_game_is_won(game, cards):
    game.deal()
    game.drawn()
    freecell.play(opnb.Controller(game.screen, cards))
    eventually(lambda: [len(slot) for slot in game.slots[4:8]] == [13] * 4)
