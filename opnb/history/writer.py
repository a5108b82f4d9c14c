"""The thread that writes the history, so that no run waits for the disk.

Rows go within a moment, many to a transaction. Traces cost more, as their frames are encoded, so they wait
for a lull between runs. A history that cannot be written is reported once, and stops no run. While the disk
is full or the database locked, rows and steps wait in memory.
"""

import atexit
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from opnb.core.errors import Error
from opnb.core.files import write_atomically
from opnb.history import runs, traces
from opnb.history.database import Unavailable, writing
from opnb.history.entry import MOST_FRAMES, HistoryEntry
from opnb.macro.trace.file import packed

TRACE_FILE = "history.zip"
LASTING_STEPS = 500
_BATCH_SECONDS = 0.25
_LULL_SECONDS = 0.5
_PATIENCE = 60
_MOST_WAITING = 10
_MOST_UNWRITTEN = 1000
_WAITING = (
    " Until it can be, or Python exits, each run's steps wait in memory: opnb.tasks.load_trace(run.id)."
)

_log = logging.getLogger("opnb")


class HistoryWriter:
    def __init__(self) -> None:
        self._lock, self._disk = threading.Lock(), threading.RLock()
        self._thread: threading.Thread | None = None
        self._rows: dict[str, runs.RunRecord] = {}
        self._going: dict[str, HistoryEntry] = {}
        self._ended: dict[str, tuple[HistoryEntry, float]] = {}
        self._steps: dict[str, tuple[HistoryEntry, bytes]] = {}
        """Ended runs without their frames, and packed. It changes only under `_disk`."""
        self._stirred = 0.0
        self._complaint = ""

    def put(self, entry: HistoryEntry) -> None:
        """Note how a run stands now. It only takes a lock."""
        record = entry.record
        with self._lock:
            self._rows[record.id], self._stirred = record, time.monotonic()
            if record.status == "running":
                self._going[record.id] = entry
                self._ended.pop(record.id, None)
            else:
                self._going.pop(record.id, None)
                self._ended[record.id] = entry, self._stirred
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._work, name="opnb-history", daemon=True)
                # No thread starts while Python exits. The run will then read as interrupted.
                with suppress(RuntimeError):
                    self._thread.start()

    def unwritten(self, id: str) -> HistoryEntry | None:
        with self._lock:
            return self._going.get(id) or (self._ended.get(id) or self._steps.get(id) or [None])[0]

    def write_rows(self) -> None:
        with self._reporting():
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
            self._write_steps()

    def flush(self, id: str | None = None) -> None:
        """Write all that has ended, or the one run."""
        self.write_rows()
        with self._lock:
            ended = [each for each in self._ended.values() if id in (None, each[0].record.id)]
        self._write_traces(ended[:-_MOST_WAITING], hurried=True)
        for each in ended[-_MOST_WAITING:]:
            self._write_traces([each])

    def _work(self) -> None:
        while True:
            time.sleep(_BATCH_SECONDS)
            self.write_rows()
            with self._lock:
                if not (self._rows or self._ended or self._steps):
                    self._thread = None
                    return
                ended, now = list(self._ended.values()), time.monotonic()
                busy = any(entry.record.kind != "agent" for entry in self._going.values())
                lull = not busy and now - self._stirred > _LULL_SECONDS
            if len(ended) > _MOST_WAITING:
                self._write_traces(ended[:-_MOST_WAITING], hurried=True)
            elif ended and (lull or now - ended[0][1] > _PATIENCE):
                self._write_traces(ended[:1])

    def _write_traces(self, ended: list[tuple[HistoryEntry, float]], *, hurried: bool = False) -> None:
        """When runs come faster than they can be written, only those that failed keep frames."""
        with self._disk:
            entries = [each[0] for each in ended if self._ended.get(each[0].record.id) is each]
            if not entries:
                return
            self.write_rows()
            with self._reporting():
                for entry in entries:
                    lasting = HistoryEntry(entry.record)
                    lasting.trace = entry.kept(LASTING_STEPS, 0)
                    self._steps[entry.record.id] = lasting, packed(lasting.trace)
                self._write_steps()
                for entry in entries:
                    _write_folder(entry, (entry.record.status == "failed") * 2 if hurried else MOST_FRAMES)
            with self._lock:
                for each in ended:
                    if self._ended.get(id := each[0].record.id) is each:
                        del self._ended[id]

    def _write_steps(self) -> None:
        waiting = {}
        try:
            if self._steps:
                with writing() as db:
                    for id, (_, steps) in self._steps.items():
                        traces.save_steps(db, id, steps)
        except Unavailable:
            waiting = dict(list(self._steps.items())[-_MOST_UNWRITTEN:])
            raise
        finally:
            self._steps = waiting

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with self._disk:
            try:
                yield
            except Exception as error:
                if str(error) != self._complaint:
                    self._complaint = str(error)
                    waiting = _WAITING * isinstance(error, Unavailable)
                    _log.warning(
                        "The history was not saved. %s%s",
                        error,
                        waiting,
                        exc_info=not isinstance(error, Error),
                    )


def _write_folder(entry: HistoryEntry, frames: int) -> None:
    id = entry.record.id
    if frames or len(entry.trace) > LASTING_STEPS:
        trace = entry.kept(frames=frames)
        if traces.budget() and (len(trace.store) or len(trace) > LASTING_STEPS):
            write_atomically(traces.make_folder(id) / TRACE_FILE, packed(trace))
    if traces.folder_of(id).exists():
        traces.weigh_folder(id)


writer = HistoryWriter()
atexit.register(writer.flush)
