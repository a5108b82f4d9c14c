"""Child processes that end with this process, however it ends, and leave nothing of their own behind.

Each command runs under a supervisor: this file, run as a script. That is a process of its own because one
that was killed, or is stuck in native code, cannot clean up. It imports nothing of opnb, to start quickly.
"""

import ctypes
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

_GRACE = 3.0
"""How long a process has between being asked to end and being killed."""
_POLL = 0.02
_PARENT_POLL = 0.1
_STDERR_KEPT = 2000
_CANNOT_RUN = 126
_PR_SET_CHILD_SUBREAPER = 36
# From winnt.h.
_JOB_PROCESS_IDS, _JOB_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 3, 9, 0x2000
_MAX_JOB_MEMBERS = 4096


class Supervised:
    """A running command. When it ends, so does all that it started, and `folder` is removed.

    With no command, it only looks after `folder`. `keep_folder` leaves that to be read until `close`.
    `graceful=False` kills the command without asking it first. `clear_environment` gives it only a default
    PATH. Other options are those of `subprocess.Popen`.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        folder: Path | None = None,
        keep_folder: bool = False,
        graceful: bool = True,
        clear_environment: bool = False,
        **options: Any,
    ) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        settings = json.dumps([os.getpid(), str(folder or ""), keep_folder, graceful, clear_environment])
        self._supervisor: subprocess.Popen[bytes] = subprocess.Popen(
            [sys.executable, "-P", __file__, settings, *command],
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": self._log, **options},
            # A kernel interrupt goes to the whole process group, and must end only the cell.
            start_new_session=True,
            # On Windows, Ctrl+C and closing the terminal reach all that share its console.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._folder, self._ended = folder, False
        self._killed: list[psutil.Process] = []
        self.pid = self._supervisor.pid
        """The supervisor's process id. The command is its child."""
        self.stdin: Any = self._supervisor.stdin
        self.stdout: Any = self._supervisor.stdout

    @property
    def returncode(self) -> int | None:
        """None while it runs. 128 plus a signal's number means that the signal ended it."""
        status = self._supervisor.poll()
        return status and _as_shell_status(status)

    @property
    def running(self) -> bool:
        return self.returncode is None

    @property
    def stderr(self) -> str:
        """The last of what the command wrote to its standard error."""
        if self._log.closed:
            return ""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _STDERR_KEPT))
        return self._log.read().decode(errors="replace").strip()

    def wait(self, timeout: float | None = None) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(timeout)
        return self.returncode

    def terminate(self) -> None:
        """Ask for the end, from any thread, without waiting for it."""
        status = self._supervisor.poll()
        # A supervisor that was killed has left its processes behind, and on Windows it is about to be.
        if not self._ended and (status is None if sys.platform == "win32" else (status or 0) < 0):
            self._killed = _family(self.pid)
            _each(self._killed, psutil.Process.kill)
        self._supervisor.terminate()

    def end(self) -> None:
        """End the command and wait for that. Its output can still be read."""
        self.terminate()
        if self.wait(3 * _GRACE) is None:
            _each(_family(self.pid), psutil.Process.kill)
            self._supervisor.kill()
            self.wait()
        _await_exit(self._killed)
        self._ended = True

    def close(self) -> None:
        self.end()
        for file in filter(None, (self.stdin, self.stdout, self._log)):
            with suppress(OSError):
                file.close()
        if self._folder:
            _remove(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _supervise(
    command: list[str], owner_id: int, folder: str, keep_folder: bool, graceful: bool, clear_environment: bool
) -> int:
    over, statuses = threading.Event(), []
    # A handler that set the event itself could deadlock with the wait that it interrupts.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=over.set).start())
    if sys.platform == "linux":
        # Orphans become this process's children, so even a daemon is found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    family = _enter_job() if sys.platform == "win32" else lambda: _family(os.getpid())

    def note_exit(child: "subprocess.Popen[bytes]") -> None:
        statuses.append(_reap_until(child))
        over.set()

    owner = None
    try:
        owner = psutil.Process(owner_id)
        if command:
            environment = {"PATH": os.defpath} if clear_environment else None
            child = subprocess.Popen(command, env=environment, close_fds=False)
            threading.Thread(target=note_exit, args=[child], daemon=True).start()
        # The parent-death signal would not do: it fires when the starting *thread* ends.
        while _is_alive(owner) and not over.wait(_PARENT_POLL):
            pass
        if command and not graceful and not statuses:
            child.kill()
    except (OSError, psutil.Error) as error:
        print(error, file=sys.stderr)
        statuses.append(_CANNOT_RUN)
    status = _as_shell_status(statuses[0]) if statuses else 0
    _end_family(family)
    orphaned = not (owner and _is_alive(owner))
    if folder and (orphaned or not keep_folder):
        if orphaned:
            # A program that the owner gave the folder to, such as Chromium, writes to it as it ends.
            _await_exit(_users_of(folder))
        os.chdir(Path(folder).parent)
        _remove(Path(folder))
    return status


def _enter_job() -> Callable[[], list[psutil.Process]]:
    """Windows has no process groups. A job holds all that this process starts, and ends it all with it.

    Returns a function that lists the other members.
    """
    if sys.platform != "win32":
        raise NotImplementedError
    kernel32 = ctypes.WinDLL("kernel32")
    kernel32.CreateJobObjectW.restype = kernel32.GetCurrentProcess.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
    # JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64-bit Windows, with only its flags set.
    limits = struct.pack("=16xI124x", _KILL_ON_JOB_CLOSE)
    if not (
        kernel32.SetInformationJobObject(job, _JOB_EXTENDED_LIMITS, limits, len(limits))
        and kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))
    ):
        raise ctypes.WinError()

    def members() -> list[psutil.Process]:
        listed = ctypes.create_string_buffer(8 + 8 * _MAX_JOB_MEMBERS)
        kernel32.QueryInformationJobObject(job, _JOB_PROCESS_IDS, listed, len(listed), None)
        (count,), found = struct.unpack_from("=4xI", listed), []
        for pid in set(struct.unpack_from(f"={count}Q", listed, 8)) - {os.getpid()}:
            with suppress(psutil.Error):
                found.append(psutil.Process(pid))
        return found

    return members


