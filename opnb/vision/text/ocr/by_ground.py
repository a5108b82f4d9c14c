"""Lifting a line off a ground that changes under it, such as a part-filled bar, and off its own shadow.

The rows just above and below the line show what the ground is in each column.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.ocr.ink import FAINTEST, at_full_strength, lightness, strength_of
from opnb.vision.text.ocr.layout import Row, find_rows
from opnb.vision.text.ocr.rules import without_rules
from opnb.vision.text.ocr.strip import ONE_LINE, PLAIN, TALLEST, Strip, is_bitmap, is_drawn_in_strokes

_Floats: TypeAlias = NDArray[np.float32]

_AROUND = np.ones((3, 3), np.uint8)
_NEARBY = np.ones((5, 5), np.uint8)
_SHORTEST = 7
_NOISIEST = 0.35
_SHARP = 220
_REACH = 8
"""How far a line may go on beyond the part that was seen, in its heights."""
_UNLIKE = 24
"""The difference, out of 255, from which a pixel is something other than ground."""


def strips_by_ground(pixels: Pixels, spoilt: list[tuple[Row, bool]], clean: list[Box]) -> list[Strip]:
    """The lines of which the `spoilt` rows, light or not, are all or a part. `clean` lines need no help."""
    strips: list[Strip] = []
    one_line = len(pixels) <= ONE_LINE
    for row, is_light in spoilt:
        wordy = row.orderly and row.letters >= 3
        likely = (wordy or 5 * row.box.h >= len(pixels)) if one_line else (wordy and is_light)
        if not likely or any(box.contains(row.box.center) for box in clean):
            continue
        if any(strip.box.clip(row.box) == row.box for strip in strips):
            continue
        if strip := _levelled(row, pixels, is_light):
            strips.append(strip)
    if one_line and not strips and not clean and (lightest := _lightest_row(pixels)):
        strips += filter(None, [_levelled(lightest, pixels, True)])
    return strips


def _lightest_row(pixels: Pixels) -> Row | None:
    """Between letters and their shadow the ground stands out too, and may have made a blot of them all."""
    light = lightness(pixels)
    strong = strength_of(light) > FAINTEST
    mask = strong & (light > (np.median(light) + light.max(where=strong, initial=0)) / 2)
    rows = find_rows(without_rules(mask * np.uint8(255)), TALLEST)
    return max(rows, key=lambda row: row.box.area, default=None)


def _levelled(seen: Row, pixels: Pixels, is_light: bool) -> Strip | None:
    x, y, w, h = seen.box
    margin = 3 + h // 3
    band = Box(x - _REACH * h, y - margin, w + 2 * _REACH * h, h + 2 * margin)
    band = band.clip(Box(0, 0, pixels.shape[1], len(pixels))) or seen.box
    picture = pixels[band.slices] if is_light else ~pixels[band.slices]
    seen = seen._replace(box=seen.box.shift(-band.x, -band.y))
    if h < _SHORTEST or seen.box.y == 0 or seen.box.bottom == band.h or is_bitmap(seen, picture):
        return None
    ground = _ground_of(picture, seen.box)
    # What is dark and has something light within it is that thing's shadow or outline.
    if not is_light and np.mean((ground - picture)[seen.box.slices].max(axis=2) > FAINTEST) > 0.03:
        return None
    share, contrast = _ink_over(ground, picture, seen)
    # What runs right through the line, as the gap between two buttons does, is no letter.
    share[:, (share > 0.5).all(axis=0)] = 0
    # Scenery is not quite what the rows above and below say. Beside the line, that shows by how much.
    beside = np.delete(share[seen.box.slices[0]], np.s_[max(0, seen.box.x - 2) : seen.box.right + 2], axis=1)
    noise = 2.2 * float(np.quantile(abs(beside), 0.7)) if beside.size else 0
    if noise > _NOISIEST:
        return None
    soft = (255 * ((share - noise) / (1 - noise)).clip(0, 1)).astype(np.uint8)
    floor = cv2.max(cv2.convertScaleAbs(cv2.dilate(soft, _NEARBY), alpha=0.35), 75)
    found = find_rows(without_rules(cv2.compare(soft, floor, cv2.CMP_GE)), TALLEST)
    rows = [row for row in found if row.box.clip(seen.box) and row.box.h >= 0.7 * h]
    if len(rows) != 1 or not is_drawn_in_strokes(row := rows[0]):
        return None
    ink, halo = soft[row.box.slices], cv2.dilate(row.mask, _AROUND)
    # On a ground of nearly its own colour, the line may go on unseen.
    least = float(contrast[row.box.slices[0], max(0, row.box.x - h) : row.box.right + h].min())
    if least < 1.5 * FAINTEST or np.count_nonzero(ink[halo == 0] > 50) > 0.1 * np.count_nonzero(halo == 0):
        return None
    # Blotches of scenery have no sharp edges.
    if cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, _AROUND)[row.mask > 0].max() < _SHARP:
        return None
    box = row.box.shift(band.x, band.y)
    return Strip(box, at_full_strength(ink & halo), row.letters, row.orderly, PLAIN, least, parted=True)


def _ink_over(ground: _Floats, picture: Pixels, seen: Row) -> tuple[_Floats, _Floats]:
    """How far each pixel has gone from the ground towards the text's colour, and how far there is to go."""
    strokes = picture[seen.box.slices][seen.mask > 0]
    lightest = np.argsort(strokes.sum(axis=1), kind="stable")[-1 - len(strokes) // 5 :]
    # Only the channels in which the text is the lighter count, so a shadow is never ink.
    full = np.maximum(np.median(strokes[lightest], axis=0).astype(np.float32) - ground, 0)
    contrast = np.sqrt(np.einsum("yxc,yxc->yx", full, full))
    share = np.einsum("yxc,yxc->yx", picture - ground, full) / np.maximum(contrast, 2 * FAINTEST) ** 2
    return share, contrast


def _ground_of(picture: Pixels, line: Box) -> _Floats:
    """It shades from a row above the line to one below: those that are most like the line's own ground."""
    near = picture[:, max(0, line.x - line.h) : line.right + line.h].astype(np.int16)
    middle, step = line.center.y, 1 + line.h // 12
    top = _most_like(near[: line.y], near[line.y : middle + 1 : step])
    bottom = line.bottom + _most_like(near[line.bottom :], near[middle : line.bottom : step])
    # A median loses the tails of letters, and keeps the edge of a bar's fill where it is.
    half = line.h // 2
    ends = np.pad(picture[[top, bottom]], ((0, 0), (half, half), (0, 0)), "edge")
    above, below = np.sort(sliding_window_view(ends, 2 * half + 1, axis=1), kind="stable")[..., half].astype(
        np.float32
    )
    shares = ((np.arange(len(picture), dtype=np.float32) - top) / (bottom - top)).clip(0, 1)
    return np.asarray(above + shares[:, None, None] * (below - above))


def _most_like(rows: NDArray[np.int16], others: NDArray[np.int16]) -> int:
    return int(np.minimum(abs(rows[:, None] - others), _UNLIKE).reshape(len(rows), -1).sum(axis=1).argmin())
