import itertools
import time
from functools import partial
from types import SimpleNamespace

import pytest

import opnb
from opnb.macro import click, hold, press, repeat, wait
from opnb.surfaces.inputs import Button, Key, Move, Touch, Typed
from opnb.surfaces.surface import POLLED_PRESS
from tests.support.fake_view import FakeView, Refused
from tests.support.painted import PaintedSurface


def button(down, point=(5, 6)):
    return {"type": "button", "point": point, "button": "left", "down": down, "count": 1}


def key(name, down, code="", apple=False):
    return {"type": "key", "key": name, "code": code, "down": down, "apple": apple}


def steer(view, *events):
    view.request("steer", events=events)


def test_an_instant_tap_is_held_long_enough_for_a_game_that_polls(view, surface):
    times = []
    surface.on_input = lambda _: times.append(time.monotonic())
    steer(view, button(True), button(False))
    assert surface.received == [Button((5, 6), "left", True), Button((5, 6), "left", False)]
    assert round(times[1] - times[0], 6) >= POLLED_PRESS


def test_a_point_from_a_larger_old_picture_stays_inside_the_frame(view, surface):
    steer(view, {"type": "move", "point": (900, 900)})
    assert surface.received == [Move((319, 199))]


def test_keys_are_made_fit_for_the_surface(view, surface, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    paste = {"type": "text", "text": "a\r\nb"}
    steer(view, key("AudioVolumeUp", True), key("Meta", True, "MetaLeft", apple=True), paste)
    assert surface.received == [Key("Control", True, "ControlLeft"), Typed("a\nb")]


def test_in_auto_nothing_of_a_persons_reaches_the_surface(view, bot, surface):
    bot.start(hold("w", 600))
    view.until(lambda: surface.received)
    steer(view, {"type": "move", "point": (1, 1)}, button(True), button(False), key("w", False))
    assert surface.received == [Key("w", True)]
    assert not bot.active_run.paused


def test_a_passing_pointer_does_not_spoil_a_scripts_drag(view, surface, monkeypatch):
    monkeypatch.setattr("opnb.widgets.cockpit.steering.HOVER_PAUSE", 600)
    surface.mouse_down(10, 10)
    steer(view, {"type": "move", "point": (1, 1)})
    assert Move((1, 1)) not in surface.received


@pytest.mark.parametrize("cause", ["the view leaves", "a run starts", "the surface changes", "AUTO", "close"])
def test_what_a_person_holds_is_released(cockpit, view, bot, surface, cause):
    steer(
        view, key("w", True), button(True), {"type": "touch", "point": (1, 2), "phase": "start", "finger": 7}
    )
    assert len(surface.held) == 3
    with PaintedSurface() as other:
        {
            "the view leaves": lambda: view.send("leave"),
            "a run starts": lambda: bot.start(wait(600)),
            "the surface changes": lambda: setattr(bot, "surface", other),
            "AUTO": lambda: view.send("controls.mode", manual=False),
            "close": cockpit.close,
        }[cause]()
        view.until(lambda: not surface.held)
    assert Touch((1, 2), "end", 7) in surface.received


def test_a_private_surface_is_steered_only_when_asked_and_never_by_hovering(view, surface):
    surface.private = True
    steer(view, button(True), button(False))
    assert not surface.received
    view.request("controls.mode", manual=True)
    steer(view, {"type": "move", "point": (1, 1)}, button(True))
    assert surface.received == [Move((5, 6)), Button((5, 6), "left", True)]


def test_a_move_that_fails_does_not_cost_the_release_behind_it(view, surface):
    def refuse_moves(event):
        if isinstance(event, Move):
            raise opnb.SurfaceError("The page is busy.")

    steer(view, button(True))
    surface.on_input = refuse_moves
    with pytest.raises(Refused, match="busy"):
        steer(view, {"type": "move", "point": (1, 1)}, button(False))
    assert not surface.held


def test_an_empty_recording_is_harmless(cockpit, view):
    view.request("record.start")
    view.shared("recording", lambda count: count == 0)
    with pytest.raises(Refused, match="Nothing was recorded"):
        view.request("record.finish")
    view.shared("recording", lambda count: count is None)
    assert (cockpit.recorded, cockpit.python) == (None, "")
    view.request("record.start")
    cockpit.close()


def test_a_recording_times_presses_by_the_page_s_clock_however_late_they_arrive(cockpit, view, monkeypatch):
    seconds = itertools.count()
    monkeypatch.setattr("opnb.macro.recorder.recorder.time", SimpleNamespace(monotonic=lambda: next(seconds)))
    view.request("record.start")
    presses = [(button, 80), (button, 120), (partial(key, "a"), 90), (partial(key, "Enter"), 70)]
    for make, milliseconds in [*presses, (partial(key, "w"), 2500)]:
        steer(view, make(True) | {"time": 1000})
        steer(view, make(False) | {"time": 1000 + milliseconds})
    view.request("record.finish")
    expected = repeat(click((5, 6)), times=2), press("a"), press("Enter"), hold("w", 2.5)
    assert tuple(cockpit.recorded.steps) == expected


def test_another_views_leaving_releases_nothing(cockpit, view, surface):
    steer(view, key("w", True))
    FakeView(cockpit.link).send("leave")
    steer(view)
    assert surface.held == ["w"]


def test_stop_covers_the_controller_on_whichever_surface(view, bot):
    run = bot.start(hold("w", 600))
    with PaintedSurface() as other:
        bot.surface = other
        view.until(lambda: other.held)
        view.request("controls.stop")
        assert view.shared("controls", lambda drive: not drive["run"] and drive["stopped"])["manual"]
        assert (run.status, other.held) == ("stopped", [])
        view.request("controls.resume")
        assert not bot.stopped
        assert run.status == "stopped"


def test_a_view_is_never_told_half_of_a_run_s_end(view, bot, monkeypatch):
    run = bot.start(wait(600))
    view.shared("controls", lambda drive: drive["run"])
    reads = iter([run])
    monkeypatch.setattr(type(bot), "active_run", property(lambda _: next(reads, None)))
    view.shared("controls", lambda drive: not drive["run"])
    told = [state["controls"] for state, _ in view.heard("state") if "controls" in state]
    assert not any(drive["run"] and drive["manual"] for drive in told[-2:])


def test_auto_lasts_when_chosen_with_no_run_and_ends_with_a_run_that_was_handed_back(view, bot):
    view.request("controls.mode", manual=False)
    view.shared("controls", lambda drive: not drive["manual"])
    run = bot.start(wait(600))
    view.request("controls.mode", manual=True)
    view.until(lambda: run.status == "paused")
    view.request("controls.mode", manual=False)
    view.shared("controls", lambda drive: drive["run"] and not drive["run"]["paused"])
    run.cancel()
    view.shared("controls", lambda drive: drive["manual"] and not drive["run"])
