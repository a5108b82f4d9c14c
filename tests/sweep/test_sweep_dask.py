"""A real Dask cluster on loopback: two worker processes, in a folder that has no maps."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import opnb
from opnb.core.stop import panic
from opnb.macro import expect, visible
from opnb.sweep import cluster
from tests.support.maps import calibrated, files_in, game, shown
from tests.support.painted import PaintedSurface
from tests.support.processes import alive
from tests.support.waiting import eventually


def empty_cluster():
    pages = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, **pages)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """Gives the client, with two workers. Nothing restarts one that a test kills, until the next call."""
    away = tmp_path_factory.mktemp("away")
    with empty_cluster() as scheduler, Client(scheduler) as client, ExitStack() as undo:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={away}"]
        started = []

        def worker_seen():
            for _ in range(2 - sum(each.poll() is None for each in started)):
                started.append(undo.enter_context(subprocess.Popen(command, cwd=away)))
                undo.callback(started[-1].kill)
            eventually(lambda: len(client.nthreads()) == 2, 120)
            return client

        yield worker_seen


def test_stop_ends_the_cases_on_the_cluster(dask, tmp_path):
    def job(n):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    def press():
        try:
            eventually(lambda: len(list(tmp_path.iterdir())) == 2, 120)
            running.extend(psutil.Process(int(file.name)) for file in tmp_path.iterdir())
        finally:
            panic.set("STOP was pressed")

    running, client = [], dask()
    threading.Thread(target=press).start()
    with pytest.raises(opnb.Stopped) as stop:
        opnb.sweep(job, range(5), client)
    assert (len(running), list(filter(alive, running)), stop.value.results.ok.sum()) == (2, [], 0)
    eventually(lambda: not any(client.processing().values()))


def test_a_case_that_always_crashes_spares_the_cluster(dask):
    client = dask()
    before = client.run(os.getpid)
    table = opnb.sweep(lambda n: n or os.kill(os.getpid(), signal.SIGKILL), range(3), executor=client)
    assert (table.status.tolist(), table.result[2]) == (["crashed", "done", "done"], 2)
    assert client.run(os.getpid) == before


def test_it_gives_the_results_of_a_local_sweep_although_a_worker_is_killed(dask, tmp_path, monkeypatch):
    client, home = dask(), tmp_path / "home"
    (home / "maps").mkdir(parents=True)
    (home / "sweep_scoring.py").write_text("def score(bot):\n    return bot.count('coin')\n")
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    monkeypatch.setitem(sys.modules, "sweep_scoring", scoring := importlib.import_module("sweep_scoring"))
    purse = calibrated("purse")
    last_frame = opnb.Macro(expect(visible("coin")), map="purse")
    frames = [shown(game(coins=((40, 60), (150, 130))[:n])) for n in range(3)]
    fuse = tmp_path / "fuse"

    def job(case):
        if case["coins"] == 1 and fuse.exists():
            fuse.rename(tmp_path / f"blown-{os.getpid()}")
            # The parent is the supervisor, which the Dask worker started.
            psutil.Process(os.getppid()).parent().kill()
            time.sleep(600)
        screen = PaintedSurface()
        screen.paint(frames[case["coins"]].pixels)
        opnb.Controller(screen).run(last_frame)
        purse["mine"] = (0, 0, 5, 5)
        return {"seen": scoring.score(opnb.Controller(screen, purse))}

    cases, before = [{"coins": n} for n in (2, 0, 1)], files_in(purse.folder)
    local = opnb.sweep(job, cases, workers=1)
    assert files_in(purse.folder) == before
    send = cluster.run_on_cluster

    def send_from_another_machine(*arguments):
        shutil.rmtree(home)
        send(*arguments)

    monkeypatch.setattr(cluster, "run_on_cluster", send_from_another_machine)
    fuse.touch()
    remote = opnb.sweep(job, cases, executor=client)
    same = ["case", "coins", "ok", "status", "reason", "seen", "result"]
    assert remote[same].equals(local[same]), remote.log.tolist()
    assert (local.ok.tolist(), local.seen[0], local.seen[2]) == ([True, False, True], 2, 1)
    assert remote.frame[1].same_pixels(local.frame[1])
    assert len(client.nthreads()) == 1
    assert not home.exists()
    [blown] = tmp_path.glob("blown-*")
    eventually(lambda: not Path(f"/proc/{blown.name[6:]}/cwd").exists())


def test_a_cluster_that_stays_empty_does_not_hang_the_sweep():
    with empty_cluster() as scheduler, Client(scheduler, set_as_default=False) as client:
        table = opnb.sweep(str, [1, 2], client, timeout=0.1)
    assert (set(table.status), table.reason[0]) == ({"not run"}, "The cluster has no worker left.")
