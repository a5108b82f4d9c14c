"""Real Windows Python under Wine, with only the packages that Windows resolves.

`python -m tests.support.wine ARGUMENTS` runs that Python, as in `-m pytest tests/core`.
"""

import asyncio
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import rattler

from opnb.core.process import Supervised
from opnb.surfaces.x11 import Xvfb

ROOT = Path(__file__).parents[2]
# Outside the checkout: a prefix links to the whole disk, which tools that follow links would then crawl.
CACHE = platformdirs.user_cache_path("opnb-tests").resolve()
HOME = CACHE / f"windows-{hashlib.sha256((ROOT / 'constraints.txt').read_bytes()).hexdigest()[:12]}"
POSSIBLE = platform.machine() == "x86_64"
PYTHON = HOME / "python"
# Rust's library takes random numbers from a DLL that Wine 8 lacks. RtlGenRandom has the same signature.
_RANDOM_DLL = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
_SETTINGS = {
    "WINEDEBUG": "-all",
    # No offers of Mono or Gecko, no menu entries, no debugger, and the C library that NumPy needs.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=;ucrtbase=n,b",
    "WINEPATH": r"C:\python;C:\python\Library\bin",
    "PYTHONPATH": r"C:\opnb",
    "LANG": "en_US.UTF-8",
    "LC_ALL": "C.UTF-8",
}


def install():
    """Make Python, its packages and a Wine prefix to copy, unless that is done for these dependencies."""
    if (stamp := HOME / "installed").exists():
        return
    print("Installing Windows Python, for Wine.", flush=True)
    for outdated in CACHE.glob("windows-*"):
        shutil.rmtree(outdated)
    asyncio.run(_install_python())
    packages = PYTHON / "Lib/site-packages"
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", packages]
    uv += ["--python-platform", "windows", "--python-version", "3.11", "--constraints", "constraints.txt"]
    testing = ["hypothesis", "pytest", "pytest-timeout"]
    subprocess.run([*uv, "--only-binary", ":all:", "--editable", ".", *testing], cwd=ROOT, check=True)
    for folder in ("share", "etc"):
        shutil.copytree(packages / folder, PYTHON / folder, dirs_exist_ok=True)
    (HOME / "random.def").write_text(_RANDOM_DLL)
    link = ["ld", "-m", "i386pep", "--shared", "--entry", "0", HOME / "random.def"]
    subprocess.run([*link, "-o", PYTHON / "bcryptprimitives.dll"], check=True)
    _make_prefix(HOME / "prefix")
    stamp.touch()


async def _install_python():
    records = await rattler.solve(["conda-forge"], ["python=3.11"], platforms=["win-64", "noarch"])
    await rattler.install(records, PYTHON, platform=rattler.Platform("win-64"), show_progress=False)


def _make_prefix(prefix):
    environment = _environment(prefix)
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment, check=True, capture_output=True)
    subprocess.run(["wineserver", "--wait"], env=environment, check=True)
    (prefix / "drive_c/python").symlink_to(PYTHON)


def _environment(prefix):
    """Nothing of the user's own: no keys, no display and no home."""
    return {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix), **_SETTINGS}


class Windows:
    def __init__(self, prefix, xvfb):
        self.drive, self.xvfb = prefix / "drive_c", xvfb
        self.environment = _environment(prefix) | xvfb.environment

    def python(self, *arguments, **options):
        """It starts on drive C, where a path such as /usr/share leads nowhere, as on Windows."""
        command = ["wine", "start", "/wait", "/b", "/d", r"C:\opnb", r"C:\python\python.exe", *arguments]
        # Python cannot start if a standard stream is a Linux file, so each is a pipe.
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return Supervised(command, env=self.environment, **streams | options)


@contextmanager
def windows(size=(1024, 768)):
    """A fresh Windows on a display of its own. Everything in it ends with the block."""
    install()
    with tempfile.TemporaryDirectory(dir=HOME) as folder, Xvfb(size) as xvfb:
        prefix = Path(folder, "prefix")
        shutil.copytree(HOME / "prefix", prefix, symlinks=True, copy_function=_share_programs)
        (prefix / "drive_c/opnb").symlink_to(ROOT)
        machine = Windows(prefix, xvfb)
        with Supervised(["wineserver", "--foreground", "--persistent"], env=machine.environment):
            try:
                yield machine
            finally:
                subprocess.run(["wineserver", "--kill"], env=machine.environment)


def _share_programs(source, copy):
    (shutil.copy2 if source.endswith((".reg", ".ini")) else os.link)(source, copy)


if __name__ == "__main__":
    with windows() as machine, machine.python(*sys.argv[1:]) as process:
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
        sys.exit(process.wait())
