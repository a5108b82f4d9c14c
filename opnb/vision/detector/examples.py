"""The frames and boxes that a detector learns from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.images import MAX_PIXELS

MAX_FRAMES = 100
MAX_BOXES = 500
MIN_SIDE = 4


class Example(NamedTuple):
    """A frame with its objects in `boxes`, of which `missed` were marked as corrections, as were the
    `wrong` matches.

    Unless it is `complete`, it was only corrected, and nothing is known of the rest of the frame.
    """

    frame: Frame
    boxes: tuple[Box, ...]
    wrong: tuple[Box, ...] = ()
    missed: tuple[Box, ...] = ()
    complete: bool = True


Examples: TypeAlias = Iterable[tuple[Frame, Iterable[BoxLike]] | Example]


def merged(known: Sequence[Example], given: Examples) -> tuple[Example, ...]:
    """The checked examples. One whose frame is known already takes the place of the older."""
    if not isinstance(given, Iterable):
        raise BadArgument(f"Examples are a list of (frame, boxes), not {type(given).__name__}.")
    examples = list(known)
    for example in map(checked_example, given):
        same = (at for at, other in enumerate(examples) if other.frame.same_pixels(example.frame))
        at = next(same, len(examples))
        if len(known) <= at < len(examples):
            example = example._replace(boxes=tuple(dict.fromkeys(examples[at].boxes + example.boxes)))
        examples[at : at + 1] = [example]
        if len(examples) > MAX_FRAMES or sum(each.frame.box.area for each in examples) > MAX_PIXELS:
            raise BadArgument(
                f"A detector learns from at most {MAX_FRAMES} frames, of {MAX_PIXELS:,} pixels in all. "
                "Keep the most varied, or crop them."
            )
    if not any(example.boxes for example in examples):
        raise BadArgument("A detector needs at least one box round an object: [(frame, [(x, y, w, h)])].")
    if not any(example.complete for example in examples):
        raise BadArgument("A detector needs one frame in which every object is boxed. Box another first.")
    return tuple(examples)


def checked_example(given: object) -> Example:
    if not isinstance(given, Example):
        if not isinstance(given, Sequence) or len(given) != 2:
            raise BadArgument(f"Each example is a pair, (frame, boxes), not {given!r:.60}.")
        given = Example(*given)
    frame = checked_frame(given.frame).masked()
    boxes, wrong, missed = (_boxes(frame, each) for each in (given.boxes, given.wrong, given.missed))
    return Example(frame, boxes, wrong, missed, bool(given.complete))


def _boxes(frame: Frame, given: Iterable[BoxLike]) -> tuple[Box, ...]:
    listed = list(given) if isinstance(given, Iterable) else None
    if listed is None or not all(isinstance(box, Iterable) for box in listed):
        raise BadArgument(f"An example's boxes are a list, such as [(x, y, w, h)] or [], not {given!r:.60}.")
    if len(listed) > MAX_BOXES:
        raise BadArgument(f"A frame may have {MAX_BOXES} boxes, not {len(listed):,}. Crop the frame.")
    boxes = tuple(dict.fromkeys(map(frame.clip, listed)))
    if small := next((box for box in boxes if max(box.w, box.h) < MIN_SIDE), None):
        raise BadArgument(f"The box {small} is under {MIN_SIDE} pixels each way. Box the whole object.")
    return boxes
