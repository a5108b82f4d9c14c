"""Lossless frames over CDP, which works with any Chromium on any system."""

import asyncio
import base64
import time
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from playwright.async_api import Error as PlaywrightError

from opnb.core.frame import Frame
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.screencast import Picture, Screencast
from opnb.surfaces.browser.session import BrowserSession
from opnb.surfaces.browser.tab import PAGE_TIMEOUT, LiveTab

_PNG = {"format": "png", "optimizeForSpeed": True}
_CHEAPEST = {"format": "jpeg", "quality": 0, "optimizeForSpeed": True}

_FIRST_ATTEMPT = 2.0
# A JPEG can hide a faint change, so a page that looks still is checked losslessly this often.
_RECHECK = 0.5


@dataclass(frozen=True)
class _Screenshot:
    frame: Frame
    encoded: str = field(repr=False)
    actions: int
    picture: Picture | None
    time: float


class Screenshots:
    def __init__(self, session: BrowserSession, screencast: Screencast) -> None:
        self._session, self._screencast = session, screencast
        self._last: _Screenshot | None = None

    def frame(self, check: loop.Check) -> Frame:
        actions, picture, began = self._session.actions, self._screencast.latest, time.monotonic()
        tab, encoded = self._session.run(self._take(_PNG), check)
        assert tab.viewport
        size, scale = tab.viewport.frame_size, tab.viewport.ratio * tab.own_zoom
        last = self._last
        if last and (last.encoded, last.frame.size, last.frame.scale) == (encoded, size, scale):
            frame = last.frame
        else:
            frame = _decode(encoded, size, scale)
        self._last = _Screenshot(frame, encoded, actions, picture, began)
        return frame

    def await_change(self, after: Frame, timeout: float, check: loop.Check) -> Frame:
        """While the page is still, the screencast says when another screenshot is worth taking."""
        last = self._last
        if last and last.picture and last.actions == self._session.actions and last.frame.same_pixels(after):
            moved = self._screencast.next(last.picture, timeout)
            if not moved and time.monotonic() < last.time + _RECHECK:
                return after
        frame = self.frame(check)
        if frame.scale != after.scale or not frame.same_pixels(after):
            return frame
        self._screencast.next(None, 0)
        return after

    def await_drawing(self, check: loop.Check) -> None:
        """Return once Chromium has drawn the page as it is now."""
        self._session.run(self._take(_CHEAPEST), check)

    async def _take(self, settings: dict[str, Any]) -> tuple[LiveTab, str]:
        deadline = time.monotonic() + PAGE_TIMEOUT
        while True:
            tab = await self._session.settled()
            shown = self._session.tabs.shown
            tab.check()
            try:
                encoded = await tab.guard(self._request(tab, settings))
            except PlaywrightError:
                # Between one document or tab and the next there is briefly nothing to capture.
                await self._session.chromium.probe()
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(loop.CHECK_INTERVAL)
            else:
                if encoded and shown == (await self._session.tabs.current(), self._session.tabs.viewport):
                    return tab, encoded

    async def _request(self, tab: LiveTab, settings: dict[str, Any]) -> str | None:
        """A request that a navigation overtakes is never answered, so ask again from time to time."""
        requests: list[asyncio.Task[dict[str, str]]] = []
        try:
            while tab is self._session.tabs.active:
                requests.append(loop.spawn(tab.screenshot(settings)))
                timeout = _FIRST_ATTEMPT * len(requests)
                done, _ = await asyncio.wait(requests, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if done:
                    return done.pop().result()["data"]
            return None
        finally:
            for request in requests:
                request.cancel()


def _decode(encoded: str, size: tuple[int, int], scale: float) -> Frame:
    pixels = cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_COLOR_RGB)
    return Frame.adopt(np.ascontiguousarray(np.asarray(pixels)[: size[1], : size[0]]), scale)
