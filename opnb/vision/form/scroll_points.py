"""Where to turn the wheel. Over a spin box, a slider or a dropdown, it would change a value."""

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.vision.form.faces import color_steps, encloses, find_faces

_LEAST_PANE = 60
_MOST_PANES = 6
_CLEARANCE = 7


def wheel_points(frame: Frame, area: Box, pointer: Point | None) -> list[Point]:
    """A point in the pane at an area's centre, in that under the pointer, and in the largest other panes."""
    faces = [face.shift(area.x, area.y) for face in find_faces(frame.pixels[area.slices])]
    panes = [*(face for face in faces if min(face.w, face.h) >= _LEAST_PANE * frame.scale), area]
    seeds = [area.center, *([pointer] if pointer and area.contains(pointer) else [])]
    first = [next(pane for pane in panes if pane.contains(seed)) for seed in seeds]
    chosen = list(dict.fromkeys([*first, *reversed(panes)]))[:_MOST_PANES]
    return list(dict.fromkeys(clear_point(frame, pane, faces) for pane in chosen))


def clear_point(frame: Frame, pane: Box, faces: list[Box]) -> Point:
    """Controls pass under the pointer as a pane scrolls, so this is in the column that has the fewest."""
    drawn = (color_steps(frame.pixels[pane.slices]) > 5).sum(axis=0).astype(np.float32)
    for face in faces:
        if encloses(pane, face) and face.w < 0.9 * pane.w:
            drawn[max(0, face.x - pane.x) : face.right - pane.x] += face.h
    # A scroll bar at the right end would take the wheel a page at a time.
    drawn[-round(20 * frame.scale) :] += pane.h
    drawn[:2] += pane.h
    crowding = cv2.blur(drawn[None], (round(_CLEARANCE * frame.scale) | 1, 1))[0]
    return Point(pane.x + int(np.argmin(crowding + np.arange(pane.w) / pane.w / 2)), pane.center.y)
