"""What pixels alone can say about a control: whether it is the same thing in another style."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.macro.runtime.frame_cache import NOISE, changed_mask
from opnb.vision.sprite import Sprite

Mask = NDArray[np.bool_]

_STRONG_EDGE = 24
_VANISHED = 0.15
"""With less than this share of its edges left, a thing has gone. A pressed look may keep only a fifth."""
_RESTYLED = 0.5
"""The least correlation of edges between two styles of one control. Erring low costs only time."""
_SAME_CAPTION = 0.85
_GROWTH = (1, 0.92, 1.08, 1.17)
"""Buttons shrink when pressed and grow when hovered."""
_COMPARED_PIXELS = 1600
_SHIFT = 5
_RING_WIDTH = 5
_SAME_HUE = 15
_COLORFUL = 0.25
_FADED = 0.6
_BLANK_STEP = 4


def edge_strength(pixels: Pixels) -> Pixels:
    """How much the colour changes round each pixel, in the channel that changes most."""
    red, green, blue = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.uint8)


def unexplained(before: Pixels, looks: Sequence[Pixels], *, fading: bool) -> Mask:
    """Where none of `looks` has the old colour. If `fading`, that colour may also lie between theirs."""
    if fading:
        return changed_mask(before, np.clip(before, np.min(looks, axis=0), np.max(looks, axis=0)))
    return np.asarray(np.all([changed_mask(before, look) for look in looks], axis=0))


def keeps_shape(box: Box, before: Frame, now: Frame) -> bool:
    """Whether what was in a box is still there, perhaps recoloured, shifted, resized or with marks added."""
    if before.size != now.size or not (whole := box.pad(2).clip(now.box)):
        return False
    old, new = (edge_strength(frame.pixels[whole.slices]) for frame in (before, now))
    if old.max() < NOISE:
        return True
    if cv2.sumElems(new)[0] < _VANISHED * cv2.sumElems(old)[0]:
        return False
    # A hover style may add a border to a caption, or put another caption inside the border.
    return any(_correlates(part, before, now) for part in (_middle(whole), whole))


def restyled_sprite(sprite: Sprite, frame: Frame, point: Point) -> Box | None:
    """Where, under `point`, the frame has the sprite's caption or icon in any colours."""
    for image in sprite.images:
        whole = _resized(_outline(image[..., :3]), frame.scale / sprite.scale)
        height, width = whole.shape
        # Buttons of one program differ only in their middle.
        middle = _middle(Box(0, 0, width, height))
        around = Box(point.x - width, point.y - height, 2 * width, 2 * height).clip(frame.box)
        if around and whole[middle.slices].max() ** 2 >= _STRONG_EDGE:
            score, (x, y) = _best_fit(whole[middle.slices], _outline(frame.pixels[around.slices]))
            box = Box(around.x + x - middle.x, around.y + y - middle.y, width, height)
            if score >= _SAME_CAPTION and box.contains(point):
                return box.clip(frame.box)
    return None


def is_faded(plain: Pixels, now: Pixels) -> bool:
    """Whether a control has lost contrast or colour, as a disabled one does."""
    contrast = [np.percentile(edge_strength(pixels), 98) for pixels in (plain, now)]
    was, became = (_saturation_and_hue(pixels)[0] for pixels in (plain, now))
    return bool(contrast[1] < _FADED * contrast[0] or (was >= _COLORFUL and became < _FADED * was))


def without_focus_marks(changed: Mask, before: Pixels, now: Pixels, scale: float) -> Mask:
    """The change, less what toolkits draw for the focus: a ring round a caption, or a shade of its hue."""
    # Closing joins the dots of a dotted ring.
    joined = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    count, parts, stats, _ = cv2.connectedComponentsWithStats(joined)
    left, width = changed.copy(), round(_RING_WIDTH * scale)
    for n in range(1, count):
        if min((box := Box(*stats[n, :4])).w, box.h) > 2 * width:
            part, old, new = parts[box.slices] == n, before[box.slices], now[box.slices]
            if _is_ring(part, old, width) or _is_shade(part, old, new):
                left[box.slices] &= ~part
    return left


