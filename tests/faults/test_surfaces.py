"""A part dies or hangs under a running macro. The run fails with the cause, and resumes once it is mended."""

from contextlib import ExitStack, suppress
from itertools import product

import numpy as np
import psutil
import pytest

import opnb
from opnb import tasks
from opnb.history.writer import writer
from opnb.macro import click, repeat, type_text, visible, wait
from opnb.surfaces.browser import browser, input, navigation
from opnb.surfaces.inputs import Button
from tests.support.faults import BLINK, LAMP, SIZE, kill, lamp_map
from tests.support.painted import PaintedSurface
from tests.support.processes import alive
from tests.support.waiting import eventually

ENDED = "has ended.*Open a new"


@pytest.fixture
def started():
    """Lists the processes that the test has started. None may be left after it."""
    before = set(psutil.Process().children(recursive=True))

    def started():
        return set(psutil.Process().children(recursive=True)) - before

    yield started
    eventually(lambda: not any(map(alive, started())))


@pytest.fixture
def opened(started):
    with ExitStack() as surfaces:
        yield surfaces.enter_context


def fails(run, advice):
    with pytest.raises(opnb.MacroFailed, match=advice) as caught:
        run.wait()
    assert isinstance(caught.value.__cause__, opnb.SurfaceCrashed)
    writer.flush()
    assert list(tasks.load_trace(run.id)) == list(run.trace)


def plays_on(run, progress):
    eventually(lambda: progress() >= 3 or run.done, 90)
    assert run.status == "running", run.reason


@pytest.mark.parametrize(
    ("part", "capture"), [*product(["renderer", "browser"], ["xvfb", "cdp"]), ("X server", "xvfb")]
)
def test_a_killed_part_of_a_browser(site, started, opened, part, capture):
    def open_page():
        return opened(opnb.Browser(site.page(LAMP), size=SIZE, capture=capture))

    def clicks():
        return bot.surface.evaluate("clicks")

    bot = opnb.Controller(open_page(), lamp_map())
    tasks.record(bot)
    plays_on(run := bot.start(BLINK), clicks)
    kill(part, started())
    # Chromium itself crashes if a screenshot is on its way as the renderer dies.
    fails(run, ENDED + r"|page crashed.*reload\(\)" * (part == "renderer"))
    if part == "renderer":
        with suppress(opnb.SurfaceCrashed):
            bot.surface.reload()
    if part != "renderer" or repr(bot.surface).endswith("ended>"):
        bot.surface = open_page()
    plays_on(run.resume(), clicks)


def test_a_killed_x_server_of_a_sandbox(started, opened, tmp_path):
    def open_terminal():
        return opened(opnb.Sandbox(["xterm", "-e", f"cat >> {typed}"], size=SIZE, share=[tmp_path]))

    (typed := tmp_path / "typed").touch()
    bot = opnb.Controller(open_terminal())
    tasks.record(bot)
    run = bot.start(repeat(type_text("a\n"), wait(0.05)), max_idle=None)
    plays_on(run, lambda: typed.read_text().count("a"))
    kill("X server", started())
    fails(run, f"X server.*{ENDED}")
    bot.surface = open_terminal()
    before = typed.read_text().count("a")
    plays_on(run.resume(), lambda: typed.read_text().count("a") - before)


@pytest.mark.parametrize("capture", ["xvfb", "cdp"])
def test_a_page_that_hangs(site, opened, monkeypatch, capture):
    screen = opened(opnb.Browser(site.page(LAMP), size=SIZE, capture=capture))
    bot = opnb.Controller(screen, lamp_map())
    plays_on(run := bot.start(BLINK), lambda: screen.evaluate("clicks"))
    with monkeypatch.context() as hurry:
        for module, limit in (
            (browser, "UNRESPONSIVE_AFTER"),
            (input, "UNRESPONSIVE_AFTER"),
            (navigation, "_HUNG_AFTER"),
        ):
            hurry.setattr(module, limit, 0.3)
        screen.evaluate("void setTimeout(() => { for (;;); })")
        eventually(lambda: (screen.next_preview(None, 0.05), screen.trouble)[1])
        bot.stop()
        with pytest.raises(opnb.Stopped):
            run.wait()
        for down in (True, False) * 10:
            screen.steer(Button(opnb.Point(50, 50), "left", down))
        bot.resume()
        screen.reload()
    assert (screen.evaluate("clicks"), screen.held, len(screen.tabs)) == (0, [], 1)
    eventually(lambda: not screen.trouble)
    plays_on(bot.start(BLINK), lambda: screen.evaluate("clicks"))


def test_a_failure_on_a_surface_in_trouble_says_so_first(monkeypatch):
    monkeypatch.setattr(PaintedSurface, "trouble", "The page is not responding.")
    with PaintedSurface() as screen:
        run = opnb.Controller(screen, lamp_map()).run(wait(visible("green"), timeout=0), check=False)
    assert run.failure.advice.startswith("The page is not responding. If it comes later")


def test_a_click_that_was_lost_with_its_surface_is_sent_again_on_the_next():
    def crash(event):
        if isinstance(event, Button):
            raise opnb.SurfaceCrashed("It ended.")

    with PaintedSurface(on_input=crash) as first, PaintedSurface() as second:
        second.on_input = lambda _: second.paint(np.full((200, 320, 3), (0, 255, 0), np.uint8))
        bot = opnb.Controller(first, lamp_map())
        run = bot.run(click((5, 5), verify=visible("green")), check=False)
        assert run.failure.kind == "error"
        bot.surface = second
        assert run.resume().ok
