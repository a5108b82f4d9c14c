"""Commands and queries that survive a navigation, which can replace a page's document at any moment.

Between two documents Chromium refuses to reload, to go through the history, or to take pictures. A refused
command has had no effect, so it is safe to repeat.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from opnb.surfaces.browser import loop

T = TypeVar("T")

NEXT_TASK = "new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 200) })"
DOCUMENT = "performance.timeOrigin"
"""Its value tells one document from the next."""
_RECHECK = 0.5
_REFUSAL = "Not attached to an active page"
_REPLACED = "Execution context was destroyed"
_SIGNS = ("context was destroyed", "cannot find context", "not attached", "was detached", "invalid frame")


def is_swap(error: Exception) -> bool:
    """Whether it says that a document, or an element, went while it was being asked about."""
    problem = str(error).partition("\n")[0].lower()
    return any(sign in problem for sign in _SIGNS)


async def in_one_document(page: Page, look: Callable[[Page], Coroutine[Any, Any, T]]) -> T:
    """Run `look` wholly within one document: secrets that it hid in the old one would show in the new.

    Chromium also never answers for a screenshot that a navigation has overtaken.
    """

    async def attempt() -> T:
        document = await page.evaluate(DOCUMENT)
        looking = loop.spawn(look(page))
        try:
            while True:
                done, _ = await asyncio.wait([looking], timeout=_RECHECK)
                if await page.evaluate(DOCUMENT) != document:
                    raise PlaywrightError("Another document has come.")
                if done:
                    return looking.result()
        finally:
            looking.cancel()

    return await despite_navigation(page, attempt)


async def await_commit(page: Page) -> None:
    """Return once a navigation that the last input began has shown its document, or has been refused."""
    with suppress(PlaywrightError):
        await page.evaluate(NEXT_TASK)
    # Once a navigation has begun, Chromium holds back questions to the page until it commits.
    with suppress(PlaywrightError):
        await despite_navigation(page, lambda: page.evaluate("0"))


async def retry_between_documents(command: Callable[[], Awaitable[T]]) -> T:
    """Repeat `command` while Chromium refuses it. On a hung page that is for ever, so use a timeout."""
    return await _repeat_while(_REFUSAL, command)


async def despite_navigation(page: Page, look: Callable[[], Awaitable[T]]) -> T:
    """Await a query of `page` that has no effect, and start it again whenever the document is replaced."""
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
