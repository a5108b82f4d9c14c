"""The tutorial's macro sees pixels only. A script in a copy of the level reports each life and position."""

import re
from contextlib import closing, suppress
from pathlib import Path

import opnb
from tests.support.tutorial import Tutorial

REPORTER = r"print(\"life\"); while (true) { print(\"x \" + Tux.get_x()); wait(0.1); }"
# The first two enemies walk towards Tux from x = 1088 and 1632. Unless he jumps, he dies at about 700.
PAST_THE_ENEMIES = 1450


def passes(folder):
    with closing(Tutorial("16-held-keys.ipynb")) as tutorial:
        start = tutorial.run_until("opnb.Sandbox")
        level = Path(tutorial["level"]).read_text()
        tutorial["level"] = folder / "level.stl"
        tutorial["level"].write_text(
            level.replace('(name "main")', f'(name "main") (init-script "{REPORTER}")', 1)
        )
        tutorial.cells.insert(0, start.replace("size=", "share=level.parent, size="))
        with suppress(opnb.MacroFailed):
            tutorial.run_until()
        screen = tutorial["screen"]
        assert not screen.held
        first_life, *others = screen.programs[0].stderr.split("] life")[1:]
    farthest = max(map(float, re.findall(r"\] x ([\d.]+)", first_life)))
    return "run" in tutorial and not others and farthest > PAST_THE_ENEMIES


def test_a_saved_macro_runs_and_jumps_past_the_first_enemies(tmp_path, monkeypatch, full):
    monkeypatch.chdir(tmp_path)
    if full:
        results = [passes(tmp_path) for _ in range(10)]
        print(f"{sum(results)} of 10 runs passed")
        assert sum(results) >= 8
    else:
        # The game runs in real time, and a busy machine can make a jump late.
        assert any(passes(tmp_path) for _ in range(4))
