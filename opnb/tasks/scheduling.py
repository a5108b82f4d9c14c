"""Firing tasks when they are due.

A time is entered in the database's ledger in the same transaction that adds its run, and before any work.
So whatever happens to processes and clocks, it fires at most once.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from opnb.core.errors import Error
from opnb.core.events import Event, StopChanged
from opnb.core.signal import Signal
from opnb.core.stop import panic
from opnb.history import runs
from opnb.history import tasks as rows
from opnb.history.database import reading, writing
from opnb.macro.runtime.controller import Controller
from opnb.tasks import cron
from opnb.tasks.run import TaskRun, new_record
from opnb.tasks.task import Task

GRACE_SECONDS = 15 * 60
MOST_AT_ONCE = 4
_POLL_SECONDS = 2
_MISSED = "It could not start in time: nothing was serving the schedule, STOP was on, or too much ran."
_SKIPPED = "Its previous run was still going."

_log = logging.getLogger("opnb")


class Scheduler:
    """Runs each due task on a surface of its own. Any number of them, in any processes, may share the tasks.

    A run starts up to 15 minutes late. Times that pass unserved leave one `missed` row, and a time that
    comes while the task is still running leaves a `skipped` one.
    """

    def __init__(self) -> None:
        self.changed: Signal[runs.RunRecord] = Signal()
        """Tells of each run that starts, ends, is missed or is skipped."""
        self._runs: list[TaskRun] = []
        self._obeyed: list[Controller] = []
        self._lock = threading.RLock()
        self._stopping: threading.Event | None = None
        self._complaints: set[str] = set()

    @property
    def active(self) -> bool:
        return self._stopping is not None

    @property
    def running(self) -> list[TaskRun]:
        return [run for run in self._runs if not run.done]

    def start(self) -> None:
        """Serve the schedule in the background, if it is not doing so already."""
        with self._lock:
            if self._stopping is None:
                self._stopping = stopping = threading.Event()
                threading.Thread(
                    target=self._serve, args=[stopping], name="opnb-schedule", daemon=True
                ).start()

    def stop(self) -> None:
        """Start nothing more. What is running goes on."""
        with self._lock:
            if self._stopping:
                self._stopping.set()
            self._stopping = None

    def obey(self, controller: Controller) -> Callable[[], None]:
        """Let this controller's STOP end the runs, and hold new ones while it is on. Returns the undoing."""

        def hear(event: Event) -> None:
            # Without the lock, which may be waiting for the database.
            if isinstance(event, StopChanged) and event.stopped:
                for run in self.running:
                    run.stop(event.reason)

        def undo() -> None:
            unsubscribe()
            self._obeyed.remove(controller)

        self._obeyed.append(controller)
        unsubscribe = controller.events.subscribe(hear)
        return undo

    def tick(self, now: float | None = None) -> list[TaskRun]:
        """Start what is due at `now`, in seconds since the epoch, and return those runs."""
        with self._lock:
            self._runs = self.running
            already = len(self._runs)
            with reading() as db:
                timetables = rows.timetables(db)
            for each in () if self._held() else timetables:
                try:
                    if _is_due_or_ahead(each, time.time() if now is None else now):
                        self._serve_task(each.id, now)
                except Error as error:
                    self._complain(f"The schedule of {each.id!r} is not being followed. {error}")
            return self._runs[already:]

    def _serve(self, stopping: threading.Event) -> None:
        while not stopping.wait(_POLL_SECONDS):
            try:
                with self._lock:
                    if not stopping.is_set():
                        self.tick()
            except Exception as error:
                self._complain(f"The schedule is not being followed. {error}")

    def _serve_task(self, id: str, at: float | None) -> None:
        with writing() as db:
            row, now = rows.get(db, id), time.time() if at is None else at
            if not row or row.paused or not row.schedule:
                return
            task, (missed, due) = Task.from_row(row), owed(row, now)
            overlaps = runs.is_running(db, id)
            if due and not overlaps and not self._has_room_for(task):
                return
            records, run = [], None
            if missed and rows.claim(db, id, missed):
                records.append(replace(new_record(task), due=missed, status="missed", reason=_MISSED))
            if due and rows.claim(db, id, due):
                record = replace(new_record(task), due=due)
                if overlaps:
                    # Seen, or a long run would raise the badge at every time that it covers.
                    record = replace(record, status="skipped", reason=_SKIPPED, seen=True)
                else:
                    run = TaskRun(task, None, {}, record)
                records.append(record)
            runs.save(db, records)
            rows.check_off(db, id, now)
        for record in records:
            self.changed.emit(record)
        if run:
            run.ended.subscribe(self.changed.emit)
            self._runs.append(run)
            if self._held():
                run.stop("STOP was pressed")
            run.launch()

    def _held(self) -> bool:
        stopped = (bot.stopped and not bot.surface.closed for bot in self._obeyed.copy())
        return panic.reason is not None or any(stopped)

    def _has_room_for(self, task: Task) -> bool:
        """A browser profile serves one browser at a time."""
        profiles = [run.task.profile for run in self.running]
        return len(profiles) < MOST_AT_ONCE and not (task.profile and task.profile in profiles)

    def _complain(self, text: str) -> None:
        if text not in self._complaints:
            self._complaints.add(text)
            _log.warning("%s", text)

    def __repr__(self) -> str:
        return f"<Scheduler {'active' if self.active else 'stopped'} running={len(self.running)}>"


def owed(task: rows.Timetable | rows.TaskRow, now: float) -> tuple[float | None, float | None]:
    """Of the times since it was last checked: the first, if that is lost, and the one to run now, if any."""
    first = _first_time(task)
    if first > now:
        return None, None
    recent = cron.times(task.schedule, task.timezone, max(task.checked, now - GRACE_SECONDS))
    due = max(takewhile(lambda at: at <= now, (each.timestamp() for each in recent)), default=None)
    return None if first == due else first, due


def _is_due_or_ahead(task: rows.Timetable, now: float) -> bool:
    """A time has come, or the task was checked in the future because the clock has been set back."""
    return task.checked > now or _first_time(task) <= now


def _first_time(task: rows.Timetable | rows.TaskRow) -> float:
    return next((each.timestamp() for each in cron.times(task.schedule, task.timezone, task.checked)), 1e18)


scheduler = Scheduler()
"""This process's own. A cockpit and `opnb tasks serve` start it."""
