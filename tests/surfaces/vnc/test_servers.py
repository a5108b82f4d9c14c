"""VNC on TigerVNC, x11vnc and QEMU. The contract tests cover the rest of input and frames."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb.guards import Guard
from opnb.macro import click, hold, press, text, type_text, wait
from tests.support import scenes
from tests.support.vnc import Qemu, Tunnel, VncServer
from tests.support.waiting import eventually
from tests.support.witness import NativeWitness

PASSWORD = "kq7-Zmé-and more"
SECRET = opnb.Secret("test_vnc_password")


@pytest.fixture(autouse=True)
def _password(monkeypatch):
    monkeypatch.setenv(SECRET.name, PASSWORD)


@pytest.fixture(scope="module", params=["tigervnc", "x11vnc"])
def server(request, tmp_path_factory):
    with VncServer(request.param, password=PASSWORD) as server:
        server.witness = NativeWitness(tmp_path_factory.mktemp("witness"))
        server.show(server.witness)
        yield server


@pytest.fixture
def witness(server):
    server.witness.forget()
    return server.witness


@pytest.fixture
def tunnel(server):
    with Tunnel(server.port) as tunnel:
        yield tunnel


@pytest.fixture
def screen(tunnel):
    with opnb.VNC(tunnel.address, password=SECRET) as screen:
        yield screen


on_tigervnc = pytest.mark.parametrize("server", ["tigervnc"], indirect=True)


def tcl(server, script):
    """Run a Tk program on the server's display, until it prints a line."""
    (path := server.folder / "script.tcl").write_text(
        f"fconfigure stdout -encoding utf-8\n{script}\nflush stdout"
    )
    program = server.start(["wish", "-encoding", "utf-8", str(path)])
    return program, program.stdout.readline().decode().strip()


def test_a_wrong_password_is_named_and_never_shown(server, monkeypatch):
    monkeypatch.setenv("other", "not-this-one")
    with pytest.raises(opnb.SurfaceError, match=r"refused the password.*<Secret 'other' hidden>"):
        opnb.VNC(server.address, password=opnb.Secret("other"))
    with pytest.raises(opnb.SurfaceError, match="needs a password"):
        opnb.VNC(server.address)


def test_frames_are_lossless(server, screen):
    rng = np.random.default_rng(3)
    picture = np.array(scenes.ground("meadow", rng, (400, 300)))
    picture[:60] = rng.integers(0, 256, (60, 400, 3))
    picture[60:140] = rng.integers(0, 2, (80, 400, 1)) * 200
    picture[140:200] = np.linspace(0, 255, 400)[:, None] * (1, 0.5, 0.2)
    Image.fromarray(picture).save(server.folder / "picture.png")
    screen.move(5, 5)
    program, _ = tcl(
        server,
        "wm overrideredirect . 1; wm geometry . +0+0\n"
        f"pack [label .l -bd 0 -image [image create photo -file {server.folder}/picture.png]]; puts shown",
    )
    with program:
        eventually(lambda: np.array_equal(screen.frame().pixels, picture))


def test_the_clipboard_goes_both_ways(server, screen, full):
    wide = "日本 €" * (server.kind == "tigervnc")
    if not wide:
        with pytest.raises(opnb.BadArgument, match="Latin-1"):
            screen.clipboard = "日本"
    screen.clipboard = f"to é\n{wide}"
    assert screen.clipboard == f"to é\n{wide}"

    def pasted():
        script = "wm withdraw .; catch {clipboard get -type UTF8_STRING} got; puts [string map {\\n |} $got]"
        program, line = tcl(server, script)
        with program:
            return line

    eventually(lambda: pasted() == f"to é|{wide}")
    if server.kind == "x11vnc" and not full:
        return  # It reports no copy in a connection's first 15 seconds.
    changes = screen.clipboard_changes
    program, _ = tcl(server, f'wm withdraw .; clipboard clear; clipboard append "from ñ\\n{wide}"; puts set')
    with program:
        eventually(lambda: screen.clipboard == f"from ñ\n{wide}")
    assert screen.clipboard_changes > changes


def test_a_run_resumes_after_a_dropped_connection_with_nothing_left_down(screen, tunnel, witness):
    bot = opnb.Controller(screen)
    run = bot.start(opnb.Macro(type_text("ab"), hold("shift", 1.5), click((70, 80)), type_text("cd")))
    eventually(lambda: "Shift" in [line[1] for line in witness.saw("keydown")])
    tunnel.cut()
    with pytest.raises(opnb.Error, match=r"was lost.*reconnect\(\)"):
        run.wait()
    assert (screen.connected, screen.held) == (False, [])
    screen.reconnect()
    run.resume()
    assert witness.typed("abcd") == "abcd"
    assert witness.saw("down")[0][:5] == ["down", "left", "70", "80", "-"]
    assert run.wait().ok


@on_tigervnc
def test_a_character_that_could_not_be_sent_is_sent_on_resume(screen, tunnel, witness):
    class CutAtC:
        guarding, armed = False, True

        def inspect(self, event, cancel):
            if getattr(event, "text", "") == "c" and self.armed:
                self.armed = False
                witness.typed("ab")
                tunnel.cut()
                eventually(lambda: not screen.connected)

    screen.inspectors.append(CutAtC())
    bot = opnb.Controller(screen)
    with pytest.raises(opnb.Error, match="was lost"):
        bot.run(opnb.Macro(type_text("abcde")))
    screen.reconnect()
    bot.last_run.resume()
    assert witness.typed("abcde") == "abcde"


