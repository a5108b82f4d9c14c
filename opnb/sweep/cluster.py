"""Running a sweep's cases on a Dask cluster.

A task runs its case in a worker process of its own, just as a local sweep does. So a case can be ended at
any moment, and one that crashes takes down neither Dask's worker nor the tasks beside it.
"""

import asyncio
import threading
import time
import uuid
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, Reschedule, Status, get_worker

from opnb.sweep.outcome import Outcome
from opnb.sweep.worker import Worker

_POLL = 0.05
_WORKER_CHECK_SECONDS = 1.0
_END_TIMEOUT = 20.0

_running: dict[threading.Event, str] = {}
"""On a Dask worker: the switch that ends each case, and its sweep."""


def run_on_cluster(
    client: Client,
    payload: bytes,
    cases: list[bytes],
    timeout: float,
    report: Callable[[int, Outcome], None],
    ending: threading.Event,
) -> None:
    """Returns when every case is reported or `ending` is set, and no process is left."""
    sweep = uuid.uuid4().hex
    with warnings.catch_warnings():
        # Dask advises scattering, but scattered data is lost with its worker, and a task can be run again.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(bytes, payload, key=f"opnb-payload-{sweep}")
    keys = [f"opnb-case-{sweep}{number:08x}" for number in range(len(cases))]
    futures = client.map(_run_case, cases, key=keys, payload=shared, timeout=timeout, sweep=sweep)
    waiting = {future: number for number, future in enumerate(futures)}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    worker_seen, wait_for_worker = time.monotonic(), max(timeout, 2 * _WORKER_CHECK_SECONDS)
    try:
        while waiting and not ending.is_set():
            with suppress(Empty):
                future = finished.get(timeout=_POLL)
                if outcome := _fetch(future):
                    report(waiting.pop(future), outcome)
                else:
                    future.add_done_callback(finished.put)
            if time.monotonic() - worker_seen > _WORKER_CHECK_SECONDS and _has_workers(client):
                worker_seen = time.monotonic()
            elif client.status == "closed" or time.monotonic() - worker_seen > wait_for_worker:
                for number in waiting.values():
                    report(number, Outcome("not run", "The cluster has no worker left."))
                return
    finally:
        with suppress(Exception):
            _cancel_rest(client, sweep, waiting, report)


def _fetch(future: "Future[Outcome]") -> Outcome | None:
    """None if the result was lost with its worker before it could be fetched. Dask computes it again."""
    try:
        return future.result(_WORKER_CHECK_SECONDS) if future.done() else None
    except TimeoutError:
        return None
    except (Exception, asyncio.CancelledError) as error:
        return Outcome("crashed", f"Dask could not run it. {type(error).__name__}: {error}")


def _has_workers(client: Client) -> bool:
    with suppress(Exception):
        return bool(client.nthreads(callback_timeout=_WORKER_CHECK_SECONDS * 5))
    return False


def _cancel_rest(
    client: Client, sweep: str, waiting: "dict[Future[Outcome], int]", report: Callable[[int, Outcome], None]
) -> None:
    if not waiting:
        return
    try:
        for future, number in waiting.items():
            if future.status == "finished" and (outcome := _fetch(future)):
                report(number, outcome)
    finally:
        client.cancel(list(waiting))
        client.run(_end_cases, sweep, on_error="ignore", callback_timeout=_END_TIMEOUT)


def _run_case(case: bytes, payload: bytes, timeout: float, sweep: str) -> Outcome:
    host: Any = get_worker()
    key, ending = host.get_current_task(), threading.Event()

    def cancelled() -> bool:
        # Dask cannot interrupt a task. It marks one that nobody wants, as when the client has died.
        state = getattr(host.state.tasks.get(key), "state", "cancelled")
        return ending.is_set() or state == "cancelled" or host.status in (Status.closing, Status.closed)

    _running[ending] = sweep
    try:
        with closing(Worker(payload, timeout, cancelled)) as worker:
            outcome = worker.run(case)
            # On a cluster, processes are also killed for reasons that are not the case's own.
            if outcome.status == "crashed":
                outcome = worker.run(case)
        # Whoever still wants a case that was cut short here, as by a worker's shutdown, gets it elsewhere.
        if outcome.status == "stopped" and cancelled():
            raise Reschedule
        return outcome
    finally:
        del _running[ending]


async def _end_cases(sweep: str) -> None:
    while endings := [ending for ending, owner in _running.copy().items() if owner == sweep]:
        for ending in endings:
            ending.set()
        await asyncio.sleep(_POLL)
