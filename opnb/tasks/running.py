"""One run of a task: getting its surface, handing its job to the macro engine, a plan or an agent."""

import asyncio
import logging
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing
from html import escape
from typing import TYPE_CHECKING, Any, Self

from opnb.agents.agent import Agent, agent_of
from opnb.agents.run import AgentRun
from opnb.core.errors import BadArgument, Error, Stopped, SurfaceBusy
from opnb.core.events import Notice
from opnb.core.signal import Signal
from opnb.core.stop import Cancel
from opnb.guards import RISKY_WORDS, Guard
from opnb.macro.controller import Controller
from opnb.macro.macro import Macro
from opnb.macro.reins import Interrupted
from opnb.macro.run import Run
from opnb.macro.trace import Trace
from opnb.plans import Plan, PlanReport
from opnb.store import traces
from opnb.store.runs import RunRecord
from opnb.surfaces.gate import stopped_error
from opnb.tasks import screens
from opnb.tasks.entry import Entry
from opnb.tasks.past import load_trace
from opnb.tasks.recording import scribe_of
from opnb.tasks.writer import writer

if TYPE_CHECKING:
    from opnb.tasks.task import Task

_CHECK_SECONDS = 0.05
_NOT_FAILURES = ("done", "answered", "yielded", "interrupted", "cancelled")

_log = logging.getLogger("opnb")
_claiming = threading.Lock()


class TaskFailed(Error):
    """A task's run failed. `run` has the reason and the trace."""

    def __init__(self, run: "TaskRun") -> None:
        super().__init__(f"The task {run.task.name!r} ended ({run.status}): {run.reason}")
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, self.args


def new_record(task: "Task") -> RunRecord:
    kind = "agent" if task.kind == "prompt" else task.kind
    return RunRecord(kind=kind, name=task.name, task=task.id, driver=task.driver, seen=not task.id)


