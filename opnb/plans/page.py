"""Looking at the plan's tab, and waiting until it can be acted on. Nothing here sends input."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator, Page

from opnb.core.errors import Error
from opnb.core.geometry import Point
from opnb.surfaces.browser import Browser, PromptOpen
from opnb.surfaces.browser.navigation_retry import (
    DOCUMENT,
    NEXT_TASK,
    await_commit,
    despite_navigation,
    is_swap,
)

T = TypeVar("T")

_SCRIPT = Path(__file__).with_name("elements.js").read_text(encoding="utf-8")
_POLL = 0.05
_SHORTEST_TIMEOUT = 0.25
_GRACE = 5.0
_QUERY_MS = 5000
_STATUS = "performance.getEntriesByType('navigation')[0]?.responseStatus"
_FIRST_ERROR_STATUS = 400


class StepFailed(Error):
    """A step of a plan did not do what it says."""


class PageReplaced(StepFailed):
    """The page was replaced between finding an element and clicking it."""


class NotReady(Exception):
    """An element cannot be used yet. The message says why."""


def script(name: str) -> str:
    return f"(element, argument) => {{ {_SCRIPT}; return elements.{name}(element, argument) }}"


class PlanPage:
    def __init__(self, browser: Browser, warn: Callable[[str], None]) -> None:
        self.browser = browser
        self._warn = warn
        self._tab = self._active_tab()
        self._document: float | None = None
        self.begin_step(30)

    def begin_step(self, seconds: float) -> None:
        self.seconds, self._deadline = seconds, time.monotonic() + seconds

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self._deadline

    @property
    def ms_left(self) -> float:
        """For Playwright, which takes 0 to mean no limit, and overflows past 31 bits."""
        return min(max(self._deadline - time.monotonic(), _SHORTEST_TIMEOUT) * 1000, 2**31 - 1)

    def query(self, work: Callable[[Page], Awaitable[T]], seconds: float = 0) -> T:
        """Do `work`, which has no effect and so can begin again after a dialog, or in a new document."""
        while True:
            try:
                return self.browser.run_on_page(
                    lambda page: despite_navigation(page, lambda: work(page)),
                    timeout=max(seconds, self.ms_left / 1000) + _GRACE,
                )
            except PromptOpen:
                if self.expired:
                    raise
                self.close_prompt()

    def close_prompt(self) -> None:
        """As Playwright does by default: accept a leave-page warning, and dismiss any other dialog."""
        if prompt := self.browser.prompt:
            self.browser.answer() if prompt.kind == "beforeunload" else self.browser.dismiss()
            if prompt.kind in ("alert", "confirm", "prompt"):
                self._warn(f"The page's {prompt.kind} dialog was dismissed: {prompt.message[:200]!r}.")

    def keep_tab(self) -> None:
        """A plan's selectors are for the tab that it began in, whatever that opens."""
        if self._active_tab() != self._tab and any(tab.id == self._tab for tab in self.browser.tabs):
            self._warn(f"A new tab opened at {self.browser.url}. The plan stays in its own.")
            self.browser.switch_tab(self._tab)

    def settle(self) -> None:
        """Wait for a navigation that the last input began."""

        async def settle(page: Page) -> None:
            await await_commit(page)
            if not page.is_closed():
                await page.wait_for_load_state("domcontentloaded", timeout=self.ms_left)

        self.query(settle)

    def check_loaded(self) -> None:
        async def status(page: Page) -> tuple[str, int]:
            with suppress(PlaywrightError):
                code = await despite_navigation(page, lambda: page.evaluate(_STATUS))
                return page.url, code or 0
            return page.url, 0

        url, code = self.query(status)
        self.check_status(code)
        if url.startswith("chrome-error:"):
            raise StepFailed(f"{self.browser.url} did not load. Check the address and the network.")

    def check_status(self, code: int | None) -> None:
        if code and code >= _FIRST_ERROR_STATUS:
            raise StepFailed(
                f"{self.browser.url} answered with HTTP {code}. Check the address and the server."
            )

    def until(self, selector: str, ready: Callable[[Locator], Awaitable[T]]) -> T:
        """Ask `ready` about the selector's first match, until it stops raising NotReady."""

        async def poll(page: Page) -> T:
            element = page.locator(selector).first
            while True:
                try:
                    return await ready(element)
                except NotReady as error:
                    lack = str(error)
                except PlaywrightError as error:
                    if not (is_swap(error) or "Timeout" in error.message):
                        raise
                    lack = "kept being replaced"
                if self.expired:
                    raise StepFailed(
                        f"{selector!r} {lack} after {self.seconds:g} s. Check the selector, or raise timeout."
                    )
                await asyncio.sleep(_POLL)

        return self.query(poll)

    def wait_for(self, selector: str, state: str) -> None:
        async def reached(element: Locator) -> None:
            if state == "visible":
                await _usable(element, enabled=False)
            elif state == "attached":
                await _present(element)
            elif await (element.is_visible() if state == "hidden" else element.count()):
                raise NotReady(f"was still not {state}")

        self.until(selector, reached)

    def read(self, selector: str, what: Callable[[Locator], Awaitable[T]]) -> T:
        async def read(element: Locator) -> T:
            await _present(element)
            return await what(element)

        return self.until(selector, read)

    def text(self, selector: str) -> str:
        rendered = "element => element.innerText ?? element.textContent"
        return str(self.read(selector, lambda element: element.evaluate(rendered, timeout=_QUERY_MS)))

    def is_checked(self, selector: str) -> bool:
        return self.read(selector, lambda element: element.is_checked(timeout=_QUERY_MS))

    def point(self, selector: str, *, enabled: bool) -> Point:
        """A frame pixel that is on the element, once that is still and uncovered."""

        async def aim(element: Locator) -> Point:
            ratio, self._document = await element.page.evaluate(f"[devicePixelRatio, {DOCUMENT}]")
            await _usable(element, enabled=enabled)
            share = await element.evaluate(script("openPoint"), timeout=_QUERY_MS)
            if share is None:
                raise NotReady("was still covered by another element")
            before = await element.bounding_box(timeout=_QUERY_MS)
            await element.page.evaluate(NEXT_TASK)
            if not before or before != await element.bounding_box(timeout=_QUERY_MS):
                raise NotReady("was still moving")
            x, y = before["x"] + share[0] * before["width"], before["y"] + share[1] * before["height"]
            point, (width, height) = Point(int(x * ratio), int(y * ratio)), self.browser.size
            if not (0 <= point.x < width and 0 <= point.y < height):
                await element.scroll_into_view_if_needed(timeout=_QUERY_MS)
                raise NotReady("was still out of view")
            return point

        return self.until(selector, aim)

    def check_same_document(self) -> None:
        """The last `point` means nothing in another document."""
        if self.query(lambda page: page.evaluate(DOCUMENT)) != self._document:
            raise PageReplaced(
                "The page kept being replaced before it could be clicked. Put observeStable first."
            )

    def field(self, selector: str) -> str:
        """All that describes a field, once it can be filled."""

        async def describe(element: Locator) -> str:
            await _usable(element)
            if not await element.is_editable(timeout=_QUERY_MS):
                raise NotReady("was still read-only")
            return str(await element.evaluate(script("field"), timeout=_QUERY_MS))

        return self.until(selector, describe)

    def options(self, selector: str, choices: list[Any]) -> dict[int, str]:
        async def find(element: Locator) -> dict[int, str]:
            await _usable(element)
            if (found := await element.evaluate(script("options"), choices, timeout=_QUERY_MS)) is None:
                raise NotReady(f"had no option {' or '.join(map(repr, choices))}")
            return dict(found)

        return self.until(selector, find)

    def _active_tab(self) -> str:
        return next((tab.id for tab in self.browser.tabs if tab.active), "")


async def _present(element: Locator) -> None:
    if not await element.count():
        raise NotReady("matched nothing")


async def _usable(element: Locator, *, enabled: bool = True) -> None:
    if not await element.is_visible():
        await _present(element)
        raise NotReady("was still hidden")
    if enabled and not await element.is_enabled(timeout=_QUERY_MS):
        raise NotReady("was still disabled")
