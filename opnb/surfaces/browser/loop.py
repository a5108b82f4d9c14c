"""The private event loop that Playwright runs on, so that callers need none and keep their own."""

import asyncio
import concurrent.futures
import logging
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias, TypeVar

from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import Error, SurfaceError
from opnb.core.loops import new_loop

T = TypeVar("T")
Check: TypeAlias = Callable[[], object]
"""Called during a wait, which it ends by raising."""

CHECK_INTERVAL = 0.02
_THREAD_NAME = "opnb-browser"

_log = logging.getLogger("opnb")
_start_lock = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_background: set[asyncio.Task[Any]] = set()


def submit(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Start `work` on the loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(work, _loop())


def run(work: Coroutine[Any, Any, T], check: Check = lambda: None) -> T:
    """Wait for `work` from another thread. An interrupt, or an error from `check`, cancels it."""
    future = submit(work)
    try:
        return wait(future, check)
    finally:
        future.cancel()


def wait(future: concurrent.futures.Future[T], check: Check = lambda: None) -> T:
    """Wait for submitted work, which carries on whatever ends the wait."""
    if on_loop():
        raise SurfaceError(
            "A browser's event subscriber cannot wait for the browser. Make this call from another thread."
        )
    while not concurrent.futures.wait([future], CHECK_INTERVAL).done:
        check()
    return future.result()


def on_loop() -> bool:
    return threading.current_thread().name == _THREAD_NAME


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start `work` from the loop itself. Errors from a page that has gone are ignored."""
    task = asyncio.get_running_loop().create_task(work)
    _background.add(task)
    task.add_done_callback(_reap)
    return task


def _reap(task: asyncio.Task[Any]) -> None:
    _background.discard(task)
    error = None if task.cancelled() else task.exception()
    if error and not isinstance(error, PlaywrightError | Error):
        _log.error("A browser task failed", exc_info=error)


def _loop() -> asyncio.AbstractEventLoop:
    # A forked child inherits the loop but not its thread, so each process has its own.
    with _start_lock:
        if os.getpid() not in _loops:
            loop = new_loop()
            threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
            _loops[os.getpid()] = loop
        return _loops[os.getpid()]
