"""`opnb.sweep`: a sweep, with the progress bar that suits where it runs."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from tqdm import tqdm

from opnb.core.control_channel import ipython_shell
from opnb.sweep import hooks
from opnb.sweep.runner import Sweep


def sweep(
    job: Callable[[Any], object],
    cases: Iterable[Any],
    executor: object = None,
    *,
    workers: int | None = None,
    timeout: float | None = 600,
) -> pd.DataFrame:
    """Call `job(case)` for many cases at once, and give a row for each, with each failure's reason and frame.

    The job opens its own surface. A case fails if the job raises, returns False or a run that is not ok, or
    takes over `timeout` seconds. Cases run in `workers` processes here, or on the cluster of a Dask Client
    given as `executor`. STOP or an interrupt ends them all; `opnb.tasks.last_sweep()` has the rows so far.

    >>> sweep(lambda seed: Controller(Browser(demo_url(seed)), game).run(chop), range(20)).ok.mean()
    """
    work = Sweep(job, cases, executor, workers, timeout)
    progress = hooks.progress_in_notebook if hasattr(ipython_shell(), "kernel") else None
    with (progress or _progress_in_terminal)(work):
        return work.run()


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is shared between processes, and from Python 3.14 on that starts one more.
    _lock = threading.RLock()


@contextmanager
def _progress_in_terminal(work: Sweep) -> Iterator[None]:
    def show(_: None) -> None:
        bar.n = len(work.outcomes)
        bar.set_postfix_str(work.summary)

    with _Bar(total=len(work.cases), desc="sweep", unit="case", disable=sys.stderr is None) as bar:
        leave = work.changed.subscribe(show)
        try:
            yield
        finally:
            leave()
