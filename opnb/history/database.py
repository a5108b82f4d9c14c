"""Opening the database, one transaction at a time, without ever writing to one that is not sound.

It keeps SQLite's rollback journal: unlike a write-ahead log, that works in a home folder on the network,
and a reader leaves the files exactly as they were.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path

from opnb.core.errors import BadFile

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"opnb")
_LOCK_TIMEOUT = 30
_SCHEMA = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, started REAL NOT NULL, kind TEXT NOT NULL,
        name TEXT NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL, answer TEXT NOT NULL,
        steps INTEGER NOT NULL, tokens INTEGER NOT NULL, seconds REAL NOT NULL, task TEXT NOT NULL,
        due REAL, parent TEXT NOT NULL, driver TEXT NOT NULL, conversation TEXT NOT NULL,
        report TEXT NOT NULL, seen INTEGER NOT NULL, process TEXT NOT NULL)""",
    "CREATE INDEX runs_of_task ON runs (task, number)",
    "CREATE INDEX runs_unseen ON runs (number) WHERE NOT seen",
    "CREATE INDEX runs_running ON runs (task) WHERE status = 'running'",
    "CREATE TABLE traces (run TEXT PRIMARY KEY, steps BLOB NOT NULL)",
    "CREATE TABLE folders (run TEXT PRIMARY KEY, bytes INTEGER NOT NULL)",
    "CREATE TABLE conversations (id TEXT PRIMARY KEY, updated REAL NOT NULL, data TEXT NOT NULL)",
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, schedule TEXT NOT NULL, timezone TEXT NOT NULL,
        paused INTEGER NOT NULL, checked REAL NOT NULL, created REAL NOT NULL, last_run REAL,
        data TEXT NOT NULL)""",
    "CREATE TABLE fired (task TEXT, due REAL, PRIMARY KEY (task, due)) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_START_AFRESH = "It was left untouched. Restore it from a backup, or move it aside to start afresh."

_creating = threading.Lock()
_found_sound: set[tuple[Path, int]] = set()


class Unavailable(BadFile):
    """The database is sound, but locked, full or out of reach for now."""


def data_folder() -> Path:
    """`OPNB_DATA`, or else the system's place for a user's data."""
    return Path(os.environ.get("OPNB_DATA") or user_data_path("opnb", False)).expanduser().absolute()


def private_folder(name: str = "") -> Path:
    """The data folder or one inside it, made if need be so that only this user can open it."""
    for folder in data_folder(), data_folder() / name:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def database_path() -> Path:
    return data_folder() / "opnb.sqlite3"


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    """One consistent view. Where nothing has been stored yet, it is empty and no file is made."""
    path = database_path()
    with _reported(path):
        if path.exists():
            with _connect(path) as db:
                db.execute("BEGIN")
                if _has_schema(db, path):
                    yield db
                    return
        with _connect(":memory:") as db:
            _create_schema(db)
            yield db


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    """One transaction, which holds the write lock from its start and is on disk when the block ends."""
    path = database_path()
    with _reported(path):
        _create_privately(path)
        with _connect(path) as db:
            db.execute("BEGIN IMMEDIATE")
            if _has_schema(db, path):
                _check_once(db, path)
            else:
                _create_schema(db)
            yield db
            db.commit()


def compact() -> None:
    """Give the space of deleted rows back to the disk. It needs free space, and does nothing without."""
    with suppress(Unavailable), _reported(database_path()), _connect(database_path()) as db:
        db.execute("VACUUM")


def _connect(path: Path | str) -> closing[sqlite3.Connection]:
    db = sqlite3.connect(path, timeout=_LOCK_TIMEOUT, isolation_level=None)
    db.row_factory = sqlite3.Row
    return closing(db)


def _create_privately(path: Path) -> None:
    # Closing any descriptor of the file would drop this process's locks on it, so it is opened only if new.
    with _creating:
        private_folder()
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def _create_schema(db: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        db.execute(statement)


def _has_schema(db: sqlite3.Connection, path: Path) -> bool:
    [application], [version] = (
        db.execute(f"PRAGMA {n}").fetchone() for n in ("application_id", "user_version")
    )
    if not path.stat().st_size:
        return False
    if application != _APPLICATION_ID or version < 1:
        raise BadFile(path, f"is damaged, or is not opnb's database. {_START_AFRESH}")
    if version > VERSION:
        problem = f"has schema version {version}, and this opnb knows up to {VERSION}."
        raise BadFile(path, f"{problem} It was left untouched. Upgrade opnb.")
    return True


def _check_once(db: sqlite3.Connection, path: Path) -> None:
    """Damage may lie in pages that a write would never visit."""
    status = path.stat()
    if (path, status.st_ino) in _found_sound:
        return
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    if status.st_mode & 0o077:
        path.chmod(0o600)
    _found_sound.add((path, status.st_ino))


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        advice = "Check its folder's permissions and free space, or set OPNB_DATA to another folder."
        raise Unavailable(path, f"cannot be used ({error}). Nothing was changed. {advice}") from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        _found_sound.clear()
        raise BadFile(path, f"is damaged ({error}). {_START_AFRESH}") from error
