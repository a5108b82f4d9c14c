"""Starting everything that a Browser needs, and ending it again in the right order."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeAlias

from opnb.core.errors import SurfaceBusy, SurfaceError
from opnb.surfaces.browser.capture import PageCapture
from opnb.surfaces.browser.chromium import LaunchOptions
from opnb.surfaces.browser.options import Capture
from opnb.surfaces.browser.session import BrowserSession, Settings

_log = logging.getLogger("opnb")

Running: TypeAlias = tuple[BrowserSession, PageCapture, Callable[[], None]]
"""The last is the function that ends it all."""


def start(source: LaunchOptions | str, settings: Settings, capture: Capture) -> Running:
    """With "auto", a browser that cannot run on a private screen runs without one."""
    if capture == "auto":
        try:
            return _start(source, settings, private_screen=True)
        except SurfaceBusy:
            raise
        except SurfaceError as error:
            running = _start(source, settings, private_screen=False)
            _log.warning("Frames will come through CDP, which is slower, because: %s", error)
            return running
    return _start(source, settings, private_screen=capture == "xvfb")


def _start(source: LaunchOptions | str, settings: Settings, *, private_screen: bool) -> Running:
    with ExitStack() as cleanup:
        window = None
        if private_screen and isinstance(source, LaunchOptions):
            from opnb.surfaces.browser.window import PrivateWindow

            window = PrivateWindow(settings.viewport)
            cleanup.callback(window.close)
            source = replace(source, window=window)
        session = BrowserSession(source, settings)
        cleanup.callback(session.close)
        session.start()
        return session, PageCapture(session, window), cleanup.pop_all().close
