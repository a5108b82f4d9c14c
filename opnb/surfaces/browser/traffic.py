"""Passing each request of every page, frame and worker through the filters before it is sent."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Protocol

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Response

from opnb.core.errors import Blocked
from opnb.core.signal import Signal
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.chromium import Chromium
from opnb.surfaces.browser.relay import Relay
from opnb.surfaces.browser.sign_in import SignIn
from opnb.surfaces.browser.socket_rules import SocketRules
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.browser.tabs import Tabs

_NOTHING = {"patterns": [{"urlPattern": "nothing:"}]}
# A server's demand to sign in is reported only for a request that is intercepted.
_DOCUMENTS = {"patterns": [{"resourceType": "Document"}], "handleAuthRequests": True}
_EVERYTHING = {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": True}
_TAB_TIMEOUT = 2.0


class RequestFilter(Protocol):
    def admit(self, url: str, *, document: bool) -> list[str]:
        """Raise Blocked, or give the addresses that were judged. It is called on a worker thread."""

    def answered(self, url: str, address: str) -> None:
        """The host of `url` was reached at this IP address."""

    def private_origins(self) -> list[str] | None:
        """The only private origins that it admits, or None if it admits all."""

    def refused(self, error: Blocked, *, tab: bool) -> None:
        """`tab` is whether a whole tab was going there, rather than something inside a page."""


class Traffic:
    def __init__(self, chromium: Chromium, tabs: Tabs) -> None:
        self.steered: Signal[None] = Signal()
        """A person is about to navigate."""
        self._chromium, self._tabs = chromium, tabs
        self._filters: list[RequestFilter] = []
        self._listening = False
        tabs.guarded = lambda: self._private_origins() is not None
        self._socket_rules = SocketRules(tabs, lambda url: asyncio.to_thread(self._admit_connection, url))
        self._relay = Relay(self._admit_connection, self._note_connection)
        self._connections: set[tuple[str, str]] = set()

    def add(self, filter: RequestFilter) -> Future[None]:
        """From any thread. The future completes once the filter is in force."""
        self._filters = [*self._filters, filter]
        return loop.submit(self._intercept())

    def remove(self, filter: RequestFilter) -> None:
        self._filters = [other for other in self._filters if other is not filter]
        loop.submit(self._intercept())

    def refresh(self) -> Future[None] | None:
        """A filter's `private_origins` or the active tab has changed, which matters when attached."""
        return None if self._chromium.launch else loop.submit(self._set_socket_rules())

    async def switches(self) -> list[str]:
        return await self._relay.start() if self._chromium.launch else []

    async def start(self) -> None:
        # Only pages and workers that start after the first Fetch.enable ever come under it.
        self._chromium.cdp.on("Fetch.requestPaused", lambda paused: loop.spawn(self._decide(paused)))
        sign_in = SignIn(self._chromium, self._tabs)
        self._chromium.cdp.on("Fetch.authRequired", lambda event: loop.spawn(sign_in.on_challenge(event)))
        await self._chromium.cdp.send("Fetch.enable", self._intercepted)

    @property
    def _intercepted(self) -> dict[str, Any]:
        return _EVERYTHING if self._filters or self._chromium.launch else _DOCUMENTS

    def close(self) -> None:
        self._relay.close()

    async def _intercept(self) -> None:
        if not self._chromium.alive:
            return
        # A page or an idle connection from before the filter may have come from a private address.
        for url, address in self._connections:
            self._report_address(url, address)
        if not self._chromium.launch and self._listening != bool(self._filters):
            self._listening, context = not self._listening, self._chromium.context
            (context.on if self._listening else context.remove_listener)("response", self._on_response)
        await self._chromium.cdp.send("Fetch.enable", self._intercepted)
        if not self._chromium.launch:
            await asyncio.gather(*map(_renew_loaders, self._tabs.open if self._filters else ()))
            await self._set_socket_rules()

    async def _set_socket_rules(self) -> None:
        await self._socket_rules.allow_only(self._private_origins())

    def _private_origins(self) -> list[str] | None:
        limits = (filter.private_origins() for filter in self._filters)
        return next((each for each in limits if each is not None), None)

    async def _decide(self, paused: dict[str, Any]) -> None:
        url, document = paused["request"]["url"], paused["resourceType"] == "Document"
        # An aborted navigation leaves the page that was there, and no error page.
        command, fields = "Fetch.failRequest", {"errorReason": "Aborted"}
        with suppress(Blocked):
            await self._admit(url, document=document, frame=paused["frameId"])
            command, fields = "Fetch.continueRequest", {}
        # Its page may have gone meanwhile.
        with suppress(PlaywrightError):
            await self._chromium.cdp.send(command, {"requestId": paused["requestId"], **fields})

    async def _on_response(self, response: Response) -> None:
        with suppress(PlaywrightError):
            if response.request.is_navigation_request() and (server := await response.server_addr()):
                self._report_address(response.url, server["ipAddress"])

    def _note_connection(self, url: str, address: str) -> None:
        if not ip_address(address).is_global:
            self._connections.add((url, address))
        self._report_address(url, address)

    def _report_address(self, url: str, address: str) -> None:
        for filter in self._filters:
            filter.answered(url, address)

    def _admit_connection(self, url: str) -> list[str]:
        addresses: list[str] = []
        for filter in self._filters:
            try:
                addresses = filter.admit(url, document=False) or addresses
            except Blocked as error:
                # Chromium also connects just in case, and for itself. A page's request is reported as such.
                if url.startswith("ws"):
                    filter.refused(error, tab=False)
                raise
        return addresses

    async def _admit(self, url: str, *, document: bool, frame: str) -> None:
        for filter in self._filters:
            try:
                await asyncio.to_thread(filter.admit, url, document=document)
            except Blocked as error:
                if not await self._is_untouched_tab(frame):
                    filter.refused(error, tab=document and await self._handle_blocked_frame(frame))
                    raise

    async def _handle_blocked_frame(self, frame: str) -> bool:
        """Whether the frame is a whole tab. A popup with no page yet is closed, or it would stay in front."""
        cdp = self._chromium.cdp
        with suppress(PlaywrightError):
            target = (await cdp.send("Target.getTargetInfo", {"targetId": frame}))["targetInfo"]
            if target["type"] == "page" and not target["url"]:
                await cdp.send("Target.closeTarget", {"targetId": frame})
            return bool(target["type"] == "page")
        return False

    async def _is_untouched_tab(self, frame: str) -> bool:
        """The other tabs of an attached browser, with JupyterLab perhaps among them, are left alone."""
        for tab in [] if self._chromium.launch else self._tabs.untouched:
            with suppress(PlaywrightError, TimeoutError):
                async with asyncio.timeout(_TAB_TIMEOUT):
                    await asyncio.shield(tab.connected)
                    target = (await tab.cdp.send("Target.getTargetInfo"))["targetInfo"]
                    if "openerId" in target:
                        continue
                    # A page that is navigating answers nothing, but its target has its main frame's id.
                    if frame == target["targetId"]:
                        return True
                    if frame in _frame_ids((await tab.cdp.send("Page.getFrameTree"))["frameTree"]):
                        return True
        return False


def _frame_ids(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _frame_ids(child)


async def _renew_loaders(tab: LiveTab) -> None:
    """Bring a page that was open before we attached under interception, by making it renew its loaders."""
    for frame in tab.page.frames:
        # Only a frame with a process of its own has a session.
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_TAB_TIMEOUT):
                cdp = await tab.page.context.new_cdp_session(frame)
                await cdp.send("Fetch.enable", _NOTHING)
                await cdp.send("Fetch.disable")
                await cdp.detach()
