"""Telling an object from the ground that it was cut from, in one frame.

Ground is what has the colours found just outside the box and is joined to the box's edge. Doubtful
pixels are left out, since a sprite survives losing part of its object but not gaining any ground.
"""

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, bounds, depth, grow, shrink
from opnb.vision.sprite.images import art_grid

DOUBTFUL = 96
"""The alpha of a pixel that may belong to the object, but whose colour is not compared."""

_RING = 3
_LEVELS = 64
_SAME_COLOR = 10


def object_alpha(frame: Frame, box: Box) -> Pixels:
    """An alpha channel for the pixels in `box`; all opaque where no object stands apart from a ground."""
    around = frame.clip(box.pad(max(24, min(box.w, box.h))))
    pixels = frame.pixels[around.slices]
    inner = box.shift(-around.x, -around.y)
    dot = art_grid(pixels)[0]
    opaque = np.full((box.h, box.w), 255, np.uint8)
    inside = np.zeros(pixels.shape[:2], bool)
    inside[inner.slices] = True
    ring = grow(inside, _RING * dot) & ~inside
    if not ring.any():
        return opaque

    ground_like = _ground_colored(pixels, inside, ring | _checkered_corners(pixels, inner))
    found = _main_parts(inside & ~_joined(ground_like, ring), inner, dot)
    if found.sum() < max(12, 0.02 * box.area):
        return opaque
    ground = inside & ~grow(found, 2) & ground_like
    color = np.median(pixels[ground if ground.any() else ring], axis=0)
    plain = _near(pixels[ground if ground.any() else ring], color).mean() > 0.9
    if plain and (_is_writing(pixels, found, color, frame.scale) or _is_face(pixels, color, inner)):
        return opaque

    if not (plain and np.ptp(color) < 24):
        found &= ~_holes(ground_like & found, dot)
    sure = found & ~_shadow(pixels, found, ground)
    if _is_blended(pixels, found, dot):
        sure &= shrink(found)
    if sure.sum() < 0.25 * found.sum():
        sure = found
    return np.where(sure, 255, DOUBTFUL * found)[inner.slices].astype(np.uint8)


def _near(pixels: Pixels, color: Pixels, tolerance: float = _SAME_COLOR) -> Mask:
    return np.asarray(np.abs(pixels.astype(np.float32) - color).max(axis=-1) <= tolerance)


