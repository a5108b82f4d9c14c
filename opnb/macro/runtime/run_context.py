"""What every step works with: the screen, what was seen before, the watchers, the budgets and the trace."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from opnb.core.events import EventStream, StepEnded, StepStarted
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.macro.model.conditions import Condition
from opnb.macro.model.held_keys import HeldKeys
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.steps import Step
from opnb.macro.runtime.budgets import Budgets, IdleDetector
from opnb.macro.runtime.evaluator import Evaluator, ScreenBaseline
from opnb.macro.runtime.failure import redacted
from opnb.macro.runtime.following import MotionHistory
from opnb.macro.runtime.frame_cache import FrameCache
from opnb.macro.runtime.hover import Hover
from opnb.macro.runtime.pointer_history import PointerHistory
from opnb.macro.runtime.repaired_steps import Judge, RepairedSteps
from opnb.macro.runtime.run_control import RunControl
from opnb.macro.runtime.text_reading import NewLines, TextReader
from opnb.macro.runtime.watchers import Watcher, WatcherSet
from opnb.macro.trace.trace import Trace
from opnb.surfaces.surface import Surface

_TICK = 0.1
"""How often a wait on a still screen checks for a pause, a budget or a fixed map."""
_MATCHES_KEPT = 64


@dataclass
class Progress:
    """How far one step has got. It outlives a pause, a watcher's handler and a failure."""

    place: str
    action: str
    target: str
    number: int = 0
    """Its row in the trace, while one is open."""
    began: float = 0
    frame: Frame | None = None
    point: Point | None = None
    matches: Sequence[Match] = ()
    waited: float = 0
    slept: float = 0
    evaluator: Evaluator | None = None
    presses: int = 0
    acted: bool = False
    tries: int = 0
    step: Step | None = None
    """The step, with the values that were read for its parameters."""
    hovered: list[Box] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


