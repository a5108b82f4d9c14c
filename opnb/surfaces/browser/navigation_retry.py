"""Looking at a page whose document may be swapped for the next at any moment. Nothing here has an effect."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from opnb.surfaces.browser import loop
from opnb.surfaces.browser.document_commit import despite_navigation

T = TypeVar("T")

NEXT_TASK = "new Promise(done => { requestAnimationFrame(() => setTimeout(done)); setTimeout(done, 200) })"
DOCUMENT = "performance.timeOrigin"
"""Its value tells one document from the next."""
_RECHECK = 0.5
_SIGNS = ("context was destroyed", "cannot find context", "not attached", "was detached", "invalid frame")


def is_swap(error: Exception) -> bool:
    """Whether it says that a document, or an element, went while it was being asked about."""
    problem = str(error).partition("\n")[0].lower()
    return any(sign in problem for sign in _SIGNS)


async def in_one_document(page: Page, look: Callable[[Page], Coroutine[Any, Any, T]]) -> T:
    """For a look that hides secrets first and sees afterwards: it would show those of a newer document.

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
