import time

import numpy as np
import pytest

import opnb
from opnb.macro import changed, click, count, expect, repeat, text, wait

CHOP = opnb.Macro(repeat(click("tree"), wait(text("You get some logs", new=True)), until=count("log") >= 3))


def shade(level):
    return opnb.Frame(np.full((40, 60, 3), level, np.uint8))


def copy_of_grove():
    grove = opnb.Map()
    grove.restore(opnb.Map.load("grove").snapshot())
    return grove


@pytest.fixture(scope="module")
def recorded():
    with opnb.Browser(opnb.demo_url(seed=2, speed=5)) as screen:
        return opnb.Controller(screen, copy_of_grove()).run(CHOP)


def test_a_saved_run_plays_again_with_no_game(recorded, tmp_path):
    trace = opnb.Trace.load(recorded.trace.save(tmp_path / "run.zip"))
    with opnb.Replay(trace) as replay:
        assert opnb.Controller(replay, copy_of_grove()).run(CHOP).ok
        assert [action.point for action in replay.actions] == [row.point for row in trace if row.point]
        assert replay.departures == []


def test_a_map_that_lost_its_tree_fails_and_one_that_clicks_elsewhere_departs(recorded):
    grove = copy_of_grove()
    grove["tree"] = grove["dismiss"]
    with opnb.Replay(recorded) as replay, pytest.raises(opnb.MacroFailed, match="tree"):
        opnb.Controller(replay, grove).run(click("tree", timeout=0.2))
    grove["tree"] = grove["rock"]
    with opnb.Replay(recorded) as replay:
        opnb.Controller(replay, grove).run(CHOP)
        assert len(replay.departures) == len(replay.to_pandas()) == 3


def test_waiting_never_shows_the_effect_of_an_action_that_was_not_taken(recorded):
    with opnb.Replay(recorded) as replay, pytest.raises(opnb.MacroFailed):
        opnb.Controller(replay, copy_of_grove()).run(wait(count("log") >= 1, timeout=0.3))


def test_a_folder_plays_in_counting_order(tmp_path):
    for number in (10, 9, 2):
        shade(number * 20).save(tmp_path / f"Shot-{number}.PNG")
    (tmp_path / "notes.txt").write_text("not a picture")
    with opnb.Replay(tmp_path) as replay:
        assert replay.frame().same_pixels(shade(40))
        replay.click(1, 1)
        assert replay.frame().same_pixels(shade(180))
        opnb.Controller(replay).run(wait(changed()))
        assert replay.frame().same_pixels(shade(200))


def test_bad_sources_say_what_to_give(tmp_path, recorded):
    with pytest.raises(opnb.BadArgument, match="no frames"):
        opnb.Replay(tmp_path)
    with pytest.raises(opnb.BadFile, match=r"Trace\.load"):
        opnb.Replay(recorded.trace.save(tmp_path / "run.zip"))
    with pytest.raises(opnb.BadArgument, match="not int"):
        opnb.Replay(3)


def test_a_slow_reading_does_not_move_the_recording_on(monkeypatch):
    moves = []

    def slow_lines(self, frame, region=None):
        time.sleep(0.1)
        moves.append(not frame.same_pixels(replay.frame()))
        return []

    monkeypatch.setattr(opnb.Text, "lines", slow_lines)
    area = (0, 0, 60, 40)
    macro = opnb.Macro(
        expect(~text("logs", area)), wait(text("logs", area, new=True), timeout=0, required=False)
    )
    with opnb.Replay([shade(0), shade(100), shade(200)]) as replay:
        opnb.Controller(replay).run(macro)
    assert moves
    assert not any(moves)