class RunContext:
    """The state that the steps of one run share, or those of a series of direct calls."""

    def __init__(
        self,
        surface: Surface,
        labels: LabelResolver,
        events: EventStream,
        trace: Trace,
        pointer: PointerHistory,
        motion: MotionHistory,
        judge: Judge,
    ) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.events = events
        self.trace = trace
        self.frames = FrameCache(surface, labels)
        self.hover = Hover(self.frames, pointer)
        self.motion = motion
        self.repairs = RepairedSteps(labels, judge)
        self.reader = TextReader(self.frames)
        self.watcher_set = WatcherSet(self.evaluator_from_now)
        self.idle_detector = IdleDetector()
        self.control = RunControl()
        self.budgets = Budgets()
        self.watchers: Callable[[], list[Watcher]] = list
        self.values: dict[str, Any] = {}
        self.left_down = HeldKeys()
        """What the last direct call kept down."""
        self.rows_begun = 0
        self._new_lines: dict[Condition, NewLines] = {}
        self.before_action: ScreenBaseline | None = None

    def move_to(self, surface: Surface) -> None:
        if surface is not self.frames.surface:
            self.frames.surface, self.frames.latest = surface, None
            self.forget()
        self.trace.private |= surface.private
        self.frames.invalidate()

    def forget(self) -> None:
        """Drop every earlier frame that is held to compare with."""
        self.before_action = None
        self._new_lines.clear()
        self.idle_detector.reset()
        self.watcher_set.forget()
        self.release_frames()

    def release_frames(self) -> None:
        """Drop the frames that are held only for speed."""
        self.frames.release_frames()
        self.reader.release_frames()
        self.trace.store.release_frames()

    # Evaluating

    @property
    def baseline(self) -> ScreenBaseline:
        """The screen before the last action, or else when the run began."""
        return self.before_action or self.note_start()

    def note_start(self) -> ScreenBaseline:
        self.before_action = self.before_action or ScreenBaseline(self.frames.now)
        return self.before_action

    def sees(self, condition: Condition, surface: Surface) -> bool:
        """Decide a condition outside any step. Each new line of text makes it true once."""
        self.move_to(surface)
        self.frames.look()
        evaluator = self.evaluator(condition, ScreenBaseline(self.baseline.observation, self._new_lines))
        if held := self.wait_for(evaluator, 0, None):
            evaluator.consume()
        return held

    def evaluator(
        self, condition: Condition, baseline: ScreenBaseline, focus: Box | None = None
    ) -> Evaluator:
        return Evaluator(condition, self.frames, self.hover, self.reader, baseline, focus)

    def evaluator_from_now(self, condition: Condition) -> Evaluator:
        return self.evaluator(condition, ScreenBaseline(self.frames.now))

    def checkpoint(self) -> None:
        """Give a pause, STOP, the clock and the watchers their chance."""
        self.control.check()
        self.budgets.check_clock()
        if watchers := self.watchers():
            self.watcher_set.check(watchers)

    # Waiting

    def poll(
        self, test: Callable[[bool], bool], timeout: float, progress: Progress | None, *, tick: float = _TICK
    ) -> bool:
        """Whether `test(last_chance)` passes, on the current frame or on a later one within `timeout`.

        With no `progress` it is outside any step, where neither STOP nor a watcher interrupts.
        """
        in_step, progress = progress is not None, progress or Progress("", "", "")
        began = time.monotonic() - progress.waited
        last_chance = progress.waited >= timeout
        try:
            while True:
                if in_step:
                    self.checkpoint()
                if (passed := test(last_chance)) or last_chance:
                    break
                # However long the test took, the step fails only on a frame from after its deadline.
                if (left := began + timeout - time.monotonic()) > 0:
                    self.frames.next(min(left, tick))
                else:
                    last_chance = True
                    self.frames.invalidate()
                    self.frames.look()
        finally:
            progress.waited = time.monotonic() - began
        progress.waited = 0
        return passed

    def wait_for(
        self, evaluator: Evaluator, timeout: float, progress: Progress | None, *, required: bool = False
    ) -> bool:
        watching = evaluator.condition.watch_seconds
        if watching:
            evaluator.restart_clock()

        def holds(last_chance: bool) -> bool:
            return evaluator.holds(thorough=last_chance) or (
                required and evaluator.holds_uncovered(last_chance=last_chance)
            )

        held = self.poll(
            holds,
            max(timeout, watching + (progress.waited if progress else 0)) if watching else timeout,
            progress,
            tick=min(_TICK, max(watching / 10, 0.01)) if watching else _TICK,
        )
        if progress and not progress.acted:
            progress.matches = evaluator.seen
        return held

    def sleep(self, seconds: float, progress: Progress) -> None:
        """The screen is looked at only if a watcher or a new line could be missed."""
        began = time.monotonic() - progress.slept
        try:
            while (left := began + seconds - time.monotonic()) > 0:
                if self.frames.keeps_history or self.watchers():
                    self.frames.next(min(left, _TICK))
                else:
                    self.control.cancel.sleep(min(left, _TICK))
                self.checkpoint()
        finally:
            progress.slept = time.monotonic() - began
            self.frames.invalidate()
        progress.slept = 0

    def idle(self) -> None:
        """Let a loop that found nothing to do wait for the screen to change."""
        self.frames.next(_TICK)

    # Recording

    def begin_row(self, progress: Progress) -> None:
        self.rows_begun += 1
        progress.number, progress.began = self.rows_begun, time.monotonic()
        self.events.emit(
            StepStarted(
                run_id=self.id,
                number=progress.number,
                place=progress.place,
                action=progress.action,
                target=progress.target,
            )
        )

    def end_row(self, progress: Progress, error: str | None = None, *, failure: bool = False) -> None:
        now = self.frames.latest and self.frames.latest.frame
        for after, frame in enumerate([progress.frame, now] if progress.frame else [now]):
            if frame and (not after or frame is not progress.frame):
                self.trace.store.add((progress.number, bool(after)), frame, failure=failure)
        row = StepEnded(
            run_id=self.id,
            number=progress.number,
            place=progress.place,
            action=progress.action,
            target=progress.target,
            seconds=time.monotonic() - progress.began,
            point=progress.point,
            matches=tuple(map(redacted, progress.matches[:_MATCHES_KEPT])),
            error=error and redact(error),
        )
        progress.number = 0
        self.trace.rows.append(row)
        self.events.emit(row)
