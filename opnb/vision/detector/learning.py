"""From examples to the numbers that a detector searches with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import cv2
import numpy as np

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.frame import Pixels
from opnb.vision.detector import networks
from opnb.vision.detector.boxes import areas, holding, middles, overlaps, shared
from opnb.vision.detector.decoys import with_decoy
from opnb.vision.detector.examples import Example
from opnb.vision.detector.exemplars import DESCRIPTOR, Exemplars, describe
from opnb.vision.detector.head import HIDDEN, OUTPUTS, Head
from opnb.vision.detector.palette import COLORS, fit_palette, ownership
from opnb.vision.detector.tiles import Tile, tiles_of
from opnb.vision.detector.weights import Floats

_SMALL, _LARGE = 18, 80
"""Frames are doubled if the typical object is smaller, and halved for as long as it is larger."""
_OBJECTS, _LOOK_ALIKES, _DECOYS = 120, 100, 88
_TRUST_IN_CORRECTIONS = 20
_MOST_EXEMPLARS = 2000

_Place = tuple[Pixels, Floats]


@dataclass(frozen=True, eq=False)
class Fitted:
    zoom: float
    """What a frame of scale 1 is resized by, for the networks."""
    head: Head
    exemplars: Exemplars
    palette: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        """The same examples give the same numbers."""
        networks.load()
        random, zoom = np.random.default_rng(0), _zoom(examples)
        tiles = tiles_of(examples, zoom, random)
        if not any(len(tile.boxes) for tile in tiles):
            raise BadArgument("The boxes are too long and thin to learn from. Box a part of each object.")
        maps = [networks.feature_maps(tile.pixels) for tile in tiles]
        head = Head.fit(tiles, maps, random)
        proposals = [head.propose(each, 0.03) for each in maps]
        palette = fit_palette(examples)
        return cls(zoom, head, _exemplars(tiles, proposals, palette, random), palette)

    def to_data(self) -> dict[str, Any]:
        exemplars = self.exemplars
        table = np.column_stack([exemplars.wanted, exemplars.trust, exemplars.descriptors]).astype(np.float16)
        return {"zoom": self.zoom, **self.head._asdict(), "exemplars": table, "palette": self.palette}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        def array(name: str, *shape: int) -> Floats:
            value = data[name]
            fits = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.shape == shape
            if not fits or not np.isfinite(value).all():
                raise BadArgument(f"{name} is not a detector's array. Restore its file, or learn it again.")
            return value.astype(np.float32)

        table = array("exemplars", min(len(data["exemplars"]), _MOST_EXEMPLARS), 2 + DESCRIPTOR)
        hidden = array("hidden", networks.FINE + networks.COARSE + 1, HIDDEN)
        return cls(
            positive("zoom", data["zoom"]),
            Head(hidden, array("output", HIDDEN + 1, OUTPUTS)),
            Exemplars(table[:, 2:], table[:, 0], table[:, 1]),
            array("palette", COLORS),
        )


def _zoom(examples: Sequence[Example]) -> float:
    """A power of two, so that most labels of a map can share one pass."""
    size = np.median([box.area**0.5 / each.frame.scale for each in examples for box in each.boxes])
    return 2.0 if size < _SMALL else float(2 ** min(0, np.floor(np.log2(_LARGE / size))))


def _exemplars(
    tiles: Sequence[Tile],
    proposals: Sequence[tuple[Floats, Floats]],
    palette: Floats,
    random: np.random.Generator,
) -> Exemplars:
    """The objects as the first stage frames them, and what else it proposes most strongly."""
    objects: list[_Place] = []
    look_alikes: list[tuple[float, _Place]] = []
    wrong: list[_Place] = []
    missed: list[_Place] = []
    for tile, (scores, boxes) in zip(tiles, proposals, strict=True):
        framed = overlaps(tile.boxes, boxes)
        found = [
            boxes[row.argmax()] if row.max(initial=0) > 0.5 else box
            for box, row in zip(tile.boxes, framed, strict=True)
        ]
        objects += [(tile.pixels, box) for box in found]
        # A box on a mere part of an object is a look-alike too: it would be a second match of that object.
        part = (framed.max(0, initial=0) < 0.3) & (
            shared(boxes, tile.boxes).max(1, initial=0) > 0.7 * areas(boxes)
        )
        elsewhere = part | ~holding(middles(boxes), np.vstack([tile.boxes, tile.cut])).any(1)
        if tile.complete:
            look_alikes += [(scores[at], (tile.pixels, boxes[at])) for at in np.flatnonzero(elsewhere)]
        if tile.plain:
            # A correction must hold for whichever box the first stage proposes there.
            for places, marks, free in (
                (wrong, tile.wrong, framed.max(0, initial=0) < 0.5),
                (missed, tile.missed, True),
            ):
                alike = boxes[(overlaps(boxes, marks) > 0.4).any(1) & free]
                places += [(tile.pixels, box) for box in (*marks, *alike)]
        else:
            look_alikes += [(1, (tile.pixels, box)) for box in tile.wrong]
    objects = [objects[at] for at in random.permutation(len(objects))[:_OBJECTS]]
    others = [place for _, place in sorted(look_alikes, key=lambda each: -each[0])[:_LOOK_ALIKES]]
    others += islice(_decoys([tile for tile in tiles if tile.complete], objects, palette, random), _DECOYS)
    groups = objects, others, missed[-_OBJECTS:], wrong[-_LOOK_ALIKES:]
    counts = [len(group) for group in groups]
    return Exemplars(
        describe([place for group in groups for place in group], palette),
        np.repeat(np.array([1, 0, 1, 0], np.float32), counts),
        np.repeat(np.array([1, 1, _TRUST_IN_CORRECTIONS, _TRUST_IN_CORRECTIONS], np.float32), counts),
    )


def _decoys(
    tiles: Sequence[Tile], objects: Sequence[_Place], palette: Floats, random: np.random.Generator
) -> Iterator[_Place]:
    """On free ground, in turn: nothing, a decoy in any colours, and two in the colours of an object."""
    for at in range(8 * _DECOYS):
        tile, (pixels, model) = tiles[at // 4 % len(tiles)], objects[at % len(objects)]
        box = np.hstack([random.random(2) * (tile.pixels.shape[1::-1] - model[2:]), model[2:]])
        if shared(box[None], np.vstack([tile.boxes, tile.cut])).sum() > 0.05 * model[2:].prod():
            continue
        sample = cv2.getRectSubPix(
            pixels, np.maximum(model[2:], 1).astype(int).tolist(), middles(model[None])[0].tolist()
        )
        colors = (
            sample[ownership(sample, palette) > 0.5]
            if at % 4 > 1
            else random.integers(256, size=(8, 3), dtype=np.uint8)
        )
        yield with_decoy(tile.pixels, box, colors, random) if at % 4 else tile.pixels, box
