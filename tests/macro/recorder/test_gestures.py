from pathlib import Path

import pytest

import opnb
from opnb import Point
from opnb.macro import click, drag, hold, press, scroll, text, type_text
from opnb.surfaces.inputs import Button, Key, Move, Wheel
from tests.support.grove import steer_click
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

PAGE = Path(__file__).with_name("page.html")


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser(size=(640, 400)) as browser:
        yield browser


@pytest.fixture
def bot(screen):
    screen.goto(PAGE)
    screen.move(600, 390)
    return opnb.Controller(screen, opnb.Map())


def tap(screen, *keys):
    for key in keys:
        screen.steer(Key(key, True))
        screen.steer(Key(key, False))


def approach_and_click(screen, x, y):
    screen.steer(Move(Point(600, 200)))
    screen.steer(Move(Point(560, 200)))
    screen.frame()
    steer_click(screen, Point(x, y))


def replayed(bot, macro):
    bot.surface.goto(PAGE)
    bot.surface.move(600, 390)
    bot.run(macro)
    return bot.surface.evaluate("done")


def test_a_login_replays_and_its_password_is_stored_nowhere(bot, screen, monkeypatch):
    recorder = opnb.Recorder(bot).start()
    approach_and_click(screen, 100, 32)
    tap(screen, *"adaa", "Backspace", "Tab", *"hunter2")
    approach_and_click(screen, 60, 140)
    macro = recorder.stop()
    assert "hunter2" not in macro.to_python() + macro.to_json()
    assert click(text("Sign in")) in macro.steps
    monkeypatch.setenv("PASSWORD", "from the environment")
    assert replayed(bot, macro) == ["ada/from the environment"]


def test_a_password_drawn_on_a_canvas_is_a_secret_too(bot, screen):
    recorder = opnb.Recorder(bot).start()
    approach_and_click(screen, 500, 320)
    tap(screen, *"hunter2")
    assert recorder.stop().steps[-1] == type_text(opnb.Secret("password"))


def test_like_buttons_in_different_rows_stay_apart(bot, screen):
    recorder = opnb.Recorder(bot).start()
    for y in (318, 268):
        approach_and_click(screen, 70, y)
    macro = recorder.stop()
    assert replayed(bot, macro) == ["row 3", "row 2"]
    assert "near=" not in macro.to_python()


def test_a_menu_that_opens_on_hover_is_opened_again(bot, screen, clock):
    recorder = opnb.Recorder(bot).start()
    for point in ((600, 200), (420, 38)):
        screen.steer(Move(Point(*point)))
        clock.now += 0.4
    steer_click(screen, Point(450, 84))
    assert replayed(bot, recorder.stop()) == ["export"]


def test_a_dropdown_and_dialogs_are_answered_again(bot, screen, monkeypatch):
    def reply(kind, how, *values):
        eventually(lambda: screen.prompt and screen.prompt.kind == kind)
        with screen.steering():
            how(*values)

    recorder = opnb.Recorder(bot).start()
    approach_and_click(screen, 220, 212)
    reply("select", screen.answer, 1)
    approach_and_click(screen, 460, 148)
    reply("confirm", screen.dismiss)
    reply("prompt", screen.answer, "zq4711")
    macro = recorder.stop()
    assert "zq4711" not in macro.to_python()
    monkeypatch.setenv("PASSWORD", "from the environment")
    assert replayed(bot, macro) == ["Yew", False, "from the environment"]


def test_a_shift_click_replays_and_going_elsewhere_is_reported(bot, screen):
    notices = []
    bot.events.subscribe(lambda event: notices.append(getattr(event, "text", "")))
    recorder = opnb.Recorder(bot).start()
    screen.steer(Key("Shift", True))
    approach_and_click(screen, 240, 138)
    screen.steer(Key("Shift", False))
    approach_and_click(screen, 240, 138)
    with screen.steering():
        screen.switch_tab(screen.tabs[0])
    assert replayed(bot, recorder.stop()) == [True, False]
    assert any("not recorded" in text for text in notices)


def test_keys_drags_and_the_wheel_become_steps(clock):
    with PaintedSurface() as screen:
        recorder = opnb.Recorder(opnb.Controller(screen)).start()
        screen.steer(Key("Control", True))
        tap(screen, "a")
        screen.steer(Key("Control", False))
        screen.steer(Key("w", True))
        clock.now += 0.7
        screen.steer(Key("w", False))
        for event in (
            Button(Point(5, 5), "left", True),
            Move(Point(90, 5)),
            Button(Point(90, 5), "left", False),
        ):
            screen.steer(event)
        screen.steer(Wheel(Point(9, 9), 0, 120))
        screen.steer(Key("Control", True))
        screen.steer(Wheel(Point(9, 9), 0, 120))
        chord, held, dragged, wheeled, zoomed = recorder.stop().steps
    assert chord == press("Control+a")
    assert held == hold("w", 0.7)
    assert (dragged, wheeled) == (drag((5, 5), (90, 5)), scroll((9, 9), dy=120))
    assert zoomed == scroll((9, 9), dy=120, keys="Control")


def test_a_slow_screen_does_not_turn_taps_into_long_presses(clock):
    def lag(_):
        clock.now += 1

    with PaintedSurface(on_input=lag) as screen:
        recorder = opnb.Recorder(opnb.Controller(screen)).start()
        steer_click(screen, Point(5, 5))
        tap(screen, *"abc", "Enter")
        screen.steer(Wheel(Point(9, 9), 0, 120))
        screen.steer(Wheel(Point(9, 9), 0, 120))
        screen.steer(Button(Point(50, 50), "left", True))
        clock.now += 2
        screen.steer(Button(Point(50, 50), "left", False))
        steps = recorder.stop().steps
    quick = click((5, 5)), type_text("abc"), press("Enter"), scroll((9, 9), dy=240)
    assert steps == (*quick, click((50, 50), hold=2))
