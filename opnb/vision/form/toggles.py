"""Checkboxes, radio buttons and switches: which belongs to a caption, and whether it is on."""

from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, same_row
from opnb.vision.contrast import contrast_with
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.faces import FAINTEST, color_steps, gap, ground_of, is_convex, patches

State: TypeAlias = Literal["on", "off", "mixed", "unclear"]

_LEFT_REACH = 3.2
"""How far before its caption a toggle can stand, in sizes of the letters."""
_WIDE = 1.4
"""The least width of a switch, in heights."""
_HOLLOW = 0.68
"""The share of an empty toggle's width that its inside takes up. A radio button's dot takes less."""
_COLORED = 70


class Toggle(NamedTuple):
    caption: Caption
    box: Box


def toggles_of(view: FormView, caption: Caption) -> list[Toggle]:
    """The toggle before the caption or after it, or both if the row does not say which."""
    box, size = caption.box, caption.size
    shapes = _shapes_in_row(view, caption, box)
    words = [w.box for w in view.writing if abs(w.box.center.y - box.center.y) < size / 2]
    words = [w for w in words if not w.clip(box) and not any(s.contains(w.center) for s in shapes)]
    row = sorted([*shapes, *words, box], key=lambda each: each.center.x)
    at = row.index(box)
    left = row[at - 1] if at and row[at - 1] in shapes else None
    right = row[at + 1] if row[at + 1 :] and row[at + 1] in shapes else None
    if left and box.x - left.right > _LEFT_REACH * size:
        left = None
    if right and row[at + 2 :] and row[at + 2] in words:
        # It has a caption of its own, if that stands nearer.
        own = row[at + 2].x - right.right
        if own <= _LEFT_REACH * size and (own < right.x - box.right or row[-1] in words):
            right = right if own > 1.5 * (right.x - box.right) and not left else None
    if left and right:
        before, after = box.x - left.right, right.x - box.right
        if max(before, after) > 1.5 * min(before, after):
            left, right = (left, None) if before < after else (None, right)
        elif row[0] not in shapes:
            left = None
    found = [each for each in (left, right) if each]
    return [Toggle(caption, each) for each in _alone_under(view, caption, found) or found]


def _alone_under(view: FormView, caption: Caption, beside: list[Box]) -> list[Box]:
    """A toggle that has no words of its own, under a caption that has no toggle close by."""
    box, size = caption.box, caption.size
    if any(gap(each, box) < _LEFT_REACH * size for each in beside):
        return []
    for down in 1.2, 2.0, 2.8, 3.6:
        row = Box(box.right + round(4 * size), box.bottom + round((down - 0.5) * size), 3, round(size))
        shapes = _shapes_in_row(view, Caption(row, ""), box) if row.clip(view.area) else []
        for shape in (each for each in shapes if abs(each.x - box.x) <= size and each.y >= box.bottom):
            after = Box(shape.right, shape.y, round(_LEFT_REACH * size), shape.h)
            above = Box(box.x, box.bottom, box.w, shape.y - box.bottom)
            taken = any(
                after.clip(w.box.pad(-2)) or above.contains(w.box.center)
                for w in view.writing
                if w.box.x > shape.center.x or w.box.y < shape.y
            )
            return [] if taken else [shape]
    return []


def options_of(view: FormView, heading: Caption, option: str) -> list[Toggle]:
    """The radio button with an option's words, in the group that starts beside a heading or under it."""
    box, size = heading.box, heading.size
    beside = [w for w in view.writing if abs(w.box.center.y - box.center.y) < size and w.box.x > box.right]
    under = [
        w for w in view.writing if 0 <= w.box.y - box.bottom < 3 * size and -size < w.box.x - box.x < 6 * size
    ]
    for first in (min(words, key=lambda w: w.box.x) for words in (beside, under) if words):
        if not (leading := [t for t in toggles_of(view, first) if t.box.x < first.box.x]):
            continue
        column = leading[0].box
        found = [t for each in view.named(option) for t in toggles_of(view, each) if t.box.x < each.box.x]
        if own := [t for t in found if same_row(t.box, column) and t.box.x >= column.x - 2]:
            return own[:1]
        below = (t for t in found if t.box.y > column.y and _is_unbroken(view, column, t.box, heading))
        return list(below)[:1]
    return []


def _is_unbroken(view: FormView, first: Box, last: Box, heading: Caption) -> bool:
    """Whether no other heading comes between two toggles of one column."""
    left = min(heading.box.x, first.x) - 4
    between = Box(left, first.bottom, first.right - left, last.bottom - first.bottom)
    return abs(first.x - last.x) <= 4 and not any(
        len(w.text) > 2 and between.clip(w.box.pad(-2)) for w in view.writing
    )


