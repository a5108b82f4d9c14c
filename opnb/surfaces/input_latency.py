"""Telling a program that handles each event from one that polls, by how soon it answers a press.

One that polls must see a button up between two presses, or it takes them for one. Every program is taken to
poll until it has shown otherwise.
"""

import math
from collections import deque

from opnb.surfaces.surface import DISPLAY_FRAME, POLLED_PRESS

_QUICK = DISPLAY_FRAME / 2
_LEAST_PRESSES = 8
_REMEMBERED = 32
_GOLDEN_RATIO = 0.618


class InputLatency:
    def __init__(self, delay: float = 0) -> None:
        """`delay` is how long the surface itself takes to show any change."""
        self._delay = delay
        self._answers: deque[float] = deque(maxlen=_REMEMBERED)
        self._phase = 0.0

    @property
    def instant(self) -> bool:
        return self._mostly_within(_QUICK + self._delay)

    def note(self, seconds: float | None) -> None:
        """How long a press took to show, or None if it did not while it lasted."""
        if seconds is None and self._mostly_within(self._longest_brisk):
            self._answers.clear()
        self._answers.append(math.inf if seconds is None else seconds)

    def next_gap(self) -> float:
        """How long the button must stay up before a press whose effect is watched for."""
        if self.instant:
            return 0
        # The surface's own delay varies, and may hide a program that polls once in each display frame.
        if self._mostly_within(self._longest_brisk):
            return 1.1 * DISPLAY_FRAME
        # At a steady pace every press could land just before a poll, and look as quick as the last.
        self._phase = (self._phase + _GOLDEN_RATIO) % 1
        was_quick = bool(self._answers) and self._answers[-1] <= self._longest_brisk
        return POLLED_PRESS * (1 + self._phase * was_quick)

    @property
    def _longest_brisk(self) -> float:
        return _QUICK + 2 * self._delay

    def _mostly_within(self, seconds: float) -> bool:
        count = len(self._answers)
        return count >= _LEAST_PRESSES and sum(each <= seconds for each in self._answers) >= 0.8 * count
