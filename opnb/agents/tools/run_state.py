"""What lasts for one run of an agent: its budgets, its futile tries, its news and its ending."""

from collections import deque
from collections.abc import Callable

from opnb.agents.tools.repeat_detection import Breaker
from opnb.agents.tools.results import Ending
from opnb.core.budget import Budget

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
        self.budget = Budget(max_steps, max_seconds)
        self.ending: Ending | None = None
        self.breaker = Breaker()
        self.news: deque[str] = deque(maxlen=_NEWS_KEPT)
        self._lasting, self._close = lasting, close

    def end(self, ending: Ending) -> None:
        if self.ending is None or (self._lasting and self.ending.status not in _FINAL):
            self.ending = ending

    def charge_step(self) -> str | None:
        """Count a call, or say why it is refused."""
        if self._lasting and self.ending and self.ending.status not in _FINAL:
            self.ending = None
        if self.budget.out_of_steps:
            self.end(Ending("budget", f"The step budget of {self.budget.max_steps} tool calls ran out."))
        if self.ending:
            return f"The run has ended ({self.ending.status}): {self.ending.reason} Call no more tools."
        self.budget.steps += 1
        return None

    def take_news(self) -> list[str]:
        return list(dict.fromkeys(self.news.popleft() for _ in range(len(self.news))))

    def run_clock(self, running: bool) -> None:
        ending = Ending("budget", f"The time budget of {self.budget.max_seconds:g} s ran out.")
        self.budget.start_clock(lambda: self._close(ending)) if running else self.budget.stop_clock()
