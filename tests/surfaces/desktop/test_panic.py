import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from Xlib import X

import opnb
from opnb.core.stop import panic
from opnb.surfaces.desktop.tk_stop import TkButton
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually
from tests.support.witness import NativeWitness

HOTKEY = ("Control_L", "Alt_L", "Shift_L", "q")


def red_button(desktop):
    """A point on the button, found by looking."""
    red = np.argwhere((desktop.frame().pixels == (0xC6, 0x28, 0x28)).all(axis=2))
    return tuple(map(int, red[len(red) // 2][::-1])) if len(red) > 1000 else None


def by_button(desk, desktop):
    desk.click(*eventually(lambda: red_button(desktop)))


def by_hotkey(desk, desktop):
    desk.keys(*HOTKEY, down=True)
    desk.keys(*HOTKEY, down=False)


def by_hotkey_while_a_game_grabs_the_keyboard(desk, desktop):
    modes = (False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
    assert desk.connection.call(lambda display: display.screen().root.grab_keyboard(*modes)) == X.GrabSuccess
    desk.keys(*HOTKEY, down=True)


def by_corner(desk, desktop):
    desk.move(799, 599)


@pytest.mark.parametrize("stop", [by_button, by_hotkey, by_hotkey_while_a_game_grabs_the_keyboard, by_corner])
def test_panic_stops_every_surface_while_another_program_is_in_front(desk, desktop, tmp_path, stop):
    witness = NativeWitness(tmp_path)
    desk.show(witness)
    with PaintedSurface() as other, ThreadPoolExecutor() as pool:
        holding = pool.submit(desktop.hold, "meta", 60)
        witness.awaits(1, "keydown")
        stop(desk, desktop)
        assert isinstance(holding.exception(), opnb.Stopped)
        assert other.stopped
    eventually(lambda: desktop.held == [])
    with pytest.raises(opnb.Stopped):
        desktop.click(100, 100)


def test_a_macro_may_click_in_a_corner_and_under_the_button(desk, desktop, tmp_path):
    witness = NativeWitness(tmp_path)
    desk.show(witness)
    under = eventually(lambda: red_button(desktop))
    points = [(0, 0), (799, 599), under]
    for point in points:
        desktop.click(*point, hold=0.1)
    assert witness.buttons(6)[::2] == [("down", "left", *point) for point in points]
    assert not desktop.stopped
    assert eventually(lambda: red_button(desktop))[1] > 500


def test_a_throw_is_seen_though_a_macro_moves_on_at_once(desk, desktop):
    desk.move(0, 0)
    with pytest.raises(opnb.Stopped):
        desktop.click(300, 300)


def test_the_button_leaves_with_consent(desk, desktop):
    def buttons(display):
        # Otherwise a window could go between being listed and being asked its name.
        display.grab_server()
        names = [child.get_wm_name() for child in display.screen().root.query_tree().children]
        display.ungrab_server()
        display.sync()
        return names.count("opnb STOP")

    assert desk.connection.call(buttons) == 1
    desktop.withdraw_consent()
    eventually(lambda: not desk.connection.call(buttons))
    by_hotkey(desk, desktop)
    assert panic.reason is None


def test_consent_ends_when_the_display_does(desk, desktop):
    desk.xvfb.close()
    eventually(lambda: not desktop.consented)
    with pytest.raises(opnb.SurfaceCrashed):
        desktop.frame()


def test_the_button_of_macos_and_windows_shows_and_reports_a_click(desk):
    clicked = threading.Event()
    button = TkButton(clicked.set)
    try:
        assert button.show((300, 0, 132, 32), False), button.complaint
        eventually(lambda: desk.click(360, 15) or clicked.is_set())
    finally:
        button.close()
