"""What the cockpit's panels have in common."""

from collections.abc import Callable

from opnb.core.events import Event
from opnb.macro.runtime.controller import Controller
from opnb.widgets.link import Link


class Panel:
    """One part of the cockpit. It registers its messages and shared values with the link when it is made."""

    def __init__(self, link: Link, bot: Controller) -> None:
        self.link = link
        self.bot = bot
        self._changed_by: dict[str, tuple[type[Event], ...]] = {}

    def share(self, key: str, getter: Callable[[], object], *changed_by: type[Event]) -> None:
        """Send views a value whenever it changes: at once after those events, or else within a second."""
        self._changed_by[key] = changed_by
        self.link.share(key, getter, poll=True)

    def dispatch(self, event: Event) -> None:
        self.on_event(event)
        for key, kinds in self._changed_by.items():
            if isinstance(event, kinds):
                self.link.refresh(key)

    def on_event(self, event: Event) -> None:
        """Called with each of the controller's events, on the thread that drives. It must not block."""

    def close(self) -> None:
        """Free what the panel holds."""
