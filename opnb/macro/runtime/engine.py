"""The interpreter. Its whole position is a stack of cursors, so it can leave off anywhere and go on later."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import NoReturn
from weakref import WeakSet

from opnb.core.errors import BadArgument, Error
from opnb.core.events import WatcherFired
from opnb.macro.model.conditions import Condition, Quantity, TextCondition, any_of, is_relative
from opnb.macro.model.input_steps import KeyDown
from opnb.macro.model.nodes import Node, within
from opnb.macro.model.parameters import has_params
from opnb.macro.model.steps import Action, GoTo, Group, Repeat, Step, Watch
from opnb.macro.runtime import actions, readings
from opnb.macro.runtime.evaluator import Evaluator, ScreenBaseline
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure, StepError
from opnb.macro.runtime.forms.perform import perform
from opnb.macro.runtime.navigation import Navigator
from opnb.macro.runtime.run_context import Progress, RunContext
from opnb.macro.runtime.text_reading import NewLines
from opnb.macro.runtime.watchers import Watcher, WatcherTriggered
from opnb.surfaces.surface import Surface

_POLL_SECONDS = 0.02
_CLEARING_SECONDS = 1.0
"""How long a handled watcher's condition gets to leave the screen, before it can fire again."""


class Yielded(Error):
    """The run hands over to a planner."""


@dataclass
class Cursor:
    """A position in one list of steps. `place` names the list, as in `steps[2].steps`."""

    steps: Sequence[Step]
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
class SceneCursor(Cursor):
    """Its steps are those of the exit that a `go_to` is taking."""

    step: GoTo
    navigator: Navigator


@dataclass(kw_only=True)
class HandlerCursor(Cursor):
    trigger: WatcherTriggered
    interrupted_baseline: ScreenBaseline


