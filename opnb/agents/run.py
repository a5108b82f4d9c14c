"""One run of an Agent, from a prompt to its ending."""

import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from opnb.agents.background import BackgroundRun
from opnb.agents.events import Status
from opnb.core.errors import Failed
from opnb.surfaces.gate import stopped_error

if TYPE_CHECKING:
    import pandas as pd

_ROWS_KEPT = 5_000


class Row(NamedTuple):
    seconds: float
    who: Literal["user", "thinking", "assistant", "tool"]
    text: str
    result: str = ""


class AgentRun(BackgroundRun):
    """`reason` is the agent's summary, or what ended it. `answer` is the last thing that it said."""

    def __init__(self, prompt: str, cancel: Callable[[], None]) -> None:
        super().__init__()
        self.id = uuid.uuid4().hex[:12]
        self.prompt = prompt
        self.status: Status | Literal["running"] = "running"
        self.reason = ""
        self.answer = ""
        self.steps = 0
        self.tokens = 0
        self.rows: deque[Row] = deque(maxlen=_ROWS_KEPT)
        self._cancel = cancel
        self._began = time.monotonic()
        self._ended: float | None = None

    @property
    def done(self) -> bool:
        """Whether it has ended, in whatever way."""
        return self.status != "running"

    @property
    def ok(self) -> bool:
        """Whether the agent said that the task is done. That is its word: check what matters."""
        return self.status == "done"

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._began

    def settle(self, status: Status, reason: str) -> None:
        self._ended, self.reason, self.status = time.monotonic(), reason, status

    def cancel(self) -> None:
        self._cancel()

    def _raise_for_end(self, check: bool) -> None:
        if self.status == "stopped":
            raise stopped_error(self.reason)
        if check and self.status not in ("done", "answered", "cancelled"):
            raise AgentFailed(self)

    def _last_words(self) -> tuple[str, ...]:
        return self.reason, self.answer

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=Row._fields)

    def __repr__(self) -> str:
        return f"<AgentRun {self.status} steps={self.steps} tokens={self.tokens:,} {self.seconds:.1f} s>"


class AgentFailed(Failed):
    """An agent's run ended short of its task. `.run` is that run."""

    def __init__(self, run: AgentRun) -> None:
        super().__init__(f"The agent's run ended ({run.status}): {run.reason or 'It gave no reason.'}")
        self.run = run
