"""A CLI that prints JSON lines, and that ends with this process, however that ends."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

_KEEPER = Path(__file__).with_name("keeper.py")
_STDERR_TAIL = 1500


class Process:
    """Runs `command` in `folder`, which is removed afterwards, with `prompt` as its standard input."""

    def __init__(
        self, command: Sequence[str], prompt: str, folder: Path, environment: Mapping[str, str]
    ) -> None:
        (folder / "prompt").write_bytes(prompt.encode())
        self._closing = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", _KEEPER, "prompt", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=folder,
            env=environment,
            # A kernel interrupt goes to the whole process group.
            start_new_session=True,
        )

    def events(self) -> Iterator[dict[str, Any]]:
        """Until every process has ended. Other lines are skipped."""
        for line in self._keeper.stdout or ():
            try:
                event = json.loads(line)
            except ValueError:
                continue
            if isinstance(event, dict):
                yield event

    def end(self) -> None:
        """Ask for the end, from any thread."""
        assert self._keeper.stdin
        with self._closing, suppress(OSError):
            if self._keeper.stdin.closed:
                return
            if (self._keeper.poll() or 0) < 0:
                # The keeper itself was killed, and has left its group behind.
                os.killpg(self._keeper.pid, signal.SIGKILL)
            os.write(self._keeper.stdin.fileno(), b".")

    def outcome(self) -> tuple[int, str]:
        """The exit status, and the last of the standard error."""
        status = self._keeper.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _STDERR_TAIL))
        return status, self._log.read().decode(errors="replace").strip()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        with self._closing, self._log, self._keeper:
            pass
