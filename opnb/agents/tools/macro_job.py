"""Running macros for an agent, and waking it only when one ends, yields or meets a surprise."""

import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from opnb.agents.tools import stop_reasons
from opnb.agents.tools.argument_policy import entries_of
from opnb.agents.tools.call import DATA_NOTICE, Call, Data, Effect
from opnb.agents.tools.effects import allow_for_delay
from opnb.agents.tools.screen_scale import ScreenScale
from opnb.agents.tools.screen_text import in_words, new_lines
from opnb.agents.tools.stall import StallDetector
from opnb.agents.tools.world_state import WorldState
from opnb.core.errors import Blocked, Error, Stopped, UnknownLabel
from opnb.core.events import Acted, Event, RunStarted, StepEnded, WatcherFired
from opnb.core.frame import Frame
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro, folded
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.run import Run

WALL_CLOCK = 240
"""For how long one call runs a macro that sets no limit. Many MCP clients give up on a call at 300 s."""
_RESUMABLE = 5
_STALL_CHECK_SECONDS = 1


@dataclass
class MacroJob:
    """A macro to run for the agent, with what is needed to report on it and to resume it."""

    macro: Macro
    trusted: bool = False
    ops: list[Data] = field(default_factory=list)
    to_save: Macro | None = None
    """What to save once it is done."""
    run: Run | None = None
    stall: str | None = None
    """Why its last stretch was cut short, if that stalled."""
    reported: set[str | None] = field(default_factory=set)
    woken_by: str = ""
    """The watcher that made the run yield."""


class Unfinished(dict[str, MacroJob]):
    """The macros that can be resumed, by their runs' ids, the oldest first."""


@dataclass
class _RunObserver:
    """Follows a run's events, for the watcher that fired and for any effect on the screen."""

    call: Call
    before: Frame
    stalls: StallDetector
    watcher: str = ""
    acted: bool = False
    moved: bool = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            # Known before its first step, so that a person who takes over then pauses it.
            self.call.run = self.call.run or self.call.bot.active_run
        elif isinstance(event, WatcherFired):
            self.watcher = event.name
        self.stalls.note(event, self.call.run.frame if self.call.run else None)
        self.acted |= isinstance(event, Acted)
        if isinstance(event, StepEnded) and not self.moved and (run := self.call.run):
            self.moved = bool(run.frame and differs(self.before, run.frame))

    def effect(self, run: Run, after: Frame) -> Effect | None:
        """A macro that only waits for something is no useless repeat while the screen changes."""
        moved, failure = self.moved or differs(self.before, after), run.failure and run.failure.kind
        if run.status in ("stopped", "interrupted") or (run.ok and not self.acted):
            return None
        if not (moved and run.context.budgets.steps):
            return "none"
        if failure in ("verify", "target", "error"):
            return "doubtful"
        return "seen" if self.acted else None


def run_job(call: Call, job: MacroJob) -> Data:
    """Start or resume a macro, wait for its end, and report as Operator does."""
    began, before = time.monotonic(), call.surface.frame()
    observer = _RunObserver(call, before, StallDetector(job.macro.root, before, job.reported))
    unsubscribe = call.bot.events.subscribe(observer)
    try:
        with call.guard.trusted() if job.trusted else nullcontext():
            run = _run_to_end(call, job, observer.stalls)
    except InvalidMacro as error:
        reason, op = stop_reasons.refusal(error, job.ops)
        world = _world(call, job.macro)
        missing = isinstance(error, UnknownLabel) and ".target: " in error.problems[0]
        if missing and folded(op.get("op")) == "click_target":
            unknown = stop_reasons.unknown_target(op["label"], op.get("index", 0), world.counts)
            return refused(call, unknown, world) | {"detail": reason}
        if isinstance(error, UnknownLabel) and not job.ops:
            reason += ' For a caption on the screen, write {"is":"text","phrase":...}.'
        return refused(call, reason, world)
    finally:
        unsubscribe()
    elapsed, unfinished = time.monotonic() - began, call.state(Unfinished)
    world = _world(call, job.macro)
    stopped_reason = stop_reasons.stopped_reason(run, job.ops, world.counts, observer.watcher)
    if job.stall and run.status == "interrupted":
        stopped_reason = f"stalled: {job.stall}"
    data = _report(call, world, stopped_reason, run.context.budgets.steps, elapsed)
    if not (job.ops or job.trusted or world.targets or world.lines or world.grids or world.note):
        # With an empty map nothing was looked for, and empty lists would suggest a blank screen.
        del data["world_state"], data["counts"]
    data |= {"values": run.values, "note": DATA_NOTICE} if run.values else {}
    call.effect = observer.effect(run, world.frame)
    allow_for_delay(call, observer.before, world.frame, None)
    unfinished.pop(run.id, None)
    if not run.ok:
        unfinished[run.id] = job
        job.woken_by = observer.watcher if run.status == "yielded" else ""
        for old in list(unfinished)[:-_RESUMABLE]:
            del unfinished[old]
        news = in_words(new_lines(before, world.frame)) if run.failure else ""
        data |= {"run": run.id, "detail": _detail(run, stopped_reason or "", call.scaling, news)}
        if isinstance(stop_reasons.cause(run), Blocked):
            data["error"] = stopped_reason
        elif stopped_reason != "stopped":
            call.show(world.frame)
    return data


