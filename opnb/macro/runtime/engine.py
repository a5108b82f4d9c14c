"""The interpreter. Its whole position is a stack of cursors, so it can leave off anywhere and go on later."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from weakref import WeakSet

from opnb.core.errors import Error
from opnb.core.events import WatcherFired
from opnb.macro.model.conditions import Condition, Says
from opnb.macro.model.nodes import Node, within
from opnb.macro.model.python_source import headline, shorten, subject
from opnb.macro.model.steps import Action, Expect, Group, Repeat, Sleep, Step, Wait, When, Yield
from opnb.macro.runtime import actions
from opnb.macro.runtime.evaluator import Baseline, Judge, is_relative
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure, StepFailed
from opnb.macro.runtime.run_context import Progress, Stage
from opnb.macro.runtime.text_reading import Arrivals
from opnb.macro.runtime.watchers import Diverted, Watcher

_CLEARING_SECONDS = 1.0
"""How long a handled watcher's condition gets to leave the screen, before it can fire again."""


class Yielded(Error):
    """The run hands over to a planner."""


@dataclass
class Cursor:
    """A position in one list of steps. `place` names the list, as in `steps[2].steps`."""

    steps: tuple[Step, ...]
    place: str
    index: int = 0
    progress: Progress | None = None
    watchers: list[Watcher] = field(default_factory=list)


@dataclass(kw_only=True)
class LoopCursor(Cursor):
    loop: Repeat
    passes: int = 0
    until: Judge | None = None
    work_before_pass: int = -1


@dataclass(kw_only=True)
class HandlerCursor(Cursor):
    diversion: Diverted
    interrupted_baseline: Baseline


