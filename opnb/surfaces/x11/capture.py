"""Frames of an X screen, copied only when the server reports that something was drawn."""

import threading
import time
from typing import Any, Protocol

from Xlib.ext import damage

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.surfaces.x11.connection import Connection


class PixelSource(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    def connect(self) -> Connection: ...

    def read(self, connection: Connection, box: Box) -> Pixels: ...


class ScreenCapture:
    """Reads `region` of a screen, by default all of it. `region` and `scale` may be set at any time.

    >>> capture = ScreenCapture(Xvfb((800, 600)))
    >>> capture.wait_for_change(capture.frame(), timeout=1)
    """

    def __init__(self, screen: PixelSource, region: Box | None = None, scale: float = 1) -> None:
        self.region = region or Box(0, 0, *screen.size)
        self.scale = scale
        self.drawn_at = 0.0
        """When drawing was last reported, by `time.monotonic`."""
        self._screen = screen
        self._frame: Frame | None = None
        self._view: tuple[Box, float] | None = None
        self._dirty = True
        self._changed = threading.Condition()
        self._connection = screen.connect()
        self._connection.events.subscribe(self._on_event)
        self._connection.ended.subscribe(lambda _: self._mark_dirty())
        self._damage = self._connection.call(_watch_root)

    def frame(self) -> Frame:
        """The screen now. While its pixels stay the same, so does the object."""
        return self._connection.call(self._refresh)

    def wait_for_change(self, after: Frame, timeout: float) -> Frame:
        """The newest frame as soon as it differs from `after`; `after` itself if none does in time."""
        deadline = time.monotonic() + timeout
        while True:
            frame = self.frame() if self._stale() or self._frame is None else self._frame
            if not frame.same_pixels(after) or frame.scale != after.scale:
                return frame
            if not self._wait_for_drawing(frame, deadline - time.monotonic()):
                return after

    def note_next_drawing(self) -> None:
        """Make the next drawing set `drawn_at`, even if no frame is read before it."""

        def rearm(display: Any) -> None:
            display.damage_subtract(self._damage)
            self._connection.sync()

        if self._dirty:
            self._connection.call(rearm)

    def close(self) -> None:
        self._connection.close()

    def _wait_for_drawing(self, after: Frame, timeout: float) -> bool:
        with self._changed:
            return timeout > 0 and self._changed.wait_for(
                lambda: self._stale() or self._frame is not after, timeout
            )

    def _stale(self) -> bool:
        return self._dirty or self._view != (self.region, self.scale)

    def _refresh(self, display: Any) -> Frame:
        if not self._stale():
            self._connection.sync()
        if self._frame is not None and not self._stale():
            return self._frame
        # The server reports once, then stays silent until its damage is cleared.
        display.damage_subtract(self._damage)
        region, scale = self.region, self.scale
        self._dirty, self._view = False, None
        frame = Frame.adopt(self._screen.read(self._connection, region), scale)
        with self._changed:
            if self._frame is None or self._frame.scale != scale or not frame.same_pixels(self._frame):
                self._frame = frame
            self._view = region, scale
            return self._frame

    def _on_event(self, event: Any) -> None:
        if type(event).__name__ == damage.DamageNotify.__name__:
            self.drawn_at = time.monotonic()
            self._mark_dirty()

    def _mark_dirty(self) -> None:
        with self._changed:
            self._dirty = True
            self._changed.notify_all()


def _watch_root(display: Any) -> int:
    display.damage_query_version()
    return int(display.screen().root.damage_create(damage.DamageReportNonEmpty))
