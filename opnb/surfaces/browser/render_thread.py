"""The thread in which Chromium draws its window, as Linux shows it."""

from contextlib import suppress

import psutil

from opnb.core.loops import poll

_NAME = "VizCompositorTh"
_TIMEOUT = 0.01
_POLL = 0.0005


class RenderThread:
    """It delivers a screenshot and then, without sleeping, sends the same picture to the X server."""

    def __init__(self, browser_pid: int | None) -> None:
        self._browser_pid = browser_pid
        self._thread: psutil.Process | None = None

    def is_idle(self) -> bool:
        """Whether it goes to sleep soon, and so has finished whatever it was drawing."""
        self._thread = thread = self._thread or self._find()
        try:
            return bool(thread and poll(lambda: thread.status() == psutil.STATUS_SLEEPING, _TIMEOUT, _POLL))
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
