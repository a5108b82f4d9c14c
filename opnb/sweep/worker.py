"""Starting and controlling worker processes. `worker_main.py` is their program, and gives the protocol."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from opnb.core.files import SWEEP_SCRATCH
from opnb.core.loops import poll
from opnb.core.process import Supervised
from opnb.core.secrets import redact
from opnb.sweep.outcome import Outcome, log_tail

_PROGRAM = """
import sys
sys.path[:], sys.argv[1:] = sys.argv[1:], []
from opnb.sweep.worker_main import WorkerMain
WorkerMain().serve()
"""
_POLL = 0.01
_START_TIMEOUT = 120.0
_HALT_TIMEOUT = 8.0
_EXIT_TIMEOUT = 3.0


class Worker:
    """Runs cases one at a time. Its process starts when needed, and again after a crash or a timeout."""

    def __init__(self, payload: bytes, timeout: float, cancelled: Callable[[], bool]) -> None:
        self._payload, self._timeout, self._cancelled = payload, timeout, cancelled
        self._process: Supervised | None = None
        self._cleanup = ExitStack()

    def run(self, case: bytes) -> Outcome:
        try:
            outcome = self._run(case)
        except OSError as error:
            outcome = Outcome("crashed", f"Its worker could not be run: {error}")
        if outcome.status not in ("done", "failed"):
            self._kill()
        return outcome

    def close(self) -> None:
        """An idle worker may exit by itself, which flushes the files that its jobs left open."""
        if self._process:
            self._process.stdin.close()
            self._process.wait(_EXIT_TIMEOUT)
        self._kill()

    def _run(self, case: bytes) -> Outcome:
        if self._process is None or self._process.returncode is not None:
            self._kill()
            self._process = self._start()
        process, began, answer = self._process, self._scratch / "began", self._scratch / "outcome"
        for stale in began, answer:
            stale.unlink(missing_ok=True)
        (self._scratch / "case").write_bytes(case)
        os.truncate(self._scratch / "log", 0)
        _command(process, b"go\n")
        # The limit is for the job, so it does not count starting Python and importing what the job uses.
        self._wait(process, max(self._timeout, _START_TIMEOUT), began, answer)
        start = time.monotonic()
        if began.exists():
            self._wait(process, self._timeout, answer)
        seconds = time.monotonic() - start
        code = process.returncode
        if answer.exists():
            outcome = pickle.loads(answer.read_bytes())
        elif self._cancelled():
            outcome = Outcome("stopped", "The sweep was ended while this case ran.")
        elif code is not None:
            outcome = Outcome("crashed", f"Its worker died ({_ending(code)}).")
        else:
            _command(process, b"halt\n")
            self._wait(process, _HALT_TIMEOUT, answer)
            last = pickle.loads(answer.read_bytes()) if answer.exists() else Outcome("timeout")
            reason = f"It timed out after {self._timeout:g} s. If it is only slow, raise timeout=."
            outcome = replace(last, status="timeout", reason=reason)
        return replace(outcome, seconds=seconds, log=redact(outcome.log) or log_tail(self._scratch))

    def _start(self) -> Supervised:
        self._scratch = Path(tempfile.mkdtemp(prefix="opnb-sweep-"))
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)
        (self._scratch / "payload").write_bytes(self._payload)
        path = [str(Path(entry).absolute()) for entry in sys.path]
        with (self._scratch / "log").open("ab") as log:
            process = Supervised(
                [sys.executable, "-u", "-c", _PROGRAM, *path],
                folder=self._scratch,
                keep_folder=True,
                # Its input must end at once, whatever the job does with SIGTERM.
                graceful=False,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {SWEEP_SCRATCH: str(self._scratch), "PYTHONIOENCODING": "utf-8"},
            )
        return self._cleanup.enter_context(process)

    def _wait(self, process: Supervised, seconds: float, *files: Path) -> None:
        poll(lambda: any(map(Path.exists, files)) or not process.running or self._cancelled(), seconds, _POLL)

    def _kill(self) -> None:
        self._process = None
        self._cleanup.close()


def run_locally(
    workers: int,
    payload: bytes,
    cases: list[bytes],
    timeout: float,
    report: Callable[[int, Outcome], None],
    ending: threading.Event,
) -> None:
    """Returns when every case is reported or `ending` is set, and no process is left."""
    waiting = deque(enumerate(cases))

    def run_cases() -> None:
        with closing(Worker(payload, timeout, ending.is_set)) as worker, suppress(IndexError):
            while not ending.is_set():
                number, case = waiting.popleft()
                report(number, worker.run(case))

    with ThreadPoolExecutor(workers, "opnb-sweep") as threads:
        for each in [threads.submit(run_cases) for _ in range(min(workers, len(cases)))]:
            each.result()


def _command(process: Supervised, line: bytes) -> None:
    # The wait that follows finds out that it has died.
    with suppress(OSError):
        process.stdin.write(line)


def _ending(code: int) -> str:
    with suppress(ValueError):
        return signal.Signals(code - 128).name
    return f"exit code {code}"
