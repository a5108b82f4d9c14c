"""A program on its own X display, inside bubblewrap."""

import re
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from opnb.core.errors import BadArgument, Error, NotInstalled, SurfaceCrashed, SurfaceError
from opnb.core.events import Notice
from opnb.core.files import PathLike
from opnb.core.loops import poll
from opnb.core.process import Supervised
from opnb.surfaces import x11
from opnb.surfaces.native import NativeSurface
from opnb.surfaces.sandbox import bwrap_args, landlock
from opnb.surfaces.sandbox.programs import Command, Launcher, Program, parse_command
from opnb.surfaces.titles import by_title
from opnb.surfaces.user_namespaces import refusal

if TYPE_CHECKING:
    from opnb.surfaces.x11.windows import Window

_START_TIMEOUT = 30.0
_IDLE = 1.0
"""How long a program with no window must rest to be taken for one that opens none."""
_STILL = 0.15
_PAINT_TIMEOUT = 1.0
_POLL = 0.02
_NOT_FOUND = 127


class Sandbox(NativeSurface):
    """Runs `command`, a string or a list, on a private display, and waits for its window.

    The program sees the system's software, and of your files only the `share` folders, which it can
    change. It has no network unless `network` is true. It needs Linux.

    >>> Sandbox("xterm", share=["~/scores"])
    """

    kind = "sandbox"

    def __init__(
        self,
        command: Command,
        *,
        size: tuple[int, int] = (1280, 720),
        share: PathLike | Iterable[PathLike] = (),
        network: bool = False,
    ) -> None:
        if sys.platform != "linux":
            raise SurfaceError("Sandbox needs Linux. Use WSL 2 or a virtual machine, or else opnb.Desktop().")
        self.command = parse_command(command)
        self.share = bwrap_args.shared_folders(share)
        if not isinstance(network, bool):
            raise BadArgument(f"network is True or False, not {network!r}.")
        self.network = network
        self.programs: list[Program] = []
        """Every program that was started here, the first one first."""
        self._windowless: set[psutil.Process] = set()
        with x11.xvfb.using_scratch(), ExitStack() as cleanup:
            self._start(size, cleanup)
            self._cleanup = cleanup.pop_all()
        super().__init__()
        try:
            self.launch(self.command)
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> tuple[int, int]:
        return self._xvfb.size

    @property
    def environment(self) -> dict[str, str]:
        """`DISPLAY` and `XAUTHORITY`, with which a tool of your own, outside, can reach this display."""
        return self._xvfb.environment

    def to_data(self) -> dict[str, Any]:
        share = [str(folder) for folder in self.share]
        return {"command": self.command, "size": self.size, "share": share, "network": self.network}

    def launch(self, command: Command) -> Program:
        """Start another program here. Waits until it shows a window, ends, or comes to rest without one."""
        words = parse_command(command)
        known, running = set(self.windows), self._processes()
        with x11.xvfb.using_scratch():
            program = self._launcher.start(words)
        self.programs.append(program)
        self._await_start(program, known, running)
        return program

    @property
    def windows(self) -> list["Window"]:
        """The open windows, the oldest first."""
        self._check_alive()
        return x11.windows.list_windows(self._connection, self._expect_effect)

    def window(self, title: str, timeout: float = 5) -> "Window":
        """The window whose title is, or holds, `title`. Waits for it to open."""
        if not isinstance(title, str):
            raise BadArgument(f"A window is named by its title, not {title!r}. `windows` lists them.")
        deadline = time.monotonic() + timeout
        while True:
            self._check_open()
            try:
                return by_title(title, x11.windows.titled_windows(self.windows))
            except BadArgument:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_POLL)

    @property
    def clipboard(self) -> str:
        """The text on the sandbox's own clipboard. Set it, and a program can paste it."""
        # A copy that was just keyed in must have happened.
        self.frame()
        return self._clipboard.read()

    @clipboard.setter
    def clipboard(self, text: str) -> None:
        self._check_alive()
        self._clipboard.write(text)

    def _start(self, size: tuple[int, int], cleanup: ExitStack) -> None:
        bubblewrap = x11.xvfb.require("bwrap", "bubblewrap")
        x11.xvfb.require("openbox", "openbox")
        self._xvfb = cleanup.enter_context(x11.Xvfb(size, shared_images=False))
        self._connection = self._xvfb.connect()
        cleanup.callback(self._connection.close)
        self._screen = x11.ScreenCapture(self._xvfb)
        cleanup.callback(self._screen.close)
        self._input = x11.devices.XDevices(self._connection)
        self._clipboard = x11.clipboard.Clipboard(self._connection)

        folder = self._xvfb.folder / "sandbox"
        folder.mkdir()
        bwrap_args.write_system_files(folder, self._xvfb)
        bwrap = [bubblewrap, *bwrap_args.arguments(folder, self._xvfb, self.share, self.network)]

        def start_inside(command: list[str]) -> Supervised:
            start = partial(Supervised, [*bwrap, *command], clear_environment=True, cwd="/")
            return landlock.without_host_displays(start) if self.network else start()

        self._launcher = Launcher(folder, bwrap_args.RUN, start_inside)
        cleanup.callback(self._launcher.close)
        self._launcher.ended.subscribe(self._on_ended)
        self._start_manager(bubblewrap)

    def _start_manager(self, bubblewrap: str) -> None:
        config = f"{bwrap_args.RUN}/openbox.xml"
        command = ["openbox", "--sm-disable", "--config-file", config, "--startup", "echo ready"]
        manager = self._launcher.start(command)
        poll(lambda: manager.stdout or manager.returncode is not None, _START_TIMEOUT, _POLL)
        if not self._launcher.running:
            failure, said = (
                "The sandbox could not be isolated, so nothing was run.",
                self._launcher.process.stderr,
            )
            denied = re.search("namespace|not permitted|Permission denied", said)
            raise (denied and refusal(failure, Path(bubblewrap), "bwrap")) or SurfaceError(
                f"{failure} bubblewrap needs user namespaces and mounts, which a container may forbid. "
                f"It said:\n{said}"
            )
        if not manager.stdout or not x11.windows.await_manager(self._connection):
            raise SurfaceError(
                f"The window manager did not start. Run `opnb doctor`. It said:\n{manager.stderr}"
            )

    def _await_start(self, program: Program, known: set["Window"], running: set[psutil.Process]) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        busy_at, work = time.monotonic(), None
        while time.monotonic() < min(deadline, busy_at + _IDLE):
            if set(self.windows) - known:
                self._await_paint()
                return
            if status := program.returncode:
                raise self._failure(program)
            # A launcher may end at once and leave the real program starting.
            processes = self._processes() - running
            if status == 0 and not processes:
                return
            if work != (work := _work_done(processes)) or not work:
                busy_at = time.monotonic()
            time.sleep(_POLL)
        self._windowless |= self._processes() - running

    def _await_paint(self) -> None:
        x11.windows.await_manager(self._connection)
        self._input.await_program(_START_TIMEOUT)
        frame, deadline = self._screen.frame(), time.monotonic() + _PAINT_TIMEOUT
        while frame is not (frame := self._screen.wait_for_change(frame, _STILL)):
            if time.monotonic() > deadline:
                return

    def _processes(self) -> set[psutil.Process]:
        processes = set()
        with suppress(psutil.Error):
            for process in psutil.Process(self._launcher.process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if process.status() != psutil.STATUS_ZOMBIE:
                        processes.add(process)
        return processes

    def _failure(self, program: Program) -> Error:
        name = program.command[0]
        if program.returncode != _NOT_FOUND or f"exec: {name}: not found" not in program.stderr:
            return SurfaceCrashed(program.ending())
        if path := shutil.which(name):
            return NotInstalled(
                f"{name} is not found in the sandbox, which cannot see {path}. Give its full path, "
                "and add the folders that it needs to share=."
            )
        return NotInstalled(f"The program {name!r} is not found. Install it, or check the spelling.")

    def _on_ended(self, program: Program) -> None:
        if program in self.programs and not self.closed:
            self.events.emit(Notice(kind="crash" if program.returncode else "exit", text=program.ending()))

    def _check_alive(self) -> None:
        super()._check_open()
        if not self._connection.open or not self._xvfb.running:
            raise self._connection.gone()
        if not self._launcher.running:
            raise SurfaceCrashed(
                f"The sandbox was ended. Open a new one.\n{self._launcher.process.stderr}".strip()
            )

    def _check_open(self) -> None:
        self._check_alive()
        # A launcher can end and leave behind a window, or a process that has yet to open one.
        ended = [program.returncode is not None for program in self.programs]
        if ended and all(ended) and not self.windows and not self._windowless & self._processes():
            last = next((program for program in self.programs[::-1] if program.returncode), self.programs[0])
            raise SurfaceCrashed(
                f"Nothing runs in this sandbox any more; launch() a program. {last.ending()}"
            )

    def _frames(self) -> "x11.ScreenCapture":
        return self._screen

    def _devices(self) -> "x11.devices.XDevices":
        return self._input

    def _close(self) -> None:
        self._cleanup.close()

    def __repr__(self) -> str:
        network = " network" if self.network else ""
        state = "closed" if self.closed else "open"
        return f"<Sandbox {self.command[0]!r} {self.size[0]}x{self.size[1]}{network} {state}>"


def _work_done(processes: set[psutil.Process]) -> dict[int, float]:
    """A value that stays the same only while every process rests."""
    work = {}
    for process in processes:
        with suppress(psutil.Error):
            resting = process.status() == psutil.STATUS_SLEEPING
            work[process.pid] = sum(process.cpu_times()[:2]) if resting else time.monotonic()
    return work
