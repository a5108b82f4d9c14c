"""Taking the active tab to another page, whatever state the present one is in."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal, TypeAlias

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from opnb.core.secrets import redact
from opnb.surfaces.browser.errors import PageError, PromptOpen
from opnb.surfaces.browser.navigation_retry import retry_between_documents
from opnb.surfaces.browser.relay import explained
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.browser.tabs import Tabs

Start: TypeAlias = Callable[[Page], Awaitable[object]]
"""Begins a navigation, and returns when the new document has been committed."""

_ERROR_PAGE_TIMEOUT = 2.0
_QUICK_REPLY = 1.0
_HUNG_AFTER = 10.0


async def dismiss_dialog(tab: LiveTab) -> None:
    """Leaving a page closes its dialog, as it does for a person."""
    if dialog := tab.dialog:
        with suppress(PlaywrightError):
            await dialog.dismiss()
        tab.forget(dialog)


async def goto(tabs: Tabs, url: str, timeout: float) -> None:
    await _replace_if_stuck(tabs)
    await _navigate(tabs, lambda page: page.goto(url, wait_until="commit", timeout=0), timeout)


async def reload(tabs: Tabs, timeout: float) -> None:
    url = tabs.active.url
    if await _replace_if_stuck(tabs):
        await goto(tabs, url, timeout)
    else:
        await _navigate(tabs, lambda page: page.reload(wait_until="commit", timeout=0), timeout)


async def step(tabs: Tabs, direction: Literal[-1, 1], timeout: float) -> None:
    """Go back or forward, if the history reaches that far."""
    tab = await tabs.current()
    try:
        await asyncio.wait_for(retry_between_documents(tab.read_history), timeout)
    except TimeoutError:
        raise _unanswered(timeout) from None
    if direction < 0 and tab.can_go_back:
        await _navigate(tabs, lambda page: page.go_back(wait_until="commit", timeout=0), timeout)
    elif direction > 0 and tab.can_go_forward:
        await _navigate(tabs, lambda page: page.go_forward(wait_until="commit", timeout=0), timeout)


async def switch(tabs: Tabs, tab: LiveTab) -> None:
    if tab is not tabs.active:
        await dismiss_dialog(tabs.active)
        tabs.activate(tab)


async def _navigate(tabs: Tabs, start: Start, timeout: float) -> None:
    """Wait for the page to load. One that is showing, but still loading at the timeout, is no failure."""
    await dismiss_dialog(await tabs.current())
    tab = await tabs.ready()
    deadline = asyncio.get_running_loop().time() + timeout
    try:
        await tab.guard(_commit(tab, start, timeout), None)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await tab.guard(tab.page.wait_for_load_state(timeout=0), None)
                await tab.guard(tab.measure(), None)
    except PromptOpen:
        # A page that greets with an alert has been reached. One that asks before unloading has not been left.
        if tab.dialog and tab.dialog.prompt.kind == "beforeunload":
            raise
    finally:
        with suppress(PlaywrightError):
            await tab.read_history()


async def _replace_if_stuck(tabs: Tabs) -> bool:
    """Put a blank tab in the place of one that navigating would not fix."""
    old = await tabs.current()
    await dismiss_dialog(old)
    if not (old.crashed or old.input_blocked) and await _responds(old):
        return False
    index = tabs.open.index(old)
    await tabs.move(await tabs.new(), index)
    await tabs.close(old)
    return True


async def _responds(tab: LiveTab) -> bool:
    for timeout in _QUICK_REPLY, max(_HUNG_AFTER - tab.unresponsive_for, 2 * _QUICK_REPLY):
        with suppress(PageError):
            with suppress(PlaywrightError, PromptOpen):
                await tab.ping(timeout)
            return True
        # A navigation that is waiting for its server also holds up every question to the page.
        await _stop_loading(tab)
    return False


async def _stop_loading(tab: LiveTab) -> None:
    with suppress(PlaywrightError):
        await tab.cdp.send("Page.stopLoading")


def _unanswered(timeout: float) -> PageError:
    return PageError(f"The page did not answer within {timeout:g} s. Check it, or raise timeout=.")


async def _commit(tab: LiveTab, start: Start, timeout: float) -> None:
    committed = asyncio.Event()

    def note(_: object) -> None:
        committed.set()

    tab.page.on("framenavigated", note)
    try:
        await asyncio.wait_for(retry_between_documents(lambda: start(tab.page)), timeout)
    except TimeoutError:
        await _stop_loading(tab)
        raise _unanswered(timeout) from None
    except PlaywrightError as error:
        problem = error.message.partition("\n")[0].partition(": ")[2]
        if "Download is starting" in problem or "interrupted by another navigation" in problem:
            return
        if not problem.startswith("net::"):
            raise
        # Chromium's error page arrives just after, and would interrupt the next navigation.
        if "ERR_ABORTED" not in problem:
            with suppress(TimeoutError):
                await asyncio.wait_for(committed.wait(), _ERROR_PAGE_TIMEOUT)
        raise PageError(
            f"The page did not load ({redact(explained(problem))}). Check the address and the network."
        ) from None
    finally:
        tab.page.remove_listener("framenavigated", note)
