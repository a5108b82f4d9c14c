"""Following a controller's events, so that each of its runs reaches the history."""

import threading
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary, ref

from opnb.agents.events import AgentEnded, AgentStarted, Prompted, Said
from opnb.agents.tools.results import ControlChanged, ToolEnded, ToolStarted
from opnb.core.errors import BadArgument
from opnb.core.events import Event, Notice, RunEnded, RunStarted, StepEnded
from opnb.core.secrets import redact
from opnb.history.runs import RunRecord
from opnb.macro.runtime.controller import Controller
from opnb.tasks.entry import Entry
from opnb.tasks.writer import writer

_NAME_LENGTH = 200

_scribes: WeakKeyDictionary[Controller, "Scribe"] = WeakKeyDictionary()
_lock = threading.Lock()


def record(controller: Controller, *, desktop_frames: bool | None = None) -> None:
    """Keep a controller's runs in the history from now on. A cockpit, a task and `opnb run` all do this.

    Frames of the real desktop are stored only with `desktop_frames=True`.
    """
    scribe = scribe_of(controller)
    if desktop_frames is not None:
        scribe.desktop_frames = desktop_frames


def scribe_of(controller: Controller) -> "Scribe":
    if not isinstance(controller, Controller):
        raise BadArgument(f"The history records a Controller, not {controller!r}.")
    with _lock:
        if controller not in _scribes:
            _scribes[controller] = Scribe(controller)
        return _scribes[controller]


class Scribe:
    def __init__(self, controller: Controller) -> None:
        self.desktop_frames = False
        self.task: Entry | None = None
        """The entry of a task that is running here. The task's first run fills it, and the task ends it."""
        self.task_began = False
        self._controller = ref(controller)
        self._open: dict[str, Entry] = {}
        self._agent: Entry | None = None
        self._arguments: dict[str, object] = {}
        self._unfinished: dict[str, Said] = {}
        controller.events.subscribe(self._on_event)

    @property
    def busy(self) -> bool:
        """Whether a task, an agent or a plan has the controller."""
        return bool(self.task) or any(entry.record.kind != "macro" for entry in list(self._open.values()))

    def _on_event(self, event: Event) -> None:
        match event:
            case StepEnded():
                if (entry := self._open.get(event.run_id)) and entry.record.kind == "plan":
                    entry.trace.rows.append(event)
            case RunStarted():
                controller = self._controller()
                recent = controller.recent_runs if controller else []
                run = next((run for run in recent if run.id == event.run_id), None)
                entry = self._begin(event.run_id, "macro" if run else "plan", event.name, event.time)
                entry.trace = run.trace if run else entry.trace
                writer.put(entry)
            case RunEnded() if event.run_id in self._open:
                if event.screenshot:
                    with suppress(OSError):
                        picture = max(event.steps, 1), Path(event.screenshot).read_bytes()
                        self._open[event.run_id].pictures.append(picture)
                self._end(event, status=event.outcome, report=event.report)
            case AgentStarted():
                self._agent = entry = self._begin(event.run_id, "agent", event.prompt, event.time)
                entry.update(driver=event.driver, conversation=event.conversation)
                writer.put(entry)
            case _ if self._agent:
                self._on_agent_event(self._agent, event)

    def _on_agent_event(self, entry: Entry, event: Event) -> None:
        match event:
            case Prompted():
                entry.add_row("prompt", event.text)
            case Said(final=False):
                self._unfinished[event.block] = event
            case Said():
                self._unfinished.pop(event.block, None)
                entry.add_row("think" if event.thinking else "say", event.text)
            case ToolStarted():
                self._arguments[event.call_id] = event.arguments
            case ToolEnded(result=result):
                arguments, error = self._arguments.pop(event.call_id, ""), result.is_error and result.text
                number = entry.add_row(event.name, arguments, seconds=event.seconds, error=error or None)
                entry.trace.private |= result.private
                if result.images and (self.desktop_frames or not result.private):
                    entry.pictures.append((number, result.images[-1]))
            case ControlChanged():
                entry.add_row("hand over" if event.person else "hand back", event.reason)
            case Notice():
                entry.add_row(event.kind, event.text)
            case AgentEnded() if self._open.get(event.run_id) is entry:
                for said in self._unfinished.values():
                    entry.add_row("think" if said.thinking else "say", said.text)
                self._agent, self._arguments, self._unfinished = None, {}, {}
                self._end(event, status=event.status, answer=event.answer, tokens=event.tokens)

    def _begin(self, id: str, kind: str, name: str, started: float) -> Entry:
        if self.task and not self.task_began and self.task.record.kind == kind:
            entry, self.task_began = self.task, True
        else:
            callers = [each.record.id for each in list(self._open.values()) if each.record.kind != "macro"]
            name, parent = " ".join(redact(name).split())[:_NAME_LENGTH], callers[-1] if callers else ""
            entry = Entry(RunRecord(id=id, started=started, kind=kind, name=name, parent=parent))
        entry.desktop_frames = self.desktop_frames
        self._open[id] = entry
        return entry

    def _end(self, event: RunEnded | AgentEnded, status: str, **more: object) -> None:
        entry = self._open.pop(event.run_id)
        entry.update(reason=event.reason, steps=event.steps, seconds=event.seconds, **more)
        if entry is not self.task:
            entry.update(status=status)
            writer.put(entry)
