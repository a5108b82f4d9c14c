"""Finding light lines by the dark outline that shuts them in.

By contrast alone the outline is the ink, or else the ground between the letters is ink as much as they are.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import at_full_strength, lightness
from opnb.vision.text.ocr.layout import Row, find_rows
from opnb.vision.text.ocr.strip import ONE_LINE, PLAIN, TALLEST, Strip, is_bitmap, is_drawn_in_strokes

_AROUND = np.ones((3, 3), np.uint8)
_NEARBY = np.ones((5, 5), np.uint8)
_RIM, _THIN_RIM, _ROUND_THIN_STROKES = 0.62, 0.78, 0.45
"""How light an outline may be, against the lightest thing beside it."""
_BLACK = 60
_SHORTEST = 7
_SAME_COLOR = 16


def strips_by_outline(pixels: Pixels) -> list[Strip]:
    light = lightness(pixels)
    best: list[Strip] = []
    # An outline is no darker than a dark ground.
    if len(pixels) <= ONE_LINE and np.quantile(light, 0.5) < int(light.min()) + _BLACK / 2:
        return best
    for unrimmed in _unrimmed(pixels, light):
        rows = _shut_in(unrimmed)
        smoothed = [row for row in rows if not is_bitmap(row, pixels)]
        strips = [strip for row in smoothed if (strip := _lifted(row, pixels, light, unrimmed))]
        # A letter that leaks through its outline is lost, so the most text is the truest.
        if sum(strip.box.w for strip in strips) > sum(strip.box.w + strip.box.h / 3 for strip in best):
            best = strips
        if len(smoothed) < len(rows):
            break
    return best


def _unrimmed(pixels: Pixels, light: Pixels) -> Iterator[Pixels]:
    """Guesses at all that is not outline."""
    peaks = cv2.dilate(light, _NEARBY)

    def above(rim: float) -> Pixels:
        return np.asarray(
            cv2.compare(light, cv2.max(cv2.convertScaleAbs(peaks, alpha=rim), _BLACK), cv2.CMP_GE)
        )

    yield above(_RIM)
    if len(pixels) > ONE_LINE:
        return
    # Where the fill has a colour of its own, the ground's colour may as well be outline.
    ground = np.median(pixels[[0, -1], ::4].reshape(-1, 3), axis=0)
    shade = ground / (np.linalg.norm(ground) + 1e-3)
    off = cv2.transform(pixels.astype(np.float32), np.eye(3) - np.outer(shade, shade))
    yield above(_ROUND_THIN_STROKES) & ~cv2.inRange(off, (-2 * _SAME_COLOR,) * 3, (2 * _SAME_COLOR,) * 3)
    yield from map(above, (_THIN_RIM, _ROUND_THIN_STROKES))


def _shut_in(unrimmed: Pixels) -> list[Row]:
    """The rows of holes in the outline."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(unrimmed, connectivity=4)
    x, y, w, h, area = stats.T
    holes = (x > 0) & (y > 0) & (x + w < unrimmed.shape[1]) & (y + h < len(unrimmed))
    holes &= (h <= TALLEST) & (w <= 4 * h + 8)
    holes[0] = False
    # Plain dark text has holes too, but they are ovals.
    if not (holes & (h >= _SHORTEST) & ((area < 0.7 * w * h) | (3 * w < h))).any():
        return []
    rows = find_rows((holes * np.uint8(255)).take(labels), TALLEST)
    # Scenery is full of light patches that are shut in, so a lone one must have the picture to itself.
    return [row for row in rows if row.box.h >= _SHORTEST and (row.orderly or 5 * row.box.h >= len(unrimmed))]


