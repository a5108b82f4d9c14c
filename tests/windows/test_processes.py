"""Child processes and shared files, with nothing but Python, so that these run on every system."""

import subprocess
import sys
import threading

import psutil

import opnb
from opnb.core.files import write_atomically
from opnb.core.process import Supervised
from tests.support.processes import alive
from tests.support.waiting import eventually

# A child that holds a file open, and a grandchild whose parent has ended. Each prints its id.
SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
STARTER = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {SLEEPER!r}], stdout=sys.stdout)"
FAMILY = f"""
import subprocess, sys
held = open(sys.argv[1] + '/held', 'w')
subprocess.run([sys.executable, '-c', {STARTER!r}], stdout=sys.stdout)
{SLEEPER}"""
OWNER = """
import sys, time
from opnb.core.process import Supervised
Supervised([sys.executable, '-c', *sys.argv[1:]], folder=sys.argv[2], stdout=sys.stdout)
time.sleep(600)"""
ADDER = """
import sys, opnb
shared = opnb.Map.load(sys.argv[1])
for number in range(8):
    shared[f'{sys.argv[2]}{number}'] = opnb.Color((number, 0, 0))
"""


def members(output):
    return [psutil.Process(int(output.readline())) for _ in range(2)]


def test_closing_ends_an_orphan_too_and_removes_the_folder(tmp_path):
    with Supervised([sys.executable, "-c", FAMILY, str(tmp_path)], folder=tmp_path) as process:
        family = members(process.stdout)
    eventually(lambda: not any(map(alive, family)))
    assert not tmp_path.exists()


def test_so_does_killing_the_owner(tmp_path):
    with subprocess.Popen([sys.executable, "-c", OWNER, FAMILY, tmp_path], stdout=subprocess.PIPE) as owner:
        family = members(owner.stdout)
        owner.kill()
    eventually(lambda: not any(map(alive, family)) and not tmp_path.exists())


def test_the_status_and_the_output_are_the_commands():
    with Supervised([sys.executable, "-c", "import sys; print('out'); sys.exit('oops')"]) as process:
        assert (process.stdout.read().strip(), process.wait(), process.stderr) == (b"out", 1, "oops")


def test_a_save_outlasts_a_reader(tmp_path):
    write_atomically(path := tmp_path / "Zoë.txt", b"old")
    threading.Timer(0.2, path.open("rb").close).start()
    write_atomically(path, b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {path.name: b"new"}


def test_two_processes_write_one_map_and_nothing_is_lost(tmp_path):
    opnb.Map(folder := tmp_path / "地図").save()
    writers = [subprocess.Popen([sys.executable, "-c", ADDER, folder, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert sorted(opnb.Map.load(folder)) == [f"{name}{number}" for name in "ab" for number in range(8)]
