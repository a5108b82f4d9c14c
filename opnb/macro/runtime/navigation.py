"""Deciding, look by look, what `go_to` does next. The engine takes the steps that are chosen here."""

import math
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import NoReturn

from opnb.core.frame import Frame
from opnb.core.match import Match
from opnb.macro.model.conditions import any_of
from opnb.macro.model.scenes import UNKNOWN, SceneGraph
from opnb.macro.model.steps import Action, GoTo, Step
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.failure import FIX_THE_MAP, Failure, StepError
from opnb.macro.runtime.frame_cache import changed_pixels
from opnb.macro.runtime.run_context import Progress, RunContext

SETTLE_SECONDS = 0.2
"""A scene is believed once it has been seen twice, this far apart. One that is fading ignores input."""
ANSWER_SECONDS = 2.5
"""How long a step gets to have its effect, at its first try."""
MAX_TRIES = 5
"""How often one exit may fail to arrive, before it is no longer counted as a way."""
_LOADING_SHARE = 1 / 3
"""The share of the timeout for which an unknown screen after an exit is taken to be loading."""
_CUT_SHARE = 0.02
_VEIL_SHARE = 0.25
_LATE_LOOKS = 3
_RECOVERABLE = ("target", "verify", "wait", "expect", "repeat")
_PASSED_SHOWN = 12


@dataclass
class _Choice:
    """Steps that were chosen in the scene `start`. Only an exit has an `end`."""

    start: str
    end: str | None
    ended_at: float
    frame: Frame
    motion: int
    """How many pixels of `frame` were changing by themselves."""
    busy_at: float = -math.inf
    """When the screen last looked as if the program were working on it."""