def _lifted(row: Row, pixels: Pixels, light: Pixels, unrimmed: Pixels) -> Strip | None:
    x, y, w, h = row.box
    reach = 3 + h // 7
    # Far enough to the sides to see a letter that has been missed.
    window = Box(x - h // 2, y, w + h, h).pad(reach)
    window = window.clip(Box(0, 0, light.shape[1], len(light))) or row.box
    pixels, light, unrimmed = pixels[window.slices], light[window.slices], unrimmed[window.slices]
    holes = np.zeros_like(light)
    holes[row.box.shift(-window.x, -window.y).slices] = row.mask
    darkest = cv2.erode(light, _NEARBY)
    edges = darkest[cv2.dilate(holes, _AROUND) > holes]
    outline = int(np.median(edges))
    around = light[[0, -1]]
    ground = int(np.quantile(around.min(axis=0)[holes.any(axis=0)], 0.7))
    if outline > _BLACK or ground < outline + _BLACK or np.mean(edges < (outline + ground) / 2) < 0.9:
        return None
    fill = _letters_among(holes, pixels, light)
    dark = light < min((outline + ground) / 2, 0.6 * around.min())
    if cv2.mean(light, fill)[0] < outline + _BLACK or not _accounts_for(fill, dark, reach):
        return None
    # On the dark side of a bar, text with no outline is shut in too. The rest of it is not.
    as_light = light > max(0.9 * np.median(light[fill > 0]), np.quantile(around, 0.95) + _SAME_COLOR)
    if np.count_nonzero((as_light & (cv2.dilate(fill, _NEARBY) == 0))[reach:-reach]) > h / 2:
        return None
    ink = cv2.subtract(light, outline) & cv2.dilate(fill, _AROUND) & (fill | ~unrimmed)
    box = Box(*cv2.boundingRect(fill))
    found = row._replace(box=box, mask=fill[box.slices])
    if box.h < _SHORTEST or not is_drawn_in_strokes(found):
        return None
    box = Box(*cv2.boundingRect(cv2.compare(ink, 0.35 * int(ink.max()), cv2.CMP_GT)))
    return Strip(
        box.shift(window.x, window.y),
        at_full_strength(ink[box.slices]),
        row.letters,
        row.orderly,
        PLAIN,
        parted=True,
    )


def _letters_among(holes: Pixels, pixels: Pixels, light: Pixels) -> Pixels:
    """The holes that are letters, and not the ground showing in and between them."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(holes, connectivity=4)
    grounds = np.concatenate([pixels[0], pixels[-1]])[:: 1 + pixels.shape[1] // 24].astype(np.float32)
    height = stats[1:, 3].max()
    inside = holes > 0
    by_light = np.lexsort((light[inside], labels[inside]))
    lightest = pixels[inside][by_light[np.cumsum(stats[1:, 4]) - 1]]
    colored = np.pad(~_is_shade_of(grounds, lightest), (1, 0))
    tall = np.pad(stats[1:, 3] >= 0.6 * height, (1, 0))
    bodies = (tall * np.uint8(255)).take(labels)
    mostly = stats[colored & tall, 4].sum() > 0.6 * stats[tall, 4].sum()
    # White differs from grey only at its lightest, which a thin stroke or a point never reaches.
    if mostly and not _is_shade_of(grounds, 0.7 * np.median(pixels[(colored & tall)[labels]], axis=0)):
        # A thin outline may let the ground join a letter.
        fill = colored[labels]
        fill[fill] = ~_is_shade_of(grounds, pixels[fill])
        return fill * np.uint8(255)
    # With no colour to go by, shape must tell. The counters of plain dark text are holes too, but convex.
    contours = cv2.findContours(bodies, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    solid, hulls = np.zeros_like(holes), np.zeros_like(holes)
    cv2.drawContours(solid, contours, -1, 255, cv2.FILLED)
    for contour in contours:
        cv2.fillConvexPoly(hulls, cv2.convexHull(contour), 255)
    if cv2.countNonZero(bodies) > 0.8 * cv2.countNonZero(hulls):
        return np.zeros_like(holes)
    kept = colored.copy()
    kept[labels[solid > cv2.erode(solid, _AROUND)]] = True
    taken = bodies.any(axis=0)
    for label in np.flatnonzero(~tall)[1:]:
        left, _, width, *_ = stats[label]
        kept[label] |= taken[left : left + width].mean() <= 0.5
    kept[0] = False
    return (kept * np.uint8(255)).take(labels)


def _is_shade_of(grounds: NDArray[np.float32], colors: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each colour is one of the ground's, more or less darkened by the outline."""
    shares = (colors @ grounds.T / ((grounds**2).sum(axis=1) + 1)).clip(0, 1)
    misses = np.linalg.norm(shares[..., None] * grounds - colors[..., None, :], axis=-1)
    return np.asarray(misses.min(axis=-1) < _SAME_COLOR)


def _accounts_for(fill: Pixels, outline: NDArray[np.bool_], reach: int) -> bool:
    """An outline with nothing in it belongs to a letter that leaked, or is a letter itself."""
    distances = cv2.distanceTransform(~fill, cv2.DIST_L2, 3)
    return bool(np.count_nonzero(outline & (distances > reach)) <= reach)
