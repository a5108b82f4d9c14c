"""Options that several finders share."""

import math
from numbers import Real

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike


def positive(name: str, value: float) -> float:
    """`value` as a plain Python number, if it is finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise BadArgument(f"{name} must be a positive number, not {value!r}.")
    return int(value) if float(value).is_integer() else float(value)


def searched_box(frame: Frame, own: Box | None, asked: BoxLike | None) -> Box | None:
    """Where a finder's own region and that of one call overlap, if they do."""
    if not isinstance(frame, Frame):
        raise BadArgument(
            f"A finder searches a Frame, not {type(frame).__name__}. "
            "Use screen.frame(), Frame(image) or Frame.open(path)."
        )
    return frame.clip(own).clip(frame.clip(asked))
