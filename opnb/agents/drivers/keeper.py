"""A script that runs one command, and leaves none of its processes behind.

    python keeper.py PROMPT_FILE COMMAND...

It ends the command on a byte from, or the end of, its standard input, and when its parent dies. Then it
removes its working folder. It imports nothing of opnb, so that it starts quickly.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_PATIENCE = 2.0
_CHECK_INTERVAL = 0.05


def main(prompt: Path, command: list[str]) -> int:
    folder, parent, over = Path.cwd(), os.getppid(), threading.Event()
    if sys.platform == "linux":
        # Orphans become this process's children, so even a daemon is found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: over.set())

    def listen() -> None:
        os.read(0, 1)
        over.set()

    threading.Thread(target=listen, daemon=True).start()
    try:
        with prompt.open("rb") as given:
            child = subprocess.Popen(command, stdin=given)
        # A fork of the parent would hold standard input open, so the parent is watched too.
        while child.poll() is None and os.getppid() == parent and not over.is_set():
            time.sleep(_CHECK_INTERVAL)
        status = child.poll() or 0
    except OSError as error:
        print(error, file=sys.stderr)
        status = 126
    finally:
        _end_descendants()
        os.chdir(folder.parent)
        shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _end_descendants() -> None:
    gently = True
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.terminate() if gently else process.kill()
        psutil.wait_procs(left, timeout=_PATIENCE)
        gently = False


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
