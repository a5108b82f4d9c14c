"""What only a browser can do to help judge a control's look: finish its fade, and draw it without focus."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from opnb.core.errors import SurfaceError
from opnb.core.frame import Frame
from opnb.surfaces.surface import Surface

if TYPE_CHECKING:
    from playwright.async_api import Page

    from opnb.surfaces.browser import Browser

_TIMEOUT = 5

# A transition may begin with a delay, during which the picture is still.
_AWAIT_TRANSITIONS = """() => Promise.race([
  new Promise((resolve) => setTimeout(resolve, 2500)),
  Promise.allSettled(document.getAnimations()
    .filter((each) => each instanceof CSSTransition && each.effect.getComputedTiming().endTime <= 2500)
    .map((each) => each.finished)),
]).then(() => {})"""

# The page hears no event, so its menus stay open. A field keeps its focus: losing it would commit an edit.
_SUSPEND_FOCUS = """() => {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  if (!focused || focused.matches("body, iframe, frame")) return { kept: false };
  if (focused.matches(":read-write, select")) return { kept: true };
  const events = ["blur", "focus", "focusin", "focusout"], mute = (event) => event.stopImmediatePropagation();
  const animations = () => [document, focused.getRootNode(), focused.shadowRoot]
    .flatMap((root) => root?.getAnimations() ?? []);
  const quietly = (change) => {
    const running = animations();
    for (const type of events) addEventListener(type, mute, true);
    change();
    for (const type of events) removeEventListener(type, mute, true);
    const fades = animations().filter((each) => each instanceof CSSTransition && !running.includes(each));
    for (const fade of fades) fade.finish();
  };
  const focusVisible = focused.matches(":focus-visible");
  // A menu that is shown by :focus-within stays open while its container has the focus.
  const container = focused.parentElement?.closest("[tabindex]");
  quietly(() => container ? container.focus({ preventScroll: true, focusVisible: false }) : focused.blur());
  const standIn = document.activeElement;
  const restore = () => {
    clearTimeout(timer);
    if (document.activeElement !== standIn) return;
    quietly(() => focused.focus({ preventScroll: true, focusVisible }));
  };
  // For a run that is stopped before it can restore the focus.
  const timer = setTimeout(restore, 5000);
  return { kept: false, restore };
}"""


def await_transitions(surface: Surface) -> None:
    if browser := _browser(surface):
        with suppress(SurfaceError):
            browser.run_on_page(lambda page: _in_each_frame(page, _AWAIT_TRANSITIONS), timeout=_TIMEOUT)


def frame_without_focus(surface: Surface) -> Frame | None:
    """The screen as it is drawn when nothing has the keyboard focus, or None where that cannot be had."""
    if not (browser := _browser(surface)):
        return None

    async def ask(script: str) -> list[Any]:
        return await asyncio.gather(*(each.evaluate(script) for each in suspended), return_exceptions=True)

    with suppress(SurfaceError):
        suspended = browser.run_on_page(lambda page: _in_each_frame(page, _SUSPEND_FOCUS), timeout=_TIMEOUT)
        try:
            frame = browser.frame()
        finally:
            kept = browser.run_on_page(lambda _: ask("(it) => (it.restore?.(), it.kept)"), timeout=_TIMEOUT)
        return None if True in kept else frame
    return None


def _browser(surface: Surface) -> "Browser | None":
    return cast("Browser", surface) if hasattr(surface, "run_on_page") else None


async def _in_each_frame(page: "Page", script: str) -> list[Any]:
    """A handle to each result. A frame that is navigating gives none."""
    calls = (frame.evaluate_handle(script) for frame in page.frames if frame.url)
    return [
        each for each in await asyncio.gather(*calls, return_exceptions=True) if hasattr(each, "evaluate")
    ]
