"""What `lab`, `test` and `pin` share. Any Python 3.8 may start them, so this uses nothing newer."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")

# The last two cannot read text on every system, as onnxruntime has no wheel for them.
_VERSIONS = ("3.13", "3.12", "3.11", "3.14", "3.15")


def prepare(extra=None):
    """Make .venv and install the pinned packages, unless that is already done."""
    enter_venv()
    stamp = VENV / f"installed-{extra or 'core'}"
    sources = [ROOT / "pyproject.toml", ROOT / "constraints.txt", *sorted(ROOT.glob("jupyter/**/*.js*"))]
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing Python packages into .venv.", flush=True)
        pip_install("--constraint", "constraints.txt", "--editable", f".[{extra}]" if extra else ".")
        stamp.write_text(wanted)


def enter_venv():
    os.chdir(ROOT)
    if not shutil.which("pip", path=str(PROGRAMS)):
        _make_venv()
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"


def pip_install(*arguments):
    run("python", "-m", "pip", "install", "--quiet", *arguments)


def run(*command):
    """End the script if the command fails."""
    if status := attempt(*command):
        sys.exit(status)


def attempt(name, *arguments):
    # Ctrl+C reaches the command too, which decides what it means.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([_find(name), *arguments])
    finally:
        signal.signal(signal.SIGINT, previous)


def finish(name, *arguments):
    """Become the command, so that a signal sent to this script reaches it. Windows cannot do that."""
    if sys.platform == "win32":
        sys.exit(attempt(name, *arguments))
    os.execv(_find(name), [_find(name), *arguments])


def _find(name):
    # Left to itself, Windows looks beside the running Python first, and does not find npx.cmd.
    return shutil.which(name) or sys.exit(f"{name} is not installed. Install it, and run this again.")


def _make_venv():
    python, version = _choose_python()
    # Debian and Ubuntu ship Python without the part that makes environments.
    if _evaluate(python, "__import__('ensurepip')") is None and shutil.which("apt-get"):
        print(f"Installing python{version}-venv.", flush=True)
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        attempt(*apt, "update", "-qq")
        run(*apt, "install", "-y", "-qq", f"python{version}-venv")
    run(*python, "-m", "venv", str(VENV))


def _choose_python():
    named = [["py", f"-{each}"] if sys.platform == "win32" else [f"python{each}"] for each in _VERSIONS]
    running = [[sys.executable]]
    usual = running + named if sys.version_info < (3, 14) else named[:3] + running
    for python in [[os.environ["PYTHON"]]] if os.environ.get("PYTHON") else usual:
        version = _evaluate(python, "'%d.%d' % __import__('sys').version_info[:2]")
        if version and tuple(map(int, version.split("."))) >= (3, 11):
            return python, version
    sys.exit("opnb needs Python 3.11 or newer. Install it, or set PYTHON to its path.")


def _evaluate(python, expression):
    """None if that Python is missing, or fails."""
    if not shutil.which(python[0]):
        return None
    done = subprocess.run([*python, "-c", f"print({expression})"], capture_output=True, text=True)
    return None if done.returncode else done.stdout.strip()
