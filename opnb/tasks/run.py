"""One run of a task: getting its surface, handing its job to the macro engine, a plan or an agent."""

import logging
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import Any, Self

from opnb.agents.agent import Agent
from opnb.agents.run import AgentRun
from opnb.core.errors import BadArgument, Error, Failed, Interrupted, Stopped, SurfaceBusy
from opnb.core.events import Notice
from opnb.core.run import BaseRun
from opnb.core.signal import Signal
from opnb.core.stop import Cancel, check_enclosing, panic, stopped_error
from opnb.guards import RISKY_WORDS, Guard, approvals_of
from opnb.history import traces
from opnb.history.entry import HistoryEntry
from opnb.history.recorder import HistoryRecorder, record
from opnb.history.runs import RunRecord
from opnb.history.table import load_trace
from opnb.history.writer import save_at_exit, writer
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.run import Run
from opnb.macro.trace.trace import Trace
from opnb.plans import Plan, PlanReport
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.navigation_retry import await_commit
from opnb.tasks import surfaces
from opnb.tasks.definition import Definition

_NOT_FAILURES = ("done", "answered", "yielded", "interrupted", "cancelled")

_log = logging.getLogger("opnb")
_claiming = threading.Lock()


class TaskFailed(Failed):
    """A task's run failed. `run` has the reason and the trace."""

    def __init__(self, run: "TaskRun") -> None:
        super().__init__(f"The task {run.task.name!r} ended ({run.status}): {run.reason}")
        self.run = run


class _TaskAgent(Agent):
    _of_task = True


def new_record(task: Definition) -> RunRecord:
    kind = "agent" if task.kind == "prompt" else task.kind
    return RunRecord(kind=kind, name=task.name, task=task.id, driver=task.driver, seen=not task.id)


