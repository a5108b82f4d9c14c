"""A process that saves tasks and serves their schedule until it is killed.

`python -m tests.support.task_worker FOLDER ROUNDS` forks two such workers at a time, so that the imports
are paid for once, and kills each at a seeded moment. They log what they did by appending to files.
"""

import itertools
import os
import random
import signal
import sys
import time
from pathlib import Path

from opnb.macro import press
from opnb.tasks import Scheduler, Task, surfaces
from tests.support.painted import PaintedSurface

FOLDER = Path(sys.argv[1])
START = 2_000_000_040


def log(name, line):
    with (FOLDER / name).open("a") as file:
        file.write(f"{line}\n")


def open_surface(task, kind, undo):
    log("opened", task.id)
    return undo.enter_context(PaintedSurface())


def work(name, ready):
    surfaces.open_surface = open_surface
    scheduler = Scheduler()
    scheduler.changed.subscribe(lambda run: run.status == "running" and log("fired", f"{run.task} {run.due}"))
    # Every worker starts a few minutes back, so each one offers times that others have fired.
    first = len((FOLDER / "fired").read_text().splitlines()) // 2 - 3
    for count in itertools.count():
        task = Task(f"{name} {count}", f"Prompt of {name} {count}").save()
        log("saved", task.id)
        for run in scheduler.tick(START + 60 * (first + count)):
            os.write(ready, b"x")
            run.wait()


def main():
    chance = random.Random(7)
    (FOLDER / "fired").touch()
    for name in "ab":
        Task(name, press("a"), schedule="* * * * *", timezone="UTC").save()
    for number in range(int(sys.argv[2])):
        began, ready = os.pipe()
        workers = [os.fork() or work(f"worker {number} {side}", ready) for side in "xy"]
        os.close(ready)
        assert os.read(began, 1)
        for worker in workers:
            time.sleep(chance.uniform(0, 0.25))
            os.kill(worker, signal.SIGKILL)
            assert os.waitpid(worker, 0)[1] == signal.SIGKILL
        os.close(began)


main()
