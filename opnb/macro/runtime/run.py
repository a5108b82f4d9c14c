"""One run of a macro: a handle while it goes on, and its result afterwards."""

import asyncio
import contextvars
import html
import math
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Literal, Self

from opnb.core.arguments import as_seconds
from opnb.core.errors import BadArgument, Error, Failed, Stopped, SurfaceBusy
from opnb.core.events import Outcome, RunEnded, RunStarted
from opnb.core.frame import Frame
from opnb.core.secrets import redact
from opnb.core.signal import Signal
from opnb.core.stop import Cancel, check_enclosing
from opnb.core.text import counted, preformatted
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.engine import Engine, Yielded
from opnb.macro.runtime.executor import Driver
from opnb.macro.runtime.failure import Failure, StepFailed
from opnb.macro.runtime.run_context import Stage
from opnb.macro.runtime.run_control import ENDINGS, Interrupted, Reins, Suspended
from opnb.macro.runtime.watchers import Watcher
from opnb.surfaces.surface import Surface

_INTERRUPT_CHECK = 0.05
_PAUSE_PATIENCE = 0.5
_OUTCOMES: dict[type[Error], Outcome] = {Yielded: "yielded", Interrupted: "interrupted"}


class MacroFailed(Failed):
    """A run failed. `run` has the failure, its frame and the trace, and can be resumed."""

    def __init__(self, run: "Run") -> None:
        super().__init__(run.reason)
        self.run = run


@dataclass(frozen=True)
class Host:
    """What a run needs of its Controller."""

    surface: Callable[[], Surface]
    watchers: Callable[[], list[Watcher]]
    check: Callable[["Run"], None]
    enrol: Callable[["Run"], None]
    retire: Callable[["Run"], None]
    lock: AbstractContextManager[object]