@on_tigervnc
def test_a_connection_that_goes_silent_is_noticed(screen, tunnel, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.vnc.connection._SLOW", 0.1)
    tunnel.flowing.clear()
    assert "not answering" in eventually(lambda: screen.trouble)
    monkeypatch.setattr("opnb.surfaces.vnc.stream.TIMEOUT", 0.2)
    with pytest.raises(opnb.SurfaceCrashed, match="no answer came"):
        screen.next_frame(screen.frame(), 30)


@on_tigervnc
def test_nothing_is_fetched_while_nobody_looks_and_the_next_frame_is_new(server, screen, tunnel, monkeypatch):
    monkeypatch.setattr("opnb.surfaces.vnc.connection._UNWATCHED", 0)
    time.sleep(0.05)

    def cover(color):
        script = f"wm overrideredirect . 1; wm geometry . 90x90+50+50; . config -bg {color}; update; puts up"
        return tcl(server, script)[0]

    with cover("red"):
        eventually(lambda: not screen._frames()._asking)
        with cover("#00ff00"):
            time.sleep(0.2)
            assert screen._frames()._frame.pixels[60, 60].tolist() != [0, 255, 0]
            assert screen.frame().pixels[60, 60].tolist() == [0, 255, 0]


@on_tigervnc
def test_relative_moves_start_from_where_a_game_put_the_pointer(server, screen, witness):
    screen.move(10, 10)
    for _ in range(2):
        eventually(lambda: witness.saw("move"))
        server.run("xdotool", "mousemove", "--sync", "200", "150")
        eventually(lambda: witness.saw("move")[-1] == ["move", "200", "150"])
        screen.move_by(30, -20)
        eventually(lambda: witness.saw("move")[-1] == ["move", "230", "130"])


@on_tigervnc
def test_tasks_sweeps_and_the_command_line_open_it(server, screen, witness, tmp_path):
    bot = opnb.Controller(screen)
    task = opnb.Task.on(bot, "remote", opnb.Macro(type_text("t"))).save()
    assert task.surface["password"] == SECRET.name
    assert PASSWORD not in json.dumps(task.to_data())
    screen.close()
    assert opnb.Task.load("remote").run().ok

    address = server.address

    def job(letter):
        with opnb.VNC(address, password=opnb.Secret("test_vnc_password")) as remote:
            return opnb.Controller(remote).run(opnb.Macro(type_text(letter)))

    assert opnb.sweep(job, ["s"], workers=1).ok.all()

    path = tmp_path / "macro.yaml"
    opnb.Macro(type_text("c")).save(path)
    command = ["-m", "opnb", "run", str(path), "--vnc", address, "--vnc-secret", SECRET.name]
    subprocess.run([sys.executable, *command], check=True)
    assert witness.typed("tsc") == "tsc"


@on_tigervnc
def test_it_is_guarded_as_a_desktop_but_never_stands_in_for_one(screen, witness):
    bot = opnb.Controller(screen)
    with pytest.raises(opnb.TaskFailed, match="real desktop"):
        opnb.Task("own", opnb.Macro(type_text("x")), desktop=True).run(bot)
    with Guard(bot, sites=["example.com"]), pytest.raises(opnb.Blocked, match="only a Browser"):
        screen.click(5, 5)
    assert bot.run(opnb.Macro(type_text("y"))).trace.private
    assert witness.typed("y") == "y"
    assert not witness.saw("down")


def test_it_follows_a_resize(tmp_path):
    with VncServer(size=(640, 400)) as server, opnb.VNC(server.address) as screen:
        server.run("xrandr", "-s", "800x600")
        eventually(lambda: screen.size == (800, 600))
        server.show(witness := NativeWitness(tmp_path))
        eventually(lambda: screen.frame().pixels[-1, -1].tolist() == [0x20, 0x40, 0x60])
        screen.click(790, 590)
        assert witness.buttons(1)[0] == ("down", "left", 790, 590)


def test_a_macro_reads_and_types_on_a_boot_screen():
    line = "Hello (VNC) 42_x!"
    with (
        Qemu("-device", "e1000", "-boot", "menu=on,splash-time=60000") as guest,
        opnb.VNC(guest.address) as screen,
    ):
        macro = opnb.Macro(
            wait(text("Press ESC for boot menu"), timeout=60),
            press("escape"),
            wait(text("Select boot device"), timeout=60),
            type_text("3"),
            press("ctrl+b"),
            wait(text("iPXE>"), timeout=60),
            type_text(f"echo {line}\n"),
            wait(text("Hello"), timeout=60),
        )
        opnb.Controller(screen).run(macro)
        eventually(lambda: f"\n{line}\n" in guest.text())
        with pytest.raises(opnb.BadArgument, match="beyond ASCII"):
            screen.type("aé")


def test_a_relative_mouse_takes_distances_and_refuses_points(tmp_path):
    log = tmp_path / "input.log"
    with Qemu("-trace", "input_event_*", "-D", str(log)) as guest, opnb.VNC(guest.address) as screen:
        with pytest.raises(opnb.SurfaceError, match="usb-tablet"):
            screen.click(30, 40)
        screen.move_by(2000, -7)
        screen.mouse_down(*screen.pointer)
        with pytest.raises(opnb.SurfaceError, match="usb-tablet"):
            screen.move(5, 5)
        eventually(lambda: "button left, down 0" in log.read_text())
    moves = [line.split("axis ")[1] for line in log.read_text().splitlines() if "input_event_rel" in line]
    assert [move for move in moves if not move.endswith(" 0")] == ["x, value 2000", "y, value -7"]
