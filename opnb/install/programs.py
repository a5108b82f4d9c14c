"""Installing the browser, the OCR engine and the sandbox's programs, where they are missing."""

import shutil
import subprocess
import sys

from opnb.core.errors import NotInstalled
from opnb.install.packages import install_programs, run_aloud
from opnb.surfaces.browser.executable import find_chromium

OCR_PROGRAMS = ["tesseract"]
SANDBOX_PROGRAMS = ["Xvfb", "openbox", "bwrap"] if sys.platform == "linux" else []

_PLAYWRIGHT = [sys.executable, "-m", "playwright"]


def missing(programs: list[str]) -> list[str]:
    return [program for program in programs if not shutil.which(program)]


def install_browser() -> None:
    """Use an installed Chrome or Chromium, else Playwright's download, else the system's package."""
    if not _browser_found():
        print("No Chrome or Chromium is installed, so Playwright's is being downloaded.")
        if not run_aloud([*_PLAYWRIGHT, "install", "--no-shell", "chromium"]):
            print("That failed, so the system's package is being installed.")
            install_programs(["chromium"])
        elif sys.platform == "linux" and not _browser_starts():
            print("It needs libraries that this system lacks.")
            run_aloud([*_PLAYWRIGHT, "install-deps", "chromium"])
    print(f"Browser: {find_chromium()}")


def install_helpers() -> None:
    if absent := missing(OCR_PROGRAMS + SANDBOX_PROGRAMS):
        print(f"Installing {', '.join(absent)}.")
        install_programs(absent)
    for program in OCR_PROGRAMS + SANDBOX_PROGRAMS:
        print(f"{program}: {shutil.which(program)}")


def _browser_found() -> bool:
    try:
        find_chromium()
    except NotInstalled:
        return False
    return True


def _browser_starts() -> bool:
    return subprocess.run([find_chromium(), "--version"], capture_output=True, check=False).returncode == 0
