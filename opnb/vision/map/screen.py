"""How a box measured on one screen is carried to another.

A map has a plane of its own. A screen shows that plane enlarged by `zoom`, moved by `offset`, and then
drawn at the frame's `scale`. Sizes and offsets are in window units: frame pixels divided by the scale.
"""

from dataclasses import dataclass, field
from typing import TypeAlias

from opnb.core.geometry import Box
from opnb.vision.region import Edge

Size: TypeAlias = tuple[int, int]
Shift: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class ScreenGeometry:
    size: Size | None = None
    scale: float = 1
    zoom: float = 1
    offset: Shift = (0, 0)

    @property
    def magnification(self) -> float:
        return self.scale * self.zoom


@dataclass(frozen=True)
class Fit:
    """What `Map.fit` learned about windows of one size. Entries in `moved` went their own way."""

    zoom: float = 1
    offset: Shift = (0, 0)
    moved: dict[str, Shift] = field(default_factory=dict)


def window_size(pixels: Size, scale: float) -> Size:
    return max(1, round(pixels[0] / scale)), max(1, round(pixels[1] / scale))


def on_plane(box: Box, screen: ScreenGeometry) -> Shift:
    """Where the middle of a screen's box lies on the map's plane."""
    middle = box.x + box.w / 2, box.y + box.h / 2
    x, y = (
        round((at / screen.scale - by) / screen.zoom, 1) for at, by in zip(middle, screen.offset, strict=True)
    )
    return x, y


def carry(
    box: Box, source: ScreenGeometry, target: ScreenGeometry, edge: Edge | None = None, moved: Shift = (0, 0)
) -> Box:
    """Where a box of the `source` screen lies on the `target`."""
    spans = []
    for axis, (start, length) in enumerate(((box.x, box.w), (box.y, box.h))):
        factor = target.zoom / source.zoom
        old, new = source.offset[axis], target.offset[axis] + moved[axis]
        if edge and source.size and target.size:
            if edge == "stretch":
                factor = target.size[axis] / source.size[axis]
            share = _share(edge, axis)
            old, new = source.size[axis] * share, target.size[axis] * share
        spans.append(
            [((at / source.scale - old) * factor + new) * target.scale for at in (start, start + length)]
        )
    return box_between(spans[0], spans[1])


def box_between(across: list[float], down: list[float]) -> Box:
    """The box with these edges. Each is rounded on its own, so boxes that touched still touch."""
    (left, right), (top, bottom) = ([round(edge + 1e-6) for edge in span] for span in (across, down))
    return Box(left, top, max(1, right - left), max(1, bottom - top))


def _share(edge: Edge, axis: int) -> float:
    """How far across (axis 0) or down (axis 1) the frame an edge lies."""
    near, far = (("left", "right"), ("top", "bottom"))[axis]
    return 0 if near in edge or edge == "stretch" else 1 if far in edge else 0.5
