"""The steps and running time that one run may use."""

import math
import threading
import time
from collections.abc import Callable
from numbers import Real

from opnb.core.errors import BadArgument


class Budget:
    """A limit of None is no limit. Time counts only while the clock runs, so a pause costs nothing."""

    def __init__(self, max_steps: float | None = None, max_seconds: float | None = None) -> None:
        self.max_steps = checked_limit("max_steps", max_steps)
        self.max_seconds = checked_limit("max_seconds", max_seconds)
        self.steps = 0
        self._renewed_at = 0.0
        # The time up to the clock's last start, and when that was: one value, so any thread may read it.
        self._clock: tuple[float, float | None] = 0.0, None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        """The whole running time, across renewals."""
        earlier, since = self._clock
        return earlier + (0 if since is None else time.monotonic() - since)

    @property
    def seconds_left(self) -> float:
        return self._renewed_at + self.max_seconds - self.seconds

    @property
    def out_of_steps(self) -> bool:
        return self.steps >= self.max_steps

    def renew(self) -> None:
        """Allow as many steps and seconds again."""
        self.steps, self._renewed_at = 0, self.seconds

    def start_clock(self, on_timeout: Callable[[], object]) -> None:
        """`on_timeout` is called on another thread if the time runs out before `stop_clock`."""
        with self._lock:
            if self._clock[1] is not None:
                return
            self._clock = self.seconds, time.monotonic()
            if (left := self.seconds_left) < threading.TIMEOUT_MAX:
                self._timer = threading.Timer(left, on_timeout)
                self._timer.daemon = True
                self._timer.start()

    def stop_clock(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._clock, self._timer = (self.seconds, None), None


def checked_limit(name: str, value: float | None) -> float:
    if value is not None and not (isinstance(value, Real) and float(value) >= 0):
        raise BadArgument(f"{name} must be a number from 0 up, not {value!r}.")
    return math.inf if value is None else value
