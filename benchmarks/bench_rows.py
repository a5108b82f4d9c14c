"""Whether a long `run_each` slows down or grows.

Each of 10,000 rows types a number and a line break on a surface in memory, so nothing is
measured but opnb and its record of the rows. Rows 1,001 to 3,000 are compared with the last 2,000.
"""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
import psutil

import opnb
from benchmarks.measure import Figure, millis
from opnb.core.events import Event, RunEnded
from opnb.macro import param, type_text
from opnb.surfaces.inputs import Input, Typed

ROWS, WINDOW = 10_000, 1_000


class Sink(opnb.Surface):
    """It counts the characters that it is sent."""

    size = (320, 200)

    def __init__(self) -> None:
        super().__init__()
        self.characters = 0
        self._frame = opnb.Frame.adopt(np.zeros((200, 320, 3), np.uint8))

    def _capture(self) -> opnb.Frame:
        return self._frame

    def _send(self, event: Input) -> None:
        self.characters += isinstance(event, Typed)

    def _close(self) -> None:
        pass


def figures() -> Iterator[Figure]:
    marks: list[tuple[float, float]] = []
    ended = 0

    def mark(event: Event) -> None:
        nonlocal ended
        if isinstance(event, RunEnded) and (ended := ended + 1) % WINDOW == 0:
            marks.append((time.process_time(), psutil.Process().memory_info().rss / 2**20))

    with Sink() as screen:
        bot = opnb.Controller(screen)
        bot.events.subscribe(mark)
        rows = pd.DataFrame({"id": range(10_000, 10_000 + ROWS)})
        table = bot.run_each(opnb.Macro(type_text(param("id")), type_text("\n")), rows, progress=False)
    assert (table["status"] == "done").all()
    assert screen.characters == 6 * ROWS
    early, late = ((marks[n][0] - marks[n - 2][0]) / 2 / WINDOW for n in (2, -1))
    ratio = late / early
    peer = f"at 3,000: {millis(early)}"
    yield Figure(
        "CPU time per row at 10,000 rows", millis(late), peer, f"{ratio:.2f}×", "< 1.2×", ratio < 1.2
    )
    before, after = marks[2][1], marks[-1][1]
    peer, ratio = f"at 3,000: {before:.0f} MB", after / before
    yield Figure("Memory at 10,000 rows", f"{after:.0f} MB", peer, f"{ratio:.2f}×", "< 1.1×", ratio < 1.1)
