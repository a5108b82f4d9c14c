"""Screens store pixels as blue, green, red and a spare byte."""

import cv2
import numpy as np

from opnb.core.frame import Pixels


def to_rgb(bgrx: Pixels) -> Pixels:
    height, width, _ = bgrx.shape
    # As one long row, the work stays off OpenCV's threads, which spin for longer than it takes.
    return np.asarray(cv2.cvtColor(bgrx.reshape(1, -1, 4), cv2.COLOR_BGRA2RGB)).reshape(height, width, 3)
