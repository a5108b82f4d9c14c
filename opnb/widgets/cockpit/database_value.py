"""A value for views that is read from the database, which other processes write to and may hold locked."""

import time
from collections.abc import Callable
from typing import Any

from opnb.core.errors import Error
from opnb.widgets.link import Link, explain

DATABASE_QUEUE = "store"
_INTERVAL = 2.0


class DatabaseValue:
    """It is reread on a queue, so that a wait for the database holds up no heartbeat."""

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
        self._due = time.monotonic() + _INTERVAL
        try:
            self._value = self._read()
        except Error as error:
            self._value = {"problem": explain(error)}
        self._link.refresh(self._key)
