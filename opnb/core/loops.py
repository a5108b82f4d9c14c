"""The event loops that opnb runs on threads of its own."""

import asyncio
import sys
from _asyncio import Task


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
