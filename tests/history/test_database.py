import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import opnb
from opnb.history import conversations, database, runs
from opnb.history.database import database_path, private_folder
from opnb.history.writer import writer
from opnb.macro import wait
from tests.support.painted import PaintedSurface


def add_runs(count):
    with database.writing() as db:
        runs.save(
            db, [runs.RunRecord(kind="macro", name="chop", status="done", task="a") for _ in range(count)]
        )


def pragma(text):
    with closing(sqlite3.connect(database_path())) as db:
        db.execute(f"PRAGMA {text}")


def overwrite(offset, content):
    with database_path().open("r+b") as file:
        file.seek(offset)
        file.write(content)


def test_reading_makes_no_file(data):
    assert opnb.history().empty
    assert (opnb.tasks.saved(), runs.unseen(), conversations.load("a")) == ([], 0, None)
    assert not data.exists()


def test_only_its_user_can_read_it(data):
    conversations.save("a", {})
    assert [stat.S_IMODE(path.stat().st_mode) for path in (data, database_path())] == [0o700, 0o600]


def test_a_conversation_comes_back_as_it_was_saved():
    conversations.save("ノート", {"messages": ["first"]})
    conversations.save("ノート", said := {"messages": ["é", "half \ud83d"]})
    assert conversations.load("ノート") == said
    conversations.delete("ノート")
    assert conversations.load("ノート") is None


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(6) as pool:
        tasks = list(pool.map(lambda n: opnb.Task("Same" + "!" * n, "Look").save(), range(12)))
    assert len({task.id for task in tasks}) == len(opnb.tasks.saved()) == 12


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda: pragma("user_version = 2"), "Upgrade opnb"),
        (lambda: pragma("application_id = 7"), "not opnb's database"),
        (lambda: database_path().write_bytes(b"x"), "damaged"),
        (lambda: database_path().write_bytes(database_path().read_bytes()[:10_000]), "damaged"),
        (lambda: overwrite(0, b"not a database"), "damaged"),
        (lambda: overwrite(database_path().stat().st_size - 4096, b"\xff" * 4096), "damaged"),
    ],
    ids=["newer", "foreign", "one byte", "cut short", "bad header", "bad last page"],
)
def test_a_damaged_or_newer_database_is_reported_and_left_untouched(harm, words, caplog):
    add_runs(300)
    harm()
    database._found_sound.clear()
    before = database_path().read_bytes()
    with pytest.raises(opnb.BadFile, match=words):
        opnb.Task("New", "Look").save()
    with PaintedSurface() as surface:
        assert opnb.Task("Unsaved", wait(0)).run(opnb.Controller(surface)).ok
    writer.flush()
    assert words in caplog.text
    assert database_path().read_bytes() == before


def test_a_damaged_database_never_reads_as_empty():
    opnb.Task("Kept", "Look").save()
    overwrite(0, b"not a database")
    for read in opnb.tasks.saved, opnb.history, runs.unseen, opnb.tasks.scheduler.tick:
        with pytest.raises(opnb.BadFile, match="damaged"):
            read()


def test_a_view_costs_the_same_however_many_runs_there_are(monkeypatch):
    instructions, connect = [], sqlite3.connect
    opnb.Task("b", "Never run").save()

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: instructions.append(1), 1)
        return db

    def cost():
        instructions.clear()
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            assert (len(runs.recent()), len(runs.recent(task="a")), runs.recent(task="b")) == (50, 50, [])
            assert runs.unseen() == 0
        return len(instructions)

    add_runs(100)
    few = cost()
    add_runs(3000)
    assert cost() == few


def test_whatever_makes_the_data_folder_first_makes_it_private(tmp_path, monkeypatch):
    monkeypatch.setenv("OPNB_DATA", str(tmp_path / "new"))
    folder = private_folder("agents")
    assert [each.stat().st_mode & 0o777 for each in (folder, folder.parent)] == [0o700, 0o700]
