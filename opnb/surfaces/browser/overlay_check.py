"""Noticing when Chromium draws something of its own, such as a bubble, over the page on the private screen.

The known ones are switched off. This finds the rest by comparing the screen with a screenshot, which holds
the page alone.
"""

import base64
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import SurfaceError
from opnb.core.frame import Frame
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.tab import LiveTab

_INTERVAL = 1.0
_MOST_POSTPONED = 20.0
_JPEG = {"format": "jpeg", "quality": 50, "optimizeForSpeed": True}
# A JPEG keeps the mean brightness of each 8x8 block to within a few levels, whatever else it loses.
_BLOCK = 8
_TOLERANCE = 8
_LEAST_BLOCKS = 32


class OverlayCheck:
    def __init__(self) -> None:
        self.covered = False
        self._compared: Frame | None = None
        self._comparison: Future[None] | None = None
        self._began = self._due = 0.0
        self._first_check_done = False

    def check_if_due(self, tab: LiveTab, screen: Callable[[], Frame]) -> None:
        """Start a comparison in the background. A still, clear screen costs nothing."""
        if time.monotonic() < self._due or (self._comparison and not self._comparison.done()):
            return
        self._began = time.monotonic()
        self._due = self._began + _INTERVAL
        if (frame := screen()) is not self._compared or self.covered:
            self._compared = frame
            self._comparison = loop.submit(self._compare(tab, screen))

    def postpone(self) -> None:
        """A screenshot holds up the page's frames, which spoils the timing of something that moves."""
        self._due = min(time.monotonic() + _INTERVAL, self._began + _MOST_POSTPONED)

    def await_first_check(self, check: loop.Check) -> None:
        """Until then, nothing shows that this browser draws its page where it is expected to."""
        if self._comparison and not self._first_check_done:
            self._first_check_done = True
            with suppress(PlaywrightError, SurfaceError):
                loop.wait(self._comparison, check)

    async def _compare(self, tab: LiveTab, screen: Callable[[], Frame]) -> None:
        wrong = await _wrong_blocks(tab, screen)
        if wrong.sum() >= _LEAST_BLOCKS:
            # Something that moves can differ once, but seldom twice in the same place.
            wrong &= await _wrong_blocks(tab, screen)
        self.covered = bool(wrong.sum() >= _LEAST_BLOCKS)


async def _wrong_blocks(tab: LiveTab, screen: Callable[[], Frame]) -> NDArray[np.bool_]:
    before = _block_means(screen())
    shot = await tab.guard(tab.screenshot(_JPEG), timeout=2 * _INTERVAL)
    after = _block_means(screen())
    jpeg = np.frombuffer(base64.b64decode(shot["data"]), np.uint8)
    page = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_8))[: len(after), : after.shape[1]]
    return np.asarray((before == after) & (cv2.absdiff(page, after) > _TOLERANCE))


def _block_means(frame: Frame) -> NDArray[np.uint8]:
    columns, rows = (side // _BLOCK for side in frame.size)
    grey = cv2.cvtColor(frame.pixels[: rows * _BLOCK, : columns * _BLOCK], cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA))
