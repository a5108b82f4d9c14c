"""Finding a Chrome, Chromium or Edge to launch."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright.async_api import async_playwright

from opnb.core.errors import NotInstalled
from opnb.surfaces.browser import loop

_COMMANDS = ("google-chrome-stable", "google-chrome", "chromium", "chromium-browser", "microsoft-edge")
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_ROOTS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
# Every Windows has Edge, which is a Chromium too.
_WINDOWS_APPS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")


def find_chromium() -> Path:
    """The program that `OPNB_CHROMIUM` names, else an installed browser, else Playwright's download."""
    if chosen := os.environ.get("OPNB_CHROMIUM"):
        if found := shutil.which(Path(chosen).expanduser()):
            return Path(found)
        raise NotInstalled(f"OPNB_CHROMIUM names {chosen}, which is not a program. Correct it or unset it.")
    for path in _candidates():
        if path.is_file():
            return path
    raise NotInstalled(
        "No Chrome, Chromium or Edge was found. Run `opnb setup`, or set OPNB_CHROMIUM to the browser's path."
    )


def _candidates() -> Iterator[Path]:
    for command in _COMMANDS:
        if (found := shutil.which(command)) and not _is_snap(Path(found)):
            yield Path(found)
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield from (folder / f"{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS)
    for app in _WINDOWS_APPS:
        yield from (Path(root, app) for root in map(os.environ.get, _WINDOWS_ROOTS) if root)
    yield loop.run(_playwright_download())


def _is_snap(program: Path) -> bool:
    """Ubuntu's Chromium is confined to a private /tmp, so its downloads cannot be reached."""
    if program.resolve().name == "snap":
        return True
    with program.open("rb") as file:
        return b"/snap/bin/" in file.read(4096)


async def _playwright_download() -> Path:
    async with async_playwright() as playwright:
        return Path(playwright.chromium.executable_path)
