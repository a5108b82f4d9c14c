"""Child processes that end when this process does, however it ends."""

import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from opnb.core.errors import NotInstalled, SurfaceError
from opnb.core.files import is_disk_full

_PATIENCE = 5.0
_LOG_TAIL = 4000

# The keeper's stdin is a pipe that only this process holds, so it reads the end of it even after
# SIGKILL. The parent-death signal would not do: it fires when the starting *thread* ends.
_KEEPER = """
folder=$1; shift
"$@" & child=$!
exec 3<&0 >&-
{ read -r _ <&3; kill $child; } & watcher=$!
wait $child; status=$?
kill $watcher 2>/dev/null; wait
[ -z "$folder" ] || rm -rf "$folder"
exit $status
"""

_running: "weakref.WeakSet[Tethered]" = weakref.WeakSet()


def require(program: str, package: str) -> str:
    """The path of a system program."""
    if path := shutil.which(program):
        return path
    raise NotInstalled(
        f"{program} is not installed. Run `opnb setup`, or install your system's {package} package."
    )


@contextmanager
def using_scratch() -> Iterator[None]:
    """Starting a program takes a few temporary files, for which a full disk has no room."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise SurfaceError(
            f"Nothing could be started, as {tempfile.gettempdir()} cannot be written ({error.strerror}). "
            "Free some space there, or set TMPDIR to another folder."
        ) from error


class Tethered:
    """A running command. `folder` is removed when it ends."""

    def __init__(
        self, command: Sequence[str], *, folder: Path | None = None, pass_fds: Sequence[int] = ()
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "opnb-keeper", str(folder or ""), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            pass_fds=pass_fds,
            env={"PATH": os.defpath},
            cwd="/",
            # A kernel interrupt goes to the whole process group.
            start_new_session=True,
        )
        assert self._keeper.stdin
        assert self._keeper.stdout
        self._lifeline, self.stdout = self._keeper.stdin, self._keeper.stdout
        _running.add(self)

    @property
    def pid(self) -> int:
        """The keeper's process id. The command is its child."""
        return self._keeper.pid

    @property
    def running(self) -> bool:
        return self._keeper.poll() is None

    @property
    def stderr(self) -> str:
        """The last of what the command wrote to its standard error."""
        if self._log.closed:
            return ""
        start = max(0, os.fstat(self._log.fileno()).st_size - _LOG_TAIL)
        return os.pread(self._log.fileno(), _LOG_TAIL, start).decode(errors="replace").strip()

    def end(self) -> None:
        """End the command, and leave its output to be read."""
        self._lifeline.close()
        try:
            self._keeper.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._keeper.wait()

    def close(self) -> None:
        self.end()
        self.stdout.close()
        self._log.close()


def _let_go_in_fork() -> None:
    for tethered in _running:
        tethered._lifeline.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_in_fork)
