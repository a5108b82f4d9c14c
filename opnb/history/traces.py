"""What runs leave behind: their last steps in the database, and a folder each for frames and evidence.

Steps have a tenth of the disk budget and folders the rest, so a run's steps outlast its frames.
"""

import os
import shutil
import sqlite3
from pathlib import Path

from opnb.core.errors import BadArgument
from opnb.history.database import compact, data_folder, database_path, private_folder, reading, writing

DEFAULT_MEGABYTES = 500
_STEPS_SHARE = 0.1


def budget() -> int:
    """The bytes that all the runs' steps and folders may take."""
    text = os.environ.get("OPNB_HISTORY_MB") or str(DEFAULT_MEGABYTES)
    try:
        return max(int(float(text) * 10**6), 0)
    except (ValueError, OverflowError):
        raise BadArgument(f"OPNB_HISTORY_MB is a number of megabytes, not {text!r}.") from None


def folder_of(run: str) -> Path:
    if not run.isalnum():
        raise BadArgument(f"{run!r} is not the id of a run.")
    return data_folder() / "runs" / run


def make_folder(run: str) -> Path:
    """It is listed before it exists, so that a kill cannot leave one that the budget overlooks."""
    folder = folder_of(run)
    with writing() as db:
        db.execute("INSERT OR IGNORE INTO folders VALUES (?, 0)", [run])
    private_folder("runs")
    folder.mkdir(exist_ok=True)
    return folder


def trim_folders(run: str) -> None:
    """Count a folder that has been filled, and remove the oldest until all of them fit the budget."""
    with writing() as db:
        ended = "SELECT run, bytes FROM folders LEFT JOIN runs ON id = run WHERE status IS NOT 'running'"
        for each, _ in [(run, 0), *db.execute(f"{ended} AND NOT bytes")]:
            size = sum(path.lstat().st_size for path in folder_of(each).rglob("*") if path.is_file())
            db.execute("UPDATE folders SET bytes = ? WHERE run = ?", [max(size, 1), each])
        excess = db.execute("SELECT total(bytes) FROM folders").fetchone()[0] - budget() * (1 - _STEPS_SHARE)
        for oldest, size in db.execute(f"{ended} ORDER BY folders.rowid").fetchall() if excess > 0 else ():
            _remove_folder(db, oldest)
            if (excess := excess - size) <= 0:
                break


def save_steps(db: sqlite3.Connection, run: str, steps: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO traces VALUES (?, ?)", [run, steps])


def trim_steps(db: sqlite3.Connection) -> None:
    """Remove the oldest runs' steps until the rest fit their share of the budget. The newest always stay."""
    # A budget of 0 means no frames, and not no steps.
    limit = (budget() or DEFAULT_MEGABYTES * 10**6) * _STEPS_SHARE
    if database_path().stat().st_size > limit:
        db.execute(
            "DELETE FROM traces WHERE rowid <= (SELECT max(rowid) FROM ("
            "SELECT rowid, total(length(steps)) OVER (ORDER BY rowid DESC) AS bytes FROM traces"
            ") WHERE bytes > ?) AND rowid < (SELECT max(rowid) FROM traces)",
            [limit],
        )


def load_steps(run: str) -> bytes | None:
    with reading() as db:
        row = db.execute("SELECT steps FROM traces WHERE run = ?", [run]).fetchone()
    return row["steps"] if row else None


def forget(before: float) -> int:
    """Remove the ended runs and the conversations from before a time. Returns how many runs went."""
    old = "SELECT id FROM runs WHERE started < ? AND status != 'running'"
    with writing() as db:
        db.execute("PRAGMA secure_delete = ON")
        for [run] in db.execute(f"SELECT run FROM folders WHERE run IN ({old})", [before]).fetchall():
            _remove_folder(db, run)
        db.execute(f"DELETE FROM traces WHERE run IN ({old})", [before])
        db.execute("DELETE FROM conversations WHERE updated < ?", [before])
        removed = db.execute(f"DELETE FROM runs WHERE id IN ({old})", [before]).rowcount
    compact()
    return removed


def _remove_folder(db: sqlite3.Connection, run: str) -> None:
    folder = folder_of(run)
    shutil.rmtree(folder, ignore_errors=True)
    db.execute("DELETE FROM folders WHERE run = ?", [run])
    db.execute("UPDATE runs SET report = '' WHERE id = ? AND instr(report, ?) = 1", [run, str(folder)])
