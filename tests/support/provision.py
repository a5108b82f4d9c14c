"""Installs what only the tests and the benchmarks need. `scripts/test` runs it."""

import subprocess
import sys
from pathlib import Path

from opnb.install.packages import install_programs
from opnb.install.programs import missing

PROGRAMS = ["npm", "xterm"]
# PyAutoGUI's own dependencies include an old fork of python-xlib, which would overwrite the real one.
BENCHMARK_PEERS = ["pyautogui==0.9.54", "pytweening==1.2.0"]


def main():
    if absent := missing(PROGRAMS):
        install_programs(absent)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", *BENCHMARK_PEERS], check=True)
    installed = Path("node_modules/.package-lock.json")
    if not installed.exists() or installed.stat().st_mtime < Path("package-lock.json").stat().st_mtime:
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], check=True)


if __name__ == "__main__":
    main()
