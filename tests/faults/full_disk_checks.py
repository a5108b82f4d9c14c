"""Run by test_full_disk.py, which mounts the small disk that OPNB_TEST_DISK names."""

import errno
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import opnb
from opnb import Controller, Macro, Map, Plan, Task, tasks
from opnb.history import runs
from opnb.history.writer import writer
from opnb.macro import click, move, repeat
from tests.support.faults import BLINK, LAMP, SIZE, lamp_map
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

DISK = Path(os.environ["OPNB_TEST_DISK"])
NOISE = np.random.default_rng(1).integers(0, 256, (40, 40, 3), np.uint8)
CAUSE_AND_NEXT_STEP = r"(?is)(no space left|disk is full).*free (some )?(disk )?space"


@contextmanager
def no_space():
    with tempfile.TemporaryFile(dir=DISK, buffering=0) as filler:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):  # noqa: PT012
            while True:
                filler.write(bytes(2**20))
        yield


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(monkeypatch):
    """The working folder, which also holds the history and the tasks."""
    folder = Path(tempfile.mkdtemp(dir=DISK))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OPNB_DATA", str(folder / "data"))
    yield folder
    writer.flush()


@pytest.fixture
def scratch(folder, monkeypatch):
    """Puts temporary files on the small disk too."""
    monkeypatch.setattr(tempfile, "tempdir", str(folder))


@pytest.fixture
def bot():
    with PaintedSurface() as surface:
        yield Controller(surface)


@pytest.fixture(scope="module")
def browser(site):
    with opnb.Browser(site.page(LAMP), size=SIZE, downloads=DISK / "downloads") as browser:
        yield browser


def test_a_map_keeps_its_files_and_saves_the_change_later(folder, scratch):
    map = lamp_map(folder / "lamp")
    before = files(folder / "lamp")
    with no_space(), pytest.raises(opnb.BadFile, match=CAUSE_AND_NEXT_STEP):
        map["noise"] = opnb.Sprite(NOISE)
    assert files(folder / "lamp") == before
    map.save()
    assert list(Map.load(folder / "lamp")) == ["green", "red", "noise"]


def test_a_macro_a_trace_and_a_task_are_left_as_they_were(folder, bot):
    trace = bot.run(click((1, 1))).trace
    task = Task("Blink", Macro(click((1, 1))), url="grove").save()
    saves = {"a.json": BLINK.save, "a.zip": trace.save, "a.html": trace.to_html, "a.gif": trace.to_gif}
    for name, save in saves.items():
        save(name)
    before = files(folder)
    with no_space():
        for name, save in saves.items():
            for path in name, f"new-{name}":
                with pytest.raises(opnb.BadFile, match=CAUSE_AND_NEXT_STEP):
                    save(path)
        for change in task.edit(url="grove?seed=2").save, task.edit(name="Other").save, task.delete:
            with pytest.raises(opnb.BadFile, match=CAUSE_AND_NEXT_STEP):
                change()
        assert Task.load("blink") == task
    assert files(folder) == before


def test_a_run_goes_on_with_every_row_and_reaches_the_history_later(folder, scratch, bot, caplog):
    tasks.record(bot)
    earlier = bot.run(click((1, 1)))
    writer.flush()
    with no_space():
        run = bot.run(repeat(move((1, 1)), move((2, 2)), times=800), max_idle=None)
        writer.flush()
        assert [row.number for row in run.trace] == list(range(1, 1601))
        assert "The history was not saved" in caplog.text
        assert list(opnb.history().id) == [earlier.id]
    writer.flush()
    assert (runs.get(run.id).status, runs.get(run.id).steps) == ("done", 1600)
    assert list(tasks.load_trace(earlier.id)) == list(earlier.trace)
    assert not writer.unwritten(run.id)
    assert tasks.load_trace(run.id).frame(1600).same_pixels(run.frame)


def test_a_download_or_a_pdf_fails_whole_and_works_later(browser, site):
    def download():
        browser.goto(site.serve(NOISE.tobytes(), content_disposition="attachment; filename=noise.bin"))
        return browser.wait_for_download()

    first = download()
    with no_space():
        for fetch in download, browser.save_pdf:
            with pytest.raises(opnb.Error, match=CAUSE_AND_NEXT_STEP):
                fetch()
        eventually(lambda: files(first.parent) == {first: NOISE.tobytes()})
    assert download().read_bytes() == NOISE.tobytes()


def test_a_plan_says_that_its_report_is_missing_and_leaves_the_last_one(browser, site, folder):
    plan = Plan({"startUrl": site.page(LAMP), "steps": [{"action": "screenshot", "name": "lamp.png"}]})
    assert plan.run(browser, folder / "first").ok
    before = files(folder)
    with no_space(), pytest.raises(opnb.Error, match=CAUSE_AND_NEXT_STEP):
        plan.run(browser, folder / "second")
    assert files(folder) == before
    assert plan.run(browser, folder / "second").ok


def test_a_sandbox_does_not_start(folder, scratch):
    with no_space(), pytest.raises(opnb.SurfaceError, match=CAUSE_AND_NEXT_STEP):
        opnb.Sandbox("xterm")
    assert not list(folder.iterdir())
