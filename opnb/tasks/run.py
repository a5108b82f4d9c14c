"""One run of a task: getting its surface, handing its job to the macro engine, a plan or an agent."""

import logging
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any, Self

from opnb.agents.agent import Agent, agent_of
from opnb.agents.background import CHECK_SECONDS, BackgroundRun
from opnb.agents.run import AgentRun
from opnb.core.errors import BadArgument, Error, Failed, Stopped, SurfaceBusy
from opnb.core.events import Event, Notice, StopChanged
from opnb.core.signal import Signal
from opnb.core.stop import Cancel, check_enclosing, panic
from opnb.guards import RISKY_WORDS, Guard, approvals_of
from opnb.history import traces
from opnb.history.runs import RunRecord
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.run import Run, see_through
from opnb.macro.runtime.run_control import Interrupted
from opnb.macro.trace.trace import Trace
from opnb.plans import Plan, PlanReport
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.navigation_retry import await_commit
from opnb.surfaces.gate import stopped_error
from opnb.tasks import surfaces
from opnb.tasks.entry import Entry
from opnb.tasks.past import load_trace
from opnb.tasks.recording import scribe_of
from opnb.tasks.writer import writer

if TYPE_CHECKING:
    from opnb.tasks.task import Task

_NOT_FAILURES = ("done", "answered", "yielded", "interrupted", "cancelled")

_log = logging.getLogger("opnb")
_claiming = threading.Lock()


class TaskFailed(Failed):
    """A task's run failed. `run` has the reason and the trace."""

    def __init__(self, run: "TaskRun") -> None:
        super().__init__(f"The task {run.task.name!r} ended ({run.status}): {run.reason}")
        self.run = run


class _TaskAgent(Agent):
    _passing = True


def new_record(task: "Task") -> RunRecord:
    kind = "agent" if task.kind == "prompt" else task.kind
    return RunRecord(kind=kind, name=task.name, task=task.id, driver=task.driver, seen=not task.id)


class TaskRun(BackgroundRun):
    """`id` is its id in the history. `result` is the macro's Run, the PlanReport or the AgentRun."""

    def __init__(
        self,
        task: "Task",
        controller: Controller | None,
        values: dict[str, Any],
        record: RunRecord | None = None,
    ) -> None:
        super().__init__()
        self.task = task
        self.result: Run | PlanReport | AgentRun | None = None
        self.ended: Signal[RunRecord] = Signal()
        self._job, self._url = task.filled(values)
        self._given = controller
        self._entry = Entry(record or new_record(task))
        self.id = self._entry.record.id
        self._cancel = Cancel()
        self._listening = ExitStack()

    @property
    def record(self) -> RunRecord:
        return self._entry.record

    @property
    def done(self) -> bool:
        return self.over.is_set()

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
        self._cancel.cancel(Interrupted(reason))

    def stop(self, reason: str) -> None:
        """End it as STOP does."""
        self._cancel.cancel(stopped_error(reason))

    def _raise_for_end(self, check: bool) -> None:
        if self.status == "stopped":
            raise Stopped(self.reason)
        if check and self.status not in _NOT_FAILURES:
            raise TaskFailed(self)

    def _last_words(self) -> tuple[str, ...]:
        return self.reason, self.answer

    def launch(self) -> Self:
        check_enclosing()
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
                self._listening.callback(bot.events.subscribe(self._on_event))
        self._listening.callback(panic.changed.subscribe(self._on_panic))
        self._on_panic(panic.reason)
        threading.Thread(target=self._work, name="opnb-task", daemon=True).start()
        return self

    def _on_event(self, event: Event) -> None:
        """A STOP that is lifted again while the task's page is still opening must end it all the same."""
        if isinstance(event, StopChanged) and event.stopped:
            self.stop(event.reason)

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
                bot = surfaces.prepare(self.task, self._given, undo)
                scribe_of(bot).task = entry
                self._cancel.check()
                surfaces.visit(self.task, bot, self._url)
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
        self._listening.close()
        if self._given:
            scribe = scribe_of(self._given)
            if not scribe.task_began:
                self._given.events.emit(Notice(kind="task", text=f"{self.task.name}: {self.reason}"))
            scribe.task = None
        self.ended.emit(self.record)
        self.over.set()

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
        status = see_through(run, self._cancel).status
        if self.task.sites and isinstance(browser := bot.surface, Browser):
            # The last click may have yet to ask for its page, and the guard must still be there.
            with suppress(Error), browser.turn(f"The task {self.task.name!r}", self._cancel):
                browser.run_on_page(await_commit)
        return status

    def _follow(self, plan: Plan, bot: Controller, undo: ExitStack) -> str:
        task = self.task
        self.result = report = plan.run(
            bot,
            traces.make_folder(self.id),
            allow_local=task.allow_local,
            allow_risky_actions=task.allow_risky_actions,
            allow_secret_fill=task.allow_secret_fill,
            sites=task.sites or None,
            surfaces={"sandbox": surfaces.open_sandbox(task, undo)} if task.sandbox else None,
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
        agent = _TaskAgent(
            task.driver,
            bot,
            task.macros,
            task.sites or None,
            model=task.model or None,
            effort=task.effort or None,
            base_url=task.base_url or None,
            secrets=task.secrets,
            allow_words=task.allow_words,
            **{name: value for name, value in budgets.items() if value},
        )
        # Only a cockpit could hand control back.
        agent.attended = approvals_of(bot).attended
        self.result = run = agent.start(prompt)
        while not run.over.wait(CHECK_SECONDS):
            if self._cancel.error and not bot.stopped:
                run.cancel()
        return run.status

    def __repr__(self) -> str:
        return f"<TaskRun {self.id} {self.task.name!r} {self.status}>"
