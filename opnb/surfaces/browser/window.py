"""A private X screen that shows the page in Chromium's first window, and nothing else."""

import math
from contextlib import ExitStack
from typing import Any

from Xlib import X

from opnb.core.errors import SurfaceError
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.surfaces.browser.viewport import Viewport
from opnb.surfaces.x11 import ScreenCapture, Xvfb
from opnb.surfaces.x11.windows import shown_on_root

# An X screen cannot grow, so it starts with room for the window to.
_LEAST_SCREEN = (2560, 1600)


class PrivateWindow:
    def __init__(self, viewport: Viewport) -> None:
        width, height = map(max, _window_size(viewport), _LEAST_SCREEN)
        with ExitStack() as cleanup:
            self._server = cleanup.enter_context(Xvfb((width, height)))
            self._connection = self._server.connect()
            cleanup.callback(self._connection.close)
            self._capture = ScreenCapture(self._server)
            cleanup.callback(self._capture.close)
            self._connection.call(_hide_pointer)
            self._cleanup = cleanup.pop_all()
        self.environment = self._server.environment
        self.scratch = self._server.folder
        """A private folder that is removed with the screen, even after SIGKILL."""
        self._window: Any = None

    def fits(self, viewport: Viewport) -> bool:
        return all(side <= room for side, room in zip(_window_size(viewport), self._server.size, strict=True))

    def adopt(self) -> bool:
        """Move Chromium's window above its menus, tooltips and popups for good. False until it is shown."""

        def raise_for_good(display: Any) -> bool:
            root = display.screen().root
            self._window = next(iter(shown_on_root(display)), None)
            if self._window:
                # The server keeps the Composite extension's overlay window on top of all others.
                self._window.reparent(root.composite_get_overlay_window().overlay_window, 0, 0)
            return self._window is not None

        return self._connection.call(raise_for_good)

    def resize(self, viewport: Viewport) -> None:
        if self._window is None:
            raise SurfaceError("Chromium showed no window on its private screen. Pass capture='cdp'.")
        window, (width, height) = self._window, _window_size(viewport)
        self._connection.call(lambda _: window.configure(width=width, height=height))
        self._connection.sync()

    def sync(self) -> None:
        """Give the X server a turn, in which it takes in what Chromium has sent it."""
        self._connection.sync()

    def frame(self, size: tuple[int, int], scale: float) -> Frame:
        return self._capture_of(size, scale).frame()

    def wait_for_change(self, size: tuple[int, int], scale: float, after: Frame, timeout: float) -> Frame:
        return self._capture_of(size, scale).wait_for_change(after, timeout)

    def close(self) -> None:
        self._cleanup.close()

    def _capture_of(self, size: tuple[int, int], scale: float) -> ScreenCapture:
        self._capture.region, self._capture.scale = Box(0, 0, *size), scale
        return self._capture


def _hide_pointer(display: Any) -> None:
    """Keep X's own pointer from the page, which would see it hover, and jump when the page locks it."""
    screen = display.screen()
    screen.root.warp_pointer(screen.width_in_pixels - 1, screen.height_in_pixels - 1)
    screen.root.grab_pointer(False, 0, X.GrabModeAsync, X.GrabModeAsync, X.NONE, X.NONE, X.CurrentTime)


def _window_size(viewport: Viewport) -> tuple[int, int]:
    width, height = (math.ceil(side * viewport.scale) for side in viewport.size)
    return width, height
