"""A sweep's progress bar, with a STOP that works while the cell is busy."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from IPython.display import DisplayHandle, display

from opnb.sweep.runner import Sweep
from opnb.widgets.linked import LinkedWidget


class SweepBar(LinkedWidget):
    def __init__(self, work: Sweep) -> None:
        self._work, self._began = work, time.monotonic()
        super().__init__(Path(__file__).with_name("front") / "bar.js")
        self.link.share("progress", self._progress, poll=True)
        self.link.on("stop", lambda _: work.stop(), queue=None)
        self.on_close(work.changed.subscribe(lambda _: self.link.refresh("progress")))

    @property
    def clock(self) -> str:
        return "{}:{:02}".format(*divmod(round(time.monotonic() - self._began), 60))

    def _progress(self) -> dict[str, object]:
        counts = self._work.counts
        return {
            "total": len(self._work.cases),
            "ok": counts["done"],
            "failed": counts["failed"] + counts["timeout"] + counts["crashed"],
            "ended": counts.total(),
            "text": f"{self._work.summary} · {self.clock}",
            "stopping": self._work.stop_reason is not None,
        }

    def __repr__(self) -> str:
        return repr(self._work)


@contextmanager
def progress_in_cell(work: Sweep) -> Iterator[None]:
    """The bar gives way to a line of text, which a saved notebook keeps. An early end also shows the rows."""
    place = DisplayHandle()
    with closing(SweepBar(work)) as bar:
        place.display(bar)
        try:
            yield
        except BaseException:
            display(work.to_pandas())
            raise
        finally:
            place.update({"text/plain": f"{work.summary}, in {bar.clock}"}, raw=True)
