"""Turning the events of macros and agents into the trace's short list of rows.

The steps of a loop fold into one row each, however they interleave. After a run's end or a failure, the
same step gets a new row.
"""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from opnb.agents.events import AgentEnded, Prompted, Said
from opnb.agents.tools.results import ControlChanged, ToolEnded, ToolStarted
from opnb.core.events import (
    Acted,
    ApprovalAsked,
    ApprovalSettled,
    Event,
    Notice,
    Repaired,
    RunEnded,
    RunStarted,
    StepEnded,
    StepStarted,
    WatcherFired,
)
from opnb.core.secrets import redact
from opnb.core.text import counted, encodable
from opnb.widgets.cockpit.markdown import to_html

MOST_ROWS = 200
LONGEST_TEXT = 2000
LONGEST_PROSE = 20_000
TOOLS_WITHOUT_ROW = ("finish", "take_control")
"""Unless these fail, the run's ending or the hand-off notice already tells of them."""


@dataclass
class TraceRow:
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

    def to_json(self) -> dict[str, Any]:
        """This is the one place where text becomes markup."""
        prose = {"text": "", "html": to_html(self.text)} if self.kind in ("said", "thinking") else {}
        return vars(self) | prose


class TraceRows:
    def __init__(self, *, running: bool = False) -> None:
        self._ids = itertools.count(1)
        self._rows: dict[int, TraceRow] = {}
        self._unsent: set[int] = set()
        self._folds: dict[object, TraceRow] = {}
        """The rows that a repeat of the same step or notice is counted into."""
        self._active: dict[tuple[str, int], TraceRow] = {}
        self._run: str | None = None
        self._running = running
        self._last_step: int | None = None
        self._last_error: str | None = None
        self._blocks: dict[tuple[str, str], TraceRow] = {}
        self._calls: dict[str, TraceRow | None] = {}
        """The tool calls in progress, by id."""
        self._asked = ""

    def add_event(self, event: Event) -> None:
        match event:
            case Prompted():
                self._prompted(event)
            case Said() if event.text.strip():
                self._said(event)
            case ToolStarted():
                self._tool_started(event)
            case ToolEnded():
                self._tool_ended(event)
            case AgentEnded():
                self._blocks.clear()
                self.add_summary(event.status, event.reason, event.answer)
                self.add_ending(event.status, event.steps, event.tokens, event.seconds, event.reason)
            case ControlChanged():
                told = f"You have control. {event.reason}" if event.person else "Your turn is over."
                self._add("notice", "control", told)
            case ApprovalAsked():
                self._asked = f"{event.action} on “{event.label}”"
            case ApprovalSettled():
                self._add(
                    "notice", "approval", f"{'Approved' if event.approved else 'Refused'}: {self._asked}"
                )
            case StepStarted():
                self._active[event.run_id, event.number] = row = self._step_row(event)
                row.active = True
            case StepEnded():
                self._step_ended(event)
            case Notice():
                self._note("notice", event.kind, event.text)
            case Repaired():
                self._add("notice", "repair", f"Repaired: {event.summary}")
            case WatcherFired():
                self._note("notice", "watcher", f"Watcher: {event.name}")
            case _ if self._calls:
                pass  # The tool call's own row names the macro or the gesture, and tells how it ended.
            case RunStarted() if event.kind != "agent":
                self._run_started(event)
            case RunEnded():
                self._run_ended(event)
            case Acted() if not self._running:
                point = " ".join(str(part) for part in (event.point, event.end) if part)
                self._note("input", event.action, point or event.detail)

    def add_prose(self, kind: str, text: str) -> TraceRow:
        row = self._add(kind, kind, "")
        row.text = shortened(text, LONGEST_PROSE)
        return row

    def add_call(self, name: str, arguments: Mapping[str, Any]) -> TraceRow:
        self._folds.clear()
        return self._add("tool", *_call_in_words(name, arguments))

    def add_summary(self, status: str, reason: str, answer: str) -> None:
        """What an agent gave `finish`, unless it has just said the same."""
        if status == "done" and reason.strip() not in ("", answer.strip()):
            self.add_prose("said", reason)

    def add_ending(self, status: str, steps: int, tokens: int, seconds: float, reason: str) -> TraceRow:
        used = [counted(steps, "step"), *([counted(tokens, "token")] if tokens else [])]
        row = self._add("end", ending_in_words(status), " · ".join(used))
        row.seconds = seconds
        told = self._last_error and self._last_error in reason
        if reason and not told and status not in ("done", "answered", "cancelled"):
            row.error = shortened(reason)
        return row

    def clear(self) -> None:
        self._rows.clear()
        self._folds.clear()

    @property
    def ids(self) -> list[int]:
        return list(self._rows)

    @property
    def changed(self) -> bool:
        return bool(self._unsent)

    def take_changes(self, *, everything: bool = False) -> list[TraceRow]:
        """Copies of the rows that changed since the last call."""
        unsent, self._unsent = self._unsent, set()
        return [replace(row) for row in self._rows.values() if everything or row.id in unsent]

    def _prompted(self, event: Prompted) -> None:
        if event.kind == "retry":
            prompts = [row.id for row in self._rows.values() if row.kind == "prompt"]
            self._rows = {key: row for key, row in self._rows.items() if not prompts or key < prompts[-1]}
        self._folds.clear()
        self._last_error = None
        if event.text:
            row = self.add_prose("prompt" if event.kind in ("prompt", "retry") else "steer", event.text)
            row.run = event.run_id

    def _said(self, event: Said) -> None:
        key = event.run_id, event.block
        if key not in self._blocks:
            self._blocks[key] = self.add_prose("thinking" if event.thinking else "said", "")
        row = self._blocks[key]
        row.text = shortened(event.text, LONGEST_PROSE)
        self._unsent.add(row.id)

    def _tool_started(self, event: ToolStarted) -> None:
        row = None if event.name in TOOLS_WITHOUT_ROW else self.add_call(event.name, event.arguments)
        self._calls[event.call_id] = row
        if row:
            row.active = True

    def _tool_ended(self, event: ToolEnded) -> None:
        self._deactivate_rows()
        row, result = self._calls.pop(event.call_id, None), event.result
        if row is None and not result.is_error:
            return
        row = row or self.add_call(event.name, {})
        row.active, row.seconds = False, event.seconds
        row.image = event.call_id if result.images else None
        if result.is_error:
            error = str(result.data["error"])
            row.error = None if self._last_error and self._last_error in error else shortened(error)
        self._last_error = None
        self._unsent.add(row.id)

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

    def _step_row(self, event: StepStarted | StepEnded) -> TraceRow:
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
        self._deactivate_rows()
        row = self._add("end", event.status.capitalize(), counted(event.steps, "step"), event.run_id)
        row.number, row.seconds = self._last_step, event.seconds
        if event.status != "done" and not (self._last_error and self._last_error in event.reason):
            row.error = shortened(event.reason)

    def _deactivate_rows(self) -> None:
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

    def _add(self, kind: str, title: str, text: str, run: str | None = None) -> TraceRow:
        row = TraceRow(next(self._ids), kind, shortened(title), shortened(text), run)
        row.nested = kind == "step" and bool(self._calls)
        self._rows[row.id] = row
        self._unsent.add(row.id)
        if len(self._rows) > 2 * MOST_ROWS or len(self._folds) > 2 * MOST_ROWS:
            self._rows = dict(list(self._rows.items())[-MOST_ROWS:])
            self._folds = {key: kept for key, kept in self._folds.items() if kept.id in self._rows}
        return row

    def _last_row(self) -> TraceRow | None:
        return next(reversed(self._rows.values()), None)


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    text = encodable(redact(text))
    return text if len(text) <= longest else f"{text[:longest]}…"


def ending_in_words(status: str) -> str:
    return "Out of budget" if status == "budget" else status.capitalize()


def _call_in_words(name: str, arguments: Mapping[str, Any]) -> tuple[str, str]:
    rest = {key: value for key, value in arguments.items() if value is not None}
    if name == "computer":
        name = str(rest.pop("action", name)).replace("left_", "").replace("_", " ")
    return name, " ".join(_argument_in_words(key, value) for key, value in rest.items())


def _argument_in_words(key: str, value: object) -> str:
    if key.endswith("coordinate") and isinstance(value, list):
        return f"({', '.join(map(str, value))})"
    if key in ("action", "url", "label", "name", "ref", "kind"):
        return str(value)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"{key}: {len(value)}"
    written = json.dumps(value, ensure_ascii=False)
    return written if key == "text" else f"{key}={written}"
