"""The ground's colour runs into an object's rim when it is resampled, compressed or drawn between pixels."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import grow
from opnb.vision.sprite.images import Floats, spread, to_ycc
from opnb.vision.sprite.template import Template


class EdgeBleed:
    def __init__(self, template: Template) -> None:
        self._ycc = to_ycc(template.pixels)
        gap = round(template.grain)
        self.reach = margin = 4 * gap
        mask = np.pad(template.mask, margin)
        own = slice(margin, -margin), slice(margin, -margin)
        places = np.indices(mask.shape)[::-1].transpose(1, 2, 0) - margin
        self._ground_xs, self._ground_ys = cv2.split(spread(places, ~grow(mask, gap))[own].astype(np.float32))

        def exposure(reach: float) -> Floats:
            return 1 - cv2.GaussianBlur(mask.astype(np.float32), (0, 0), reach * template.grain)[own]

        # The most that the ground can make up of each pixel. JPEG smears colour further than luma.
        if template.rescaled:
            luma = chroma = np.minimum(2.4 * exposure(0.8), 0.45)
        else:
            luma, chroma = np.minimum(1.4 * exposure(0.8), 0.3), np.minimum(1.8 * exposure(1.5), 0.65)
        self._share = np.dstack([luma, chroma, chroma])

    def ground_beside(self, pixels: Pixels, x: int, y: int) -> Floats:
        """The colour of the ground nearest each pixel, less the template's own colour there."""
        xs, ys = self._ground_xs + x, self._ground_ys + y
        ground = cv2.remap(pixels, xs, ys, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(to_ycc(ground) - self._ycc)

    def part_of(self, difference: Floats, ground: Floats) -> Floats:
        """As much of `difference` as leans towards that ground."""
        pull = ground * self._share
        # Nested, these calls take mypy many minutes with the stubs of NumPy 2.6.
        least, most = np.minimum(pull, 0), np.maximum(pull, 0)
        raised = np.maximum(difference, least)
        return np.minimum(raised, most)
