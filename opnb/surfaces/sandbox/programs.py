"""Running programs in one bubblewrap, so that they share a home, a /tmp and a list of processes.

A small shell inside starts each program when asked. Requests and output travel through named pipes
in a folder that the sandbox sees read-only, so nothing inside can swap a pipe for a link.
"""

import os
import selectors
import shlex
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.files import PathLike
from opnb.core.process import Supervised
from opnb.core.signal import Signal

Command: TypeAlias = PathLike | Sequence[PathLike]

OUTPUT_KEPT = 65_536

_KILLED = 137
# A shell starts background jobs with SIGINT ignored, which `env` undoes.
_LAUNCHER = """
start() {
    setsid env --default-signal sh "$0/$1.sh" </dev/null >"$0/$1.stdout" 2>"$0/$1.stderr" &
    echo "pid $!"
    wait $!
    echo "exit $?"
}
while read -r verb number; do
    case $verb in
        start) start "$number" >"$0/$number.status" & ;;
        end) kill -TERM "-$number" || kill -TERM "$number" ;;
    esac
done <"$0/requests"
"""


def parse_command(command: Command) -> list[str]:
    """A string is split as a shell would split it, but no shell reads it."""
    try:
        if isinstance(command, str):
            words = shlex.split(command)
        else:
            words = [os.fspath(word) for word in ([command] if isinstance(command, os.PathLike) else command)]
    except (TypeError, ValueError) as error:
        raise BadArgument(f"A command is a string or a list of strings, not {command!r} ({error}).") from None
    if not words or not words[0] or any("\0" in word for word in words):
        raise BadArgument(f"{command!r} names no program. Try, for example, 'xterm'.")
    return words


class Program:
    """A program that was started in a sandbox. The last 64 kB of each of its outputs is kept."""

    def __init__(self, command: list[str], request: Callable[[str], None]) -> None:
        self.command = command
        self.returncode: int | None = None
        """None while it runs. 128 plus a signal's number means that the signal ended it."""
        self._request = request
        self._output = {"stdout": b"", "stderr": b"", "status": b""}
        self._pid: int | None = None
        self._started, self._ended = threading.Event(), threading.Event()

    @property
    def stdout(self) -> str:
        return self._output["stdout"].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._output["stderr"].decode(errors="replace")

    def wait(self, timeout: float | None = None) -> int:
        """Wait for the program to end, and return its exit status."""
        self._ended.wait(timeout)
        if self.returncode is None:
            raise SurfaceError(
                f"{self.command[0]} is still running after {timeout} s. Wait again, or terminate it."
            )
        return self.returncode

    def terminate(self) -> None:
        """Send SIGTERM to the program and its process group."""
        self._started.wait()
        if self.returncode is None:
            self._request(f"end {self._pid}")

    def ending(self) -> str:
        """How it ended, for a person."""
        said = self.stderr.strip()[-2000:]
        return f"{self.command[0]} ended with status {self.returncode}." + (
            f" It said:\n{said}" if said else ""
        )

    def _receive(self, stream: str, data: bytes) -> int | None:
        """Keep some output. Returns the exit status once that has come."""
        self._output[stream] = (self._output[stream] + data)[-OUTPUT_KEPT:]
        match self._output["status"].split():
            case [b"pid", pid] if pid.isdigit():
                self._pid = int(pid)
                self._started.set()
            case [*_, b"exit", status] if status.isdigit():
                return int(status)
        return None

    def _end(self, status: int) -> None:
        self.returncode = status
        self._started.set()
        self._ended.set()

    def __repr__(self) -> str:
        state = "running" if self.returncode is None else f"ended with status {self.returncode}"
        return f"<Program {self.command[0]!r} {state}>"


class Launcher:
    """`folder` is seen inside as `inside`; `start_inside` starts a command within the sandbox."""

    def __init__(self, folder: Path, inside: str, start_inside: Callable[[list[str]], Supervised]) -> None:
        self.ended: Signal[Program] = Signal()
        self.running = True
        self._folder = folder
        self._programs: list[Program] = []
        self._lock = threading.Lock()
        self._requests = _pipe(folder / "requests", os.O_RDWR)
        try:
            self.process = start_inside(["/bin/sh", "-c", _LAUNCHER, inside])
        except BaseException:
            os.close(self._requests)
            raise
        self._selector = selectors.DefaultSelector()
        self._selector.register(self.process.stdout, selectors.EVENT_READ)
        self._reader = threading.Thread(target=self._read, name="opnb-sandbox", daemon=True)
        self._reader.start()

    def start(self, command: list[str]) -> Program:
        program = Program(command, self._request)
        with self._lock:
            if not self.running:
                program._end(_KILLED)
                return program
            number = len(self._programs)
            (self._folder / f"{number}.sh").write_bytes(os.fsencode(f"exec {shlex.join(command)}\n"))
            self._programs.append(program)
            for stream in program._output:
                pipe = _pipe(self._folder / f"{number}.{stream}", os.O_RDONLY)
                self._selector.register(pipe, selectors.EVENT_READ, (program, stream))
        self._request(f"start {number}")
        return program

    def close(self) -> None:
        self.process.end()
        if threading.current_thread() is not self._reader:
            self._reader.join()
        self.process.close()

    def _request(self, line: str) -> None:
        with self._lock:
            if self.running:
                os.write(self._requests, f"{line}\n".encode())

    def _read(self) -> None:
        try:
            while True:
                # Statuses come last, because reading one can close its program's other pipes.
                ready = [key for key, _ in self._selector.select()]
                for key in sorted(ready, key=lambda key: not key.data or key.data[1] == "status"):
                    if key.data:
                        self._receive(key.fd, *key.data)
                    elif not os.read(key.fd, OUTPUT_KEPT):
                        return
        finally:
            self._finish()

    def _receive(self, pipe: int, program: Program, stream: str) -> None:
        try:
            data = os.read(pipe, OUTPUT_KEPT)
        except BlockingIOError:
            return
        if not data:
            with self._lock:
                self._selector.unregister(pipe)
                os.close(pipe)
            return
        status = program._receive(stream, data)
        if status is not None and program.returncode is None and stream == "status":
            with self._lock:
                keys = [
                    key for key in self._selector.get_map().values() if key.data and key.data[0] is program
                ]
            # Its last output may still be in the other pipes.
            for key in keys:
                if key.fd != pipe:
                    self._receive(key.fd, *key.data)
            program._end(status)
            self.ended.emit(program)

    def _finish(self) -> None:
        with self._lock:
            self.running = False
            os.close(self._requests)
            for key in self._selector.get_map().values():
                if key.data:
                    os.close(key.fd)
            self._selector.close()
        for program in self._programs:
            if program.returncode is None:
                program._end(_KILLED)


def _pipe(path: Path, mode: int) -> int:
    os.mkfifo(path, 0o600)
    return os.open(path, mode | os.O_NONBLOCK)
