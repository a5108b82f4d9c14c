"""Working out a range of colours from a sample."""

import math
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box

Triple: TypeAlias = tuple[float, float, float]

SAMPLE_SLACK = 12


def to_hsv(pixels: Pixels) -> NDArray[np.float32]:
    # 8-bit HSV would round hue to two degrees.
    scaled = np.multiply(pixels, np.float32(1 / 255), dtype=np.float32)
    return np.asarray(cv2.cvtColor(scaled, cv2.COLOR_RGB2HSV, dst=scaled), np.float32)


def has_hue(hsv: NDArray[Any]) -> Any:
    return (hsv[..., 1] > 0.25) & (hsv[..., 2] > 0.15)


def hue_gap(hues: NDArray[Any], hue: float) -> NDArray[Any]:
    return np.asarray((hues - hue + 180) % 360 - 180)


def main_shades(frame: Frame, box: Box) -> Pixels:
    """The pixels of `box` that are shades of the colour it was drawn round, that colour first."""
    step = max(1, round(math.sqrt(box.area) / 128))
    pixels = frame.pixels[box.slices][::step, ::step]
    ys, xs = (np.abs(np.linspace(-1, 1, side + 2)[1:-1]) for side in pixels.shape[:2])
    outward = np.maximum.outer(ys, xs).ravel()
    colors = pixels.reshape(-1, 3)
    hsv = to_hsv(pixels).reshape(-1, 3)
    family = np.where(has_hue(hsv), (hsv[:, 0] + 15) % 360 // 30, 12 + colors.max(axis=1) // 52).astype(int)
    # A colour that lines the box's edges is the ground, unless it is all there is.
    edge = outward >= min(ys.max(), xs.max())
    at_edge = np.bincount(family[edge], minlength=17) / edge.sum()
    votes = np.bincount(family, 1.05 - outward, minlength=17) * (1.05 - at_edge) ** 2
    members = np.flatnonzero(family == votes.argmax())
    main = members[np.abs(colors[members] - np.median(colors[members], axis=0)).sum(axis=1).argmin()]
    if has_hue(hsv[main]):
        alike = has_hue(hsv) & (np.abs(hue_gap(hsv[:, 0], hsv[main, 0])) <= 18)
        alike &= (np.abs(hsv[:, 1:] - hsv[main, 1:]) <= (0.3, 0.45)).all(axis=1)
    else:
        alike = np.abs(colors.astype(int) - colors[main]).max(axis=1) <= 2 * SAMPLE_SLACK
    return np.concatenate([colors[main][None], colors[alike]])


def range_of(values: NDArray[Any], space: str) -> NDArray[Any]:
    """The low and the high end of some colours, with room for a little noise."""
    slack = [SAMPLE_SLACK] * 3 if space == "rgb" else [6, 0.08, 0.08]
    return np.asarray(np.percentile(values, [0.5, 99.5], axis=0) + np.outer([-1, 1], slack))


def rounded(ends: NDArray[Any], space: str) -> tuple[Triple, Triple]:
    """The ends as short, valid numbers. Hues may come in unwrapped."""
    lo, hi = ends

    def end(color: NDArray[Any], whole_turn: int) -> Triple:
        if space == "rgb":
            red, green, blue = color.clip(0, 255).round().astype(int).tolist()
            return red, green, blue
        saturation, value = color[1:].clip(0, 1).round(2).tolist()
        return whole_turn if hi[0] - lo[0] >= 359 else round(color[0]) % 360, saturation, value

    return end(lo, 0), end(hi, 360)
