"""The panic STOP: its button, its hotkey and the corners of the screen."""

import math
import threading
import time
from collections.abc import Callable

from opnb.core.errors import Error
from opnb.core.geometry import Box
from opnb.core.stop import panic, stopped_error
from opnb.surfaces.desktop.consent import HOTKEY
from opnb.surfaces.desktop.geometry import in_corner, monitor_box, monitor_under
from opnb.surfaces.desktop.host import Host

BUTTON_SIZE = (132, 32)
BY_BUTTON = "The STOP button on the desktop was pressed"
BY_HOTKEY = f"{HOTKEY} was pressed"

_BY_CORNER = "The pointer was thrown into a corner"
_INTERVAL = 0.02
_ARRIVAL = 0.5
"""How long the system may take to show the pointer where opnb sent it."""


class PanicWatch:
    """Sets `panic` when a person asks. If it can no longer watch, it calls `on_failure`."""

    def __init__(self, host: Host, on_failure: Callable[[Error], None]) -> None:
        self._host = host
        self._on_failure = on_failure
        self._button = host.stop_button(_stop)
        self._pointer_lock = threading.Lock()
        self._seen = host.pointer()
        self._sent, self._sent_at = self._seen, -math.inf
        self._at_top = True
        self._closed = threading.Event()
        self._show()
        self._thread = threading.Thread(target=self._watch, name="opnb-panic", daemon=True)
        self._thread.start()

    def move_pointer(self, x: float, y: float) -> None:
        """Move the pointer without it counting as a throw, and without it landing on the button."""
        # A macro that moves quickly must not snatch the pointer from a corner unseen.
        if self._look():
            raise stopped_error(_BY_CORNER)
        with self._pointer_lock:
            if self._button_box.contains((x, y)):
                self._at_top = not self._at_top
                self._show()
            self._sent, self._sent_at = (x, y), time.monotonic()
            self._host.devices.move(x, y)
            self._seen = self._sent

    def move_pointer_by(self, dx: float, dy: float) -> None:
        """The same for a relative move, which ends wherever the system or a game puts the pointer."""
        if self._look():
            raise stopped_error(_BY_CORNER)
        with self._pointer_lock:
            self._host.devices.move_by(dx, dy)
            self._seen = self._sent = self._host.pointer()
            self._sent_at = time.monotonic()

    def close(self) -> None:
        self._closed.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _show(self) -> None:
        self._monitors = self._host.monitors()
        screen = monitor_box(self._monitors, None)
        scale = monitor_under(self._monitors, screen).scale
        width, height = (round(side * scale) for side in BUTTON_SIZE)
        above, below = self._button.margins
        top = screen.y + above if self._at_top else screen.bottom - below - height
        self._button_box = Box(screen.center.x - width // 2, top, width, height)
        self._button.show(self._button_box, panic.reason is not None)

    def _look(self) -> bool:
        with self._pointer_lock:
            now = self._host.pointer()
            ours = math.dist(now, self._sent) < 1 and time.monotonic() - self._sent_at < _ARRIVAL
            thrown = in_corner(self._monitors, now) and not ours and math.dist(now, self._seen) >= 1
            self._seen = now
        if thrown:
            _stop(_BY_CORNER)
        return thrown

    def _watch(self) -> None:
        try:
            while not self._closed.is_set():
                for _ in range(5):
                    self._look()
                    if self._button.hotkey_down():
                        _stop(BY_HOTKEY)
                    self._closed.wait(_INTERVAL)
                with self._pointer_lock:
                    self._show()
        except Error as error:
            if not self._closed.is_set():
                self._on_failure(error)


def _stop(reason: str) -> None:
    # Input is refused at once. Releasing what is held may need the very thread that calls this.
    if panic.reason is None:
        panic.reason = reason
        threading.Thread(target=panic.set, args=(reason,), name="opnb-stop", daemon=True).start()
