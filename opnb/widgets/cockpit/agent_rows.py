"""An agent's prompts, words and actions, as rows among those of the macros that it runs."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from opnb.agents.events import AgentEnded, AgentStarted, Prompted, Said
from opnb.agents.tools.results import ControlChanged, ToolEnded, ToolStarted
from opnb.core.events import Acted, ApprovalAsked, ApprovalSettled, Event, RunEnded, RunStarted
from opnb.core.text import counted
from opnb.widgets.cockpit.markdown import LONGEST_PROSE, to_html
from opnb.widgets.cockpit.trace_rows import Row, Rows, shortened

TOLD_ANOTHER_WAY = ("finish", "take_control")


class AgentRows(Rows):
    def __init__(self, *, running: bool = False) -> None:
        super().__init__(running=running)
        self._blocks: dict[tuple[str, str], Row] = {}
        self._calls: dict[str, Row | None] = {}
        self._asked = ""

    def hear(self, event: Event) -> None:
        match event:
            case Prompted():
                self._prompted(event)
            case Said() if event.text.strip():
                self._said(event)
            case ToolStarted():
                self._tool_started(event)
            case ToolEnded():
                self._tool_ended(event)
            case AgentStarted():
                pass
            case AgentEnded():
                self._agent_ended(event)
            case ControlChanged():
                told = f"You have control. {event.reason}" if event.person else "Your turn is over."
                self._add("notice", "control", told)
            case ApprovalAsked():
                self._asked = f"{event.action} on “{event.label}”"
            case ApprovalSettled():
                self._add(
                    "notice", "approval", f"{'Approved' if event.approved else 'Refused'}: {self._asked}"
                )
            case RunStarted() | RunEnded() | Acted() if self._calls:
                # The call's own row names the macro or the gesture, and tells how it ended.
                pass
            case _:
                super().hear(event)

    def add_prose(self, kind: str, text: str) -> Row:
        row = self._add(kind, kind, "")
        row.text = shortened(text, LONGEST_PROSE)
        return row

    def add_call(self, name: str, arguments: Mapping[str, Any]) -> Row:
        self._folds.clear()
        return self._add("tool", *_call_in_words(name, arguments))

    def add_summary(self, status: str, reason: str, answer: str) -> None:
        """What an agent gave `finish`, unless it has just said the same."""
        if status == "done" and reason.strip() not in ("", answer.strip()):
            self.add_prose("said", reason)

    def add_ending(self, status: str, steps: int, tokens: int, seconds: float, reason: str) -> Row:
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

    def _add(self, kind: str, title: str, text: str, run: str | None = None) -> Row:
        row = super()._add(kind, title, text, run)
        row.nested = kind == "step" and bool(self._calls)
        return row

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
        row = None if event.name in TOLD_ANOTHER_WAY else self.add_call(event.name, event.arguments)
        self._calls[event.call_id] = row
        if row:
            row.active = True

    def _tool_ended(self, event: ToolEnded) -> None:
        self._rest()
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

    def _agent_ended(self, event: AgentEnded) -> None:
        self.add_summary(event.status, event.reason, event.answer)
        self._blocks.clear()
        self.add_ending(event.status, event.steps, event.tokens, event.seconds, event.reason)


def ending_in_words(status: str) -> str:
    return "Out of budget" if status == "budget" else status.capitalize()


def shown(row: Row) -> dict[str, Any]:
    """A row as a view takes it. This is the one place where text becomes markup."""
    prose = {"text": "", "html": to_html(row.text)} if row.kind in ("said", "thinking") else {}
    return asdict(row) | prose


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
