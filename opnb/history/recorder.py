"""Follows a controller's events, so that each of its runs reaches the history."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from opnb.core.errors import BadArgument
from opnb.core.events import ApprovalAsked, ApprovalSettled, Event, Repaired, RunEnded, RunStarted, StepEnded
from opnb.core.run import BaseRun
from opnb.core.secrets import redact
from opnb.history.entry import HistoryEntry
from opnb.history.runs import RunRecord
from opnb.history.writer import save_at_exit, writer
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.run import Run

_NAME_LENGTH = 200
_EVENT_COLUMNS = ("reason", "steps", "seconds", "report", "driver", "conversation", "answer", "tokens")


def record(controller: Controller, *, desktop_frames: bool | None = None) -> None:
    """Keep a controller's runs in the history from now on. A cockpit, a task and `opnb run` all do this.

    Frames of the real desktop are stored only with `desktop_frames=True`.
    """
    if not isinstance(controller, Controller):
        raise BadArgument(f"The history records a Controller, not {controller!r}.")
    recorder = controller.component(HistoryRecorder)
    recorder.enabled = True
    save_at_exit()
    if desktop_frames is not None:
        recorder.desktop_frames = desktop_frames


def open_entry(controller: Controller, run_id: str) -> HistoryEntry | None:
    """The entry of a run that is going on, if the controller is being recorded."""
    return controller.component(HistoryRecorder).open.get(run_id)


class HistoryRecorder:
    """A task and the macro, plan or agent that does its job share one row of the history."""

    def __init__(self, controller: Controller) -> None:
        self.enabled = False
        self.desktop_frames = False
        self.open: dict[str, HistoryEntry] = {}
        self.awaiting_job: dict[str, HistoryEntry] = {}
        """The entries of tasks whose job has yet to start, by id."""
        self._runs = controller.runs
        self._asked: ApprovalAsked | None = None
        self._task_entries: WeakKeyDictionary[BaseRun, HistoryEntry] = WeakKeyDictionary()
        controller.events.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        match event:
            case StepEnded():
                if (entry := self.open.get(event.run_id)) and entry.record.kind == "plan":
                    entry.trace.rows.append(event)
            case RunStarted() if self.enabled:
                self._start(event)
            case RunEnded() if event.run_id in self.open:
                self._end(event)
            case Repaired() if self.enabled:
                self._add_repair(event)
            case ApprovalAsked():
                self._asked = event
            case ApprovalSettled() if self.enabled and self._asked:
                self._add_approval(self._asked, event)

    def _start(self, event: RunStarted) -> None:
        run = self._runs.get(event.run_id)
        entry = self.open[event.run_id] = (run and self._task_entry(run)) or self._new_entry(event)
        entry.desktop_frames = self.desktop_frames
        entry.trace = run.trace if isinstance(run, Run) else entry.trace
        entry.update(status="running", **_columns(event))
        writer.put(entry)

    def _task_entry(self, run: BaseRun) -> HistoryEntry | None:
        """It is remembered, so that a macro which is resumed after its task has ended keeps the row."""
        if (entry := self.awaiting_job.get(run.parent)) and entry.record.kind == run.kind:
            self._task_entries[run] = self.awaiting_job.pop(run.parent)
        return self._task_entries.get(run)

    def _new_entry(self, event: RunStarted) -> HistoryEntry:
        name = " ".join(redact(event.name).split())[:_NAME_LENGTH]
        parent = caller.record.id if (caller := self.open.get(event.parent)) else event.parent
        return HistoryEntry(
            RunRecord(id=event.run_id, started=event.time, kind=event.kind, name=name, parent=parent)
        )

    def _end(self, event: RunEnded) -> None:
        entry = self.open.pop(event.run_id)
        if event.screenshot:
            with suppress(OSError):
                entry.pictures.append((max(event.steps, 1), Path(event.screenshot).read_bytes()))
        entry.update(**_columns(event))
        # A task that is still running writes its own ending, once it has closed its surface.
        if entry.record.id != event.parent or not self._runs.get(event.parent):
            entry.update(status=event.status)
            writer.put(entry)

    def _add_repair(self, repair: Repaired) -> None:
        """A row of its own, which stays unseen until the user has looked at it."""
        caller = self.open.get(repair.run_id)
        entry = HistoryEntry(
            RunRecord(
                id=repair.id,
                kind="repair",
                name=f"Repair: {repair.summary}"[:_NAME_LENGTH],
                status="done",
                answer=repair.python,
                report=repair.map,
                parent=caller.record.id if caller else repair.run_id,
                seen=False,
            )
        )
        for when, picture in zip(("before", "after"), repair.pictures, strict=False):
            entry.pictures.append((entry.add_row(when, repair.summary), picture.to_png()))
        entry.add_row("python", repair.python)
        writer.put(entry)

    def _add_approval(self, asked: ApprovalAsked, settled: ApprovalSettled) -> None:
        """A step of the agent's run, or else a row of its own: an MCP client's calls are part of no run."""
        status, what = "approved" if settled.approved else "refused", f"{asked.action} on “{asked.label}”"
        if agents := [entry for entry in self.open.values() if entry.record.kind == "agent"]:
            agents[-1].add_row("approval", f"{status.capitalize()}: {what}")
        else:
            row = RunRecord(
                kind="approval", name=redact(what)[:_NAME_LENGTH], status=status, started=asked.time
            )
            writer.put(HistoryEntry(row))


def _columns(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in _EVENT_COLUMNS if hasattr(event, name)}
