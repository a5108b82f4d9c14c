"""Pacing speech to a player.

The model speaks far faster than real time, in pieces of any size. The player gets a few messages a second and
runs only a little behind them, which keeps any reply far below Jupyter's rate limits.
"""

from collections.abc import Callable

RATE = 24_000
BYTES_A_SECOND = 2 * RATE
TICK = 0.1
"""The least time between two messages."""
LEAD = 2.0
"""The seconds of audio that the player may hold, so that a busy kernel leaves no gap."""
_LARGEST = BYTES_A_SECOND // 2


class Speaker:
    def __init__(self, play: Callable[[bytes], object]) -> None:
        self._play = play
        self._waiting = bytearray()
        self._lengths: dict[str, int] = {}
        self._sent_at = self._ends_at = -float("inf")

    def add(self, item: str, audio: bytes) -> None:
        self._waiting += audio
        self._lengths[item] = self._lengths.get(item, 0) + len(audio)

    def speaking(self, now: float) -> bool:
        return len(self._waiting) > 1 or now < self._ends_at

    def tick(self, now: float) -> None:
        size = min(len(self._waiting) // 2 * 2, _LARGEST)
        if size and now >= self._sent_at + TICK and self._ends_at - now < LEAD:
            self._play(bytes(self._waiting[:size]))
            del self._waiting[:size]
            self._sent_at, self._ends_at = now, max(now, self._ends_at) + size / BYTES_A_SECOND

    def hush(self, now: float) -> dict[str, int]:
        """Drop what has not been heard. Returns the milliseconds heard of each item that was cut short."""
        unheard = len(self._waiting) + round(max(0, self._ends_at - now) * BYTES_A_SECOND)
        heard = {}
        while unheard > 0 and self._lengths:
            item, length = self._lengths.popitem()
            heard[item] = max(0, length - unheard) * 1000 // BYTES_A_SECOND
            unheard -= length
        self._waiting.clear()
        self._lengths.clear()
        self._ends_at = now
        return heard
