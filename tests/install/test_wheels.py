"""Nobody needs a compiler. uv resolves for each system by that system's markers and wheel tags."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLATFORMS = [
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]


def resolve(platform, python, *options):
    # The marker that leaves onnxruntime out on macOS 13 with 3.14 reads a value that uv does not simulate.
    macos = "14.0" if (platform, python) == ("aarch64-apple-darwin", "3.14") else "13.0"
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-header", "--no-annotate"]
    command += ["--python-platform", platform, "--python-version", python, *options]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    # A pinned version's wheels stay, so uv's cache can answer, which is several times quicker.
    for source in (["--offline"], []) if "--constraints" in options else ([],):
        done = subprocess.run([*command, *source], cwd=ROOT, env=environment, capture_output=True, text=True)
        if done.returncode == 0:
            return done.stdout.split()
    raise AssertionError(f"{platform}, Python {python}: {done.stderr}")


@pytest.mark.timeout(900)
def test_every_dependency_has_a_wheel(full):
    # Nearly all of the time is spent waiting for the index.
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:
        list(pool.map(partial(check, full=full), PLATFORMS))


def check(platform, full):
    for python in ("3.11", "3.13", "3.14") if full else ("3.11",):
        # PyScreeze, a peer in the benchmarks, is pure Python and is published only as source.
        wheels_only = ["--only-binary", ":all:", "--no-binary", "pyscreeze"]
        pinned = resolve(platform, python, "--all-extras", "--constraints", "constraints.txt", *wheels_only)
        reads_text = any(name.startswith("onnxruntime==") for name in pinned)
        assert reads_text == ((platform, python) != ("x86_64-apple-darwin", "3.14"))
    if full:
        # Without the pins, pip takes the newest version even if that has no wheel.
        assert resolve(platform, "3.13") == resolve(platform, "3.13", "--only-binary", ":all:")
