"""Watchers: conditions that are tested before every step and on every frame of a wait."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from opnb.core.errors import Error, SurfaceError
from opnb.macro.model.conditions import Condition, is_relative
from opnb.macro.model.steps import Watch
from opnb.macro.runtime.evaluator import Evaluator
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.run_control import ENDINGS, Suspended

MAX_HANDLINGS_IN_A_ROW = 10


@dataclass(eq=False, repr=False)
class Watcher:
    """What `Controller.watch` returns. `fired` counts the times that it has."""

    watch: Watch
    callback: Callable[[Any], object] | None = None
    """It is called with the Run."""
    on_remove: "Callable[[Watcher], object] | None" = None
    once: bool = False
    fired: int = 0

    @property
    def name(self) -> str:
        return self.watch.name or repr(self.watch.condition)

    @property
    def place(self) -> str:
        return f"watch[{self.name!r}]"

    def remove(self) -> None:
        if self.on_remove:
            self.on_remove(self)

    def __repr__(self) -> str:
        does = "calls Python" if self.callback else "handles" if self.watch.steps else f"{self.watch.then}s"
        return f"<Watcher {self.name!r} {does} fired={self.fired}>"


class WatcherTriggered(Error):
    """Leaves the step in progress, to come back to it once the watcher is dealt with."""

    def __init__(self, watcher: Watcher, evaluator: Evaluator) -> None:
        super().__init__()
        self.watcher = watcher
        self.evaluator = evaluator


@dataclass
class _WatcherState:
    evaluator: Evaluator
    in_a_row: int = 0


class WatcherSet:
    """Tests a run's watchers, and counts how often in a row each has fired."""

    def __init__(self, evaluator_from_now: Callable[[Condition], Evaluator]) -> None:
        self._evaluator_from_now = evaluator_from_now
        self._states: dict[Watcher, _WatcherState] = {}
        self.excused: set[Watcher] = set()
        """These do not fire until their condition has once been false."""

    def forget(self) -> None:
        self._states.clear()

    def check(self, watchers: Iterable[Watcher]) -> None:
        """Raise Diverted for the first watcher that fires on the current frame."""
        for watcher in watchers:
            if watcher not in self._states:
                self._states[watcher] = _WatcherState(self._evaluator_from_now(watcher.watch.condition))
            state = self._states[watcher]
            if not _holds(watcher, state.evaluator):
                state.in_a_row = 0
                self.excused.discard(watcher)
                continue
            if watcher in self.excused:
                continue
            evaluator, condition = state.evaluator, watcher.watch.condition
            if any(map(is_relative, condition.leaves)):
                state.evaluator = self._evaluator_from_now(condition)
            else:
                state.in_a_row += 1
            if watcher.callback and state.in_a_row > 1:
                continue
            if watcher.watch.steps and state.in_a_row > MAX_HANDLINGS_IN_A_ROW:
                state.in_a_row = 0
                expected = f"the handler of {watcher.name!r} to make its condition false"
                saw = f"it still holds after {MAX_HANDLINGS_IN_A_ROW} tries"
                raise StepError(Failure("watcher", expected, saw, matches=tuple(evaluator.seen)))
            raise WatcherTriggered(watcher, evaluator)

    def drop(self, watcher: Watcher) -> None:
        self._states.pop(watcher, None)

    def cleared(self, watcher: Watcher) -> None:
        if state := self._states.get(watcher):
            state.in_a_row = 0


def _holds(watcher: Watcher, evaluator: Evaluator) -> bool:
    try:
        return evaluator.holds(thorough=False)
    except (*ENDINGS, Suspended, StepError, SurfaceError):
        raise
    except Exception as error:
        expected = f"to test the watcher {watcher.name!r}"
        advice = "A run does not go on unwatched. Fix or remove the watcher, then call bot.last_run.resume()."
        raise StepError(Failure("watcher", expected, f"{type(error).__name__}: {error}", advice)) from error
