"""Between frame pixels and the system's own coordinates, which are signed and may be in points."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box, PointLike

_CORNER = 2


class Monitor(NamedTuple):
    """`box` is in the system's coordinates. `scale` is how much larger than usual programs draw in them."""

    box: Box
    primary: bool = False
    scale: float = 1


def to_system(point: PointLike, area: Box, size: tuple[int, int]) -> tuple[float, float]:
    """The middle of a pixel of a frame that shows `area` in `size` pixels."""
    return area.x + (point[0] + 0.5) * area.w / size[0], area.y + (point[1] + 0.5) * area.h / size[1]


def whole_desktop(monitors: Sequence[Monitor]) -> Box:
    return reduce(Box.union, (monitor.box for monitor in monitors))


def monitor_box(monitors: Sequence[Monitor], number: int | None) -> Box:
    """The monitor of that number, counted from 1, or else the primary one."""
    if number is None:
        return max(monitors, key=lambda monitor: monitor.primary).box
    if not 1 <= number <= len(monitors):
        listed = ", ".join(f"{index} at {monitor.box}" for index, monitor in enumerate(monitors, 1))
        raise BadArgument(f"There is no monitor {number}. Choose from {listed}.")
    return monitors[number - 1].box


def monitor_under(monitors: Sequence[Monitor], area: Box) -> Monitor:
    """The monitor that holds most of `area`."""
    return max(monitors, key=lambda monitor: (monitor.box.clip(area) or Box(0, 0, 0, 0)).area)


def nearest_inside(monitors: Sequence[Monitor], point: PointLike) -> tuple[float, float]:
    x, y = point
    boxes = (monitor.box for monitor in monitors)
    places = ((min(max(x, box.x), box.right - 1), min(max(y, box.y), box.bottom - 1)) for box in boxes)
    return min(places, key=lambda place: math.dist(place, (x, y)))


def in_corner(monitors: Sequence[Monitor], point: PointLike) -> bool:
    """Whether a pointer can go no further either way. Where two monitors meet is no corner."""

    def on_screen(dx: int, dy: int) -> bool:
        return any(monitor.box.contains((point[0] + dx, point[1] + dy)) for monitor in monitors)

    steps = (-_CORNER, _CORNER)
    return any(not on_screen(dx, 0) and not on_screen(0, dy) for dx in steps for dy in steps)
