"""The thread that writes the history, so that no run waits for the disk.

Rows are written within a moment, many to a transaction. Traces cost more, as their frames are encoded, so
they wait for a gap between runs. While the disk is full or the database locked, both wait in memory and are
tried again. A history that cannot be written is reported once, and stops no run.
"""

import atexit
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from opnb.core.control_channel import ipython_shell
from opnb.core.errors import BadFile, Error
from opnb.core.files import write_atomically
from opnb.core.run import unfinished_runs
from opnb.history import runs, traces
from opnb.history.database import Unavailable, writing
from opnb.history.entry import MOST_FRAMES, HistoryEntry
from opnb.macro.trace.file import packed

TRACE_FILE = "history.zip"
STEPS_IN_DATABASE = 500
_BATCH_SECONDS = 0.25
_GAP_SECONDS = 0.5
_LONGEST_DELAY = 60
_LONGEST_RETRY = 30
_MOST_WITH_FRAMES = 10
_MOST_UNWRITTEN = 1000
_WAITING = " Until it can be, or Python exits, each run waits in memory: opnb.tasks.load_trace(run.id)."

_log = logging.getLogger("opnb")
_EXIT_REASON = "Python or its kernel was shut down."
# Jupyter sends SIGTERM 2.5 s after it has asked a kernel to shut down.
_EXIT_TIMEOUT = 1.5


class HistoryWriter:
    """`_disk` is held while writing, and is taken before `_lock`, which guards the queues."""

    def __init__(self) -> None:
        self._lock, self._disk = threading.Lock(), threading.RLock()
        self._thread: threading.Thread | None = None
        self._rows: dict[str, runs.RunRecord] = {}
        self._running: dict[str, HistoryEntry] = {}
        self._ended: dict[str, tuple[HistoryEntry, float]] = {}
        self._last_put = 0.0
        self._failing_since = self._retry_at = 0.0
        self._last_warning = ""

    def put(self, entry: HistoryEntry) -> None:
        """Queue a run as it stands now. This never touches the disk."""
        record = entry.record
        with self._lock:
            self._rows[record.id], self._last_put = record, time.monotonic()
            self._running.pop(record.id, None)
            self._ended.pop(record.id, None)
            if record.status == "running":
                self._running[record.id] = entry
            else:
                self._ended[record.id] = entry, self._last_put
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._work, name="opnb-history", daemon=True)
                # No thread starts while Python exits. The last flush writes it.
                with suppress(RuntimeError):
                    self._thread.start()

    def unwritten(self, id: str) -> HistoryEntry | None:
        with self._lock:
            return self._running.get(id) or self._ended.get(id, [None])[0]

    def write_rows(self) -> None:
        with self._logging_errors():
            self._write_rows()

    def flush(self) -> None:
        """Write every run that has ended."""
        self.write_rows()
        with self._lock:
            ended = list(self._ended.values())
        self._write_traces(ended[:-_MOST_WITH_FRAMES], backlog=True)
        for each in ended[-_MOST_WITH_FRAMES:]:
            self._write_traces([each])

    def interrupt_running(self, reason: str) -> None:
        """Count the runs that have not ended as interrupted, so that a flush keeps their steps."""
        for entry in list(self._running.values()):
            entry.update(status="interrupted", reason=reason, steps=len(entry.trace))
            self.put(entry)

    def _work(self) -> None:
        while True:
            time.sleep(_BATCH_SECONDS)
            self.write_rows()
            with self._lock:
                if not (self._rows or self._ended):
                    self._thread = None
                    return
                ended, now = list(self._ended.values()), time.monotonic()
                busy = any(entry.record.kind != "agent" for entry in self._running.values())
                gap = not busy and now - self._last_put > _GAP_SECONDS
            if now < self._retry_at:
                continue
            if len(ended) > _MOST_WITH_FRAMES:
                self._write_traces(ended[:-_MOST_WITH_FRAMES], backlog=True)
            elif ended and (gap or now - ended[0][1] > _LONGEST_DELAY):
                self._write_traces(ended[:1])

    def _write_rows(self) -> None:
        with self._lock:
            rows, self._rows = self._rows, {}
        try:
            if rows:
                with writing() as db:
                    runs.save(db, rows.values())
        except Unavailable:
            # Until its ending is written, a task counts as running, and its schedule skips it.
            with self._lock:
                self._rows = dict(list((rows | self._rows).items())[-_MOST_UNWRITTEN:])
            raise

    def _write_traces(self, ended: list[tuple[HistoryEntry, float]], *, backlog: bool = False) -> None:
        """Of a `backlog`, which came faster than it could be written, only the failed runs keep frames."""
        with self._logging_errors():
            entries = [each[0] for each in ended if self._ended.get(each[0].record.id) is each]
            if not entries:
                return
            try:
                self._write_rows()
                with writing() as db:
                    for entry in entries:
                        traces.save_steps(db, entry.record.id, packed(entry.kept(STEPS_IN_DATABASE, 0)))
                    traces.trim_steps(db)
                for entry in entries:
                    _write_folder(entry, (entry.record.status == "failed") * 2 if backlog else MOST_FRAMES)
                self._failing_since = self._retry_at = 0
            except Unavailable:
                self._retry_later(entries if backlog else [])
                ended = ended[:-_MOST_UNWRITTEN]
                raise
            finally:
                with self._lock:
                    for each in ended:
                        if self._ended.get(id := each[0].record.id) is each:
                            del self._ended[id]

    def _retry_later(self, backlog: list[HistoryEntry]) -> None:
        """The delay doubles with each failure. A backlog gives up its frames, to keep memory flat."""
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        self._retry_at = now + min(now - self._failing_since, _LONGEST_RETRY)
        for entry in backlog:
            if entry.pictures or len(entry.trace.store) or len(entry.trace) > STEPS_IN_DATABASE:
                entry.trace = entry.kept(STEPS_IN_DATABASE, 0)
                entry.pictures.clear()

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        with self._disk:
            try:
                yield
            except Exception as error:
                if str(error) != self._last_warning:
                    self._last_warning = str(error)
                    waiting = _WAITING if isinstance(error, Unavailable) else ""
                    unexpected = not isinstance(error, Error)
                    _log.warning("The history was not saved. %s%s", error, waiting, exc_info=unexpected)


def _write_folder(entry: HistoryEntry, frames: int) -> None:
    id = entry.record.id
    if frames or len(entry.trace) > STEPS_IN_DATABASE:
        trace = entry.kept(frames=frames)
        if traces.budget() and (len(trace.store) or len(trace) > STEPS_IN_DATABASE):
            path = traces.make_folder(id) / TRACE_FILE
            try:
                write_atomically(path, packed(trace))
            except BadFile as error:
                # The warning is given once for the whole folder, and not once for each run.
                raise Unavailable(path.parents[1], error.problem) from error
    if traces.folder_of(id).exists():
        traces.trim_folders(id)


@cache
def save_at_exit() -> None:
    """End the runs and write their history before Python or its kernel exits."""
    atexit.register(_end_runs)
    if shell := ipython_shell():
        # A kernel kills its browsers well before Python exits, and a run would take that for a crash.
        shell.observe(lambda change: _end_runs() if change.new else None, "exit_now")


def _end_runs() -> None:
    runs, deadline = unfinished_runs(), time.monotonic() + _EXIT_TIMEOUT
    for run in runs:
        run.cancel(_EXIT_REASON)
    for run in runs:
        run.over.wait(max(deadline - time.monotonic(), 0))
    writer.interrupt_running(_EXIT_REASON)
    writer.flush()


writer = HistoryWriter()
