"""One run of an Agent, from a prompt to its ending."""

import asyncio
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from opnb.agents.events import Status
from opnb.core.errors import Error
from opnb.surfaces.gate import stopped_error

if TYPE_CHECKING:
    import pandas as pd

_ROWS_KEPT = 5_000
_CHECK_INTERVAL = 0.05


class Row(NamedTuple):
    seconds: float
    who: Literal["user", "thinking", "assistant", "tool"]
    text: str
    result: str = ""


class AgentRun:
    """`reason` is the agent's summary, or what ended it. `answer` is the last thing that it said."""

    def __init__(self, prompt: str) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.prompt = prompt
        self.status: Status | Literal["running"] = "running"
        self.reason = ""
        self.answer = ""
        self.steps = 0
        self.tokens = 0
        self.rows: deque[Row] = deque(maxlen=_ROWS_KEPT)
        self.over = threading.Event()
        """Set once the last event has been emitted, and nothing of the run is left running."""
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

    def wait(self, timeout: float | None = None, check: bool = True) -> Self:
        """Wait for the end, or for `timeout` seconds.

        STOP raises Stopped. With `check`, so does any other end but done, answered or cancelled: AgentFailed.
        """
        if not self.over.wait(timeout):
            return self
        if self.status == "stopped":
            raise stopped_error(self.reason)
        if check and self.status not in ("done", "answered", "cancelled"):
            raise AgentFailed(self)
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        while not self.over.is_set():
            yield from asyncio.sleep(_CHECK_INTERVAL).__await__()
        return self.wait()

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=Row._fields)

    def __repr__(self) -> str:
        return f"<AgentRun {self.status} steps={self.steps} tokens={self.tokens:,} {self.seconds:.1f} s>"

    def _repr_html_(self) -> str:
        lines = dict.fromkeys(filter(None, [repr(self), self.reason, self.answer]))
        return "".join(f"<pre style='white-space:pre-wrap'>{escape(line)}</pre>" for line in lines)


class AgentFailed(Error):
    """An agent's run ended short of its task. `.run` is that run."""

    def __init__(self, run: AgentRun) -> None:
        super().__init__(f"The agent's run ended ({run.status}): {run.reason or 'It gave no reason.'}")
        self.run = run

    def __reduce__(self) -> tuple[type[Error], tuple[str]]:
        # A run holds locks, so only the message can come back from another process.
        return Error, (str(self),)
