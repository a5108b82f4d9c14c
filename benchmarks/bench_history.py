"""What the history costs.

- Listing: what the cockpit asks for (the 50 newest runs, one task's, and the unseen count), from databases
  of 10,000 and of 100,000 runs. The two are timed in turn, so that both meet the same load.
- Recording: runs of ten verified clicks, back to back, on a 1280x720 surface in memory, with and without
  the history. With no browser to wait for, this is the worst case.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

import opnb
from benchmarks.measure import Figure, millis
from opnb.history import runs
from opnb.history.database import writing
from opnb.history.writer import writer
from opnb.macro import changed, click, repeat
from opnb.surfaces.inputs import Input

SIZES = 10_000, 100_000
TOLERANCE = 1.1


class Blinker(opnb.Surface):
    """Each input draws another pattern in one corner."""

    size = (1280, 720)

    def __init__(self) -> None:
        super().__init__()
        self._pixels = np.zeros((720, 1280, 3), np.uint8)
        self._random = np.random.default_rng(1)
        self._frame = opnb.Frame(self._pixels)

    def _capture(self) -> opnb.Frame:
        return self._frame

    def _send(self, event: Input) -> None:
        self._pixels[:64, :64] = self._random.integers(0, 256, (16, 16, 3)).repeat(4, 0).repeat(4, 1)
        self._frame = opnb.Frame(self._pixels)

    def _close(self) -> None:
        pass


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
        yield listing(Path(folder))
        os.environ["OPNB_DATA"] = str(Path(folder, "recording"))
        yield recording()
        writer.flush()


def listing(folder: Path) -> Figure:
    def view_of(size: int) -> Callable[[], object]:
        def view() -> object:
            os.environ["OPNB_DATA"] = str(folder / str(size))
            return runs.recent(), runs.recent(task="task-7"), runs.unseen()

        os.environ["OPNB_DATA"] = str(folder / str(size))
        with writing() as db:
            runs.save(db, map(sample_run, range(size)))
        return view

    few, many = in_turn([view_of(size) for size in SIZES], rounds=300)
    return no_slower("List recent runs, of 100,000", many, "of 10,000", few)


def sample_run(number: int) -> runs.RunRecord:
    task = f"task-{number % 20}"
    return runs.RunRecord(kind="macro", name=task, task=task, status="done", reason="Finished.")


def recording() -> Figure:
    macro = opnb.Macro(repeat(click((9, 9), verify=changed(), hold=0), times=10))
    with Blinker() as surface:
        plain, recorded = opnb.Controller(surface), opnb.Controller(surface)
        opnb.tasks.record(recorded)
        times: list[list[float]] = [[], []]
        # Whole batches, so that the writer's work falls on the recorded runs alone.
        for _ in range(3):
            for bot, own in zip((plain, recorded), times, strict=True):
                own.append(seconds(lambda bot=bot: [bot.run(macro) for _ in range(40)]) / 40)
                writer.flush()
    without, with_history = map(statistics.median, times)
    return no_slower("A run of 10 clicks, recorded", with_history, "unrecorded", without)


def in_turn(works: list[Callable[[], object]], rounds: int) -> list[float]:
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def no_slower(name: str, ours: float, peer_name: str, peer: float) -> Figure:
    ratio, target = ours / peer, f"≤ {TOLERANCE:g}× the time"
    return Figure(
        name, millis(ours), f"{peer_name}: {millis(peer)}", f"{ratio:.2f}×", target, ratio <= TOLERANCE
    )
