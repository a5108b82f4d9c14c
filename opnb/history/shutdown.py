"""Ends the runs and writes their history before Python or its kernel exits."""

import atexit
import sys
import time
from functools import cache

from opnb.core.run import unfinished_runs
from opnb.history.writer import writer

_REASON = "Python or its kernel was shut down."
# Jupyter sends SIGTERM 2.5 s after it has asked a kernel to shut down.
_TIMEOUT = 1.5


@cache
def save_at_exit() -> None:
    atexit.register(_end_runs)
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        # A kernel kills its browsers well before Python exits, and a run would take that for a crash.
        shell.observe(lambda change: _end_runs() if change.new else None, "exit_now")


def _end_runs() -> None:
    runs, deadline = unfinished_runs(), time.monotonic() + _TIMEOUT
    for run in runs:
        run.cancel(_REASON)
    for run in runs:
        run.over.wait(max(deadline - time.monotonic(), 0))
    writer.interrupt_running(_REASON)
    writer.flush()
