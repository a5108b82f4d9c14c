"""An agent's prompts, words and tool calls as the rows of its entry in the history."""

from opnb.agents.events import Prompted, Said
from opnb.agents.tools.results import ControlChanged, ToolEnded, ToolStarted
from opnb.core.events import Event, Notice
from opnb.history.entry import HistoryEntry


class HistoryRows:
    def __init__(self, entry: HistoryEntry) -> None:
        self._entry = entry
        self._arguments: dict[str, object] = {}
        self._unfinished: dict[str, Said] = {}

    def on_event(self, event: Event) -> None:
        entry = self._entry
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
                if result.images and (entry.desktop_frames or not result.private):
                    entry.pictures.append((number, result.images[-1]))
            case ControlChanged():
                entry.add_row("hand over" if event.person else "hand back", event.reason)
            case Notice():
                entry.add_row(event.kind, event.text)

    def close(self) -> None:
        """Add what the model was still saying when the run ended."""
        for said in self._unfinished.values():
            self._entry.add_row("think" if said.thinking else "say", said.text)
