"""The flat shapes of a frame: the insides of fields, buttons and panels, and the lines under bare fields."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import strongest

FAINTEST = 8
"""The least contrast at which a control's border is seen."""
_STEPS = (1, 5)
"""The steps in colour that a face may have. A faint field needs the first, and a shaded button the second."""
_LEAST_SIDE = 9
_LEAST_FILL = 0.86
_RULE_CONTRAST = 24


def find_faces(pixels: Pixels) -> list[Box]:
    """The boxes of even colour, whatever is written in them, smallest first."""
    steps, found = color_steps(pixels), list[Box]()
    for step in reversed(_STEPS):
        coarser = found[:]
        for box, mask in patches(steps <= step, _LEAST_SIDE):
            is_box = mask.mean() >= 0.25 and hull_area(mask) >= _LEAST_FILL * box.area
            # A finer step also cuts a shaded face into bands.
            if is_box and not any(_is_band(box, other) for other in coarser):
                found.append(box._replace(w=box.w + 1, h=box.h + 1))
    return sorted(found, key=lambda box: box.area)


def color_steps(pixels: Pixels) -> Pixels:
    """How much each pixel differs from those to its right and below."""
    padded = cv2.copyMakeBorder(pixels, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    steps = strongest(cv2.max(cv2.absdiff(pixels, padded[1:, :-1]), cv2.absdiff(pixels, padded[:-1, 1:])))
    steps[-1] = steps[:, -1] = 255
    return steps


def patches(
    mask: NDArray[np.bool_], least: int = 1, touching: int = 4
) -> Iterator[tuple[Box, NDArray[np.bool_]]]:
    """Each connected part that is `least` pixels wide and high: its box, and its own pixels in that."""
    if not mask.size:
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=touching)
    for label in np.flatnonzero(stats[1:, 2:4].min(axis=1) >= least) + 1:
        box = Box(*stats[label, :4].tolist())
        yield box, labels[box.slices] == label


def hull_area(mask: NDArray[np.bool_]) -> float:
    """How many pixels the convex hull of a mask covers."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.concatenate(contours))
    return cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1


def is_convex(mask: NDArray[np.bool_]) -> bool:
    """Whether a connected mask is a closed outline, or a solid shape, with no dent."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = max(contours, key=cv2.contourArea)
    hull = cv2.convexHull(outline)
    smooth = cv2.arcLength(outline, True) <= 1.15 * cv2.arcLength(hull, True)
    return smooth and cv2.contourArea(outline) >= 0.87 * cv2.contourArea(hull) > 0.35 * mask.size


def find_rules(pixels: Pixels, shortest: int) -> list[Box]:
    """The thin level lines that end in the open, and so are no side of a box."""
    if len(pixels) < 12:
        return []
    grey, stroke = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.ones((5, 1), np.uint8)
    thin = cv2.max(*(cv2.morphologyEx(grey, how, stroke) for how in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)))
    long = cv2.morphologyEx(
        (thin >= _RULE_CONTRAST).astype(np.uint8), cv2.MORPH_OPEN, np.ones((1, shortest | 1), np.uint8)
    )

    def is_free(box: Box, x: int) -> bool:
        end = grey[max(0, box.y - 5) : box.bottom + 5, max(0, x - 1) : x + 8]
        return bool(max(np.ptp(end[0]), np.ptp(end[-1])) < _RULE_CONTRAST)

    lines = (box for box, _ in patches(long > 0) if box.h <= 4)
    return [box for box in lines if is_free(box, box.right - 1) and is_free(box, box.x - 7)]


def ground_of(pixels: Pixels) -> Pixels:
    """The commonest colour, roughly."""
    return np.asarray(np.median(pixels.reshape(-1, 3), axis=0), np.uint8)


def gap(one: Box, other: Box) -> int:
    """The blank distance between two boxes, across or down, whichever is greater."""
    return max(one.x - other.right, other.x - one.right, one.y - other.bottom, other.y - one.bottom)


def encloses(outer: Box, inner: Box) -> bool:
    return inner.clip(outer.pad(1)) == inner


def _is_band(box: Box, face: Box) -> bool:
    return encloses(face, box) and box.w >= face.w - 5
