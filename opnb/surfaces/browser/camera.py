"""Frames and previews of the active tab: from shared memory where it is on the private screen, else by CDP."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from opnb.core.frame import Frame
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.errors import PromptOpen
from opnb.surfaces.browser.screencast import Screencast
from opnb.surfaces.browser.screenshots import Screenshots
from opnb.surfaces.browser.session import Session
from opnb.surfaces.surface import Preview

if TYPE_CHECKING:
    from opnb.surfaces.browser.window import PrivateWindow


class Camera:
    def __init__(self, session: Session, window: "PrivateWindow | None") -> None:
        self.effect_watched = False
        """True while a caller is looking for the last press's effect, and so needs no promise of freshness."""
        self._session, self._tabs, self._window = session, session.tabs, window
        self._screencast = Screencast(session.tabs)
        self._screenshots = Screenshots(session, self._screencast)
        self._painted_actions = -1
        self._painted_view: object = None

    @property
    def window(self) -> "PrivateWindow | None":
        """The private window, if the active tab is drawn in it."""
        window, tabs = self._window, self._tabs
        here = window and tabs.active.window_id == tabs.first_window and window.fits(tabs.viewport)
        return window if here else None

    def frame(self, check: loop.Check) -> Frame:
        if window := self._fresh_window(check):
            return window.frame(*self._view())
        return self._screenshots.frame(check)

    def await_change(self, after: Frame, timeout: float, check: loop.Check) -> Frame:
        unhurried = self.effect_watched and self._painted_view == (self._tabs.active, self._tabs.viewport)
        if window := self.window if unhurried else self._fresh_window(check):
            return window.wait_for_change(*self._view(), after, timeout)
        return self._screenshots.await_change(after, timeout, check)

    def glance(self, after: Frame | None, timeout: float) -> Frame | None:
        """The private screen as it is, once it differs from `after`; None where looking is not that cheap."""
        window = self.window
        if window is None or self._tabs.shown != (self._tabs.active, self._tabs.viewport):
            return None
        return window.wait_for_change(*self._view(), after, timeout) if after else window.frame(*self._view())

    def preview(self, after: Preview | None, timeout: float, check: loop.Check) -> Preview | None:
        deadline = time.monotonic() + timeout
        shown = after and after.source
        while True:
            check()
            self._session.chromium.check()
            wait = min(max(deadline - time.monotonic(), 0), 0.1)
            if self.window:
                frame = self.glance(shown if isinstance(shown, Frame) else None, wait)
                if frame is None:
                    time.sleep(min(wait, loop.CHECK_INTERVAL))
                elif frame is not shown:
                    return Preview(frame.to_jpeg(), frame.size, frame)
            elif picture := self._screencast.next(shown, wait):
                return Preview(picture.jpeg, self._tabs.viewport.frame_size, picture)
            if self._tabs.active.crashed:
                self._tabs.active.check()
            if time.monotonic() >= deadline:
                break
        if after is None and not self._tabs.active.no_dialog.is_set():
            frame = self.frame(check)
            return Preview(frame.to_jpeg(), frame.size, frame)
        return None

    def _view(self) -> tuple[tuple[int, int], float]:
        return self._tabs.viewport.frame_size, self._tabs.viewport.ratio * self._tabs.active.own_zoom

    def _fresh_window(self, check: loop.Check) -> "PrivateWindow | None":
        """The private window, once it shows the effect of everything done so far."""
        self._session.chromium.check()
        if self._window is None:
            return None
        with suppress(PromptOpen):
            self._tabs.active.check()
            while self.window:
                actions, view = self._session.actions, (self._tabs.active, self._tabs.viewport)
                if (actions, view) == (self._painted_actions, self._painted_view):
                    break
                self._screenshots.await_paint(check)
                self._painted_actions, self._painted_view = actions, view
                if view == (self._tabs.active, self._tabs.viewport):
                    break
        return self.window
