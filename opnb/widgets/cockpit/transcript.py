"""The Python that a person's gestures stand for, and that of what an agent has learned."""

from opnb.agents.tools import Learned
from opnb.core.events import Event
from opnb.macro.controller import Controller
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request


class Transcript(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self.entries: list[str] = []
        self._cleared = 0
        link.share("transcript", lambda: "\n".join(self.entries[self._cleared :]))
        link.on("transcript.clear", self._clear, lane=None)

    def add(self, source: str) -> None:
        self.entries.append(source.rstrip())
        self.link.refresh("transcript")

    def on_event(self, event: Event) -> None:
        if isinstance(event, Learned):
            self.add(event.python)

    def _clear(self, _: Request) -> None:
        self._cleared = len(self.entries)
        self.link.refresh("transcript")
