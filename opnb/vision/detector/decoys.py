"""Made-up things that are not the object.

A few frames show little else that stands on the same ground. Without decoys, a detector of cows learns that
any black and white thing on grass is a cow.
"""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.detector.weights import Floats


def with_decoy(ground: Pixels, box: Floats, colors: Pixels, random: np.random.Generator) -> Pixels:
    """A copy of `ground` with a heap of random shapes in `box`, each in one of `colors`."""
    painted, corner, size = ground.copy(), box[:2], box[2:]
    for layer in range(random.integers(4, 12)):
        color, share = random.choice(colors).tolist(), 1 / (1 + 0.3 * layer)
        middle = corner + size * (0.5 + random.uniform(-0.5, 0.5, 2) * (1 - 0.7 * share))
        if random.random() < 0.5:
            axes = size * share * random.uniform(0.3, 0.9, 2)
            cv2.ellipse(painted, (middle.tolist(), axes.tolist(), random.uniform(0, 180)), color, cv2.FILLED)
        else:
            corners = middle + size * share * random.uniform(-0.5, 0.5, (5, 2))
            cv2.fillPoly(painted, [corners.astype(np.int32)], color)
    return painted
