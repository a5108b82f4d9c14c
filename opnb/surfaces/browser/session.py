"""A running browser, and the one way in which any thread gets work done on its active tab."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument, Error
from opnb.core.events import EventStream, Notice, SurfaceChanged
from opnb.core.secrets import redact
from opnb.core.signal import Signal
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.chromium import Chromium, LaunchOptions
from opnb.surfaces.browser.downloads import Downloads
from opnb.surfaces.browser.errors import PageError, PromptOpen
from opnb.surfaces.browser.prompts import Question
from opnb.surfaces.browser.tab import PAGE_TIMEOUT, LiveTab
from opnb.surfaces.browser.tabs import Tabs
from opnb.surfaces.browser.traffic import Traffic
from opnb.surfaces.browser.viewport import Viewport
from opnb.surfaces.inputs import Button, Input, Move, Touch

T = TypeVar("T")

_DOWNLOAD_TIMEOUT = 10.0
_PROMPT_TIMEOUT = 2.0
_ANIMATION_FRAME_TIMEOUT = 1.0


@dataclass(frozen=True)
class Settings:
    viewport: Viewport
    downloads: Path
    in_new_tab: bool
    """Whether to leave the tabs that are already open alone."""


class BrowserSession:
    def __init__(self, source: LaunchOptions | str, settings: Settings) -> None:
        self.events: EventStream = Signal()
        self.chromium = Chromium(source)
        self.downloads = Downloads(settings.downloads, self.events)
        self.tabs = Tabs(self.chromium, settings.viewport, self.downloads, self.events)
        self.traffic = Traffic(self.chromium, self.tabs)
        self.actions = 0
        """Counts what has been done to the page, so that a picture can tell whether it is older."""
        self._settings = settings
        self.chromium.ended.subscribe(self._on_ended)

    def start(self) -> None:
        async def start() -> None:
            await self.chromium.start(self.tabs.viewport, await self.traffic.switches())
            await self._translated(self.traffic.start())
            await self._translated(self.tabs.start(in_new_tab=self._settings.in_new_tab))

        self._starting = loop.submit(start())
        loop.wait(self._starting)

    def close(self) -> None:
        async def close() -> None:
            # An interrupted start carries on, and what it starts must be ended too.
            with suppress(Exception):
                await asyncio.wait_for(asyncio.wrap_future(self._starting), PAGE_TIMEOUT)
            await self.downloads.finish(_DOWNLOAD_TIMEOUT)
            await self.chromium.close()
            self.traffic.close()

        closing = loop.submit(close())
        if not loop.on_loop():
            loop.wait(closing)

    def run(self, work: Coroutine[Any, Any, T], check: loop.Check) -> T:
        """Wait for `work`, and give its failure as an opnb error."""

        def check_both() -> None:
            check()
            self.chromium.check()

        try:
            return loop.run(self._translated(work), check_both)
        except Error:
            check()
            raise

    def act(self, work: Coroutine[Any, Any, T], check: loop.Check) -> T:
        """`run`, for work that may change the picture."""
        try:
            return self.run(work, check)
        finally:
            self.actions += 1

    def act_in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """Start `work`, and tell of its failure in a notice."""

        async def act() -> None:
            try:
                await self._translated(work)
            except PromptOpen:
                pass
            except Error as error:
                self.events.emit(Notice(kind="error", text=str(error)))
            finally:
                self.actions += 1

        loop.submit(act())

    async def reply(self, reply: Callable[[Question], Coroutine[Any, Any, None]]) -> None:
        """Reply to the active tab's question. One that the last input is about to open counts too."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROMPT_TIMEOUT):
                while self.tabs.active.question is None:
                    await asyncio.sleep(loop.CHECK_INTERVAL)
        tab = self.tabs.active
        if (question := tab.question) is None:
            raise BadArgument("No dialog, list, picker or file chooser is open. Look at `prompt` first.")
        if tab.dialog:
            await reply(question)
        else:
            # The page's handler for the choice may open a dialog in its turn.
            with suppress(PromptOpen):
                await tab.guard(reply(question))
        tab.forget(question)

    async def on_tab(
        self, work: Callable[[LiveTab], Awaitable[T]], timeout: float | None = PAGE_TIMEOUT
    ) -> T:
        """Do `work` on the active tab, after the input sent so far."""

        async def do(tab: LiveTab) -> T:
            return await work(tab)

        tab = await self.settled()
        tab.check()
        return await tab.guard(do(tab), timeout)

    async def settled(self) -> LiveTab:
        """The active tab, once it has handled all input, which may make another tab the active one."""
        await self.tabs.input(self.tabs.active).flush()
        return await self.tabs.ready()

    def release(self, event: Input, *, wait: bool) -> None:
        """Nothing cancels a release. Whatever is done next comes after it, even without `wait`."""
        self.actions += 1
        releasing = loop.submit(self._translated(self._release(event)))
        if wait:
            loop.wait(releasing, self.chromium.check)

    def animation_frame(self) -> Future[bool]:
        """Whether the page runs an animation loop, known once it has run a frame or plainly cannot."""
        return loop.submit(self.tabs.active.await_frames(1, _ANIMATION_FRAME_TIMEOUT))

    async def press(self, event: Input, *, by_person: bool) -> None:
        """Send any input but a release."""
        try:
            tab = await self.tabs.ready()
        except PromptOpen:
            if isinstance(event, Move):
                return
            raise
        picker = tab.picker
        if not (picker and isinstance(event, Button | Touch) and await tab.guard(picker.is_open())):
            await self.tabs.input(tab).send(event, by_person=by_person)
        elif by_person:
            await tab.guard(picker.dismiss())
            tab.forget(picker)
        else:
            # A frame can show the picker, but the press would land on whatever it hides.
            raise PromptOpen(f"{picker.notice} It cannot be clicked. Call answer(...) or dismiss().")

    async def _release(self, event: Input) -> None:
        await self.tabs.input(self.tabs.active).release(event)

    async def _translated(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await work
        except Error:
            raise
        except Exception as error:
            # The death of Playwright's driver comes as a bare Exception.
            await self.chromium.probe()
            if not isinstance(error, PlaywrightError):
                raise
            raise PageError(redact(error.message.partition("\nCall log:")[0].strip())) from None

    def _on_ended(self, _: None) -> None:
        self.events.emit(Notice(kind="crash", text="The browser has ended."))
        self.events.emit(SurfaceChanged())
