"""The real agent CLIs, in copies of the tests' own, and the isolation that they are run in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

PACKAGES = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"]
FOLDER = Path(sys.prefix, "agent-clis")
PROGRAMS = FOLDER / "node_modules" / ".bin"
_MACHINE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli"]


def install():
    FOLDER.mkdir(exist_ok=True)
    stamp = FOLDER / "installed"
    with FileLock(FOLDER / "lock"):
        if stamp.exists() and stamp.read_text().split() == PACKAGES:
            return
        # Gemini's install scripts would compile add-ons for its shell tool and keychain, which go unused.
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
        subprocess.run(["npm", "install", "--prefix", FOLDER, *options, *PACKAGES], check=True)
        subprocess.run(["node", FOLDER / "node_modules/@anthropic-ai/claude-code/install.cjs"], check=True)
        stamp.write_text("\n".join(PACKAGES))


def isolated(command, home, **variables):
    """The command, with no network but its own loopback, and none of this machine's variables or settings."""
    path = os.pathsep.join([str(Path(shutil.which("node")).parent), os.defpath])
    variables = {"HOME": home, "PATH": path, "OPNB_AGENT_PATH": os.devnull, **variables}
    words = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--clearenv"]
    words += [word for folder in _MACHINE_SETTINGS if Path(folder).is_dir() for word in ("--tmpfs", folder)]
    words += [word for name, value in variables.items() for word in ("--setenv", name, str(value))]
    return [*words, *command]
