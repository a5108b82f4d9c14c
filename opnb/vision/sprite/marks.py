"""What is drawn on a plain ground, and whether it belongs in a box or only strays into it."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, bounds, grow
from opnb.vision.sprite.images import Floats

_SAME_COLOR = 10
_CONTRAST = 48
_LEAST_PLAIN = 0.4
_LEAST_INSIDE = 0.6
_MOST_OFF_CENTER, _LEAST_SPAN = 0.12, 0.55
_MOST_SPECKS, _RIM = 0.1, 3
_LEAST_MARK = 12
_OVERRUN, _LONG, _THICK = 4, 41, 5


def filled(pixels: Pixels | Mask, box: Box) -> Mask:
    mask = np.zeros(pixels.shape[:2], bool)
    mask[max(0, box.y) : max(0, box.bottom), max(0, box.x) : max(0, box.right)] = True
    return mask


def near(pixels: Pixels, color: Floats, tolerance: float = _SAME_COLOR) -> Mask:
    return np.asarray(np.abs(pixels.astype(np.float32) - color).max(axis=-1) <= tolerance)


def plain_color(colors: Pixels) -> Floats | None:
    """The colour that much of a list of pixels has, if there is one."""
    if not len(colors):
        return None
    shades = colors // 16 @ [256, 16, 1]
    color = np.median(colors[shades == np.bincount(shades).argmax()], axis=0)
    return color if near(colors, color).mean() >= _LEAST_PLAIN else None


class CutMarks:
    """The shapes in `box` that stand out from a plain ground of `color`, apart from the object `known`."""

    def __init__(self, pixels: Pixels, box: Box, color: Floats, known: Mask) -> None:
        self.color, self._box = color, box
        marks, inside = ~near(pixels, color, _CONTRAST), filled(pixels, box)
        self._object = known & marks
        # What is longer than the box, or long and thin, belongs to the scene and would join all it touches.
        lines = _opened(marks, 1, box.w + _OVERRUN | 1) | _opened(marks, box.h + _OVERRUN | 1, 1)
        lines |= (_opened(marks, 1, _LONG) | _opened(marks, _LONG, 1)) & ~_opened(marks, _THICK, _THICK)
        self.lines: Mask = lines
        marks &= ~lines
        # Letters are judged with the rest of their word.
        count, numbers = cv2.connectedComponents((grow(marks) & ~lines).view(np.uint8), connectivity=4)
        whole, within, touching, deep = (
            np.bincount(numbers[marks & part], minlength=count)
            for part in (True, inside, grow(known), filled(pixels, box.pad(-_RIM)))
        )
        # A neighbour lies mostly outside the box.
        contained = (within >= _LEAST_INSIDE * whole) & (within >= _LEAST_MARK)
        self._others = marks & inside & ~known & (deep > 0)[numbers]
        self.attached: Mask = self._others & (contained & (touching > 0))[numbers]
        self.separate: Mask = self._others & (contained & (touching == 0))[numbers]

    @classmethod
    def beside(cls, pixels: Pixels, box: Box, known: Mask) -> "CutMarks | None":
        """None if the ground round the object is not plain."""
        color = plain_color(pixels[box.slices][~known[box.slices]])
        return None if color is None else cls(pixels, box, color, known)

    def matter(self) -> bool:
        """Whether the box was drawn round them too, as round a card's rank and pips.

        If the object is in the middle and fills the box, marks that the box cuts are its neighbours.
        """
        box, extent = self._box, bounds(self._object)
        off_center = np.abs(np.subtract(extent.center, box.center) / box[2:]).max()
        framed = off_center < _MOST_OFF_CENTER and min(extent.w / box.w, extent.h / box.h) > _LEAST_SPAN
        counted = self.separate if framed else self._others & ~grow(self._object, _RIM)
        return bool(counted.sum() > _MOST_SPECKS * self._object.sum())


def _opened(mask: Mask, height: int, width: int) -> Mask:
    shape = np.ones((height, width), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, shape, borderValue=(0,)) > 0
