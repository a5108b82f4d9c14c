"""One object that a finder saw."""

from typing import NamedTuple

from opnb.core.geometry import Box, Point


class Match(NamedTuple):
    """`center` is a good place to click: it lies on the object, even for a ring. `score` is from 0 to 1."""

    label: str
    box: Box
    center: Point
    score: float
    text: str | None = None

    def __repr__(self) -> str:
        text = f" text={self.text!r}" if self.text is not None else ""
        return (
            f"<Match {self.label!r} at {self.center} {self.box.w}x{self.box.h} score={self.score:.2f}{text}>"
        )
