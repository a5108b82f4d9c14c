import os
import signal
import subprocess
import sys

import psutil
import pytest

from opnb.core.process import Supervised
from tests.support.processes import alive
from tests.support.waiting import eventually

# A child, a daemon in a session of its own, and a child that ignores SIGTERM. Each prints its id.
FAMILY = """sleep 600 & echo $!; (setsid sleep 600 & echo $!); trap '' TERM; sleep 600 & echo $!; wait"""
OWNER = """
import os, sys, time
from opnb.core.process import Supervised
Supervised(["sh", "-c", sys.argv[1]], folder=sys.argv[2], stdout=None)
time.sleep(600)"""


def members(output, count=3):
    return [psutil.Process(int(output.readline())) for _ in range(count)]


def test_closing_ends_the_whole_family_and_removes_the_folder(tmp_path):
    with Supervised(["sh", "-c", FAMILY], folder=tmp_path) as process:
        family = members(process.stdout)
    assert not any(map(alive, family))
    assert not tmp_path.exists()


def test_so_does_sigkill_of_the_owner(tmp_path):
    with subprocess.Popen([sys.executable, "-c", OWNER, FAMILY, tmp_path], stdout=subprocess.PIPE) as owner:
        family = members(owner.stdout)
        owner.kill()
    eventually(lambda: not any(map(alive, family)) and not tmp_path.exists())


def test_a_killed_supervisors_processes_still_end_on_close():
    with Supervised(["sh", "-c", "sleep 600 & echo $!; echo $$; wait"]) as process:
        family = members(process.stdout, 2)
        os.kill(process.pid, signal.SIGKILL)
        assert process.wait() == 128 + signal.SIGKILL
    eventually(lambda: not any(map(alive, family)))


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        (["sh", "-c", "sleep 600 & echo oops >&2; exit 3"], 3, "oops"),
        (["sh", "-c", "kill -KILL $$"], 137, ""),
        (["no-such-program"], 126, "no-such-program"),
    ],
)
def test_the_status_and_the_error_output_are_the_commands(command, status, said):
    with Supervised(command) as process:
        assert (process.stdout.read(), process.wait()) == (b"", status)
        assert said in process.stderr


def test_a_cleared_environment_holds_only_a_path():
    with Supervised(["/usr/bin/env"], clear_environment=True) as process:
        assert process.stdout.read().decode() == f"PATH={os.defpath}\n"
