"""One row for each run. Every question that a view asks is answered from an index."""

import os
import sqlite3
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from opnb.core.errors import BadArgument
from opnb.core.run import new_id
from opnb.core.text import encodable
from opnb.history import tasks
from opnb.history.database import data_folder, private_folder, reading, writing

_LONGEST_TEXT = 100_000
_process_locks: dict[tuple[Path, int], BaseFileLock] = {}


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    """Times are seconds since the epoch. `due` is set by a schedule; `parent` is the run that called it."""

    id: str = field(default_factory=new_id)
    started: float = field(default_factory=time.time)
    kind: str
    name: str
    status: str = "running"
    reason: str = ""
    answer: str = ""
    steps: int = 0
    tokens: int = 0
    seconds: float = 0
    task: str = ""
    due: float | None = None
    parent: str = ""
    driver: str = ""
    conversation: str = ""
    report: str = ""
    seen: bool = True

    def __repr__(self) -> str:
        return f"<RunRecord {self.id} {self.kind} {self.name!r} {self.status}>"


COLUMNS = [each.name for each in fields(RunRecord)]
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM runs"
_CHANGING = ("status", "reason", "answer", "steps", "tokens", "seconds", "driver", "conversation", "report")
_UPSERT = (
    f"INSERT INTO runs ({', '.join(COLUMNS)}, process) VALUES ({'?, ' * len(COLUMNS)}?) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _CHANGING)}"
)


def save(db: sqlite3.Connection, records: Iterable[RunRecord]) -> None:
    """Add runs, or bring them up to date, inside `writing()`."""
    process = this_process()
    for record in records:
        db.execute(_UPSERT, [*(_cell(getattr(record, name)) for name in COLUMNS), process])
        if record.task and record.status not in ("missed", "skipped"):
            db.execute("UPDATE tasks SET last_run = ? WHERE id = ?", [record.started, record.task])


def recent(limit: int | None = 50, task: str | None = None) -> list[RunRecord]:
    """The newest first, in the order that they began, whatever the clock said."""
    if limit is not None and not (isinstance(limit, int) and 0 <= limit < 2**63):
        raise BadArgument(f"limit is a number of runs, or None for all of them, not {limit!r}.")
    _end_orphaned_runs()
    with reading() as db:
        where, values = ("", []) if task is None else ("WHERE task = ?", [_task_id(db, task)])
        query = f"{_SELECT} {where} ORDER BY number DESC LIMIT ?"
        return list(map(_record, db.execute(query, [*values, -1 if limit is None else limit])))


def get(id: str) -> RunRecord:
    _end_orphaned_runs()
    with reading() as db:
        if row := db.execute(f"{_SELECT} WHERE id = ?", [encodable(id)]).fetchone():
            return _record(row)
    raise BadArgument(f"The history has no run {id!r}. opnb.history() lists their ids.")


def unseen() -> int:
    """How many runs of tasks have ended and not been viewed."""
    _end_orphaned_runs()
    with reading() as db:
        [count] = db.execute("SELECT count(*) FROM runs WHERE NOT seen AND status != 'running'").fetchone()
    return int(count)


def mark_seen(*ids: str) -> None:
    with writing() as db:
        db.executemany("UPDATE runs SET seen = 1 WHERE id = ?", [[encodable(id)] for id in ids])


def mark_all_seen() -> None:
    with writing() as db:
        db.execute("UPDATE runs SET seen = 1 WHERE NOT seen AND status != 'running'")


def is_running(db: sqlite3.Connection, task: str) -> bool:
    rows = db.execute("SELECT process FROM runs WHERE status = 'running' AND task = ?", [task])
    return any(is_alive(row["process"]) for row in rows)


def _task_id(db: sqlite3.Connection, id_or_name: str) -> str:
    """A deleted task's runs are still there, under its id."""
    try:
        return tasks.find(db, id_or_name).id
    except tasks.NoSuchTask:
        if tasks.has_runs(db, str(id_or_name)):
            return id_or_name
        raise


def _end_orphaned_runs() -> None:
    """A run whose process has gone will never say how it ended."""
    with reading() as db:
        owners = db.execute("SELECT DISTINCT process FROM runs WHERE status = 'running'").fetchall()
    if gone := [owner for owner in owners if not is_alive(owner["process"])]:
        with writing() as db:
            db.executemany(
                "UPDATE runs SET status = 'interrupted', reason = 'Its process ended before it did.' "
                "WHERE status = 'running' AND process = ?",
                gone,
            )


def _cell(value: object) -> object:
    return encodable(value[:_LONGEST_TEXT]) if isinstance(value, str) else value


def _record(row: sqlite3.Row) -> RunRecord:
    values = dict(row)
    values["seen"] = bool(row["seen"])
    return RunRecord(**values)


def this_process() -> str:
    """The name of a file that this process keeps locked, which the system lets go however it ends.

    Unlike a process id and its start time, that is not confused by a container, a reboot or a change of the
    clock. Call it inside `writing()`, so that no other process clears the file away before it is locked.
    """
    folder = data_folder() / "processes"
    key = folder, os.getpid()
    if key not in _process_locks:
        for path in private_folder("processes").iterdir():
            if not is_alive(path.name):
                path.unlink(missing_ok=True)
        _process_locks[key] = lock = FileLock(folder / uuid.uuid4().hex, thread_local=False)
        lock.acquire()
    return Path(_process_locks[key].lock_file).name


def is_alive(process: str) -> bool:
    path = data_folder() / "processes" / Path(process).name
    if not path.is_file():
        return False
    if any(Path(lock.lock_file) == path for lock in list(_process_locks.values())):
        return True
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
