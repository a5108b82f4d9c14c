"""One Chromium, launched or attached to, with the Playwright driver that talks to it."""

import asyncio
import os
import socket
import sys
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from playwright.async_api import BrowserContext, CDPSession, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import SurfaceCrashed, SurfaceError
from opnb.core.signal import Signal
from opnb.surfaces.browser import profile
from opnb.surfaces.browser.viewport import Viewport
from opnb.surfaces.user_namespaces import refusal

if TYPE_CHECKING:
    from opnb.surfaces.browser.window import PrivateWindow

NO_SANDBOX = "OPNB_NO_CHROMIUM_SANDBOX"

_SANDBOX_FAILURES = ("sandboxing failed", "No usable sandbox", "move to new namespace", "SUID sandbox helper")
_EXIT_TIMEOUT = 10.0
_DRIVER_TIMEOUT = 3.0
_WINDOW_TIMEOUT = 20.0

_SWITCHES = (
    # A frame must show where a scroll ends, and text must look the same however it is captured.
    "--disable-smooth-scrolling",
    "--disable-lcd-text",
    # No warning bars above the page, and no offer to restore it.
    "--test-type",
    "--hide-crash-restore-bubble",
)
# UDP goes past the relay, and so past the guards. The second is the spelling of Chromium's headless shell.
_NO_UDP = tuple(f"--{each}webrtc-ip-handling-policy=disable_non_proxied_udp" for each in ("", "force-"))
# Nobody could answer a permission prompt in a window that nobody sees.
_HIDDEN_SWITCHES = ("--deny-permission-prompts", "--mute-audio")
_PRIVATE_WINDOW_SWITCHES = (
    *("--kiosk", "--ozone-platform=x11", "--window-position=0,0"),
    # No tips about new features, and no dialog that lingers while it fades.
    *("--propagate-iph-for-testing", "--animation-duration-scale=0"),
    # As when headless, the browser outlives its last tab.
    "--keep-alive-for-test",
)


@dataclass(frozen=True)
class LaunchOptions:
    program: Path
    headless: bool
    profile: Path | None
    debug_port: int | None
    webrtc: bool
    window: "PrivateWindow | None" = None


class Chromium:
    """`source` is how to launch one, or the CDP address of one that is running."""

    context: BrowserContext
    cdp: CDPSession

    def __init__(self, source: LaunchOptions | str) -> None:
        self.source = source
        self.launch = source if isinstance(source, LaunchOptions) else None
        self.pid: int | None = None
        self.alive = True
        self.ended: Signal[None] = Signal()
        self._processes: list[psutil.Process] = []
        self._cleanup = AsyncExitStack()
        self._scratch = ExitStack()

    async def start(self, viewport: Viewport, switches: list[str]) -> None:
        playwright = await async_playwright().start()
        # The driver ends when its pipe closes, which a forked child of this process can hold open.
        self._cleanup.push_async_callback(lambda: asyncio.wait_for(playwright.stop(), _DRIVER_TIMEOUT))
        if isinstance(self.source, LaunchOptions):
            folder = self._profile(self.source)
            self.context = await _launch(playwright, self.source, folder, viewport, switches)
            self._cleanup.push_async_callback(self.context.close)
        else:
            self.context = await _attach(playwright, self.source)
        browser = self.context.browser
        assert browser
        browser.on("disconnected", lambda _: self._end())
        self.cdp = await browser.new_browser_cdp_session()
        if self.launch:
            processes = (await self.cdp.send("SystemInfo.getProcessInfo"))["processInfo"]
            self.pid = next(process["id"] for process in processes if process["type"] == "browser")
            self._processes = _lineage(self.pid)
            if self.launch.window:
                await _adopt(self.launch.window, viewport)

    def check(self) -> None:
        if self.alive:
            return
        if self.launch:
            raise SurfaceCrashed(
                "Chromium has ended: it crashed, or was closed or killed. Open a new Browser."
            )
        raise SurfaceCrashed("The attached browser has ended or disconnected. Start it and attach again.")

    async def probe(self) -> None:
        """A call can fail before the news arrives that the browser or its driver has ended, so ask."""
        try:
            await asyncio.wait_for(self.cdp.send("Browser.getVersion"), _EXIT_TIMEOUT)
        except TimeoutError:
            pass
        except Exception:
            self._end()
        self.check()

    async def close(self) -> None:
        """End a launched browser, gently so that it saves its profile. Leave an attached one running."""
        self.alive = False
        # Whatever has died already refuses to close, with errors of several kinds.
        with suppress(Exception):
            await asyncio.wait_for(self._cleanup.aclose(), _EXIT_TIMEOUT)
        for process in self._processes:
            with suppress(psutil.Error):
                process.kill()
        self._scratch.close()

    def _profile(self, launch: LaunchOptions) -> Path:
        """Playwright's own temporary profile cannot be given preferences."""
        if launch.profile:
            return launch.profile
        if launch.window:
            return launch.window.scratch / "profile"
        return self._scratch.enter_context(profile.temporary())

    def _end(self) -> None:
        if self.alive:
            self.alive = False
            self.ended.emit(None)


