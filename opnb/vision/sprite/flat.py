"""Where a rectangle of one colour may be. It fits anywhere in a larger area, so areas are found first."""

from collections.abc import Iterator

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.blobs import Mask, click_point
from opnb.vision.sprite.template import Template

_LEAST_TILE = 5
_LEAST_COVER = 0.6
_LEAST_LINE = 9


def flat_positions(template: Template, pixels: Pixels, tolerance: float) -> Iterator[Point]:
    """One position per area of the colour, or one per copy where touching copies make up the area."""
    width, height = template.width, template.height
    color = np.array(cv2.mean(template.pixels)[:3])
    small = min(width, height) < _LEAST_TILE
    same = cv2.inRange(pixels if small else cv2.medianBlur(pixels, 3), color - tolerance, color + tolerance)
    if not small:
        same = cv2.medianBlur(same, 3)
        same &= ~_lines(~cv2.inRange(pixels, color - 2 * tolerance, color + 2 * tolerance), width, height)
    covered = cv2.boxFilter(same // 255, cv2.CV_32S, (width, height), anchor=(0, 0), normalize=False)
    covered = covered[: pixels.shape[0] - height + 1, : pixels.shape[1] - width + 1]
    # The median rounds corners off, so up to half a row may be missing from a perfect fit.
    perfect = covered >= template.area - (0 if small else max(4, min(width, height) // 2))
    likely = perfect if small else covered >= _LEAST_COVER * template.area
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(likely.astype(np.uint8))
    for number, row in enumerate(stats[1:].tolist(), 1):
        box = Box(*row[:4])
        own = numbers[box.slices] == number
        if (fits := own & perfect[box.slices]).any():
            spots = _spots(fits, width, height, tile=not small)
        else:
            y, x = divmod(int((covered[box.slices] * own).argmax()), box.w)
            spots = iter([Point(x, y)])
        yield from (Point(box.x + x, box.y + y) for x, y in spots)


def _lines(other: Pixels, width: int, height: int) -> Pixels:
    """The straight runs in `other`. The median takes a board's one-pixel lines for noise."""
    shapes = (1, max(width, _LEAST_LINE) | 1), (max(height, _LEAST_LINE) | 1, 1)
    across, down = (cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in shapes)
    return np.asarray(cv2.bitwise_or(across, down), np.uint8)


def _spots(fits: Mask, width: int, height: int, *, tile: bool) -> Iterator[Point]:
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(fits.astype(np.uint8))
    # The cells of a board are areas of one shape.
    by_shape: dict[tuple[int, bytes], list[Point]] = {}
    for number, row in enumerate(stats[1:].tolist(), 1):
        box = Box(*row[:4])
        own = numbers[box.slices] == number
        if (shape := (box.w, own.tobytes())) not in by_shape:
            by_shape[shape] = (tile and _tiles(own, width, height)) or [click_point(own)]
        yield from (Point(box.x + x, box.y + y) for x, y in by_shape[shape])


def _tiles(fits: Mask, width: int, height: int) -> list[Point]:
    """The copies that make up an area, or none if whole copies would leave a strip of it bare."""
    free, tiles = fits.copy(), []
    corners = np.pad(fits, ((0, height - 1), (0, width - 1))).astype(np.uint8)
    bare = cv2.dilate(corners, np.ones((height, width), np.uint8), anchor=(width - 1, height - 1))
    for y in range(len(free)):
        while free[y, x := int(free[y].argmax())]:
            tiles.append(Point(x, y))
            free[y : y + height, max(0, x - width + 1) : x + width] = False
            bare[y : y + height, x : x + width] = 0
    return [] if cv2.erode(bare, np.ones((2, 2), np.uint8), borderValue=(0,)).any() else tiles
