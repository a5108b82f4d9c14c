"""Installing the browser, the sandbox's programs and Tesseract's languages, where they are missing."""

import shutil
import subprocess
import sys

from opnb.core.errors import NotInstalled
from opnb.install.packages import install_programs, run_aloud
from opnb.surfaces.browser.executable import find_chromium
from opnb.vision.text.ocr.tesseract import installed_languages, language_for
from opnb.vision.text.text import Text

SANDBOX_PROGRAMS = ["Xvfb", "openbox", "bwrap"] if sys.platform == "linux" else []

_PLAYWRIGHT = [sys.executable, "-m", "playwright"]


def missing(programs: list[str]) -> list[str]:
    return [program for program in programs if not shutil.which(program)]


def install_browser() -> None:
    """Use an installed Chrome or Chromium, else Playwright's download, else the system's package."""
    try:
        find_chromium()
    except NotInstalled:
        print("No Chrome or Chromium is installed, so Playwright's is being downloaded.")
        if not run_aloud([*_PLAYWRIGHT, "install", "--no-shell", "chromium"]):
            print("That failed, so the system's package is being installed.")
            install_programs(["chromium"])
        elif sys.platform == "linux" and not _browser_starts():
            print("It needs libraries that this system lacks.")
            run_aloud([*_PLAYWRIGHT, "install-deps", "chromium"])
    print(f"Browser: {find_chromium()}")


def install_helpers() -> None:
    if absent := missing(SANDBOX_PROGRAMS):
        print(f"Installing {', '.join(absent)}.")
        install_programs(absent)
    for program in SANDBOX_PROGRAMS:
        print(f"{program}: {shutil.which(program)}")


def install_languages(language: str) -> None:
    """Install Tesseract with the models that `language`, such as "rus+kor", names, if Text needs them."""
    Text(language=language)
    needed = language.split("+") if language_for(language, "") else []
    models = dict.fromkeys([*needed, "eng"]) if needed else ()
    if absent := [name for name in models if name not in installed_languages()]:
        install_programs(["tesseract", *(f"tesseract:{name}" for name in absent)])
    print(f"{language}: {'read by Tesseract' if needed else 'needs nothing more'}")


def _browser_starts() -> bool:
    return subprocess.run([find_chromium(), "--version"], capture_output=True, check=False).returncode == 0