class Run:
    """The steps go on a thread of their own, so an interrupt can never land in the middle of one."""

    def __init__(self, macro: Macro, stage: Stage, host: Host) -> None:
        self.macro = macro
        self.id = stage.id
        self.name = stage.trace.name
        self.trace = stage.trace
        self.reason = ""
        """Why it ended."""
        self.failure: Failure | None = None
        self.stage = stage
        self._host = host
        self._driver = Driver(
            Engine(stage, macro.root, host.watchers), host.surface, f"The run {self.name!r}"
        )
        self._driver.engine.call_back = self._call_back
        self.reins = Reins()
        self._outcome: Outcome | None = None
        self._error: BaseException | None = None
        self._thread: threading.Thread | None = None
        self._phase: Literal["starting", "going", "over"] = "over"
        self._moved: Signal[None] = Signal()
        self._background = self._check = False

    # How it stands

    @property
    def status(self) -> Outcome | Literal["running", "paused"]:
        return self._outcome or (
            "paused" if self.reins.paused and self._driver.parked.is_set() else "running"
        )

    @property
    def done(self) -> bool:
        """Whether it has ended, in any way."""
        return self._outcome is not None

    @property
    def ok(self) -> bool:
        return self._outcome == "done"

    @property
    def paused(self) -> bool:
        """Whether it has been told to pause. `status` says when it has."""
        return self.reins.paused and not self.done

    @property
    def steps(self) -> int:
        return len(self.trace)

    @property
    def seconds(self) -> float:
        """The running time, without pauses."""
        return self.stage.budgets.seconds

    @property
    def progress(self) -> str:
        """The step that it is at, and the pass of each loop round that."""
        return self._driver.engine.position

    @property
    def frame(self) -> Frame | None:
        """The last frame that it saw: after a failure, the one to mend the map from."""
        if self.failure:
            return self.failure.frame
        return self.stage.eyes.latest and self.stage.eyes.latest.frame

    # Steering it

    def pause(self) -> None:
        """Let the gesture in progress finish, then let go of the surface until `resume()`."""
        self.reins.pause()
        if not self.done and not self.is_calling:
            self._driver.parked.wait(_PAUSE_PATIENCE)

    def step(self) -> None:
        """Take one step and pause."""
        if self.done:
            raise BadArgument(f"The run has ended ({self.status}). To step on, resume(paused=True) first.")
        self.reins.go(single_step=True)

    def cancel(self, reason: str = "The run was cancelled.") -> None:
        """End it at once and release what it holds. Unlike STOP, this does not latch."""
        self.reins.end(Interrupted(reason))

    def resume(self, check: bool | None = None, *, paused: bool = False) -> Self:
        """Go on after a pause, or from the step where it ended, inside its loops and with the mended map.

        It blocks, and checks, as the call that began the run did. Input that was sent is not sent again,
        unless the step's `verify` still does not hold.
        """
        if not self.done:
            self.reins.pause() if paused else self.reins.go()
        elif not self.ok:
            self._await("over")
            self._host.check(self)
            check = self._check if check is None else check
            self.launch(background=self._background or paused, check=check, paused=paused)
        return self

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Self:
        """Block until it ends, or for `timeout`; `done` tells which. Interrupting the wait ends the run."""
        timeout = None if timeout is None or timeout == math.inf else as_seconds("timeout", timeout)
        try:
            self._await("over", timeout)
        except KeyboardInterrupt:
            self._interrupt()
            raise
        return self._result(check)

    def __await__(self) -> Generator[Any, None, Self]:
        try:
            while self._phase != "over":
                yield from asyncio.sleep(_INTERRUPT_CHECK).__await__()
        except (asyncio.CancelledError, KeyboardInterrupt):
            self.cancel("The wait for the run was interrupted.")
            raise
        return self._result(check=True)

    # For its Controller

    @property
    def is_calling(self) -> bool:
        """Whether this is the run's own thread, as it is in a watcher's callback."""
        return threading.current_thread() is self._thread

    def launch(self, *, background: bool, check: bool, paused: bool = False) -> None:
        check_enclosing()
        self._background, self._check = background, check
        self.reins = Reins(paused=paused)
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=[self._work], name="opnb-run", daemon=True)
        try:
            self._phase = "starting"
            self._thread.start()
            self._await("going" if background else "over")
        except KeyboardInterrupt:
            self._interrupt()
            raise
        if isinstance(self._error, SurfaceBusy):
            raise self._error
        self._result(check and not background)

    def interject(self, macro: Macro) -> None:
        """Take some steps here and now, for a watcher's callback."""
        stack = self._driver.engine.stack
        depth = len(stack)
        self._driver.engine.push(macro.root, "callback")
        try:
            self._driver.play(depth)
        except (StepFailed, Yielded, *ENDINGS) as error:
            self._driver.engine.close_rows(str(error), depth)
            raise
        finally:
            del stack[depth:]

    # On its own thread

    def _work(self) -> None:
        stage = self.stage
        try:
            self._host.enrol(self)
        except SurfaceBusy as error:
            self._error = error
            self._enter("over")
            return
        stage.reins, self._outcome, self._error, self.failure, self.reason = self.reins, None, None, None, ""
        stage.budgets.renew()
        self._driver.engine.take_stage()
        stage.events.emit(RunStarted(run_id=self.id, name=self.name))
        outcome: Outcome = "failed"
        try:
            outcome = self._play()
        finally:
            self._driver.let_go(release=outcome not in ("done", "yielded"))
            self._driver.parked.clear()
            stage.rest()
            # Whoever sees that it is done may start the next run at once.
            with self._host.lock:
                self._outcome = outcome
                self._host.retire(self)
            stage.events.emit(
                RunEnded(
                    run_id=self.id,
                    outcome=outcome,
                    reason=self.reason,
                    steps=self.steps,
                    seconds=self.seconds,
                )
            )
            self._enter("over")

    def _play(self) -> Outcome:
        engine = self._driver.engine
        outcome: Outcome
        try:
            with suppress(Suspended):
                self._driver.begin()
            self._enter("going")
            self._driver.play()
        except (Yielded, *ENDINGS) as error:
            self.reason, outcome = redact(str(error)), _OUTCOMES.get(type(error), "stopped")
        except Exception as error:
            self._error = error.__cause__ if isinstance(error, StepFailed) else error
            failure = error.failure if isinstance(error, StepFailed) else Failure.of(error)
            self.failure = engine.place_failure(failure)
            self.reason, outcome = str(self.failure), "failed"
        else:
            self.reason = "Finished."
            return "done"
        engine.close_rows(self.reason)
        return outcome

    def _call_back(self, watcher: Watcher) -> None:
        assert watcher.callback
        try:
            watcher.callback(self)
        except (*ENDINGS, Suspended, StepFailed, Yielded):
            raise
        except Exception as error:
            raise StepFailed(Failure.of(error, f"the callback of {watcher.name!r} to return")) from error
        finally:
            self.stage.eyes.blink()

    def _enter(self, phase: Literal["going", "over"]) -> None:
        self._phase = phase
        self._moved.emit(None)

    # On the caller's thread

    def _await(self, phase: Literal["going", "over"], timeout: float | None = None) -> None:
        if self.is_calling and self._phase != "over":
            raise BadArgument("A run cannot be waited for from its own watcher or subscriber.")
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        # Unlike an Event, a SimpleQueue survives a KeyboardInterrupt at any instant.
        news: SimpleQueue[None] = SimpleQueue()
        unsubscribe = self._moved.subscribe(news.put)
        try:
            while self._phase not in (phase, "over") and (left := deadline - time.monotonic()) > 0:
                with suppress(Empty):
                    news.get(timeout=min(left, _INTERRUPT_CHECK))
        finally:
            unsubscribe()

    def _interrupt(self) -> None:
        self.cancel("The cell was interrupted.")
        if self._thread in threading.enumerate():
            self._await("over")

    def _result(self, check: bool) -> Self:
        if self._outcome == "stopped":
            raise Stopped(self.reason)
        if self._outcome == "failed" and check:
            raise MacroFailed(self) from self._error
        return self

    def __repr__(self) -> str:
        at = f" at {self.progress}" if self.progress else ""
        steps = counted(self.steps, "step")
        return f"<Run {self.name!r} {self.status}{at}: {steps} in {self.seconds:.1f} s>"

    def _repr_html_(self) -> str:
        parts = [f"<code>{html.escape(repr(self))}</code>"]
        if self.done and not self.ok:
            parts.append(preformatted(self.reason))
        if self.failure and not self.trace.private and (picture := self.failure.picture()):
            jpeg = b64encode(picture.to_jpeg()).decode()
            parts.append(f"<img alt='What the step saw' width='640' src='data:image/jpeg;base64,{jpeg}'>")
        return "".join(parts)


def see_through(run: Run, cancel: Cancel) -> Run:
    """Wait for a run that is part of a larger job, and end it if that is cancelled. STOP raises Stopped."""
    with suppress(Stopped):
        while not run.wait(_INTERRUPT_CHECK, check=False).done:
            if error := cancel.error:
                run.cancel(str(error))
    return run.wait(check=False)