def _density(pixels: Pixels, sample: Mask, blur: float) -> Pixels:
    """For each pixel, the share of `sample` that has about its colour."""
    bins = tuple(np.moveaxis(pixels // (256 // _LEVELS), -1, 0))
    counts = np.zeros((_LEVELS,) * 3, np.float32)
    np.add.at(counts, tuple(axis[sample] for axis in bins), 1 / max(1, sample.sum()))
    levels = np.arange(_LEVELS, dtype=np.float32)
    kernel = np.exp(-0.5 * (np.subtract.outer(levels, levels) * (256 // _LEVELS) / blur) ** 2)
    kernel[kernel < 0.01] = 0
    for _ in range(3):
        counts = np.tensordot(counts, kernel, axes=(0, 0))
    return np.asarray(counts[bins])


def _ground_colored(pixels: Pixels, inside: Mask, ring: Mask) -> Mask:
    # The rougher the ground, the less the ring's colours say exactly which others it has.
    steps = np.abs(np.diff(pixels.astype(np.int16), axis=1)).max(axis=2)[ring[:, 1:]]
    blur = float(np.clip(0.5 * np.median(steps), 3, 24)) if len(steps) else 3
    like = _density(pixels, ring, blur) > 0.2 * _density(pixels, inside, blur)
    # Pebbles and flowers that the ring happened to miss lie as small islands further out.
    _, numbers, stats, _ = cv2.connectedComponentsWithStats((~like).astype(np.uint8))
    small = stats[:, 4] < 0.08 * (inside & ~like).sum()
    clutter = small[numbers] & ~like & ~inside & ~np.isin(numbers, numbers[inside])
    if clutter.any():
        expected = _density(pixels, clutter, blur) * clutter.sum() / (~inside).sum()
        like |= expected > 0.15 * _density(pixels, inside, blur)
    return np.asarray(like)


def _checkered_corners(pixels: Pixels, box: Box) -> Mask:
    """The rim of a box drawn exactly round one square of a board, whose colour goes on only diagonally."""
    rim = np.zeros(pixels.shape[:2], bool)
    rim[box.slices] = True
    rim[box.pad(-2).slices] = False
    color = np.median(pixels[rim], axis=0)
    same = _near(pixels, color)
    corners = [
        Box(x, y, 4, 4).clip(Box(0, 0, *same.shape[::-1]))
        for x in (box.x - 5, box.right + 1)
        for y in (box.y - 5, box.bottom + 1)
    ]
    goes_on = any(same[corner.slices].mean() > 0.7 for corner in corners if corner)
    return rim & same & (goes_on and same[rim].mean() > 0.6)


def _joined(mask: Mask, seeds: Mask) -> Mask:
    """The parts of `mask` that touch `seeds`, or are among them."""
    _, numbers = cv2.connectedComponents((mask | seeds).astype(np.uint8), connectivity=4)
    return np.asarray(np.isin(numbers, numbers[seeds]))


def _main_parts(mask: Mask, box: Box, dot: int) -> Mask:
    """The part that the box was drawn round, and others as large that the box does not cut."""
    count, numbers, stats, centers = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count == 1:
        return mask
    off_center = np.abs((centers[1:] - box.center) / (box.w / 2, box.h / 2)).max(axis=1)
    weights = stats[1:, 4] * (1.05 - off_center)
    main = int(weights.argmax())
    left, top, width, height, area = stats[1:].T
    cut = (left == box.x) | (top == box.y) | (left + width == box.right) | (top + height == box.bottom)
    kept = ~cut & (area >= 0.2 * area[main])
    kept[main] = True
    return np.asarray(np.concatenate([[False], kept])[numbers])


def _is_writing(pixels: Pixels, found: Mask, ground: Pixels, scale: float) -> bool:
    """Thin strokes of one ink. What is between and behind them tells them from other writing."""
    offsets = pixels[found] - ground
    strength = np.linalg.norm(offsets, axis=1)
    strokes = np.zeros_like(found)
    strokes[found] = strength > 0.3 * strength.max()
    offsets, strength = offsets[strokes[found]], strength[strokes[found]]
    if not len(strength):
        return True
    ink = offsets[strength.argmax()] / strength.max()
    one_ink = np.mean(offsets @ ink > 0.85 * strength) > 0.9
    extent = bounds(strokes)
    return bool(one_ink and depth(strokes).max() <= max(2.2 * scale, 0.17 * min(extent.w, extent.h)))


def _is_face(pixels: Pixels, color: Pixels, box: Box) -> bool:
    """Whether the colour round the object is a button's face: a small area by itself on a plain page."""
    same = _near(pixels, color)
    inside = np.zeros_like(same)
    inside[box.slices] = True
    face = bounds(_joined(same, same & inside))
    height, width = same.shape
    if face.y == 0 or face.bottom == height or face.clip(box) != box:
        return False
    page = np.zeros_like(same)
    for reach, value in ((4 + min(face.w, face.h) // 3, True), (3, False)):
        page[(face.pad(reach).clip(Box(0, 0, width, height)) or face).slices] = value
    return bool(page.any() and _near(pixels[page], np.median(pixels[page], axis=0)).mean() > 0.9)


def _holes(enclosed: Mask, dot: int) -> Mask:
    """Enclosed ground that is wide enough to be seen through, as in a ring."""
    return _joined(enclosed, shrink(enclosed, dot))


def _shadow(pixels: Pixels, found: Mask, ground: Mask) -> Mask:
    """The ground seen darker at the object's foot, which will be another colour on other ground."""
    foot = found.copy()
    extent = bounds(found)
    foot[: extent.y + extent.h * 3 // 5] = False
    if not ground.any() or not foot.any():
        return np.zeros_like(found)
    colors, shade = pixels[foot].astype(np.float32), np.median(pixels[ground], axis=0) + 1
    light = colors @ shade / (shade @ shade)
    off_hue = np.abs(colors - np.outer(light, shade)).max(axis=1)
    foot[foot] = (light > 0.3) & (light < 0.97) & (off_hue < 12)
    return foot & _joined(foot, foot & ~shrink(found))


def _is_blended(pixels: Pixels, found: Mask, dot: int) -> bool:
    """Whether the rim is anti-aliased, and so holds some of the ground's colour."""
    if dot > 1:
        return False
    rim = pixels[found & ~shrink(found)]
    return len(np.unique(rim, axis=0)) > max(8, len(rim) // 10)
