"""The tutorial's scenes see pixels only. The game's own call stack says which screen it is on."""

import random
import shutil
from collections import Counter
from pathlib import Path

import nbformat

import opnb
from tests.support.waiting import eventually

TUTORIAL = Path(__file__).parents[2] / "notebooks" / "14-scenes.ipynb"
# The first of these functions that is on the stack names the screen.
SCREENS = {
    "replay": "demo",
    "handle_new_hiscores": "highscore",
    "display_highscores": "scores",
    "LevelEditor": "editor",
    "choose_1p_game_mode": "modes",
    "new_game_once": "versus",
    "ask_from": "keys",
    "handle_game_events": "game",
    "new_game": "game",
    "main::menu": "menu",
}
GOALS = ["menu", "modes", "versus", "keys", "game", "editor", "scores"]


def test_go_to_arrives_between_random_scenes_through_popups_and_demos(tmp_path, full):
    cells = nbformat.read(TUTORIAL, as_version=4).cells
    (scenes,) = (cell.source for cell in cells if "scenes" in cell.metadata.get("tags", ()))
    assert len(scenes.splitlines()) < 25
    report, probe = tmp_path / "stack", shutil.copy(Path(__file__).with_name("frozen_bubble.pl"), tmp_path)

    def truth():
        stack = report.read_text() if report.exists() else ""
        return next((screen for function, screen in SCREENS.items() if function in stack), None)

    command = ["perl", str(probe), str(report), "--no-sound", "--fullscreen"]
    with opnb.Sandbox(command, size=(640, 480), share=[tmp_path]) as screen:
        bot, choices, left = opnb.Controller(screen), random.Random(15), Counter()
        exec(scenes, {"opnb": opnb, "bot": bot, **vars(opnb.macro)})
        screen.events.subscribe(lambda _: left.update([truth()]))
        goals = ["game", "scores", "menu"]
        while full and len(goals) < 50:
            goals.append(choices.choice([each for each in GOALS if each != goals[-1]]))
        for goal in goals:
            if full and truth() == "menu" and left["demo"] < 2:
                eventually(lambda: truth() == "demo", timeout=90)
            bot.go_to(goal)
            # Screens dissolve into each other, and a frame in between may fit none.
            assert (truth(), eventually(bot.scene)) == (goal, goal)
    print(f"All {len(goals)} arrived. Inputs by screen: {dict(left)}")
    assert left["highscore"]
    assert left["demo"] >= 2 * full
