import gc
import unicodedata
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import opnb
from opnb.widgets import capture
from tests.support.fake_view import FakeView, Refused
from tests.support.waiting import eventually

ICON = np.random.default_rng(1).integers(60, 256, (16, 16, 3), np.uint8)


def scene(*corners):
    pixels = np.zeros((200, 320, 3), np.uint8)
    for x, y in corners:
        pixels[y : y + 16, x : x + 16] = ICON
    return pixels


def boxes(outlines):
    return sorted(match["box"] for match in outlines["matches"])


@pytest.mark.parametrize("label", ["gem", unicodedata.normalize("NFD", "émeraude")])
def test_a_sprite_is_cut_from_the_frozen_frame_and_outlined_on_the_live_one(cockpit, view, surface, label):
    surface.paint(scene((30, 40)))
    view.request("capture.freeze")
    surface.paint(scene((100, 10), (200, 90)))
    view.send("feed.show", showing=True)
    view.request("capture.save", box=[30, 40, 16, 16], label=label)

    assert np.array_equal(cockpit.controller.map[label].images[0][..., :3], ICON)
    view.shared("python", lambda source: source == cockpit.python)
    assert "(30, 40, 16, 16)" in cockpit.python
    assert boxes(view.shared("outlines", boxes)) == [[100, 10, 16, 16], [200, 90, 16, 16]]
    surface.paint(scene((5, 5)))
    view.shared("outlines", lambda outlines: boxes(outlines) == [[5, 5, 16, 16]])
    view.request("outlines.show", label=label, shown=False)
    view.shared("outlines", lambda outlines: not boxes(outlines))


def test_a_line_names_only_what_the_notebook_has(cockpit, view, surface, monkeypatch):
    variables = {"opnb": opnb, "_oh": (outputs := {3: cockpit}), "Out": outputs}
    monkeypatch.setattr(capture, "get_ipython", lambda: SimpleNamespace(user_ns=variables))
    surface.paint(scene((30, 40)))
    view.request("capture.freeze")
    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    del cockpit.controller.map["gem"]
    exec(cockpit.python, variables)
    assert "gem" in cockpit.controller.map

    outputs.clear()
    view.request("capture.save", box=[30, 40, 16, 16], label="jewel")
    assert cockpit.python.splitlines()[1].startswith("# No variable holds")


def test_each_view_has_its_own_frozen_frame(cockpit, view, bot, surface):
    other = FakeView(cockpit.link)
    surface.paint(scene((30, 40)))
    view.request("capture.freeze")
    surface.paint(scene())
    other.request("capture.freeze")
    other.request("capture.end")
    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    assert np.array_equal(bot.map["gem"].images[0][..., :3], ICON)
    with pytest.raises(Refused, match="Capture again"):
        other.request("capture.save", box=[30, 40, 16, 16], label="gem")


def test_a_refused_name_keeps_the_frame_and_the_entry(cockpit, view, bot, surface):
    bot.map["chat"] = opnb.Region((0, 0, 10, 10))
    surface.paint(scene((30, 40)))
    view.request("capture.freeze")
    for label in ("chat", ""):
        with pytest.raises(Refused):
            view.request("capture.save", box=[30, 40, 16, 16], label=label)
    assert cockpit.python == ""
    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    assert [type(thing) for thing in bot.map.values()] == [opnb.Region, opnb.Sprite]


def test_captures_and_removals_are_undone_in_turn_but_never_a_change_made_elsewhere(
    view, cockpit, bot, tmp_path
):
    bot.map = opnb.Map(tmp_path / "map")
    bot.surface.paint(scene((30, 40)))
    view.request("capture.freeze")
    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    first_line = cockpit.python
    view.request("capture.save", box=[30, 40, 12, 12], label="gem")
    view.request("map.remove", label="gem")
    assert (list(bot.map), cockpit.python.endswith('["gem"]')) == ([], True)
    for title, looks in [("removal of gem", 2), ("capture of gem", 1)]:
        view.shared("undo", lambda now, title=title: now == title)
        view.request("map.undo")
        assert len(opnb.Map.load(tmp_path / "map")["gem"].images) == looks
    assert cockpit.python == first_line
    view.request("map.undo")
    assert (list(bot.map), list(bot.map.frames), cockpit.python) == ([], [], "")

    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    bot.map["chat"] = opnb.Region((0, 0, 10, 10))
    with pytest.raises(Refused, match="changed elsewhere"):
        view.request("map.undo")
    assert list(bot.map) == ["gem", "chat"]


def test_the_map_panel_follows_changes_made_in_python(view, bot):
    assert view.shared("map") == {"entries": [], "saved": False}
    bot.map = opnb.Map()
    bot.map["gem"] = opnb.Sprite(ICON)
    [entry] = view.shared("map", lambda map: map["entries"])["entries"]
    assert (entry["label"], entry["kind"], entry["picture"][:14]) == ("gem", "Sprite", "data:image/png")


def test_no_frame_or_text_is_ever_in_the_widgets_state(cockpit, view, surface):
    before = cockpit.get_state()
    surface.paint(scene((30, 40)))
    view.send("feed.show", showing=True)
    view.request("capture.freeze")
    view.request("capture.save", box=[30, 40, 16, 16], label="gem")
    view.until(lambda: view.heard("feed.frame"))
    assert cockpit.get_state() == before
    assert set(cockpit._repr_mimebundle_()[0]) == {"text/plain", "application/vnd.jupyter.widget-view+json"}


def test_bad_arguments_are_named(surface):
    with pytest.raises(TypeError, match="fsp"):
        opnb.Cockpit(surface, fsp=10)
    with pytest.raises(opnb.BadArgument, match="fps must be"):
        opnb.Cockpit(surface, fps=0)
    with pytest.raises(opnb.BadArgument, match="not str"):
        opnb.Cockpit("example.com")


def test_a_closed_cockpit_frees_its_controller_and_leaves_the_surface_open(surface):
    cockpit = opnb.Cockpit(surface)
    controller = weakref.ref(cockpit.controller)
    cockpit.close()
    del cockpit

    def freed():
        gc.collect()
        return controller() is None

    # The scheduler's thread may be asking it whether STOP is on.
    eventually(freed)
    assert not surface.closed
