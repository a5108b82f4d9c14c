"""One run of an Agent, from a prompt to its ending."""

import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from opnb.agents.events import AgentEnded, Status
from opnb.core.errors import Error, Failed, Stopped
from opnb.core.events import RunEnded
from opnb.core.run import BaseRun
from opnb.core.stop import stopped_error

if TYPE_CHECKING:
    import pandas as pd

_ROWS_KEPT = 5_000


class AgentStep(NamedTuple):
    seconds: float
    who: Literal["user", "thinking", "assistant", "tool", "notice"]
    text: str
    result: str = ""


class AgentRun(BaseRun):
    """`reason` is the agent's summary, or what ended it. `answer` is the last thing that it said.

    `ok` means that the agent said that the task is done. That is its word: check what matters.
    """

    kind = "agent"

    def __init__(self, prompt: str, abort: Callable[[Error], None]) -> None:
        super().__init__(prompt)
        self.prompt = prompt
        self.answer = ""
        self.steps = 0
        self.tokens = 0
        self.rows: deque[AgentStep] = deque(maxlen=_ROWS_KEPT)
        self._abort = abort
        self._began = time.monotonic()
        self._ended_at: float | None = None

    @property
    def seconds(self) -> float:
        return (self._ended_at or time.monotonic()) - self._began

    def abort(self, error: Error) -> None:
        self._abort(error)

    def settle(self, status: Status, reason: str) -> RunEnded:
        """Note how it ended, and give the event that says so."""
        self._ended_at = time.monotonic()
        self.finish(status, reason)
        return self.ended_event(
            AgentEnded, steps=self.steps, seconds=self.seconds, answer=self.answer, tokens=self.tokens
        )

    def _raise_if_failed(self) -> None:
        if self.status not in ("done", "answered", "cancelled"):
            raise AgentFailed(self)

    def _stop_error(self) -> Stopped:
        return stopped_error(self.reason)

    def to_pandas(self) -> "pd.DataFrame":
        from opnb.core.tables import TextSafeFrame

        return TextSafeFrame(list(self.rows), columns=AgentStep._fields)

    def __repr__(self) -> str:
        return f"<AgentRun {self.status} steps={self.steps} tokens={self.tokens:,} {self.seconds:.1f} s>"


class AgentFailed(Failed):
    """An agent's run ended short of its task. `.run` is that run."""

    def __init__(self, run: AgentRun) -> None:
        super().__init__(f"The agent's run ended ({run.status}): {run.reason or 'It gave no reason.'}")
        self.run = run
