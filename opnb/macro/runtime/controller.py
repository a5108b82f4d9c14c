"""The Controller: a surface, a map and the watchers, which outlive the runs that use them."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from weakref import WeakMethod, finalize

from opnb.core import guard_hook
from opnb.core.errors import BadArgument, Interrupted, SurfaceBusy, SurfaceClosed
from opnb.core.events import Event, EventStream, StepEnded, StopChanged, SurfaceChanged
from opnb.core.files import PathLike
from opnb.core.match import Match
from opnb.core.run import ActiveRuns
from opnb.core.signal import Signal
from opnb.macro.model import builders, validation
from opnb.macro.model.conditions import (
    ConditionLike,
    LabelLike,
    RegionLike,
    any_of,
    in_scene,
    parse_condition,
    parse_label,
)
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.macro import Macro
from opnb.macro.model.parameters import on_one_line
from opnb.macro.model.steps import Step
from opnb.macro.repairs import Repairs
from opnb.macro.runtime.budgets import MAX_IDLE, Budgets
from opnb.macro.runtime.direct_calls import DirectCalls
from opnb.macro.runtime.evaluator import ScreenBaseline
from opnb.macro.runtime.following import MotionHistory
from opnb.macro.runtime.frame_cache import FrameCache
from opnb.macro.runtime.hover import Hover
from opnb.macro.runtime.pointer_history import PointerHistory
from opnb.macro.runtime.run import MacroFailed, RepairAgent, Run, RunOwner
from opnb.macro.runtime.run_context import RunContext
from opnb.macro.runtime.watchers import Watcher
from opnb.macro.scenes.scenes import Scenes
from opnb.macro.trace.trace import FRAME_BUDGET, Trace, share_frames
from opnb.surfaces.inputs import Input, Move
from opnb.surfaces.surface import Surface
from opnb.vision.finder import Matches
from opnb.vision.map import Map

if TYPE_CHECKING:
    import pandas as pd

    from opnb.macro.batch.batch import Batch, BatchTable

RECENT_RUNS = 10
T = TypeVar("T")


class Controller(DirectCalls):
    """Runs macros on a surface, looking their labels up in a map.

    A run keeps up to `frame_budget` bytes of frames, and the recent runs before it share as much again.

    >>> bot = Controller(screen, Map("my-grove"))
    >>> bot.run(Macro(click("tree", verify=changed())))
    """

    def __init__(
        self, surface: Surface, map: Map | PathLike | None = None, *, frame_budget: int = FRAME_BUDGET
    ) -> None:
        if not isinstance(frame_budget, int) or frame_budget < 0:
            raise BadArgument(f"frame_budget is a number of bytes, not {frame_budget!r}.")
        self.events: EventStream = Signal()
        """The surface's events and the runs'. Subscribers are called on the run's thread."""
        self.frame_budget = frame_budget
        self.last_run: Run | None = None
        self.runs = ActiveRuns()
        """Every task, agent, plan and macro that is running or paused here, the oldest first."""
        self.map = map
        self._lock = threading.RLock()
        self._watchers: list[Watcher] = []
        self._components: dict[object, Any] = {}
        self._recent: list[Run] = []
        self._batch: Batch | None = None
        self._taken_over: Run | None = None
        self._direct: RunContext | None = None
        self._last_baseline: tuple[Surface, ScreenBaseline | None] = surface, None
        self._owner = RunOwner(
            lambda: self._surface,
            lambda: self._watchers,
            self.runs,
            self._check,
            self._before_start,
            self._after_end,
            self._trim_traces,
            self._lock,
        )
        self._left_stopped: list[Surface] = []
        self._pointer = PointerHistory()
        self._attach(surface)

    @property
    def map(self) -> Map:
        return self._map

    @map.setter
    def map(self, map: Map | PathLike | None) -> None:
        self._map = map if isinstance(map, Map) else Map(map)
        self.events.emit(SurfaceChanged())

    @property
    def surface(self) -> Surface:
        """Set it to move to another surface, even mid-run: the step in progress carries on there."""
        return self._surface

    @surface.setter
    def surface(self, surface: Surface) -> None:
        with self._lock:
            old, detach = self._surface, self._detach
            if surface is old:
                return
            _check_surface(surface)
            if old.stopped:
                self._left_stopped.append(old)
                if not surface.stopped:
                    surface.stop()
            self._attach(surface)
            detach()
            for run in self._active:
                run.cut_gesture()
        self.events.emit(SurfaceChanged())

    # Running

    def run(
        self,
        macro: Macro | Step,
        check: bool = True,
        *,
        params: Mapping[str, Any] | None = None,
        max_steps: int | None = None,
        max_seconds: float | None = None,
        max_idle: int | None = MAX_IDLE,
        repair: RepairAgent | None = None,
    ) -> Run:
        """Check the whole macro, then run it to its end.

        A failure raises MacroFailed, unless `check` is false. STOP raises Stopped either way. The budgets
        default to the macro's own, or else ten million steps and a day. `max_idle` actions in a row that
        leave the screen as it was end the run; None allows any number. With `repair`, that agent is asked to
        mend the map when a step fails, and the run goes on if that works.
        """
        if isinstance(check, Step | Macro):
            raise BadArgument("run takes one macro. Join the steps: bot.run(opnb.Macro(first, second)).")
        if not isinstance(check, bool):
            hint = "params=" if isinstance(check, Mapping) else "max_seconds= or max_steps="
            raise BadArgument(f"run's second argument is check, true or false, not {check!r}. Use {hint}.")
        if calling := self._calling_run():
            self._run_inline(calling, macro, params)
            return calling
        run = self.prepare(macro, params, max_steps, max_seconds, max_idle, repair)
        run.launch(background=False, check=check)
        return run

    def start(
        self,
        macro: Macro | Step,
        *,
        paused: bool = False,
        params: Mapping[str, Any] | None = None,
        max_steps: int | None = None,
        max_seconds: float | None = None,
        max_idle: int | None = MAX_IDLE,
        repair: RepairAgent | None = None,
    ) -> Run:
        """Like `run`, in the background. The Run can be paused, stepped, waited for or awaited."""
        run = self.prepare(macro, params, max_steps, max_seconds, max_idle, repair)
        run.launch(background=True, check=True, paused=paused)
        return run

    def run_each(
        self,
        macro: Macro | Step,
        rows: "pd.DataFrame",
        check: bool = True,
        *,
        restart: bool = False,
        line_breaks: bool = False,
        progress: bool = True,
        max_steps: int | None = None,
        max_seconds: float | None = None,
        max_idle: int | None = MAX_IDLE,
        repair: RepairAgent | None = None,
    ) -> "BatchTable":
        """Check every row of a DataFrame, then run the macro for each, with its columns as parameters.

        It stops at the first row that is not done, and raises as `run` does. Budgets are for one row.
        If an unfinished batch has entered some of the rows, it raises UnfinishedBatch, unless `restart`.
        A tab or a line break in a value is refused, unless `line_breaks`.

        >>> bot.run_each(Macro(type_text(param("name")), press("enter")), people)
        """
        options = max_steps, max_seconds, max_idle, repair
        batch, has_begun = self.prepare_each(macro, rows, options, restart=restart, line_breaks=line_breaks)
        batch.check, batch.reporter = check, batch.reporter if progress else None
        if has_begun:
            raise batch.refusal()
        return batch.resume()

    @property
    def last_batch(self) -> "BatchTable | None":
        """The table so far of the last `run_each`. Its `resume()` never repeats a finished row."""
        return self._batch.table() if self._batch else None

    @property
    def active_run(self) -> Run | None:
        """The run that is going on, or else one that is paused."""
        runs = [run for run in self._active if not run.done]
        return next((run for run in runs if not run.paused), runs[-1] if runs else None)

    @property
    def recent_runs(self) -> list[Run]:
        """The last few runs, oldest first, with any that is active."""
        return list(self._recent)

    @property
    def repairs(self) -> Repairs:
        """What agents have mended in the map, the oldest first, to accept or undo."""
        return Repairs(self._map)

    # Asking, from plain Python

    def sees(self, condition: ConditionLike) -> bool:
        """Whether a condition holds now. It never clicks, and works during a run and after STOP."""
        validation.check(builders.expect(condition), self._own_labels(), self._surface.size, "sees()")
        calling = self._calling_run()
        has_input = bool(calling or not self.active_run)
        may_move = bool(calling or not list(self.runs))
        if calling:
            context = calling.context
        else:
            context = self._direct_context() if has_input else self._new_context("", self._own_labels())
        with context.hover.prober.only_looking(may_move=may_move):
            return context.sees(parse_condition(condition), self._surface)

    def find(self, label: LabelLike, region: RegionLike = None) -> Matches:
        """A label's matches on the screen now, best first. One that is hovered or focused is among them."""
        frames = FrameCache(self._surface, self._own_labels())
        hover = Hover(frames, self._pointer)
        region = region.box if isinstance(region, Match) else region
        where = region if region is None or isinstance(region, str) else frames.now.frame.clip(region)
        with hover.prober.only_looking(may_move=bool(self._calling_run() or not list(self.runs))):
            return hover.find(parse_label(label), where)

    def track(self, label: LabelLike, region: RegionLike = None) -> Matches:
        """Like `find`, with a lasting `id` on each match, and its `velocity` in pixels a second.

        A click on one of them goes where it will be by then, for half a second after this call.
        """
        frames = FrameCache(self._surface, self._own_labels())
        region = region.box if isinstance(region, Match) else region
        where = region if region is None or isinstance(region, str) else frames.now.frame.clip(region)
        return self._motion.track(frames, parse_label(label), where)

    def count(self, label: LabelLike, region: RegionLike = None) -> int:
        return len(self.find(label, region))

    @property
    def scenes(self) -> Scenes:
        """The program's screens and the ways between them, which are saved with the map."""
        return Scenes(self._map)

    def scene(self) -> str | None:
        """The scene on the screen now: a popup, or else the one under it. None if none or several fit."""
        context, scenes = self._new_context("", self._own_labels()), self.scenes
        for name in list(scenes)[:1]:
            validation.check(in_scene(name), context.frames.labels, self._surface.size)
        with context.hover.prober.only_looking(may_move=bool(self._calling_run() or not list(self.runs))):
            claims = context.evaluator_from_now(any_of()).scenes()
        return claims[0] if len(claims) == 1 else None

    # Watching

    def watch(
        self,
        condition: ConditionLike,
        do: Literal["stop", "yield"] | Step | Macro | Callable[[Run], object] = "stop",
        *,
        name: str | None = None,
        once: bool = False,
    ) -> Watcher:
        """In every run from now on, react when a condition holds, even in the middle of a wait.

        `do` is "stop", "yield", a step or macro to run before carrying on, or a function of the Run.
        A watcher replaces any other of its name, which by default is its condition.

        >>> bot.watch(visible("dismiss"), click("dismiss"))
        """
        callback = None
        if isinstance(do, Step | Macro):
            watch = builders.watch(condition, do.filled({}) if isinstance(do, Macro) else do, name=name)
        elif callable(do):
            watch, callback = builders.watch(condition, then="continue", name=name), do
        elif isinstance(do, str) and do in ("stop", "yield"):
            watch = builders.watch(condition, then=do, name=name)
        else:
            raise BadArgument(f'A watcher does "stop", "yield", a step, a macro or a function, not {do!r}.')
        watcher = Watcher(watch, callback, self._unwatch, once)
        validation.check(watch, self._own_labels(), None, watcher.place)
        with self._lock:
            self._watchers = [*(each for each in self._watchers if each.name != watcher.name), watcher]
        return watcher

    @property
    def watchers(self) -> list[Watcher]:
        return list(self._watchers)

    def _unwatch(self, watcher: Watcher) -> None:
        with self._lock:
            self._watchers = [each for each in self._watchers if each is not watcher]

    # STOP, and a person's turn

    @property
    def stopped(self) -> bool:
        return self._surface.stopped

    def stop(self, reason: str = "STOP was pressed") -> None:
        """End every run, release everything, and refuse input until `resume()`, on whichever surface."""
        with self._lock:
            self._surface.stop(reason)

    def resume(self) -> None:
        """Accept input again. A stopped run stays ended until its own `resume()`."""
        with self._lock:
            surfaces, self._left_stopped = [*self._left_stopped, self._surface], []
        for surface in surfaces:
            surface.resume()

    @property
    def taken_over(self) -> bool:
        """Whether a run is paused for a person. RunPaused tells of each change."""
        return self._taken_over is not None and self._taken_over.paused

    def take_over(self) -> None:
        """Pause the active run at once, in the middle of a gesture if need be, for a person to steer."""
        if (run := self.active_run) and not run.paused:
            self._taken_over = run
            run.set_paused(True)
            run.cut_gesture()

    def hand_back(self) -> None:
        """Carry on the run that `take_over` paused."""
        run, self._taken_over = self._taken_over, None
        if run and run.paused:
            self._surface.release(by_person=True)
            run.set_paused(False)

    # For the packages above this one

    def component(self, kind: Callable[["Controller"], T]) -> T:
        """This controller's one `kind(controller)`, made on first use: its history recorder, for example."""
        if kind not in self._components:
            with self._lock:
                if kind not in self._components:
                    self._components[kind] = kind(self)
        return self._components[kind]

    # Inside

    @property
    def _active(self) -> list[Run]:
        return [run for run in self.runs if isinstance(run, Run)]

    def _attach(self, surface: Surface) -> None:
        _check_surface(surface)
        self._surface = surface
        self._pointer.clear()
        self._motion = MotionHistory()
        self._detach = _subscribe_weakly(self, surface)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StopChanged) and event.stopped:
            for run in self.runs:
                run.stop(event.reason)
        elif isinstance(event, SurfaceChanged) and self._surface.closed:
            for run in self._active:
                run.abort(SurfaceClosed("The surface was closed. Set bot.surface to another, and resume."))
        self.events.emit(event)

    def _on_steered(self, event: Input) -> None:
        if not isinstance(event, Move) and getattr(event, "down", True):
            self.take_over()

    def _own_labels(self) -> LabelResolver:
        return LabelResolver(lambda: self._map)

    def _new_context(self, name: str, labels: LabelResolver) -> RunContext:
        trace, judge = Trace(name, self.frame_budget), partial(guard_hook.judging, self)
        return RunContext(self._surface, labels, self.events, trace, self._pointer, self._motion, judge)

    def _direct_context(self) -> RunContext:
        with self._lock:
            if self._direct is None:
                self._direct = self._new_context("direct calls", self._own_labels())
                self._direct.budgets = Budgets(idle=None)
                (surface, baseline), self._last_baseline = self._last_baseline, (self._surface, None)
                self._direct.before_action = baseline if surface is self._surface else None
            return self._direct

    def prepare(
        self,
        macro: Macro | Step,
        params: Mapping[str, Any] | None = None,
        steps: int | None = None,
        seconds: float | None = None,
        idle: int | None = MAX_IDLE,
        repair: RepairAgent | None = None,
    ) -> Run:
        """A checked Run that has not been launched."""
        if repair is not None and not hasattr(repair, "repairer"):
            raise BadArgument(f"repair takes an Agent, such as opnb.Agent('claude', bot), not {repair!r}.")
        macro = Macro.of(macro).filled(params or {})
        context = self._new_context(
            macro.name or "macro", validation.resolver_for(macro.root, lambda: self._map, self._surface)
        )
        context.budgets = Budgets.of(macro.root, steps, seconds, idle)
        run = Run(macro, context, self._owner)
        context.repairs.macro, run.repairer = macro, repair.repairer(self) if repair else None
        self._check(run)
        self._direct, self._last_baseline = None, (self._surface, None)
        return run

    def prepare_each(
        self,
        macro: Macro | Step,
        table: "pd.DataFrame",
        options: tuple[int | None, float | None, int | None, RepairAgent | None],
        *,
        restart: bool,
        line_breaks: bool,
    ) -> tuple["Batch", bool]:
        """A checked Batch that has not run, and whether an unfinished one has begun on its rows."""
        from opnb.macro.batch.batch import Batch
        from opnb.macro.batch.rows import Rows

        rows = Rows(Macro.of(macro), table, line_breaks=line_breaks)
        labels = validation.resolver_for(rows.macro.root, lambda: self._map, self._surface)
        size = self._surface.size
        rows.check(lambda filled: validation.check(filled.root, labels, size))
        batch = Batch(rows, lambda filled: self.prepare(filled, None, *options), (self, self._surface))
        has_begun = batch.take_up(self._batch, restart=restart)
        self._batch = batch
        return batch, has_begun

    def _do(self, step: Step) -> StepEnded:
        if run := self._calling_run():
            self._run_inline(run, step, None)
        else:
            with self._lock:
                self._refuse_if_busy()
                # A paused direct call still has the context.
                if any(run.context is self._direct for run in self._active):
                    self._direct = None
                context = self._direct_context()
                run = Run(_filled(step, context, None), context, self._owner)
                run.keeps_keys = True
            self._check(run)
            run.launch(background=False, check=True)
            if not run.ok:
                raise Interrupted(run.reason) if run.status == "interrupted" else MacroFailed(run)
        return next(row for row in reversed(run.trace.tail(100)) if not row.place.startswith("watch["))

    def _calling_run(self) -> Run | None:
        return next((run for run in self._active if run.is_calling), None)

    def _run_inline(self, run: Run, macro: Macro | Step, params: Mapping[str, Any] | None) -> None:
        macro = _filled(macro, run.context, params)
        validation.check(macro.root, run.context.frames.labels, self._surface.size)
        run.run_inline(macro)

    def _check(self, run: Run) -> None:
        labels, size = run.context.frames.labels, self._surface.size
        validation.check(run.macro.root, labels, size)
        for watcher in self._watchers:
            validation.check(watcher.watch, labels, size, watcher.place)

    def _refuse_if_busy(self) -> None:
        if (other := self.active_run) and not other.paused:
            raise SurfaceBusy(
                f"The run {other.name!r} is driving this surface. Wait for it, pause it or stop it."
            )

    def _before_start(self, run: Run) -> None:
        self._refuse_if_busy()
        self.last_run = run
        earlier = [each for each in self._recent if each.trace is not run.trace]
        self._recent = [*earlier, run][-RECENT_RUNS:]

    def _trim_traces(self) -> None:
        share_frames([each.trace for each in self._recent if each.done], self.frame_budget)

    def _after_end(self, run: Run) -> None:
        self.last_run = run
        if run.context is not self._direct:
            # A direct wait that follows is for the effect of this run's last action.
            self._direct, self._last_baseline = None, (run.context.frames.surface, run.context.before_action)
            if run.ok:
                run.context.forget()

    def __repr__(self) -> str:
        state = "stopped" if self.stopped else run.status if (run := self.active_run) else "idle"
        return f"<Controller {self._surface!r} {self._map!r} watchers={len(self._watchers)} {state}>"


def _filled(macro: Macro | Step, context: RunContext, params: Mapping[str, Any] | None) -> Macro:
    """A call can use what an earlier one has read."""
    macro, values = Macro.of(macro), context.values
    read = {name: on_one_line(values[name]) for name in macro.params if name in values} if values else {}
    return macro.filled({**read, **(params or {})})


def _check_surface(surface: object) -> None:
    if not isinstance(surface, Surface):
        raise BadArgument(f"A Controller drives a Browser, Sandbox, Desktop or Replay, not {surface!r}.")


def _subscribe_weakly(controller: Controller, surface: Surface) -> Callable[[], object]:
    """A surface must not keep alive each Controller, and its traces, that a re-run cell made for it."""
    on_event, on_steered = WeakMethod(controller._on_event), WeakMethod(controller._on_steered)
    leave = ExitStack()
    leave.callback(surface.events.subscribe(lambda event: (method := on_event()) and method(event)))
    leave.callback(surface.steered.subscribe(lambda event: (method := on_steered()) and method(event)))
    return finalize(controller, leave.close)
