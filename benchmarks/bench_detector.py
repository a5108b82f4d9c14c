"""Learning and searching with a Detector, on the RuneScape Classic frames in `OPNB_SAMPLES`.

Trees are the slowest label, since the time grows with the number of objects in view. Every search is of a
frame that nothing has seen. The peer, there to show the machine's speed, is one correlation in colour.
"""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy.objects import ObjectFrames
from benchmarks.measure import Figure, millis
from opnb import Frame


def figures() -> Iterator[Figure]:
    if not os.environ.get("OPNB_SAMPLES"):
        return
    frames = ObjectFrames(Path(os.environ["OPNB_SAMPLES"]))
    began = time.perf_counter()
    trees = frames.learn("tree")
    seconds = time.perf_counter() - began
    yield Figure(
        f"Learn a detector from {trees.summary()}", f"{seconds:.1f} s", "", "", "≤ 30 s", seconds <= 30
    )

    searched, tree = list(map(frames.frame, frames.tried("tree"))), trees.thumbnail()
    large = [Frame(np.tile(frame.pixels, (3, 3, 1))[:720, :1280]) for frame in searched[::6]]
    for name, some, target in ("512×346", searched, 0.1), ("1280×720", large, None):
        ours = _times(trees.find, some)
        peer = _times(lambda frame: cv2.matchTemplate(frame.pixels, tree, cv2.TM_CCOEFF_NORMED), some)
        mean, peer_mean = statistics.mean(ours), statistics.mean(peer)
        yield Figure(
            f"Find every tree at {name}",
            f"{millis(mean)}, at worst {millis(max(ours))}",
            f"OpenCV's correlation: {millis(peer_mean)}",
            f"{peer_mean / mean:.1f}×",
            f"≤ {millis(target)}" if target else "",
            target is None or mean <= target,
        )


def _times(search: Callable[[Frame], object], frames: list[Frame]) -> list[float]:
    times = []
    for frame in frames:
        began = time.perf_counter()
        search(frame)
        times.append(time.perf_counter() - began)
    return times
