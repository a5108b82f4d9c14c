"""Installing the browser, the sandbox's programs and Tesseract's languages, where they are missing."""

import os
import shutil
import subprocess
import sys

from opnb.core.errors import NotInstalled, SurfaceError
from opnb.install.packages import chromium_is_a_snap, install_programs, run_aloud
from opnb.install.trials import try_browser, try_sandbox
from opnb.surfaces.browser.executable import find_chromium
from opnb.vision.text.ocr.tesseract import find_tesseract, installed_languages, language_for
from opnb.vision.text.text import Text

SANDBOX_PROGRAMS = ["Xvfb", "openbox", "bwrap"] if sys.platform == "linux" else []

_PLAYWRIGHT = [sys.executable, "-m", "playwright"]


def missing(programs: list[str]) -> list[str]:
    return [program for program in programs if not shutil.which(program)]


def install_browser() -> None:
    """Use an installed browser, else Playwright's download, else the system's package. Then launch it."""
    try:
        find_chromium()
    except NotInstalled:
        if os.environ.get("OPNB_CHROMIUM"):
            raise
        print("No Chrome, Chromium or Edge is installed, so Playwright's Chromium is being downloaded.")
        if run_aloud([*_PLAYWRIGHT, "install", "--no-shell", "chromium"]):
            if sys.platform == "linux" and not _browser_loads():
                print("It needs libraries that this system lacks.")
                run_aloud([*_PLAYWRIGHT, "install-deps", "chromium"])
        elif chromium_is_a_snap():
            raise NotInstalled(
                "That failed, and Ubuntu's own Chromium is a snap, which opnb cannot use. "
                "Install Google Chrome from its .deb file."
            ) from None
        else:
            print("That failed, so the system's package is being installed.")
            install_programs(["chromium"])
    print(f"Browser: {try_browser()}")


def install_helpers() -> None:
    if not SANDBOX_PROGRAMS:
        return
    if absent := missing(SANDBOX_PROGRAMS):
        print(f"Installing {', '.join(absent)}.")
        install_programs(absent)
    try:
        print(f"Sandbox: {try_sandbox()}")
    # All else works without it, and an image that is being built has limits that its containers may not.
    except SurfaceError as error:
        print(f"opnb: Sandbox will not work yet. {error}", file=sys.stderr)


def install_languages(language: str) -> None:
    """Install Tesseract with the models that `language`, such as "rus+kor", names, if Text needs them."""
    Text(language=language)
    needed = language.split("+") if language_for(language, "") else []
    models = dict.fromkeys([*needed, "eng"]) if needed else ()
    if absent := [name for name in models if name not in installed_languages()]:
        if sys.platform != "win32" or not find_tesseract():
            install_programs(["tesseract", *(f"tesseract:{name}" for name in absent)])
        if files := [f"{name}.traineddata" for name in absent if name not in installed_languages()]:
            raise NotInstalled(
                f"Tesseract still lacks {' and '.join(files)}. Download that from "
                "github.com/tesseract-ocr/tessdata_fast into its tessdata folder."
            )
    print(f"{language}: {'read by Tesseract' if needed else 'needs nothing more'}")


def _browser_loads() -> bool:
    return subprocess.run([find_chromium(), "--version"], capture_output=True, check=False).returncode == 0
