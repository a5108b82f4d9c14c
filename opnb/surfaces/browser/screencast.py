"""Chromium's stream of JPEGs. It runs only while somebody is waiting on it."""

import asyncio
import base64
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error as PlaywrightError

from opnb.surfaces.browser import loop
from opnb.surfaces.browser.navigation_retry import retry_between_documents
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.browser.tabs import Tabs

_SETTINGS = {"format": "jpeg", "quality": 80, "sendLastFrame": True}
_KEEP_RUNNING = 2.0
_TICK = 0.05
_QUIET = 0.25


@dataclass(frozen=True, eq=False)
class Picture:
    encoded: str = field(repr=False)

    @property
    def jpeg(self) -> bytes:
        return base64.b64decode(self.encoded)


class Screencast:
    def __init__(self, tabs: Tabs) -> None:
        self.latest: Picture | None = None
        """None unless the stream is running. It stays the same object while the page looks the same."""
        self._tabs = tabs
        self._changed = threading.Condition()
        self._wanted_until = 0.0
        self._changed_at: float | None = None
        self._running = False

    def next(self, after: object, timeout: float) -> Picture | None:
        """The latest picture once it is not `after`, or None at the timeout."""
        with self._changed:
            self._wanted_until = time.monotonic() + timeout + _KEEP_RUNNING
            if not self._running:
                self._running = True
                loop.submit(self._run())
            self._changed.wait_for(lambda: self._differs(after), timeout)
            return self.latest if self._differs(after) else None

    def _differs(self, after: object) -> bool:
        latest = self.latest
        return latest is not None and not (isinstance(after, Picture) and after.encoded == latest.encoded)

    async def _run(self) -> None:
        try:
            while time.monotonic() < self._wanted_until:
                if shown := self._tabs.shown:
                    with suppress(PlaywrightError):
                        await self._stream(shown[0])
                self.latest = None
                await asyncio.sleep(_TICK)
        finally:
            with self._changed:
                self.latest, self._running = None, False

    async def _stream(self, tab: LiveTab) -> None:
        size = None

        def on_frame(event: dict[str, Any]) -> None:
            nonlocal size
            loop.spawn(tab.cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]}))
            before, size = size, (event["metadata"]["deviceWidth"], event["metadata"]["deviceHeight"])
            if size != before:
                loop.spawn(tab.restore_view())
            if self.latest is None or self.latest.encoded != event["data"]:
                with self._changed:
                    self.latest, self._changed_at = Picture(event["data"]), time.monotonic()
                    self._changed.notify_all()

        shown = self._tabs.shown
        tab.cdp.on("Page.screencastFrame", on_frame)
        starting = loop.spawn(_restart(tab))
        try:
            while self._tabs.shown == shown and time.monotonic() < self._wanted_until:
                await asyncio.sleep(_TICK)
                if self._changed_at and time.monotonic() - self._changed_at > _QUIET:
                    # A browser too old for sendLastFrame can drop the last frame of a burst.
                    self._changed_at = None
                    starting.cancel()
                    starting = loop.spawn(_restart(tab))
        finally:
            starting.cancel()
            tab.cdp.remove_listener("Page.screencastFrame", on_frame)
            loop.spawn(tab.cdp.send("Page.stopScreencast"))


async def _restart(tab: LiveTab) -> None:
    """A stream always opens with the present picture."""
    send = tab.cdp.send
    await retry_between_documents(
        lambda: asyncio.gather(send("Page.stopScreencast"), send("Page.startScreencast", _SETTINGS))
    )
