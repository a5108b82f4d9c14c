"""The first stage: a small network over ResNet's features, which proposes boxes.

For each cell it gives how near the middle of an object is, the way there, and that object's size.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.vision.detector.boxes import areas, holding, middles, overlaps, shared
from opnb.vision.detector.networks import COARSE, FINE, STRIDE, FeatureMaps, product, upsampled
from opnb.vision.detector.tiles import Tile
from opnb.vision.detector.weights import Floats

HIDDEN, OUTPUTS = 128, 5
_OFFSET_UNIT, _SIZE_UNIT = 24, 48
_SPREAD = 0.22
"""Of the peak that marks an object's middle, as a share of its box."""
_SMALLEST_PEAK = 2.5 * STRIDE
_GROUND_CELLS = 30_000
_STEPS, _BATCH, _RATE, _DECAY, _DROPOUT = 700, 256, 3e-3, 0.05, 0.2
_MOST_PEAKS = 2000


class Head(NamedTuple):
    """The weights of its two layers, each with the bias as its last row."""

    hidden: Floats
    output: Floats

    @classmethod
    def fit(cls, tiles: Sequence[Tile], maps: Sequence[FeatureMaps], random: np.random.Generator) -> Self:
        features, targets, kinds = _samples(tiles, maps, random)
        mean, spread = features.mean(0), features.std(0)
        spread += 0.2 * spread.mean() + 1e-6
        features -= mean
        features /= spread
        hidden, hidden_bias, output, output_bias = _descend(features, targets, kinds, random)
        hidden /= spread[:, None]
        return cls(np.vstack([hidden, hidden_bias - mean @ hidden]), np.vstack([output, output_bias]))

    def propose(self, maps: FeatureMaps, least: float) -> tuple[Floats, Floats]:
        """The scores and boxes of the peaks above `least`, best first."""
        fine, coarse = (
            product(features.reshape(-1, len(weights)), weights).reshape(*features.shape[:2], HIDDEN)
            for features, weights in zip(maps, np.split(self.hidden[:-1], [FINE]), strict=True)
        )
        fine += upsampled(coarse + self.hidden[-1], fine)
        outputs = (
            product(np.maximum(fine, 0, out=fine).reshape(-1, HIDDEN), self.output[:-1]) + self.output[-1]
        )
        heat = _sigmoid(outputs[:, 0])
        warm = np.argsort(-heat, kind="stable")[: min(_MOST_PEAKS * 4, int((heat > least / 2).sum()))]
        highest_near = cv2.dilate(heat.reshape(fine.shape[:2]), np.ones((3, 3), np.uint8)).ravel()
        peaks = np.flatnonzero((heat[warm] >= highest_near[warm]) & (heat[warm] > least))[:_MOST_PEAKS]
        sides = _SIZE_UNIT * np.exp(np.clip(outputs[warm, 3:] / 2, -3, 3))
        boxes = np.hstack([_centres(fine)[warm] + outputs[warm, 1:3] * _OFFSET_UNIT - sides / 2, sides])
        # The cells that agree with a peak all have a say in its box.
        votes = (overlaps(boxes[peaks], boxes) > 0.6) * heat[warm] ** 2
        voted = np.einsum("pw,wc->pc", votes, boxes) / votes.sum(1, keepdims=True)
        kept = _distinct(voted)
        return heat[warm][peaks][kept], voted[kept]


def _distinct(boxes: Floats) -> list[int]:
    """Those that neither overlap an earlier one much, nor lie mostly inside it or round it."""
    inside = shared(boxes, boxes) / np.minimum.outer(areas(boxes), areas(boxes))
    same = (overlaps(boxes, boxes) > 0.35) | (inside > 0.7)
    kept: list[int] = []
    for at, row in enumerate(same):
        if not row[kept].any():
            kept.append(at)
    return kept


def _sigmoid(values: Floats) -> Floats:
    return (1 + np.tanh(values / 2)) / 2


def _centres(cells: Floats) -> Floats:
    rows, columns = np.indices(cells.shape[:2], np.float32)
    return np.column_stack([columns.ravel(), rows.ravel()]) * STRIDE + 0.5


_GROUND, _OBJECT, _MARKED, _UNKNOWN = range(4)