class Interpreter:
    """It is the `StepRunner` that each step is given."""

    def __init__(self, context: RunContext, root: Group, shared: Callable[[], list[Watcher]]) -> None:
        self.context = context
        self.stack: list[Cursor] = []
        self.call_back: Callable[[Watcher], None] = lambda _: None
        self._controller_watchers = shared
        self._work = 0
        """How many actions and sleeps there have been. A loop whose pass adds none waits for the screen."""
        self._hand_over: str | None = None
        self._has_acted = False
        self._subjects: dict[str, tuple[Step, str]] = {}
        self._new_lines: dict[str, dict[Condition, NewLines]] = {}
        self._history_kept_for: WeakSet[Watcher] = WeakSet()
        self._keeps_history = False
        self._uses_readings = False
        self.keys = context.left_down.still_down(context.frames.surface)
        self._turn: object = None
        self.push(root, "")

    def claim_context(self) -> None:
        """Direct calls share a context, so an interpreter claims it whenever it starts or resumes."""
        self.context.watchers = self._watchers
        self.context.frames.keeps_history = self._keeps_history
        self._history_kept_for.clear()

    def push(self, root: Group, place: str) -> None:
        self._uses_readings |= has_params(root)
        self._keeps_history |= _awaits_new_text(root)
        self.context.frames.keeps_history |= self._keeps_history
        self.stack.append(Cursor(root.steps, within(place, "steps"), watchers=list(map(Watcher, root.watch))))

    def advance(self) -> None:
        """Take one step, or one turn of the control flow."""
        cursor = self.stack[-1]
        try:
            if self._turn is not self.context.control.cancel:
                self._begin_turn()
            elif self.keys and self.keys.press(self.surface):
                self.context.frames.invalidate()
            elif cursor.index < len(cursor.steps):
                self._take(cursor, cursor.steps[cursor.index])
            elif isinstance(cursor, LoopCursor):
                self._next_pass(cursor)
            elif isinstance(cursor, SceneCursor):
                self._next_exit(cursor)
            elif isinstance(cursor, HandlerCursor):
                self._finish_handling(cursor)
            else:
                if (cursor.watchers or len(self.stack) == 1) and self._watchers():
                    self._fresh_checkpoint()
                self._leave()
        except WatcherTriggered as trigger:
            self._handle(trigger)
        except StepError as error:
            if not ((exiting := self._exiting()) and exiting.navigator.recovers_from(error.failure)):
                raise
            self._abandon(exiting, f"Expected {error.failure.expected}. Looking again.")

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
        progress = self._progress
        frame = context.frames.latest and context.frames.latest.frame
        failure = replace(
            failure, place=place, step=step, frame=frame, before=failure.before or progress.frame
        ).noting_blank()
        if exiting := self._exiting():
            failure = replace(failure, scenes=exiting.navigator.scenes)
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
        context = self.context
        self._hand_over, self._has_acted = None, False
        if self._uses_readings:
            step = readings.filled_step(context, self._progress, step)
        place = f"{cursor.place}[{cursor.index}]"
        step = context.repairs.take(place, step)
        if step.is_control_flow:
            step.run(self)
            cursor.index, cursor.progress = cursor.index + 1, None
            return
        if not (progress := self._progress).number:
            self._fresh_checkpoint()
            if step.costs_a_step:
                context.budgets.charge_step()
            context.begin_row(progress)
        with context.repairs.judging(place, step):
            step.run(self)
        cursor.index, cursor.progress = cursor.index + 1, None
        context.end_row(progress)
        context.control.step_ended()
        if self._hand_over is not None:
            raise Yielded(self._hand_over)

    @property
    def surface(self) -> Surface:
        return self.context.frames.surface

    def act(self, action: Action) -> None:
        if self._has_acted:
            raise BadArgument("A step can act once. For several actions, pass them to runner.enter.")
        self._has_acted = True
        actions.act(self.context, action, self._progress, lambda: action.prepare(self))
        self._work += 1

    def work_form(self, step: Step) -> None:
        perform(self.context, step, self._progress)
        self._work += 1

    def sleep(self, seconds: float) -> None:
        self.context.sleep(seconds, self._progress)
        self._work += seconds > 0

    def poll(self, test: Callable[[], bool], timeout: float) -> bool:
        return self.context.poll(lambda _: test(), timeout, self._progress, tick=_POLL_SECONDS)

    def wait_for(self, condition: Condition, timeout: float, *, required: bool) -> None:
        if (unmet := self._unmet(condition, self.context.baseline, timeout, required)) and required:
            advice = f"If it comes later, raise timeout=. {FIX_THE_MAP}"
            raise StepError(unmet.failure("wait", f"within {timeout:g} s", advice))

    def wait_for_first(
        self, conditions: Sequence[Condition], timeout: float, *, required: bool
    ) -> int | None:
        context, progress = self.context, self._progress
        context.frames.look()
        if not progress.evaluator:
            progress.evaluator = context.evaluator(any_of(*conditions), context.baseline)
            progress.evaluator.choices = conditions
        self.wait_for(progress.evaluator.condition, timeout, required=required)
        return progress.evaluator.chosen

    def hold_until(self, keys: str, condition: Condition, timeout: float, *, required: bool) -> None:
        context, progress = self.context, self._progress
        if not progress.acted:
            context.frames.look()
            baseline = ScreenBaseline(context.frames.now)
            # A screen is still before any key is pressed, so stable() is not asked until one is.
            if not (condition.watch_seconds or self._unmet(condition, baseline, 0, False)):
                return
            context.before_action, progress.acted = baseline, True
            self.keys.add(keys, progress.place)
            self.keys.press(self.surface)
            context.frames.invalidate()
        self.wait_for(condition, timeout, required=required)
        self.keys.let_go(progress.place, self.surface)
        context.frames.invalidate()
        self._work += 1

    def read(self, name: str, source: Quantity, timeout: float, *, required: bool) -> None:
        readings.read(self.context, self._progress, name, source, timeout, required)

    def abandon_steps(self, reason: str, depth: int) -> None:
        """End the steps from `depth` up, which will not be resumed."""
        self.close_rows(reason, depth)
        for cursor in self.stack[depth:] if self.keys else ():
            self.keys.let_go(self._current(cursor)[0], self.surface)

    def expect(self, condition: Condition, timeout: float) -> None:
        if unmet := self._unmet(condition, ScreenBaseline(self.context.baseline.observation), timeout, True):
            raise StepError(unmet.failure("expect", "to hold", "If it only comes later, use wait()."))

    def holds(self, condition: Condition) -> bool:
        # Each step keeps its own place in the log, so inside a loop it meets every line once.
        new_lines = self._new_lines.setdefault(self._progress.place, {})
        return not self._unmet(
            condition, ScreenBaseline(self.context.baseline.observation, new_lines), 0, False
        )

    def _unmet(
        self, condition: Condition, baseline: ScreenBaseline, timeout: float, required: bool
    ) -> Evaluator | None:
        """Wait for a condition. If it never holds, the result can say why."""
        context, progress = self.context, self._progress
        context.frames.look()
        if not (progress.evaluator and progress.evaluator.condition is condition):
            progress.evaluator = context.evaluator(condition, baseline)
        if not context.wait_for(progress.evaluator, timeout, progress, required=required):
            return progress.evaluator
        progress.evaluator.consume()
        return None

    def hand_over(self, reason: str) -> None:
        self._hand_over = reason

    def fail(self, expected: str, saw: str, advice: str) -> NoReturn:
        raise StepError(Failure("target", expected, saw, advice))

    # Control flow

    def enter(self, steps: Sequence[Step], field: str, *, row: str = "", watch: Sequence[Watch] = ()) -> None:
        if row:
            self._note_decision(self._progress, row)
        self.stack.append(
            Cursor(steps, f"{self._progress.place}.{field}", watchers=list(map(Watcher, watch)))
        )

    def loop(self, loop: Repeat) -> None:
        self.stack.append(LoopCursor(loop.steps, f"{self._progress.place}.steps", len(loop.steps), loop=loop))

    def _next_pass(self, cursor: LoopCursor) -> None:
        context, loop = self.context, cursor.loop
        context.control.check()
        if loop.times is None and cursor.work_before_pass == self._work:
            context.idle()
        if loop.until is not None:
            progress = self._progress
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
            self.context.watcher_set.drop(watcher)

    def _note_decision(self, progress: Progress, action: str) -> None:
        progress.action = action
        self.context.begin_row(progress)
        self.context.end_row(progress)

    # Scenes

    def navigate(self, step: GoTo) -> None:
        place, navigator = f"{self._progress.place}.exit", Navigator(self.context, step)
        self.stack.append(SceneCursor((), place, step=step, navigator=navigator))

    def _next_exit(self, cursor: SceneCursor) -> None:
        progress = self._progress
        scene, steps = cursor.navigator.next_steps(progress)
        if not steps:
            self._note_decision(progress, "go_to")
            self._leave()
            return
        self._note_decision(Progress(progress.place, "", scene, matches=progress.matches), "scene")
        cursor.steps, cursor.index, cursor.progress = steps, 0, None

    def _exiting(self) -> SceneCursor | None:
        """The `go_to` whose exit is being taken, unless a watcher's handler has cut in."""
        cursor = next((c for c in reversed(self.stack) if isinstance(c, SceneCursor | HandlerCursor)), None)
        if not isinstance(cursor, SceneCursor):
            return None
        return cursor if cursor.index < len(cursor.steps) or cursor is not self.stack[-1] else None

    def _begin_turn(self) -> None:
        if (exiting := self._exiting()) and exiting.navigator.has_left():
            self._abandon(exiting, "The scene changed meanwhile. Looking again.")
        self._turn = self.context.control.cancel

    def _abandon(self, cursor: SceneCursor, reason: str) -> None:
        self.abandon_steps(reason, next(n for n, each in enumerate(self.stack) if each is cursor))
        while self.stack[-1] is not cursor:
            self._leave()
        for node in (node for step in cursor.steps for _, node in step.walk() if isinstance(node, KeyDown)):
            self.keys.forget(node.keys)
            self.surface.key_up(node.keys)
        cursor.index, cursor.progress = len(cursor.steps), None

    # Watchers

    def _watchers(self) -> list[Watcher]:
        shared = self._controller_watchers()
        # A task carries a copy of its controller's watchers, and may run on that controller.
        watches = [watcher.watch for watcher in shared]
        own = (watcher for cursor in self.stack for watcher in cursor.watchers)
        watchers = shared + [watcher for watcher in own if watcher.watch not in watches]
        watchers += self.context.repairs.watchers()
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
                context.watcher_set.cleared(watcher)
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
        return cursor.place.rpartition(".")[0] or "the end", getattr(cursor, "loop", None) or getattr(
            cursor, "step", None
        )

    def _where(self, cursor: Cursor) -> tuple[str, str]:
        place, step = self._current(cursor)
        return place, step.headline() if step else ""

    @property
    def _progress(self) -> Progress:
        """That of the step in progress."""
        cursor = self.stack[-1]
        cursor.progress = cursor.progress or self._new_progress(cursor)
        return cursor.progress

    def _new_progress(self, cursor: Cursor) -> Progress:
        place, step = self._current(cursor)
        if step is None:
            return Progress(place, "watcher", "")
        known = self._subjects.get(place)
        if known is None or known[0] is not step:
            known = self._subjects[place] = step, step.subject()
        return Progress(place, "wait" if step.function == "wait" else step.kind, known[1])


def _awaits_new_text(root: Node) -> bool:
    return any(isinstance(node, TextCondition) and node.new for _, node in root.walk())
