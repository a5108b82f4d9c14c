"""One run of a plan, on a controller: its steps in order, its events, and its evidence however it ends."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from opnb.core.errors import BadArgument, Error, Stopped
from opnb.core.events import Event, EventStream, StepEnded, StepStarted, StopChanged
from opnb.core.run import BaseRun
from opnb.core.secrets import Secret, redact
from opnb.core.stop import Cancel
from opnb.guards import Guard
from opnb.macro.runtime.controller import Controller
from opnb.plans import schema
from opnb.plans.actions import Actions, StepReport
from opnb.plans.evidence import FINAL, TRACE, EvidenceFolder
from opnb.plans.page import PlanPage, StepFailed
from opnb.plans.policy import PlanPolicy
from opnb.plans.report import PlanFailed, PlanReport, now
from opnb.plans.review import wording
from opnb.plans.secret_fields import secrets_in, secrets_in_url
from opnb.surfaces.browser import Browser
from opnb.surfaces.surface import Surface
from opnb.vision.map import Map

_MOST_WARNINGS = 200
_CLOSING_SECONDS = 5


class PlanRun(BaseRun):
    """It runs on the caller's thread, and leaves its result in the report."""

    kind = "plan"

    def __init__(
        self,
        plan: schema.PlanSpec,
        controller: Controller,
        events: EventStream,
        policy: PlanPolicy,
        report: PlanReport,
        evidence: EvidenceFolder,
        surfaces: Mapping[str, Surface],
        cancel: Cancel,
    ) -> None:
        browser = controller.surface
        if not isinstance(browser, Browser):
            raise BadArgument(
                "A plan runs on a Browser. Give it any other screen as surfaces={'name': screen}."
            )
        super().__init__(redact(plan.name))
        self._plan, self._bot, self._browser, self._surfaces = plan, controller, browser, surfaces
        self._events, self._report, self._evidence = events, report, evidence
        self._cancel = cancel
        self._place = "startUrl"
        self._tracing = False
        self._policy = replace(policy, warn=self._warn, before_secret=self._end_trace_early)
        self._guard = Guard(controller, policy=self._policy)
        self._page = PlanPage(browser, self._warn)
        self._actions = Actions(self._page, self._guard, self._policy, evidence, self._cancel)

    def run(self, *, timeout: float, slow_mo: float, trace: bool) -> None:
        events, report, began = self._events, self._report, time.monotonic()
        status = "done"
        # Refused before it begins, it leaves no picture of what another driver is doing.
        with self._turn():
            self.register(self._bot.runs)
            self._registrations.callback(events.subscribe(self._on_event))
            events.emit(self.started_event())
        with closing(self._guard):
            try:
                self._begin(timeout, trace)
                for index, step in enumerate(self._plan.steps):
                    self._cancel.sleep(slow_mo)
                    self._run_step(index, step, timeout)
            except BaseException as error:
                report.error = error
                failed = isinstance(error, Exception)
                status = "stopped" if isinstance(error, Stopped) else "failed" if failed else "interrupted"
                raise
            finally:
                try:
                    self._gather_evidence()
                finally:
                    self.finish(status, report.reason)
                ended = self.ended_event(
                    steps=len(report.steps),
                    seconds=time.monotonic() - began,
                    report=str(report.html),
                    screenshot=report.screenshot or "",
                )
                events.emit(ended)
                self.over.set()

    def abort(self, error: Error) -> None:
        self._cancel.cancel(error)

    def _raise_if_failed(self) -> None:
        if not self.ok:
            raise PlanFailed(self._report) from self._report.error

    def _begin(self, timeout: float, trace: bool) -> None:
        plan = self._plan
        self._guard.check_surface()
        # A missing secret should end the run before its first effect, not half-way.
        for value, _ in (found for step in plan.steps for found in secrets_in(step)):
            if isinstance(value, Secret):
                value.reveal()
        if plan.size:
            self._browser.resize(plan.size)
        if trace:
            # Its pictures cannot be masked, and the page may still show a secret from before the plan.
            pictures = not self._browser._typed_secrets
            self._page.query(lambda page: page.context.tracing.start(screenshots=pictures, snapshots=True))
            self._tracing = True
        if plan.start_url:
            self._perform(schema.GotoStep(action="goto", url=plan.start_url), {}, timeout)

    def _run_step(self, index: int, step: schema.PlanStep, timeout: float) -> None:
        self._place, began = f"steps[{index}]", time.monotonic()
        entry: StepReport = {"index": index, "action": step.action, "startedAt": now(), "status": "failed"}
        self._report.steps.append(entry)
        about: StepReport = {"run_id": self.id, "number": index + 1, "place": self._place}
        about |= {"action": step.action, "target": redact(step.target)}
        self._events.emit(StepStarted(**about))
        try:
            self._perform(step, entry, step.timeout / 1000 if step.timeout else timeout)
            entry["status"] = "passed"
        except BaseException as error:
            entry["error"] = redact(str(error)) or "The run was interrupted."
            raise
        finally:
            entry["finishedAt"] = now()
            self._events.emit(StepEnded(**about, seconds=time.monotonic() - began, error=entry.get("error")))

    def _perform(self, step: schema.PlanStep, entry: StepReport, timeout: float) -> None:
        policy = self._policy
        policy.label_hint = "" if isinstance(step, schema.MacroStep) else wording(step)
        if isinstance(step, schema.GotoStep) and secrets_in_url(step.url):
            self._end_trace_early()
        self._page.begin_step(timeout)
        try:
            with self._guard:
                if isinstance(step, schema.MacroStep):
                    self._run_macro(step, entry)
                else:
                    with self._turn():
                        self._actions.perform(step, entry)
        except Error as error:
            if isinstance(error, Stopped) or not policy.blocked_navigation:
                raise
        if policy.blocked_navigation:
            raise policy.blocked_navigation

    def _run_macro(self, step: schema.MacroStep, entry: StepReport) -> None:
        bot = self._bot
        for value, reason in secrets_in(step):
            self._policy.admit_secret(reason)
            self._actions.secrets.append(("", value.reveal() if isinstance(value, Secret) else value))
        with ExitStack() as undo:
            undo.callback(setattr, bot, "map", bot.map)
            undo.callback(setattr, bot, "surface", self._browser)
            bot.map = Map.load(step.map) if step.map else bot.map
            bot.surface = self._surfaces[step.surface] if step.surface else self._browser
            seconds = step.timeout and step.timeout / 1000
            with self._cancel.scope():
                run = bot.run(step.macro, check=False, params=step.params, max_seconds=seconds)
            entry |= {"macro": run.name, "macroSteps": run.steps}
            if step.surface and run.frame:
                png = bot.surface.frame().masked().to_png()
                entry["artifact"] = self._evidence.save(f"macro-{entry['index']}.png", png)
        self._cancel.check()
        if not run.ok:
            raise StepFailed(run.reason)
        with self._turn():
            self._page.begin_step(self._page.seconds)
            self._page.settle()
            self._page.check_loaded()

    def _gather_evidence(self) -> None:
        """Gather what is still to be had. None of it may hide the error that ended the run."""
        report = self._report
        self._place, report.final_url = "at the end", self._browser.url
        self._page.begin_step(_CLOSING_SECONDS)
        failed = report.steps[-1] if report.steps and report.steps[-1]["status"] == "failed" else None
        try:
            self._guard.check_surface()
            self._guard.check_page()
            name = f"failed-{failed['index']}.png" if failed else FINAL
            report.screenshot = self._evidence.save(name, self._actions.final_screenshot())
            if failed:
                failed["screenshot"] = report.screenshot
        except Error as error:
            self._warn(f"There is no screenshot. {error}")
        try:
            self._end_trace()
        except Error as error:
            self._warn(f"There is no trace. {error}")

    def _end_trace_early(self) -> None:
        if self._tracing:
            self._end_trace()
            self._warn("The trace ends here, since it would record the secret.")

    def _end_trace(self) -> None:
        if self._tracing:
            self._tracing = False
            self._page.begin_step(max(self._page.seconds, 60))
            with TemporaryDirectory(prefix="opnb-trace-") as scratch:
                path = Path(scratch, TRACE)
                self._page.query(lambda page: page.context.tracing.stop(path=path))
                self._evidence.save_trace(path)

    def _turn(self) -> AbstractContextManager[Cancel]:
        return self._browser.turn(f"The plan {self._plan.name!r}", self._cancel)

    def _on_event(self, event: Event) -> None:
        """The browser's STOP counts even while a macro has moved the controller to another surface."""
        if isinstance(event, StopChanged) and event.stopped:
            self.stop(event.reason)

    def _warn(self, text: str) -> None:
        warnings, warning = self._report.warnings, f"{self._place}: {text}"
        if len(warnings) < _MOST_WARNINGS and warning not in warnings:
            warnings.append(warning)
