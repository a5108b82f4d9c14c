"""A bounded memory of what was worked out from pictures, shared by all threads."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import numpy as np

from opnb.core.frame import Pixels

Value = TypeVar("Value")

_ENTRY_BYTES = 500


class Memo(Generic[Value]):
    """Keeps the results of a pure function of pixels, by their digest, and drops the least recently used.

    `size_of` estimates a result's bytes, of which it holds at most `capacity`. Results are read-only.
    """

    def __init__(self, capacity: int, size_of: Callable[[Value], int]) -> None:
        self._capacity = capacity
        self._size_of = size_of
        self._held = 0
        self._results: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()
        _MEMOS.add(self)

    def get(self, pixels: Pixels, settings: Hashable, compute: Callable[[], Value]) -> Value:
        key = _key(pixels, settings)
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key][0]
        result = compute()
        size = _ENTRY_BYTES + self._size_of(result)
        with self._lock:
            if key not in self._results and size <= self._capacity:
                self._results[key] = result, size
                self._held += size
            while self._held > self._capacity:
                self._held -= self._results.popitem(last=False)[1][1]
        return result

    def peek(self, pixels: Pixels, settings: Hashable) -> Value | None:
        with self._lock:
            return self._results.get(_key(pixels, settings), (None, 0))[0]

    def clear(self) -> None:
        with self._lock:
            self._results.clear()
            self._held = 0


_MEMOS: WeakSet[Memo[Any]] = WeakSet()


def _key(pixels: Pixels, settings: Hashable) -> Hashable:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest(), pixels.shape, settings


def forget_all() -> None:
    """Start cold again, as a measurement must."""
    for memo in _MEMOS:
        memo.clear()
