"""Sprite search beside `pyscreeze.locateAll(confidence=0.9)`.

Every round searches a frame that nothing has seen: a fresh 1280x720 meadow with two copies each of 20
different 32 px sprites. pyscreeze gets the same pixels as arrays, so it decodes nothing, and runs in its
default grey mode, the faster of its two. The sprite timed against it is opaque, since it has no masks;
the other 19 are cut-outs. Rounds alternate between the two sides, and each result is checked against
where the sprites were put. Growth compares 3840x2160 with 1280x720, which has a ninth of the pixels.

The real frames are those in the folder named by `OPNB_SAMPLES`, and are left out without it. Each is
searched at its own size and again in the middle of a 1280x720 screen, a pixel further along each round.
The sprite is cut from one cell. pyscreeze gets that cell whole, so it may miss copies on other ground.
"""

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyscreeze

from benchmarks.measure import Figure, millis, speedup
from opnb import Box, Frame, Map, Sprite
from tests.support import scenes

ROUNDS = 15
HD, UHD = (1280, 720), (3840, 2160)
KINDS = ["static", *["tree", "gem", "gem", "static"] * 5][:20]
# A frame, a cell to cut, and how many copies the frame has.
REAL = {
    "chessground's white pawns": ("boards/chessground.png", (40, 420, 60, 60), 7),
    "chessground's black pawns": ("boards/chessground.png", (40, 120, 60, 60), 8),
    "the ones in Mines": ("boards/sgt-mines.png", (131, 135, 20, 20), 16),
    "RuneScape's logs": ("rsc/frames/inventory.png", (264, 70, 49, 34), 3),
}


class Stage:
    def __init__(self) -> None:
        self._rng = np.random.default_rng(1)
        self.images = [scenes.art(kind, self._rng) for kind in KINDS]
        self._grounds = {size: scenes.ground("meadow", self._rng, size) for size in (HD, UHD)}

    def fresh(self, size: tuple[int, int] = HD) -> tuple[Frame, list[set[Box]]]:
        """A new frame, and the boxes of each sprite in it."""
        pixels = np.roll(self._grounds[size], self._rng.integers(1, 500, 2), axis=(0, 1))
        boxes = scenes.scatter(pixels, self.images * 2, self._rng)
        return Frame(pixels), [set(boxes[number :: len(KINDS)]) for number in range(len(KINDS))]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def at_most(name: str, ours: str, peer: str, ratio: float, limit: float) -> Figure:
    return Figure(name, ours, peer, f"{ratio:.1f}×", f"≤ {limit:g}×", ratio <= limit)


def peak_bytes(sprite: Sprite, frame: Frame) -> int:
    tracemalloc.start()
    sprite.find(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def bgr(image: Any) -> Any:
    return np.ascontiguousarray(image[..., 2::-1])


def locate_all(needle: Any, haystack: Any) -> set[Box]:
    return {Box(*map(int, box)) for box in pyscreeze.locateAll(needle, haystack, confidence=0.9)}


def on_real_frames(samples: Path) -> Iterator[Figure]:
    for name, (file, cell, copies) in REAL.items():
        frame = Frame.open(samples / file)
        sprite, needle = Sprite.cut(frame, cell), bgr(frame.crop(cell).pixels)
        screen = np.full((*HD[::-1], 3), 64, np.uint8)
        screen[frame.box.shift(*np.subtract(HD, frame.size) // 2).slices] = frame.pixels
        for pixels in frame.pixels, screen:
            rounds = []
            for number in range(2 + ROUNDS):
                fresh = Frame(np.roll(pixels, -number, axis=1))
                ours, matches = timed(sprite.find, fresh)
                peer, boxes = timed(locate_all, needle, bgr(fresh.pixels))
                assert len(matches) == copies
                assert boxes
                rounds.append((ours, peer))
            ours, peer = np.median(rounds[2:], axis=0).tolist()
            yield speedup(f"Find {name}, {fresh.size[0]}×{fresh.size[1]}", ours, "pyscreeze", peer, 10)


def figures() -> Iterator[Figure]:
    stage = Stage()
    sprites = [Sprite(image) for image in stage.images]
    everything = Map()
    for number, image in enumerate(stage.images):
        everything[f"sprite{number}"] = Sprite(image)
    needle = bgr(stage.images[0])

    def single(number: int, size: tuple[int, int] = HD) -> float:
        frame, truth = stage.fresh(size)
        seconds, matches = timed(sprites[number].find, frame)
        assert {match.box for match in matches} == truth[number]
        return seconds

    def one_round(number: int) -> dict[str, float]:
        times = {"opaque": single(0), "masked": single(1), "4k": single(0, UHD)}
        times["any"] = single(number % len(sprites))
        frame, truth = stage.fresh()
        times["peer"], boxes = timed(locate_all, needle, bgr(frame.pixels))
        assert boxes >= truth[0]
        sprites[0].find(frame)
        times["unchanged"], matches = timed(sprites[0].find, Frame(frame.pixels))
        assert {match.box for match in matches} == truth[0]
        frame, truth = stage.fresh()
        times["see"], seen = timed(everything.see, frame)
        assert sorted(match.box for match in seen.matches) == sorted(set().union(*truth))
        return times

    for number in range(len(sprites)):
        single(number)
    rounds = [one_round(number) for number in range(2 + ROUNDS)][2:]
    took = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}

    yield speedup("Find every copy of a 32 px sprite", took["opaque"], "pyscreeze", took["peer"], 4)
    yield speedup("The same for a green cut-out on grass", took["masked"], "pyscreeze", took["peer"], 4)
    yield speedup("Search an unchanged frame", took["unchanged"], "pyscreeze", took["peer"], 50)
    one = f"one sprite: {millis(took['any'])}"
    yield at_most("Map.see with 20 sprites", millis(took["see"]), one, took["see"] / took["any"], 5)
    small = f"1280×720: {millis(took['opaque'])}"
    yield at_most("Sprite search time at 4K", millis(took["4k"]), small, took["4k"] / took["opaque"], 9)
    hd, uhd = (peak_bytes(sprites[0], stage.fresh(size)[0]) for size in (HD, UHD))
    yield at_most(
        "Sprite search memory at 4K", f"{uhd / 1e6:.1f} MB", f"1280×720: {hd / 1e6:.1f} MB", uhd / hd, 9
    )
    if samples := os.environ.get("OPNB_SAMPLES"):
        yield from on_real_frames(Path(samples))
