"""opnb's code for macOS, on a fake of the system's calls. Frames and the STOP button are real, on Xvfb."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import opnb
from tests.support.desk import Desk, consented
from tests.support.fake_macos import CONSTANTS, DOCK, MENU_BAR, Mac
from tests.support.waiting import eventually

SHIFT, CONTROL, ALT, COMMAND = (
    CONSTANTS[f"kCGEventFlagMask{name}"] for name in ("Shift", "Control", "Alternate", "Command")
)


@pytest.fixture(scope="module")
def mac(tmp_path_factory):
    startup, mac = tmp_path_factory.mktemp("startup"), Mac()
    (startup / "sitecustomize.py").write_text("from tests.support.fake_macos import install; install()")
    with pytest.MonkeyPatch.context() as patch, Desk(patch, managed=False):
        patch.setenv("PYTHONPATH", f"{startup}:{Path(__file__).parents[3]}")
        for name, module in mac.modules().items():
            patch.setitem(sys.modules, name, module)
        host = import_module("opnb.surfaces.desktop.macos").MacHost
        patch.setattr("opnb.surfaces.desktop.desktop._open_host", lambda _, cleanup: host(cleanup))
        yield mac


@pytest.fixture(scope="module")
def whole(mac):
    # As in the cockpit, consent is given off the main thread.
    with ThreadPoolExecutor() as pool, pool.submit(consented, opnb.Desktop()).result() as desktop:
        yield desktop


@pytest.fixture(autouse=True)
def _nothing_posted(mac):
    mac.posted.clear()


def test_keys_are_those_of_the_main_block_with_their_modifiers(mac, whole):
    for keys in ("1", "!", "cmd+c", "ф"):
        whole.press(keys)
    downs = [(event.fields[9], event.flags) for event, _ in mac.posted if event.kind == 10]
    assert downs == [(0x12, 0), (0x38, SHIFT), (0x12, SHIFT), (0x37, COMMAND), (0x08, COMMAND), (0x00, 0)]
    assert len(mac.posted) == 2 * len(downs)
    assert mac.posted[-1][0].flags == 0


def test_a_relative_move_carries_its_distance_and_is_no_throw_into_a_corner(mac, whole):
    whole.move(100, 100)
    whole.move_by(30, -20)
    whole.move_by(-5000, -5000)
    assert [(event.fields[4], event.fields[5]) for event, _ in mac.posted[1:]] == [(30, -20), (-5000, -5000)]
    assert mac.pointer == (130.5, 80.5)


def test_the_stop_button_is_clear_of_the_menu_bar_and_the_dock(whole):
    def rows():
        return np.flatnonzero((whole.frame().pixels == (0xC6, 0x28, 0x28)).all(axis=2).any(axis=1)).tolist()

    eventually(lambda: rows()[:1] == [MENU_BAR])
    whole.move(400, MENU_BAR + 5)
    eventually(lambda: rows()[-1:] == [599 - DOCK])


def test_the_hotkey_stops_even_after_macos_has_switched_the_tap_off(mac, whole):
    mac.tap_enabled = False
    mac.tap(None, 0xFFFFFFFE, None, None)
    assert mac.tap_enabled
    mac.tap(None, 10, SimpleNamespace(fields={9: 0x0C}, flags=CONTROL | SHIFT), None)
    assert not whole.stopped
    mac.tap(None, 10, SimpleNamespace(fields={9: 0x0C}, flags=CONTROL | ALT | SHIFT), None)
    assert whole.stopped


def test_input_reaches_the_chosen_window_or_nothing(mac):
    mac.open("Game", owner=7)
    with consented(opnb.Desktop(window="Game")) as desktop:
        # Another window of the same app, with the same box, and then another app.
        for title, owner in [("JupyterLab", 7), ("Terminal", 8)]:
            mac.open(title, owner)
            desktop.type("é")
        mac.obeys = False
        mac.open("Password prompt", owner=9)
        with pytest.raises(opnb.SurfaceError, match="nothing was sent"):
            desktop.type("x")
    assert [(event.text, window) for event, window in mac.posted] == [("é", "Game")] * 4
