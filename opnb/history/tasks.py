"""The rows of saved tasks, and the ledger of the times at which each has fired."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from opnb.core.errors import BadArgument, suggest
from opnb.core.text import encodable, numbered


class NoSuchTask(BadArgument):
    """No saved task has that id or name."""


class TaskRow(NamedTuple):
    """`checked` is the time up to which the schedule has been dealt with. `data` is JSON."""

    id: str
    name: str
    schedule: str
    timezone: str
    paused: bool
    checked: float
    created: float
    last_run: float | None
    data: str


class Timetable(NamedTuple):
    id: str
    schedule: str
    timezone: str
    checked: float


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def slugs(name: str) -> Iterator[str]:
    """The ids for a task of this name, in order of preference."""
    return numbered(re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "task")


def has_runs(db: sqlite3.Connection, id: str) -> bool:
    """A deleted task's runs stay under its id, so a new task must not be given that id."""
    return bool(db.execute("SELECT 1 FROM runs WHERE task = ? LIMIT 1", [encodable(id)]).fetchone())


def every(db: sqlite3.Connection) -> list[TaskRow]:
    return sorted(
        (TaskRow(*row) for row in db.execute("SELECT * FROM tasks")), key=lambda r: (folded(r.name), r.id)
    )


def names(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT id, name FROM tasks").fetchall())


def get(db: sqlite3.Connection, id: str) -> TaskRow | None:
    row = db.execute("SELECT * FROM tasks WHERE id = ?", [encodable(id)]).fetchone()
    return TaskRow(*row) if row else None


def find(db: sqlite3.Connection, id_or_name: str) -> TaskRow:
    known, text = names(db), str(id_or_name)
    ids = [id for id, name in known.items() if folded(name) == folded(text)]
    if ids and text in known and text not in ids:
        raise BadArgument(
            f"{text!r} is the name of one task and the id of another, {known[text]!r}. "
            f"Give {ids[0]!r} for the first, or {known[text]!r} for the second."
        )
    if len(ids) > 1 and text not in ids:
        raise BadArgument(f"Several tasks are named {text!r}. Give an id: {', '.join(ids)}.")
    if row := get(db, ids[0] if len(ids) == 1 else folded(text)):
        return row
    raise NoSuchTask(f"There is no task {text!r}. {suggest(text, known)}")


def put(db: sqlite3.Connection, row: TaskRow) -> None:
    db.execute(f"INSERT OR REPLACE INTO tasks VALUES ({', '.join('?' * len(row))})", row)


def delete(db: sqlite3.Connection, id: str) -> None:
    db.execute("DELETE FROM tasks WHERE id = ?", [id])
    db.execute("DELETE FROM fired WHERE task = ?", [id])


def timetables(db: sqlite3.Connection) -> list[Timetable]:
    query = "SELECT id, schedule, timezone, checked FROM tasks WHERE schedule != '' AND NOT paused"
    return [Timetable(*row) for row in db.execute(f"{query} ORDER BY checked")]


def check_off(db: sqlite3.Connection, id: str, now: float) -> None:
    db.execute("UPDATE tasks SET checked = ? WHERE id = ?", [now, id])


def claim(db: sqlite3.Connection, id: str, due: float) -> bool:
    """True for the first claim of a task's time, and for no other, ever."""
    return db.execute("INSERT OR IGNORE INTO fired VALUES (?, ?)", [id, due]).rowcount == 1
