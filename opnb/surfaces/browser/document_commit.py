"""The moment between two documents, when Chromium has sent the new one to its process but does not show it.

It then refuses to reload, to go through the history, or to take pictures. A refusal has had no effect.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from opnb.surfaces.browser import loop

T = TypeVar("T")

_REFUSAL = "Not attached to an active page"
_REPLACED = "Execution context was destroyed"


async def after_handover(command: Callable[[], Awaitable[T]]) -> T:
    """Give `command` again for as long as it is refused, which a page that hangs can make for ever."""
    return await _repeat_while(_REFUSAL, command)


async def despite_navigation(page: Page, look: Callable[[], Awaitable[T]]) -> T:
    """Await something that only looks at `page`, afresh whenever its document goes from under it."""
    gone: list[object] = []

    def note(frame: object) -> None:
        gone.append(frame)

    page.on("framenavigated", note)
    page.on("framedetached", note)
    try:
        while True:
            gone.clear()
            try:
                return await look()
            except PlaywrightError:
                # This is answered only once a document that is on its way has arrived.
                await _repeat_while(_REPLACED, lambda: page.evaluate("0"))
                if not gone:
                    raise
    finally:
        page.remove_listener("framenavigated", note)
        page.remove_listener("framedetached", note)


async def _repeat_while(failure: str, command: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await command()
        except PlaywrightError as error:
            if failure not in error.message:
                raise
        await asyncio.sleep(loop.CHECK_INTERVAL)
