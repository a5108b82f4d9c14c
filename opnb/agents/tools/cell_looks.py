"""Reading a grid for an agent, which has taught nothing about what its cells can hold."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ImageColor

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.core.text import numbered
from opnb.vision.map import Map
from opnb.vision.text.text import Text

_SIDE = 32
_SAME_PICTURE, _SAME_COLOR = 32, 6
"""The most that two cells may differ by at any point, and on average, to share a name."""
_MOST_READ = 150
_SURE = 0.9
_COLORS = "black gray silver white red maroon orange brown tan yellow lime green cyan blue navy purple pink"


@dataclass
class _CellLook:
    picture: Pixels
    name: str


def read_board(map: Map, label: str, frame: Frame) -> list[list[str]]:
    """For each cell the label of what the map finds in it, or else its text, or else a name for its look.

    Cells that look the same get the same name: the nearest colour's, numbered where that is taken.
    """
    grid = map.grid(label, frame)
    known = grid.read(frame, map).to_numpy().tolist()
    looks: list[_CellLook] = []

    def name_of(cell: Box) -> str:
        # Borders and neighbours reach into the cell's rim.
        middle = frame.clip(cell.pad(-(min(cell.w, cell.h) // 6)))
        side = min(_SIDE, max(3, round(min(grid.pitch) * 2 / 3)))
        picture = cv2.resize(frame.pixels[middle.slices], (side, side), interpolation=cv2.INTER_AREA)
        if look := next((look for look in looks if _is_same(look.picture, picture)), None):
            return look.name
        text = _text_in(frame, cell) if len(looks) < _MOST_READ and np.ptp(picture, (0, 1)).any() else ""
        taken = {*map, *(look.name for look in looks)}
        name = text or next(name for name in numbered(_color_name(picture), "") if name not in taken)
        looks.append(_CellLook(picture, name))
        return name

    return [
        [str(found or name_of(grid.cell(row, col))) for col, found in enumerate(cells)]
        for row, cells in enumerate(known)
    ]


def _is_same(one: Pixels, other: Pixels) -> bool:
    """A pitch is seldom a whole number of pixels, so either may lie a pixel to the side."""
    if np.abs(one.mean((0, 1)) - other.mean((0, 1))).max() > _SAME_COLOR:
        return False
    inner, side = one[1:-1, 1:-1], len(one) - 2
    shifted = (other[y : y + side, x : x + side] for y in range(3) for x in range(3))
    return any(cv2.norm(inner, each, cv2.NORM_INF) <= _SAME_PICTURE for each in shifted)


def _text_in(frame: Frame, cell: Box) -> str:
    lines = Text().lines(frame, cell.pad(-max(1, min(cell.w, cell.h) // 16)))
    text = " ".join(line.text or "" for line in lines)
    return text if all(line.score >= _SURE for line in lines) and any(map(str.isalnum, text)) else ""


def _color_name(picture: Pixels) -> str:
    mean = picture.mean((0, 1))
    return min(_COLORS.split(), key=lambda name: float(np.linalg.norm(mean - ImageColor.getrgb(name))))
