"""Telling a program that handles each event from one that polls, by how soon it answers a press.

One that polls must see a button up between two presses, or it takes them for one. Every program is taken to
poll until it has shown otherwise.
"""

from collections import deque

from opnb.surfaces.surface import DISPLAY_FRAME, POLLED_PRESS

_QUICK = DISPLAY_FRAME / 2
_LEAST_PRESSES = 8
_REMEMBERED = 32
_GOLDEN_RATIO = 0.618


class InputLatency:
    def __init__(self, delay: float = 0) -> None:
        """`delay` is how long the surface itself takes to show any change."""
        self._limit = _QUICK + delay
        self._quick: deque[bool] = deque(maxlen=_REMEMBERED)
        self._phase = 0.0

    @property
    def instant(self) -> bool:
        return len(self._quick) >= _LEAST_PRESSES and sum(self._quick) >= 0.8 * len(self._quick)

    def note(self, seconds: float | None) -> None:
        """How long a press took to show, or None if it did not while it lasted."""
        if seconds is None and self.instant:
            self._quick.clear()
        self._quick.append(seconds is not None and seconds <= self._limit)

    def next_gap(self) -> float:
        """How long the button must stay up before a press whose effect is watched for."""
        if self.instant:
            return 0
        # At a steady pace every press could land just before a poll, and look as quick as the last.
        self._phase = (self._phase + _GOLDEN_RATIO) % 1
        return POLLED_PRESS * (1 + self._phase * bool(self._quick and self._quick[-1]))
