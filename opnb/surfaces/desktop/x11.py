"""The real desktop on X11."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import mss
from Xlib import Xatom

from opnb.core.errors import SurfaceError
from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.desktop.grab import grab
from opnb.surfaces.desktop.host import WAYLAND, HostWindow
from opnb.surfaces.desktop.x11_stop import XStopButton
from opnb.surfaces.x11.capture import ScreenCapture
from opnb.surfaces.x11.connection import Connection
from opnb.surfaces.x11.devices import XDevices
from opnb.surfaces.x11.windows import list_windows, titled_windows

_NEEDED = ("XTEST", "DAMAGE", "RANDR", "XFIXES", "XKEYBOARD")
_USUAL_DPI = 96


def connect(name: str) -> Connection:
    """Open the display, if it is one that opnb can see and drive."""
    # Without "unix", python-xlib tries TCP when a local socket has gone.
    connection = Connection(f"unix{name}" if name.startswith(":") else name)
    offered = connection.call(
        lambda display: {n for n in (*_NEEDED, "XWAYLAND") if display.query_extension(n)}
    )
    if offered == set(_NEEDED):
        return connection
    connection.close()
    if "XWAYLAND" in offered:
        raise SurfaceError(WAYLAND)
    missing = ", ".join(extension for extension in _NEEDED if extension not in offered)
    raise SurfaceError(f"The X server on {name} lacks {missing}. Turn it on there, or use opnb.Sandbox.")


class XHost:
    def __init__(self, name: str, cleanup: ExitStack) -> None:
        self._name = name
        self._cleanup = cleanup
        self._connection = self.connect()
        self._scale = self._connection.call(_text_scale)
        root = self._connection.call(_root)
        self.size = root.w, root.h
        try:
            self._screen = cleanup.enter_context(mss.MSS(display=name))
        except mss.ScreenShotError as error:
            raise SurfaceError(
                f"The X display {name} cannot be read ({error}). Run `opnb doctor`."
            ) from error
        self.frames = ScreenCapture(self)
        cleanup.callback(self.frames.close)
        self.devices = XDevices(self._connection)
        cleanup.callback(self.devices.restore_layout)

    def connect(self) -> Connection:
        connection = connect(self._name)
        self._cleanup.callback(connection.close)
        return connection

    def read(self, connection: Connection, box: Box) -> Pixels:
        # mss has its own connection, so ours must first have cleared the damage.
        connection.sync()
        return grab(self._screen, box)

    def monitors(self) -> list[Monitor]:
        def ask(display: Any) -> list[Monitor]:
            found = [
                Monitor(Box(m.x, m.y, m.width_in_pixels, m.height_in_pixels), bool(m.primary), self._scale)
                for m in display.screen().root.xrandr_get_monitors().monitors
            ]
            return found or [Monitor(_root(display), True, self._scale)]

        return self._connection.call(ask)

    def windows(self) -> list[tuple[str, HostWindow]]:
        return list(titled_windows(list_windows(self._connection)))

    def frame_size(self, area: Box) -> tuple[int, int]:
        return area.w, area.h

    def pointer(self) -> tuple[float, float]:
        now = self._connection.call(lambda display: display.screen().root.query_pointer())
        return now.root_x, now.root_y

    def stop_button(self, stop: Callable[[str], None]) -> XStopButton:
        return XStopButton(self.connect(), stop)


def _root(display: Any) -> Box:
    geometry = display.screen().root.get_geometry()
    return Box(0, 0, geometry.width, geometry.height)


def _text_scale(display: Any) -> float:
    """Desktops announce their scaling as the resolution at which to draw text."""
    resources = display.screen().root.get_full_property(Xatom.RESOURCE_MANAGER, Xatom.STRING)
    dpi = resources and re.search(rb"^Xft\.dpi:\s*([1-9]\d*(\.\d+)?)", resources.value, re.MULTILINE)
    return float(dpi[1]) / _USUAL_DPI if dpi else 1