class Engine:
    def __init__(self, stage: Stage, root: Group, standing: Callable[[], list[Watcher]]) -> None:
        self.stage = stage
        self.stack: list[Cursor] = []
        self.call_back: Callable[[Watcher], None] = lambda _: None
        self._standing = standing
        self._work = 0
        self._subjects: dict[str, tuple[Step, str]] = {}
        self._heard: dict[str, dict[Condition, Arrivals]] = {}
        self._filmed_for: WeakSet[Watcher] = WeakSet()
        self._filming = False
        self.push(root, "")

    def take_stage(self) -> None:
        """Direct calls share a stage, so an engine claims it whenever it starts or resumes."""
        self.stage.watchers = self._watchers
        self.stage.eyes.filming = self._filming
        self._filmed_for.clear()

    def push(self, root: Group, place: str) -> None:
        self._filming |= _awaits_new_text(root)
        self.stage.eyes.filming |= self._filming
        self._enter_group(root, place)

    def advance(self) -> None:
        """Take one step, or one turn of the control flow."""
        cursor = self.stack[-1]
        try:
            if cursor.index < len(cursor.steps):
                self._take(cursor, cursor.steps[cursor.index])
            elif isinstance(cursor, LoopCursor):
                self._go_round(cursor)
            elif isinstance(cursor, HandlerCursor):
                self._finish_handling(cursor)
            else:
                if (cursor.watchers or len(self.stack) == 1) and self._watchers():
                    self._attend_afresh()
                self._leave()
        except Diverted as diversion:
            self._divert(diversion)

    @property
    def position(self) -> str:
        """The step in progress, and the pass of each loop round it."""
        stack = self.stack[:]
        passes = [
            f"pass {each.passes}{f' of {each.loop.times}' * (each.loop.times is not None)}"
            for each in stack
            if isinstance(each, LoopCursor) and each.passes
        ]
        return ", ".join([" ".join(self._where(stack[-1])).strip(), *passes]) if stack else ""

    def place_failure(self, failure: Failure) -> Failure:
        """Complete a failure with where it happened, and give it a row if it has none."""
        stage, cursor = self.stage, self.stack[-1]
        place, step = self._where(cursor)
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        frame = stage.eyes.latest and stage.eyes.latest.frame
        failure = replace(
            failure, place=place, step=step, frame=frame, before=failure.before or progress.frame
        )
        if failure.kind == "error" and progress.acted:
            # The input may have been lost with its surface. Once resumed, it acts again if `verify` fails.
            progress.tries = -1
        elif failure.kind != "error" and (trouble := stage.eyes.surface.trouble):
            failure = replace(failure, advice=f"{trouble} {failure.advice}")
        if not progress.number:
            stage.begin_row(progress)
        if not progress.acted:
            progress.matches = failure.matches or failure.near_misses
        stage.end_row(progress, str(failure), failure=True)
        return failure

    def close_rows(self, reason: str, depth: int = 0) -> None:
        """End the rows of unfinished steps. When resumed, each gets a new row and its full timeout."""
        for progress in (cursor.progress for cursor in reversed(self.stack[depth:]) if cursor.progress):
            if progress.number:
                self.stage.end_row(progress, reason)
            progress.frame, progress.point, progress.matches = None, None, ()
            progress.waited = 0

    # Steps

    def _take(self, cursor: Cursor, step: Step) -> None:
        place = f"{cursor.place}[{cursor.index}]"
        if isinstance(step, Group):
            cursor.index += 1
            self._enter_group(step, place)
        elif isinstance(step, Repeat):
            cursor.index += 1
            self.stack.append(LoopCursor(step.steps, f"{place}.steps", len(step.steps), loop=step))
        elif isinstance(step, When):
            self._branch(cursor, step, place)
        else:
            self._perform(cursor, step)

    def _perform(self, cursor: Cursor, step: Step) -> None:
        stage = self.stage
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        if not progress.number:
            self._attend_afresh()
            if not isinstance(step, Yield):
                stage.budgets.charge_step()
            stage.begin_row(progress)
        if isinstance(step, Action):
            actions.act(stage, step, progress)
        elif isinstance(step, Sleep):
            stage.sleep(step.seconds, progress)
        elif isinstance(step, Wait | Expect):
            self._await(step, progress)
        self._work += isinstance(step, Action) or (isinstance(step, Sleep) and step.seconds > 0)
        cursor.index, cursor.progress = cursor.index + 1, None
        stage.end_row(progress)
        stage.reins.step_ended()
        if isinstance(step, Yield):
            raise Yielded(step.reason or "The macro yielded to the planner.")

    def _await(self, step: Wait | Expect, progress: Progress) -> None:
        stage = self.stage
        stage.eyes.look()
        waits = isinstance(step, Wait)
        baseline = stage.baseline if waits else Baseline(stage.baseline.glimpse)
        judge = progress.judge = progress.judge or stage.judge(step.condition, baseline)
        if stage.wait_for(judge, step.timeout, progress, required=isinstance(step, Expect) or step.required):
            judge.move_on()
        elif not isinstance(step, Wait):
            raise StepFailed(judge.failure("expect", "to hold", "If it only comes later, use wait()."))
        elif step.required:
            advice = f"If it comes later, raise timeout=. {FIX_THE_MAP}"
            raise StepFailed(judge.failure("wait", f"within {step.timeout:g} s", advice))

    # Control flow

    def _enter_group(self, group: Group, place: str) -> None:
        watchers = [Watcher(watch) for watch in group.watch]
        self.stack.append(Cursor(group.steps, within(place, "steps"), watchers=watchers))

    def _branch(self, cursor: Cursor, step: When, place: str) -> None:
        stage = self.stage
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        stage.eyes.look()
        # Each `when` keeps its own place in the log, so inside a loop it meets every line once.
        baseline = Baseline(stage.baseline.glimpse, self._heard.setdefault(place, {}))
        judge = stage.judge(step.condition, baseline)
        if held := stage.wait_for(judge, 0, progress):
            judge.move_on()
        steps = step.steps if held else step.otherwise
        cursor.index, cursor.progress = cursor.index + 1, None
        if steps:
            self._note_decision(progress, "when" if held else "otherwise")
            self.stack.append(Cursor(steps, f"{place}.{'steps' if held else 'otherwise'}"))

    def _go_round(self, cursor: LoopCursor) -> None:
        stage, loop = self.stage, cursor.loop
        stage.reins.check()
        if loop.times is None and cursor.work_before_pass == self._work:
            stage.idle()
        if loop.until is not None:
            progress = cursor.progress = cursor.progress or self._new_progress(cursor)
            stage.eyes.look()
            cursor.until = cursor.until or stage.judge_from_now(loop.until)
            if stage.wait_for(cursor.until, 0, progress):
                self._note_decision(progress, "until")
                self.stack.pop()
                return
        elif not loop.steps:
            stage.attend()
        if loop.times is None or cursor.passes < loop.times:
            cursor.passes, cursor.index, cursor.progress = cursor.passes + 1, 0, None
            cursor.work_before_pass = self._work
        elif cursor.until and loop.required:
            cursor.passes = 0
            advice = "Raise times=, or call bot.last_run.resume() for as many passes again."
            raise StepFailed(cursor.until.failure("repeat", f"within {loop.times} passes", advice))
        else:
            self.stack.pop()

    def _leave(self) -> None:
        for watcher in self.stack.pop().watchers:
            self.stage.lookout.drop(watcher)

    def _note_decision(self, progress: Progress, action: str) -> None:
        progress.action = action
        self.stage.begin_row(progress)
        self.stage.end_row(progress)

    # Watchers

    def _watchers(self) -> list[Watcher]:
        standing = self._standing()
        # A task carries a copy of its controller's watchers, and may run on that controller.
        watches = [watcher.watch for watcher in standing]
        own = (watcher for cursor in self.stack for watcher in cursor.watchers)
        watchers = standing + [watcher for watcher in own if watcher.watch not in watches]
        if not watchers:
            return watchers
        for watcher in filterfalse(self._filmed_for.__contains__, watchers):
            self._filmed_for.add(watcher)
            self.stage.eyes.filming |= _awaits_new_text(watcher.watch)
        busy = [cursor.diversion.watcher for cursor in self.stack if isinstance(cursor, HandlerCursor)]
        return [
            watcher for watcher in watchers if watcher not in busy and not (watcher.once and watcher.fired)
        ]

    def _attend_afresh(self) -> None:
        if self._watchers():
            self.stage.eyes.look()
        self.stage.attend()

    def _divert(self, diversion: Diverted) -> None:
        stage, watcher = self.stage, diversion.watcher
        watcher.fired += 1
        if watcher.once:
            watcher.remove()
        stage.events.emit(WatcherFired(name=watcher.name, run_id=stage.id))
        place = watcher.place
        self._note_decision(Progress(place, "", watcher.name, matches=diversion.judge.seen), "watcher")
        cursor = HandlerCursor(
            watcher.watch.steps, f"{place}.steps", diversion=diversion, interrupted_baseline=stage.baseline
        )
        self.stack.append(cursor)

    def _finish_handling(self, cursor: HandlerCursor) -> None:
        stage, watcher = self.stage, cursor.diversion.watcher
        watch = watcher.watch
        if watcher.callback:
            self.call_back(watcher)
        elif watch.steps and watch.then == "continue" and not any(map(is_relative, watch.condition.leaves)):
            stage.eyes.look()
            if stage.wait_for(
                stage.judge_from_now(~watch.condition), _CLEARING_SECONDS, Progress("", "", "")
            ):
                stage.lookout.cleared(watcher)
        self.stack.pop()
        # The step that was interrupted is still waiting for the effect of its own action.
        stage.before_action = cursor.interrupted_baseline
        if watch.then == "yield":
            raise Yielded(f"The watcher {watcher.name!r} fired.")
        if watch.then == "stop":
            failure = cursor.diversion.judge.failure(
                "watcher", "", "Deal with it, then call bot.last_run.resume()."
            )
            raise StepFailed(replace(failure, expected=f"the watcher {watcher.name!r} not to fire"))

    # Describing

    def _current(self, cursor: Cursor) -> tuple[str, Step | None]:
        index = cursor.index
        if index < len(cursor.steps):
            return f"{cursor.place}[{index}]", cursor.steps[index]
        return cursor.place.rpartition(".")[0] or "the end", getattr(cursor, "loop", None)

    def _where(self, cursor: Cursor) -> tuple[str, str]:
        place, step = self._current(cursor)
        return place, headline(step) if step else ""

    def _new_progress(self, cursor: Cursor) -> Progress:
        place, step = self._current(cursor)
        if step is None:
            return Progress(place, "watcher", "")
        known = self._subjects.get(place)
        if known is None or known[0] is not step:
            known = self._subjects[place] = step, shorten(subject(step))
        return Progress(place, "wait" if isinstance(step, Sleep) else step.kind, known[1])


def _awaits_new_text(root: Node) -> bool:
    return any(isinstance(node, Says) and node.new for _, node in root.walk())