def _targets(tile: Tile, centres: Floats) -> tuple[Floats, NDArray[np.int_]]:
    """What each cell should give, and its kind. `_MARKED` is the middle of a correction, right or wrong."""
    targets = np.zeros((len(centres), OUTPUTS), np.float32)
    kinds = np.full(len(centres), _GROUND if tile.complete else _UNKNOWN)
    kinds[holding(centres, tile.cut).any(1)] = _UNKNOWN
    cores = np.hstack([tile.wrong[:, :2] + tile.wrong[:, 2:] / 4 - 2, tile.wrong[:, 2:] / 2 + 4])
    kinds[holding(centres, cores).any(1)] = _MARKED
    if len(tile.boxes):
        ways = middles(tile.boxes) - centres[:, None]
        distances = ways / np.maximum(tile.boxes[:, 2:], _SMALLEST_PEAK)
        nearest = (distances**2).sum(2).argmin(1)
        cells, inside = np.arange(len(centres)), np.abs(distances).max(2).min(1) < 0.5
        targets[:, 0] = np.exp(-(distances[cells, nearest] ** 2).sum(1) / (2 * _SPREAD**2)) * inside
        targets[:, 1:3] = ways[cells, nearest] / _OFFSET_UNIT
        targets[:, 3:] = 2 * np.log(tile.boxes[nearest, 2:] / _SIZE_UNIT)
        kinds[inside] = _OBJECT
        kinds[(targets[:, 0] > 0.5) & holding(centres, tile.missed).any(1)] = _MARKED
    return targets, kinds


def _samples(
    tiles: Sequence[Tile], maps: Sequence[FeatureMaps], random: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.int_]]:
    labelled = [_targets(tile, _centres(each.fine)) for tile, each in zip(tiles, maps, strict=True)]
    share = _GROUND_CELLS / max(1, sum(int((kinds == _GROUND).sum()) for _, kinds in labelled))
    parts = []
    for tile, (fine, coarse), (targets, kinds) in zip(tiles, maps, labelled, strict=True):
        skipped = (kinds == _GROUND) & (random.random(len(kinds)) > share * (2.5 if tile.plain else 1))
        kept = ~skipped & (kinds != _UNKNOWN)
        features = np.dstack([fine, upsampled(coarse, fine)]).reshape(-1, FINE + COARSE)
        parts.append((features[kept], targets[kept], kinds[kept]))
    features, targets, kinds = map(np.concatenate, zip(*parts, strict=True))
    return features, targets, kinds


def _descend(
    features: Floats, targets: Floats, kinds: NDArray[np.int_], random: np.random.Generator
) -> list[Floats]:
    """AdamW on cross-entropy for the peak and Huber loss for the box, with the hardest ground oversampled."""
    width = features.shape[1]
    weights = [
        random.normal(0, width**-0.5, (width, HIDDEN)).astype(np.float32),
        np.zeros(HIDDEN, np.float32),
        np.zeros((HIDDEN, OUTPUTS), np.float32),
        np.array([-2, 0, 0, 0, 0], np.float32),
    ]
    hidden, hidden_bias, output, output_bias = weights
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    ground, objects, marked = (np.flatnonzero(kinds == kind) for kind in (_GROUND, _OBJECT, _MARKED))
    hard = ground
    dropout = (random.random((16 * _BATCH, width), np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
    for step in range(1, _STEPS + 1):
        if step % 200 == 0:
            heat = product(np.maximum(product(features, hidden) + hidden_bias, 0), output)[ground, 0]
            hard = ground[np.argsort(-heat)[: len(ground) // 20]]
        pools = (objects, _BATCH // 2), (ground, _BATCH // 4), (hard, _BATCH // 4), (marked, _BATCH // 16)
        batch = np.concatenate(
            [pool[random.integers(len(pool), size=size)] for pool, size in pools if len(pool)]
        )
        inputs, wanted = features[batch], targets[batch]
        inputs *= dropout[random.integers(len(dropout) - len(batch)) :][: len(batch)]
        active = np.maximum(product(inputs, hidden) + hidden_bias, 0)
        errors = active @ output + output_bias
        errors[:, 0] = _sigmoid(errors[:, 0]) - wanted[:, 0]
        errors[:, 1:] = np.clip(errors[:, 1:] - wanted[:, 1:], -0.3, 0.3) * wanted[:, :1]
        back = errors @ output.T * (active > 0)
        slopes = product(back.T, inputs).T, back.sum(0), active.T @ errors, errors.sum(0)
        rate = _RATE * min(1, step / 20, 2 * (1 - step / _STEPS) + 0.01)
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weight, slope, (mean, square) in zip(
            weights, map(np.ascontiguousarray, slopes), moments, strict=True
        ):
            cv2.accumulateWeighted(slope, mean, 0.1)
            cv2.accumulateWeighted(slope * slope + 1e-12, square, 0.01)
            weight *= 1 - rate * _DECAY
            weight -= unbiased * mean / np.sqrt(square)
    return weights