class TaskRun:
    """`id` is its id in the history. `result` is the macro's Run, the PlanReport or the AgentRun."""

    def __init__(
        self,
        task: "Task",
        controller: Controller | None,
        values: dict[str, Any],
        record: RunRecord | None = None,
    ) -> None:
        self.task = task
        self.result: Run | PlanReport | AgentRun | None = None
        self.ended: Signal[RunRecord] = Signal()
        self._job, self._url = task.filled(values)
        self._given = self._bot = controller
        self._entry = Entry(record or new_record(task))
        self.id = self._entry.record.id
        self._cancel, self._over = Cancel(), threading.Event()
        self._agent: Agent | None = None

    @property
    def record(self) -> RunRecord:
        return self._entry.record

    @property
    def done(self) -> bool:
        return self._over.is_set()

    @property
    def status(self) -> str:
        return self.record.status if self.done else "running"

    @property
    def ok(self) -> bool:
        return self.status == "done"

    @property
    def reason(self) -> str:
        return self.record.reason

    @property
    def answer(self) -> str:
        """The last thing that an agent said."""
        return self.record.answer

    @property
    def trace(self) -> Trace:
        return self.result.trace if isinstance(self.result, Run) else load_trace(self.id)

    def cancel(self, reason: str = "The run was cancelled.") -> None:
        """End it and release what it holds. Unlike STOP, this does not latch."""
        self._cancel.cancel(Interrupted(reason))
        if not self.done and isinstance(self._job, Plan) and self._bot and (macro := self._bot.active_run):
            macro.cancel(reason)

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Self:
        """Block until it ends, or for `timeout`; `done` tells which. Interrupting the wait ends the run."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        try:
            while not self.done and (left := deadline - time.monotonic()) > 0:
                self._over.wait(min(left, _CHECK_SECONDS))
        except KeyboardInterrupt:
            self.cancel("It was interrupted.")
            self._over.wait()
            raise
        if self.status == "stopped":
            raise Stopped(self.reason)
        if check and self.done and self.status not in _NOT_FAILURES:
            raise TaskFailed(self)
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        while not self.done:
            yield from asyncio.sleep(_CHECK_SECONDS).__await__()
        return self.wait()

    def launch(self) -> Self:
        if bot := self._given:
            with _claiming:
                if bot.stopped:
                    raise stopped_error("STOP was pressed")
                scribe, agent = scribe_of(bot), agent_of(bot)
                if scribe.busy or bot.active_run or (agent and agent.active_run):
                    raise SurfaceBusy(
                        "Something else is running on this controller. Wait for it, or stop it."
                    )
                scribe.task, scribe.task_began = self._entry, False
        threading.Thread(target=self._work, name="opnb-task", daemon=True).start()
        return self

    # On its own thread

    def _work(self) -> None:
        entry, began = self._entry, time.monotonic()
        writer.put(entry)
        writer.write_rows()
        try:
            with ExitStack() as undo:
                self._bot = bot = screens.prepare(self.task, self._given, undo)
                scribe_of(bot).task = entry
                self._cancel.check()
                screens.visit(self.task, bot, self._url)
                self._cancel.check()
                status = self._perform(bot, undo)
        except Exception as error:
            if not isinstance(error, Error):
                _log.exception("The task %r broke", self.task.name)
            status = "stopped" if isinstance(error, Stopped) else "failed"
            entry.update(reason=str(error) or repr(error))
        if self._cancel.error and status not in ("done", "stopped"):
            status = "interrupted" if isinstance(self._cancel.error, Interrupted) else "stopped"
            entry.update(reason=str(self._cancel.error))
        entry.update(status=status, seconds=time.monotonic() - began)
        writer.put(entry)
        writer.write_rows()
        if self._given:
            scribe = scribe_of(self._given)
            if not scribe.task_began:
                self._given.events.emit(Notice(kind="task", text=f"{self.task.name}: {self.reason}"))
            scribe.task = None
        self._bot = None
        self.ended.emit(self.record)
        self._over.set()

    def _perform(self, bot: Controller, undo: ExitStack) -> str:
        if isinstance(self._job, Macro):
            return self._play(self._job, bot, undo)
        if isinstance(self._job, Plan):
            return self._follow(self._job, bot, undo)
        return self._ask(self._job, bot)

    def _play(self, macro: Macro, bot: Controller, undo: ExitStack) -> str:
        if self.task.sites:
            # The macro is the user's own, so only where it goes is judged.
            undo.enter_context(undo.enter_context(closing(Guard(bot, self.task.sites, RISKY_WORDS))))
        self.result = run = bot.start(macro, max_steps=self.task.max_steps, max_seconds=self.task.max_seconds)
        while not run.wait(_CHECK_SECONDS, check=False).done:
            if self._cancel.error:
                run.cancel(str(self._cancel.error))
        return run.wait(check=False).status

    def _follow(self, plan: Plan, bot: Controller, undo: ExitStack) -> str:
        task = self.task
        self.result = report = plan.run(
            bot,
            traces.make_folder(self.id),
            allow_local=task.allow_local,
            allow_risky_actions=task.allow_risky_actions,
            allow_secret_fill=task.allow_secret_fill,
            sites=task.sites or None,
            surfaces={"sandbox": screens.open_sandbox(task, undo)} if task.sandbox else None,
            check=False,
            cancel=self._cancel,
        )
        self._entry.update(reason=report.reason, report=str(report.html))
        return "done" if report.ok else "failed"

    def _ask(self, prompt: str, bot: Controller) -> str:
        task = self.task
        if not task.driver:
            raise BadArgument(
                "The task names no driver. Give it one, such as driver='claude' or --driver claude."
            )
        budgets: dict[str, Any] = {"max_steps": task.max_steps, "max_seconds": task.max_seconds}
        self._agent = agent = Agent(
            task.driver,
            bot,
            task.macros,
            task.sites or None,
            model=task.model or None,
            effort=task.effort or None,
            secrets=task.secrets,
            allow_words=task.allow_words,
            **{name: value for name, value in budgets.items() if value},
        )
        agent.attended = self._given is not None
        self.result = run = agent.start(prompt)
        while not run.over.wait(_CHECK_SECONDS):
            if self._cancel.error:
                agent.cancel()
        return run.status

    def __repr__(self) -> str:
        return f"<TaskRun {self.id} {self.task.name!r} {self.status}>"

    def _repr_html_(self) -> str:
        lines = dict.fromkeys(filter(None, [repr(self), self.reason, self.answer]))
        return "".join(f"<pre style='white-space:pre-wrap'>{escape(line)}</pre>" for line in lines)
