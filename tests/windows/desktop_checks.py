"""The Desktop on Windows. These take over the whole screen, so only test_wine.py runs them."""

import _thread
import ctypes
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import opnb
from opnb.macro import menu, press, text, type_text, wait
from tests.support.waiting import eventually
from tests.support.witness import Witness
from tests.surfaces.contract import test_contract as contract

user32 = ctypes.windll.user32
SPI_SETMOUSE = 4
KEY_UP, LEFT_DOWN, LEFT_UP = 2, 2, 4


def consented(desktop):
    desktop.confirm_consent(desktop.request_consent())
    return desktop


@contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def shown(folder, title="witness"):
    log = folder / f"{title}.log"
    log.touch()
    seen = Witness(lambda: log.read_text("utf-8").split("\n")[:-1])
    with running(sys.executable, Path(__file__).with_name("witness.py"), log, title):
        seen.awaits(1, "ready")
        yield seen


@pytest.fixture(scope="class")
def stage(tmp_path_factory):
    with shown(tmp_path_factory.mktemp("witness")) as seen:
        before = set(psutil.Process().children(recursive=True))
        with consented(opnb.Desktop(window="witness")) as desktop:
            eventually(lambda: desktop.frame().pixels[-1, -1].tolist() == [0x20, 0x40, 0x60])
            yield desktop, seen, before


@pytest.fixture
def witness(stage):
    desktop, seen, _ = stage
    desktop.resume()
    desktop.release()
    # Once this has arrived, so has everything that the last test sent.
    seen.forget()
    desktop.click(390, 5)
    eventually(lambda: ["up", "left", "390", "5"] in [line[:4] for line in seen.saw("up")])
    seen.forget()
    return seen


@pytest.fixture
def screen(stage, witness):
    return stage[0]


@pytest.fixture(autouse=True)
def _interrupt_as_jupyter_does(monkeypatch):
    monkeypatch.setattr(signal, "pthread_kill", lambda *_: _thread.interrupt_main(), raising=False)


# Wine takes the modifiers from X11 afresh whenever the pointer is placed, and so forgets a held Shift.
pytest.mark.xfail(raises=AssertionError)(contract.test_separate_downs_and_ups_combine)
TestContract = type(
    "TestContract",
    (),
    {name: staticmethod(test) for name, test in vars(contract).items() if name.startswith("test_")},
)


def by_button():
    with consented(opnb.Desktop()) as whole:
        red = eventually(
            lambda: np.argwhere((whole.frame().pixels == (0xC6, 0x28, 0x28)).all(axis=2)).tolist()
        )
    user32.SetCursorPos(*red[len(red) // 2][::-1])
    for edge in (LEFT_DOWN, LEFT_UP):
        user32.mouse_event(edge, 0, 0, 0, 0)


def by_hotkey():
    for edge in (0, KEY_UP):
        for key in (0x11, 0x12, 0x10, ord("Q")):
            user32.keybd_event(key, 0, edge, 0)


def by_corner():
    user32.SetCursorPos(0, 0)


class TestGames:
    @pytest.mark.parametrize("stop", [by_hotkey, by_corner, by_button])
    def test_the_panic_stop_ends_a_hold_and_releases_its_key(self, screen, witness, stop):
        with ThreadPoolExecutor() as pool:
            holding = pool.submit(screen.hold, "w", 60)
            witness.awaits(1, "keydown")
            stop()
            assert isinstance(holding.exception(), opnb.Stopped)
        eventually(lambda: not user32.GetAsyncKeyState(ord("W")) & 0x8000)
        with pytest.raises(opnb.Stopped):
            screen.click(100, 100)

    def test_keys_arrive_as_a_keyboards_scan_codes(self, screen, witness):
        for keys in ("w", "1", "space", "left", "delete", "shift", "ctrl"):
            screen.press(keys)
        codes = ["11", "02", "39", "e04b", "e053", "2a", "1d"]
        expected = [["rawkey", code, edge] for code in codes for edge in ("down", "up")]
        assert witness.awaits(len(expected), "rawkey") == expected

    def test_a_held_key_repeats_until_it_is_released(self, screen, witness):
        screen.key_down("x")
        witness.awaits(3, "text")
        screen.key_up("x")
        screen.hold("shift", 0.2)
        witness.awaits(2, "keyup")
        assert [line[:2] for line in witness.saw("keydown", "keyup")][-3:] == [
            *(["keyup", "x"], ["keydown", "Shift"], ["keyup", "Shift"])
        ]

    def test_a_relative_move_is_raw_input_even_past_the_screens_corner(self, screen, witness):
        # Unlike Windows, Wine accelerates raw input too, so that is switched off.
        assert user32.SystemParametersInfoW(SPI_SETMOUSE, 0, (ctypes.c_int * 3)(), 0)
        moves = [(30, -20), (-5000, -5000), (-7, -7)]
        for move in moves:
            screen.move_by(*move)
        assert [(int(dx), int(dy)) for _, dx, dy in witness.awaits(3, "rawmove")] == moves
        screen.click(50, 50, hold=0.2)
        assert not screen.stopped

    def test_the_window_is_given_the_keyboard_back(self, screen, witness, tmp_path):
        with shown(tmp_path, "other") as other:
            eventually(lambda: user32.GetForegroundWindow() == user32.FindWindowW(None, "other"))
            screen.type("mine")
            assert witness.typed("mine") == "mine"
            assert not other.text


def test_a_macro_types_into_notepad_and_saves_through_its_menu(tmp_path):
    path, words = tmp_path / "Zoë's notes.txt", "Dear Zoë,\n12 logs {+} 50% ~ €3"
    with running("notepad"):
        eventually(lambda: user32.FindWindowW("Notepad", None))
        eventually(lambda: user32.IsWindowVisible(user32.FindWindowW("Notepad", None)))
        with consented(opnb.Desktop(window="Notepad")) as desktop:
            macro = opnb.Macro(
                type_text(words),
                menu("File", "Save as"),
                wait(text("File name")),
                type_text(str(path)),
                press("enter"),
            )
            assert opnb.Controller(desktop, opnb.Map()).run(macro).status == "done"
            eventually(lambda: path.exists() and path.stat().st_size)
    # Wine's Notepad saves in the system's code page.
    assert path.read_text("cp1252") == words
