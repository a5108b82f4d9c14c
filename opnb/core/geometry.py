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
        x, y, w, h = self
        return slice(y, y + h), slice(x, x + w)

    def contains(self, point: PointLike) -> bool:
        x, y, w, h = self
        return x <= point[0] < x + w and y <= point[1] < y + h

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
        (x, y, w, h), (left, top, width, height) = self, other
        if left <= x and top <= y and x + w <= left + width and y + h <= top + height and w > 0 < h:
            return self
        right, bottom = min(x + w, left + width), min(y + h, top + height)
        x, y = max(x, left), max(y, top)
        w, h = right - x, bottom - y
        return Box(x, y, w, h) if w > 0 and h > 0 else None

    def union(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def __repr__(self) -> str:
        return f"({self.x}, {self.y}, {self.w}, {self.h})"


def same_row(one: Box, other: Box) -> bool:
    """Whether they share more than half the height of the shorter one."""
    return min(one.bottom, other.bottom) - max(one.y, other.y) > min(one.h, other.h) / 2
