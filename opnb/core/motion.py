"""A point that is on its way somewhere."""

from typing import Any, Self

from opnb.core.geometry import Point

MOST_LEAD = 0.5
"""No motion is trusted for longer than this many seconds."""


class MovingPoint(Point):
    """Where a moving thing was seen. A click on it goes where the thing will be by then."""

    velocity: complex
    seen_at: float
    """In `time.monotonic()`."""
    size: float
    """The thing's shorter side."""

    @classmethod
    def seen(cls, point: Point, velocity: complex, seen_at: float, size: float) -> Self:
        moving = cls(*point)
        moving.velocity, moving.seen_at, moving.size = velocity, seen_at, size
        return moving

    def at(self, moment: float) -> Point:
        """Where it will be, or where it was seen if that is too long ago."""
        seconds = moment - self.seen_at
        step = self.velocity * seconds * (seconds <= MOST_LEAD)
        return Point.of((self.x + step.real, self.y + step.imag))

    def __reduce__(self) -> tuple[Any, ...]:
        return Point, tuple(self)
