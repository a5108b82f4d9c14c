"""When the plain ground behind an object is part of what it looks like, and so is kept."""

import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import Mask, bounds, depth, grow, joined, shrink
from opnb.vision.sprite.figure import Figure
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.marks import filled, near

_LEAST_FACE, _SLACK = 8, 2
_SMALL = 300


def needs_backing(figure: Figure, scale: float) -> bool:
    """Whether the object alone would not say what was boxed."""
    pixels, found, color = figure.pixels, figure.found, figure.color
    ink = found & ~near(pixels, color)
    if figure.on_page and _is_drawing(pixels, ink, found, color, scale):
        return True
    return figure.on_plain and (_is_writing(pixels, ink, color, scale) or _is_face(pixels, color, found))


def is_small_silhouette(figure: Figure, scale: float) -> bool:
    """An icon of one ink on a page. At another scale so few pixels fit inside many others."""
    ink = figure.found & ~near(figure.pixels, figure.color)
    small = 0 < ink.sum() < _SMALL * scale**2
    return bool(figure.on_page and small and _is_one_ink(figure.pixels[ink] - figure.color))


def backed(figure: Figure) -> Mask:
    """All that is drawn in the box and the ground round it, up to any line or neighbour that strays in."""
    pixels, inside, own = figure.pixels, figure.inside, figure.found
    color = figure.color
    if marks := figure.marks:
        color, own = (
            marks.color,
            own | marks.attached | marks.separate,
        )
    drawn = ~near(pixels, color) & ~grow(own)
    foreign = grow(joined(drawn, drawn & ~inside) & inside) & ~grow(own)
    # Lines that a generous box just misses here may lie a pixel nearer to another copy.
    snug = filled(pixels, bounds(own).pad(_LEAST_FACE).union(figure.box.pad(-_SLACK)))
    return snug & joined(inside & ~foreign, own)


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
    same = near(pixels, color)
    face = bounds(joined(same, same & grow(found, 2)))
    if face.y == 0 or face.bottom == len(pixels) or not face.area:
        return False
    page = pixels[filled(pixels, face.pad(4 + min(face.w, face.h) // 3)) & ~filled(pixels, face.pad(3))]
    return bool(len(page) and near(page, np.median(page, axis=0)).mean() > 0.85)
