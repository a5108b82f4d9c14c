from concurrent.futures import ThreadPoolExecutor, wait

import opnb
from tests.support.witness import NativeWitness


def test_no_click_is_lost_while_the_window_manager_holds_the_pointer(tmp_path, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.x11.devices._UNFREEZE_TIMEOUT", 60)
    witness = NativeWitness(tmp_path)
    with (
        opnb.Sandbox(witness.command, size=(320, 200), share=[tmp_path]) as screen,
        ThreadPoolExecutor() as pool,
    ):
        witness.awaits(1, "ready")
        (manager,) = (process for process in screen._processes() if process.name() == "openbox")
        manager.suspend()
        try:
            clicks = pool.submit(lambda: [screen.click(at, at) for at in (50, 90)])
            wait([clicks], 0.3)
        finally:
            manager.resume()
        clicks.result()
        assert witness.buttons(4) == [(edge, "left", at, at) for at in (50, 90) for edge in ("down", "up")]


def test_a_copy_is_counted_and_an_interrupt_is_not():
    with opnb.Sandbox(["xterm"]) as screen:
        screen.press("ctrl+c")
        screen.frame()
        assert screen.clipboard_changes == 0
        screen.clipboard = "logs"
        assert screen.clipboard_changes == 1
