"""The screen as an agent sees it: shrunk to a size that no provider shrinks again, and mapped back."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import cv2
import numpy as np

from opnb.core.errors import OutOfFrame
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.macro.model.nodes import Node, Param

Coordinates: TypeAlias = Literal["pixels", "1000"]
N = TypeVar("N", bound=Node)

MAX_EDGE = 1280
_SQUAREST = 10 / 16
"""Providers limit the area too, so a screen that is squarer than 1280x800 gets no more pixels than that."""


@dataclass(frozen=True)
class ScreenScale:
    frame_size: tuple[int, int]
    max_edge: int = MAX_EDGE
    coordinates: Coordinates = "pixels"

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in the agent's coordinates."""
        return (1000, 1000) if self.coordinates == "1000" else self.shrunk(self.frame_size)

    def shrunk(self, size: tuple[int, int]) -> tuple[int, int]:
        width, height = size
        factor = min(1, self.max_edge / max(size), self.max_edge * math.sqrt(_SQUAREST / (width * height)))
        return max(1, int(width * factor + 1e-6)), max(1, int(height * factor + 1e-6))

    def picture(self, frame: Frame) -> Frame:
        size = self.shrunk(frame.size)
        if size == frame.size:
            return frame
        pixels = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
        return Frame.adopt(np.asarray(pixels, np.uint8), frame.scale * size[0] / frame.size[0])

    def point(self, point: PointLike) -> Point:
        """The frame pixel in the middle of the agent's."""
        (x, y), (width, height) = Point.of(point), self.size
        if self.coordinates == "1000":
            x, y = x - (x == width), y - (y == height)
        if not (0 <= x < width and 0 <= y < height):
            raise OutOfFrame(
                f"The point {[x, y]} is off the screen, which is {width} wide and {height} high."
            )
        return _mapped((x, y), self.size, self.frame_size)

    def box(self, box: BoxLike) -> Box:
        """The frame pixels of the part of the agent's rectangle that is on the screen."""
        (width, height), given = self.size, Box.of(box)
        if not (inside := given.clip(Box(0, 0, width, height))):
            raise OutOfFrame(
                f"The rectangle {list(given)} is off the screen, which is {width} wide and {height} high. "
                "A rectangle is [x, y, w, h]."
            )
        scaled = inside.scale(self.frame_size[0] / width, self.frame_size[1] / height)
        return scaled.clip(Box(0, 0, *self.frame_size)) or Box(*self.point(inside[:2]), 1, 1)

    def shown_point(self, point: Point) -> Point:
        return _mapped(point, self.frame_size, self.size)

    def shown_box(self, box: Box) -> Box:
        return box.scale(self.size[0] / self.frame_size[0], self.size[1] / self.frame_size[1])

    def node(self, node: N) -> N:
        """Part of an agent's macro, with its points and rectangles in frame pixels."""
        return node.of(**{name: self._field(name, value) for name, value in node.given().items()})

    def distance(self, distance: PointLike) -> Point:
        scaled = zip(Point.of(distance), self.frame_size, self.size, strict=True)
        return Point.of([along * new / old for along, new, old in scaled])

    def _field(self, name: str, value: Any) -> Any:
        match value:
            case Param():
                return value.of(**value.given() | {"default": self._field(name, value.default)})
            case Node():
                return self.node(value)
            case Point():
                return (
                    value
                    if name == "cell"
                    else self.distance(value)
                    if name == "offset"
                    else self.point(value)
                )
            case Box():
                return self.box(value)
            case tuple():
                return tuple(self._field(name, item) for item in value)
        return value


def _mapped(point: tuple[int, int], source: tuple[int, int], target: tuple[int, int]) -> Point:
    return Point(
        *((2 * at + 1) * new // (2 * old) for at, old, new in zip(point, source, target, strict=True))
    )
