"""What lasts for one run of an agent: its budgets, its futile tries, its news and its ending."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from opnb.agents.tools.repeat_detection import Breaker
from opnb.agents.tools.results import Ending
from opnb.core.errors import BadArgument

_NEWS_KEPT = 20
_FINAL = ("budget", "cancelled")
"""The endings that close a lasting run too."""


class Shift:
    def __init__(
        self,
        max_steps: int | None = None,
        max_seconds: float | None = None,
        lasting: bool = False,
        close: Callable[[Ending], object] = lambda _: None,
    ) -> None:
        for name, value in {"max_steps": max_steps, "max_seconds": max_seconds}.items():
            if value is not None and not (isinstance(value, int | float) and value >= 0):
                raise BadArgument(f"{name} must be a number from 0 up, not {value!r}.")
        self.steps = 0
        self.ending: Ending | None = None
        self.breaker = Breaker()
        self.news: deque[str] = deque(maxlen=_NEWS_KEPT)
        self._max_steps, self._max_seconds = max_steps, max_seconds
        self._lasting, self._close = lasting, close
        self._left = math.inf if max_seconds is None else max_seconds
        self._alarm: threading.Timer | None = None
        self._since = 0.0
        self._lock = threading.Lock()

    def end(self, ending: Ending) -> None:
        if self.ending is None or (self._lasting and self.ending.status not in _FINAL):
            self.ending = ending

    def charge_step(self) -> str | None:
        """Count a call, or say why it is refused."""
        if self._lasting and self.ending and self.ending.status not in _FINAL:
            self.ending = None
        if self._max_steps is not None and self.steps >= self._max_steps:
            self.end(Ending("budget", f"The step budget of {self._max_steps} tool calls ran out."))
        if self.ending:
            return f"The run has ended ({self.ending.status}): {self.ending.reason} Call no more tools."
        self.steps += 1
        return None

    def take_news(self) -> list[str]:
        return list(dict.fromkeys(self.news.popleft() for _ in range(len(self.news))))

    def run_clock(self, running: bool) -> None:
        with self._lock:
            if self._alarm and not running:
                self._alarm.cancel()
                self._alarm, self._left = None, self._left - (time.monotonic() - self._since)
            elif running and not self._alarm and self._left < threading.TIMEOUT_MAX:
                ending = Ending("budget", f"The time budget of {self._max_seconds:g} s ran out.")
                self._alarm, self._since = (
                    threading.Timer(self._left, self._close, [ending]),
                    time.monotonic(),
                )
                self._alarm.daemon = True
                self._alarm.start()
