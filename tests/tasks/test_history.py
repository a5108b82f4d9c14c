import gc
import itertools
import sqlite3
import weakref
from contextlib import suppress

import numpy as np
import pytest

import opnb
from opnb import Controller, Macro, history, tasks
from opnb.core.events import ApprovalAsked
from opnb.core.stop import Cancel
from opnb.guards import approvals_of
from opnb.history import database, entry, runs, traces
from opnb.history.database import writing
from opnb.history.writer import writer
from opnb.macro import changed, click, expect, move, repeat, type_text, visible, wait
from tests.support.mock_model import MockModel, call
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

CLICK = click((5, 5), verify=changed(), hold=0)


@pytest.fixture
def bot(bot):
    """Each input paints new noise, of about 190 kB as a PNG."""
    seeds, surface = itertools.count(), bot.surface
    surface.on_input = lambda _: surface.paint(
        np.random.default_rng(next(seeds)).integers(0, 256, (200, 320, 3), np.uint8)
    )
    bot.map["green"] = opnb.Color((0, 250, 0), (0, 255, 0))
    tasks.record(bot)
    return bot


def stored(run):
    writer.flush()
    return tasks.load_trace(run.id)


def test_a_run_reaches_the_history_by_itself_with_its_steps_and_frames(bot):
    tasks.record(bot)
    run = bot.run(Macro(CLICK, expect(visible("green")), name="<b>Look</b>"), check=False)
    eventually(lambda: runs.recent() and not writer.unwritten(run.id))
    [row] = history().itertuples()
    assert (row.id, row.kind, row.name, row.status) == (run.id, "macro", "<b>Look</b>", "failed")
    assert (row.steps, row.reason, runs.unseen()) == (2, run.reason, 0)
    trace = tasks.load_trace(run.id)
    assert list(trace) == list(run.trace)
    assert trace.frame(2).same_pixels(run.frame)


def test_a_resumed_run_and_a_series_of_direct_calls_are_one_row_each(bot):
    run = bot.run(expect(visible("green")), check=False)
    assert list(history().status) == ["failed"]
    bot.surface.paint(np.full((200, 320, 3), (0, 255, 0), np.uint8))
    run.resume()
    for _ in range(3):
        bot.click((5, 5))
    assert history()[["name", "status"]].values.tolist() == [["direct calls", "done"], ["macro", "done"]]
    assert len(stored(bot.last_run)) == 3


def test_a_run_does_not_wait_for_a_locked_database(bot):
    with writing():
        assert all(bot.run(CLICK).ok for _ in range(30))
    writer.flush()
    assert list(history().status) == ["done"] * 30
    assert all(len(tasks.load_trace(id)) == 1 for id in history().id)


def test_a_run_that_ends_while_the_database_is_out_of_reach_is_written_later(bot, monkeypatch, caplog):
    with writing():
        # Only now, or this block's own commit could not wait for the writer to let go.
        monkeypatch.setattr(database, "_LOCK_TIMEOUT", 0)
        bot.run(CLICK)
        eventually(lambda: "The history was not saved" in caplog.text)
    monkeypatch.setattr(database, "_LOCK_TIMEOUT", 30)
    eventually(lambda: [run.status for run in runs.recent()] == ["done"])


