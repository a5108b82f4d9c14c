"""The program of a worker process, which runs one case after another.

Its scratch folder holds `payload`, and for each case `case`, `began` and `outcome`. Its input carries two
commands, a line each: `go` runs the case, and `halt` asks for the outcome of one that has run out of time.
"""

import faulthandler
import inspect
import io
import linecache
import os
import pickle
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from opnb.core import secrets
from opnb.core.files import SWEEP_SCRATCH
from opnb.core.frame import Frame
from opnb.core.stop import panic
from opnb.surfaces.surface import Surface, about_to_close, open_surfaces
from opnb.sweep import case_result
from opnb.sweep.outcome import CaseResult, Outcome, log_tail
from opnb.sweep.serialize import JobPayload


class WorkerMain:
    def __init__(self) -> None:
        self._scratch = Path(os.environ[SWEEP_SCRATCH])
        self._payload: JobPayload = pickle.loads((self._scratch / "payload").read_bytes())
        self._cases: SimpleQueue[bool] = SimpleQueue()
        self._last_frame: Frame | None = None
        self._answering = threading.Lock()

    def serve(self) -> None:
        # A job that reads its input must find the end of it, and not the commands.
        commands = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        faulthandler.enable()
        sys.stdout, sys.stderr = (
            _MaskedOutput(io.FileIO(n, "w", closefd=False), "utf-8", "replace", write_through=True)
            for n in (1, 2)
        )
        self._unpack()
        about_to_close.subscribe(self._keep_frame)
        threading.Thread(target=self._listen, args=[commands], name="opnb-commands", daemon=True).start()
        while self._cases.get():
            outcome = self._run()
            with self._answering:
                self._answer(outcome)

    def _unpack(self) -> None:
        for name, data in self._payload.files.items():
            (self._scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self._scratch / name).write_bytes(data)
        sys.path += [entry for entry in self._payload.path if entry not in sys.path]
        sys.path.append(str(self._scratch / "modules"))
        secrets.prompted.update(self._payload.prompted)
        for name, lines in self._payload.sources.items():
            linecache.cache[name] = 0, None, lines, name

    def _listen(self, commands: int) -> None:
        # Unbuffered, as a child that the job forks would otherwise inherit a held lock.
        for command in os.fdopen(commands, "rb", buffering=0):
            if command.strip() == b"go":
                self._cases.put(True)
            else:
                self._halt()
        self._cases.put(False)

    def _run(self) -> Outcome:
        self._last_frame = None
        panic.clear()
        shutil.rmtree(self._scratch / "saves", ignore_errors=True)
        (self._scratch / "saves").mkdir(exist_ok=True)
        try:
            os.chdir(self._payload.folder if Path(self._payload.folder).is_dir() else self._scratch)
            # Each case has a copy of the job to itself, so that none sees what another did to a map.
            job, case = pickle.loads(self._payload.job), pickle.loads((self._scratch / "case").read_bytes())
            (self._scratch / "began").touch()
            value = job(case)
            if inspect.iscoroutine(value):
                import asyncio

                value = asyncio.run(value)
            # A run that was started in the background is the case, so the case lasts as long.
            if case_result.is_run(value) and not getattr(value, "done", True):
                value.wait(check=False)
            self._close_surfaces()
            return case_result.returned(value, self._last_frame)
        except BaseException as error:
            from_the_job = error.__traceback__ and error.__traceback__.tb_next
            _log(traceback.format_exception(type(error), error, from_the_job))
            self._close_surfaces()
            return case_result.raised(error, self._last_frame)

    def _halt(self) -> None:
        # The lock is kept, so that a job which ends just now does not replace this answer.
        self._answering.acquire()
        stack = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        own = max((n for n, frame in enumerate(stack) if frame.filename == __file__), default=-1)
        _log(["When its time ran out, the job was here:\n", *traceback.format_list(stack[own + 1 :])])
        for surface in open_surfaces()[-1:]:
            self._keep_frame(surface)
        self._answer(case_result.outcome("timeout", "", CaseResult(frame=self._last_frame)))

    def _keep_frame(self, surface: Surface) -> None:
        self._last_frame = case_result.last_frame(surface) or self._last_frame

    def _close_surfaces(self) -> None:
        for surface in open_surfaces():
            with suppress(Exception):
                surface.close()

    def _answer(self, outcome: Outcome) -> None:
        # Only this process knows the secrets that the job fetched.
        outcome = replace(outcome, log=log_tail(self._scratch))
        (self._scratch / "draft").write_bytes(pickle.dumps(outcome))
        (self._scratch / "draft").replace(self._scratch / "outcome")


class _MaskedOutput(io.TextIOWrapper):
    """If this process crashes, its log is read by one that may not know the job's secrets."""

    def write(self, text: str) -> int:
        super().write(secrets.redact(text))
        return len(text)


def _log(lines: list[str]) -> None:
    os.write(2, secrets.redact("".join(lines)).encode(errors="replace"))
