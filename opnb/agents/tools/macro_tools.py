"""Running macros for an agent, and waking it only when one ends, yields or meets a surprise."""

import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from pydantic import Field

from opnb.agents.tools import stop_reasons
from opnb.agents.tools.argument_policy import entries_of, written_macro
from opnb.agents.tools.call import Call, Data, Effect, Tool, schema_of, tool
from opnb.agents.tools.effects import allow_for_delay
from opnb.agents.tools.perceive_tool import Finders
from opnb.agents.tools.results import ToolSpec
from opnb.agents.tools.screen_scale import ScreenScale
from opnb.agents.tools.world_state import WorldState
from opnb.core.errors import BadArgument, BadFile, Blocked, Error, Stopped, UnknownLabel, suggest
from opnb.core.events import Acted, Event, RunStarted, StepEnded, WatcherFired
from opnb.core.frame import Frame
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro, Strict, folded
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.run import Run

WALL_CLOCK = 240
"""For how long one call runs a macro that sets no limit. Many MCP clients give up on a call at 300 s."""
_RESUMABLE = 5

_OPS = """Each op is {"op": NAME, ...}:
click_target {label, index=0, button, clicks}; click_xy {x, y, button, clicks}; \
drag_xy {x1, y1, x2, y2, duration_ms}; type {text: STRING or {"secret": NAME}}; key {key}; \
scroll {x, y, direction, amount}; wait_ms {ms}. These may add verify: COND and settle_ms=400, its timeout.
wait_until {cond, timeout_s=10, on_timeout="stop"|"continue"}; repeat {ops, until: COND, max=25}; \
assert {cond}; yield_to_planner {reason}.
COND is {"target": LABEL, "min_count": 1}, {"no_target": LABEL}, {"text": PHRASE}, \
{"count_delta": {label, cmp: ">=", value}} (since the last action, or in until since the loop began), \
{"pixel_change": {region: [x,y,w,h], min_frac}}, {"all": [COND]} or {"any": [COND]}."""


class MacroArguments(Finders):
    ops: list[Data] = Field(description=_OPS)
    watch: list[Data] = Field([], description='[{"label", "cond"}]: hand back at once when one holds.')
    step_budget: int = 300
    wall_clock_s: float = WALL_CLOCK


@dataclass
class MacroJob:
    """A macro to run for the agent, with what is needed to report on it and to resume it."""

    macro: Macro
    trusted: bool = False
    ops: list[Data] = field(default_factory=list)
    run: Run | None = None
    woken_by: str = ""
    """The watcher that made the run yield."""


class _Unfinished(dict[str, MacroJob]):
    """The macros that can be resumed, by their runs' ids, the oldest first."""


@dataclass
class _RunObserver:
    """Follows a run's events, for the watcher that fired and for any effect on the screen."""

    call: Call
    before: Frame
    watcher: str = ""
    acted: bool = False
    moved: bool = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            # Known before its first step, so that a person who takes over then pauses it.
            self.call.run = self.call.run or self.call.bot.active_run
        elif isinstance(event, WatcherFired):
            self.watcher = event.name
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


def _game_macro(call: Call, arguments: Data) -> Data:
    try:
        macro = written_macro(call, arguments)
    except InvalidMacro as error:
        reason = stop_reasons.refusal(error, [])[0]
    except (BadFile, Blocked) as error:
        reason = f"error: {error}"
    except BadArgument as error:
        reason = f"invalid_macro: {error}"
    else:
        return run_job(call, MacroJob(macro, ops=arguments["ops"]))
    return _refused(call, _world(call, Macro()), reason)


game_macro = Tool(
    ToolSpec(
        "game_macro",
        "Run many actions locally in one call. Labels are found afresh at each step. It returns when the "
        "macro is done, or with a screenshot when it yields, a watcher fires or a step fails; "
        "stopped_reason says which, and resume_macro goes on from there.",
        schema_of(MacroArguments),
    ),
    _game_macro,
)


class _Resume(Strict):
    run: str | None = Field(None, description="From a macro's result. By default, the last that broke off.")


