"""Telling an object from the ground that it stands on, in one frame.

Ground is what has the colours found just outside the box and is joined to the box's edge. Doubtful
pixels are left out, since a sprite survives losing part of its object but not gaining any ground.
"""

import itertools

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, bounds, depth, grow, joined, shrink
from opnb.vision.sprite.ground import Ground
from opnb.vision.sprite.images import Floats, art_grid, spread
from opnb.vision.sprite.marks import CutMarks, filled, near, plain_color

DOUBTFUL = 96
"""The alpha of a pixel that may belong to the object, but whose colour is not compared."""

_RING = 3
_MOST_HOLLOW = 0.8
_LEAST_AREA = 24
_MOST_BLEND = 0.04
_SOFTEST = 8


class Figure:
    """The object that `box` was drawn round. `found` is empty if nothing stands apart from a ground."""

    def __init__(self, pixels: Pixels, box: Box) -> None:
        self.pixels, self.box = pixels, box
        self.inside = filled(pixels, box)
        self._dot = dot = art_grid(pixels)[0]
        ring = filled(pixels, box.pad(_RING * dot)) & ~self.inside
        self.found: Mask = self._separated(ring) if ring.any() else ring
        self.marks = CutMarks.beside(pixels, box, self.found)
        """What else is drawn in the box, if its ground is plain."""
        if self.marks and self.marks.attached.sum() > self.found.sum():
            # Neighbours of its kind made most of the object's colours pass for ground.
            self._ground.exclude(self.marks.attached)
            self.found |= self.marks.attached
            self.marks = CutMarks.beside(pixels, box, self.found)

        around = grow(self.found, 4 * dot) & ~grow(self.found, dot)
        beside = pixels[around & ~grow(self.marks.lines) if self.marks else around]
        self.color = np.median(beside if len(beside) else pixels[self.inside], axis=0)
        """Of the ground beside it."""
        # Writing in the corner of a cell has the cell's borders beside it.
        roomy = float(near(pixels[self.inside], self.color).mean()) > 0.85
        self.on_plain = roomy or int(near(beside, self.color).sum()) > 0.75 * len(beside)
        self.on_page = self.on_plain and bool(np.ptp(self.color) < 24)
        """On plain white, grey or black."""

    def alpha(self) -> Pixels:
        """Opaque where the object surely is, and `DOUBTFUL` on the rest of it."""
        if (face := _tile(self.pixels, self.found)) is not None:
            return np.where(shrink(face), 255, DOUBTFUL * face).astype(np.uint8)
        found, holes = self.found, _holes(self.found, self._ground, self._dot)
        # On a page, or small in a tile or a button, a patch of the ground's colour is a caption or a field.
        tile = found.sum() > 0.95 * bounds(found).area and holes.sum() < 0.25 * found.sum()
        if holes.sum() < _MOST_HOLLOW * found.sum() and not (self.on_page or tile):
            found = found & ~holes
        sure = _sure_part(self.pixels, found, self._ground, self._dot, self.on_plain)
        return np.where(sure, 255, DOUBTFUL * found).astype(np.uint8)

    def _separated(self, ring: Mask) -> Mask:
        pixels, inside = self.pixels, self.inside
        self._ground = ground = Ground(pixels, inside, ring, self._dot)
        found = _object(ground, inside, self.box)
        solid = grow(shrink(found, 4), 4)
        if solid.any() and (square := _board_square(pixels, bounds(solid))).any():
            ring = square | (ring & near(pixels, np.median(pixels[square], axis=0)))
            self._ground = ground = Ground(pixels, inside, ring, self._dot)
            found = _main_parts(solid & ~ground.outside(ground.likely), self.box)
        if ground.rough and (firm := found & ~ground.mottling()).sum() > 0.6 * found.sum():
            found = _main_parts(firm, self.box)
        # On rough ground, stray pixels join up into a thin web that is no object.
        speckled = ground.rough and shrink(found).sum() < 0.1 * found.sum()
        return found & (not speckled and found.sum() >= max(_LEAST_AREA, 0.01 * self.box.area))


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


def _tile(pixels: Pixels, found: Mask) -> Mask | None:
    """The whole of a plain rectangle, such as a card. What is printed on it may have the ground's colours."""
    corners = cv2.convexHull(np.argwhere(found)[:, ::-1].astype(np.int32))
    hull = cv2.fillConvexPoly(np.zeros(found.shape, np.uint8), corners, (1,)) > 0
    # Print may run off one side. A chess rook has a rectangle's corners, but lacks two of its sides.
    own = found[bounds(found).slices]
    sides = sorted(np.rot90(own, turns)[:3].any(axis=0).mean() for turns in range(4))
    is_rectangle = hull.sum() > 0.95 * own.size and sides[1] > 0.65
    is_printed = found[hull].mean() > 0.6 and (shrink(hull, 2) & ~shrink(found)).any()
    return hull if is_rectangle and is_printed and plain_color(pixels[found]) is not None else None


def _board_square(pixels: Pixels, box: Box) -> Mask:
    """The rim of `box` if it is one square of a chequered board, whose colour the ring round it lacks."""
    rim = filled(pixels, box) & ~filled(pixels, box.pad(-3))
    own = np.median(pixels[rim], axis=0)
    same = rim & near(pixels, own)

    def color_at(x: int, y: int) -> Floats:
        patch = pixels[filled(pixels, Box(x, y, 3, 3))]
        return patch[0] if len(patch) and near(patch, patch[0]).all() else np.full(3, np.nan)

    if same.sum() > 0.7 * rim.sum() and 0.8 < box.w / box.h < 1.25:
        across = (box.x - 4, box.x + 1), (box.right + 1, box.right - 4)
        down = (box.y - 4, box.y + 1), (box.bottom + 1, box.bottom - 4)
        for (x_out, x_in), (y_out, y_in) in itertools.product(across, down):
            side, other_side, corner = color_at(x_out, y_in), color_at(x_in, y_out), color_at(x_out, y_out)
            if near(side, other_side) and np.isfinite(corner).all() and not near(side, corner):
                return same
            # Beside a highlighted square the two sides differ, but the diagonal still has this colour.
            sides = np.array([side, other_side])
            if near(corner, own) and np.isfinite(sides).all() and not near(sides, own).any():
                return same
    return np.zeros_like(rim)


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
    upper = shaded & filled(pixels, extent._replace(h=extent.h // 2))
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
        for layer in range(2, _SOFTEST):
            if not _is_blended(pixels, found, layer):
                break
            sure = keep(sure & (depth(found) > layer + 0.5), 0.6)
        # In a notch the blend reaches deeper. On a silhouette, those few pixels would be the whole pattern.
        color = np.median(pixels[sure], axis=0)
        if near(pixels[shrink(sure)], color).all():
            sure = keep(sure & near(pixels, color), 0.97)
    return sure


def _is_blended(pixels: Pixels, found: Mask, layer: int) -> bool:
    """Whether the ground shows through this far into a soft edge: its colours lean towards the ground's."""
    depths = depth(found)
    here, deeper = (depths > layer - 0.5) & (depths <= layer + 0.5), depths > layer + 2.5
    if not deeper.any():
        return False
    own, ground = (spread(pixels, known)[here].astype(np.float32) for known in (deeper, ~grow(found)))
    leans = np.vecdot(pixels[here] - own, ground - own) / (np.vecdot(ground - own, ground - own) + 1)
    return bool(np.mean((leans > _MOST_BLEND) & (leans < 1)) > 0.7)
