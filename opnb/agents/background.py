"""What an agent's run and a task's share: waiting for an end that comes on another thread."""

import asyncio
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import Any, Self

from opnb.core.arguments import as_seconds
from opnb.core.errors import Error
from opnb.core.stop import check_enclosing
from opnb.core.text import preformatted

CHECK_SECONDS = 0.05


class BackgroundRun(ABC):
    def __init__(self) -> None:
        self.over = threading.Event()
        """Set once the last event has been emitted, and nothing of the run is left running."""

    @abstractmethod
    def cancel(self) -> None:
        """End it and release what it holds. Unlike STOP, this does not latch."""

    @abstractmethod
    def _raise_for_end(self, check: bool) -> None: ...

    @abstractmethod
    def _last_words(self) -> tuple[str, ...]: ...

    def wait(self, timeout: float | None = None, check: bool = True) -> Self:
        """Block until it ends, or for `timeout` seconds. Interrupting the wait ends the run.

        STOP raises Stopped. With `check`, a failure raises too.
        """
        patience = math.inf if timeout is None or timeout == math.inf else as_seconds("timeout", timeout)
        deadline = time.monotonic() + patience
        try:
            while not self.over.is_set() and (left := deadline - time.monotonic()) > 0:
                self.over.wait(min(left, CHECK_SECONDS))
                check_enclosing()
        except (KeyboardInterrupt, Error):
            self.cancel()
            self.over.wait()
            raise
        if self.over.is_set():
            self._raise_for_end(check)
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        try:
            while not self.over.is_set():
                yield from asyncio.sleep(CHECK_SECONDS).__await__()
                check_enclosing()
        except (asyncio.CancelledError, KeyboardInterrupt, Error):
            self.cancel()
            raise
        return self.wait()

    def _repr_html_(self) -> str:
        return "".join(map(preformatted, dict.fromkeys(filter(None, [repr(self), *self._last_words()]))))