def _shapes_in_row(view: FormView, caption: Caption, words: Box) -> list[Box]:
    """The convex marks of a toggle's size that stand level with a caption."""
    frame, box, size = view.frame, caption.box, caption.size
    home = view.face_round(words)
    # A focus ring round the caption makes a face of its own.
    while home != view.area and words.x - home.x < size and home.right - words.right < 2 * size:
        home = view.face_round(home.pad(2))
    band = Box(home.x, box.center.y - round(2.6 * size), home.w, round(5.2 * size)).clip(frame.box)
    assert band
    pixels = frame.pixels[band.slices]
    own = frame.pixels[frame.clip(words.pad(2)).slices]
    found: list[Box] = []
    # By its edges, a toggle is also found on a shaded or highlighted row.
    distance, edges = contrast_with(pixels, ground_of(own)), color_steps(pixels)[:-1, :-1]
    for mask in (*(distance > times * FAINTEST for times in (1, 1.5, 3, 5)), edges > FAINTEST):
        for shape, ink in patches(mask, max(8, round(0.33 * size)), touching=8):
            shape = shape.shift(band.x, band.y)
            level = abs(shape.center.y - box.center.y) <= max(0.5 * size, 0.3 * shape.h)
            square = abs(shape.w - shape.h) <= max(2, 0.1 * shape.h)
            fits = (square or _WIDE <= shape.w / shape.h <= 2.7) and shape.h <= 4 * size and level
            if fits and not any(map(shape.clip, [box.pad(-1), *found])) and _is_toggle(view, shape, ink):
                found.append(shape)
    return found


def _is_toggle(view: FormView, shape: Box, ink: np.ndarray) -> bool:
    if any(
        len(w.text) > 2 and w.box.pad(1).contains(shape.center) and w.box.w > shape.w for w in view.writing
    ):
        return False
    if not is_convex(ink):
        return False
    return shape.w < _WIDE * shape.h or state_of(view.frame, shape) != "unclear"


def state_of(frame: Frame, box: Box) -> State:
    pixels = frame.pixels[box.slices]
    if box.w >= _WIDE * box.h:
        return _switch_state(pixels)
    around = frame.pixels[frame.clip(box.pad(2)).slices]
    distance = contrast_with(pixels, ground_of(np.concatenate([around[0], around[-1], around[:, 0]])))
    # A halo or a focus ring is fainter than the toggle itself.
    strong = Box(*cv2.boundingRect((distance >= 0.6 * distance.max()).astype(np.uint8)))
    middle = Box(0, 0, box.w, box.h).center
    centered = max(abs(strong.center.x - middle.x), abs(strong.center.y - middle.y)) <= max(1, box.w / 8)
    hollow = distance[middle.y, middle.x] < 0.6 * distance.max() or strong.w >= _HOLLOW * box.w
    body = (
        strong
        if centered and hollow and min(strong.w, strong.h) >= max(10, 0.4 * box.w)
        else Box(0, 0, box.w, box.h)
    )
    inset = round(body.h * (1 - _HOLLOW) / 2 + 0.8)
    inside = pixels[body.pad(-inset).slices]
    disc = np.zeros(inside.shape[:2], np.uint8)
    cv2.ellipse(disc, ((len(disc[0]) / 2 - 0.5, len(disc) / 2 - 0.5), disc.shape[::-1], 0), 1, -1)
    ground = ground_of(inside[disc > 0])
    marks = contrast_with(inside, ground) * disc
    if marks.max() >= 36:
        mark = Box(*cv2.boundingRect((marks >= marks.max() / 2).astype(np.uint8)))
        return (
            "mixed"
            if mark.w >= 2.2 * mark.h and mark.w >= 0.7 * len(disc[0]) and _is_bar(mark, disc)
            else "on"
        )
    # A filled box is on. An empty one may be white on a dark page, but is never dark on a light one.
    page = around[0, 0].astype(int)
    colored = min(np.ptp(ground - page), np.ptp(ground)) >= _COLORED
    return "on" if colored or (page.mean() > 160 and (page - ground).mean() >= _COLORED) else "off"


def _is_bar(mark: Box, disc: Pixels) -> bool:
    return abs(mark.y + mark.h / 2 - len(disc) / 2) <= 1.5


def _switch_state(pixels: Pixels) -> State:
    """A switch is on when its knob, the part that is as wide as it is high, is at the right."""
    height, width = pixels.shape[:2]
    steps, sides = color_steps(pixels), set[bool]()
    for step in 2, 6, 16:
        for box, mask in patches(steps <= step, max(4, round(0.3 * height))):
            contour = max(
                cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len
            )
            solid = cv2.contourArea(contour) >= 0.92 * cv2.contourArea(cv2.convexHull(contour))
            level = abs(box.y + box.h / 2 - height / 2) <= max(1.5, 0.12 * height)
            aside = abs(box.center.x - width / 2) >= 0.1 * width
            if solid and level and aside and box.w / box.h >= 0.75 and box.w <= 0.6 * width:
                sides.add(box.center.x > width / 2)
        if sides:
            break
    if len(sides) == 1:
        return "on" if sides.pop() else "off"
    # With a square knob, both halves have its shape. The track is coloured only when it is on.
    if sides and np.ptp(ground_of(pixels[:, : width // 2])) >= _COLORED:
        return "on"
    return "off" if sides and np.ptp(pixels, axis=2).max() < _COLORED else "unclear"
