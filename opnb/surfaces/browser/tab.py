"""One page of the browser: its address, its open prompt, and whether it responds."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from playwright.async_api import CDPSession, Frame, Page
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import SurfaceCrashed, SurfaceError
from opnb.core.events import EventStream, Notice, SurfaceChanged
from opnb.core.secrets import redact
from opnb.core.signal import Signal
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.errors import PageError, PromptOpen
from opnb.surfaces.browser.favicon import load_favicon
from opnb.surfaces.browser.navigation_retry import retry_between_documents
from opnb.surfaces.browser.picker_guard import PickerGuard
from opnb.surfaces.browser.prompts import PickerQuestion, Question
from opnb.surfaces.browser.viewport import Viewport

T = TypeVar("T")

PAGE_TIMEOUT = 30.0
"""How long a page may take over a thing that is normally instant, before it counts as hung."""
UNRESPONSIVE_AFTER = 5.0
"""How long it may take before a person is told, and no longer kept waiting."""

_HEARTBEAT_INTERVAL = 1.0
BLANK = "about:blank"

# Requests are numbered in order, so a gap shows that the page has asked for the frame after this one.
_AWAIT_FRAMES = """async (frames, width) => {
  let asked;
  const frame = () => new Promise((resolve) => { asked = requestAnimationFrame(resolve) });
  for (let tries = 0; width && tries < 30 && Math.abs(innerWidth - width) > 1; tries++) await frame();
  while (frames--) await frame();
  const next = requestAnimationFrame(() => {});
  cancelAnimationFrame(next);
  return next > asked + 1;
}"""


@dataclass(frozen=True)
class Tab:
    """A tab as it was when `Browser.tabs` was read. `favicon` is a data URL, or empty."""

    id: str
    title: str
    url: str
    favicon: str = field(repr=False)
    active: bool


class LiveTab:
    """Its methods run on the browser's loop. Its attributes may be read from any thread."""

    cdp: CDPSession

    def __init__(self, id: str, page: Page, events: EventStream, guarded: Callable[[], bool]) -> None:
        self.id, self.page, self.events, self._guarded = id, page, events, guarded
        self.url, self.title, self.favicon = page.url, "", ""
        self.can_go_back = self.can_go_forward = self.crashed = False
        self.question: Question | None = None
        self.picker_guard = PickerGuard()
        self.copied: Signal[None] = Signal()
        self.input_blocked = False
        """Whether a dialog of Chromium's own, which CDP cannot close, may be blocking input."""
        self.window_id: int | None = None
        self.target_id: str | None = None
        self.viewport: Viewport | None = None
        """What the page has been told to emulate."""
        self.screen_scale = 1.0
        self.own_zoom = 1.0
        """The zoom that Chromium remembers for the site."""
        self.pinch = 1.0
        self._heartbeat: tuple[float, Future[None]] | None = None
        self.no_dialog = asyncio.Event()
        self.no_dialog.set()
        self._blocked: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._icon_source: tuple[str, str] | None = None
        self._history_stale = False
        self._emulation: dict[str, Any] = {}
        self._screenshots: set[asyncio.Task[dict[str, str]]] = set()
        self.connected = loop.spawn(self._connect())
        page.on("framenavigated", self._on_navigated)
        page.on("crash", lambda _: self._on_crash())

    def snapshot(self, *, active: bool) -> Tab:
        return Tab(self.id, redact(self.title), redact(self.url), self.favicon, active)

    @property
    def dialog(self) -> Question | None:
        """The open question, if it holds up the page's scripts, painting and input."""
        question = self.question
        return question if question and question.blocks_page else None

    @property
    def picker(self) -> PickerQuestion | None:
        """The open question, if it is a list, calendar or palette that Chromium draws over the page."""
        question = self.question
        return question if isinstance(question, PickerQuestion) and question.covers_page else None

    def ask(self, question: Question) -> None:
        previous, self.question = self.question, question
        if self.dialog:
            self.no_dialog.clear()
            self._block()
        # Suggestions change with each letter typed, and are announced once.
        if not (previous and previous.prompt.kind == question.prompt.kind == "suggestions"):
            self.events.emit(Notice(kind=question.prompt.kind, text=question.notice))
        self.events.emit(SurfaceChanged())

    def forget(self, question: Question | None) -> None:
        """Note that a question has been settled, unless another has taken its place."""
        if question is None or question is not self.question:
            return
        if self.dialog and not self.crashed:
            self._blocked = asyncio.get_running_loop().create_future()
        self.question = None
        self.no_dialog.set()
        self.events.emit(SurfaceChanged())

    def check(self) -> None:
        if self.crashed:
            raise SurfaceCrashed(
                "The page crashed, perhaps for lack of memory or disk space. Call reload() or goto()."
            )
        if dialog := self.dialog:
            raise PromptOpen(f"{dialog.notice} Call answer() or dismiss() first.")

    async def guard(self, work: Coroutine[Any, Any, T], timeout: float | None = PAGE_TIMEOUT) -> T:
        """Await work that needs the page's main thread. A dialog, a crash or a hang raises instead."""
        task = loop.spawn(work)
        try:
            while True:
                racers: list[asyncio.Future[Any]] = [task, self._blocked]
                done, _ = await asyncio.wait(racers, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if task in done and not self.crashed:
                    return task.result()
                self.check()
                if not done:
                    raise PageError(
                        f"The page has not responded for {timeout:g} s. Try again, or call reload()."
                    )
        finally:
            task.cancel()

    def heartbeat(self) -> None:
        """Ping from any thread, unless a ping is recent or open. A hung page looks just like a still one."""
        last, now = self._heartbeat, time.monotonic()
        if last is None or (last[1].done() and now > last[0] + _HEARTBEAT_INTERVAL):
            self._heartbeat = now, loop.submit(self.ping(None))

    @property
    def unresponsive_for(self) -> float:
        """For how many seconds the last heartbeat has gone unanswered."""
        last = self._heartbeat
        return time.monotonic() - last[0] if last and not last[1].done() else 0

    async def ping(self, timeout: float | None) -> None:
        """Return once the page's own thread has answered."""
        await asyncio.shield(self.connected)
        await self.guard(self.cdp.send("Runtime.evaluate", {"expression": "0"}), timeout)

    async def await_frames(self, frames: int, timeout: float, width: float = 0) -> bool:
        """Let the page run animation frames, once it has any `width` given. True if it has a loop of its own.

        A page that cannot run them within `timeout` is no error.
        """
        call = {"expression": f"({_AWAIT_FRAMES})({frames}, {width})", "awaitPromise": True}
        with suppress(PlaywrightError, SurfaceError):
            reply = await self.guard(self.cdp.send("Runtime.evaluate", call), timeout)
            return reply["result"].get("value") is True
        return False

    async def emulate(self, viewport: Viewport) -> None:
        await self.measure()
        if self._screenshots:
            await asyncio.wait(self._screenshots, timeout=2)
            # One that a navigation overtook is never answered.
            self._screenshots.clear()
        self._emulation = viewport.emulation(self.screen_scale)
        await self.cdp.send("Emulation.setDeviceMetricsOverride", self._emulation)
        before, self.viewport = self.viewport, viewport
        await self.restore_view()
        if before not in (None, viewport):
            # A screenshot does not wait for the page's own resize handlers.
            await self.await_frames(2, timeout=3, width=viewport.css_size[0] / self.own_zoom)

    async def screenshot(self, settings: dict[str, Any]) -> dict[str, str]:
        async def take() -> dict[str, str]:
            emulation = self._emulation
            shot = await self.cdp.send("Page.captureScreenshot", settings)
            # Chromium ends a screenshot by putting back the emulation that it began with.
            if self._emulation is not emulation:
                await self.cdp.send("Emulation.setDeviceMetricsOverride", self._emulation)
                await self.restore_view()
            return shot

        def start() -> asyncio.Task[dict[str, str]]:
            self._screenshots.add(task := loop.spawn(take()))
            task.add_done_callback(self._screenshots.discard)
            return task

        zoomed = self.viewport and not math.isclose(self.viewport.ratio, self.screen_scale, rel_tol=1e-3)
        return await asyncio.shield(await self.picker_guard.screenshot(start) if zoomed else start())

    async def restore_view(self) -> None:
        """Resizing a window also resizes the area in which its page is drawn."""
        assert self.viewport
        await self.cdp.send("Emulation.setVisibleSize", self.viewport.view_size(self.screen_scale))

    async def measure(self) -> None:
        """Learn the factors that Chromium applies to the positions of input."""
        metrics = await self.cdp.send("Page.getLayoutMetrics")
        css, layout = metrics["cssVisualViewport"], metrics["visualViewport"]
        self.own_zoom, self.pinch = round(css.get("zoom", 1), 4), css["scale"]
        if css["clientWidth"]:
            self.screen_scale = round(layout["clientWidth"] / css["clientWidth"] / self.own_zoom, 4)

    async def read_history(self) -> None:
        """The browser process answers this, so it works under a dialog and on a page that is hung."""
        await asyncio.shield(self.connected)
        self._history_stale = False
        history = await self.cdp.send("Page.getNavigationHistory")
        entries, index = history["entries"], history["currentIndex"]
        if index < 0:
            return
        first = 1 if entries[0]["url"] == BLANK else 0
        state = (
            entries[index]["url"] or BLANK,
            entries[index]["title"],
            index > first,
            index < len(entries) - 1,
        )
        if state != (self.url, self.title, self.can_go_back, self.can_go_forward):
            self.url, self.title, self.can_go_back, self.can_go_forward = state
            self.events.emit(SurfaceChanged())

    def on_head(self, icon_url: str) -> None:
        """The page's title or icon has changed."""
        self._read_history_soon()
        if (source := (self.page.url, icon_url)) != self._icon_source:
            self._icon_source = source
            loop.spawn(self._load_icon(source))

    async def _connect(self) -> None:
        self.cdp = await self.page.context.new_cdp_session(self.page)
        self.cdp.on("Page.javascriptDialogClosed", lambda _: self.forget(self.dialog))
        self.cdp.on("Page.frameResized", lambda _: loop.spawn(self.measure()))
        self.window_id = (await self.cdp.send("Browser.getWindowForTarget"))["windowId"]
        self.target_id = (await self.cdp.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        self._read_history_soon()

    def _read_history_soon(self) -> None:
        async def read() -> None:
            # Some pages change their title on every frame.
            await asyncio.sleep(0.05)
            await retry_between_documents(self.read_history)

        if not self._history_stale:
            self._history_stale = True
            loop.spawn(read())

    async def _load_icon(self, source: tuple[str, str]) -> None:
        icon = ""
        with suppress(PlaywrightError):
            # This request and its redirects would pass by a guard.
            if source[1].startswith("data:") or not self._guarded():
                icon = await load_favicon(self.cdp, *source)
        if source == self._icon_source and icon != self.favicon:
            self.favicon = icon
            self.events.emit(SurfaceChanged())

    def _on_navigated(self, frame: Frame) -> None:
        if frame is not self.page.main_frame:
            return
        if not frame.url.startswith("chrome-error:") and frame.url != self.url:
            self.url = frame.url
            self.events.emit(SurfaceChanged())
        self._read_history_soon()
        if self.viewport:
            loop.spawn(self.measure())

    def _on_crash(self) -> None:
        self.crashed = True
        self._block()
        self.forget(self.question)
        self.events.emit(Notice(kind="crash", text=f"The page at {redact(self.url)} crashed."))
        self.events.emit(SurfaceChanged())

    def _block(self) -> None:
        if not self._blocked.done():
            self._blocked.set_result(None)
