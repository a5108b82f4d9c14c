"""Choosing between hits that pass as one sprite at another scale, but are not the same thing.

A caption that is drawn afresh differs from its sprite by about as much as a 6 does from an 8. Two copies in
one frame are drawn alike, though. So where two hits agree in all but one spot, only one of them is the
sprite, and that spot says which.
"""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import Mask, depth, grow
from opnb.vision.sprite.images import Floats, to_ycc
from opnb.vision.sprite.redrawn import RedrawModel
from opnb.vision.sprite.template import Template

_RIM = 2.5
_LEAST_BORDER = 0.6
_LETTER = 5
_SOFTNESS = 0.85
"""Sideways only: a line of text moves up and down by whole pixels."""
_SLIP = 2
_LEAST_COLUMNS = 8
_LEAST_CONTRAST = 40
_LEAST_DIFFERENCE = 0.17
"""As a share of the contrast. Copies at different fractions of a pixel differ by nearly this much."""
_LEAST_RATIO_TO_USUAL = 4
"""How many times the usual difference it must be. Copies in a picture that was resized differ all over."""
_LEAST_MARGIN = 1.15
"""How many times further from the sprite the loser must be at that spot."""


class Disambiguator:
    def __init__(self, template: Template, image: Pixels) -> None:
        self._palette = np.unique(_packed(image))
        self._template = template
        self._luma = to_ycc(template.pixels)[..., 0].copy()
        # Layout moves a border and its caption separately, so the border is ignored.
        self._inner = depth(template.mask) > _RIM * template.grain
        if self._inner.any():
            self._inner &= ~_borders(self._luma)
        self._redraw_model = RedrawModel(self._luma, template.grain)

    def rejected(self, pixels: Pixels, places: list[tuple[int, int]]) -> list[bool]:
        """For each place, likeliest first, whether another is like the sprite where this one is not."""
        first = self._template.patch(pixels, *places[0])
        if not self._inner.any() or self._template.alpha_error > 8 or self._is_blocky(first):
            return [False] * len(places)
        patches = [to_ycc(self._template.patch(pixels, x, y))[..., 0].copy() for x, y in places]
        best, preferences = 0, [0]
        for patch in patches[1:]:
            preferences.append(self._preference(patches[best], patch))
            if preferences[-1] > 0:
                best = len(preferences) - 1
        if best:
            preferences = [self._preference(patches[best], patch) for patch in patches]
        return [preference < 0 for preference in preferences]

    def _is_blocky(self, patch: Pixels) -> bool:
        """Scaling without smoothing makes no new colour, and doubles or drops other pixels in each copy."""
        return bool(np.isin(_packed(patch)[self._inner], self._palette).all())

    def _preference(self, one: Floats, other: Floats) -> int:
        """1 if `other` is the sprite and `one` is not, -1 for the reverse, and 0 if that is not shown."""
        difference = self._local_difference(one, other)
        if difference is None:
            return 0
        ours, theirs = (
            self._redraw_model.errors((patch - self._luma) * self._template.mask)[0] for patch in (one, other)
        )
        spot = cv2.resize(cv2.GaussianBlur(difference**2, (0, 0), 1), ours.shape[::-1])
        ratio = (np.vdot(spot, ours**2) + 1e-3) / (np.vdot(spot, theirs**2) + 1e-3)
        return 1 if ratio > _LEAST_MARGIN else -1 if ratio < 1 / _LEAST_MARGIN else 0

    def _local_difference(self, one: Floats, other: Floats) -> Floats | None:
        """How much two patches differ at each pixel, if they clearly do so in just one small part."""
        inner = self._inner
        contrast = np.ptp(one[inner])
        if contrast < _LEAST_CONTRAST or np.array_equal(one[inner], other[inner]):
            return None
        ours, theirs = (cv2.GaussianBlur(patch, (7, 1), _SOFTNESS) for patch in (one, other))
        padded = np.pad(theirs, _SLIP, mode="edge")
        costs = cv2.matchTemplate(padded, ours, cv2.TM_SQDIFF, mask=inner.astype(np.float32))
        y, x = divmod(int(costs.argmin()), costs.shape[1])
        inner = inner & ~_borders(_moved(padded, x, y, ours.shape))
        # Each letter is rounded to its own place along the line.
        slid = [_moved(padded, x + slip, y, ours.shape) for slip in np.linspace(-1.5, 1.5, 13)]
        errors = np.abs(np.array(slid) - ours) * inner / contrast
        slips = cv2.blur(np.square(errors).sum(axis=1), (_LETTER, 1)).argmin(axis=0)
        difference = errors[slips, :, np.arange(len(slips))].T
        ranges = one.max(axis=0, where=inner, initial=0) - one.min(axis=0, where=inner, initial=255)
        columns = difference.max(axis=0)[ranges > 0.4 * contrast]
        if len(columns) < _LEAST_COLUMNS or difference.max() < max(
            _LEAST_DIFFERENCE, _LEAST_RATIO_TO_USUAL * np.median(columns)
        ):
            return None
        return np.ascontiguousarray(difference, np.float32)


def _packed(pixels: Pixels) -> Floats:
    return np.asarray(pixels[..., :3] @ np.array([1, 1 << 8, 1 << 16]))


def _moved(plane: Floats, left: float, top: float, shape: tuple[int, ...]) -> Floats:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    move = np.array([[1, 0, left], [0, 1, top]], float)
    return cv2.warpAffine(plane, move, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _borders(luma: Floats) -> Mask:
    """In and beside the edges that run straight along most of a side."""
    found = np.zeros(luma.shape, np.uint8)
    height, width = (round(_LEAST_BORDER * side) for side in luma.shape)
    for axis, line in enumerate([(1, width), (height, 1)]):
        slope = np.gradient(luma, axis=axis)
        for edges in (sign * slope > 0.04 * np.ptp(luma) for sign in (1, -1)):
            found |= cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_OPEN, np.ones(line, np.uint8))
    return grow(found > 0, 1)
