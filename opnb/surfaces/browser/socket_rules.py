"""Holding back an attached browser's WebSockets, which cannot be sent through the relay.

Chromium can only take them offline by pattern, in advance. So every unencrypted one is held back unless its
origin is listed, and an encrypted one is left to its certificate.
"""

import asyncio
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from playwright.async_api import CDPSession, Frame, Page
from playwright.async_api import Error as PlaywrightError

from opnb.surfaces.browser import loop
from opnb.surfaces.browser.tabs import Tabs

_FRAME_PATIENCE = 2.0
_UNTHROTTLED = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}


class SocketRules:
    def __init__(self, tabs: Tabs) -> None:
        self._tabs = tabs
        self._rules: list[dict[str, Any]] = []
        self._sessions: dict[Frame, CDPSession] = {}
        self._watched: WeakSet[Page] = WeakSet()
        self._changing = asyncio.Lock()

    async def allow_only(self, origins: list[str] | None) -> None:
        """None lifts the rules."""
        patterns = {f"ws://{each[7:]}/*": False for each in origins or () if each.startswith("http://")}
        patterns |= {} if origins is None else {"ws://*:*/*": True}
        self._rules = [{"urlPattern": url, "offline": off, **_UNTHROTTLED} for url, off in patterns.items()]
        driven = [tab.page for tab in self._tabs.open if tab not in self._tabs.untouched]
        for page in set(driven) - set(self._watched):
            self._watched.add(page)
            page.on("framenavigated", self._on_navigated)
        async with self._changing:
            await asyncio.gather(*(self._apply(frame) for page in driven for frame in page.frames))

    def _on_navigated(self, frame: Frame) -> None:
        async def apply() -> None:
            async with self._changing:
                await self._apply(frame)

        loop.spawn(apply())

    async def _apply(self, frame: Frame) -> None:
        # Only a frame with a process of its own has a session, and its rules end with that session.
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_FRAME_PATIENCE):
                old = self._sessions.pop(frame, None)
                if self._rules:
                    cdp = self._sessions[frame] = old or await frame.page.context.new_cdp_session(frame)
                    await cdp.send("Network.enable")
                    await cdp.send(
                        "Network.emulateNetworkConditionsByRule", {"matchedNetworkConditions": self._rules}
                    )
                elif old:
                    await old.detach()
