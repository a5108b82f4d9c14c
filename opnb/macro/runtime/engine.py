"""The interpreter. Its whole position is a stack of cursors, so it can leave off anywhere and go on later."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from weakref import WeakSet

from opnb.core.errors import Error
from opnb.core.events import WatcherFired
from opnb.macro.model.conditions import Condition, TextCondition
from opnb.macro.model.nodes import Node, within
from opnb.macro.model.python_source import headline, shorten, subject
from opnb.macro.model.steps import Action, Expect, Group, Repeat, Sleep, Step, Wait, When, Yield
from opnb.macro.runtime import actions
from opnb.macro.runtime.evaluator import Baseline, Evaluator, is_relative
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure, StepError
from opnb.macro.runtime.run_context import Progress, RunContext
from opnb.macro.runtime.text_reading import NewLines
from opnb.macro.runtime.watchers import Watcher, WatcherTriggered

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
    until: Evaluator | None = None
    work_before_pass: int = -1


@dataclass(kw_only=True)
class HandlerCursor(Cursor):
    trigger: WatcherTriggered
    interrupted_baseline: Baseline


class Interpreter:
    def __init__(self, context: RunContext, root: Group, standing: Callable[[], list[Watcher]]) -> None:
        self.context = context
        self.stack: list[Cursor] = []
        self.call_back: Callable[[Watcher], None] = lambda _: None
        self._controller_watchers = standing
        self._work = 0
        self._subjects: dict[str, tuple[Step, str]] = {}
        self._new_lines: dict[str, dict[Condition, NewLines]] = {}
        self._history_kept_for: WeakSet[Watcher] = WeakSet()
        self._keeps_history = False
        self.push(root, "")

    def claim_context(self) -> None:
        """Direct calls share a context, so an interpreter claims it whenever it starts or resumes."""
        self.context.watchers = self._watchers
        self.context.frames.keeps_history = self._keeps_history
        self._history_kept_for.clear()

    def push(self, root: Group, place: str) -> None:
        self._keeps_history |= _awaits_new_text(root)
        self.context.frames.keeps_history |= self._keeps_history
        self._enter_group(root, place)

    def advance(self) -> None:
        """Take one step, or one turn of the control flow."""
        cursor = self.stack[-1]
        try:
            if cursor.index < len(cursor.steps):
                self._take(cursor, cursor.steps[cursor.index])
            elif isinstance(cursor, LoopCursor):
                self._next_pass(cursor)
            elif isinstance(cursor, HandlerCursor):
                self._finish_handling(cursor)
            else:
                if (cursor.watchers or len(self.stack) == 1) and self._watchers():
                    self._fresh_checkpoint()
                self._leave()
        except WatcherTriggered as trigger:
            self._handle(trigger)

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
        context, cursor = self.context, self.stack[-1]
        place, step = self._where(cursor)
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        frame = context.frames.latest and context.frames.latest.frame
        failure = replace(
            failure, place=place, step=step, frame=frame, before=failure.before or progress.frame
        )
        if failure.kind == "error" and progress.acted:
            # The input may have been lost with its surface. Once resumed, it acts again if `verify` fails.
            progress.tries = -1
        elif failure.kind != "error" and (trouble := context.frames.surface.trouble):
            failure = replace(failure, advice=f"{trouble} {failure.advice}")
        if not progress.number:
            context.begin_row(progress)
        if not progress.acted:
            progress.matches = failure.matches or failure.near_misses
        context.end_row(progress, str(failure), failure=True)
        return failure

    def close_rows(self, reason: str, depth: int = 0) -> None:
        """End the rows of unfinished steps. When resumed, each gets a new row and its full timeout."""
        for progress in (cursor.progress for cursor in reversed(self.stack[depth:]) if cursor.progress):
            if progress.number:
                self.context.end_row(progress, reason)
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
        context = self.context
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        if not progress.number:
            self._fresh_checkpoint()
            if not isinstance(step, Yield):
                context.budgets.charge_step()
            context.begin_row(progress)
        if isinstance(step, Action):
            actions.act(context, step, progress)
        elif isinstance(step, Sleep):
            context.sleep(step.seconds, progress)
        elif isinstance(step, Wait | Expect):
            self._await(step, progress)
        self._work += isinstance(step, Action) or (isinstance(step, Sleep) and step.seconds > 0)
        cursor.index, cursor.progress = cursor.index + 1, None
        context.end_row(progress)
        context.control.step_ended()
        if isinstance(step, Yield):
            raise Yielded(step.reason or "The macro yielded to the planner.")

    def _await(self, step: Wait | Expect, progress: Progress) -> None:
        context = self.context
        context.frames.look()
        waits = isinstance(step, Wait)
        baseline = context.baseline if waits else Baseline(context.baseline.observation)
        evaluator = progress.evaluator = progress.evaluator or context.evaluator(step.condition, baseline)
        if context.wait_for(
            evaluator, step.timeout, progress, required=isinstance(step, Expect) or step.required
        ):
            evaluator.move_on()
        elif not isinstance(step, Wait):
            raise StepError(evaluator.failure("expect", "to hold", "If it only comes later, use wait()."))
        elif step.required:
            advice = f"If it comes later, raise timeout=. {FIX_THE_MAP}"
            raise StepError(evaluator.failure("wait", f"within {step.timeout:g} s", advice))

    # Control flow

    def _enter_group(self, group: Group, place: str) -> None:
        watchers = [Watcher(watch) for watch in group.watch]
        self.stack.append(Cursor(group.steps, within(place, "steps"), watchers=watchers))

    def _branch(self, cursor: Cursor, step: When, place: str) -> None:
        context = self.context
        progress = cursor.progress = cursor.progress or self._new_progress(cursor)
        context.frames.look()
        # Each `when` keeps its own place in the log, so inside a loop it meets every line once.
        baseline = Baseline(context.baseline.observation, self._new_lines.setdefault(place, {}))
        evaluator = context.evaluator(step.condition, baseline)
        if held := context.wait_for(evaluator, 0, progress):
            evaluator.move_on()
        steps = step.steps if held else step.otherwise
        cursor.index, cursor.progress = cursor.index + 1, None
        if steps:
            self._note_decision(progress, "when" if held else "otherwise")
            self.stack.append(Cursor(steps, f"{place}.{'steps' if held else 'otherwise'}"))

    def _next_pass(self, cursor: LoopCursor) -> None:
        context, loop = self.context, cursor.loop
        context.control.check()
        if loop.times is None and cursor.work_before_pass == self._work:
            context.idle()
        if loop.until is not None:
            progress = cursor.progress = cursor.progress or self._new_progress(cursor)
            context.frames.look()
            cursor.until = cursor.until or context.evaluator_from_now(loop.until)
            if context.wait_for(cursor.until, 0, progress):
                self._note_decision(progress, "until")
                self.stack.pop()
                return
        elif not loop.steps:
            context.checkpoint()
        if loop.times is None or cursor.passes < loop.times:
            cursor.passes, cursor.index, cursor.progress = cursor.passes + 1, 0, None
            cursor.work_before_pass = self._work
        elif cursor.until and loop.required:
            cursor.passes = 0
            advice = "Raise times=, or call bot.last_run.resume() for as many passes again."
            raise StepError(cursor.until.failure("repeat", f"within {loop.times} passes", advice))
        else:
            self.stack.pop()

    def _leave(self) -> None:
        for watcher in self.stack.pop().watchers:
            self.context.lookout.drop(watcher)

    def _note_decision(self, progress: Progress, action: str) -> None:
        progress.action = action
        self.context.begin_row(progress)
        self.context.end_row(progress)

    # Watchers

    def _watchers(self) -> list[Watcher]:
        standing = self._controller_watchers()
        # A task carries a copy of its controller's watchers, and may run on that controller.
        watches = [watcher.watch for watcher in standing]
        own = (watcher for cursor in self.stack for watcher in cursor.watchers)
        watchers = standing + [watcher for watcher in own if watcher.watch not in watches]
        if not watchers:
            return watchers
        for watcher in filterfalse(self._history_kept_for.__contains__, watchers):
            self._history_kept_for.add(watcher)
            self.context.frames.keeps_history |= _awaits_new_text(watcher.watch)
        busy = [cursor.trigger.watcher for cursor in self.stack if isinstance(cursor, HandlerCursor)]
        return [
            watcher for watcher in watchers if watcher not in busy and not (watcher.once and watcher.fired)
        ]

    def _fresh_checkpoint(self) -> None:
        if self._watchers():
            self.context.frames.look()
        self.context.checkpoint()

    def _handle(self, trigger: WatcherTriggered) -> None:
        context, watcher = self.context, trigger.watcher
        watcher.fired += 1
        if watcher.once:
            watcher.remove()
        context.events.emit(WatcherFired(name=watcher.name, run_id=context.id))
        place = watcher.place
        self._note_decision(Progress(place, "", watcher.name, matches=trigger.evaluator.seen), "watcher")
        cursor = HandlerCursor(
            watcher.watch.steps, f"{place}.steps", trigger=trigger, interrupted_baseline=context.baseline
        )
        self.stack.append(cursor)

    def _finish_handling(self, cursor: HandlerCursor) -> None:
        context, watcher = self.context, cursor.trigger.watcher
        watch = watcher.watch
        if watcher.callback:
            self.call_back(watcher)
        elif watch.steps and watch.then == "continue" and not any(map(is_relative, watch.condition.leaves)):
            context.frames.look()
            if context.wait_for(
                context.evaluator_from_now(~watch.condition), _CLEARING_SECONDS, Progress("", "", "")
            ):
                context.lookout.cleared(watcher)
        self.stack.pop()
        # The step that was interrupted is still waiting for the effect of its own action.
        context.before_action = cursor.interrupted_baseline
        if watch.then == "yield":
            raise Yielded(f"The watcher {watcher.name!r} fired.")
        if watch.then == "stop":
            failure = cursor.trigger.evaluator.failure(
                "watcher", "", "Deal with it, then call bot.last_run.resume()."
            )
            raise StepError(replace(failure, expected=f"the watcher {watcher.name!r} not to fire"))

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
    return any(isinstance(node, TextCondition) and node.new for _, node in root.walk())
