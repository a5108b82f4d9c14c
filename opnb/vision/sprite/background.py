"""Telling an object from the ground that it was cut from, in one frame.

Ground is what has the colours found just outside the box and is joined to the box's edge. Doubtful
pixels are left out, since a sprite survives losing part of its object but not gaining any ground.
"""

import itertools

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, bounds, depth, grow, joined, shrink
from opnb.vision.sprite.ground import Ground
from opnb.vision.sprite.images import Floats, art_grid

DOUBTFUL = 96
"""The alpha of a pixel that may belong to the object, but whose colour is not compared."""

_RING = 3
_SAME_COLOR = 10
_MOST_HOLLOW = 0.8
_LEAST_AREA = 24
_LEAST_FACE, _SLACK = 8, 2


def object_alpha(frame: Frame, box: Box) -> Pixels:
    """An alpha channel for the pixels in `box`; all opaque where no object stands apart from a ground."""
    around = frame.clip(box.pad(max(32, min(box.w, box.h, 128))))
    pixels, inner = frame.pixels[around.slices], box.shift(-around.x, -around.y)
    dot = art_grid(pixels)[0]
    inside = _filled(pixels, inner)
    ring = _filled(pixels, inner.pad(_RING * dot)) & ~inside
    opaque = np.full((box.h, box.w), 255, np.uint8)
    if not ring.any():
        return opaque

    ground = Ground(pixels, inside, ring, dot)
    found = _object(ground, inside, inner)
    solid = grow(shrink(found, 4), 4)
    if solid.any() and (square := _board_square(pixels, bounds(solid))).any():
        ground = Ground(
            pixels, inside, square | (ring & _near(pixels, np.median(pixels[square], axis=0))), dot
        )
        found = _main_parts(solid & ~ground.outside(ground.likely), inner)
    # On rough ground, stray pixels join up into a thin web that is no object.
    speckled = ground.rough and shrink(found).sum() < 0.1 * found.sum()
    if speckled or found.sum() < max(_LEAST_AREA, 0.01 * box.area):
        return opaque

    beside = pixels[grow(found, 4 * dot) & ~grow(found, dot)]
    color = np.median(beside if len(beside) else pixels[ring], axis=0)
    # Writing in the corner of a cell has the cell's borders beside it.
    roomy = float(_near(pixels[inside], color).mean()) > 0.85
    plain = roomy or int(_near(beside, color).sum()) > 0.75 * len(beside)
    ink = found & ~_near(pixels, color)
    # On a white, grey or black page, an enclosed patch of the page's colour is a caption or an empty field.
    page = plain and np.ptp(color) < 24
    drawing = page and _is_drawing(pixels, ink, found, color, frame.scale)
    if drawing or (
        plain and (_is_writing(pixels, ink, color, frame.scale) or _is_face(pixels, color, found))
    ):
        # Lines that a generous box just misses here may lie a pixel nearer to another copy.
        snug = _filled(pixels, bounds(found).pad(_LEAST_FACE).union(inner.pad(-_SLACK)))
        return np.uint8(255) * (snug & _with_face(~_near(pixels, color), found, inside))[inner.slices]
    holes = _holes(found, ground, dot)
    # So is a small one in a tile or a button, whatever lies round that.
    tile = found.sum() > 0.95 * bounds(found).area and holes.sum() < 0.25 * found.sum()
    if holes.sum() < _MOST_HOLLOW * found.sum() and not (page or tile):
        found &= ~holes
    sure = _sure_part(pixels, found, ground, dot, plain)
    return np.where(sure, 255, DOUBTFUL * found)[inner.slices].astype(np.uint8)


def _filled(pixels: Pixels, box: Box) -> Mask:
    mask = np.zeros(pixels.shape[:2], bool)
    mask[max(0, box.y) : max(0, box.bottom), max(0, box.x) : max(0, box.right)] = True
    return mask


def _near(pixels: Pixels, color: Floats) -> Mask:
    return np.asarray(np.abs(pixels.astype(np.float32) - color).max(axis=-1) <= _SAME_COLOR)


def _object(ground: Ground, inside: Mask, box: Box) -> Mask:
    """What is left when the ground is gone. If that is too little, `ground` is narrowed to surer colours."""
    found = _main_parts(inside & ~ground.outside(ground.likely | ground.clutter), box)
    # Neighbours of the same kind, crossing the ring, make the object's own colours look like ground.
    for surer in (ground.certain, ground.commonest):
        fuller = _main_parts(inside & ~ground.outside(surer), box)
        stands_free = (grow(fuller) & ~inside & ~surer).sum() < 0.05 * (box.w + box.h)
        if stands_free and found.sum() < 0.5 * fuller.sum():
            ground.likely = ground.certain = surer
            return fuller
    return found


def _main_parts(mask: Mask, box: Box) -> Mask:
    """The part that the box was drawn round, and others of some size that the box does not cut."""
    count, numbers, stats, centers = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count == 1:
        return mask
    left, top, width, height, area = stats[1:].T
    off_center = np.abs((centers[1:] - box.center) / (box.w / 2, box.h / 2)).max(axis=1)
    main = int((area * (1.05 - off_center)).argmax())
    cut = (left == box.x) | (top == box.y) | (left + width == box.right) | (top + height == box.bottom)
    kept = ~cut & (area >= 0.2 * area[main])
    kept[main] = True
    return np.asarray(np.concatenate([[False], kept])[np.asarray(numbers, int)])


