"""Keeping screenshots from closing a zoomed page's list or picker.

A zoomed page is smaller or larger than its window, so Blink takes each screenshot for a resize, and closes
what the page has open. There, screenshots and input take turns, and none is taken while a picker is open.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from opnb.surfaces.browser.errors import PromptOpen

T = TypeVar("T")

# A hung page answers nothing, nor does one whose screenshot a navigation has overtaken.
_LONGEST_WAIT = 2.0


class PickerGuard:
    def __init__(self) -> None:
        self.ask_page: Callable[[], Awaitable[bool]] | None = None
        """Asks whether a picker is open. The page's own report can come after the next screenshot."""
        self._turn = asyncio.Lock()
        self._inputs: set[asyncio.Task[Any]] = set()
        self._may_be_open = False

    async def before_input(self, *, may_open: bool) -> None:
        """Wait, in the task that sends the input, for any screenshot under way. Inputs keep their order."""
        async with self._turn:
            if may_open and (task := asyncio.current_task()):
                self._may_be_open = True
                self._inputs.add(task)
                task.add_done_callback(self._inputs.discard)

    async def screenshot(self, start: Callable[[], asyncio.Task[T]]) -> asyncio.Task[T]:
        """Call `start` between inputs, or raise `PromptOpen`."""
        async with self._turn:
            if self._may_be_open and await self._is_open():
                raise PromptOpen("A list or picker is open. Call answer(...) or dismiss() first.")
            await asyncio.wait([task := start()], timeout=_LONGEST_WAIT)
            return task

    async def _is_open(self) -> bool:
        if self._inputs:
            await asyncio.wait(self._inputs, timeout=_LONGEST_WAIT)
        is_open = False
        with suppress(TimeoutError):
            is_open = bool(self.ask_page and await asyncio.wait_for(self.ask_page(), _LONGEST_WAIT))
        self._may_be_open = is_open
        return is_open
