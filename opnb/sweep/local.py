"""Running a sweep's cases in processes on this machine."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from opnb.sweep.outcome import Outcome
from opnb.sweep.worker import Worker


def run_locally(
    workers: int,
    parcel: bytes,
    cases: list[bytes],
    timeout: float,
    report: Callable[[int, Outcome], None],
    ending: threading.Event,
) -> None:
    """Returns when every case is reported or `ending` is set, and no process is left."""
    waiting = deque(enumerate(cases))

    def lane() -> None:
        with closing(Worker(parcel, timeout, ending.is_set)) as worker, suppress(IndexError):
            while not ending.is_set():
                number, case = waiting.popleft()
                report(number, worker.run(case))

    with ThreadPoolExecutor(workers, "opnb-sweep") as lanes:
        for each in [lanes.submit(lane) for _ in range(min(workers, len(cases)))]:
            each.result()
