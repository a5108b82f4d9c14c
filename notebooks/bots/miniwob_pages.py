"""Starts and judges episodes of MiniWoB++. Only this file looks at a page's own state."""

from importlib.util import find_spec
from pathlib import Path

import opnb

# Some tasks pay by distance, and never quite 1.
WINNING_REWARD = 0.9
_START = """(seed) => {
  Math.seedrandom(seed);
  core.EPISODE_MAX_TIME = 600000;
  core.startEpisodeReal();
}"""


def start(screen, task, seed):
    """Open a task and begin the episode that `seed` gives, with its time limit lifted."""
    # Left where the last episode ended, the pointer would light up whatever came under it.
    screen.move(0, 0)
    screen.goto(_pages() / f"{task}.html")
    screen.evaluate(_START, seed)


def reward(screen):
    """From -1 to 1, before the page's discount for time. It is 0 until the episode ends."""
    return screen.evaluate("WOB_RAW_REWARD_GLOBAL")


def _pages():
    # Importing the package would need Selenium and Gymnasium.
    if not (package := find_spec("miniwob")):
        raise opnb.NotInstalled("MiniWoB++ is missing. Run: pip install --no-deps miniwob==1.1.0")
    return Path(package.submodule_search_locations[0], "html", "miniwob")
