"""One run of a macro: a handle while it goes on, and its result afterwards."""

import contextvars
import html
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, Self

from opnb.core.errors import BadArgument, Error, Failed, Interrupted, SurfaceBusy
from opnb.core.frame import Frame
from opnb.core.run import ActiveRuns, BaseRun
from opnb.core.secrets import redact
from opnb.core.signal import Flag
from opnb.core.stop import check_enclosing
from opnb.core.text import counted, preformatted
from opnb.macro.model.macro import Macro
from opnb.macro.repairs import Repair
from opnb.macro.runtime.engine import Interpreter, Yielded
from opnb.macro.runtime.executor import Executor
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.run_context import RunContext
from opnb.macro.runtime.run_control import ENDINGS, RunControl, Suspended
from opnb.macro.runtime.watchers import Watcher
from opnb.surfaces.surface import Surface

_PAUSE_TIMEOUT = 0.5
_STATUSES: dict[type[Error], str] = {Yielded: "yielded", Interrupted: "interrupted"}


class MacroFailed(Failed):
    """A run failed. `run` has the failure, its frame and the trace, and can be resumed."""

    def __init__(self, run: "Run") -> None:
        super().__init__(run.reason)
        self.run = run


class RunRepairer(Protocol):
    def mend(self, run: "Run", failure: Failure) -> str | None:
        """None if the run should try the step again, or else why not."""

    def close(self, run: "Run", *, done: bool) -> str:
        """The run has ended. Says what became of a repair that was still on trial."""


class RepairAgent(Protocol):
    """An Agent, for this package, which lies below it."""

    def repairer(self, controller: Any) -> RunRepairer: ...


@dataclass(frozen=True)
class RunOwner:
    """What a run needs of its Controller."""

    surface: Callable[[], Surface]
    watchers: Callable[[], list[Watcher]]
    runs: ActiveRuns
    validate: Callable[["Run"], None]
    before_start: Callable[["Run"], None]
    after_end: Callable[["Run"], None]
    trim_traces: Callable[[], None]
    lock: AbstractContextManager[object]