class TaskRun(BaseRun):
    """`id` is its id in the history. `result` is the macro's Run, the PlanReport or the AgentRun."""

    kind = "task"

    def __init__(
        self,
        task: Definition,
        controller: Controller | None,
        values: dict[str, Any],
        row: RunRecord | None = None,
    ) -> None:
        self._entry = HistoryEntry(row or new_record(task))
        super().__init__(task.name, self._entry.record.id)
        self.task = task
        self.result: Run | PlanReport | AgentRun | None = None
        self.ended: Signal[RunRecord] = Signal()
        self._job, self._url = task.filled(values)
        self._given = controller
        self._cancel = Cancel()
        self._job_started = False
        self._borrows = False
        """Whether the controller has another surface or map for the length of the run."""

    @property
    def record(self) -> RunRecord:
        return self._entry.record

    @property
    def answer(self) -> str:
        """The last thing that an agent said."""
        return self.record.answer

    @property
    def trace(self) -> Trace:
        return self.result.trace if isinstance(self.result, Run) else load_trace(self.id)

    def abort(self, error: Error) -> None:
        self._cancel.cancel(error)

    def _raise_if_failed(self) -> None:
        if self.status not in _NOT_FAILURES:
            raise TaskFailed(self)

    def launch(self) -> Self:
        check_enclosing()
        save_at_exit()
        with _claiming:
            if (bot := self._given) and bot.stopped:
                raise stopped_error("STOP was pressed")
            if bot and any(bot.runs):
                raise SurfaceBusy("Something else is running on this controller. Wait for it, or stop it.")
            self.register(bot.runs if bot else None)
        self._registrations.callback(panic.changed.subscribe(self._on_panic))
        self._on_panic(panic.reason)
        threading.Thread(target=self._work, name="opnb-task", daemon=True).start()
        return self

    def _on_panic(self, reason: str | None) -> None:
        if reason:
            self.stop(reason)

    # On its own thread

    def _work(self) -> None:
        entry, began = self._entry, time.monotonic()
        writer.put(entry)
        writer.write_rows()
        try:
            with ExitStack() as undo:
                status = self._perform(undo)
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
        if self._given and not self._job_started:
            self._given.events.emit(Notice(kind="task", text=f"{self.task.name}: {entry.record.reason}"))
        self.finish(status, entry.record.reason)
        self.ended.emit(self.record)
        self.over.set()

    def _perform(self, undo: ExitStack) -> str:
        before = self._given and (self._given.surface, self._given.map)
        bot = surfaces.prepare(self.task, self._given, undo)
        self._borrows = bool(before and (bot.surface is not before[0] or bot.map is not before[1]))
        if bot is not self._given:
            self.register(bot.runs)
        record(bot)
        awaiting_job = bot.component(HistoryRecorder).awaiting_job
        awaiting_job[self.id] = self._entry
        undo.callback(lambda: setattr(self, "_job_started", not awaiting_job.pop(self.id, None)))
        self._cancel.check()
        surfaces.visit(self.task, bot, self._url)
        self._cancel.check()
        if isinstance(self._job, Macro):
            return self._run_macro(self._job, bot, undo)
        if isinstance(self._job, Plan):
            return self._run_plan(self._job, bot, undo)
        return self._run_agent(self._job, bot)

    def _run_macro(self, macro: Macro, bot: Controller, undo: ExitStack) -> str:
        if self.task.sites:
            # The macro is the user's own, so only where it goes is judged.
            undo.enter_context(undo.enter_context(closing(Guard(bot, self.task.sites, RISKY_WORDS))))
        task = self.task
        repair = task._repair_agent or (self._agent(task.repair, bot) if task.repair else None)
        with self._cancel.scope():
            self.result = run = bot.start(
                macro, max_steps=task.max_steps, max_seconds=task.max_seconds, repair=repair
            )
        if self._borrows or self.task.sites:
            run.not_resumable = (
                f"This macro ran with the surface, map or sites of the task {self.task.name!r}, "
                "which ended with it. Run the task again."
            )
        status = run.wait(check=False).status
        if self.task.sites and isinstance(browser := bot.surface, Browser):
            # The last click may have yet to ask for its page, and the guard must still be there.
            with suppress(Error), browser.turn(f"The task {self.task.name!r}", self._cancel):
                browser.run_on_page(await_commit)
        return status

    def _run_plan(self, plan: Plan, bot: Controller, undo: ExitStack) -> str:
        task = self.task
        self.result = report = plan.run(
            bot,
            traces.make_folder(self.id),
            allow_local=task.allow_local,
            allow_risky_actions=task.allow_risky_actions,
            allow_secret_fill=task.allow_secret_fill,
            sites=task.sites or None,
            surfaces={"sandbox": surfaces.open_surface(task, "sandbox", undo)} if task.sandbox else None,
            check=False,
            cancel=self._cancel,
        )
        self._entry.update(reason=report.reason, report=str(report.html))
        return "done" if report.ok else "failed"

    def _run_agent(self, prompt: str, bot: Controller) -> str:
        task = self.task
        if not task.driver:
            raise BadArgument(
                "The task names no driver. Give it one, such as driver='claude' or --driver claude."
            )
        budgets = {"max_steps": task.max_steps, "max_seconds": task.max_seconds}
        agent = self._agent(task.driver, bot, **{name: value for name, value in budgets.items() if value})
        # Only a cockpit could hand control back.
        agent.attended = approvals_of(bot).attended
        with self._cancel.scope():
            self.result = run = agent.start(prompt)
        run.over.wait()
        return run.status

    def _agent(self, driver: str, bot: Controller, **budgets: Any) -> Agent:
        task = self.task
        return _TaskAgent(
            driver,
            bot,
            task.macros,
            task.sites or None,
            model=task.model or None,
            effort=task.effort or None,
            base_url=task.base_url or None,
            secrets=task.secrets,
            allow_words=task.allow_words,
            **budgets,
        )

    def __repr__(self) -> str:
        return f"<TaskRun {self.id} {self.task.name!r} {self.status}>"
