"""A bounded memory of what pictures said, shared by all threads."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sized
from typing import Generic, TypeVar

import numpy as np

from opnb.core.frame import Pixels

Value = TypeVar("Value", bound=Sized)


class Memo(Generic[Value]):
    """Keeps the results of a pure function of pixels, up to `capacity` items in all. It keeps no pixels."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held = 0
        self._results: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, pixels: Pixels, settings: Hashable, compute: Callable[[], Value]) -> Value:
        key = (hashlib.sha256(np.ascontiguousarray(pixels).data).digest(), pixels.shape, settings)
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        result = compute()
        with self._lock:
            if key not in self._results:
                self._results[key] = result
                self._held += 1 + len(result)
            while self._held > self._capacity:
                self._held -= 1 + len(self._results.popitem(last=False)[1])
        return result

    def clear(self) -> None:
        with self._lock:
            self._results.clear()
            self._held = 0

    def __len__(self) -> int:
        return self._held
