"""The Detector."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels, checked_frame
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.core.match import Match
from opnb.vision.detector.boxes import as_rows, overlaps
from opnb.vision.detector.examples import Example, Examples, merged
from opnb.vision.detector.learning import Fitted
from opnb.vision.detector.left_out import LeftOut, running_totals
from opnb.vision.detector.search import Candidate, candidates, contest
from opnb.vision.finder import Finder, Matches, searched_box

DEFAULT_THRESHOLD = 0.55
_VERSION = 1
_NEAR_MISSES = 5
_RIVAL_WINS = 2
"""A match goes to another label if it is this many times more like that label's objects."""


class Detector(Finder):
    """Finds things that have no fixed picture: 3D objects, creatures, anything animated.

    Box every such object in a few frames. It learns in seconds, on the CPU, and never changes afterwards.

    >>> cows = Detector.learn([(frame, [(40, 60, 68, 58), (210, 96, 30, 42)]), (empty_field, [])])
    >>> cows.find(screen.frame())
    """

    kind = "detector"
    examples: tuple[Example, ...]
    """Each frame that it learnt from, with its `boxes`."""
    threshold: float
    region: Box | None = None
    _fitted: Fitted
    _rivals: tuple["Detector", ...] = ()

    def __init__(self, examples: Examples) -> None:
        self.examples, self.threshold = merged((), examples), DEFAULT_THRESHOLD
        self._fitted = Fitted.of(self.examples)

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        """From `[(frame, boxes), ...]`. `boxes` holds every such object in its frame, and may be empty.

        The first use downloads 135 MB of pretrained weights from Hugging Face.
        """
        return cls(examples)

    def extend(self, examples: Examples) -> Self:
        """A detector that also knows these frames. One that it knew already gets its new boxes instead."""
        return self._relearnt(merged(self.examples, examples))

    def corrected(self, frame: Frame, point: PointLike, right: bool, *, box: BoxLike | None = None) -> Self:
        """A detector that knows there is an object at `point` if `right`, and otherwise that there is none.

        Nothing is assumed of the rest of the frame. Without `box`, it guesses the extent of what is there.
        """
        point = checked_frame(frame).clip((*Point.of(point), 1, 1)).center
        if not isinstance(right, bool | np.bool_):
            raise BadArgument(f"right is True for an object, or False for a wrong match, not {right!r}.")
        place = self._extent_at(frame, point) if box is None else frame.clip(box)
        old = self.example_of(frame) or Example(frame, (), complete=False)
        boxes, wrong, missed = (_without(each, place) for each in (old.boxes, old.wrong, old.missed))
        if right:
            return self.extend([Example(frame, (*boxes, place), wrong, (*missed, place), old.complete)])
        return self.extend([Example(frame, boxes, (*wrong, place), missed, old.complete)])

    def without(self, frame: Frame) -> Self:
        """A detector that has not seen one of its example frames."""
        if (example := self.example_of(frame)) is None:
            raise BadArgument("That frame is not one of this detector's examples.")
        return self._relearnt(merged((), [other for other in self.examples if other is not example]))

    def example_of(self, frame: Frame) -> Example | None:
        """What it was taught of this frame, if anything."""
        frame = checked_frame(frame).masked()
        return next((example for example in self.examples if example.frame.same_pixels(frame)), None)

    def with_threshold(self, threshold: float) -> Self:
        """Higher makes fewer wrong matches, and lower misses less."""
        if not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
            raise BadArgument(f"threshold is a score above 0 and up to 1, not {threshold!r}.")
        return self._with(threshold=float(threshold))

    def resized(self, factor: float) -> Self:
        """For objects that are drawn `factor` times as large at the same frame scale."""
        factor = positive("factor", factor)
        examples = (
            each._replace(frame=Frame.adopt(each.frame.pixels, each.frame.scale / factor))
            for each in self.examples
        )
        return self._with(
            examples=tuple(examples), _fitted=replace(self._fitted, zoom=self._fitted.zoom / factor)
        )

    def among(self, others: Iterable[object]) -> Self:
        """A detector that leaves alone whatever is clearly one of theirs. A map does this for its own."""
        rivals = (
            other for other in others if isinstance(other, Detector) and other._fitted is not self._fitted
        )
        return self._with(_rivals=tuple(rivals))

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per object whose center is in `region`, best first."""
        return Matches(match for match in self._judged(frame, region) if match.text is None)

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        return Matches([match for match in self._judged(frame, region) if match.text][:_NEAR_MISSES])

    def doubt(self, frame: Frame) -> float:
        """Roughly how many close calls it has in a frame. The frames with the most are the best to teach."""
        return sum(max(0, 1 - abs(match.score - self.threshold) / 0.2) for match in self._judged(frame, None))

    def left_out(self) -> LeftOut:
        """Its `precision` and `recall` on its own frames, by learning again without each third of them."""
        return [LeftOut(), *self.leaving_out()][-1]

    def leaving_out(self) -> Iterator[LeftOut]:
        """`left_out` a third at a time, for a caller that may stop early."""
        return running_totals(self._fitted, self.examples, self.threshold)

    def to_data(self) -> dict[str, Any]:
        usual = Example._field_defaults.items()
        examples = [
            dict(item for item in each._asdict().items() if item not in usual) for each in self.examples
        ]
        return {
            "version": _VERSION,
            "threshold": self.threshold,
            "examples": examples,
            **self._fitted.to_data(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        if data["version"] != _VERSION:
            raise BadArgument(f"version {data['version']!r} is from a newer opnb. Upgrade opnb to use it.")
        detector = cls.__new__(cls)
        detector.examples = merged((), [Example(**each) for each in data["examples"]])
        detector._fitted = Fitted.from_data(data)
        return detector.with_threshold(data["threshold"])

    def summary(self) -> str:
        boxes, frames = sum(len(example.boxes) for example in self.examples), len(self.examples)
        return f"{boxes} box{'es' * (boxes != 1)}, {frames} frame{'s' * (frames != 1)}"

    def thumbnail(self) -> Pixels:
        boxed = ((example.frame, box) for example in self.examples for box in example.boxes)
        frame, box = max(boxed, key=lambda each: min(each[1].w, each[1].h))
        return frame.pixels[box.slices]

    def _judged(self, frame: Frame, region: BoxLike | None) -> Iterator[Match]:
        """Every candidate. One that is no match says why in `text`."""
        searched = searched_box(frame, self.region, region)
        for each in candidates(self._fitted, frame, searched) if searched else ():
            why = None
            if each.score < self.threshold:
                why = "is not like enough to the examples; if it is one, use corrected(frame, point, True)"
            elif rival := next((rival for rival in self._rivals if self._loses(each, rival)), None):
                why = f"looks more like {rival.label!r}"
            yield Match(self.label, each.box, each.center, each.score, why)

    def _loses(self, candidate: Candidate, rival: "Detector") -> bool:
        both = self._fitted.exemplars, rival._fitted.exemplars
        own, theirs = (contest(*pair).score(candidate.descriptor[None])[0] for pair in (both, both[::-1]))
        return bool(theirs > _RIVAL_WINS * own and theirs > rival.threshold)

    def _extent_at(self, frame: Frame, point: Point) -> Box:
        """The box of the nearest candidate or example that holds the point, or else one of the usual size."""
        example = self.example_of(frame)
        proposed = [each.box for each in candidates(self._fitted, frame, frame.box)]
        for boxes in proposed, example.boxes if example else ():
            if holding := [box for box in boxes if box.contains(point)]:
                return min(holding, key=lambda box: float(np.hypot(*np.subtract(box.center, point))))
        sizes = [np.divide(box[2:], each.frame.scale) for each in self.examples for box in each.boxes]
        size = np.median(sizes, axis=0) * frame.scale
        return frame.clip([*(point - size / 2), *np.maximum(size, 1)])

    def _relearnt(self, examples: tuple[Example, ...]) -> Self:
        return self._with(examples=examples, _fitted=Fitted.of(examples))

    def _with(self, **changes: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def __repr__(self) -> str:
        return f"<Detector {f'{self.label!r} ' if self.label else ''}of {self.summary()}>"


def _without(boxes: Sequence[Box], place: Box) -> tuple[Box, ...]:
    """Without the box that is the same object as `place`, if one is."""
    alike = overlaps(as_rows([place]), as_rows(boxes))[0]
    return tuple(box for box, overlap in zip(boxes, alike, strict=True) if not 0.5 < overlap == alike.max())
