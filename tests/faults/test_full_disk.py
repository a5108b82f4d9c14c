"""A disk that really is full. The checks run in a pytest of their own, which has a small one mounted."""

import subprocess
import sys
from pathlib import Path

CHECKS = Path(__file__).with_name("full_disk_checks.py")
DISK_BYTES = 64 * 2**20


def test_a_full_disk_loses_nothing(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", DISK_BYTES, "--tmpfs", disk]
    mounted += ["--setenv", "OPNB_TEST_DISK", disk]
    checks = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", CHECKS]
    command = [*mounted, *checks, f"--basetemp={tmp_path / 'checks'}"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=CHECKS.parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