def blank_spot(frame: Frame, avoid: Box) -> Point:
    """The point furthest from any detail, from the frame's edges and from a box."""
    step = _BLANK_STEP
    small = cv2.resize(frame.pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    allowed = np.zeros(small.shape[:2], np.uint8)
    allowed[1:-1, 1:-1] = 1
    if box := avoid.clip(frame.box):
        allowed[box.scale(1 / step).slices] = 0
    plain = allowed & (edge_strength(small) < NOISE)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(plain if plain.any() else allowed, cv2.DIST_L2, 3))[3]
    return Point(x * step, y * step)


def _middle(box: Box) -> Box:
    dx, dy = box.w // 5, box.h // 5
    return Box(box.x + dx, box.y + dy, box.w - 2 * dx, box.h - 2 * dy)


def _correlates(box: Box, before: Frame, now: Frame) -> bool:
    old = _outline(before.pixels[box.slices])
    if np.ptp(old) ** 2 < NOISE:
        return False
    around = now.clip(box.pad(round(_SHIFT * now.scale + (_GROWTH[-1] - 1) * max(box.w, box.h) / 2)))
    shrink = min(1, (_COMPARED_PIXELS / box.area) ** 0.5)
    new = _resized(_outline(now.pixels[around.slices]), shrink)
    return any(_best_fit(_resized(old, shrink * growth), new)[0] >= _RESTYLED for growth in _GROWTH)


def _outline(pixels: Pixels) -> NDArray[np.float32]:
    # Roots, since a new face colour makes a faint border as strong as the caption.
    return np.sqrt(edge_strength(pixels), dtype=np.float32)


def _resized(image: NDArray[np.float32], factor: float) -> NDArray[np.float32]:
    if factor == 1:
        return image
    size = max(1, round(image.shape[1] * factor)), max(1, round(image.shape[0] * factor))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _best_fit(part: NDArray[np.float32], whole: NDArray[np.float32]) -> tuple[float, tuple[int, int]]:
    if part.shape[0] > whole.shape[0] or part.shape[1] > whole.shape[1]:
        return 0, (0, 0)
    _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(whole, part, cv2.TM_CCOEFF_NORMED))
    return score, (x, y)


def _is_ring(part: Mask, before: Pixels, width: int) -> bool:
    hull = np.zeros(part.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(part.astype(np.uint8))), 1)
    depth = cv2.distanceTransform(np.pad(hull, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inside, rim = depth > width + 1, (depth > 0) & (depth <= 1)
    closed = cv2.dilate(part.astype(np.uint8), np.ones((3, 3), np.uint8))[rim].mean() > 0.8
    return bool(closed and not part[inside].any() and (edge_strength(before)[inside] >= _STRONG_EDGE).any())


def _is_shade(part: Mask, before: Pixels, now: Pixels) -> bool:
    (was, old_hue), (became, new_hue) = (_saturation_and_hue(pixels[part]) for pixels in (before, now))
    if min(was, became) < _COLORFUL or abs((old_hue - new_hue + 180) % 360 - 180) > _SAME_HUE:
        return False
    middle = _middle(Box(0, 0, *part.shape[::-1]))
    old, new = (_outline(pixels)[middle.slices] for pixels in (before, now))
    return _best_fit(old, new)[0] >= _SAME_CAPTION


def _saturation_and_hue(pixels: Pixels) -> tuple[float, float]:
    """Of the median colour: from 0 to 1, and in degrees."""
    median = np.median(pixels.reshape(-1, 3), axis=0).astype(np.float32) / 255
    hue, saturation, _ = cv2.cvtColor(median.reshape(1, 1, 3), cv2.COLOR_RGB2HSV)[0, 0]
    return float(saturation), float(hue)
