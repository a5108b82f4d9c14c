"""How far pixels stand out from their background."""

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels


def background_of(pixels: Pixels) -> Pixels:
    """The median colour, from a sample of the pixels."""
    flat = pixels.reshape(-1, 3)
    sample = flat[:: 1 + len(flat) // 1000]
    return np.sort(sample, axis=0)[len(sample) // 2]


def contrast_with(pixels: Pixels, color: Pixels) -> Pixels:
    """Each pixel's greatest difference from the colour in any channel."""
    return strongest(cv2.absdiff(pixels, np.full_like(pixels, color)))


def strongest(channels: NDArray[np.generic]) -> Pixels:
    red, green, blue = cv2.split(np.asarray(channels, np.uint8))
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.uint8)
