"""Comparing an earlier frame with a new one: how much larger it is drawn, and where a part of it went."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Frame
from opnb.core.geometry import Box

_FEATURE_PIXELS = 500_000
_FEATURES = 2000
_LEAST_AGREEING = 8
_MODELS = 3
_EDGE_PIXELS = 1_500_000
_EDGE_STRENGTH = 24
_LEAST_EDGE_PIXELS = 150


class Keypoints:
    """A frame's distinctive points, described in a way that does not depend on their size."""

    def __init__(self, frame: Frame) -> None:
        shrink = min(1, math.sqrt(_FEATURE_PIXELS / frame.box.area))
        grey = _resized(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY), shrink)
        keypoints, self._descriptors = cv2.SIFT.create(_FEATURES).detectAndCompute(grey, None)
        self._points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2) / shrink

    def enlargements(self, later: "Keypoints") -> list[float]:
        """How much larger `later` draws the same things. A page and the game inside it may differ."""
        if min(len(self._points), len(later._points)) < _LEAST_AGREEING:
            return []
        pairs = cv2.BFMatcher().knnMatch(self._descriptors, later._descriptors, k=2)
        clear = [best for best, second in pairs if best.distance < 0.8 * second.distance]
        before = self._points[[match.queryIdx for match in clear]]
        after = later._points[[match.trainIdx for match in clear]]
        factors: list[float] = []
        for _ in range(_MODELS):
            if len(before) < _LEAST_AGREEING:
                break
            model, agreeing = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=2)
            if model is None or agreeing.sum() < _LEAST_AGREEING:
                break
            if 1 / 8 <= model[0, 0] <= 8 and abs(model[0, 1]) < 0.02 * model[0, 0]:
                factors.append(float(model[0, 0]))
            before, after = (points[agreeing.ravel() == 0] for points in (before, after))
        return factors


class EdgeDirections:
    """The directions of a frame's edges. Unlike its colours, they survive new items and new text."""

    def __init__(self, frame: Frame) -> None:
        self._shrink = min(1, math.sqrt(_EDGE_PIXELS / frame.box.area))
        self._directions = _directions(_resized(frame.pixels, self._shrink))
        self._spectra: dict[tuple[int, ...], list[NDArray[Any]]] = {}

    def seek(self, earlier: Frame, box: Box, factor: float) -> "ScoreMap | None":
        """How well `box` of an earlier frame, `factor` times as large, agrees with each place in this one.

        A plain box takes in more of its surroundings. None means that even those show nothing to go by.
        """
        for margin in (6, 16, 40):
            patch = box.pad(round(margin * earlier.scale)).clip(earlier.box)
            if patch is None:
                return None
            template = _directions(_resized(earlier.pixels[patch.slices], factor * self._shrink))
            across, down = np.square(template).sum(axis=(0, 1))
            # One straight line could slide along itself, so both directions are needed.
            if across + down >= _LEAST_EDGE_PIXELS and min(across, down) >= 0.04 * (across + down):
                break
        else:
            return None
        rim_y, rim_x = (side // 2 + 1 for side in template.shape[:2])
        scores = self._correlated(template, (rim_y, rim_x)) / (across + down)
        corner = (
            np.array([box.x - patch.x, box.y - patch.y]) * factor - np.array([rim_x, rim_y]) / self._shrink
        )
        return ScoreMap(scores, corner, self._shrink)

    def _correlated(self, template: NDArray[Any], rims: tuple[int, int]) -> NDArray[Any]:
        """From `rims` before the frame to as far beyond it. The frame's transforms serve every box."""
        sides = self._directions.shape[:2]
        shape = tuple(
            cv2.getOptimalDFTSize(max(side + max(rim, side // 4) + 3, 2 * rim))
            for side, rim in zip(sides, rims, strict=True)
        )
        if shape not in self._spectra:
            self._spectra[shape] = _spectra(self._directions, shape)
        pairs = zip(self._spectra[shape], _spectra(template, shape), strict=True)
        across, down = (cv2.mulSpectrums(frame, box, 0, conjB=True) for frame, box in pairs)
        scores = cv2.idft(across + down, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
        return np.roll(scores, rims, axis=(0, 1))[: sides[0] + 2, : sides[1] + 2]


class ScoreMap:
    """A score from 0 to 1 for each place that a box's top left could have."""

    def __init__(self, scores: NDArray[Any], corner: NDArray[Any], shrink: float) -> None:
        self._scores, self._corner, self._shrink = scores, corner, shrink
        _, self.best, _, peak = cv2.minMaxLoc(scores)
        self.peak = np.array(peak) / shrink + corner

    def at(self, point: NDArray[Any]) -> float:
        x, y = np.round((point - self._corner) * self._shrink).astype(int)
        near = self._scores[max(y - 1, 0) : max(y + 2, 0), max(x - 1, 0) : max(x + 2, 0)]
        return float(near.max(initial=0))

    def runner_up(self, apart: float) -> float:
        """The best score more than `apart` pixels from the peak."""
        x, y = np.round((self.peak - self._corner) * self._shrink).astype(int)
        reach, others = math.ceil(apart * self._shrink), self._scores.copy()
        others[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = 0
        return float(others.max())


def _directions(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """A unit vector across each edge, and zero elsewhere."""
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 0.8)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    strength = cv2.magnitude(across, down)
    weight = (strength > _EDGE_STRENGTH) / np.maximum(strength, 1)
    return np.dstack([across * weight, down * weight]).astype(np.float32)


def _spectra(planes: NDArray[Any], shape: tuple[int, ...]) -> list[NDArray[Any]]:
    height, width = planes.shape[:2]
    padding = (0, shape[0] - height), (0, shape[1] - width)
    return [cv2.dft(np.pad(plane, padding), nonzeroRows=height) for plane in cv2.split(planes)]


def _resized(pixels: NDArray[Any], factor: float) -> NDArray[Any]:
    if factor == 1:
        return pixels
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)
