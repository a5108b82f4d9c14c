"""A sweep in progress."""

import os
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

import pandas as pd

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument, Stopped
from opnb.core.extras import install_line
from opnb.core.files import SWEEP_SCRATCH
from opnb.core.signal import Signal
from opnb.core.stop import check_enclosing, enclosing_error, panic
from opnb.sweep.outcome import Outcome
from opnb.sweep.serialize import is_a, pack
from opnb.sweep.table import Results, tabulate
from opnb.sweep.worker import run_locally
from opnb.tasks import latest_sweep

MAX_CASES = 100_000
_MOST_WORKERS = 8
_POLL = 0.05
_PARTIAL_RESULTS = "The results so far are in opnb.tasks.last_sweep()."
_STATUS_WORDS = {"timeout": "timed out"}


class Sweep:
    def __init__(
        self, job: object, cases: Iterable[Any], executor: object, workers: int | None, timeout: float | None
    ) -> None:
        if os.environ.get(SWEEP_SCRATCH):
            raise BadArgument("A sweep's job cannot start another sweep. Give one sweep all the cases.")
        if not callable(job) or is_a(job, "opnb.macro.model.macro.Macro"):
            raise BadArgument(
                f"A job is a function of one case, which opens a surface and runs a macro on it, not {job!r}."
            )
        self.cases = _listed(cases)
        self.outcomes: dict[int, Outcome] = {}
        self.changed: Signal[None] = Signal()
        self.stop_reason: str | None = None
        limit = float("inf") if timeout is None else positive("timeout", timeout)
        runner = _runner(executor, workers)
        payload, packed = pack(job, self.cases, local=executor is None)
        self._ending = threading.Event()
        self._run = partial(runner, pickle.dumps(payload), packed, limit, self._report, self._ending)
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._error: Exception | None = None
        self._over = False

    def run(self) -> Results:
        """Raises Stopped or KeyboardInterrupt, with the table in its `results`, once no process is left."""
        check_enclosing()
        latest_sweep.remember(self.to_pandas)
        leave = panic.changed.subscribe(lambda reason: self.stop(reason) if reason else None)
        thread = threading.Thread(target=self._work, name="opnb-sweep", daemon=True)
        ending: BaseException | None = None
        try:
            if panic.reason:
                self.stop(panic.reason)
            thread.start()
            self._wait()
        except KeyboardInterrupt as interrupt:
            ending = interrupt
            self.stop("It was interrupted")
            while thread.ident and not self._over:
                with suppress(KeyboardInterrupt):
                    self._wait()
        finally:
            leave()
            self._ending.set()
        if ending is None and self.stop_reason:
            why = self.stop_reason.rstrip(".")
            ending = Stopped(f"The sweep was stopped: {why}. {self.summary}. {_PARTIAL_RESULTS}")
        elif ending := ending or self._error:
            ending.add_note(_PARTIAL_RESULTS)
        if ending is None:
            return self.to_pandas()
        vars(ending)["results"] = self.to_pandas()
        raise ending

    def stop(self, reason: str = "STOP was pressed") -> None:
        """From any thread. It ends this sweep alone, and does not latch."""
        self.stop_reason = self.stop_reason or reason
        self._ending.set()
        self.changed.emit(None)

    @property
    def counts(self) -> Counter[str]:
        """How many cases have ended with each status."""
        with self._lock:
            return self._counts.copy()

    @property
    def summary(self) -> str:
        counts = self.counts
        if self._over:
            counts += Counter({"not run": len(self.cases) - counts.total()})
        others = (
            f"{n} {_STATUS_WORDS.get(status, status)}" for status, n in counts.items() if status != "done"
        )
        return ", ".join([f"{counts['done']} of {len(self.cases)} ok", *others])

    def to_pandas(self) -> Results:
        return tabulate(self.cases, self.outcomes.copy())

    def _wait(self) -> None:
        # An interrupt can leave an Event or a join in a wrong state, and a sleep has none.
        while not self._over:
            time.sleep(_POLL)
            if error := enclosing_error():
                self.stop(str(error))

    def _work(self) -> None:
        try:
            if self.cases and not self._ending.is_set():
                self._run()
        except Exception as error:
            self._error = error
        finally:
            self._over = True

    def _report(self, number: int, outcome: Outcome) -> None:
        with self._lock:
            self.outcomes[number] = outcome
            self._counts[outcome.status] += 1
        if outcome.status == "stopped":
            self.stop(outcome.reason)
        self.changed.emit(None)

    def __repr__(self) -> str:
        return f"<Sweep {self.summary}>"


def _listed(cases: Iterable[Any]) -> list[Any]:
    if isinstance(cases, pd.DataFrame):
        cases = cases.to_dict("records")
    if not isinstance(cases, Iterable) or isinstance(cases, str | bytes | Mapping):
        raise BadArgument(
            f"cases is a list, such as range(10) or [{{'seed': 1}}, {{'seed': 2}}], not {cases!r:.80}."
        )
    listed = list(islice(cases, MAX_CASES + 1))
    if len(listed) > MAX_CASES:
        raise BadArgument(f"A sweep may have {MAX_CASES:,} cases at most. Split it.")
    return listed


def _runner(executor: Any, workers: int | None) -> Callable[..., None]:
    if executor is None:
        if workers is None:
            # A browser keeps about two cores busy.
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
            workers = min(max(2, (cores or 1) // 2), _MOST_WORKERS)
        if not isinstance(workers, Integral) or workers < 1:
            raise BadArgument(f"workers is a whole number from 1 up, not {workers!r}.")
        return partial(run_locally, int(workers))
    if not is_a(executor, "distributed.client.Client") or executor.asynchronous:
        raise BadArgument(
            f"executor is an ordinary Dask Client ({install_line('dask')}), not {executor!r}. "
            "To run on this machine, leave it out, and choose workers= if you wish."
        )
    if workers is not None:
        raise BadArgument("A cluster runs a case on each of its threads. With executor=, leave workers= out.")
    if executor.status != "running":
        raise BadArgument(f"The Dask Client is {executor.status}. Connect a new one.")
    from opnb.sweep.cluster import run_on_cluster

    return partial(run_on_cluster, executor)
