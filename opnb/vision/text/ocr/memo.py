"""A bounded memory of what was worked out from pictures, shared by all threads."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from opnb.core.frame import Pixels

Value = TypeVar("Value")

_CAPACITY = 48_000_000
_lock = threading.Lock()
_results: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_CAPACITY, lambda entry: entry[1])


def key_of(pixels: Pixels, *settings: Hashable) -> Hashable:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest(), pixels.shape, settings


def recall(key: Hashable) -> Any:
    with _lock:
        return _results.get(key, (None, 0))[0]


def remembered(key: Hashable, size: int, compute: Callable[[], Value]) -> Value:
    """The result of a pure function, which takes about `size` bytes to keep. It must not be changed."""
    if (result := recall(key)) is None:
        result = compute()
        with _lock:
            _results[key] = result, min(1000 + size, _CAPACITY)
    return result


def forget_all() -> None:
    """Start cold again, as a measurement must."""
    with _lock:
        _results.clear()
