import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import opnb
from opnb.core.events import Notice
from opnb.macro import click, repeat, type_text
from opnb.surfaces.sandbox.programs import OUTPUT_KEPT, parse_command
from opnb.surfaces.x11.windows import WindowGone
from tests.support.processes import alive
from tests.support.waiting import eventually
from tests.support.witness import NativeWitness


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def sandbox(shared):
    with opnb.Sandbox("xterm -T terminal", size=(900, 600), share=[shared]) as sandbox:
        yield sandbox


def read(path):
    return path.read_text() if path.exists() else ""


def descendants():
    return set(psutil.Process().children(recursive=True))


def test_a_terminal_takes_unicode_and_ctrl_c(sandbox, shared):
    sandbox.window("terminal").focus()
    sandbox.type(f"sh -c 'touch {shared}/began; exec sleep 999'\n")
    eventually((shared / "began").exists)
    sandbox.press("ctrl+c")
    text = "naïve Ж 日本語 😀"
    sandbox.type(f"echo '{text}' > {shared}/typed\n")
    assert eventually(lambda: read(shared / "typed")) == f"{text}\n"


def test_windows_are_listed_placed_focused_and_closed(sandbox, shared):
    witness = NativeWitness(shared / "witness", "200x150")
    program = sandbox.launch(witness.command)
    assert [window.title for window in sandbox.windows] == ["terminal", "witness"]
    window = sandbox.window("WITN")
    assert window.place((40, 50, 220, 160)) == (40, 50, 220, 160)
    sandbox.window("terminal").focus()
    assert not window.focused
    sandbox.click(45, 57)
    assert witness.buttons(2)[0] == ("down", "left", 5, 7)
    sandbox.type("here")
    assert witness.typed("here") == "here"
    with pytest.raises(opnb.BadArgument, match="Did you mean 'terminal'"):
        sandbox.window("termnial", timeout=0)
    window.close()
    assert program.wait(30) == 0
    with pytest.raises(WindowGone):
        window.focus()


def test_a_gtk_program_takes_more_symbols_than_there_are_spare_keys(sandbox):
    program = sandbox.launch("sgt-mines")
    sandbox.press("alt+g")
    for key in ("down", "down", "enter"):
        sandbox.frame()
        sandbox.press(key)
    eventually(lambda: sandbox.window("game selection", timeout=30).focused)
    text = "".join(map(chr, range(0x3B1, 0x3C9))) + "".join(map(chr, range(0x4E00, 0x4E40))) + "😀"
    sandbox.press("ctrl+a")
    sandbox.type(text)
    sandbox.press("ctrl+a")
    sandbox.press("ctrl+c")
    assert eventually(lambda: sandbox.clipboard) == text
    program.terminate()
    program.wait(30)


def test_a_default_press_outlasts_the_frame_of_a_game_that_polls(sandbox, shared):
    witness = NativeWitness(shared / "polling")
    program = sandbox.launch(witness.command)
    sandbox.click(300, 300)
    down, up = witness.awaits(2, "down", "up")
    assert int(up[-1]) - int(down[-1]) >= 1000 / 30
    program.terminate()
    program.wait(30)


