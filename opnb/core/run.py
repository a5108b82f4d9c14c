"""What every run has in common, whether a macro, a plan, an agent or a task does the work."""

import asyncio
import math
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any, ClassVar, Self, get_args

from opnb.core.arguments import as_seconds
from opnb.core.errors import Error, Interrupted, StillRunning, Stopped
from opnb.core.events import RunEnded, RunKind, RunStarted
from opnb.core.signal import POLL_SECONDS, Flag
from opnb.core.stop import enclosing_cancel, stopped_error
from opnb.core.text import preformatted

_unfinished: dict["BaseRun", None] = {}


def unfinished_runs() -> list["BaseRun"]:
    """Every run in this process that is going on or paused, the oldest first."""
    return list(_unfinished)


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class BaseRun(ABC):
    """A handle on work while it goes on, and its result afterwards."""

    kind: ClassVar[RunKind]

    def __init__(self, name: str, id: str = "") -> None:
        self.id = id or new_id()
        self.name = name
        self.parent = ""
        """The id of the task, agent or plan that this run is part of, if any."""
        self.over = Flag()
        """Set once the last event has been emitted, and nothing of the run is left running."""
        self.reason = ""
        """Why it ended."""
        self._status: str | None = None
        self._registrations = ExitStack()

    @property
    def status(self) -> str:
        return self._status or "running"

    @property
    def done(self) -> bool:
        """Whether it has ended, in any way."""
        return self._status is not None

    @property
    def ok(self) -> bool:
        return self._status == "done"

    def cancel(self, reason: str = "The run was cancelled.") -> None:
        """End it and the runs that it started, and release what they hold. Unlike STOP, it does not latch."""
        self.abort(Interrupted(reason))

    def stop(self, reason: str) -> None:
        """End it as STOP does."""
        self.abort(stopped_error(reason))

    def wait(self, timeout: float | None = None, check: bool = True) -> Self:
        """Block until it ends. Interrupting the wait ends the run, and STOP raises Stopped.

        With `check`, a failure raises, and so does a `timeout` that passes first, with StillRunning.
        """
        limit = None if timeout is None or timeout == math.inf else as_seconds("timeout", timeout)
        self._wait_for(self.over, limit)
        if check and not self.done:
            advice = "It goes on: wait again or cancel() it. To poll, pass check=False and read .done."
            raise StillRunning(f"{self!r} did not end within {limit:g} s. {advice}")
        return self._result(check)

    def __await__(self) -> Generator[Any, None, Self]:
        try:
            while not self.over.is_set():
                yield from asyncio.sleep(POLL_SECONDS).__await__()
        except (asyncio.CancelledError, KeyboardInterrupt):
            self.cancel("The wait for the run was interrupted.")
            raise
        return self._result(check=True)

    def _repr_html_(self) -> str:
        texts = repr(self), self.reason, getattr(self, "answer", "")
        return "".join(map(preformatted, dict.fromkeys(filter(None, texts))))

    @abstractmethod
    def abort(self, error: Error) -> None:
        """Make it end with `error`. Any thread may call this, and it does not wait for the end."""

    # For whatever does the work

    @abstractmethod
    def _raise_if_failed(self) -> None: ...

    def register(self, runs: "ActiveRuns | None") -> None:
        """Until `finish`, be one of a controller's runs, and end when the enclosing Cancel is cancelled."""
        _unfinished[self] = None
        self._registrations.callback(_unfinished.pop, self, None)
        if runs is not None:
            runs.add(self)
            self._registrations.callback(runs.remove, self)
        if cancel := enclosing_cancel():
            self._registrations.callback(cancel.on_cancel(self.abort))

    def finish(self, status: str, reason: str) -> None:
        self.reason, self._status = reason, status
        self._registrations.close()

    def started_event(self, event: type[RunStarted] = RunStarted, **more: Any) -> RunStarted:
        return event(run_id=self.id, kind=self.kind, parent=self.parent, name=self.name, **more)

    def ended_event(self, event: type[RunEnded] = RunEnded, **more: Any) -> RunEnded:
        ending: dict[str, Any] = {"status": self.status, "reason": self.reason} | more
        return event(run_id=self.id, kind=self.kind, parent=self.parent, **ending)

    def _wait_for(self, flag: Flag, timeout: float | None = None) -> None:
        try:
            flag.wait(timeout)
        except KeyboardInterrupt:
            self.cancel("The cell was interrupted.")
            self.over.wait()
            raise

    def _result(self, check: bool) -> Self:
        if self._status == "stopped":
            raise self._stop_error()
        if check and self.done:
            self._raise_if_failed()
        return self

    def _stop_error(self) -> Stopped:
        return Stopped(self.reason)


class ActiveRuns:
    """The runs of every kind that are going on or paused on one controller, the oldest first."""

    def __init__(self) -> None:
        self._runs: tuple[BaseRun, ...] = ()
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[BaseRun]:
        return iter(self._runs)

    def get(self, id: str) -> BaseRun | None:
        return next((run for run in reversed(self._runs) if run.id == id), None)

    def add(self, run: BaseRun) -> None:
        """The newest run of a kind that can contain `run` becomes its parent, unless it has one."""
        kinds = get_args(RunKind)
        with self._lock:
            outer = [each.id for each in self._runs if kinds.index(each.kind) < kinds.index(run.kind)]
            run.parent = run.parent or (outer[-1] if outer else "")
            self._runs = (*self._runs, run)

    def remove(self, run: BaseRun) -> None:
        with self._lock:
            self._runs = tuple(each for each in self._runs if each is not run)

    def __repr__(self) -> str:
        return repr(list(self._runs))