def test_the_steps_of_a_run_that_ends_on_a_full_disk_wait_until_there_is_room(bot, monkeypatch, caplog):
    def cramped(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 1")
        return db

    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", cramped)
        run = bot.run(CLICK)
        assert list(stored(run)) == list(run.trace)
    assert ("disk is full" in caplog.text, "load_trace" in caplog.text) == (True, True)
    eventually(lambda: not writer.unwritten(run.id))
    assert (list(history().id), list(tasks.load_trace(run.id))) == ([run.id], list(run.trace))


def test_a_cockpit_records_its_controller():
    with PaintedSurface() as surface:
        cockpit = opnb.Cockpit(surface)
        run = cockpit.controller.run(wait(0))
        cockpit.close()
    tasks.scheduler.stop()
    assert list(history().id) == [run.id]


def test_recording_keeps_no_controller_alive():
    with PaintedSurface() as surface:
        tasks.record(bot := Controller(surface))
        bot.run(wait(0))
        gone = weakref.ref(bot)
        del bot
        eventually(lambda: gc.collect() >= 0 and gone() is None)


def test_frames_of_the_real_desktop_are_stored_only_when_asked(bot, data):
    bot.surface.private = True
    trace = stored(bot.run(CLICK))
    assert (len(trace), list(trace.frames()), list(data.rglob("*.zip"))) == (1, [], [])
    tasks.record(bot, desktop_frames=True)
    assert stored(bot.run(CLICK)).frame(1)


def test_no_secret_is_stored(bot, monkeypatch, data):
    monkeypatch.setenv("FARM_WORD", "quince-and-medlar")
    run = bot.run(type_text(opnb.Secret("farm_word")))
    bot.run(Macro(wait(0), name="quince-and-medlar"))
    assert "quince" not in f"{list(stored(run))} {history().to_csv()}"


def test_a_long_run_keeps_every_step_and_a_sample_of_frames(bot):
    run = bot.run(Macro(repeat(move((1, 1)), move((9, 9)), times=40), expect(visible("green"))), check=False)
    trace = stored(run)
    assert len(trace) == len(run.trace)
    assert 10 < len(trace.store) <= entry.MOST_FRAMES < len(run.trace.store)
    assert trace.frame(run.trace.tail(1)[0].number).same_pixels(run.frame)


def test_frames_keep_to_the_disk_budget_and_steps_outlast_them(bot, monkeypatch, data):
    monkeypatch.setenv("OPNB_HISTORY_MB", "1")
    all_runs = [bot.run(CLICK) for _ in range(6)]
    first, last = stored(all_runs[0]), stored(all_runs[-1])
    assert 0 < sum(path.stat().st_size for path in (data / "runs").rglob("*.zip")) <= traces.budget()
    assert (len(first), first.frame(1)) == (1, None)
    assert last.frame(1)


def test_clearing_the_history_keeps_tasks(bot, data):
    run = opnb.Task("Kept", CLICK).save().run(bot)
    assert (tasks.clear_history(older_than_days=1), tasks.clear_history(older_than_days=0)) == (0, 1)
    assert (len(history()), list((data / "runs").iterdir()), len(tasks.saved())) == (0, [], 1)
    with pytest.raises(opnb.BadArgument, match="no run"):
        tasks.load_trace(run.id)


def test_a_tasks_macro_that_is_resumed_keeps_the_tasks_row(bot):
    run = opnb.Task("Look", expect(visible("green"))).save().run(bot, check=False)
    assert list(history().status) == ["failed"]
    bot.surface.paint(np.full((200, 320, 3), (0, 255, 0), np.uint8))
    run.result.resume().wait()
    assert history()[["id", "name", "task", "status"]].values.tolist() == [[run.id, "Look", "look", "done"]]
    assert len(stored(run)) == 2


def test_steps_keep_to_the_disk_budget_and_clearing_shrinks_the_file(bot, monkeypatch):
    monkeypatch.setenv("OPNB_HISTORY_MB", "0.1")
    bot.surface.on_input, sizes = lambda _: None, []
    for _ in range(16):
        last = stored(bot.run(repeat(move((1, 1)), times=200), max_idle=None))
        sizes.append(database.database_path().stat().st_size)
    assert sizes[-1] - sizes[7] <= 8192
    assert (len(last), list(history().steps)) == (200, [200] * 16)
    assert traces.load_steps(history().id.iloc[-1]) is None
    tasks.clear_history(older_than_days=0)
    assert database.database_path().stat().st_size < sizes[-1]


@pytest.mark.parametrize(("answer", "word"), [("approve", "Approved"), ("deny", "Refused")])
def test_an_approval_is_in_the_history(bot, answer, word):
    approvals = approvals_of(bot)
    approvals.attend()
    bot.events.subscribe(
        lambda event: isinstance(event, ApprovalAsked) and getattr(approvals, answer)(event.id)
    )

    def pay():
        """Pay."""
        with suppress(opnb.Blocked):
            approvals.ask(ApprovalAsked(id="1", action="click", label="Pay now", word="pay"), Cancel())

    with MockModel(call("pay"), call("finish", status="done")) as model:
        run = opnb.Agent("local:mock", bot, base_url=model.url, functions=[pay]).run("Pay")
    assert [row.target for row in stored(run) if row.action == "approval"] == [f"{word}: click on “Pay now”"]
    pay()
    assert history()[["kind", "name", "status"]].values.tolist()[0] == [
        "approval",
        "click on “Pay now”",
        word.lower(),
    ]