async def _launch(
    playwright: Playwright, launch: LaunchOptions, folder: Path, viewport: Viewport, more_switches: list[str]
) -> BrowserContext:
    switches = [
        *_SWITCHES,
        *more_switches,
        *(() if launch.webrtc else _NO_UDP),
        f"--force-device-scale-factor={viewport.scale}",
        "--window-size={},{}".format(*viewport.size),
        *(_HIDDEN_SWITCHES if launch.headless else ()),
        # With no display there is no real GPU, and drawing in software is far cheaper than emulating one.
        *(["--disable-gpu"] if launch.headless and sys.platform == "linux" else ()),
        *(_PRIVATE_WINDOW_SWITCHES if launch.window else ()),
    ]
    if launch.debug_port:
        _check_free(launch.debug_port)
        switches.append(f"--remote-debugging-port={launch.debug_port}")
    profile.decline_offers(folder)
    try:
        return await playwright.chromium.launch_persistent_context(
            folder,
            executable_path=launch.program,
            args=switches,
            ignore_default_args=["--hide-scrollbars"],
            env={**os.environ, **(launch.window.environment if launch.window else {})},
            headless=launch.headless and not launch.window,
            no_viewport=True,
            chromium_sandbox=is_sandboxed(),
            # A kernel interrupt reaches the driver too, and must end only the cell.
            handle_sigint=False,
        )
    except PlaywrightError as error:
        raise _launch_failure(launch, error.message) from None


def is_sandboxed() -> bool:
    """Chromium refuses to start its own sandbox as root. Anyone else has to ask to go without."""
    return os.environ.get(NO_SANDBOX) != "1" and (sys.platform == "win32" or os.geteuid() != 0)


def _launch_failure(launch: LaunchOptions, log: str) -> SurfaceError:
    if launch.profile and any(sign in log for sign in ("ProcessSingleton", "existing browser session")):
        return profile.in_use(launch.profile)
    if "XServer" in log or "Missing X server" in log:
        advice = "headless=False needs a display. Leave headless on, and watch the page in a Cockpit."
    elif any(sign in log for sign in _SANDBOX_FAILURES):
        without = f"Or, if it will open only pages that you trust, set {NO_SANDBOX}=1 to go without."
        failure = f"{launch.program} could not start its own sandbox."
        if refused := refusal(failure, launch.program, "chromium", without):
            return refused
        advice = f"It could not start its own sandbox. Allow unprivileged user namespaces. {without}"
    else:
        advice = "Run `opnb doctor`."
    said = [line.partition("[err] ")[2] for line in log.splitlines() if "[err] " in line]
    details = "\n".join(list(dict.fromkeys(said))[-5:]) or log.partition("\n")[0]
    return SurfaceError(f"{launch.program} did not start. {advice} It said:\n{details}")


async def _attach(playwright: Playwright, cdp_url: str) -> BrowserContext:
    try:
        return (await playwright.chromium.connect_over_cdp(cdp_url)).contexts[0]
    except PlaywrightError as error:
        reason = error.message.partition("\n")[0].partition(": ")[2]
        raise SurfaceError(
            f"No browser answers at cdp_url ({reason}). Start Chrome with --remote-debugging-port=9222 and a "
            "--user-data-dir of its own, then pass cdp_url='http://127.0.0.1:9222'."
        ) from None


async def _adopt(window: "PrivateWindow", viewport: Viewport) -> None:
    deadline = asyncio.get_running_loop().time() + _WINDOW_TIMEOUT
    while not window.adopt() and asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(0.02)
    window.resize(viewport)


def _check_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise SurfaceError(f"debug_port {port} cannot be used ({error.strerror}). Choose another.") from None


def _lineage(pid: int) -> list[psutil.Process]:
    """The browser and what stands between it and this process: its driver, and any launcher script."""
    with suppress(psutil.Error, ValueError):
        browser = psutil.Process(pid)
        line = [browser, *browser.parents()]
        return line[: line.index(psutil.Process())]
    return []