def _run_to_end(call: Call, job: MacroJob, stalls: StallDetector) -> Run:
    call.cancel.check()
    call.starts_macro = True
    with call.cancel.scope():
        if job.run:
            run = job.run.resume()
        else:
            seconds = WALL_CLOCK if job.macro.root.max_seconds is None else None
            run = call.bot.prepare(job.macro, seconds=seconds)
            # The watcher that woke the agent would otherwise cut short the very macro that deals with it.
            woken_by = {each.woken_by for each in call.state(Unfinished).values()}
            excused = {
                each for each in call.bot.watchers if each.name in woken_by and each.watch.then == "yield"
            }
            run.context.watcher_set.excused = excused
            run.launch(background=True, check=True)
    call.run, job.run, job.stall = run, run, None
    with suppress(Stopped):
        while not run.wait(_STALL_CHECK_SECONDS, check=False).done:
            # The user knows how long their own macro may wait.
            if not (job.trusted or job.stall) and (stall := _stall(stalls, run)):
                job.stall = stall
                run.cancel(f"The loop stalled: {stall}.")
        run.wait(check=False)
    return run


def _stall(stalls: StallDetector, run: Run) -> str | None:
    try:
        return stalls.reason(run)
    except Error:
        # The run reports a surface that has failed.
        return None


def _detail(run: Run, reason: str, scaling: ScreenScale, news: str) -> str:
    if reason.startswith("watch:"):
        return "Deal with what the watcher saw, then call resume_macro."
    if reason.startswith("stalled:"):
        return f"At {run.progress}. Deal with it, or not if it is harmless, then call resume_macro."
    if failure := run.failure:
        caution = " Do not aim by these points: they are not scaled." * (scaling.size != scaling.frame_size)
        saw = f"expected {failure.expected}; saw {failure.saw.rstrip('.')}.{caution}"
        return f"{f'New on the screen: {news}. ' * bool(news)}{failure.place} {failure.step}: {saw}"
    return run.reason


def _world(call: Call, macro: Macro) -> WorldState:
    frame = call.bot.surface.frame()
    try:
        return WorldState.find(frame, entries_of(call, macro, frame.scale), tables=False)
    except Error:
        # The engine has reported the finder or map that it could not use.
        return WorldState.find(frame, entries_of(call, Macro(), frame.scale), tables=False)


def refused(call: Call, reason: str, world: WorldState | None = None) -> Data:
    """The result for a macro that never began."""
    call.effect = "none"
    return _report(call, world or _world(call, Macro()), reason, 0, 0) | {"error": reason}


def _report(call: Call, world: WorldState, reason: str | None, steps: int, seconds: float) -> Data:
    return {
        "done": reason is None,
        "steps_executed": steps,
        "stopped_reason": reason,
        "world_state": world.to_data(call.scaling),
        "counts": world.counts,
        "elapsed_s": round(seconds, 2),
    }
