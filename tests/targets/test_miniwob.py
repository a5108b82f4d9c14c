"""The solvers see pixels only. Each page's own reward gives the verdict."""

import inspect
from unittest.mock import patch

import pandas as pd
import pytest

import opnb
from notebooks.bots import miniwob, miniwob_pages
from opnb.macro.runtime import page_styles

# The solvers were written on seeds below 100. Fix nothing by looking at these.
UNSEEN_SEEDS = range(1001, 1011)


@pytest.fixture(scope="module")
def bot():
    controller = miniwob.controller()
    with controller.surface:
        yield controller


def play(bot, task, seed):
    miniwob_pages.start(bot.surface, task, seed)
    run_on_page = bot.surface.run_on_page

    def only_for_focus_looks(*arguments, **options):
        """The engine itself lifts the focus for a moment, to tell a focus look from an effect."""
        assert inspect.currentframe().f_back.f_globals is vars(page_styles), "a solver looked at the page"
        return run_on_page(*arguments, **options)

    with patch.object(bot.surface, "run_on_page", only_for_focus_looks):
        miniwob.solve(bot, task)
    return miniwob_pages.reward(bot.surface)


@pytest.mark.parametrize("task", miniwob.SOLVERS)
def test_an_episode_is_won(bot, task):
    assert play(bot, task, seed=1) >= miniwob_pages.WINNING_REWARD


def test_a_wrong_answer_loses(bot):
    miniwob_pages.start(bot.surface, "enter-text", seed=1)
    assert miniwob_pages.reward(bot.surface) == 0
    miniwob.fill_in(bot, "wrong")
    assert miniwob_pages.reward(bot.surface) == -1


@pytest.mark.timeout(1800)
def test_most_unseen_episodes_are_won(bot, full, capsys):
    if not full:
        pytest.skip("runs with --full")

    def wins(task, seed):
        try:
            return play(bot, task, seed) >= miniwob_pages.WINNING_REWARD
        except (opnb.MacroFailed, AttributeError, IndexError, ValueError):
            return False

    won = pd.DataFrame({task: {seed: wins(task, seed) for seed in UNSEEN_SEEDS} for task in miniwob.SOLVERS})
    with capsys.disabled():
        print(f"\n{won.sum().to_string()}\n{won.sum().sum()} of {won.size} episodes were won")
    assert len(won.columns) >= 20
    assert won.to_numpy().mean() >= 0.95
