"""A surface for tests of what sits above surfaces: the test paints its frames and reads its input."""

import threading

import numpy as np

from opnb.core.frame import Frame
from opnb.surfaces.surface import Surface


class PaintedSurface(Surface):
    kind = "painted"

    def __init__(self, size=(320, 200), on_input=None):
        super().__init__()
        self.received = []
        self.on_input = on_input
        self._painted = threading.Condition()
        self._frame = Frame(np.zeros((size[1], size[0], 3), np.uint8))

    def paint(self, pixels, scale=1):
        with self._painted:
            self._frame = Frame(pixels, scale)
            self._painted.notify_all()

    @property
    def size(self):
        return self._frame.size

    def to_data(self):
        return {"size": self.size}

    def _capture(self):
        return self._frame

    def _await_change(self, after, timeout):
        with self._painted:
            changed = self._painted.wait_for(lambda: not self._frame.same_pixels(after), timeout)
            return self._frame if changed else after

    def _send(self, event):
        self.received.append(event)
        if self.on_input:
            self.on_input(event)

    def _close(self):
        pass
