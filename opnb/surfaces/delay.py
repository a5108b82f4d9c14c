"""How far a program has moved on between drawing a frame and getting the input that was aimed by it."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable

_REMEMBERED = 8
_ENOUGH = 4
_USUAL_DISPLAY = 0.008
"""Where it cannot be measured: half a frame, for a program that draws straight to the screen."""


class Delay:
    """The medians of recent measurements, in seconds."""

    def __init__(self) -> None:
        self._display: deque[float] = deque(maxlen=_REMEMBERED)
        self._presses: deque[float] = deque([0.002], maxlen=_REMEMBERED)
        self._measured_at = -math.inf

    @property
    def seconds(self) -> float:
        return (
            statistics.median(list(self._display) or [_USUAL_DISPLAY]) + statistics.median(self._presses) / 2
        )

    def note_press(self, seconds: float) -> None:
        """How long a press took to deliver and be acknowledged, of which the first half counts."""
        self._presses.append(seconds)

    def measure(self, sample: Callable[[], Iterable[float]], most_age: float) -> bool:
        """`sample` gives times from the program's drawing to a frame that shows it, if it can."""
        if time.monotonic() - self._measured_at < most_age:
            return False
        while (times := list(sample())) and len(self._display) + len(times) < _ENOUGH:
            self._display += times
        self._display += times
        self._measured_at = time.monotonic()
        return bool(times)
