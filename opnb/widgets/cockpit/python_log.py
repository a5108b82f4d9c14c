"""The Python under the picture: a line for each thing done by pointing, or that an agent saved."""

from itertools import pairwise
from operator import add

from opnb.agents.tools import Learned
from opnb.core.events import Event
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import name_in_notebook, written_map
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request

_NAMELESS = "# No variable holds this cockpit's controller. Here it is called bot."


class PythonLog(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self.entries: list[str] = []
        self._cleared = 0
        link.share("python", lambda: self.source(self._cleared))
        link.on("python.clear", self._clear, queue=None)

    @property
    def bot_name(self) -> str:
        return name_in_notebook(self.bot) or "bot"

    def source(self, start: int = 0) -> str:
        """The entries as one program, with a blank line round each that has several lines."""
        entries = self.entries[start:]
        gaps = ["\n\n" if "\n" in one + other else "\n" for one, other in pairwise(entries)]
        return "".join(map(add, ["", *gaps], entries))

    def add(self, source: str) -> None:
        nameless = source.startswith("bot.") and not name_in_notebook(self.bot)
        if nameless and _NAMELESS not in self.entries[self._cleared :]:
            self.entries.append(_NAMELESS)
        self.entries.append(source.rstrip())
        self.link.refresh("python")

    def remove(self, source: str) -> None:
        """Take back the latest entry that is `source`."""
        index = len(self.entries) - 1 - self.entries[::-1].index(source)
        del self.entries[index]
        self._cleared -= index < self._cleared
        self.link.refresh("python")

    def on_event(self, event: Event) -> None:
        if isinstance(event, Learned):
            self.add(event.python.replace("bot.map[", f"{written_map(self.bot.map).code}["))

    def _clear(self, _: Request) -> None:
        self._cleared = len(self.entries)
        self.link.refresh("python")
