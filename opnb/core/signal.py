"""Telling subscribers that something happened."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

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
