"""Telling whether the process that began a run still lives.

Each holds a lock on a file of its own, which the system lets go however the process ends. Unlike a process
id and its start time, that is not confused by a container, a reboot or a change of the clock.
"""

import os
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from opnb.history.database import data_folder, private_folder

_held: dict[tuple[Path, int], BaseFileLock] = {}


def this_process() -> str:
    """Call it inside `writing()`, so that no other process clears the file away before it is locked."""
    folder = data_folder() / "processes"
    key = folder, os.getpid()
    if key not in _held:
        for path in private_folder("processes").iterdir():
            if not is_alive(path.name):
                path.unlink(missing_ok=True)
        _held[key] = lock = FileLock(folder / uuid.uuid4().hex, thread_local=False)
        lock.acquire()
    return Path(_held[key].lock_file).name


def is_alive(process: str) -> bool:
    path = data_folder() / "processes" / Path(process).name
    if not path.is_file():
        return False
    if any(Path(lock.lock_file) == path for lock in list(_held.values())):
        return True
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
