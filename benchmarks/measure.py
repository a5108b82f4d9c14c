"""What every benchmark shares. A benchmark is a module with `def figures() -> Iterator[Figure]`."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One row of the results table."""

    name: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def print_table(headings: Sequence[str], figures: Iterable[Figure]) -> bool:
    """Print each row in Markdown as it comes, and say whether every target was met."""
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    met = True
    for figure in figures:
        target = figure.target if figure.met else f"{figure.target}, **missed**"
        print(f"| {figure.name} | {figure.ours} | {figure.peer} | {figure.result} | {target} |", flush=True)
        met &= figure.met
    return met


def speedup(name: str, ours: float, peer_name: str, peer: float, target: float) -> Figure:
    """Compare two times in seconds; the target is how many times faster opnb should be."""
    ratio = peer / ours
    return Figure(
        name, millis(ours), f"{peer_name}: {millis(peer)}", f"{ratio:.1f}×", f"≥ {target:g}×", ratio >= target
    )


def millis(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds * 1000:,.0f} ms"


def median_seconds(work: Callable[[int], object], rounds: int, warm_up: int = 2) -> float:
    """The median time of `work(round)`. Each round has its own number, so it can use a fresh input."""
    times = []
    for number in range(warm_up + rounds):
        began = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - began)
    return statistics.median(times[warm_up:])
