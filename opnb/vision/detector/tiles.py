"""Training pictures: the examples as tiles, and mirrored, rescaled and relit copies of their objects."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.detector.boxes import areas, as_rows, middles
from opnb.vision.detector.examples import Example
from opnb.vision.detector.weights import Floats

_PLAIN_SIDE, _PLAIN_PIXELS = 640, 4_000_000
_VARIED_SIDE, _VARIED = 224, 128
_SCALES = 0.5, 2
_RELIGHTING = 0.25
_LEAST_IN_VIEW = 0.35


class Tile(NamedTuple):
    """An `Example` in the pixels that the networks see. `cut` are objects of which too little is in view."""

    pixels: Pixels
    boxes: Floats
    cut: Floats
    wrong: Floats
    missed: Floats
    complete: bool
    plain: bool


def resized(pixels: Pixels, factor: float) -> Pixels:
    if factor == 1:
        return pixels
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def tiles_of(examples: Sequence[Example], zoom: float, random: np.random.Generator) -> list[Tile]:
    """However many and large the frames are, the tiles have a bounded area, and so has the time to learn."""
    wholes = []
    for frame, boxes, wrong, missed, complete in examples:
        factor = zoom / frame.scale
        scaled = (as_rows(each) * factor for each in (boxes, (), wrong, missed))
        wholes.append(Tile._make((resized(frame.pixels, factor), *scaled, complete, True)))
    return [*_plain(wholes, random), *_varied(wholes, random)]


def _plain(wholes: Sequence[Tile], random: np.random.Generator) -> Iterator[Tile]:
    places = []
    for whole in wholes:
        size = np.array(whole.pixels.shape[1::-1])
        counts = -(-size // _PLAIN_SIDE)
        step = -(-size // counts)
        for index in product(*map(range, counts)) if whole.complete else ():
            places.append((whole, np.minimum(step * index, size - step), step))
    budget = _PLAIN_PIXELS
    for at in random.permutation(len(places)):
        whole, corner, size = places[at]
        if budget > 0:
            budget -= size.prod()
            yield _warped(whole, np.column_stack([np.eye(2), -corner]), size, cv2.INTER_NEAREST)


def _varied(wholes: Sequence[Tile], random: np.random.Generator) -> Iterator[Tile]:
    objects = [(whole, box) for whole in wholes for box in whole.boxes]
    objects = [objects[at] for at in random.permutation(len(objects))]
    marks = [(whole, box) for whole in wholes for box in (*whole.wrong, *whole.missed)]
    # Each correction is seen as it is, and twice more: it shows just what the other examples lack.
    for whole, box in marks[-_VARIED:]:
        yield _around(whole, middles(box[None])[0], np.eye(2), cv2.INTER_NEAREST)
    subjects = [
        *(objects[(at - at // 4) % len(objects)] for at in range(_VARIED)),
        *marks[-_VARIED // 2 :] * 2,
    ]
    for at, (whole, box) in enumerate(subjects):
        scale = np.exp(random.uniform(*np.log(_SCALES)))
        stretch = np.exp(random.uniform(-0.15, 0.15))
        linear = np.diag([scale * stretch * random.choice([-1, 1]), scale / stretch])
        middle = middles(box[None])[0] + random.uniform(-0.3, 0.3, 2) * _VARIED_SIDE / scale
        # One in four is of any part of the frame.
        if at % 4 == 3 and whole.complete and at < _VARIED:
            middle = random.uniform(0, 1, 2) * whole.pixels.shape[1::-1]
        tile = _around(whole, middle, linear, random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
        gains = np.exp(random.normal(0, _RELIGHTING) + random.normal(0, 0.04, 3))
        yield tile._replace(pixels=cv2.transform(tile.pixels, np.diag(gains)), plain=False)


def _around(whole: Tile, middle: Floats, linear: np.ndarray, interpolation: int) -> Tile:
    """A square tile as near to `middle` as lies within the frame."""
    size = np.array(whole.pixels.shape[1::-1])
    reach = np.minimum(_VARIED_SIDE / 2 / np.linalg.norm(linear, axis=0), size / 2)
    shift = np.round(_VARIED_SIDE / 2 - linear @ np.clip(middle, reach, size - reach))
    return _warped(whole, np.column_stack([linear, shift]), np.array([_VARIED_SIDE] * 2), interpolation)


def _warped(whole: Tile, matrix: np.ndarray, size: np.ndarray, interpolation: int) -> Tile:
    def carried(boxes: Floats) -> tuple[Floats, Floats]:
        middle = middles(boxes) @ matrix[:, :2].T + matrix[:, 2]
        sides = np.sqrt(boxes[:, 2:] ** 2 @ matrix[:, :2].T ** 2)
        start, end = (np.clip(middle + way * sides / 2, 0, size) for way in (-1, 1))
        inside = np.hstack([start, end - start]).astype(np.float32)
        in_view = areas(inside) / sides.prod(1)
        return inside[in_view >= _LEAST_IN_VIEW], inside[(in_view > 0) & (in_view < _LEAST_IN_VIEW)]

    pixels = cv2.warpAffine(whole.pixels, matrix.astype(float), size.tolist(), flags=interpolation)
    wrong, missed = carried(whole.wrong)[0], carried(whole.missed)[0]
    return Tile(pixels, *carried(whole.boxes), wrong, missed, whole.complete, whole.plain)
