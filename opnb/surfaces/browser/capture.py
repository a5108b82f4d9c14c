"""Frames and previews of the active tab: from the private screen where it shows the tab, else by CDP.

The private screen would be wrong for a popup window, under a dialog or a picker, after a resize past its
size, and while Chromium draws something of its own over the page.
"""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from opnb.core.frame import Frame
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.errors import PromptOpen
from opnb.surfaces.browser.overlay_check import OverlayCheck
from opnb.surfaces.browser.render_thread import RenderThread
from opnb.surfaces.browser.screencast import Screencast
from opnb.surfaces.browser.screenshots import Screenshots
from opnb.surfaces.browser.session import BrowserSession
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.surface import Preview

if TYPE_CHECKING:
    from opnb.surfaces.browser.window import PrivateWindow

_PREVIEW_SLICE = 0.1


class PageCapture:
    def __init__(self, session: BrowserSession, window: "PrivateWindow | None") -> None:
        self.effect_watched = False
        """True while a caller polls for the last press's effect, so frames need not wait for the paint."""
        self._session, self._tabs, self._window = session, session.tabs, window
        self._screencast = Screencast(session.tabs)
        self._screenshots = Screenshots(session, self._screencast)
        self._overlay = OverlayCheck()
        self._render_thread = RenderThread(session.chromium.pid)
        self._painted_actions = -1
        self._painted_view: object = None
        self._last: tuple[LiveTab, Frame] | None = None

    @property
    def window(self) -> "PrivateWindow | None":
        """The private window, if it shows just what a screenshot would."""
        return None if self._overlay.covered else self._window_with_tab()

    def frame(self, check: loop.Check) -> Frame:
        try:
            window = self._fresh_window(check)
            return self._keep(window.frame(*self._view()) if window else self._screenshots.frame(check))
        except PromptOpen:
            return self._held_frame()

    def await_change(self, after: Frame, timeout: float, check: loop.Check) -> Frame:
        painted = self._painted_view == (self._tabs.active, self._tabs.viewport)
        skip_paint_wait = self.effect_watched and painted
        try:
            if window := self._checked_window() if skip_paint_wait else self._fresh_window(check):
                return self._keep(window.wait_for_change(*self._view(), after, timeout))
            return self._keep(self._screenshots.await_change(after, timeout, check))
        except PromptOpen:
            if not (held := self._held_frame()).same_pixels(after):
                return held
            time.sleep(timeout)
            return after

    def keep_time(self) -> None:
        """For a moment, do nothing that would delay frames."""
        self._overlay.postpone()

    def peek(self, after: Frame | None, timeout: float) -> Frame | None:
        """The private screen as it is, once it differs from `after`; None where looking is not that cheap."""
        window = self.window
        if window is None or self._tabs.shown != (self._tabs.active, self._tabs.viewport):
            return None
        view = self._view()
        return self._keep(window.wait_for_change(*view, after, timeout) if after else window.frame(*view))

    def preview(self, after: Preview | None, timeout: float, check: loop.Check) -> Preview | None:
        deadline = time.monotonic() + timeout
        while True:
            check()
            wait = min(max(deadline - time.monotonic(), 0), _PREVIEW_SLICE)
            with suppress(PromptOpen):
                if preview := self._newer_preview(after and after.source, wait):
                    return preview
            if self._tabs.active.dialog:
                if after is None:
                    return Preview.of(self._held_frame())
                time.sleep(wait)
            if time.monotonic() >= deadline:
                return None

    def _newer_preview(self, shown: object, wait: float) -> Preview | None:
        if not self._checked_window():
            picture = self._screencast.next(shown, wait)
            return Preview(picture.jpeg, self._tabs.viewport.frame_size, picture) if picture else None
        frame = self.peek(shown if isinstance(shown, Frame) else None, wait)
        if frame is None:
            time.sleep(min(wait, loop.CHECK_INTERVAL))
        return None if frame is None or frame is shown else Preview.of(frame)

    def _view(self) -> tuple[tuple[int, int], float]:
        return self._tabs.viewport.frame_size, self._tabs.viewport.ratio * self._tabs.active.own_zoom

    def _window_with_tab(self) -> "PrivateWindow | None":
        window, tab = self._window, self._tabs.active
        # A dropdown's list is a window of its own, and a dialog is drawn over the page.
        in_view = tab.window_id == self._tabs.first_window and not (tab.picker or tab.dialog)
        return window if window and in_view and window.fits(self._tabs.viewport) else None

    def _checked_window(self) -> "PrivateWindow | None":
        self._session.chromium.check()
        tab, view = self._tabs.active, self._view()
        tab.check()
        if (window := self._window_with_tab()) and self._tabs.shown == (tab, self._tabs.viewport):
            self._overlay.check_if_due(tab, lambda: window.frame(*view))
        return self.window

    def _fresh_window(self, check: loop.Check) -> "PrivateWindow | None":
        """The private window, once it shows the effect of everything done so far."""
        while window := self.window:
            actions, view = self._session.actions, (self._tabs.active, self._tabs.viewport)
            if (actions, view) != (self._painted_actions, self._painted_view):
                self._await_paint(window, check)
                self._painted_actions, self._painted_view = actions, view
            if view == (self._tabs.active, self._tabs.viewport):
                break
        self._checked_window()
        self._overlay.await_first_check(check)
        return self.window

    def _await_paint(self, window: "PrivateWindow", check: loop.Check) -> None:
        """A screenshot waits for all that the page has painted, but can come before the X server has it."""
        self._screenshots.await_drawing(check)
        if not self._render_thread.is_idle():
            self._screenshots.await_drawing(check)
        window.sync()

    def _keep(self, frame: Frame) -> Frame:
        self._last = self._tabs.active, frame
        return frame

    def _held_frame(self) -> Frame:
        """For a page that a prompt keeps from being captured: its last frame, or else a blank one."""
        (width, height), scale = self._view()
        if self._last and self._last[0] is self._tabs.active and self._last[1].size == (width, height):
            return self._last[1]
        return self._keep(Frame.adopt(np.full((height, width, 3), 255, np.uint8), scale))
