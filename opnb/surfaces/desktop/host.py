"""What Desktop needs of an operating system."""

from collections.abc import Callable
from typing import Protocol

from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.native import Devices, FrameSource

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


class AreaFrames(FrameSource, Protocol):
    region: Box
    scale: float


class StopButton(Protocol):
    @property
    def margins(self) -> tuple[int, int]:
        """How much of the main monitor's top and bottom is under bars that would cover the button."""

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
