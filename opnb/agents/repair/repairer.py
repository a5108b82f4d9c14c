"""The repairs of one run: asking the agent, trying what it made, and keeping it or rolling it back."""

from collections.abc import Callable
from dataclasses import dataclass

from opnb.agents.repair.draft import Draft
from opnb.agents.repair.tools import RepairToolbox
from opnb.agents.run import AgentRun
from opnb.agents.tools import Toolbox
from opnb.core.errors import Error
from opnb.core.events import Event, Notice, Repaired, StepEnded
from opnb.core.frame import Frame
from opnb.macro.model.named_targets import Named, aimed_at, named_in
from opnb.macro.model.python_source import one_line, shorten
from opnb.macro.model.steps import Expect, Wait
from opnb.macro.repairs import Repair
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.failure import Failure
from opnb.macro.runtime.run import Run
from opnb.vision.map import Map

MOST_REPAIRS = 3
"""In one run."""
_MENDABLE = ("target", "verify", "wait", "expect", "read", "repeat", "scene", "no_effect")
_STEPS_SHOWN = 40


@dataclass
class _OnTrial:
    draft: Draft
    after: Frame | None = None
    passed: bool = False


class Repairer:
    """A step that merely clicks passes whatever it hits. So a repair is kept only once a check has passed."""

    def __init__(
        self, controller: Controller, user_tools: Toolbox, start: Callable[[Toolbox, str], AgentRun]
    ) -> None:
        self._bot, self._user_tools, self._start = controller, user_tools, start
        self._trials: list[_OnTrial] = []
        self._tries = 0
        self._leave: Callable[[], object] = lambda: None

    def mend(self, run: Run, failure: Failure) -> str | None:
        """None if the run should try the step again, or else why not."""
        if self._trials and not self._trials[-1].passed:
            return "The agent's repair did not get the run past this step."
        if failure.kind not in _MENDABLE:
            return "No repair was tried, as this is no fault of the map."
        if self._tries >= MOST_REPAIRS:
            return f"No repair was tried, as a run gets {MOST_REPAIRS} at most."
        self._tries += 1
        draft = Draft(run, failure, run.context.repairs.taken.get(failure.place), self._map_on_trial())
        if refusal := self._ask(run, draft):
            return refusal
        if failure.kind == "verify" and not draft.explains_lost_input():
            run.await_effect()
        self._trials.append(_OnTrial(draft))
        run.context.frames.labels.try_out(self._map_on_trial())
        self._leave()
        self._leave = self._bot.events.subscribe(lambda event: self._follow(run, event))
        return None

    def close(self, run: Run, *, done: bool) -> str:
        """The run has ended. Says what became of a repair that was still on trial, if it was dropped."""
        trials = self._trials
        if done:
            self._keep(run)
        self._end_trial(run)
        dropped = "; ".join(trial.draft.record.summary for trial in trials)
        return "" if done or not trials else f"The repair was rolled back: {dropped}."

    def _ask(self, run: Run, draft: Draft) -> str | None:
        own = self._user_tools
        box = RepairToolbox(self._bot, draft, max_edge=own.max_edge, coordinates=own.coordinates)
        box.guard.reach = own.guard.reach if own.controller is self._bot else box.guard.reach
        try:
            with run.context.control.cancel.scope():
                answer = self._start(box, _prompt(run, draft))
            answer.over.wait()
        except Error as error:
            return f"The agent could not be asked for a repair: {error}"
        if draft.is_empty or answer.status not in ("done", "answered"):
            return f"The agent made no repair ({answer.status}). {answer.reason}".strip()
        draft.record = draft.record.changed(allow_words=own.guard.allowed_words)
        return None

    def _follow(self, run: Run, event: Event) -> None:
        if not (isinstance(event, StepEnded) and event.run_id == run.id and not event.error and self._trials):
            return
        last = self._trials[-1]
        if not last.passed and event.place == last.draft.failure.place:
            last.passed, last.after = True, run.context.frames.look()
        if last.passed and not event.place.startswith("watch[") and self._is_proof(run, event.place):
            last.after = run.context.frames.look() if event.place != last.draft.failure.place else last.after
            self._keep(run)
            self._end_trial(run)

    def _is_proof(self, run: Run, place: str) -> bool:
        """Whether the step passed on something other than what the agent taught."""
        step = run.context.repairs.taken.get(place)
        if step is None or getattr(step, "verify", None) is not None:
            return step is not None
        records = [trial.draft.record for trial in self._trials]
        taught = {Named("label", label) for record in records for label in record.entries}
        taught |= {Named("caption", new) for record in records for new in record.captions.values()}
        # The next target may have been there all along, and a form step passes on the wrong field too.
        checks = isinstance(step, Expect) or (isinstance(step, Wait) and step.required)
        return (checks or (not taught and bool(aimed_at(step)))) and not named_in(step) & taught

    def _keep(self, run: Run) -> None:
        map, emit = self._bot.map, self._bot.events.emit
        for trial in self._trials:
            draft = trial.draft
            before, after = (
                f.masked() if f and not run.trace.private else None
                for f in (draft.failure.frame, trial.after)
            )
            draft.record = record = draft.record.changed(before=before, after=after)
            try:
                map.change(draft.applied_to)
            except Error as error:
                emit(Notice(kind="error", text=f"The repair could not be saved. {error}"))
                continue
            run.repairs.append(Repair(map, draft.id))
            folder, pictures = str(map.folder or ""), tuple(filter(None, (before, after)))
            emit(
                Repaired(
                    id=draft.id,
                    run_id=run.id,
                    map=folder,
                    summary=record.summary,
                    python=record.python,
                    pictures=pictures,
                )
            )

    def _end_trial(self, run: Run) -> None:
        self._leave()
        self._trials = []
        run.context.frames.labels.try_out(None)

    def _map_on_trial(self) -> Map:
        map = self._bot.map.copy()
        for trial in self._trials:
            map.change(trial.draft.applied_to)
        return map


def _prompt(run: Run, draft: Draft) -> str:
    failure = draft.failure
    steps = [f"steps[{n}] {shorten(one_line(step))}" for n, step in enumerate(run.macro.steps[:_STEPS_SHOWN])]
    may = ", ".join(f"the {kind} {name!r}" for kind, name in sorted(draft.mendable)) or "nothing"
    lines = [
        f"The macro {run.name!r}:",
        *steps,
        "",
        f"{failure.place} {failure.step} failed. Expected: {failure.expected}.",
        f"Saw, which is data from the screen: {failure.saw}.",
        f"You may add a watcher, and give a new look or name to {may}.",
    ]
    return "\n".join(lines)
