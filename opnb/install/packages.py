"""The system's package manager, and what it calls each program that opnb uses."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from opnb.core.errors import NotInstalled


@dataclass(frozen=True)
class Manager:
    """`packages` maps a program to the packages that supply it, where they are not named after it.

    The program "tesseract:rus" is Tesseract's model for that language, which `language_package` supplies.
    """

    install: str
    packages: Mapping[str, str]
    language_package: Callable[[str], str]
    refresh: str | None = None
    needs_root: bool = True

    def commands(self, programs: Iterable[str]) -> list[list[str]]:
        names = [name for program in programs for name in self._supplying(program).split()]
        lines = [self.refresh.split()] if self.refresh else []
        lines.append([*self.install.split(), *dict.fromkeys(names)])
        return [["sudo", *line] if self.needs_root and os.geteuid() != 0 else line for line in lines]

    def _supplying(self, program: str) -> str:
        _, _, language = program.partition("tesseract:")
        return self.language_package(language) if language else self.packages.get(program, program)


_MANAGERS = {
    "apt-get": Manager(
        "env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends",
        {
            "chromium": "chromium chromium-sandbox fonts-liberation fonts-noto-color-emoji",
            "tesseract": "tesseract-ocr tesseract-ocr-eng",
            "Xvfb": "xvfb",
            "openbox": "openbox fonts-dejavu-core",
            "bwrap": "bubblewrap",
        },
        lambda name: f"tesseract-ocr-{name.replace('_', '-')}",
        refresh="apt-get update -qq",
    ),
    "dnf": Manager(
        "dnf install -y",
        {
            "tesseract": "tesseract tesseract-langpack-eng",
            "Xvfb": "xorg-x11-server-Xvfb",
            "bwrap": "bubblewrap",
        },
        "tesseract-langpack-{}".format,
    ),
    "pacman": Manager(
        "pacman -S --needed --noconfirm",
        {"tesseract": "tesseract tesseract-data-eng", "Xvfb": "xorg-server-xvfb", "bwrap": "bubblewrap"},
        "tesseract-data-{}".format,
    ),
    "brew": Manager(
        "brew install", {"chromium": "google-chrome"}, lambda _: "tesseract-lang", needs_root=False
    ),
    # Its Tesseract has only English, and no package supplies another language.
    "winget": Manager(
        "winget install --source winget --exact --id",
        {"chromium": "Microsoft.Edge", "tesseract": "UB-Mannheim.TesseractOCR"},
        lambda _: "",
        needs_root=False,
    ),
}


def find_manager() -> Manager | None:
    return next((manager for name, manager in _MANAGERS.items() if shutil.which(name)), None)


def chromium_is_a_snap() -> bool:
    """Ubuntu's package of Chromium only installs the snap, which opnb cannot use."""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return "ubuntu" in (release["ID"], *release.get("ID_LIKE", "").split())
    return False


def how_to_install(programs: list[str]) -> str:
    """A sentence with the repair for this system."""
    if "chromium" in programs and chromium_is_a_snap():
        return "Run `opnb setup`, which downloads a browser, or install Google Chrome from its .deb file."
    if manager := find_manager():
        return f"Run `opnb setup`, or: {shlex.join(manager.commands(programs)[-1])}"
    return f"Install {', '.join(programs)} and put it on PATH."


def install_programs(programs: list[str]) -> None:
    """Install system packages, printing each command first."""
    manager = find_manager()
    if manager is None:
        raise NotInstalled(f"No package manager that opnb knows was found. {how_to_install(programs)}")
    *preparations, installation = manager.commands(programs)
    # One unreachable source fails a refresh, and the packages may well come from the others.
    for command in preparations:
        run_aloud(command)
    if not run_aloud(installation):
        raise NotInstalled(
            f"{', '.join(programs)} could not be installed. Ask an administrator to run: "
            f"{shlex.join(installation)}"
        )


def run_aloud(command: list[str]) -> bool:
    print(f"$ {shlex.join(command)}", flush=True)
    return shutil.which(command[0]) is not None and subprocess.run(command, check=False).returncode == 0
