"""A trace's frames, kept losslessly under a budget.

Most frames differ little from the one before, so each is kept as its difference from a whole one.
"""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame

MAX_FRAMES = 8000
_MOST_WAITING = 8
_PACKING_INTERVAL = 0.025
_WORD = 8
_LARGEST_DIFFERENCE = 1 / 8

Key: TypeAlias = tuple[int, bool]
"""A step's number, and whether the frame is from after it acted."""


@dataclass(eq=False, slots=True)
class _Whole:
    frame: Frame
    users: int = 0

    @property
    def nbytes(self) -> int:
        return self.frame.pixels.nbytes


@dataclass(eq=False, slots=True)
class _Difference:
    """Words of eight bytes, which compare several times faster than pixels."""

    whole: _Whole
    where: NDArray[np.uint32]
    words: NDArray[np.uint64]
    tail: bytes
    users: int = 0

    @property
    def nbytes(self) -> int:
        return self.where.nbytes + self.words.nbytes

    @property
    def frame(self) -> Frame:
        pixels = self.whole.frame.pixels.copy()
        words, tail = _split(pixels)
        words[self.where] = self.words
        tail[:] = np.frombuffer(self.tail, np.uint8)
        return self.whole.frame._with_pixels(pixels)


def _split(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]:
    flat = pixels.reshape(-1)
    end = flat.size - flat.size % _WORD
    return flat[:end].view(np.uint64), flat[end:]


def _source(frame: Frame) -> object:
    return frame.size, frame.scale, frame._find_secrets


class FrameStore:
    """Frames come out masked. When it is full, the oldest go first, and those of failures last."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._nbytes = 0
        self._lock = threading.Lock()
        self._order = count()
        self._packer: threading.Thread | None = None
        self._waiting: deque[tuple[Key, Frame, bool]] = deque()
        self._plain: OrderedDict[Key, tuple[int, _Whole | _Difference]] = OrderedDict()
        self._failures: OrderedDict[Key, tuple[int, _Whole | _Difference]] = OrderedDict()
        self._latest: tuple[Frame | None, _Whole | _Difference] | None = None

    def add(self, key: Key, frame: Frame, *, failure: bool = False) -> None:
        self._waiting.append((key, frame, failure))
        if len(self._waiting) > _MOST_WAITING:
            self._settle()
        elif not (self._packer and self._packer.is_alive()):
            self._packer = threading.Thread(target=self._pack, name="opnb-trace", daemon=True)
            self._packer.start()

    def get(self, key: Key) -> Frame | None:
        with self._settled():
            entry = self._failures.get(key) or self._plain.get(key)
        return entry[1].frame.masked() if entry else None

    def __iter__(self) -> Iterator[tuple[list[Key], Frame]]:
        """Each frame in time order, with the keys that share it."""
        with self._settled():
            entries = sorted((n, key, kept) for key, (n, kept) in (self._plain | self._failures).items())
        for kept, sharing in groupby(entries, lambda entry: entry[2]):
            yield [key for _, key, _ in sharing], kept.frame.masked()

    def __len__(self) -> int:
        with self._settled():
            return len(self._plain) + len(self._failures)

    def __contains__(self, key: Key) -> bool:
        with self._settled():
            return key in self._plain or key in self._failures

    def is_failure(self, key: Key) -> bool:
        with self._settled():
            return key in self._failures

    @property
    def nbytes(self) -> int:
        with self._settled():
            return self._nbytes

    @property
    def failure_bytes(self) -> int:
        with self._settled():
            kept = {entry[1] for entry in self._failures.values()}
        return sum(part.nbytes for part in kept | {k.whole for k in kept if isinstance(k, _Difference)})

    def shrink(self, budget: int) -> None:
        with self._settled():
            self._evict(budget)

    def release_frames(self) -> None:
        """Let go of the newest frame's own pixels, which are held only to recognise it again."""
        with self._settled():
            if self._latest:
                self._latest = None, self._latest[1]

    @contextmanager
    def _settled(self) -> Iterator[None]:
        with self._lock:
            for _ in range(len(self._waiting)):
                self._keep(*self._waiting.popleft())
            yield

    def _settle(self) -> None:
        with self._settled():
            pass

    def _pack(self) -> None:
        """It polls, since waking a thread would delay the run between a frame and the next input."""
        time.sleep(_PACKING_INTERVAL)
        while self._waiting:
            self._settle()
            time.sleep(_PACKING_INTERVAL)

    def _keep(self, key: Key, frame: Frame, failure: bool) -> None:
        kept = self._packed(frame)
        self._use(kept, 1)
        if earlier := self._plain.pop(key, None) or self._failures.pop(key, None):
            self._use(earlier[1], -1)
        (self._failures if failure else self._plain)[key] = next(self._order), kept
        self._latest = frame, kept
        self._evict(self.budget)

    def _evict(self, budget: int) -> None:
        while (held := len(self._plain) + len(self._failures)) and (
            self._nbytes > budget or held > MAX_FRAMES
        ):
            _, (_, kept) = (self._plain or self._failures).popitem(last=False)
            self._use(kept, -1)
        if self._latest and not self._latest[1].users:
            self._latest = None

    def _packed(self, frame: Frame) -> _Whole | _Difference:
        if not (latest := self._latest):
            return _Whole(frame)
        if latest[0] is frame:
            return latest[1]
        whole = latest[1] if isinstance(latest[1], _Whole) else latest[1].whole
        if _source(whole.frame) != _source(frame):
            return _Whole(frame)
        words, tail = _split(frame.pixels)
        differs = words != _split(whole.frame.pixels)[0]
        if np.count_nonzero(differs) > words.size * _LARGEST_DIFFERENCE:
            return _Whole(frame)
        where = np.flatnonzero(differs)
        return _Difference(whole, where.astype(np.uint32), words[where], tail.tobytes())

    def _use(self, kept: _Whole | _Difference, change: int) -> None:
        kept.users += change
        if kept.users == max(change, 0):
            self._nbytes += change * kept.nbytes
            if isinstance(kept, _Difference):
                self._use(kept.whole, change)
