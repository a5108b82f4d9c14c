"""go_to and in_scene, on a program whose own state says where it is."""

import threading
import time

import pytest

import opnb
from opnb.macro import (
    InvalidMacro,
    click,
    expect,
    go_to,
    in_scene,
    key_down,
    key_up,
    param,
    press,
    visible,
    wait,
    when,
)
from opnb.macro.runtime import navigation
from tests.support.menus import Menus, add_scenes
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def _less_patience(monkeypatch):
    monkeypatch.setattr(navigation, "SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(navigation, "ANSWER_SECONDS", 0.1)


@pytest.fixture
def menus():
    with Menus() as surface:
        yield surface


@pytest.fixture
def bot(menus):
    return add_scenes(opnb.Controller(menus))


def once(first):
    """A diversion for the first input only."""
    left = [first]
    return lambda screen: left.pop()(screen) if left else screen


def failure_of(bot, *arguments, **options):
    with pytest.raises(opnb.MacroFailed) as raised:
        bot.go_to(*arguments, **options)
    return raised.value.run.failure


def test_it_takes_the_shortest_way_and_traces_each_scene(bot, menus):
    row = bot.go_to("play")
    assert (menus.screen, menus.keys) == ("play", ["l", "click"])
    assert (row.action, row.target) == ("go_to", "play")
    rows = [(each.action, each.target) for each in bot.last_run.trace.tail(10)]
    assert rows[:3] == [("scene", "home"), ("press", "l"), ("scene", "levels")]
    bot.go_to("play")
    assert len(menus.keys) == 2
    assert set(bot.scenes.thumbnails()) == {"home", "levels", "play"}


def test_a_popup_outranks_its_scene_and_is_dismissed_at_the_goal_too(bot, menus):
    menus.show("shop", popup=True)
    assert (bot.scene(), bot.scenes.on(menus.frame())) == ("offer", ["offer", "shop"])
    assert bot.sees(in_scene("offer") & ~in_scene("shop"))
    bot.run(opnb.Macro(go_to(param("where")), when(in_scene("shop"), press("q"))), params={"where": "shop"})
    assert (menus.popup, menus.keys) == (False, ["x", "q"])


def test_a_popup_that_hides_the_exit_is_dismissed(bot, menus):
    menus.show("levels")
    leave = bot.events.subscribe(
        lambda event: getattr(event, "action", "") == "scene" and (leave(), menus.show("levels", popup=True))
    )
    bot.go_to("play")
    assert (menus.screen, menus.keys) == ("play", ["x", "click"])


def test_a_loading_screen_is_waited_out_and_an_unknown_one_is_left(bot, menus):
    menus.divert = once(lambda screen: menus.load(screen, 0.6))
    bot.go_to("shop")
    assert (menus.screen, menus.keys) == ("shop", ["s"])
    menus.show("advert")
    assert bot.scene() is None
    bot.go_to("shop")
    assert (menus.screen, menus.keys) == ("shop", ["s", "escape", "s"])


@pytest.mark.parametrize(
    ("first", "keys"), [("play", ["l", "escape"]), (None, ["l", "l"]), ("advert", ["l", "escape", "l"])]
)
def test_it_plans_afresh_when_an_exit_goes_wrong(bot, menus, first, keys):
    menus.divert = once(lambda _: first)
    bot.go_to("levels", timeout=3)
    assert (menus.screen, menus.keys) == ("levels", keys)


def test_an_exit_that_keeps_failing_gives_way_to_a_longer_route(bot, menus):
    menus.divert = lambda screen: None if (menus.screen, screen) == ("home", "levels") else screen
    bot.go_to("levels")
    assert (menus.screen, menus.keys) == ("levels", ["l", "l", "s", "l"])


def test_giving_up_hands_back_the_frame_and_the_scenes_and_can_be_resumed(bot, menus):
    menus.divert = lambda screen: "home" if screen == "play" else screen
    failure = failure_of(bot, "play")
    assert failure.scenes[:4] == ("home", "levels", "home", "levels")
    assert failure.frame.same_pixels(menus.frame())
    assert (failure.kind, failure.step) == ("scene", 'go_to("play")')
    assert "home → levels → home" in str(failure)
    menus.divert = lambda screen: screen
    assert bot.last_run.resume().ok
    assert menus.screen == "play"


def test_no_input_is_sent_without_a_way_or_in_doubt(bot, menus):
    bot.scenes.add("island", visible("button") & visible("play"))
    assert "no exits lead there from 'home'" in str(failure_of(bot, "island"))
    bot.scenes.add("twin", visible("home"))
    assert bot.scene() is None
    assert "'home' and 'twin' each claim" in str(failure_of(bot, "shop"))
    menus.show("advert")
    bot.scenes.unknown = None
    assert "set bot.scenes.unknown" in str(failure_of(bot, "shop", timeout=0.2))
    assert menus.keys == []


def test_a_screen_that_never_settles_ends_the_run(bot, menus, monkeypatch):
    monkeypatch.setattr(navigation, "SETTLE_SECONDS", 60)
    assert failure_of(bot, "shop", timeout=0.1).kind == "scene"


def test_scenes_are_checked_before_any_input(bot, menus):
    with pytest.raises(InvalidMacro, match=r"steps\[1\].scene: .*Did you mean 'shop'"):
        bot.run(opnb.Macro(press("s"), go_to("shpo")))
    with pytest.raises(InvalidMacro, match="no scene 'nowhere'"):
        bot.sees(in_scene("nowhere"))
    bot.scenes.add("play", visible("play"), exits={"levels": click("buton"), "later": press("z")})
    with pytest.raises(opnb.UnknownLabel, match=r"scenes\['play'\].exits\['levels'\].*'button'"):
        bot.go_to("shop")
    assert (bot.scene(), menus.keys) == ("home", [])


def test_after_stop_the_rest_of_an_exit_is_not_sent_to_another_scene(bot, menus):
    bot.scenes.add("home", visible("home"), exits={"shop": [press("a"), wait(30), press("s")]})
    run = bot.start(go_to("shop"))
    eventually(lambda: menus.keys == ["a"])
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait()
    menus.show("shop")
    bot.resume()
    assert run.resume().wait(10).ok
    assert menus.keys == ["a"]


def test_stop_and_watchers_reach_a_go_to_that_is_waiting(bot, menus):
    menus.show("advert", popup=True)
    del bot.scenes["offer"]
    bot.scenes.unknown = None
    watcher = bot.watch(visible("offer"), press("x"))
    threading.Thread(target=lambda: (eventually(lambda: not menus.popup), bot.stop())).start()
    with pytest.raises(opnb.Stopped):
        bot.go_to("shop")
    assert (watcher.fired, menus.keys) == (1, ["x"])


def test_an_exit_can_lead_through_a_popup(bot, menus):
    bot.scenes.add("home", visible("home"), exits={"offer": press("s")})
    bot.scenes.add("offer", visible("offer"), exits={"shop": [press("x"), press("s")]}, dismiss=press("n"))
    menus.divert = once(lambda _: menus.show("home", popup=True))
    bot.go_to("shop")
    assert (menus.screen, menus.keys) == ("shop", ["s", "x", "s"])


def test_an_exit_that_is_given_up_lets_go_of_its_keys(bot, menus):
    stuck = [key_down("a"), expect(visible("play")), key_up("a")]
    bot.scenes.add("home", visible("home"), exits={"shop": stuck, "levels": press("l")})
    bot.scenes.add("levels", visible("levels"), exits={"shop": press("escape")})
    held = []
    menus.divert = lambda screen: held.extend(menus.held) or {"home": "shop"}.get(screen, screen)
    bot.go_to("shop")
    assert menus.keys == ["a", "a", "l", "escape"]
    assert "a" not in held


def test_an_exit_is_not_repeated_while_a_spinner_turns_over_its_scene(bot, menus):
    def spin():
        for turn in range(40):
            picture = menus.frame().to_pil()
            picture.paste((6 * turn, 255 * (turn % 2), 40 * turn % 255), (70, 90, 82, 102))
            menus.paint(picture)
            time.sleep(0.02)
        menus.show("shop")

    menus.divert = lambda _: threading.Thread(target=spin).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(navigation, "ANSWER_SECONDS", 0.4)
        bot.go_to("shop")
    assert (menus.screen, menus.keys) == ("shop", ["s"])


def test_a_run_replays_on_its_own_frames(bot):
    run = bot.run(go_to("play"))
    replay = opnb.Replay(run)
    opnb.Controller(replay, bot.map).go_to("play")
    assert [(each.action, each.same) for each in replay.actions] == [("press", True), ("click", True)]
