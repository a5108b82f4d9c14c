"""Installs what only the tests and the benchmarks need. `scripts/test` runs it."""

import shutil
import subprocess
import sys
from pathlib import Path

from opnb.install.packages import install_programs
from opnb.install.programs import install_languages, missing
from tests.support import agent_clis

# Each program, with the Debian package that has it.
PROGRAMS = {
    "npm": "npm",
    "espeak-ng": "espeak-ng",
    "xterm": "xterm",
    "wine": "wine",
    "ld": "binutils",
    "wish": "tk",
    "yad": "yad",
    "/usr/games/sgt-mines": "sgt-puzzles",
    "/usr/games/sol": "aisleriot",
    "gnumeric": "gnumeric",
    "/usr/games/supertux2": "supertux",
    "/usr/games/frozen-bubble": "frozen-bubble",
    "javac": "default-jdk",
    "setxkbmap": "x11-xkb-utils",
    "xrandr": "x11-xserver-utils",
    "xprop": "x11-utils",
    "xdotool": "xdotool",
    "Xtigervnc": "tigervnc-standalone-server",
    "tigervncpasswd": "tigervnc-tools",
    "x11vnc": "x11vnc",
    "qemu-system-x86_64": "qemu-system-x86",
    "firefox-esr": "firefox-esr",
}
# PyAutoGUI's own dependencies include an old fork of python-xlib, which would overwrite the real one.
BENCHMARK_PEERS = ["pyautogui==0.9.54", "pytweening==1.2.0"]
# The sprite scorecard plays the example game in pygame, and has MaaFramework as a peer.
SCORECARD = ["pygame==2.6.1", "maafw==5.14.3", "strenum==0.5.0"]
CHESS_RULES = "chess==1.11.2"
# Only its pages are used, so Selenium and Gymnasium, which it depends on, are left out.
MINIWOB = "miniwob==1.1.0"
# The folder of each font that the tests draw with, and its package. Debian's Chromium brings Liberation
# along, but Playwright's does not.
FONTS = {"wqy": "fonts-wqy-microhei", "liberation": "fonts-liberation"}
FORM_TOOLKITS = "import gi, PyQt5.QtWidgets; gi.require_version('Gtk', '3.0')"
OLDER_KERNEL = Path(sys.prefix, "ipykernel6")


def main():
    if sys.platform == "linux":
        install_for_linux()
    installed = Path("node_modules/.package-lock.json")
    if not installed.exists() or installed.stat().st_mtime < Path("package-lock.json").stat().st_mtime:
        npm = shutil.which("npm") or sys.exit("The JavaScript checks need npm. Install Node.js.")
        subprocess.run([npm, "ci", "--no-audit", "--no-fund"], check=True)


def install_for_linux():
    from tests.support import wine

    if absent := missing(list(PROGRAMS)):
        install_programs([PROGRAMS[program] for program in absent])
    install_languages("rus")
    if absent := [FONTS[name] for name in FONTS if not Path("/usr/share/fonts/truetype", name).exists()]:
        install_programs(absent)
    if subprocess.run(["sh", "-c", f'/usr/bin/python3 -c "{FORM_TOOLKITS}"'], check=False).returncode:
        install_programs(["python3-gi", "gir1.2-gtk-3.0", "python3-pyqt5"])
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, *BENCHMARK_PEERS, *SCORECARD, CHESS_RULES, MINIWOB], check=True)
    if not OLDER_KERNEL.exists():
        subprocess.run([*pip, "--target", OLDER_KERNEL, "ipykernel==6.31.0"], check=True)
    agent_clis.install()
    if wine.POSSIBLE:
        wine.install()


if __name__ == "__main__":
    main()