def _board_square(pixels: Pixels, box: Box) -> Mask:
    """The rim of `box` if it is one square of a chequered board, whose colour the ring round it lacks."""
    rim = _filled(pixels, box) & ~_filled(pixels, box.pad(-3))
    own = np.median(pixels[rim], axis=0)
    same = rim & _near(pixels, own)

    def color_at(x: int, y: int) -> Floats:
        patch = pixels[_filled(pixels, Box(x, y, 3, 3))]
        return patch[0] if len(patch) and _near(patch, patch[0]).all() else np.full(3, np.nan)

    if same.sum() > 0.7 * rim.sum() and 0.8 < box.w / box.h < 1.25:
        across = (box.x - 4, box.x + 1), (box.right + 1, box.right - 4)
        down = (box.y - 4, box.y + 1), (box.bottom + 1, box.bottom - 4)
        for (x_out, x_in), (y_out, y_in) in itertools.product(across, down):
            side, other_side, corner = color_at(x_out, y_in), color_at(x_in, y_out), color_at(x_out, y_out)
            if _near(side, other_side) and np.isfinite(corner).all() and not _near(side, corner):
                return same
            # Beside a highlighted square the two sides differ, but the diagonal still has this colour.
            sides = np.array([side, other_side])
            if _near(corner, own) and np.isfinite(sides).all() and not _near(sides, own).any():
                return same
    return np.zeros_like(rim)


def _is_writing(pixels: Pixels, ink: Mask, ground: Floats, scale: float) -> bool:
    """Thin strokes of one ink. What is between and behind them tells them from other writing."""
    if not ink.any():
        return True
    strength = np.linalg.norm(pixels[ink] - ground, axis=1)
    strokes = np.zeros(ink.shape, np.uint8)
    strokes[ink] = strength > 0.4 * strength.max()
    extent = bounds(ink)
    # A small or faint mark beside a shape, such as a board's coordinate, is no second letter.
    columns = strokes[extent.slices].T
    parts = np.split(columns, np.flatnonzero(~columns.any(axis=1)))
    several_letters = sum(part.any(axis=0).sum() > 0.3 * extent.h for part in parts) > 1
    widest = max(2.2 * scale, 0.17 * extent.h * several_letters)
    return bool(_is_one_ink(pixels[ink] - ground) and depth(strokes > 0).max() <= widest)


def _is_drawing(pixels: Pixels, ink: Mask, found: Mask, ground: Floats, scale: float) -> bool:
    """Lines of one ink round patches of ground. Cut out, it would match inside a fuller drawing."""
    if not ink.any() or (found & ~ink).sum() < 0.2 * found.sum():
        return False
    solid = grow(shrink(ink, round(scale)), round(scale))
    return bool(solid.sum() < 0.75 * ink.sum() and _is_one_ink(pixels[ink] - ground))


def _is_one_ink(offsets: Floats) -> bool:
    strength = np.linalg.norm(offsets, axis=1)
    return bool(np.mean(offsets @ offsets[strength.argmax()] > 0.7 * strength * strength.max()) > 0.85)


def _is_face(pixels: Pixels, color: Floats, found: Mask) -> bool:
    """Whether the colour round the object is a button's face: a small area by itself on a plain page."""
    same = _near(pixels, color)
    face = bounds(joined(same, same & grow(found, 2)))
    if face.y == 0 or face.bottom == len(pixels) or not face.area:
        return False
    page = pixels[_filled(pixels, face.pad(4 + min(face.w, face.h) // 3)) & ~_filled(pixels, face.pad(3))]
    return bool(len(page) and _near(page, np.median(page, axis=0)).mean() > 0.85)


def _with_face(marks: Mask, found: Mask, inside: Mask) -> Mask:
    """The object and the plain face round it, up to any line or neighbour that crosses the box's edge."""
    own = grow(found)
    foreign = grow(joined(marks & ~own, marks & ~inside) & inside) & ~own
    return joined(inside & ~foreign, found)


def _holes(found: Mask, ground: Ground, dot: int) -> Mask:
    """Ground seen through the object, as in a ring."""
    enclosed = found & ground.likely
    wide = joined(enclosed, shrink(enclosed, dot))
    drifted = found & ground.drift(wide)
    if drifted.sum() < 0.4 * found.sum():
        wide |= drifted
    return wide if ground.rough else wide | (found & ground.certain)


def _sure_part(pixels: Pixels, found: Mask, ground: Ground, dot: int, plain: bool) -> Mask:
    """The object less its shadow, what may be stuck to it, and a rim that is blended with the ground."""
    sure = found

    def keep(part: Mask, least_share: float) -> Mask:
        return part if part.sum() >= max(_LEAST_AREA, least_share * sure.sum()) else sure

    extent = bounds(found)
    shaded = ground.shaded(found)
    upper = shaded & _filled(pixels, extent._replace(h=extent.h // 2))
    shaded &= ~joined(shaded, upper)
    sure = keep(found & ~joined(shaded, shaded & ~shrink(found)), 0.6)
    if not plain:
        sure = keep(sure & grow(shrink(sure, dot), dot), 0.7)
        _, shade, counts = np.unique(
            pixels[sure] // 16 @ [256, 16, 1], return_inverse=True, return_counts=True
        )
        odd = np.zeros_like(sure)
        odd[sure] = counts[shade] < 0.01 * len(shade)
        sure = keep(sure & ~(odd & ~shrink(sure, 2 * dot)), 0.8)
        sure = keep(_main_parts(sure, extent.pad(1)), 0.7)
    rim = pixels[sure & ~shrink(found)]
    if dot == 1 and len(np.unique(rim, axis=0)) > max(8, len(rim) // 10):
        sure = keep(sure & shrink(found), 0.3)
        # In a notch the blend reaches deeper. On a silhouette, those few pixels would be the whole pattern.
        color = np.median(pixels[sure], axis=0)
        if _near(pixels[shrink(sure)], color).all():
            sure = keep(sure & _near(pixels, color), 0.97)
    return sure
