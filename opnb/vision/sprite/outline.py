"""The test that a cut-out of one colour ends where its mask ends.

Its pixels alone would also match inside any larger shape of that colour: a pawn in a queen, a 3 in an 8.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.blobs import Mask, grow, joined
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.template import Template

_SAME_COLOR = 20
_ONE_COLOR_SHARE = 0.85
# Touching neighbours fill some of the halo, but hardly any of the gaps within the shape's own bounds.
_MOST_OF_GAPS = 0.12
_MOST_OF_HALO = 0.7
_HALO_SAMPLES = 16
# A neighbour touches one side. A larger shape also runs on round a corner.
_SIDES_IN_ARC = 1.1


class Outline:
    def __init__(self, template: Template, color: Floats) -> None:
        self._lo, self._hi = color - float(_SAME_COLOR), color + float(_SAME_COLOR)
        blend = round(template.grain) * (2 if template.rescaled else 1)
        self.reach = reach = blend + 2 + max(template.clear_offset)
        own = Box(reach, reach, template.width, template.height)
        self._box = Box(0, 0, own.w, own.h).pad(reach)
        shown = np.zeros((own.h + 2 * reach, own.w + 2 * reach), bool)
        left, top = reach - template.clear_offset.x, reach - template.clear_offset.y
        drawn = Box(left, top, *template.clear.shape[::-1]).clip(Box(0, 0, *shown.shape[::-1])) or own
        shown[drawn.slices] = ~template.clear[: drawn.h, : drawn.w]
        beyond = ~grow(shown, blend)
        self._halo = beyond & grow(shown, blend + 2)
        self._gaps = np.zeros_like(beyond)
        self._gaps[own.slices] = beyond[own.slices]
        slack = blend - template.rescaled
        self._shown, self._close = shown, grow(shown, slack + 1) & ~grow(shown, slack)
        side = max(own.w, own.h) / (2 * (own.w + own.h))
        self._longest_arc = max(1, _SIDES_IN_ARC * side * np.count_nonzero(self._close))
        self._most_in_gaps = max(3, _MOST_OF_GAPS * template.area)

    @classmethod
    def of(cls, template: Template) -> "Outline | None":
        """The test for a template that needs one."""
        if template.mask.all() or template.alpha_error > 40:
            return None
        colors = template.pixels[template.mask]
        color = np.median(colors, axis=0)
        alike = (np.abs(colors - color) <= _SAME_COLOR).all(axis=1)
        return cls(template, color) if alike.mean() >= _ONE_COLOR_SHARE else None

    def without_enclosed(self, pixels: Pixels, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        """Drop the positions, each `y * width + x`, that have the shape's own colour all round them."""
        same = (cv2.inRange(pixels, self._lo, self._hi) > 0).ravel()
        ys, xs = np.nonzero(self._halo)
        offsets = (ys + self._box.y) * pixels.shape[1] + xs + self._box.x
        shown = np.zeros(len(positions), np.uint8)
        for offset in offsets[np.linspace(0, len(offsets) - 1, _HALO_SAMPLES).astype(int)]:
            shown += ~same.take(positions + offset, mode="clip")
        return positions[shown > 0]

    def fault(self, pixels: Pixels, x: int, y: int) -> float:
        left, top = x + self._box.x, y + self._box.y
        seen = pixels[max(0, top) : top + self._box.h, max(0, left) : left + self._box.w]
        same = cv2.inRange(seen, self._lo, self._hi) > 0
        part = Box(max(0, -left), max(0, -top), *same.shape[::-1]).slices
        halo = np.count_nonzero(same & self._halo[part]) / max(1, int(np.count_nonzero(self._halo[part])))
        gaps = np.count_nonzero(same & self._gaps[part]) / self._most_in_gaps
        arc = _longest_leak(same, self._shown[part], self._close[part], self._longest_arc)
        return float(max(gaps, halo / _MOST_OF_HALO, arc) ** 2)


def _longest_leak(same: Mask, shown: Mask, ring: Mask, limit: float) -> float:
    """The longest stretch of `ring` that the shape's colour reaches unbroken, over `limit`."""
    if np.count_nonzero(same & ring) <= limit:
        return 0
    leaks = joined(same, same & shown) & ring
    return float(cv2.connectedComponentsWithStats(leaks.view(np.uint8))[2][1:, 4].max(initial=0) / limit)
