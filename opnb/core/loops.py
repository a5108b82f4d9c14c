"""The threads and event loops that opnb runs beside the user's."""

import asyncio
import os
import sys
import threading
import time
from _asyncio import Task
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

THREADS = min(4, os.cpu_count() or 1)
"""How many share one piece of heavy work."""
_WORKER = "opnb-work"


def new_loop() -> asyncio.AbstractEventLoop:
    """A loop that nest-asyncio cannot harm.

    It swaps in pure-Python tasks, which `asyncio.current_task` does not see from Python 3.14 on.
    """
    # Not the policy's loop: the one that Jupyter picks on Windows cannot start processes.
    if sys.platform == "win32":
        loop = asyncio.ProactorEventLoop()
    else:
        loop = asyncio.SelectorEventLoop()
    loop.set_task_factory(lambda loop, work, **options: Task(work, loop=loop, **options))
    return loop


def in_parallel(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Work starts on the first items while an iterator is still making the rest."""
    items = iter(items)
    taken = list(islice(items, 2))
    if len(taken) < 2:
        return list(map(work, taken))
    with ThreadPoolExecutor(THREADS, _WORKER) as pool:

        def start(item: Item) -> Callable[[], T]:
            try:
                return pool.submit(work, item).result
            except RuntimeError:
                # No thread starts while Python exits, which is when the history masks a script's last frames.
                return partial(work, item)

        return [result() for result in list(map(start, chain(taken, items)))]


def is_worker() -> bool:
    """Whether this thread is one of `in_parallel`'s, so that the other cores already have work."""
    return threading.current_thread().name.startswith(_WORKER)


def in_thread(work: Callable[[], T], name: str) -> Future[T]:
    """Run `work` on a daemon thread. An executor's thread would keep Python from exiting if it hung."""
    future: Future[T] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=attempt, name=name, daemon=True).start()
    return future


def poll(check: Callable[[], object], timeout: float, interval: float) -> bool:
    """Call `check` until it is true, at least once. False if it is still not true after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not check():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True
