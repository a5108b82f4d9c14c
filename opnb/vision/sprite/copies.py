"""What the other places that a mask finds in its own frame say about it.

A true copy may stand on other ground, among other neighbours. So a difference counts only if it is neither.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, grow, joined, shrink
from opnb.vision.finder import Matches
from opnb.vision.sprite.comparison import DEFAULT_THRESHOLD
from opnb.vision.sprite.images import spread
from opnb.vision.sprite.marks import near, plain_color
from opnb.vision.sprite.multiscale import MultiscaleSearch

_MOST_TRIED = 48
_SURROUND, _LEAST_INSIDE = 16, 0.6
_MOST_UNLIKE = 0.08
"""As a share of the mask's area. A board's coordinates and specks in the grass are less."""
_EXACT, _SAME_GROUND = 0.97, 0.5
_FLAT, _STEP, _INK = 3, 40, 80
_MOST_EDGE_LOST, _FILLS_BOX = 0.3, 0.7
_MIDDLE, _MOST_SPECKS = 0.7, 0.01


def copies_of(image: Pixels, frame: Frame) -> Matches:
    return MultiscaleSearch((image,), DEFAULT_THRESHOLD).matches("", frame, frame.box, 1)


def has_lookalike(image: Pixels, frame: Frame, box: Box, copies: Matches) -> bool:
    """Whether the pixels that the mask leaves out show one of its `copies` to be another thing."""
    others = [copy for copy in copies if copy.box != box and copy.box.clip(frame.box) == copy.box]
    if not others:
        return False
    compared = image[..., 3] == 255
    # The edge of a mask that fills its box is a line of the scene, which a true copy may lack.
    is_cut_out = compared.mean() < _FILLS_BOX
    for copy in others[:: 1 + len(others) // _MOST_TRIED]:
        pixels = frame.pixels[copy.box.slices]
        if is_cut_out and copy.score < _EXACT and _edge_lost(image, pixels) > _MOST_EDGE_LOST:
            return True
        # On other ground, whatever differs may be that ground.
        if not compared.all() and near(pixels, image[..., :3], _FLAT)[~compared].mean() > _SAME_GROUND:
            unlike = _differences(frame, box, copy.box)[0] & ~near(pixels, image[..., :3], _INK)
            if unlike.sum() > _MOST_UNLIKE * compared.sum():
                return True
    return False


def stands_on_other_ground(image: Pixels, frame: Frame) -> bool:
    """Whether a clean copy proves that the ground is no part of the object."""
    ground = image[..., 3] == 0
    patches = (frame.pixels[copy.box.slices] for copy in _exact_copies(image, frame))
    return any(
        near(patch, image[..., :3])[ground].mean() < 0.25 and _edge_lost(image, patch) < _MOST_EDGE_LOST / 3
        for patch in patches
        if ground.any()
    )


def shared_with_copies(frame: Frame, box: Box) -> Iterator[Pixels]:
    """A mask for one of a crowd, which has no ground to stand apart from: what all the copies have alike."""
    pixels = frame.pixels[box.slices]
    middle = np.hypot.outer(np.linspace(-1, 1, box.h), np.linspace(-1, 1, box.w)) <= _MIDDLE
    patterned = middle.any() and np.ptp(pixels[middle], axis=0).max() > _INK
    if not patterned or plain_color(pixels.reshape(-1, 3)) is not None:
        return
    alike = np.ones_like(middle)
    for copy in _exact_copies(np.dstack([pixels, np.uint8(255) * middle]), frame):
        own, strayed = _differences(frame, box, copy.box)
        if own.mean() > _MOST_SPECKS:
            return
        alike &= ~(own | strayed)
    if not alike.all() and (body := joined(grow(shrink(alike)) & alike, middle)).any():
        yield np.dstack([pixels, np.uint8(255) * body])


def _exact_copies(image: Pixels, frame: Frame) -> Matches:
    whole = (copy for copy in copies_of(image, frame) if copy.box.clip(frame.box) == copy.box)
    return Matches([copy for copy in whole if copy.score >= _EXACT][:_MOST_TRIED])


def _differences(frame: Frame, box: Box, other: Box) -> tuple[Mask, Mask]:
    """Where two boxes differ: in patches that lie mostly inside, and in those that stray in from outside."""
    dx, dy = other.x - box.x, other.y - box.y
    around = frame.clip(frame.clip(other.pad(_SURROUND)).shift(-dx, -dy))
    unlike = ~near(frame.pixels[around.slices], frame.pixels[around.shift(dx, dy).slices])
    count, numbers = cv2.connectedComponents(unlike.view(np.uint8), connectivity=4)
    inner = box.shift(-around.x, -around.y).slices
    whole, within = (np.bincount(each.ravel(), minlength=count) for each in (numbers, numbers[inner]))
    own = (within >= _LEAST_INSIDE * whole)[numbers[inner]]
    return unlike[inner] & own, unlike[inner] & ~own


def _edge_lost(image: Pixels, pixels: Pixels) -> float:
    """How much of the object's edge is missing from a patch, where its colour just runs on."""
    shown = image[..., 3] > 0
    own = spread(image[..., :3], image[..., 3] == 255)
    edge = grow(shown, 2) & ~shown & ~near(image[..., :3], own, _INK)
    return float(near(pixels, own, _STEP)[edge].mean()) if edge.any() else 0
