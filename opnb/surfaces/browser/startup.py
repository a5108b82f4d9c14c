"""Checking a Browser's options, starting everything that it needs, and ending it again in the right order."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

from opnb.core.errors import BadArgument, SurfaceBusy, SurfaceError, suggest
from opnb.surfaces.browser.address import origin_of, to_url
from opnb.surfaces.browser.capture import PageCapture
from opnb.surfaces.browser.chromium import LaunchOptions
from opnb.surfaces.browser.session import BrowserSession, Settings

_log = logging.getLogger("opnb")

Running: TypeAlias = tuple[BrowserSession, PageCapture, Callable[[], None]]
"""The last is the function that ends it all."""
Capture: TypeAlias = Literal["auto", "cdp", "xvfb"]


def usable_capture(capture: Capture, *, headless: bool, attached: bool) -> Capture:
    """`capture`, except that "auto" becomes "cdp" where a private screen is out of the question."""
    if capture not in get_args(Capture):
        raise BadArgument(f"{capture!r} is not a way to capture. {suggest(capture, get_args(Capture))}")
    possible = sys.platform == "linux" and headless and not attached
    if capture == "xvfb" and not possible:
        raise BadArgument(
            "capture='xvfb' needs Linux and a headless browser that opnb launches. Leave capture='auto'."
        )
    return "cdp" if capture == "auto" and not (possible and shutil.which("Xvfb")) else capture


def check_connection(cdp_url: str | None, profile: object, debug_port: int | None) -> None:
    if cdp_url is not None and not (isinstance(cdp_url, str) and cdp_url):
        raise BadArgument(f"cdp_url is an address such as 'http://127.0.0.1:9222', not {cdp_url!r}.")
    if cdp_url and (profile is not None or debug_port is not None):
        raise BadArgument("A running browser has its own profile and port. With cdp_url, leave both out.")
    if debug_port is not None and not (type(debug_port) is int and 0 < debug_port < 65536):
        raise BadArgument(f"debug_port is a port number from 1 to 65535, not {debug_port!r}.")


def allowed_origins(allow: str | Iterable[str]) -> set[str]:
    origins = set()
    for address in allow if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]:
        if not (origin := origin_of(to_url(address))):
            raise BadArgument(f"allow lists web origins, such as 'http://localhost:8000', not {address!r}.")
        origins.add(origin)
    return origins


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
