"""The tabs, and the active one that frames and input both follow."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from playwright.async_api import Dialog, Download, Page
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument
from opnb.core.events import EventStream, Notice, SurfaceChanged
from opnb.core.secrets import redact
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.chromium import Chromium
from opnb.surfaces.browser.downloads import Downloads
from opnb.surfaces.browser.errors import PromptOpen
from opnb.surfaces.browser.input import TabInput
from opnb.surfaces.browser.prompts import DialogQuestion
from opnb.surfaces.browser.reports import watch_page
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.browser.viewport import Viewport

_POPUP_TIMEOUT = 2.0
_CLOSE_TIMEOUT = 1.0


class Tabs:
    """Its methods run on the browser's loop. `open` and `active` may be read from any thread."""

    active: LiveTab

    def __init__(
        self, chromium: Chromium, viewport: Viewport, downloads: Downloads, events: EventStream
    ) -> None:
        self.viewport = viewport
        self.open: list[LiveTab] = []
        self.guarded: Callable[[], bool] = lambda: False
        self.clipboard_changes = 0
        self.first_window: int | None = None
        self.shown: tuple[LiveTab, Viewport] | None = None
        """The tab that has been brought to the front, and the viewport that it was given."""
        self._chromium, self._downloads, self._events = chromium, downloads, events
        self._ids = map(str, itertools.count(1))
        self._inputs: dict[LiveTab, TabInput] = {}
        self._watched: set[LiveTab] = set()
        self._recent: list[LiveTab] = []
        self._showing: dict[LiveTab, asyncio.Task[None]] = {}
        self._arrivals: set[asyncio.Task[Any]] = set()
        self._in_front: LiveTab | None = None
        self._popup_due: asyncio.Task[None] | None = None

    async def start(self, *, in_new_tab: bool) -> None:
        context = self._chromium.context
        existing = [self._tab(page) for page in context.pages]
        context.on("page", lambda page: self._expect(self._on_page(page)))
        context.on("dialog", self._on_dialog)
        if in_new_tab or not existing:
            await self.new()
        else:
            self.activate(existing[0] if self._chromium.launch else await self._frontmost(existing))
        self.first_window = (await self.ready()).window_id

    @property
    def untouched(self) -> list[LiveTab]:
        """The tabs that have never been the active one: in an attached browser, its user's own."""
        return [tab for tab in self.open if tab not in self._recent]

    def input(self, tab: LiveTab) -> TabInput:
        return self._inputs.get(tab) or TabInput(tab)

    def find(self, id: object) -> LiveTab:
        for tab in self.open:
            if tab.id == str(getattr(id, "id", id)):
                return tab
        ids = ", ".join(repr(tab.id) for tab in self.open)
        raise BadArgument(f"No open tab has the id {id!r}. The ids in `tabs` are {ids}.")

    async def current(self) -> LiveTab:
        """The active tab, once any tab that is on its way has taken over."""
        while arrivals := {task for task in self._arrivals if not task.done()}:
            if self._recent and self.active.dialog:
                break
            await asyncio.wait(arrivals, timeout=loop.CHECK_INTERVAL)
        self._chromium.check()
        return self.active

    async def ready(self) -> LiveTab:
        """The active tab, in front and at the right size."""
        while self.shown != (tab := await self.current(), self.viewport):
            try:
                await tab.guard(_joined(self._show_soon(tab)))
            except PlaywrightError:
                # A popup can close itself while it is being prepared.
                await self._chromium.probe()
                await asyncio.sleep(loop.CHECK_INTERVAL)
                if self.active is tab:
                    raise
        return tab

    def activate(self, tab: LiveTab) -> None:
        if self._recent and self.active is tab:
            return
        if self._recent and self.active in self.open:
            self.input(self.active).release_all()
        self._recent = [*(other for other in self._recent if other is not tab), tab]
        self.active, self.shown = tab, None
        self._show_soon(tab)
        self._events.emit(SurfaceChanged())

    async def new(self) -> LiveTab:
        tab = self._tab(await self._chromium.context.new_page())
        self.activate(tab)
        return tab

    async def close(self, tab: LiveTab) -> None:
        if self.open == [tab]:
            await self.new()
        closing = loop.spawn(tab.page.close())
        # Chromium forgets the request if a new document arrives before the old one has gone.
        while not (await asyncio.wait([closing], timeout=_CLOSE_TIMEOUT))[0]:
            with suppress(PlaywrightError):
                await self._chromium.cdp.send("Target.closeTarget", {"targetId": tab.target_id})
        closing.result()

    async def move(self, tab: LiveTab, index: int) -> None:
        others = [other for other in self.open if other is not tab]
        self.open = [*others[:index], tab, *others[index:]]
        self._events.emit(SurfaceChanged())

    async def set_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._events.emit(SurfaceChanged())
        self._show_soon(self.active)
        # Under a dialog, the page takes its new size once it has been answered.
        with suppress(PromptOpen):
            await self.ready()

    def _show_soon(self, tab: LiveTab) -> asyncio.Task[None]:
        if tab not in self._showing or self._showing[tab].done():
            self._showing[tab] = loop.spawn(self._show(tab))
        return self._showing[tab]

    async def _show(self, tab: LiveTab) -> None:
        await asyncio.shield(tab.connected)
        launch, viewport = self._chromium.launch, self.viewport
        if tab is self.active:
            self.shown, self._in_front = None, tab
            await tab.page.bring_to_front()
        if tab not in self._watched:
            self._watched.add(tab)
            tab.cdp.on("Page.windowOpen", lambda _: self._on_window_open(tab))
            await watch_page(tab, self.input(tab), hidden=bool(launch and launch.headless))
        if launch and (tab.viewport is None or tab.viewport.size != viewport.size):
            await self._fit_window(tab, viewport)
        await tab.emulate(viewport)
        if tab is not self.active:
            return
        if (tab, viewport) == (self._in_front, self.viewport):
            self.shown = tab, viewport
        else:
            await self._show(tab)

    async def _fit_window(self, tab: LiveTab, viewport: Viewport) -> None:
        """A tab that a page opens runs its first scripts at the window's size, before it can be given one."""
        assert self._chromium.launch
        window = self._chromium.launch.window
        if window and self.first_window in (None, tab.window_id):
            window.resize(viewport)
            return
        # Older browsers lack this command, and a maximised window refuses it.
        with suppress(PlaywrightError):
            size = dict(zip(("width", "height"), viewport.size, strict=True))
            await self._chromium.cdp.send("Browser.setContentsSize", {"windowId": tab.window_id, **size})

    async def _frontmost(self, tabs: list[LiveTab]) -> LiveTab:
        reply = await self._chromium.cdp.send("Target.getTargets", {"filter": [{"type": "tab"}]})
        targets = reply["targetInfos"]
        front = [target["url"] for target in targets if target.get("embedderData", {}).get("tabActive")]
        return next((tab for tab in tabs if tab.url in front), tabs[0])

    def _tab(self, page: Page) -> LiveTab:
        if known := next((tab for tab in self.open if tab.page is page), None):
            return known
        tab = LiveTab(next(self._ids), page, self._events, self.guarded)
        self.open = [*self.open, tab]
        self._inputs[tab] = TabInput(tab)
        tab.copied.subscribe(self._count_copy)
        page.on("close", lambda _: self._on_close(tab))
        page.on("download", self._on_download)
        return tab

    def _expect(self, arrival: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = loop.spawn(arrival)
        self._arrivals.add(task)
        task.add_done_callback(self._arrivals.discard)
        return task

    def _on_window_open(self, opener: LiveTab) -> None:
        """Playwright announces a tab a little later, and the next click must not land on the old one."""
        if opener is self.active:
            self._stop_expecting_popup()
            self._popup_due = self._expect(asyncio.sleep(_POPUP_TIMEOUT))

    def _stop_expecting_popup(self) -> None:
        if self._popup_due:
            self._popup_due.cancel()

    async def _on_page(self, page: Page) -> None:
        self._stop_expecting_popup()
        if page.is_closed():
            return
        tab = self._tab(page)
        opener = await page.opener()
        self._events.emit(Notice(kind="tab", text=f"A new tab opened: {redact(page.url)}"))
        self._events.emit(SurfaceChanged())
        # In an attached browser, the tabs that its user opens are not ours to follow.
        ours = self._chromium.launch or (self._recent and opener is self.active.page)
        if ours and self._recent and self.active is not tab:
            await self.active.no_dialog.wait()
        if ours and tab in self.open:
            self.activate(tab)

    def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.page is None:
            # It belongs to a popup that is not yet a tab, and cannot become one until it is answered.
            self.active.ask(DialogQuestion(dialog))
            return
        tab = self._tab(dialog.page)
        tab.ask(DialogQuestion(dialog))
        if self._chromium.launch and not self.active.dialog:
            self.activate(tab)

    def _count_copy(self, _: None) -> None:
        self.clipboard_changes += 1

    def _on_download(self, download: Download) -> None:
        self._stop_expecting_popup()
        self._downloads.keep(download)

    def _on_close(self, tab: LiveTab) -> None:
        tab.forget(tab.question)
        self.open = [other for other in self.open if other is not tab]
        self._watched.discard(tab)
        self._inputs.pop(tab, None)
        self._showing.pop(tab, None)
        if not self._chromium.alive:
            return
        self._events.emit(Notice(kind="tab", text=f"A tab closed: {redact(tab.url)}"))
        self._recent = [other for other in self._recent if other in self.open]
        if tab is not self.active:
            self._events.emit(SurfaceChanged())
        elif candidates := self._recent or self.open:
            self.activate(candidates[-1])
        else:
            self._expect(self.new())


async def _joined(task: asyncio.Task[None]) -> None:
    await asyncio.shield(task)
