"""Holding back what an attached browser sends past request interception: WebSockets, WebRTC and preloading.

Chromium takes sockets offline only by pattern, in advance. So all are offline, except to the origins that are
listed and to those that have been judged since. The first attempt to reach a new host therefore fails.
This is not airtight: a new tab or frame is a moment ahead of its rules, and workers never run the script.
"""

import asyncio
import re
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

from playwright.async_api import CDPSession, Frame, Page
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import Blocked
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.tabs import Tabs

_FRAME_TIMEOUT = 2.0
_UNTHROTTLED = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
_SCRIPT = Path(__file__).with_name("socket_rules.js").read_text(encoding="utf-8")


class SocketRules:
    def __init__(self, tabs: Tabs, admit: Callable[[str], Awaitable[object]]) -> None:
        self._tabs, self._admit = tabs, admit
        self._origins: list[str] | None = None
        self._admitted: set[str] = set()
        self._sessions: dict[Frame, CDPSession] = {}
        self._watched: WeakSet[Page] = WeakSet()
        self._lock = asyncio.Lock()
        self._lift = uuid.uuid4().hex
        """The name of the event that ends the script's restrictions, which a page cannot guess."""

    async def allow_only(self, origins: list[str] | None) -> None:
        """None lifts the rules."""
        if origins is None and self._origins is None:
            return
        if origins != self._origins:
            self._origins, self._admitted = origins, set()
        driven = [tab.page for tab in self._tabs.open if tab not in self._tabs.untouched]
        for page in set(driven) - set(self._watched):
            self._watched.add(page)
            page.on("framenavigated", self._on_navigated)
        await self._apply(*(frame for page in driven for frame in page.frames))

    def _on_navigated(self, frame: Frame) -> None:
        if self._origins is not None:
            loop.spawn(self._apply(frame))

    async def _judge(self, url: str) -> None:
        parts = urlsplit(url)
        with suppress(Blocked):
            await self._admit(url)
            if (origin := f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}") not in self._admitted:
                self._admitted.add(origin)
                await self.allow_only(self._origins)

    def _rules(self) -> dict[str, Any]:
        listed = [f"ws{origin[4:]}" for origin in self._origins or () if origin.startswith("http")]
        # In a pattern, the colons of an IPv6 address would start a group's name.
        escaped = [re.sub(r":(?=[\w:]*])", r"\\:", origin) for origin in [*listed, *self._admitted]]
        offline = {f"{origin}/*": False for origin in ["http://*:*", "https://*:*", *escaped]} | {"": True}
        rules = [{"urlPattern": url, "offline": off, **_UNTHROTTLED} for url, off in offline.items()]
        return {"matchedNetworkConditions": rules}

    async def _apply(self, *frames: Frame) -> None:
        async with self._lock:
            await asyncio.gather(*map(self._apply_to, frames))

    async def _apply_to(self, frame: Frame) -> None:
        # Only a frame with a process of its own has a session, and its rules end with that session.
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_FRAME_TIMEOUT):
                old = self._sessions.pop(frame, None)
                if self._origins is not None:
                    cdp = self._sessions[frame] = old or await self._connect(frame)
                    await cdp.send("Network.emulateNetworkConditionsByRule", self._rules())
                    return
                if old:
                    await old.detach()
                await frame.evaluate("name => dispatchEvent(new Event(name))", self._lift)

    async def _connect(self, frame: Frame) -> CDPSession:
        cdp = await frame.page.context.new_cdp_session(frame)
        cdp.on("Network.webSocketCreated", lambda socket: loop.spawn(self._judge(socket["url"])))
        await cdp.send("Network.enable")
        await cdp.send("Page.enable")
        script = {
            "source": f"(() => {{ {_SCRIPT}; restrictPage('{self._lift}') }})()",
            "runImmediately": True,
        }
        await cdp.send("Page.addScriptToEvaluateOnNewDocument", script)
        return cdp
