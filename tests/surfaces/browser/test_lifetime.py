import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from opnb import Browser, NotInstalled, SurfaceBusy, SurfaceClosed, SurfaceCrashed, SurfaceError
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.x11 import Xvfb
from tests.support.processes import alive
from tests.support.site import button
from tests.support.waiting import eventually

CLICKABLE = "<body bgcolor=red>" + button("document.bgColor = 'blue'")


def works(browser):
    browser.evaluate("document.bgColor = 'red'")
    browser.click(50, 15)
    return tuple(browser.frame().pixels[-1, -1]) == (0, 0, 255)


def running(processes):
    return list(filter(alive, processes))


@contextmanager
def script(source, **environment):
    """A Python process, once it has printed its first line."""
    with subprocess.Popen(
        [sys.executable, "-uc", f"import opnb\n{source}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def test_it_works_from_threads_and_coroutines_and_close_leaves_nothing(site, tmp_path):
    async def in_coroutine():
        return works(browser)

    before = set(psutil.Process().children(recursive=True))
    with ThreadPoolExecutor() as pool:
        browser = pool.submit(Browser, site.page(CLICKABLE), downloads=tmp_path).result()
    started = set(psutil.Process().children(recursive=True)) - before
    with browser, ThreadPoolExecutor() as pool:
        assert repr(browser) == "<Browser 1280x720 scale=1 tabs=1 open>"
        assert asyncio.run(in_coroutine())
        assert pool.submit(works, browser).result()
        waiting = pool.submit(browser.next_frame, browser.frame(), 60)
        browser.goto(site.serve(b"kept", content_disposition="attachment; filename=late.txt"))
        eventually(lambda: browser.downloads)
        browser.close()
        assert isinstance(waiting.exception(), SurfaceClosed)
    assert (tmp_path / "late.txt").read_bytes() == b"kept"
    eventually(lambda: not running(started))
    for call in browser.frame, browser.reload, lambda: browser.evaluate("1"):
        with pytest.raises(SurfaceClosed):
            call()


def test_it_works_with_nest_asyncio_and_survives_an_interrupt(site):
    source = f"""
import asyncio, time, nest_asyncio
nest_asyncio.apply()
async def inner():
    browser = opnb.Browser({site.page(CLICKABLE)!r})
    try:
        browser.evaluate("1")
        print("ready")
        browser.evaluate("new Promise(() => {{}})")
    except KeyboardInterrupt:
        browser.click(50, 15)
        print(browser.frame().pixels[-1, -1].tolist())
async def outer():
    asyncio.run(inner())
asyncio.run(outer())
"""
    with script(source) as process:
        started = psutil.Process(process.pid).children(recursive=True)
        # As Jupyter does, interrupt the whole process group.
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "[0, 0, 255]\n"
        assert process.wait() == 0
    eventually(lambda: not running(started))


@pytest.mark.parametrize(
    ("options", "kill"), [("capture='xvfb'", os.killpg), ("capture='cdp', debug_port={port}", os.kill)]
)
def test_sigkill_leaves_no_process_and_no_profile(options, kill, port):
    source = f"browser = opnb.Browser({options.format(port=port)})\nprint('ready')\ninput()"
    # Not tmp_path: Chromium puts a socket here, and a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, script(source, TMPDIR=folder) as process:
        started = psutil.Process(process.pid).children(recursive=True)
        assert ("Xvfb" in {child.name() for child in running(started)}) == ("xvfb" in options)
        assert list(Path(folder).rglob("Default"))
        kill(process.pid, signal.SIGKILL)
        eventually(lambda: not running(started))
        assert not list(Path(folder).rglob("Cookies"))


@pytest.mark.parametrize("victim", ["browser", "driver", "Xvfb"])
def test_a_killed_part_gives_a_clear_error(site, victim):
    before = set(psutil.Process().children(recursive=True))
    with Browser(site.page(CLICKABLE)) as browser:
        started = set(psutil.Process().children(recursive=True)) - before
        chromium = psutil.Process(browser.pid)
        xvfb = next(process for process in running(started) if process.name() == "Xvfb")
        threading.Timer(
            0.1, {"browser": chromium, "driver": chromium.parent(), "Xvfb": xvfb}[victim].kill
        ).start()
        for call in (
            lambda: browser.evaluate("new Promise(() => {})"),
            browser.frame,
            lambda: browser.click(1, 1),
        ):
            with pytest.raises(SurfaceCrashed, match="Open a new"):
                call()
        assert repr(browser).endswith("ended>")
    eventually(lambda: not running(started))


def test_a_profile_keeps_logins_is_never_shared_and_recovers_from_a_crash(site, tmp_path):
    url, profile = site.page(""), tmp_path / "profil é"
    with Browser(url, profile=profile) as first:
        first.evaluate("document.cookie = 'who=ada; max-age=9999'")
        with pytest.raises(SurfaceBusy, match=f"process {first.pid}"):
            Browser(profile=profile)
        assert len(first.tabs) == 1
    with Browser(url, profile=profile) as second:
        psutil.Process(second.pid).kill()
    assert (profile / "SingletonLock").is_symlink()
    with Browser(url, profile=profile, capture="cdp") as third:
        assert third.evaluate("document.cookie") == "who=ada"


def test_an_attached_browser_is_driven_exactly_and_left_as_it_was(site, port):
    with Browser(site.page("behind"), size=(500, 400), scale=2, capture="cdp", debug_port=port) as owner:
        owner.new_tab(site.page(CLICKABLE))
        with pytest.raises(SurfaceError, match="Choose another"):
            Browser(debug_port=port, capture="cdp")
        with Browser(cdp_url=f"http://127.0.0.1:{port}", size=(301, 201)) as guest:
            assert (guest.url, guest.capture, len(guest.tabs)) == (owner.url, "cdp", 2)
            assert works(guest)
            assert guest.frame().size == guest.next_preview(None, 30).size == (301, 201)
            guest.evaluate("void (onmousedown = e => { at = [e.clientX, e.clientY] })")
            guest.click(299, 200)
            assert guest.evaluate("at") == [299, 200]
        eventually(lambda: owner.evaluate("[innerWidth, document.bgColor]") == [500, "blue"])
        with Browser(site.page("its own tab"), cdp_url=f"127.0.0.1:{port}") as guest:
            assert len(guest.tabs) == 3
            owner.close()
            with pytest.raises(SurfaceCrashed, match="attach again"):
                guest.frame()
    with pytest.raises(SurfaceError, match="No browser answers"):
        Browser(cdp_url=f"127.0.0.1:{port}")


def test_a_headed_browser_works_and_needs_a_display(site, monkeypatch):
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(SurfaceError, match="needs a display"):
        Browser(headless=False)
    with Xvfb((1000, 800)) as display:
        for name, value in display.environment.items():
            monkeypatch.setenv(name, value)
        with Browser(site.page(CLICKABLE), size=(600, 400), headless=False) as browser:
            assert works(browser)
            assert browser.frame().size == browser.next_preview(None, 30).size == (600, 400)


def test_auto_does_without_a_private_screen_that_will_not_start(site, monkeypatch, tmp_path, caplog):
    program = tmp_path / "chromium"
    program.write_text(f'#!/bin/sh\nDISPLAY= exec "{find_chromium()}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("OPNB_CHROMIUM", str(program))
    with Browser(site.page(CLICKABLE)) as browser:
        assert (browser.capture, works(browser)) == ("cdp", True)
    assert "through CDP" in caplog.text


def test_a_missing_or_broken_browser_is_named(monkeypatch, tmp_path):
    program = tmp_path / "chromium"
    monkeypatch.setenv("OPNB_CHROMIUM", str(program))
    with pytest.raises(NotInstalled, match="OPNB_CHROMIUM"):
        Browser()
    program.write_text("#!/bin/sh\necho 'libnss3.so: not found' >&2; exit 127\n")
    program.chmod(0o755)
    assert find_chromium() == program
    with pytest.raises(SurfaceError, match="libnss3"):
        Browser(capture="cdp")
