"""The event stream as a short list of rows.

The steps of a loop fold into one row each, however they interleave. A run's end or a failure closes the
rows above it, so that what follows starts afresh.
"""

import itertools
from dataclasses import dataclass, replace

from opnb.core.events import Acted, Event, Notice, RunEnded, RunStarted, StepEnded, StepStarted, WatcherFired
from opnb.core.secrets import redact
from opnb.core.text import counted, encodable

MOST_ROWS = 200
LONGEST_TEXT = 2000


@dataclass
class Row:
    id: int
    kind: str
    title: str
    text: str
    run: str | None = None
    number: int | None = None
    count: int = 0
    seconds: float | None = None
    error: str | None = None
    active: bool = False
    nested: bool = False
    image: str | None = None


class Rows:
    def __init__(self, *, running: bool = False) -> None:
        self._ids = itertools.count(1)
        self._rows: dict[int, Row] = {}
        self._unsent: set[int] = set()
        self._folds: dict[object, Row] = {}
        self._active: dict[tuple[str, int], Row] = {}
        self._run: str | None = None
        self._running = running
        self._last_step: int | None = None
        self._last_error: str | None = None

    def hear(self, event: Event) -> None:
        match event:
            case StepStarted():
                self._active[event.run_id, event.number] = row = self._step_row(event)
                row.active = True
            case StepEnded():
                self._step_ended(event)
            case RunStarted():
                self._run_started(event)
            case RunEnded():
                self._run_ended(event)
            case Acted() if not self._running:
                point = " ".join(str(part) for part in (event.point, event.end) if part)
                self._note("input", event.action, point or event.detail)
            case Notice():
                self._note("notice", event.kind, event.text)
            case WatcherFired():
                self._note("notice", "watcher", f"Watcher: {event.name}")

    @property
    def ids(self) -> list[int]:
        return list(self._rows)

    @property
    def changed(self) -> bool:
        return bool(self._unsent)

    def take_changes(self, *, everything: bool = False) -> list[Row]:
        """Copies of the rows that changed since the last call."""
        unsent, self._unsent = self._unsent, set()
        return [replace(row) for row in self._rows.values() if everything or row.id in unsent]

    def _run_started(self, event: RunStarted) -> None:
        self._running = True
        last = self._last_row()
        if event.run_id == self._run and last and last.kind == "end" and last.title == "Done":
            # Direct calls such as bot.click() carry on one run, and fold as a macro's loop does.
            del self._rows[last.id]
            return
        if event.run_id != self._run:
            self._last_step = None
        self._folds.clear()
        self._add("run", event.name, "resumed" if event.run_id == self._run else "")
        self._run = event.run_id

    def _step_row(self, event: StepStarted | StepEnded) -> Row:
        key = event.run_id, event.place, event.action, event.target
        row = self._folds.get(key)
        if row is None:
            last = self._last_row()
            repeats = last and not last.error and (last.run, last.title, last.text) == (key[0], *key[2:])
            row = last if last and repeats else self._add("step", event.action, event.target, event.run_id)
            self._folds[key] = row
        self._unsent.add(row.id)
        return row

    def _step_ended(self, event: StepEnded) -> None:
        row = self._active.pop((event.run_id, event.number), None) or self._step_row(event)
        row.active = False
        self._unsent.add(row.id)
        self._last_step, self._last_error = event.number, event.error
        if event.error:
            self._folds.clear()
            if row.count:
                row = self._add("step", event.action, event.target, event.run_id)
            row.error = shortened(event.error)
        row.count += 1
        row.number = event.number
        row.seconds = (row.seconds or 0) + (event.seconds - (row.seconds or 0)) / row.count

    def _run_ended(self, event: RunEnded) -> None:
        self._running = False
        self._rest()
        row = self._add("end", event.status.capitalize(), counted(event.steps, "step"), event.run_id)
        row.number, row.seconds = self._last_step, event.seconds
        if event.status != "done" and not (self._last_error and self._last_error in event.reason):
            row.error = shortened(event.reason)

    def _rest(self) -> None:
        for row in self._active.values():
            row.active = False
            self._unsent.add(row.id)
        self._active.clear()

    def _note(self, kind: str, title: str, text: str) -> None:
        key = kind, title, text
        row = self._folds.get(key)
        if row is None or not (self._running or row is self._last_row()):
            row = self._folds[key] = self._add(kind, title, text)
        row.count += 1
        self._unsent.add(row.id)

    def _add(self, kind: str, title: str, text: str, run: str | None = None) -> Row:
        row = Row(next(self._ids), kind, shortened(title), shortened(text), run)
        self._rows[row.id] = row
        self._unsent.add(row.id)
        if len(self._rows) > 2 * MOST_ROWS or len(self._folds) > 2 * MOST_ROWS:
            self._rows = dict(list(self._rows.items())[-MOST_ROWS:])
            self._folds = {key: kept for key, kept in self._folds.items() if kept.id in self._rows}
        return row

    def _last_row(self) -> Row | None:
        return next(reversed(self._rows.values()), None)


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    text = encodable(redact(text))
    return text if len(text) <= longest else f"{text[:longest]}…"
