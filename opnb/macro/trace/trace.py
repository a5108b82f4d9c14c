"""What a run did: a row for each step, and the frames behind them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opnb.core.errors import BadArgument
from opnb.core.events import StepEnded
from opnb.core.files import PathLike
from opnb.core.frame import Frame
from opnb.macro.trace import export, file
from opnb.macro.trace.frame_store import FrameStore
from opnb.macro.trace.row_log import RowLog

if TYPE_CHECKING:
    import pandas as pd

FRAME_BUDGET = 128 * 2**20


class Trace:
    """Iterating gives the rows in the order that the steps ended. It can be read while the run goes on.

    Every row is kept. Frames are kept up to `frame_budget` bytes, the newest and those of failures first.
    """

    def __init__(self, name: str = "", frame_budget: int = FRAME_BUDGET) -> None:
        self.name = name
        self.private = False
        """Whether it has frames of the real desktop, which are never shown unasked."""
        self.rows = RowLog()
        self.store = FrameStore(frame_budget)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[StepEnded]:
        return iter(self.rows)

    def tail(self, rows: int = 10) -> list[StepEnded]:
        return self.rows.tail(rows)

    def row(self, number: int) -> StepEnded:
        """The step of that number. Numbers count from 1."""
        if row := self.rows.numbered(number):
            return row
        raise BadArgument(f"The trace has no step {number!r}. Its {len(self)} steps are numbered from 1.")

    def frame(self, number: int, *, after: bool = False) -> Frame | None:
        """The frame on which a step decided, or `after` it acted. None if it is not kept."""
        return self.store.get((number, after))

    def has_frame(self, number: int, *, after: bool = False) -> bool:
        return (number, after) in self.store

    def frames(self) -> Iterator[Frame]:
        """The frames that are kept, in time order."""
        return (frame for _, frame in self.store)

    def picture(self, number: int) -> Frame | None:
        """A step's frame, with what it saw and where it acted drawn on it."""
        frame = self.frame(number)
        return frame and export.annotated(frame, self.row(number))

    def to_pandas(self) -> "pd.DataFrame":
        """One row per step, by number. `frame` holds a handle whose `.load()` gives the Frame."""
        return export.table(self)

    def to_gif(self, path: PathLike, *, fps: float = 2, width: int = 640) -> Path:
        """An animation with one picture per step; of a long run, an even sample."""
        return export.write_gif(self, path, fps, width)

    def to_html(self, path: PathLike) -> Path:
        """One self-contained page, on which to scrub through the steps and their frames."""
        return export.write_html(self, path)

    def save(self, path: PathLike) -> Path:
        """Write the rows and the kept frames, losslessly, as one zip file."""
        return file.save(self, path)

    @classmethod
    def load(cls, path: PathLike, frame_budget: int = 4 * FRAME_BUDGET) -> "Trace":
        trace = cls(frame_budget=frame_budget)
        file.load_into(trace, path)
        return trace

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (file.packed(self), self.store.budget)

    def __repr__(self) -> str:
        return f"<Trace {self.name!r} {len(self)} steps, frames {self.store.nbytes / 2**20:.1f} MB>"

    def _repr_html_(self) -> str:
        return export.summary(self)


def share_frames(traces: list[Trace], budget: int) -> None:
    """Shrink traces, given oldest first, to one budget: frames of failures stay first, then the newest."""
    stores = [trace.store for trace in reversed(traces)]
    if sum(store.nbytes for store in stores) <= budget:
        return
    reserved = []
    for store in stores:
        reserved.append(min(store.failure_bytes, budget))
        budget -= reserved[-1]
    for store, own in zip(stores, reserved, strict=True):
        store.shrink(own + budget)
        budget += own - store.nbytes


def _unpickled(data: bytes, frame_budget: int) -> Trace:
    trace = Trace(frame_budget=frame_budget)
    file.unpack_into(trace, io.BytesIO(data))
    return trace
