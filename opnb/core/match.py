"""One object that a finder saw."""

from typing import NamedTuple

from opnb.core.geometry import Box, Point


class Match(NamedTuple):
    """`center` is a good place to click: it lies on the object, even for a ring. `score` is from 0 to 1.

    The object is its sprite `mirrored` left to right, then turned by `angle` degrees clockwise (0 to 360),
    at `scale` times the size. `bot.track` adds a lasting `id`, and `velocity` in pixels a second.
    """

    label: str
    box: Box
    center: Point
    score: float
    text: str | None = None
    angle: float = 0.0
    scale: float = 1.0
    mirrored: bool = False
    id: int | None = None
    velocity: tuple[float, float] | None = None

    def __repr__(self) -> str:
        details = [
            self.text is not None and f" text={self.text!r}",
            self.angle and f" angle={self.angle:.0f}",
            self.scale != 1 and f" scale={self.scale:.2f}",
            self.mirrored and " mirrored",
            self.id is not None and f" id={self.id}",
            self.velocity and f" velocity={Point.of(self.velocity)}",
        ]
        more = "".join(each for each in details if isinstance(each, str))
        return (
            f"<Match {self.label!r} at {self.center} {self.box.w}x{self.box.h} score={self.score:.2f}{more}>"
        )
