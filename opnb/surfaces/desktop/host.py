"""What Desktop needs of an operating system, and choosing the one that it runs on."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.native import Devices, Frames

WAYLAND = (
    "This is a Wayland session, where frames would be black and input would be dropped. Log in with an "
    'X11 session ("GNOME on Xorg", "Plasma (X11)"), or use opnb.Sandbox or opnb.Browser, which work here.'
)


class HostWindow(Protocol):
    @property
    def box(self) -> Box: ...

    @property
    def focused(self) -> bool: ...

    def focus(self) -> None: ...


class AreaFrames(Frames, Protocol):
    region: Box
    scale: float


class StopButton(Protocol):
    def show(self, box: Box, stopped: bool) -> None:
        """Put the button here, above everything else. It is called many times a second."""

    def hotkey_down(self) -> bool: ...


class Host(Protocol):
    @property
    def frames(self) -> AreaFrames: ...

    @property
    def devices(self) -> Devices: ...

    def monitors(self) -> list[Monitor]: ...

    def windows(self) -> list[tuple[str, HostWindow]]: ...

    def frame_size(self, area: Box) -> tuple[int, int]: ...

    def pointer(self) -> tuple[float, float]: ...

    def stop_button(self, stop: Callable[[str], None]) -> StopButton:
        """Make the button and listen for the hotkey. Both call `stop` with a reason."""


def check_desktop() -> None:
    """Raise an error that names the fix if the real desktop cannot work here. It captures nothing."""
    if sys.platform == "darwin":
        from opnb.surfaces.desktop.macos import check_permissions

        check_permissions()
    elif sys.platform != "win32":
        if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
            raise SurfaceError(WAYLAND)
        if not os.environ.get("DISPLAY"):
            raise SurfaceError(
                "There is no desktop here: DISPLAY is not set. Start Jupyter from a graphical session, "
                "or use opnb.Sandbox or opnb.Browser."
            )
        from opnb.surfaces.desktop.x11 import connect

        connect(os.environ["DISPLAY"]).close()


def open_host(display: str, cleanup: ExitStack) -> Host:
    if sys.platform == "darwin":
        from opnb.surfaces.desktop.macos import MacHost

        return MacHost(cleanup)
    if sys.platform == "win32":
        from opnb.surfaces.desktop.win32 import WindowsHost

        return WindowsHost(cleanup)
    from opnb.surfaces.desktop.x11 import XHost

    return XHost(display, cleanup)
