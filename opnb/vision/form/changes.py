"""What input did to a form, from two frames: a caret, a selection, a list that opened, or scrolling."""

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.contrast import strongest
from opnb.vision.form.faces import color_steps, gap, patches

_NOISE = 12
_SHADOW = 16
_SCROLL_BAR = 18
"""The widest that a scroll bar is, at scale 1."""


def changed(before: Frame, after: Frame, box: Box, least: int = _NOISE) -> NDArray[np.bool_]:
    if before.size != after.size:
        return np.ones((box.h, box.w), bool)
    return strongest(cv2.absdiff(before.pixels[box.slices], after.pixels[box.slices])) > least


def only_caret_differs(before: Frame, after: Frame, box: Box, size: float) -> bool:
    """Whether a caret came, went or moved in a box, and nothing else changed there."""
    mask = changed(before, after, box, 40).astype(np.uint8)
    # Where it crosses a letter, a caret changes nothing.
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((round(size) | 1, 1), np.uint8))
    marks = [mark for mark, _ in patches(joined > 0, touching=8)]
    return 0 < len(marks) <= 2 and all(
        m.w <= max(3, size / 4) and m.h >= 0.7 * min(size, box.h) for m in marks
    )


def gained_block(before: Frame, after: Frame, box: Box, size: float) -> bool:
    """Whether an area as high as the letters changed colour, as it does when they are selected."""
    mask = changed(before, after, box, 8).astype(np.uint8)
    marks = patches(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0)
    return any(
        m.w > max(4, size / 3) and m.h >= 0.9 * min(size, box.h) and own.mean() > 0.8 for m, own in marks
    )


def is_still(before: Frame, after: Frame, box: Box) -> bool:
    """Whether nothing but a caret changed in a box."""
    return before is after or changed(before, after, box).any(axis=0).sum() <= 3 * after.scale


def new_writing(before: Frame, after: Frame, box: Box) -> NDArray[np.bool_]:
    """Edges that are new, other than straight lines. A highlight, a ring or a caret brings none."""
    if before.size != after.size:
        return np.ones((box.h, box.w), bool)
    pixels = after.pixels[box.slices]
    padded = cv2.copyMakeBorder(pixels, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    across, down = (strongest(cv2.absdiff(pixels, other)) for other in (padded[:-1, 1:], padded[1:, :-1]))
    level = cv2.morphologyEx(((down > 10) & (across <= 3)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((1, 15)))
    upright = cv2.morphologyEx(
        ((across > 10) & (down <= 3)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((15, 1))
    )
    straight = cv2.dilate(level, np.ones((5, 13))) | cv2.dilate(upright, np.ones((13, 5)))
    was_plain = color_steps(before.pixels[box.slices]) <= 6
    return np.asarray((np.maximum(across, down) > 30) & was_plain & (straight == 0))


def keeps_writing(closed: Frame, opened: Frame, now: Frame, box: Box) -> bool:
    """Whether what a list or a menu wrote in a box is still there."""
    if now.size != opened.size:
        return False
    kept = color_steps(now.pixels[box.slices])[new_writing(closed, opened, box)] > 10
    return bool(kept.size and kept.mean() > 0.8)


def opened_area(before: Frame, after: Frame, opener: Box, size: float) -> Box | None:
    """The list or menu that has appeared at a control: a panel with new writing outside the control."""
    if before.size != after.size or before is after:
        return None
    reach = round(0.3 * size) | 1
    mask = changed(before, after, after.box, 2).astype(np.uint8)
    joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    written = []
    for box, _ in patches(joined > 0, round(size / 2), touching=8):
        writing = new_writing(before, after, box)
        if shared := opener.pad(round(0.4 * size)).clip(box):
            writing[shared.shift(-box.x, -box.y).slices] = False
        if np.count_nonzero(writing) >= 2 * size:
            written.append(box)
    near = [box for box in written if box.clip(opener.pad(round(4 * size))) and min(box.w, box.h) >= size]
    area = max(near, key=lambda box: box.area, default=None)
    # A border that is as light as what it covers leaves the panel in pieces.
    for box in sorted(written, key=lambda box: gap(box, opener)):
        area = area.union(box) if area and gap(area, box) <= size else area
    return area


def has_border(frame: Frame, area: Box) -> bool:
    """Whether a panel ends at an area's bottom and at its right, give or take a shadow."""
    steps, shadow = (
        color_steps(frame.pixels[frame.clip(area.pad(2)).slices])[:-1, :-1] > 6,
        round(_SHADOW * frame.scale),
    )
    return bool(min(steps[-shadow:].mean(axis=1).max(), steps[:, -shadow:].mean(axis=0).max()) > 0.6)


def scrolled_area(before: Frame, after: Frame, box: Box) -> Box | None:
    """The part of a box that changed, less carets and a scroll bar that fades in or out."""
    mask = changed(before, after, box, 24)
    columns = np.asarray(mask.any(axis=0))
    for run, _ in patches(columns[None]):
        tall = np.count_nonzero(mask[:, run.x : run.right].mean(axis=1) > 0.5) > 0.6 * np.count_nonzero(
            mask[:, run.x : run.right].any(axis=1)
        )
        alone = (
            not columns[max(0, run.x - 12) : run.x].any() and not columns[run.right : run.right + 12].any()
        )
        if run.w <= _SCROLL_BAR * after.scale and tall and alone:
            mask[:, run.x : run.right] = False
    area = Box(*cv2.boundingRect(mask.astype(np.uint8)))
    return area.shift(box.x, box.y) if area.area else None


def shift_in(before: Frame, after: Frame, area: Box) -> int | None:
    """By how many pixels the content of an area moved up or down, if the two frames share any of it."""
    one, other = (cv2.cvtColor(f.pixels[area.slices], cv2.COLOR_RGB2GRAY) for f in (before, after))
    one, other = (each[:, : max(1, area.w * 9 // 10)] for each in (one, other))
    height, shifts = max(2, area.h // 5), []
    for top in area.h // 8, area.h - area.h // 8 - height:
        band = other[max(0, top) : top + height]
        if band.size and band.std(axis=0).max() > _NOISE:
            errors = cv2.matchTemplate(one, band, cv2.TM_SQDIFF)[:, 0] / band.size
            # Rows may look alike, so of the places that fit, the farthest counts.
            fitting = np.flatnonzero(errors <= min(errors.min() + 1, 30))
            shifts += np.abs(fitting - top).tolist()
    return max(shifts, default=0) or None
