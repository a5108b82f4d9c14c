"""What a studio opens on, and which frame a gesture lands on."""

import gc
import io
import threading
import weakref

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb.macro import click
from opnb.widgets.studio import frame_picker
from tests.support.fake_view import Refused
from tests.support.meadow import CRATES, meadow
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually


@pytest.fixture
def surface(monkeypatch):
    monkeypatch.setattr(frame_picker, "INTERVAL", 0.01)
    with PaintedSurface() as surface:
        surface.paint(meadow().pixels, scale=2)
        yield surface


def shown(view):
    scene, buffers = view.request_bytes("look")
    return scene["frame"] and opnb.Frame(Image.open(io.BytesIO(buffers[0])))


def play(view, surface, seed):
    """Paint a frame, and wait until the studio shows it."""
    frame = meadow(seed)
    surface.paint(frame.pixels, scale=2)
    view.until(lambda: (now := shown(view)) and now.same_pixels(frame))
    return view.look()["frame"]["id"]


def watching(view):
    view.send("watch", showing=True)
    return view


def recording():
    return any(thread.name == "opnb-studio" for thread in threading.enumerate())


def test_a_gesture_lands_on_the_frame_that_was_on_show(point_at, surface):
    view = watching(point_at(surface))
    first = play(view, surface, 0)
    play(view, surface, 1)
    view.edit("add_sprite", on=first, box=CRATES[0].pad(4))
    saved = view.studio.map.frames["frame"]
    assert saved.same_pixels(meadow(0))
    assert saved.scale == view.studio.map["sprite_1"].scale == 2


def test_scrubbing_back_freezes_and_going_live_catches_up(point_at, surface):
    view = watching(point_at(surface))
    ids = [play(view, surface, seed) for seed in range(3)]
    assert [each["id"] for each in view.look()["recent"]][-3:] == ids
    view.request("show", id=ids[1])
    surface.paint(meadow(5).pixels)
    eventually(lambda: not recording())
    assert view.look()["live"] is False
    assert view.studio.frame.same_pixels(meadow(1))
    view.request("show")
    view.until(lambda: shown(view).same_pixels(meadow(5)))


def test_recent_frames_are_bounded(point_at, surface, monkeypatch):
    monkeypatch.setattr(frame_picker, "MOST_BYTES", 3.5 * len(frame_picker.PickedFrame(meadow()).png))
    view = watching(point_at(surface))
    ids = [play(view, surface, seed) for seed in range(12)]
    assert [each["id"] for each in view.look()["recent"]] == ids[-3:]
    with pytest.raises(Refused, match="too old"):
        view.request("show", id=ids[0])


def test_frames_are_taken_only_while_a_view_shows_and_sent_only_once(point_at, surface):
    view = point_at(surface)
    assert view.look()["frame"] is None
    id = play(watching(view), surface, 0)
    assert view.request_bytes("look", has=id)[1] == [b"", b""]
    view.send("leave")
    eventually(lambda: not recording())


def test_a_closed_surface_says_so_and_its_last_frame_can_still_be_used(point_at, surface):
    view = watching(point_at(surface))
    play(view, surface, 0)
    surface.close()
    assert "closed" in view.until(lambda: view.look()["problem"])
    view.edit("add_sprite", box=CRATES[0].pad(4))
    assert view.counts() == {"sprite_1": 4}


def test_frames_are_dropped_when_the_surface_may_no_longer_be_seen(point_at, surface, monkeypatch):
    def refuse(*_):
        raise opnb.Blocked("Consent was withdrawn.")

    view = watching(point_at(surface))
    play(view, surface, 0)
    monkeypatch.setattr(surface, "_capture", refuse)
    monkeypatch.setattr(surface, "_await_change", refuse)
    view.until(lambda: view.look()["problem"])
    assert (view.look()["frame"], view.look()["recent"]) == (None, [])


def test_it_follows_a_controller_to_another_map_and_surface(point_at, surface):
    bot = opnb.Controller(surface, opnb.Map())
    view = watching(point_at(bot))
    play(view, surface, 0)
    view.edit("add_region", box=(0, 0, 5, 5))
    stamp = view.shared("revision")
    bot.map = opnb.Map("second")
    view.shared("revision", lambda now: now[0] != stamp[0])
    with PaintedSurface() as bot.surface:
        play(view, bot.surface, 1)
        view.edit("add_sprite", box=CRATES[0].pad(4))
    assert list(opnb.Map.load("second")) == ["sprite_1"]


def test_the_frame_of_a_failed_run_is_offered(point_at, surface):
    bot = opnb.Controller(surface, opnb.Map())
    bot.map["ruby"] = opnb.Color((255, 0, 255), (255, 0, 255))
    run = bot.run(click("ruby", timeout=0.01), check=False)
    surface.paint(meadow(1).pixels)
    view = point_at(bot)
    assert view.look()["sources"] == [["run", "The last run's frame"]]
    view.request("show", source="run")
    assert shown(view).same_pixels(meadow(0))
    assert shown(point_at(bot, frame=run.frame)).same_pixels(meadow(0))


def test_a_screenshot_file_gives_its_name_to_the_frame(point_at, folder):
    meadow().save(folder / "écran 1.png")
    view = point_at("écran 1.png", "shots")
    view.edit("add_region", box=(0, 0, 5, 5))
    assert 'frames["écran 1"]' in view.studio.script
    assert view.look()["live"] is None
    with pytest.raises(Refused, match="no live screen"):
        view.request("show")

    reopened = point_at(opnb.Map.load("shots"))
    assert reopened.look()["frame"]["name"] == "écran 1"
    assert shown(reopened).same_pixels(meadow())


def test_an_upload_is_shown_and_a_bad_one_is_refused_by_its_own_name(view):
    view.request_bytes("upload", [memoryview(meadow(1).to_png())], name="other.png")
    with pytest.raises(Refused, match=r"^notes\.png: is not an image.*'notes\.png'"):
        view.request_bytes("upload", [memoryview(b"words")], name="notes.png")
    assert shown(view).same_pixels(meadow(1))


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((np.zeros((4, 4, 3)),), opnb.BadArgument),
        ((None,), opnb.BadArgument),
        (("missing.png",), opnb.BadFile),
        ((meadow(), 3), opnb.BadArgument),
    ],
)
def test_a_bad_source_is_refused(folder, arguments, error):
    with pytest.raises(error):
        opnb.Studio(*arguments)


def test_no_pixels_are_in_the_widget_state_and_closing_frees_it(folder):
    map = opnb.Map()
    studio = opnb.Studio(meadow(), map)
    state = {key: value for key, value in studio.get_state().items() if key not in ("_esm", "_css")}
    assert len(repr(state)) < 1000
    assert repr(studio) == "<Studio 'unnamed' entries=0 frozen>"
    assert studio.script == ""
    studio.close()
    alive = weakref.ref(studio)
    del studio
    gc.collect()
    assert alive() is None


def test_a_frame_that_was_scrubbed_back_to_is_still_masked_when_it_is_saved(point_at, surface, monkeypatch):
    monkeypatch.setattr(surface._typed_secrets, "boxes", lambda frame: [CRATES[0]])
    view = watching(point_at(surface))
    ids = [play(view, surface, seed) for seed in (1, 2)]
    view.request("show", id=ids[0])
    view.edit("add_region", box=(0, 0, 9, 9))
    [saved] = view.studio.map.frames.values()
    assert (saved.scale, np.ptp(saved.crop(CRATES[0]).pixels, axis=(0, 1)).max()) == (2, 0)
