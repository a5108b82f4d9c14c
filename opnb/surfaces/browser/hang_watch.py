"""Noticing a page that has hung, which on the screen looks just like one that is still."""

import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any

from opnb.surfaces.browser import loop

_INTERVAL = 1.0


class Pulse:
    """`ask` ends once the page has answered, or in an error that explains why not. Any thread may call."""

    def __init__(self, ask: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._ask = ask
        self._last: tuple[float, Future[None]] | None = None

    def take(self) -> None:
        """Ask again, unless the last question is recent or still open."""
        last, now = self._last, time.monotonic()
        if last is None or (last[1].done() and now > last[0] + _INTERVAL):
            self._last = now, loop.submit(self._ask())

    @property
    def silence(self) -> float:
        """For how many seconds the page has owed an answer."""
        last = self._last
        return time.monotonic() - last[0] if last and not last[1].done() else 0