class Navigator:
    """One `go_to` in progress. Its clock runs only while it looks, so a pause or a watcher uses no time."""

    def __init__(self, context: RunContext, step: GoTo) -> None:
        self._passed: list[str] = []
        self._context, self._goal, self._timeout = context, step.scene, step.timeout
        self._start_over()

    def _start_over(self) -> None:
        self._clock = self._new_scene_at = self._seen_at = self._entered_at = 0.0
        self._reached: set[str] = set()
        self._misses: Counter[tuple[str, str | None]] = Counter()
        self._claims: list[str] | None = None
        self._move: _Choice | None = None
        self._exit: _Choice | None = None
        """The exit whose outcome is still open. Popups, loading and unknown screens do not settle it."""
        self._obstacle: Failure | None = None

    @property
    def scenes(self) -> tuple[str, ...]:
        """Those that it has passed."""
        return tuple(name for name in self._passed if name != UNKNOWN)

    def next_steps(self, progress: Progress) -> tuple[str, tuple[Step, ...]]:
        """Wait until there is something to do. Gives the scene and its steps, which are none at the goal."""
        frames, began = self._context.frames, time.monotonic() - self._clock
        before: tuple[Frame, float] | None = None
        steps: tuple[Step, ...] | None = None
        late_looks = 0

        def decided(_: bool) -> bool:
            nonlocal before, steps, late_looks
            frame, looked_at = frames.look(), time.monotonic()
            overdue = looked_at - began - self._new_scene_at > self._timeout + ANSWER_SECONDS
            claims, progress.matches = self._recognise()
            self._clock = time.monotonic() - began
            if claims != self._claims or before is None:
                self._seen_at = self._seen_at if claims == self._claims else self._clock
                self._claims, before = claims, (frame, looked_at)
            elif looked_at - before[1] >= SETTLE_SECONDS and self._is_current(before[0], frame):
                self._note_motion(before[0], frame)
                before, steps = (frame, looked_at), self._choose(claims)
                if steps is None or steps:
                    self._check_time()
                return steps is not None
            # A scene that has just come gets a few more looks, but a screen that never settles does not.
            if (late_looks := late_looks + overdue) > _LATE_LOOKS:
                self._check_time()
            return False

        self._context.poll(decided, math.inf, progress)
        frames.invalidate()
        assert steps is not None
        return self._passed[-1], steps

    def recovers_from(self, failure: Failure) -> bool:
        """A step that cannot be done, as under a popup, calls for another look and not for giving up."""
        if failure.kind in _RECOVERABLE and self._move:
            self._obstacle = failure
            self._move.ended_at = -math.inf
            self._clock += ANSWER_SECONDS
            return True
        return False

    def has_left(self) -> bool:
        """Whether someone has taken the program to another scene, while the steps for one were cut short."""
        self._context.frames.look()
        claims, _ = self._recognise()
        if left := bool(claims and self._move and self._move.start not in claims):
            self._move = self._exit = None
        return left

    @property
    def _graph(self) -> SceneGraph:
        return self._context.frames.labels.scenes

    def _recognise(self) -> tuple[list[str], list[Match]]:
        evaluator = self._context.evaluator_from_now(any_of())
        return evaluator.scenes(), evaluator.seen

    def _is_current(self, earlier: Frame, frame: Frame) -> bool:
        """Reading takes time. Meanwhile the screen must not have changed much more than it does anyway."""
        frames = self._context.frames
        if not frames.surface.live or (now := frames.look()) is frame:
            return True
        usual = changed_pixels(frame.box, earlier, frame)
        return changed_pixels(now.box, frame, now) <= 2 * usual + _CUT_SHARE * now.box.area

    def _note_motion(self, earlier: Frame, frame: Frame) -> None:
        """A spinner that has started, or a veil, may lie over a scene that is on its way out."""
        self._frame = frame
        self._motion = changed_pixels(frame.box, earlier, frame) if differs(earlier, frame) else 0
        if (move := self._move) and move.end is not None:
            veiled = (
                changed_pixels(frame.box, move.frame, frame) > 2 * move.motion + _VEIL_SHARE * frame.box.area
            )
            if veiled or (self._motion and not move.motion):
                move.busy_at = self._clock

    def _choose(self, claims: list[str]) -> tuple[Step, ...] | None:
        """None means to wait."""
        graph = self._graph
        graph.require(self._goal)
        popups = [name for name in claims if graph.scenes[name].dismiss]
        if len(claims) > 1 and not popups:
            if self._clock - self._seen_at < ANSWER_SECONDS:
                return None
            saw = f"{' and '.join(map(repr, claims))} each claim the screen"
            self._give_up(saw, "Give each a condition that the others do not meet.")
        # Of several popups, only the one in front answers.
        here = min(claims, key=lambda name: self._misses[name, None], default=UNKNOWN)
        self._note(here)
        if claims == [self._goal]:
            return ()
        if self._is_awaiting(here):
            return None
        if here == UNKNOWN:
            return self._begin(here, None, graph.unknown) if graph.unknown else None
        self._settle_exit(here)
        route = graph.route(here, self._goal, self._cost)
        if route and not (popups and self._is_nearer_underneath(len(route) - self._misses[here, None])):
            return self._begin(here, route[1], graph.scenes[here].exits[route[1]])
        if popups:
            return self._begin(here, None, graph.scenes[here].dismiss)
        # A scene with no exits ends by itself, as a loading screen does.
        if graph.scenes[here].exits:
            if graph.route(here, self._goal):
                self._give_up(f"every way from {here!r} failed {MAX_TRIES} times", "Check those exits.")
            self._give_up(f"no exits lead there from {here!r}", "Add one to bot.scenes.")
        return None

    def _note(self, here: str) -> None:
        if self._passed[-1:] != [here]:
            self._passed.append(here)
            self._entered_at = self._clock
        if here != UNKNOWN and here not in self._reached:
            self._reached.add(here)
            self._new_scene_at = self._clock

    def _is_awaiting(self, here: str) -> bool:
        """Whether the screen may yet change by itself, so that input now would go to the wrong scene."""
        move, longest = self._move, self._timeout * _LOADING_SHARE
        if here == UNKNOWN and not (move and move.start == UNKNOWN and move.ended_at >= self._entered_at):
            patience = longest if self._exit else min(ANSWER_SECONDS, longest)
            return self._clock - self._seen_at < patience
        if move is None or move.start != here or self._entered_at > move.ended_at:
            return False
        tries = self._misses[move.start, move.end] + (move.end is not None)
        due = max(move.ended_at + ANSWER_SECONDS * math.sqrt(tries), move.busy_at + ANSWER_SECONDS)
        return self._clock < min(due, move.ended_at + longest)

    def _settle_exit(self, here: str) -> None:
        taken, self._exit = self._exit, None
        scene = self._graph.scenes[here]
        if taken is None:
            return
        if here == taken.end:
            self._obstacle = None
        elif here != taken.start and (scene.dismiss or not scene.exits):
            self._exit = taken
        else:
            self._misses[taken.start, taken.end] += 1

    def _is_nearer_underneath(self, length: int) -> bool:
        """Whether dismissing a popup is no longer a way than its own exits, whose route has `length`."""
        graph, context = self._graph, self._context
        under = graph.claims(lambda when: context.evaluator_from_now(when).holds(), popups=False)
        return len(under) == 1 and 0 < len(graph.route(under[0], self._goal, self._cost)) < length

    def _cost(self, start: str, end: str) -> float:
        misses = self._misses[start, end]
        return 1 + 0.9 * misses if misses < MAX_TRIES else math.inf

    def _begin(self, here: str, end: str | None, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        self._move = _Choice(here, end, self._clock, self._frame, self._motion)
        if end is None:
            self._misses[here, None] += 1
        else:
            self._exit = self._move
        first = steps[0]
        if isinstance(first, Action) and first.targets() and "timeout" not in first.model_fields_set:
            # Its target is part of the scene. If a popup hides it, another look is better than a long wait.
            within = first.timeout if first.within is None and first.verify is not None else first.within
            first = type(first).of(**first.given() | {"timeout": ANSWER_SECONDS, "within": within})
        return first, *steps[1:]

    def _check_time(self) -> None:
        if self._clock - self._new_scene_at <= self._timeout:
            return
        waited = f"no new scene for {self._timeout:g} s"
        if not self._claims:
            hint = "Add a scene for this screen" + ", or set bot.scenes.unknown" * (not self._graph.unknown)
            self._give_up(f"{waited}, and none is recognised", f"{hint}. If it is loading, raise timeout=.")
        self._give_up(f"{waited}, and it is in {self._claims[0]!r}", "Check its exits, or raise timeout=.")

    def _give_up(self, saw: str, advice: str) -> NoReturn:
        shown = ["…"] * (len(self._passed) > _PASSED_SHOWN) + self._passed[-_PASSED_SHOWN:]
        failure = Failure("scene", f"to reach the scene {self._goal!r}", saw, advice)
        lines = [saw, f"it passed {' → '.join(shown)}"] if shown else [saw]
        if obstacle := self._obstacle:
            lines.append(f"an exit expected {obstacle.expected}, and saw {obstacle.saw}")
            failure = replace(failure, near_misses=obstacle.near_misses, advice=f"{advice} {FIX_THE_MAP}")
        self._start_over()
        raise StepError(replace(failure, saw="\n".join(lines), scenes=self.scenes))
