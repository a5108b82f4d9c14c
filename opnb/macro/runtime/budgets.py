"""The limits that end a run which would otherwise go on for ever."""

import time

import cv2

from opnb.core.budget import Budget, checked_limit
from opnb.core.frame import Frame
from opnb.macro.model.steps import Group
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.frame_cache import NOISE, changed_mask

MAX_STEPS = 10_000_000
MAX_SECONDS = 24 * 3600.0
MAX_IDLE = 20
IDLE_SECONDS = 5.0
"""A slow program gets this long to answer, however quickly the actions come."""
_CARET_WIDTH = 3


class Budgets(Budget):
    """A macro's budget, which fails the step that goes over it."""

    def __init__(
        self, steps: float = MAX_STEPS, seconds: float = MAX_SECONDS, idle: int | None = MAX_IDLE
    ) -> None:
        super().__init__(steps, seconds)
        checked_limit("max_idle", idle)
        self.max_idle = idle

    @classmethod
    def of(cls, root: Group, steps: int | None, seconds: float | None, idle: int | None) -> "Budgets":
        """What the caller gives, or else the macro, or else the defaults."""
        most_steps = next(each for each in (steps, root.max_steps, MAX_STEPS) if each is not None)
        most_seconds = next(each for each in (seconds, root.max_seconds, MAX_SECONDS) if each is not None)
        return cls(most_steps, most_seconds, idle)

    def charge_step(self) -> None:
        if self.out_of_steps:
            expected = f"to finish within {self.max_steps:,.0f} steps"
            raise StepError(Failure("steps", expected, "the step budget ran out", _advice("max_steps")))
        self.steps += 1

    def check_clock(self) -> None:
        if self.seconds_left <= 0:
            raise self.out_of_time()

    def out_of_time(self) -> StepError:
        expected = f"to finish within {self.max_seconds:g} s"
        return StepError(Failure("seconds", expected, "the time budget ran out", _advice("max_seconds")))


def _advice(option: str) -> str:
    return f"Raise {option}=, or call bot.last_run.resume() for as much again."


class IdleDetector:
    """Counts the actions in a row that left the screen as it was."""

    def __init__(self) -> None:
        self._first: Frame | None = None
        self._since = 0.0
        self._actions = 0

    def reset(self) -> None:
        self._first = None

    def before_action(self, frame: Frame, limit: int | None) -> None:
        if limit is None:
            return
        if self._first is None or differs(self._first, frame):
            self._first, self._since, self._actions = frame, time.monotonic(), 0
        elif self._actions >= limit and time.monotonic() - self._since >= IDLE_SECONDS:
            before, self._first = self._first, None
            saw = f"it stayed the same through the last {self._actions} actions"
            advice = "Compare the frames in bot.last_run.failure. If they are right, pass max_idle=None."
            raise StepError(Failure("no_effect", "the screen to answer", saw, advice, before=before))
        self._actions += 1


def differs(before: Frame, after: Frame) -> bool:
    """Whether two frames differ by more than a blinking caret."""
    if before is after:
        return False
    if before.size != after.size:
        return True
    # Rows are compared in bands, so a busy screen is told from a still one after a fraction of the work.
    left, right = after.size[0], 0
    for top in range(0, after.size[1], 64):
        old, new = before.pixels[top : top + 64], after.pixels[top : top + 64]
        if cv2.norm(old, new, cv2.NORM_INF) > NOISE:
            x, _, width, _ = cv2.boundingRect(changed_mask(old, new).view("uint8"))
            left, right = min(left, x), max(right, x + width)
            if right - left > _CARET_WIDTH * after.scale:
                return True
    return False
