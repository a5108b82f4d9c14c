import os
import stat
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from Xlib.xobject.drawable import Window

import opnb
from opnb.surfaces.x11 import ScreenCapture, Xvfb
from opnb.surfaces.x11.connection import Connection
from opnb.surfaces.x11.windows import shown_on_root
from tests.support.waiting import eventually


@pytest.fixture
def xvfb():
    with Xvfb((321, 203)) as server:
        yield server


def show(connection, box, color):
    def create(display):
        window = display.screen().root.create_window(*box, 0, 0, background_pixel=color)
        window.map()
        display.sync()
        return window

    return connection.call(create)


def test_a_frame_holds_the_exact_pixels_and_is_reused_until_they_change(xvfb):
    capture = ScreenCapture(xvfb)
    blank = capture.frame()
    assert capture.frame() is blank
    show(xvfb.connect(), (311, 198, 10, 5), 0x123456)
    expected = np.zeros((203, 321, 3), np.uint8)
    expected[198:, 311:] = (0x12, 0x34, 0x56)
    assert np.array_equal(capture.frame().pixels, expected)
    assert not blank.pixels.any()


def test_it_starts_on_a_python_without_memfd_create_such_as_condas(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with Xvfb((32, 20)) as server:
        assert ScreenCapture(server).frame().size == (32, 20)


def test_waiting_reads_nothing_while_still_and_wakes_on_drawing(xvfb, monkeypatch):
    reads, read = [], xvfb.read
    monkeypatch.setattr(xvfb, "read", lambda *arguments: reads.append(1) or read(*arguments))
    capture, painter = ScreenCapture(xvfb), xvfb.connect()
    blank = capture.frame()
    assert capture.wait_for_change(blank, 0.2) is blank
    assert len(reads) == 1
    threading.Timer(0.05, show, (painter, (0, 0, 4, 4), 0xFF0000)).start()
    assert capture.wait_for_change(blank, 30).pixels[0, 0].tolist() == [255, 0, 0]


def test_region_and_scale_can_change(xvfb):
    capture = ScreenCapture(xvfb)
    show(xvfb.connect(), (20, 30, 8, 6), 0x00FF00)
    whole = capture.frame()
    capture.region, capture.scale = opnb.Box(20, 30, 8, 6), 2
    part = capture.wait_for_change(whole, 30)
    assert (part.size, part.scale) == ((8, 6), 2)
    assert (part.pixels == (0, 255, 0)).all()


def test_a_window_that_goes_while_they_are_being_listed_is_left_out(xvfb, monkeypatch):
    connection, query_tree = xvfb.connect(), Window.query_tree
    brief, lasting = (show(connection, (0, 0, 4, 4), 0) for _ in range(2))
    monkeypatch.setattr(Window, "query_tree", lambda root: (query_tree(root), brief.destroy())[0])
    assert connection.call(shown_on_root) == [lasting]


def test_only_the_cookie_opens_the_display(xvfb):
    assert stat.S_IMODE(xvfb.authority.stat().st_mode) == 0o600
    with pytest.raises(opnb.SurfaceError, match="cannot be opened"):
        Connection(f"unix{xvfb.display}", b"x" * 16)


def test_a_server_that_dies_wakes_a_wait_and_leaves_nothing(xvfb):
    capture = ScreenCapture(xvfb)
    frame = capture.frame()
    (server,) = (child for child in psutil.Process(xvfb.process.pid).children() if child.name() == "Xvfb")
    threading.Timer(0.05, server.kill).start()
    with pytest.raises(opnb.SurfaceCrashed, match="X server"):
        capture.wait_for_change(frame, 30)
    xvfb.close()
    assert not xvfb.socket.exists()
    assert not xvfb.folder.exists()


def test_the_server_outlives_the_thread_that_started_it():
    started = []
    thread = threading.Thread(target=lambda: started.append(Xvfb((64, 64))))
    thread.start()
    thread.join()
    with started[0] as server:
        assert ScreenCapture(server).frame().size == (64, 64)


OWNER = """
import os, sys
from opnb.surfaces.x11 import Xvfb
server = Xvfb((64, 64))
if os.fork():
    print(server.socket, server.folder, flush=True)
sys.stdin.read()
"""


def test_sigkill_on_the_owner_ends_the_server_though_a_fork_lives_on():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], text=True, **pipes) as owner:
        paths = owner.stdout.readline().split()
        assert [os.path.lexists(path) for path in paths] == [True, True]
        owner.kill()
        eventually(lambda: not any(map(os.path.lexists, paths)))


@pytest.mark.parametrize("size", [(0, 10), (10, 9000), (10.5, 10), "big", (1, 2, 3)])
def test_a_bad_size_is_refused(size):
    with pytest.raises(opnb.BadArgument, match="size"):
        Xvfb(size)


def test_a_missing_server_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(opnb.NotInstalled, match="xvfb package"):
        Xvfb()
