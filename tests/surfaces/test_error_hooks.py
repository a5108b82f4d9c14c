"""Nothing stays down once the user's own code, between two opnb calls, is interrupted or fails."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from jupyter_client import KernelManager

from opnb.surfaces.inputs import Key
from tests.support.kernels import kernel_config
from tests.support.painted import PaintedSurface

ROOT = Path(__file__).parents[2]
OPEN = "from tests.support.painted import PaintedSurface; screen = PaintedSurface()"
PRESS = "screen.key_down('w'); screen.mouse_down(5, 5)"


def test_a_caught_interrupt_releases_and_the_handler_is_put_back():
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with PaintedSurface() as screen:
        screen.steer(Key("p", True))
        screen.key_down("w")
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        assert screen.held == ["p"]
        screen.release()
        screen.key_down("w")
        screen.key_up("w")
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler


def test_a_thread_that_fails_releases_only_its_own_keys(monkeypatch):
    reported = []
    monkeypatch.setattr(threading, "excepthook", reported.append)
    with PaintedSurface() as screen:
        screen.key_down("a")
        thread = threading.Thread(target=lambda: (screen.key_down("b"), 1 / 0))
        thread.start()
        thread.join()
        assert (screen.held, [each.exc_type for each in reported]) == (["a"], [ZeroDivisionError])


def test_a_script_that_fails_releases_before_it_exits():
    command = [sys.executable, "-i", "-c", f"{OPEN}; {PRESS}; print(screen.held); 1 / 0"]
    ran = subprocess.run(command, input="print(screen.held)\n", capture_output=True, text=True, cwd=ROOT)
    assert ran.stdout.splitlines() == ["['w', 'left button']", "[]"]
    assert "ZeroDivisionError" in ran.stderr


def test_a_cell_that_fails_or_is_interrupted_releases():
    with kernel_config() as config:
        manager = KernelManager(config=config)
        manager.start_kernel(cwd=ROOT)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=60)

            def held_after(code):
                def interrupt_when_asked(message):
                    if message["content"].get("text", "").startswith("now"):
                        manager.interrupt_kernel()

                client.execute_interactive(
                    code, output_hook=interrupt_when_asked, stop_on_error=False, timeout=60
                )
                reply = client.execute_interactive(
                    "", user_expressions={"held": "len(screen.held)"}, timeout=60
                )
                return int(reply["content"]["user_expressions"]["held"]["data"]["text/plain"])

            assert held_after(f"{OPEN}; import asyncio, time") == 0
            for ending in "1 / 0", "time.sleep(60)", "[await asyncio.sleep(0.05) for _ in range(1200)]":
                signal_line = "" if ending == "1 / 0" else "print('now', flush=True); "
                assert held_after(PRESS) == 2
                assert held_after(signal_line + ending) == 0
                assert held_after(f"{PRESS}; {signal_line}{ending}") == 0
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