def _remove(folder: Path) -> None:
    """Windows keeps a file until the last process that had it open has quite gone."""
    deadline = time.monotonic() + (_GRACE if sys.platform == "win32" else 0)
    shutil.rmtree(folder, ignore_errors=True)
    while time.monotonic() < deadline and folder.exists():
        time.sleep(_POLL)
        shutil.rmtree(folder, ignore_errors=True)


def _reap_until(child: "subprocess.Popen[bytes]") -> int:
    """The child's status. Adopted orphans are collected meanwhile, or they would pile up as zombies."""
    while sys.platform == "linux" and (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)):
        if ended.si_pid == child.pid:
            break
        os.waitpid(ended.si_pid, 0)
    return child.wait()


def _end_family(living: Callable[[], list[psutil.Process]]) -> None:
    # The second and third rounds also find what was started meanwhile. One that may not be killed is left.
    for end in psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill:
        if not (family := living()):
            return
        _each(family, end)
        _await_exit(family)


def _family(leader: int) -> list[psutil.Process]:
    """The living descendants of a supervisor. Those whose parent has died stay in its process group."""
    found: set[psutil.Process] = set()
    for pid in [leader] if sys.platform == "win32" else psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid == leader or os.getpgid(pid) == leader:
                member = psutil.Process(pid)
                found |= {member, *member.children(recursive=True)}
    return [process for process in found if process.pid != leader and _is_alive(process)]


def _users_of(folder: str) -> list[psutil.Process]:
    others = (process for process in psutil.process_iter(["cmdline"]) if process.pid != os.getpid())
    return [process for process in others if folder in " ".join(process.info["cmdline"] or ())]


def _each(processes: Iterable[psutil.Process], action: Callable[[psutil.Process], object]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            action(process)


def _await_exit(processes: list[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(_POLL)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _as_shell_status(status: int) -> int:
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_supervise(sys.argv[2:], *json.loads(sys.argv[1])))
