"""Reading the history: its table, and the trace of any run in it."""

import io
import time
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

import tzlocal

from opnb.core.errors import BadArgument, BadFile
from opnb.history import batches, runs, traces
from opnb.history.database import database_path
from opnb.history.writer import TRACE_FILE, writer
from opnb.macro.trace import file
from opnb.macro.trace.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

_DAY = 86_400


def history(limit: int | None = 1000, *, task: str | None = None) -> "pd.DataFrame":
    """The last `limit` runs, or all of them, newest first. `task` is a task's id or name.

    >>> opnb.history().query("status == 'failed'")
    """
    import pandas as pd

    from opnb.core.tables import TextSafeFrame

    writer.write_rows()
    rows = [[getattr(record, name) for name in runs.COLUMNS] for record in runs.recent(limit, task)]
    table = TextSafeFrame(rows, columns=runs.COLUMNS)
    for name in "started", "due":
        times = pd.to_datetime(table[name].astype(float), unit="s", utc=True).dt.round("ms")
        table[name] = times.dt.tz_convert(_local_zone())
    return table.astype({"steps": int, "tokens": int, "seconds": float, "seen": bool})


def load_trace(run_id: str) -> Trace:
    """A run's steps, and those of its frames that are still kept. It works for a macro, plan or agent."""
    if not isinstance(run_id, str):
        raise BadArgument(f"load_trace takes a run's id, such as run.id, not {run_id!r:.80}.")
    if entry := writer.unwritten(run_id):
        return entry.kept()
    record = runs.get(run_id)
    if (path := traces.folder_of(record.id) / TRACE_FILE).exists():
        return Trace.load(path)
    trace = Trace(record.name)
    if steps := traces.load_steps(record.id):
        try:
            file.unpack_into(trace, io.BytesIO(steps))
        except file.DAMAGE as error:
            raise BadFile(database_path(), f"has a trace, {run_id}, that cannot be read: {error}") from error
    return trace


def clear_history(*, older_than_days: float) -> int:
    """Remove old runs, their frames, batches and conversations. Tasks stay. Returns how many runs went."""
    if not (isinstance(older_than_days, int | float) and older_than_days >= 0):
        raise BadArgument(f"older_than_days is a number from 0 up, not {older_than_days!r}.")
    writer.flush()
    before = time.time() - older_than_days * _DAY
    batches.forget(before)
    return traces.forget(before)


def _local_zone() -> tzinfo | str | None:
    """pandas needs a zone's name to follow its rules. Without one, today's offset has to do."""
    with suppress(KeyError, ValueError, OSError):
        if (name := getattr(tzlocal.get_localzone(), "key", "local")) != "local":
            return name
    return datetime.now().astimezone().tzinfo
