"""A page title that is cut in the middle of an emoji ends in half a surrogate pair, which UTF-8 refuses."""

import numpy as np
import pytest

from opnb import BadArgument, Color, Controller, Frame, Macro, Map, Replay, Text, Trace, tasks
from opnb.macro import click, expect, text, type_text

HALF = "Sale \ud83d"
FRAME = Frame(np.full((40, 60, 3), 200, np.uint8))


def test_a_run_is_exported_and_recorded(tmp_path):
    bot = Controller(Replay([FRAME]))
    tasks.record(bot)
    run = bot.run(Macro(click((1, 1)), type_text(HALF), expect(text("absent")), name=HALF), check=False)
    assert Trace.load(run.trace.save(tmp_path / "run.zip")).name == "Sale ?"
    assert "Sale ?" in run.trace.to_html(tmp_path / "run.html").read_text()
    assert run.trace.to_gif(tmp_path / "run.gif").exists()
    run.trace.to_pandas().to_csv(tmp_path / "run.csv")
    for shown in run, run.trace:
        assert (repr(shown) + shown._repr_html_()).encode()
    assert len(tasks.load_trace(run.id)) == 3


@pytest.mark.parametrize("name", ["macro.json", "macro.py"])
def test_a_macro_is_saved_unchanged(tmp_path, name):
    macro = Macro(type_text(HALF), name=HALF)
    if name.endswith(".py"):
        assert ascii(HALF)[1:-1].encode() in macro.to_python().encode()
    else:
        assert Macro.load(macro.save(tmp_path / name)) == macro


def test_a_map_keeps_it_in_a_pattern_and_refuses_it_as_a_label(tmp_path):
    map = Map()
    map["title"] = Text(HALF)
    with pytest.raises(BadArgument):
        map[HALF] = Color((1, 2, 3))
    map.save(tmp_path / "map")
    assert Map.load(tmp_path / "map")["title"].pattern == HALF
