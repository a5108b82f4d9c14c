"""Choosing the mask of a cut.

Masks are proposed from the barest to the whole rectangle. Each is tried against the frame that it came from,
and the first that keeps what was boxed, finds it, and finds no lookalike is taken.
"""

from collections.abc import Iterator

import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import grow, joined
from opnb.vision.sprite.backing import backed, is_small_silhouette, needs_backing
from opnb.vision.sprite.copies import copies_of, has_lookalike, shared_with_copies, stands_on_other_ground
from opnb.vision.sprite.figure import DOUBTFUL, Figure
from opnb.vision.sprite.marks import CutMarks, filled
from opnb.vision.sprite.multi_frame_mask import lacks, stray_pieces

_BORDER = 5


def cut_image(frame: Frame, box: Box) -> Pixels:
    """The pixels in `box` as RGBA."""
    around = frame.clip(box.pad(max(32, min(box.w, box.h, 128))))
    figure = Figure(frame.pixels[around.slices], box.shift(-around.x, -around.y))
    for image in _proposals(figure, frame, box):
        copies = copies_of(image, frame)
        # A shape that runs on beyond the box fails its own outline.
        if any(copy.box == box for copy in copies) and not has_lookalike(image, frame, box, copies):
            return image
    return _with_alpha(figure, np.uint8(255) * figure.inside)


def _proposals(figure: Figure, frame: Frame, box: Box) -> Iterator[Pixels]:
    if not figure.found.any():
        yield from shared_with_copies(frame, box)
    else:
        yield from (image for image in _of_one_object(figure, frame) if not _leaves_out_marks(figure, image))
    yield from _within_borders(figure)


def _within_borders(figure: Figure) -> Iterator[Pixels]:
    """The whole box, less any line of the scene that passes just inside it."""
    pixels, box, inside = figure.pixels, figure.box, figure.inside
    marks = CutMarks.beside(pixels, box, np.zeros_like(inside))
    if marks and marks.matter():
        passing = joined(marks.lines, marks.lines & ~inside)
        if (borders := grow(passing & inside) & ~filled(pixels, box.pad(-_BORDER))).any():
            middle = filled(pixels, Box(*box.center, 1, 1))
            yield _with_alpha(figure, np.uint8(255) * joined(inside & ~borders, middle))


def _of_one_object(figure: Figure, frame: Frame) -> Iterator[Pixels]:
    if not needs_backing(figure, frame.scale):
        bare = _without_scenery(_with_alpha(figure, figure.alpha()), frame)
        if not is_small_silhouette(figure, frame.scale) or stands_on_other_ground(bare, frame):
            yield bare
    yield _with_alpha(figure, np.uint8(255) * backed(figure))


def _leaves_out_marks(figure: Figure, image: Pixels) -> bool:
    compared = np.zeros_like(figure.inside)
    compared[figure.box.slices] = image[..., 3] == 255
    return bool(figure.marks and CutMarks(figure.pixels, figure.box, figure.marks.color, compared).matter())


def _with_alpha(figure: Figure, alpha: Pixels) -> Pixels:
    return np.dstack([figure.pixels[figure.box.slices], alpha[figure.box.slices]])


def _without_scenery(image: Pixels, frame: Frame) -> Pixels:
    """Mask out bits of scenery at the box's edge, if another copy in the frame lacks them."""
    for piece in stray_pieces(image):
        trimmed = image.copy()
        trimmed[piece, 3] = DOUBTFUL
        if any(lacks(trimmed, piece, frame, copy.box) for copy in copies_of(trimmed, frame)):
            image = trimmed
    return image
