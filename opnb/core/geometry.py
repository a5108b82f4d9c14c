"""Points and boxes in frame pixels. Both are tuples, so plain tuples work wherever they do."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from opnb.core.errors import BadArgument

PointLike: TypeAlias = Sequence[float]
BoxLike: TypeAlias = Sequence[float]


class Point(NamedTuple):
    """One pixel, counted from the top left."""

    x: int
    y: int

    @classmethod
    def of(cls, value: PointLike) -> "Point":
        """Round any `(x, y)` pair to a pixel."""
        try:
            x, y = value
            return cls(round(x), round(y))
        except (TypeError, ValueError, OverflowError):
            raise BadArgument(f"A point is two numbers, (x, y), not {value!r}.") from None

    def __repr__(self) -> str:
        return f"({self.x}, {self.y})"


class Box(NamedTuple):
    """A rectangle that holds the pixels from `x` up to, but not including, `x + w`; likewise for `y`."""

    x: int
    y: int
    w: int
    h: int

    @classmethod
    def of(cls, value: BoxLike) -> "Box":
        """Round any `(x, y, w, h)` to whole pixels. The box must not be empty."""
        try:
            x, y, w, h = value
            box = cls(round(x), round(y), round(w), round(h))
        except (TypeError, ValueError, OverflowError):
            raise BadArgument(f"A box is four numbers, (x, y, w, h), not {value!r}.") from None
        if box.w < 1 or box.h < 1:
            raise BadArgument(f"The box {box} is empty. Its last two numbers are its width and height.")
        return box

    @property
    def right(self) -> int:
        return self.x + self.w

    @property
    def bottom(self) -> int:
        return self.y + self.h

    @property
    def area(self) -> int:
        return self.w * self.h

    @property
    def center(self) -> Point:
        return Point(self.x + self.w // 2, self.y + self.h // 2)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of an image array that the box covers. Clip it to the image first."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def contains(self, point: PointLike) -> bool:
        return self.x <= point[0] < self.right and self.y <= point[1] < self.bottom

    def pad(self, pixels: int) -> "Box":
        return Box(self.x - pixels, self.y - pixels, self.w + 2 * pixels, self.h + 2 * pixels)

    def shift(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def scale(self, factor: float, factor_y: float | None = None) -> "Box":
        """Scale about the frame's origin. Edges are rounded, so boxes that touched still touch."""
        factor_y = factor if factor_y is None else factor_y
        x, y = round(self.x * factor), round(self.y * factor_y)
        return Box(x, y, max(1, round(self.right * factor) - x), max(1, round(self.bottom * factor_y) - y))

    def clip(self, other: "Box") -> "Box | None":
        """The part of this box that lies inside `other`, if any."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        w, h = min(self.right, other.right) - x, min(self.bottom, other.bottom) - y
        return Box(x, y, w, h) if w > 0 and h > 0 else None

    def union(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def __repr__(self) -> str:
        return f"({self.x}, {self.y}, {self.w}, {self.h})"
