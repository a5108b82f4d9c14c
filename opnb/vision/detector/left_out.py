"""How well a detector does on frames that it did not learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from opnb.core.geometry import Box
from opnb.vision.detector.examples import Example
from opnb.vision.detector.learning import Fitted
from opnb.vision.detector.search import candidates

_FOLDS = 3

_learnt_without: WeakKeyDictionary[Fitted, dict[int, Fitted]] = WeakKeyDictionary()


class LeftOut(NamedTuple):
    """Counts over the `frames` left out. A match is `right` if it is in a box that no other took."""

    frames: int = 0
    objects: int = 0
    matches: int = 0
    right: int = 0

    @property
    def precision(self) -> float | None:
        """The share of matches that were right, if there was any."""
        return self.right / self.matches if self.matches else None

    @property
    def recall(self) -> float | None:
        """The share of objects that were found, if there was any."""
        return self.right / self.objects if self.objects else None

    def __repr__(self) -> str:
        precision, recall = (
            "unknown" if each is None else f"{each:.0%}" for each in (self.precision, self.recall)
        )
        return f"<LeftOut precision={precision} recall={recall} frames={self.frames} objects={self.objects}>"


def running_totals(fitted: Fitted, examples: Sequence[Example], threshold: float) -> Iterator[LeftOut]:
    """Learn again without each third of the fully boxed frames, and search that third."""
    complete, total = [example for example in examples if example.complete], LeftOut()
    known = _learnt_without.setdefault(fitted, {})
    for fold in range(_FOLDS):
        held = complete[fold::_FOLDS]
        rest = [example for example in examples if example not in held]
        if not held or held == complete or not any(example.boxes for example in rest):
            continue
        if fold not in known:
            known[fold] = Fitted.of(rest)
        for frame, boxes, *_ in held:
            points = [
                each.center for each in candidates(known[fold], frame, frame.box) if each.score >= threshold
            ]
            counts = 1, len(boxes), len(points), _taken(points, boxes)
            total = LeftOut(*(so_far + more for so_far, more in zip(total, counts, strict=True)))
        yield total


def _taken(points: Sequence[tuple[int, int]], boxes: Sequence[Box]) -> int:
    free = list(boxes)
    for x, y in points:
        if under := [box for box in free if box.contains((x, y))]:
            free.remove(min(under, key=lambda box: (box.center.x - x) ** 2 + (box.center.y - y) ** 2))
    return len(boxes) - len(free)
