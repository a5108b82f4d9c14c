"""The thread in which Chromium draws its window, as Linux shows it."""

import time
from contextlib import suppress

import psutil

_NAME = "VizCompositorTh"
_PATIENCE = 0.01
_POLL = 0.0005


class Painter:
    """It hands over a screenshot first, and the same picture to the X server after, with no rest between."""

    def __init__(self, browser_pid: int | None) -> None:
        self._browser_pid = browser_pid
        self._thread: psutil.Process | None = None

    def rests(self) -> bool:
        """Whether it is soon seen asleep, and so has finished whatever it was drawing."""
        self._thread = self._thread or self._find()
        deadline = time.monotonic() + _PATIENCE
        try:
            while self._thread and time.monotonic() < deadline:
                if self._thread.status() == psutil.STATUS_SLEEPING:
                    return True
                time.sleep(_POLL)
        except psutil.Error:
            # Chromium replaces the process if it crashes.
            self._thread = None
        return False

    def _find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            for process in psutil.Process(self._browser_pid).children(recursive=True):
                with suppress(psutil.Error):
                    for each in process.threads():
                        if (thread := psutil.Process(each.id)).name() == _NAME:
                            return thread
        return None
