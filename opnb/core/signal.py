"""Telling subscribers, or a waiting thread, that something happened."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.05

_log = logging.getLogger("opnb")


class Signal(Generic[T]):
    """Calls each subscriber on the emitting thread, so a subscriber must be quick.

    One that raises is logged and skipped: a broken listener must not break input or STOP.
    """

    def __init__(self) -> None:
        self._subscribers: dict[object, Callable[[T], object]] = {}

    def subscribe(self, subscriber: Callable[[T], object]) -> Callable[[], object]:
        """Returns the function that unsubscribes."""
        key = object()
        self._subscribers[key] = subscriber
        return lambda: self._subscribers.pop(key, None)

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscribers)

    def emit(self, value: T) -> None:
        for subscriber in self._subscribers.copy().values():
            try:
                subscriber(value)
            except Exception:
                _log.exception("The subscriber %r failed", subscriber)


class Flag:
    """A threading.Event for the user's thread. A KeyboardInterrupt at a bad instant would break an Event."""

    def __init__(self) -> None:
        self._is_set = False
        self._was_set: Signal[None] = Signal()

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        self._was_set.emit(None)

    def clear(self) -> None:
        self._is_set = False

    def wait(self, timeout: float | None = None) -> bool:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        wakeups: SimpleQueue[None] = SimpleQueue()
        unsubscribe = self._was_set.subscribe(wakeups.put)
        try:
            while not self._is_set and (left := deadline - time.monotonic()) > 0:
                # Short waits, since on Windows Ctrl+C does not end a long one.
                with suppress(Empty):
                    wakeups.get(timeout=min(left, POLL_SECONDS))
        finally:
            unsubscribe()
        return self._is_set