class Run(BaseRun):
    """One run of a macro. It has a thread of its own, so an interrupt never lands in the middle of a step."""

    kind = "macro"

    def __init__(self, macro: Macro, context: RunContext, owner: RunOwner) -> None:
        super().__init__(context.trace.name, context.id)
        self.macro = macro
        self.trace = context.trace
        self.failure: Failure | None = None
        self.context = context
        self.repairs: list[Repair] = []
        """Those that an agent made during this run, and that were kept."""
        self.repairer: RunRepairer | None = None
        self.not_resumable = ""
        """Why it must not be resumed once it has ended, if there is a reason."""
        self.keeps_keys = False
        """Whether its keys stay down once it is done, as those of a direct call do."""
        self._owner = owner
        self._executor = Executor(
            Interpreter(context, macro.root, owner.watchers), owner.surface, f"The run {self.name!r}"
        )
        self._executor.interpreter.call_back = self._call_back
        self._control = RunControl()
        self._error: BaseException | None = None
        self._thread: threading.Thread | None = None
        self._has_input = Flag()
        self._background = self._check = False
        self.over.set()

    # State

    @property
    def status(self) -> str:
        return "paused" if self.paused and self._executor.is_waiting.is_set() else super().status

    @property
    def paused(self) -> bool:
        """Whether it has been told to pause. `status` says when it has."""
        return self._control.paused and not self.done

    @property
    def steps(self) -> int:
        return len(self.trace)

    @property
    def seconds(self) -> float:
        """The running time, without pauses."""
        return self.context.budgets.seconds

    @property
    def progress(self) -> str:
        """The step that it is at, and the pass of each loop round that."""
        return self._executor.interpreter.position

    @property
    def values(self) -> dict[str, Any]:
        """What its `read` steps have read, by name."""
        return self.context.values

    @property
    def frame(self) -> Frame | None:
        """The last frame that it saw: after a failure, the one to fix the map from."""
        if self.failure:
            return self.failure.frame
        return self.context.frames.latest and self.context.frames.latest.frame

    # Control

    def pause(self) -> None:
        """Let the gesture in progress finish, then let go of the surface until `resume()`."""
        self._control.pause()
        if not self.done and not self.is_calling:
            self._executor.is_waiting.wait(_PAUSE_TIMEOUT)

    def step(self) -> None:
        """Take one step and pause."""
        if self.done:
            raise BadArgument(f"The run has ended ({self.status}). To step on, resume(paused=True) first.")
        self._control.go(single_step=True)

    def resume(self, check: bool | None = None, *, paused: bool = False) -> Self:
        """Go on after a pause, or from the step where it ended, inside its loops and with the fixed map.

        It blocks, and checks, as the call that began the run did. Input that was sent is not sent again,
        unless the step's `verify` still does not hold.
        """
        if not self.done:
            self._control.pause() if paused else self._control.go()
        elif not self.ok:
            if self.not_resumable:
                raise BadArgument(self.not_resumable)
            self._wait_for(self.over)
            self._owner.validate(self)
            check = self._check if check is None else check
            self.launch(background=self._background or paused, check=check, paused=paused)
        return self

    # For its Controller

    @property
    def is_calling(self) -> bool:
        """Whether this is the run's own thread, as it is in a watcher's callback."""
        return threading.current_thread() is self._thread

    def launch(self, *, background: bool, check: bool, paused: bool = False) -> None:
        check_enclosing()
        self._background, self._check = background, check
        self._control = RunControl(paused=paused)
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=[self._work], name="opnb-run", daemon=True)
        try:
            self._has_input.clear()
            self.over.clear()
            self._thread.start()
            (self._has_input if background else self.over).wait()
        except KeyboardInterrupt:
            self.cancel("The cell was interrupted.")
            # The interrupt may have come before the thread started.
            self.over.wait() if self._thread in threading.enumerate() else self.over.set()
            raise
        if isinstance(self._error, SurfaceBusy):
            raise self._error
        self._result(check and not background)

    def set_paused(self, paused: bool) -> None:
        """Unlike `pause` and `resume`, it never waits, and never restarts a run that has just ended."""
        self._control.pause() if paused else self._control.go()

    def cut_gesture(self) -> None:
        """Let go of the surface now, even in the middle of a gesture. The step carries on after any pause."""
        self._control.cut()

    def await_effect(self) -> None:
        """Have the step whose `verify` failed wait again, where a resume would send its input again."""
        if progress := self._executor.interpreter.stack[-1].progress:
            progress.tries = 0

    def run_inline(self, macro: Macro) -> None:
        """Take some steps here and now, for a watcher's callback."""
        stack = self._executor.interpreter.stack
        depth = len(stack)
        self._executor.interpreter.push(macro.root, "callback")
        try:
            self._executor.play(depth)
        except (StepError, Yielded, *ENDINGS) as error:
            self._executor.interpreter.abandon_steps(str(error), depth)
            raise
        finally:
            del stack[depth:]

    # On its own thread

    def _work(self) -> None:
        try:
            with self._owner.lock:
                self._owner.before_start(self)
                self._status, self._error, self.failure, self.reason = None, None, None, ""
                self.register(self._owner.runs)
            self._run_to_end()
        except SurfaceBusy as error:
            self._error = error
        finally:
            self._has_input.set()
            self.over.set()

    def _run_to_end(self) -> None:
        context = self.context
        self._owner.trim_traces()
        context.control = self._control
        context.budgets.renew()
        self._executor.interpreter.claim_context()
        context.events.emit(self.started_event())
        status, reason = "failed", ""
        try:
            status, reason = self._play_with_repairs()
        finally:
            keys = self._executor.interpreter.keys
            if keeps_keys := self.keeps_keys and status == "done":
                context.left_down = keys
            self._executor.release_turn(
                release=status not in ("done", "yielded") or bool(keys and not keeps_keys)
            )
            self._executor.is_waiting.clear()
            context.release_frames()
            # Whoever sees that it is done may start the next run at once.
            with self._owner.lock:
                self.finish(status, reason)
                self._owner.after_end(self)
            context.events.emit(self.ended_event(steps=self.steps, seconds=self.seconds))

    def _play_with_repairs(self) -> tuple[str, str]:
        status, reason = self._play()
        if not (repairer := self.repairer):
            return status, reason
        refusal = None
        while self.failure and refusal is None:
            self._executor.release_turn(release=True)
            refusal = repairer.mend(self, self.failure)
            if isinstance(error := self._control.cancel.error, ENDINGS):
                self.failure, status, reason = None, _STATUSES.get(type(error), "stopped"), redact(str(error))
            elif refusal is None:
                self.failure = self._error = None
                status, reason = self._play()
        notes = [refusal if self.failure else None, repairer.close(self, done=status == "done")]
        return status, "\n".join(filter(None, [reason, *notes]))

    def _play(self) -> tuple[str, str]:
        interpreter = self._executor.interpreter
        try:
            with suppress(Suspended):
                self._executor.begin()
            self._has_input.set()
            self._executor.play()
        except (Yielded, *ENDINGS) as error:
            status, reason = _STATUSES.get(type(error), "stopped"), redact(str(error))
        except Exception as error:
            self._error = error.__cause__ if isinstance(error, StepError) else error
            failure = error.failure if isinstance(error, StepError) else Failure.of(error)
            self.failure = interpreter.place_failure(failure)
            status, reason = "failed", str(self.failure)
        else:
            return "done", "Finished."
        interpreter.close_rows(reason)
        return status, reason

    def _call_back(self, watcher: Watcher) -> None:
        assert watcher.callback
        try:
            watcher.callback(self)
        except (*ENDINGS, Suspended, StepError, Yielded):
            raise
        except Exception as error:
            raise StepError(Failure.of(error, f"the callback of {watcher.name!r} to return")) from error
        finally:
            self.context.frames.invalidate()

    # On any thread

    def abort(self, error: Error) -> None:
        self._control.end(error)

    def _wait_for(self, flag: Flag, timeout: float | None = None) -> None:
        if self.is_calling and not flag.is_set():
            raise BadArgument("A run cannot be waited for from its own watcher or subscriber.")
        super()._wait_for(flag, timeout)

    def _raise_if_failed(self) -> None:
        if self._status == "failed":
            raise MacroFailed(self) from self._error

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
