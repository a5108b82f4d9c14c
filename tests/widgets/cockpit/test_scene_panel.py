import pytest

import opnb
from opnb.macro import press, visible
from opnb.widgets.studio.undo import UndoHistory
from tests.support.fake_view import Refused
from tests.support.menus import Menus, add_scenes


@pytest.fixture
def surface():
    with Menus() as menus:
        yield menus


def test_the_present_scene_is_shown_and_stop_refuses_a_click(bot, surface, view):
    add_scenes(bot)
    view.shared("scene", lambda scene: scene == {"claims": ["home"]})
    bot.stop()
    with pytest.raises(Refused, match="STOP"):
        view.request("scenes.go", scene="shop")
    assert surface.keys == []


def test_undo_does_not_take_away_a_scene_that_was_added_since(bot, view):
    add_scenes(bot)
    view.request("map.remove", label="button")
    bot.scenes.add("later", visible("home"))
    with pytest.raises(Refused, match="nothing to undo"):
        view.request("map.undo")
    history = UndoHistory(bot.map)
    with history.step("edit") as lines:
        bot.map["box"] = (0, 0, 9, 9)
        lines.append("...")
    bot.scenes.unknown = press("q")
    with pytest.raises(opnb.BadArgument, match="nothing to undo"):
        history.undo()
