"""Telling a button from a field, so that a form step presses none by mistake."""

import numpy as np
from numpy.typing import NDArray

from opnb.core.geometry import Box
from opnb.vision.contrast import contrast_with
from opnb.vision.form.captions import FormView
from opnb.vision.form.faces import ground_of, patches

_RIM = 2
_BROWSER_PADDING = 6
"""What a browser leaves beside a button's words, at any size of type. In a field it leaves 2."""


def is_button(view: FormView, face: Box, size: float, *, typed: bool) -> bool:
    """Whether a face has centred writing, and nothing that marks the kind of field that is sought."""
    # An arrow may read as a letter.
    words = [w for w in view.writing if face.contains(w.box.center) and (typed or len(w.text) > 1)]
    if not words:
        return False
    pixels = view.frame.pixels[face.pad(-_RIM).slices]
    ink = (contrast_with(pixels, ground_of(pixels)) > 60)[_RIM:-_RIM]
    if not (columns := np.flatnonzero(ink.any(axis=0))).size:
        return False
    left, right = int(columns[0]) + _RIM, face.w - 1 - _RIM - int(columns[-1])
    icon_width = face.right - right - max(word.box.right for word in words)
    if abs(left - right) > 3 or icon_width > size:
        return False
    if not typed:
        return not _ends_with_arrow(ink, size)
    # A spin box may centre its number, and a long value fills its field from side to side.
    is_padded = left >= min(0.4 * size, _BROWSER_PADDING * view.frame.scale)
    return is_padded and not any(c.isdigit() for word in words for c in word.text)


def _ends_with_arrow(ink: NDArray[np.bool_], size: float) -> bool:
    """Whether the last mark narrows to one tip at the bottom, and is flatter than a letter v."""
    last = max(patches(ink, 3, touching=8), key=lambda mark: (mark[0].right, mark[0].y), default=None)
    if last is None:
        return False
    box, mask = last
    top, tip = np.flatnonzero(mask[: box.h // 2].any(axis=0)), np.flatnonzero(mask[-1])
    is_pointed = np.ptp(tip) < 0.4 * box.w and abs(tip.mean() - top.mean()) <= 1 and np.ptp(top) >= box.w - 2
    return bool(is_pointed and mask[-1, tip[0] : tip[-1]].all() and 1.2 * box.h <= box.w <= 1.2 * size)
