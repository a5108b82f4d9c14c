"""Measures of likeness at every position of a frame. They are slow beside the prefilter."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import Mask
from opnb.vision.sprite.images import Floats
from opnb.vision.sprite.template import Template


def local_minima(template: Template, pixels: Pixels) -> Mask:
    """The positions that fit the template better than any other within a third of its size."""
    scene, image = (each.astype(np.float32) - 128 for each in (pixels, template.pixels))
    costs = color_distance(scene, image, template.mask.astype(np.float32)).astype(float)
    # On plain ground all positions tie.
    costs += np.random.default_rng(0).random(costs.shape)
    near = np.ones([2 * max(1, side // 3) + 1 for side in template.mask.shape], np.uint8)
    lowest = np.zeros(pixels.shape[:2], bool)
    lowest[: costs.shape[0], : costs.shape[1]] = costs == cv2.erode(costs, near)
    return lowest


def color_distance(scene: Floats, image: Floats, weight: Floats) -> Floats:
    """The weighted sum of squared differences at each position, less a constant."""
    energy = _correlate(np.einsum("ijk,ijk->ij", scene, scene), weight)
    return np.asarray(energy - 2 * _correlate(scene, image * weight[..., None]))


def pattern_likeness(scene: Floats, image: Floats, weight: Floats) -> Floats:
    """The weighted correlation of grey images at each position. It is near 0 where either is flat."""
    weight = weight / weight.sum()
    pattern = image - (image * weight).sum()
    variance = np.maximum(_correlate(scene * scene, weight) - _correlate(scene, weight) ** 2, 0)
    return np.asarray(
        _correlate(scene, pattern * weight) / np.sqrt((variance + 1) * ((pattern**2 * weight).sum() + 1))
    )


def _correlate(scene: Floats, kernel: Floats) -> Floats:
    return cv2.matchTemplate(scene, kernel, cv2.TM_CCORR)
