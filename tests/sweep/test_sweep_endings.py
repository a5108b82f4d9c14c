"""A plain script with no `__main__` guard, whose sweep is interrupted or killed."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.processes import alive
from tests.support.waiting import eventually

SCRIPT = """
import pathlib, re, sys
import opnb

def job(case):
    if case == "quick":
        return 42
    if case == "browser":
        screen = opnb.Browser(size=(320, 200))
    pathlib.Path(case).touch()
    # It never ends, and never lets another thread run.
    re.match("(a+)+b", "a" * 99)

try:
    opnb.sweep(job, ["quick", "stuck", sys.argv[1], "never"], workers=2)
except KeyboardInterrupt:
    print(opnb.tasks.last_sweep()[["status", "result"]].to_csv(index=False, header=False))
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_or_browser_is_left(tmp_path, ending, full):
    third = "browser" if full or ending == signal.SIGKILL else "also stuck"
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", third]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True) as script:
        try:
            eventually(lambda: (tmp_path / "stuck").exists() and (tmp_path / third).exists(), 200)
            family = psutil.Process(script.pid).children(recursive=True)
            folders = [each.environ()["OPNB_SWEEP_SCRATCH"] for each in workers(script)]
            assert len(folders) == 2
            assert len(family) > (6 if third == "browser" else 2)
            os.killpg(script.pid, ending)
            printed = script.communicate(timeout=90)[0].decode()
        finally:
            script.kill()
    if ending == signal.SIGINT:
        assert printed.split("\n")[:4] == ["done,42", "stopped,", "stopped,", "not run,"]
        assert not list(filter(alive, family))
    eventually(lambda: not any(map(alive, family)) and not any(map(os.path.exists, folders)), 90)
    assert not (tmp_path / "never").exists()


def workers(script):
    return [child for child in psutil.Process(script.pid).children() if "-c" in child.cmdline()]