def test_small_scrolls_add_up(sandbox, shared, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.native._WHEEL_PAUSE", 3600)
    witness = NativeWitness(shared / "wheel")
    program = sandbox.launch(witness.command)
    for _ in range(12):
        sandbox.scroll(300, 300, dy=30)
    sandbox.click(300, 300)
    witness.buttons(2)
    assert len(witness.saw("wheel")) == 3
    with pytest.raises(opnb.BadArgument, match="at most"):
        sandbox.scroll(300, 300, dy=10**9)
    program.terminate()
    program.wait(30)


@pytest.mark.parametrize("repeats", [1, 60_000])
def test_the_clipboard_goes_both_ways(sandbox, shared, repeats):
    text, script = "é 日本\n" * repeats, shared / "clipboard.tcl"
    script.write_text(
        "set text [clipboard get -type UTF8_STRING]; clipboard clear; clipboard append <$text>;"
        "puts copied; flush stdout"
    )
    sandbox.clipboard = text
    assert sandbox.clipboard == text
    program = sandbox.launch(["wish", script])
    eventually(lambda: program.stdout)
    assert sandbox.clipboard == f"<{text}>"
    program.terminate()
    assert program.wait(30) == 143


def test_arguments_reach_a_program_untouched_and_its_output_is_bounded(sandbox):
    words = ["two words", "$(id)", "it's\na line", "*", "é", ""]
    program = sandbox.launch(["printf", "%s|", *words])
    assert (program.wait(30), program.stdout) == (0, "".join(f"{word}|" for word in words))
    chatty = sandbox.launch("seq 300000")
    chatty.wait(30)
    assert len(chatty.stdout) == OUTPUT_KEPT
    assert chatty.stdout.endswith("\n300000\n")


def test_a_missing_program_is_named(sandbox, tmp_path, monkeypatch):
    with pytest.raises(opnb.NotInstalled, match="'no-such-game' is not found"):
        sandbox.launch("no-such-game --level 2")
    (tmp_path / "my-game").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(opnb.NotInstalled, match="share="):
        sandbox.launch("my-game")


@pytest.mark.parametrize("command", ["", [], "xterm 'open", 7, [1], ["a\0"]])
def test_a_bad_command_is_refused(command):
    with pytest.raises(opnb.BadArgument):
        parse_command(command)


def test_a_program_that_fails_to_start_gives_its_stderr_and_leaves_nothing():
    before = descendants()
    with pytest.raises(opnb.SurfaceCrashed, match=r"(?s)status 3.*no licence file"):
        opnb.Sandbox(["sh", "-c", "echo no licence file >&2; exit 3"])
    assert descendants() <= before


def test_a_program_that_ends_later_is_reported_and_another_can_follow():
    with opnb.Sandbox(["sh", "-c", "xterm; echo out of memory >&2; exit 4"]) as sandbox:
        events = []
        sandbox.events.subscribe(events.append)
        sandbox.window("xterm", timeout=30).close()
        sandbox.programs[0].wait(30)
        eventually(lambda: not sandbox.windows)
        for call in (sandbox.frame, lambda: sandbox.click(1, 1)):
            with pytest.raises(opnb.SurfaceCrashed, match=r"(?s)status 4.*out of memory"):
                call()
        eventually(lambda: any(isinstance(event, Notice) and event.kind == "crash" for event in events))
        sandbox.launch(["sh", "-c", "xterm -T detached 2>/dev/null &"]).wait(30)
        assert sandbox.window("detached", timeout=30)
        assert sandbox.frame().size == (1280, 720)


def test_an_x_server_that_dies_is_reported():
    before = descendants()
    with opnb.Sandbox("xterm") as sandbox:
        frame = sandbox.frame()
        (server,) = (process for process in descendants() - before if process.name() == "Xvfb")
        threading.Timer(0.05, server.kill).start()
        with pytest.raises(opnb.SurfaceCrashed, match="X server"):  # noqa: PT012
            while True:
                frame = sandbox.next_frame(frame, 30)
        with pytest.raises(opnb.SurfaceCrashed, match="X server"):
            sandbox.click(1, 1)
    assert descendants() <= before


OWNER = """
import opnb
sandbox = opnb.Sandbox(["sh", "-c", "trap '' TERM HUP; setsid sleep 999 & xterm"])
print(*sandbox.environment.values(), flush=True)
input()
"""


def test_nothing_is_left_after_sigkill_on_the_owner():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], text=True, **pipes) as owner:
        display, authority = owner.stdout.readline().split()
        started = psutil.Process(owner.pid).children(recursive=True)
        assert {"Xvfb", "bwrap", "openbox", "sleep"} <= {process.name() for process in started}
        owner.kill()
    eventually(lambda: not any(map(alive, started)))
    assert not Path(authority).parent.exists()
    assert not Path(f"/tmp/.X11-unix/X{display[1:]}").exists()


def test_four_sandboxes_run_macros_at_once_without_crosstalk(tmp_path):
    words = ["één", "два", "三つ", "four"]
    all_ready = threading.Barrier(4, timeout=120)

    def play(index):
        witness = NativeWitness(tmp_path / str(index))
        with opnb.Sandbox(witness.command, size=(320, 240), share=[witness.folder]) as sandbox:
            witness.awaits(1, "ready")
            turns = 3 + index
            macro = opnb.Macro(repeat(click((50 + index, 60)), type_text(words[index]), times=turns))
            all_ready.wait()
            opnb.Controller(sandbox).run(macro)
            all_ready.wait()
            assert witness.typed(words[index] * turns) == words[index] * turns
            assert witness.buttons(2 * turns)[::2] == [("down", "left", 50 + index, 60)] * turns
            assert sandbox.frame().pixels[5, 5, 0] == turns * (1 + len(words[index]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(play, range(4)))
