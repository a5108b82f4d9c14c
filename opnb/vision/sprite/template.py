"""One image of a sprite, drawn at the size at which it is sought."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box, Point
from opnb.vision.blobs import Mask, bounds, click_point, depth, grow
from opnb.vision.sprite.images import art_grid, resample, spread


class Template:
    """Positions are those of `pixels`, which leaves out the image's transparent margin."""

    def __init__(self, image: Pixels, factor: float) -> None:
        self.factor = factor
        self.rescaled = factor != 1
        # Detail finer than this many frame pixels was never in the image, so it is not compared.
        self.grain = max(1.0, factor)

        kept = bounds(image[..., 3] > 0)
        if factor < 1:
            kept = art_grid(image[kept.slices])[1].shift(kept.x, kept.y)
        drawn = resample(image[kept.slices], factor)
        firm = _firm(drawn[..., 3])
        tight = bounds(firm)
        self.mask: Mask = firm[tight.slices]
        self.mask_bytes = self.mask.astype(np.uint8)
        # What two hits on one object share, even where its strokes are too thin to overlap.
        self.footprint = grow(self.mask, round(self.grain))
        self.footprint_area = int(self.footprint.sum())
        self.area = int(self.mask.sum())
        self.height, self.width = self.mask.shape

        # Where the image shows nothing at all, with its origin at `-tight.x, -tight.y`.
        self.clear: Mask = drawn[..., 3] == 0
        self.clear_offset = Point(tight.x, tight.y)

        opacity = drawn[tight.slices][..., 3:] / 255
        over_grey = drawn[tight.slices][..., :3] * opacity + 128 * (1 - opacity)
        self.pixels: Pixels = np.ascontiguousarray(spread(over_grey.round().astype(np.uint8), self.mask))
        # How far the unknown ground, showing through, can move a colour.
        self.alpha_error = float(128 * (1 - opacity[self.mask].mean()))
        # The rim blends with the ground when the object is resampled, compressed or between pixels.
        self.core: Mask = depth(self.mask) > 1.4 * self.grain
        self.thin = 3 * self.core.sum() < self.area and not self.mask.all()
        # OpenCV's own masked norm is several times slower than masking first.
        self._channel_mask = None if self.mask.all() else np.dstack([self.mask_bytes * np.uint8(255)] * 3)
        self._shown = self.pixels * self.mask[..., None]

        self._center = click_point(self.mask)
        self._box = Box(
            -round(kept.x * factor) - tight.x,
            -round(kept.y * factor) - tight.y,
            max(1, round(image.shape[1] * factor)),
            max(1, round(image.shape[0] * factor)),
        )

    def box_at(self, x: int, y: int) -> Box:
        """The image's whole rectangle."""
        return self._box.shift(x, y)

    def center_at(self, x: int, y: int) -> Point:
        return Point(x + self._center.x, y + self._center.y)

    def fits(self, pixels: Pixels) -> bool:
        return bool(self.height <= pixels.shape[0] and self.width <= pixels.shape[1])

    def patch(self, pixels: Pixels, x: int, y: int) -> Pixels:
        return pixels[y : y + self.height, x : x + self.width]

    def distance(self, pixels: Pixels, x: int, y: int) -> float:
        """The sum of squared differences: quick, and lowest where the template is best aligned."""
        patch = pixels[y : y + self.height, x : x + self.width]
        shown = patch if self._channel_mask is None else patch & self._channel_mask
        return cv2.norm(shown, self._shown, cv2.NORM_L2SQR)


def visible_size(image: Pixels) -> tuple[int, int]:
    """The width and height of the part of an image that must be in the frame."""
    return bounds(_firm(image[..., 3]))[2:]


def _firm(alpha: Pixels) -> Mask:
    """The pixels whose colour can be compared: the opaque ones, or in a wispy image the most opaque."""
    opaque, visible = alpha >= 0.95 * alpha.max(), alpha >= 0.5 * alpha.max()
    return np.asarray(opaque if 3 * opaque.sum() >= visible.sum() else visible)
