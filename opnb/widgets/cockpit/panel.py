"""What the cockpit's panels have in common."""

import time
from collections.abc import Callable
from typing import Any

from opnb.core.errors import Error
from opnb.core.events import Event
from opnb.macro.runtime.controller import Controller
from opnb.widgets.link import Link, explain

DATABASE_QUEUE = "store"
_REREAD_SECONDS = 2.0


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


class DatabaseValue:
    """A value for views that is read from the database, which other processes write to and may hold locked.

    It is reread on a queue, so that a wait for the database holds up no heartbeat.
    """

    def __init__(self, link: Link, key: str, read: Callable[[], dict[str, Any]]) -> None:
        self._link, self._key, self._read = link, key, read
        self._value: dict[str, Any] | None = None
        self._due = 0.0
        link.share(key, lambda: self._value)
        link.joined.subscribe(lambda _: self.reload_soon())
        link.heartbeat.subscribe(lambda _: self.reload_soon() if time.monotonic() >= self._due else None)

    def reload_soon(self) -> None:
        if self._link.has_views and self._due != float("inf"):
            self._due = float("inf")
            self._link.enqueue(DATABASE_QUEUE, self._reload)

    def _reload(self) -> None:
        self._due = time.monotonic() + _REREAD_SECONDS
        try:
            self._value = self._read()
        except Error as error:
            self._value = {"problem": explain(error)}
        self._link.refresh(self._key)
