"""A private X server whose screen is memory that this process shares."""

import ctypes
import mmap
import os
import secrets
import selectors
import shutil
import socket
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np

from opnb.core.errors import BadArgument, NotInstalled, SurfaceError
from opnb.core.files import is_disk_full
from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.core.process import Supervised
from opnb.surfaces.bgrx import to_rgb
from opnb.surfaces.x11.connection import COOKIE_SCHEME, Connection

MAX_SIDE = 8192
DISPLAY_NUMBERS = range(1000, 20_000)
SOCKETS = Path("/tmp/.X11-unix")

_START_TIMEOUT = 60.0
_MFD_CLOEXEC = 1
_LOCAL, _WILD = 256, 65535


class Xvfb:
    """An X server on a free display that admits only those who hold its cookie.

    It ends with this process, even on SIGKILL, and `folder` goes with it. Give `environment` to a
    program to show it here. Programs in another IPC namespace need `shared_images=False`: the server
    would look their shared-memory ids up among the host's.
    """

    def __init__(self, size: tuple[int, int] = (1280, 720), *, shared_images: bool = True) -> None:
        self.size = _checked(size)
        program = require("Xvfb", "xvfb")
        self._cookie = secrets.token_bytes(16)
        with using_scratch(), ExitStack() as cleanup:
            memory = _anonymous_file()
            cleanup.callback(os.close, memory)
            options = [] if shared_images else ["-extension", "MIT-SHM"]
            while not self._start(cleanup, program, options, memory):
                pass
            self._screen = _map_screen(memory)
            self._cleanup = cleanup.pop_all()

    @property
    def environment(self) -> dict[str, str]:
        return {"DISPLAY": self.display, "XAUTHORITY": str(self.authority)}

    @property
    def running(self) -> bool:
        return self.process.running

    def authority_for(self, hostname: str) -> bytes:
        """An Xauthority file for any display number. python-xlib ignores the entry for any host."""
        fields = (hostname.encode(), b"", COOKIE_SCHEME, self._cookie)
        entry = b"".join(struct.pack(">H", len(field)) + field for field in fields)
        return b"".join(struct.pack(">H", family) + entry for family in (_LOCAL, _WILD))

    def connect(self) -> Connection:
        # Without "unix", python-xlib tries TCP when the socket has gone.
        return Connection(f"unix{self.display}", self._cookie, lambda: self.process.stderr)

    def read(self, connection: Connection, box: Box) -> Pixels:
        """The RGB pixels in `box`. Call it on the connection's thread."""
        # With the server grabbed, no program can draw while the pixels are copied.
        connection.call(lambda display: display.grab_server())
        try:
            connection.sync()
            return to_rgb(self._screen[box.slices])
        finally:
            connection.call(lambda display: display.ungrab_server())

    def close(self) -> None:
        self._cleanup.close()

    def _start(self, cleanup: ExitStack, program: str, options: list[str], memory: int) -> bool:
        """Try one display number. False means that another server took it first."""
        self.number = number = _unused_number()
        self.display, self.socket = f":{number}", SOCKETS / f"X{number}"
        self.folder = folder = Path(tempfile.mkdtemp(prefix="opnb-x11-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        self.authority = folder / "authority"
        self.authority.touch(0o600)
        self.authority.write_bytes(self.authority_for(socket.gethostname()))
        # Xvfb keeps its screen in a file of this name. A file on disk would be synced at every change.
        (folder / "Xvfb_screen0").symlink_to(f"/proc/self/fd/{memory}")
        width, height = self.size
        command = [
            *(program, self.display, "-screen", "0", f"{width}x{height}x24", "-dpi", "96"),
            *("-auth", str(self.authority), "-nolisten", "tcp", "-fbdir", str(folder), "-displayfd", "1"),
            *("-nocursor", "-noreset", "-s", "0", *options),
        ]
        self.process = Supervised(command, folder=folder, clear_environment=True, cwd="/", pass_fds=[memory])
        cleanup.callback(self.process.close)
        with selectors.DefaultSelector() as selector:
            selector.register(self.process.stdout, selectors.EVENT_READ)
            if selector.select(_START_TIMEOUT) and self.process.stdout.readline():
                cleanup.callback(self._end, self.socket.stat())
                return True
        if "server already running" in self.process.stderr:
            return False
        raise SurfaceError(f"Xvfb did not start. Run `opnb doctor`. It said:\n{self.process.stderr}")

    def _end(self, own_socket: os.stat_result) -> None:
        self.process.close()
        # A server that was killed leaves its socket behind.
        with suppress(OSError):
            if self.socket.stat().st_ctime_ns == own_socket.st_ctime_ns:
                self.socket.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Xvfb {self.display} {self.size[0]}x{self.size[1]} {'running' if self.running else 'ended'}>"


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


def _checked(size: tuple[int, int]) -> tuple[int, int]:
    match size:
        case (int(width), int(height)) if 0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE:
            return width, height
    raise BadArgument(f"size is (width, height), in whole pixels from 1 to {MAX_SIDE}, not {size!r}.")


def _unused_number() -> int:
    # Left to choose, Xvfb starts at :0 and can replace the socket of a real display.
    while True:
        number = secrets.choice(DISPLAY_NUMBERS)
        if not os.path.lexists(SOCKETS / f"X{number}") and not os.path.lexists(f"/tmp/.X{number}-lock"):
            return number


def _anonymous_file() -> int:
    # conda's Python is built for a C library too old to give it os.memfd_create.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"opnb-screen", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _map_screen(memory: int) -> Pixels:
    """The BGRX pixels of an XWD image, which follow its header and its colour table."""
    image = mmap.mmap(memory, 0, prot=mmap.PROT_READ)
    header = struct.unpack_from(">25I", image)
    header_size, width, height, stride, colors = (header[index] for index in (0, 4, 5, 12, 19))
    return np.ndarray((height, width, 4), np.uint8, image, header_size + 12 * colors, (stride, 4, 1))
