"""Ending a worker with all that it started. As a script, it does that once the sweep's process has died.

It is a process of its own because a worker that is stuck in native code could not notice the death.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_PATIENCE = 5.0
_POLL = 0.02
_WATCH = 0.2


def end_family(worker: psutil.Process) -> None:
    """The worker is killed, so its input ends at once. What it opened gets a moment to clear up."""
    members = {worker, *_group(worker.pid)}
    family = set(members)
    _each(members, lambda member: family.update(member.children(recursive=True)))
    _each([worker], psutil.Process.kill)
    _each(members, psutil.Process.terminate)
    _outlast(family)
    _each(family, psutil.Process.kill)
    _outlast(family)


def _group(leader: int) -> list[psutil.Process]:
    """The children of a dead worker have another parent, but stay in its process group."""
    found = []
    for pid in psutil.pids() if sys.platform != "win32" else ():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == leader:
                found.append(psutil.Process(pid))
    return found


def _each(processes: Iterable[psutil.Process], action: Callable[[psutil.Process], object]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            action(process)


def _outlast(processes: set[psutil.Process]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(_POLL)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _watch(parent_id: int, worker_id: int, scratch: str) -> None:
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while _alive(parent):
                time.sleep(_WATCH)
        end_family(worker)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
