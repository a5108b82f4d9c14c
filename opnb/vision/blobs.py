"""Small questions about boolean masks."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import Box, Point

Mask: TypeAlias = NDArray[np.bool_]


def bounds(mask: Mask) -> Box:
    """The smallest box that holds the mask."""
    return Box(*cv2.boundingRect(mask.astype(np.uint8)))


def depth(mask: Mask) -> NDArray[np.float32]:
    """How far each pixel lies inside the mask: 1 on its rim, 0 outside."""
    framed = cv2.copyMakeBorder(mask.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    return np.asarray(cv2.distanceTransform(framed, cv2.DIST_L2, 3)[1:-1, 1:-1], np.float32)


def grow(mask: Mask, pixels: int = 1) -> Mask:
    side = 2 * pixels + 1
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0


def shrink(mask: Mask, pixels: int = 1) -> Mask:
    """Peel the mask where it meets unmasked pixels, but not along the array's edges."""
    return ~grow(~mask, pixels)


def click_point(mask: Mask) -> Point:
    """The pixel nearest the mask's middle among those well inside it, so never in a ring's hole."""
    height, width = mask.shape
    if mask.all():
        return Point(width // 2, height // 2)
    inside = depth(mask)
    ys, xs = np.nonzero(inside >= 0.6 * inside.max())
    nearest = np.argmin((xs - width // 2) ** 2 + (ys - height // 2) ** 2)
    return Point(int(xs[nearest]), int(ys[nearest]))


def joined(mask: Mask, seeds: Mask) -> Mask:
    """`seeds`, and the parts of `mask` that share a side with them."""
    count, numbers = cv2.connectedComponents((mask | seeds).astype(np.uint8), connectivity=4)
    return np.asarray((np.bincount(numbers[seeds], minlength=count) > 0)[numbers])
