"""The History panel: recent runs, how many are unseen, and any run's trace as rows."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from PIL import Image

from opnb import tasks
from opnb.core.errors import BadArgument
from opnb.core.events import Notice, StepEnded
from opnb.core.run import unfinished_runs
from opnb.history import runs
from opnb.macro.runtime.controller import Controller
from opnb.macro.trace.trace import Trace
from opnb.widgets.cockpit.panel import DATABASE_QUEUE, DatabaseValue, Panel
from opnb.widgets.cockpit.schedule import in_words
from opnb.widgets.cockpit.step_viewer import StepViewer
from opnb.widgets.cockpit.trace import thumbnail
from opnb.widgets.cockpit.trace_rows import TOOLS_WITHOUT_ROW, TraceRows, ending_in_words, shortened
from opnb.widgets.link import Link, Reply, Request

PAGE = 50
_RUNNING_HERE = "It is still running. Each step appears here once it has ended."
_RUNNING_ELSEWHERE = "It is running in another notebook or process. Its steps appear here when it ends."
_PROSE = {"prompt": "prompt", "think": "thinking", "say": "said"}
_HAND_OFFS = {"hand over": "You had control. ", "hand back": "The agent had control again. "}


class HistoryPanel(Panel):
    def __init__(self, link: Link, bot: Controller, step_viewer: StepViewer) -> None:
        super().__init__(link, bot)
        self._step_viewer = step_viewer
        self._limit = PAGE
        self._seen_when_done: set[tasks.TaskRun] = set()
        self._recent = DatabaseValue(link, "history", self._read)
        link.on("history.open", self._open, queue="review")
        link.on("history.image", self._image, queue="review")
        link.on("history.more", self._more, queue=DATABASE_QUEUE)
        link.on("history.seen", self._see_all, queue=DATABASE_QUEUE)
        link.on("history.cancel", self._cancel, queue=DATABASE_QUEUE)
        link.left.subscribe(lambda _: None if link.has_views else self._seen_when_done.clear())

    def mark_seen_when_done(self, run: tasks.TaskRun) -> None:
        """A run that the user started or cancelled here counts as seen, if it ends with a view open."""
        self._seen_when_done.add(run)

    def _read(self) -> dict[str, Any]:
        if ended := {run for run in self._seen_when_done.copy() if run.done}:
            runs.mark_seen(*(run.id for run in ended))
            self._seen_when_done -= ended
        records = runs.recent(self._limit + 1)
        scheduled = {run.id: shortened(run.task.name, 60) for run in tasks.scheduler.running}
        return {
            "runs": [_listed(each, each.id in scheduled) for each in records[: self._limit]],
            "going": list(scheduled.values()),
            "older": len(records) > self._limit,
            "unseen": runs.unseen(),
        }

    def _open(self, request: Request) -> object:
        record = runs.get(request["id"])
        trace, rows = self._step_viewer.reopen(record.id), TraceRows()
        for step in trace:
            if record.kind == "agent":
                _add_agents_step(rows, trace, record.id, step)
            else:
                rows.add_event(replace(step, run_id=record.id))
        if record.kind == "repair":
            rows.add_event(Notice(kind="repair", text="This repair is no longer in its map."))
        elif record.report:
            rows.add_event(Notice(kind="report", text=f"The report is at {record.report}"))
        if record.status == "running":
            here = any(run.id == record.id for run in unfinished_runs())
            rows.add_event(Notice(kind="running", text=_RUNNING_HERE if here else _RUNNING_ELSEWHERE))
        else:
            if record.kind == "agent":
                rows.add_summary(record.status, record.reason, record.answer)
            rows.add_ending(record.status, record.steps, record.tokens, record.seconds, record.reason)
            if not record.seen:
                runs.mark_seen(record.id)
                self._recent.reload_soon()
        return [row.to_json() for row in rows.take_changes(everything=True)]

    def _image(self, request: Request) -> Reply:
        if (frame := self._step_viewer.trace(request["run"]).frame(request["number"])) is None:
            raise BadArgument("No frame was kept for this step.")
        return Reply(None, [thumbnail(Image.fromarray(frame.pixels))])

    def _more(self, _: Request) -> None:
        self._limit += PAGE
        self._recent.reload_soon()

    def _see_all(self, _: Request) -> None:
        runs.mark_all_seen()
        self._recent.reload_soon()

    def _cancel(self, request: Request) -> None:
        for run in tasks.scheduler.running:
            if run.id == request["id"]:
                self.mark_seen_when_done(run)
                run.cancel()


def _listed(record: runs.RunRecord, cancellable: bool) -> object:
    how = "scheduled" if record.due else "part of a run" if record.parent else record.driver or record.kind
    moment = record.due if record.due and record.status == "missed" else record.started
    return {
        "id": record.id,
        "name": shortened(record.name, 200),
        "status": ending_in_words(record.status),
        "when": in_words(datetime.fromtimestamp(moment).astimezone()),
        "how": how,
        "kind": record.kind,
        "seconds": record.seconds,
        "seen": record.seen or record.status == "running",
        "cancellable": cancellable,
    }


def _add_agents_step(rows: TraceRows, trace: Trace, run_id: str, step: StepEnded) -> None:
    if step.action in _PROSE:
        if step.target:
            kind = "steer" if step.action == "prompt" and rows.ids else _PROSE[step.action]
            rows.add_prose(kind, step.target)
    elif not step.seconds:
        rows.add_event(Notice(kind=step.action, text=_HAND_OFFS.get(step.action, "") + step.target))
    elif step.error or step.action not in TOOLS_WITHOUT_ROW:
        row = rows.add_call(step.action, _parsed(step.target, "arguments"))
        row.seconds = step.seconds
        row.error = step.error and shortened(str(_parsed(step.error, "error").get("error")))
        if trace.has_frame(step.number):
            row.run, row.number, row.image = run_id, step.number, str(step.number)


def _parsed(text: str, otherwise: str) -> dict[str, Any]:
    """The history cuts a long text short, and then it is no longer JSON."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(text))
    return {otherwise: text}
