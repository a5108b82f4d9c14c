import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from opnb import Stopped, SurfaceBusy, SurfaceClosed
from opnb.core.stop import panic
from opnb.surfaces.inputs import Key, Typed
from opnb.surfaces.surface import POLLED_PRESS
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually


@pytest.fixture
def screen():
    with PaintedSurface() as surface:
        yield surface


def test_stop_ends_a_hold_and_latches_until_resume(screen):
    with ThreadPoolExecutor() as pool:
        holding = pool.submit(screen.hold, "shift+w", 600)
        eventually(lambda: len(screen.received) == 2)
        screen.stop()
        assert isinstance(holding.exception(), Stopped)
    assert screen.received[2:] == [Key("W", False), Key("Shift", False)]
    with pytest.raises(Stopped, match="resume"):
        screen.type("x")
    screen.resume()
    screen.type("y")
    assert screen.received[4:] == [Typed("y")]


@pytest.mark.parametrize("reason", ["", None])
def test_stop_holds_without_a_reason(screen, reason):
    screen.stop(reason)
    with pytest.raises(Stopped):
        screen.press("a")


def test_a_person_steers_through_stop(screen):
    screen.stop()
    screen.steer(Typed("a"))
    assert screen.received == [Typed("a")]


def test_panic_covers_surfaces_opened_later(screen):
    screen.mouse_down(5, 5)
    panic.set("Panic")
    assert screen.held == []
    with PaintedSurface() as later, pytest.raises(Stopped):
        later.click(1, 1)


def test_a_named_driver_keeps_others_out(screen):
    with screen.turn("The macro 'chop'"), ThreadPoolExecutor() as pool:
        with pytest.raises(SurfaceBusy, match="chop"):
            pool.submit(screen.click, 1, 1).result()
        assert screen.received == []


def test_gestures_from_two_threads_do_not_interleave(screen):
    with ThreadPoolExecutor() as pool:
        list(pool.map(screen.type, ["a" * 3000, "b" * 3000]))
    typed = "".join(event.text for event in screen.received)
    assert typed in ("a" * 3000 + "b" * 3000, "b" * 3000 + "a" * 3000)


def test_close_lets_go_and_refuses_more(screen):
    screen.key_down("w")
    screen.close()
    assert screen.received == [Key("w", True), Key("w", False)]
    with pytest.raises(SurfaceClosed):
        screen.frame()


@pytest.mark.parametrize("tap", [lambda screen: screen.press("w"), lambda screen: screen.click(5, 5)])
def test_a_game_that_polls_sees_the_release_between_two_presses(screen, tap):
    times = []
    screen.on_input = lambda event: hasattr(event, "down") and times.append(time.monotonic())
    tap(screen)
    tap(screen)
    assert round(times[2] - times[1], 6) >= POLLED_PRESS
