"""Reading the real screen through mss."""

import math
import threading
import time

import mss
import numpy as np

from opnb.core.errors import SurfaceError
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.surfaces.bgrx import to_rgb
from opnb.surfaces.surface import DISPLAY_FRAME

_RECENT = 0.1
_ONE_GESTURE = 3
"""A move, a press and a release."""


def grab(screen: mss.MSS, area: Box) -> Pixels:
    try:
        shot = screen.grab({"left": area.x, "top": area.y, "width": area.w, "height": area.h})
    except mss.ScreenShotError as error:
        raise SurfaceError(
            f"The screen cannot be read at {area} ({error}). If it is locked, unlock it. "
            "If the monitors changed, open a new Desktop."
        ) from error
    return to_rgb(np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4))


class PolledFrames:
    """Frames of a system that does not report drawing. Their scale includes the pixels to a point."""

    def __init__(self, screen: mss.MSS) -> None:
        self.region = Box(0, 0, 1, 1)
        self.scale: float = 1
        self._screen = screen
        self._frame: Frame | None = None
        self._reading = threading.Lock()
        self.drawn_at = self._read_at = -math.inf
        self._inputs = 0
        """How many were sent since the screen was read."""

    def frame(self) -> Frame:
        with self._reading:
            area = self.region
            pixels = grab(self._screen, area)
            frame = Frame.adopt(pixels, self.scale * pixels.shape[1] / area.w)
            if self._frame is None or frame.scale != self._frame.scale or not frame.same_pixels(self._frame):
                self._frame = frame
                # After many inputs, the change may be only the earlier ones' doing.
                if self._inputs <= _ONE_GESTURE:
                    self.drawn_at = time.monotonic()
            self._read_at, self._inputs = time.monotonic(), 0
            return self._frame

    def wait_for_change(self, after: Frame, timeout: float) -> Frame:
        deadline = time.monotonic() + timeout
        while (frame := self.frame()).same_pixels(after):
            if (left := deadline - time.monotonic()) <= 0:
                return after
            time.sleep(min(left, DISPLAY_FRAME))
        return frame

    def note_next_drawing(self) -> None:
        """A change counts as this input's effect only against a recent picture."""
        if not self._inputs and time.monotonic() - self._read_at > _RECENT:
            self.frame()
        self._inputs += 1