@tool(_Resume)
def resume_macro(call: Call, given: _Resume) -> Data:
    """Go on with a macro from the step where it broke off, inside its loops and with fresh budgets."""
    unfinished = call.state(_Unfinished)
    if not unfinished:
        raise BadArgument("No macro is waiting to be resumed. Run one.")
    if given.run and given.run not in unfinished:
        raise BadArgument(f"The run {given.run!r} cannot be resumed. {suggest(given.run, unfinished)}")
    return run_job(call, unfinished[given.run or list(unfinished)[-1]])


def run_job(call: Call, job: MacroJob) -> Data:
    """Start or resume a macro, wait for its end, and report as Operator does."""
    began, observer = time.monotonic(), _RunObserver(call, call.surface.frame())
    unsubscribe = call.bot.events.subscribe(observer)
    try:
        with call.guard.trusted() if job.trusted else nullcontext():
            run = _run_to_end(call, job)
    except InvalidMacro as error:
        reason, op = stop_reasons.refusal(error, job.ops)
        world = _world(call, job.macro)
        missing = isinstance(error, UnknownLabel) and ".target: " in error.problems[0]
        if missing and folded(op.get("op")) == "click_target":
            unknown = stop_reasons.unknown_target(op["label"], op.get("index", 0), world.counts)
            return _refused(call, world, unknown) | {"detail": reason}
        return _refused(call, world, reason)
    finally:
        unsubscribe()
    elapsed, unfinished = time.monotonic() - began, call.state(_Unfinished)
    world = _world(call, job.macro)
    stopped_reason = stop_reasons.stopped_reason(run, job.ops, world.counts, observer.watcher)
    data = _report(call, world, stopped_reason, run.context.budgets.steps, elapsed)
    call.effect = observer.effect(run, world.frame)
    allow_for_delay(call, observer.before, world.frame, None)
    unfinished.pop(run.id, None)
    if not run.ok:
        unfinished[run.id] = job
        job.woken_by = observer.watcher if run.status == "yielded" else ""
        for old in list(unfinished)[:-_RESUMABLE]:
            del unfinished[old]
        data |= {"run": run.id, "detail": _detail(run, stopped_reason or "", call.scaling)}
        if isinstance(stop_reasons.cause(run), Blocked):
            data["error"] = stopped_reason
        elif stopped_reason != "stopped":
            call.show(world.frame)
    return data


def _run_to_end(call: Call, job: MacroJob) -> Run:
    call.cancel.check()
    call.starts_macro = True
    with call.cancel.scope():
        if job.run:
            run = job.run.resume()
        else:
            seconds = WALL_CLOCK if job.macro.root.max_seconds is None else None
            run = call.bot.prepare(job.macro, seconds=seconds)
            # The watcher that woke the agent would otherwise cut short the very macro that deals with it.
            woken_by = {each.woken_by for each in call.state(_Unfinished).values()}
            excused = {
                each for each in call.bot.watchers if each.name in woken_by and each.watch.then == "yield"
            }
            run.context.watcher_set.excused = excused
            run.launch(background=True, check=True)
    call.run = job.run = run
    with suppress(Stopped):
        run.wait(check=False)
    return run


def _detail(run: Run, reason: str, scaling: ScreenScale) -> str:
    if reason.startswith("watch:"):
        return "Deal with what the watcher saw, then call resume_macro."
    if failure := run.failure:
        caution = " Do not aim by these points: they are not scaled." * (scaling.size != scaling.frame_size)
        return f"{failure.step}: expected {failure.expected}; saw {failure.saw.rstrip('.')}.{caution}"
    return run.reason


def _world(call: Call, macro: Macro) -> WorldState:
    frame = call.bot.surface.frame()
    try:
        return WorldState.find(frame, entries_of(call, macro, frame.scale))
    except Error:
        # The engine has reported the finder or map that it could not use.
        return WorldState.find(frame, entries_of(call, Macro(), frame.scale))


def _refused(call: Call, world: WorldState, reason: str) -> Data:
    call.effect = "none"
    return _report(call, world, reason, 0, 0) | {"error": reason}


def _report(call: Call, world: WorldState, reason: str | None, steps: int, seconds: float) -> Data:
    return {
        "done": reason is None,
        "steps_executed": steps,
        "stopped_reason": reason,
        "world_state": world.to_data(call.scaling),
        "counts": world.counts,
        "elapsed_s": round(seconds, 2),
    }
