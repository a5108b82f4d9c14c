"""Telling an object from its ground by seeing it on more than one."""

import cv2
import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, grow
from opnb.vision.sprite.figure import DOUBTFUL

_SAME_COLOR = 10
_MOST_SLIP = 16
_LEAST_CUT = 0.6
_MOST_STRAY = 0.15


def agreement(image: Pixels, frame: Frame, box: Box) -> Mask:
    """Where `image` equals the object in `box`, which may be drawn several pixels off."""
    height, width = image.shape[:2]
    guess = Box(box.center.x - width // 2, box.center.y - height // 2, width, height)
    slip = min(_MOST_SLIP, min(width, height) // 3)
    window = frame.clip(guess.pad(slip))
    if window.w < width or window.h < height:
        raise BadArgument(f"The sprite is {width}x{height}, and does not fit in the frame round {box}.")
    colors = np.ascontiguousarray(image[..., :3])
    edges = cv2.morphologyEx(colors, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2) > _SAME_COLOR
    # Plain areas agree at any offset, so edges have the main say.
    votes = (image[..., 3] / 255 * (0.1 + edges) + 0.01).astype(np.float32)

    def agrees(place: Box) -> Mask:
        gap = cv2.absdiff(frame.pixels[place.slices], colors)
        return cv2.inRange(gap, np.zeros(3), np.full(3, float(_SAME_COLOR))) > 0

    places = [
        Box(x, y, width, height)
        for y in range(window.y, window.bottom - height + 1)
        for x in range(window.x, window.right - width + 1)
    ]
    places.sort(key=lambda place: abs(place.x - guess.x) + abs(place.y - guess.y))
    return agrees(max(places, key=lambda place: float(np.vdot(votes, agrees(place)))))


def stray_pieces(image: Pixels) -> list[Mask]:
    """Small pieces of other colours than the object's that the box cuts, as it would cut scenery."""
    shown = image[..., 3] == 255
    quarter = [side // 4 for side in shown.shape]
    middle = tuple(slice(margin, side - margin) for margin, side in zip(quarter, shown.shape, strict=True))
    steps = image[..., :3] // 16
    known = np.zeros((18, 18, 18), bool)
    for red, green, blue in np.unique(steps[middle][shown[middle]], axis=0).tolist():
        known[red : red + 3, green : green + 3, blue : blue + 3] = True
    foreign = shown & ~known[tuple(np.moveaxis(steps + 1, -1, 0))]
    # Its rim may be doubtful already.
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(
        (grow(foreign) & (image[..., 3] > 0)).view(np.uint8)
    )
    edges = (numbers[0], 2), (numbers[-1], 2), (numbers[:, 0], 3), (numbers[:, -1], 3)
    cut = {
        number
        for edge, length in edges
        for number, contact in zip(*np.unique(edge[edge > 0], return_counts=True), strict=True)
        if contact >= _LEAST_CUT * stats[number, length] and stats[number, 4] < _MOST_STRAY * shown.sum()
    }
    return [numbers == number for number in sorted(cut)]


def lacks(image: Pixels, piece: Mask, frame: Frame, box: Box) -> bool:
    """Whether the copy of `image` in `box` has bare ground in place of `piece`."""
    beside = grow(piece, 3) & (image[..., 3] == 0)
    if box.clip(frame.box) != box or not beside.any():
        return False
    pixels = frame.pixels[box.slices]
    gaps = np.abs(pixels[piece] - np.median(pixels[beside], axis=0)).max(axis=1)
    return bool(np.median(gaps) <= _SAME_COLOR)


def refined_alpha(image: Pixels, agreed: Mask) -> Pixels:
    """Drop what changed between the sightings and, if the ground changed, take back what did not."""
    alpha = image[..., 3]
    shown = alpha > 0
    if (agreed & shown).sum() < 0.1 * shown.sum() and agreed.mean() < 0.05:
        raise BadArgument(
            "These sightings share almost no pixels, so they do not show the same object. "
            "For another look or animation frame, use with_variant()."
        )
    rim = np.ones_like(agreed)
    rim[1:-1, 1:-1] = False
    ground = rim & ~shown if (rim & ~shown).any() else rim
    kept = agreed if agreed[ground].mean() < 0.15 else agreed & (alpha == 255)
    # Ground that agrees by chance lies in specks.
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(kept.astype(np.uint8))
    areas = stats[:, 4] * (np.arange(len(stats)) > 0)
    kept &= (areas >= 0.05 * areas.max())[numbers]
    doubtful = np.minimum(alpha, DOUBTFUL) * grow(kept)
    return np.where(kept, 255, doubtful).astype(np.uint8)
