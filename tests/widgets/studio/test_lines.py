"""The Python that gestures write."""

import ast
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb.widgets import capture
from opnb.widgets.capture import Written, capture_sprite
from opnb.widgets.studio.sprite_edits import _corners
from tests.support.meadow import BARREL, CRATES, meadow
from tests.support.painted import PaintedSurface
from tests.support.studio import contents, replayed

PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(PLAIN)
def test_any_text_or_data_is_written_as_one_line_that_stays_data(value):
    code = Written.of(value).code
    assert code.isprintable()
    assert ast.literal_eval(code) == value


@given(st.lists(st.sampled_from([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]), max_size=12))
def test_a_shortened_stroke_paints_the_same_pixels(steps):
    path = [opnb.Point(16, 16)]
    for x, y in steps:
        path.append(opnb.Point(path[-1].x + x, path[-1].y + y))
    sprite = opnb.Sprite(meadow().crop(CRATES[0]))
    assert sprite.painted(_corners(path), keep=False) == sprite.painted(path, keep=False)


def test_a_capture_under_a_sprite_s_name_adds_a_look_and_replaces_nothing():
    map = opnb.Map()
    lines = [capture_sprite(map, meadow(), box.pad(4), "thing") for box in (CRATES[0], BARREL)]
    assert lines[0] == 'bot.map["thing"] = opnb.Sprite.cut(bot.map.frames["frame"], (26, 26, 40, 40))'
    assert len(map["thing"].images) == 2
    for script in lines, [*lines, lines[1]]:
        assert contents(replayed("\n".join(script), map, "bot.map")) == contents(map)

    map["top"] = (0, 0, 9, 9)
    for label in ("top", " "):
        with pytest.raises(opnb.BadArgument):
            capture_sprite(map, meadow(1), BARREL, label)
    assert (map["top"], list(map.frames)) == ((0, 0, 9, 9), ["frame"])


def test_the_map_is_called_what_the_notebook_calls_it(folder, monkeypatch):
    map, variables = opnb.Map("game"), {}
    monkeypatch.setattr(capture, "get_ipython", lambda: SimpleNamespace(user_ns=variables))
    assert capture.written_map(map).code == 'opnb.Map("game")'
    with PaintedSurface() as surface:
        variables["cockpit"] = cockpit = opnb.Cockpit(opnb.Controller(surface, map))
        assert capture.written_map(map).code == "cockpit.controller.map"
        cockpit.close()
        variables |= {"_": map, "other": opnb.Map(), "player": opnb.Controller(surface, map)}
        assert capture.written_map(map).code == "player.map"
        variables["game"] = map
        assert capture.written_map(map).code == "game"
