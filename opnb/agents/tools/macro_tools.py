"""Running macros for an agent, and waking it only when one ends, yields or meets a surprise."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from pydantic import Field

from opnb.agents.tools import stop_reasons
from opnb.agents.tools.argument_policy import confined, entries_of, with_root
from opnb.agents.tools.call import Call, Data, Effect, Tool, schema_of, tool
from opnb.agents.tools.perceive_tool import Finders
from opnb.agents.tools.repeat_detection import allow_for_delay
from opnb.agents.tools.results import ToolSpec
from opnb.agents.tools.screen_scale import Lens
from opnb.agents.tools.world_state import World
from opnb.core.errors import BadArgument, BadFile, Blocked, Error, Stopped, UnknownLabel, suggest
from opnb.core.events import Acted, Event, RunStarted, StepEnded, WatcherFired
from opnb.core.frame import Frame
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro, Strict, folded
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.run import Run

WALL_CLOCK = 240
"""For how long one call plays a macro that sets no limit. MCP clients give up on a call soon after."""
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
class Play:
    """A run, with what is needed to report on it and to resume it."""

    macro: Macro
    trusted: bool = False
    ops: list[Data] = field(default_factory=list)
    run: Run | None = None
    woken_by: str = ""
    """The watcher that made the run yield."""


@dataclass
class _Witness:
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
        """A macro that only waits for something is not in vain while the screen is alive."""
        moved, failure = self.moved or differs(self.before, after), run.failure and run.failure.kind
        if run.status in ("stopped", "interrupted") or (run.ok and not self.acted):
            return None
        if not (moved and run.stage.budgets.steps):
            return "none"
        if failure in ("verify", "target", "error"):
            return "doubtful"
        return "seen" if self.acted else None


def written(call: Call, arguments: Data) -> Macro:
    """The macro that an agent's `game_macro` arguments describe, in frame pixels."""
    if "ops" not in arguments:
        raise InvalidMacro("ops: This list is required.")
    return confined(call, with_root(call.lens.node(Macro.from_data(arguments).root)))


def _game_macro(call: Call, arguments: Data) -> Data:
    try:
        macro = written(call, arguments)
    except InvalidMacro as error:
        return _not_begun(call, Macro(), stop_reasons.refusal(error, [])[0])
    except (BadFile, Blocked) as error:
        return _not_begun(call, Macro(), f"error: {error}")
    except BadArgument as error:
        return _not_begun(call, Macro(), f"invalid_macro: {error}")
    return play(call, Play(macro, ops=arguments["ops"]))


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
    plays = call.box.unfinished
    if not plays:
        raise BadArgument("No macro is waiting to be resumed. Run one.")
    if given.run and given.run not in plays:
        raise BadArgument(f"The run {given.run!r} cannot be resumed. {suggest(given.run, plays)}")
    return play(call, plays[given.run or list(plays)[-1]])


def play(call: Call, playing: Play) -> Data:
    """Start or resume a macro, wait for its end, and report as Operator does."""
    began, witness = time.monotonic(), _Witness(call, call.surface.frame())
    unsubscribe = call.bot.events.subscribe(witness)
    try:
        with call.box.guard.trusted() if playing.trusted else nullcontext():
            run = _run_to_end(call, playing)
    except InvalidMacro as error:
        reason, op = stop_reasons.refusal(error, playing.ops)
        missing = isinstance(error, UnknownLabel) and ".target: " in error.problems[0]
        if missing and folded(op.get("op")) == "click_target":
            index = op.get("index", 0)
            data = _not_begun(
                call, playing.macro, lambda seen: stop_reasons.unknown_target(op["label"], index, seen)
            )
            return data | {"detail": reason}
        return _not_begun(call, playing.macro, reason)
    finally:
        unsubscribe()
    elapsed, plays = time.monotonic() - began, call.box.unfinished
    world = _world(call, playing.macro)
    reason_given = stop_reasons.stopped_reason(run, playing.ops, world.counts, witness.watcher)
    data = _report(call, world, reason_given, run.stage.budgets.steps, elapsed)
    call.effect = witness.effect(run, world.frame)
    allow_for_delay(call, witness.before, world.frame, None)
    plays.pop(run.id, None)
    if not run.ok:
        plays[run.id] = playing
        playing.woken_by = witness.watcher if run.status == "yielded" else ""
        for old in list(plays)[:-_RESUMABLE]:
            del plays[old]
        data |= {"run": run.id, "detail": _detail(run, reason_given or "", call.lens)}
        if isinstance(stop_reasons.cause(run), Blocked):
            data["error"] = reason_given
        elif reason_given != "stopped":
            call.show(world.frame)
    return data


def _run_to_end(call: Call, playing: Play) -> Run:
    call.cancel.check()
    call.plays = True
    with call.cancel.scope():
        if playing.run:
            run = playing.run.resume()
        else:
            seconds = WALL_CLOCK if playing.macro.root.max_seconds is None else None
            run = call.bot.prepare(playing.macro, seconds=seconds)
            # The watcher that woke the agent would otherwise cut short the very macro that deals with it.
            woken_by = {each.woken_by for each in call.box.unfinished.values()}
            told = {
                each for each in call.bot.watchers if each.name in woken_by and each.watch.then == "yield"
            }
            run.stage.lookout.excused = told
            run.launch(background=True, check=True)
    call.run = playing.run = run
    with suppress(Stopped):
        run.wait(check=False)
    return run


def _detail(run: Run, reason: str, lens: Lens) -> str:
    if reason.startswith("watch:"):
        return "Deal with what the watcher saw, then call resume_macro."
    if failure := run.failure:
        caution = " Do not aim by these points: they are not scaled." * (lens.size != lens.frame_size)
        return f"{failure.step}: expected {failure.expected}; saw {failure.saw.rstrip('.')}.{caution}"
    return run.reason


def _world(call: Call, macro: Macro) -> World:
    frame = call.bot.surface.frame()
    try:
        return World.seen(frame, entries_of(call, macro, frame.scale))
    except Error:
        # The engine has reported the finder or map that it could not use.
        return World.seen(frame, entries_of(call, Macro(), frame.scale))


def _not_begun(call: Call, macro: Macro, reason: str | Callable[[dict[str, int]], str]) -> Data:
    call.effect, world = "none", _world(call, macro)
    reason = reason if isinstance(reason, str) else reason(world.counts)
    return _report(call, world, reason, 0, 0) | {"error": reason}


def _report(call: Call, world: World, reason: str | None, steps: int, seconds: float) -> Data:
    return {
        "done": reason is None,
        "steps_executed": steps,
        "stopped_reason": reason,
        "world_state": world.to_data(call.lens),
        "counts": world.counts,
        "elapsed_s": round(seconds, 2),
    }
