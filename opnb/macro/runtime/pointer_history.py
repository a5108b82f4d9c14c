"""Where the pointer has been, and what was learned there about hover and focus looks."""

from collections import deque
from dataclasses import dataclass, field

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, Point
from opnb.macro.model.conditions import Label
from opnb.vision.finder import Matches

Search = tuple[Label, str | Box | None]
"""A label, and the region to look for it in."""


@dataclass
class PointerVisit:
    """The pointer was put at `point`, on the control in `box`, to act with `button` or only to rest there."""

    point: Point
    box: Box
    label: Label | None
    button: str | None
    before: Frame
    arrival: Frame
    """The screen before the pointer came to this control, which may have been several actions ago."""
    away: Point | None
    """An earlier place of the pointer from which the control showed, so that a hover menu stays open."""
    was_hovered: bool
    may_be_fading: bool
    last_control: tuple[Box, Pixels] | None
    """The control that was clicked just before, and how it looked without the pointer and the focus."""
    found: dict[tuple[Search, bool], Matches] = field(default_factory=dict)
    proven: set[Box] = field(default_factory=set)
    uncovered: bool = False


@dataclass
class HoverProbe:
    """Pictures of the screen that looked like `shown`: with and without the pointer and the focus."""

    shown: Frame
    presses: int
    looks: list[Frame]
    """The last has least of either."""
    has_focus: bool
    animated: bool
    found: dict[Search, Matches] = field(default_factory=dict)


class PointerHistory:
    """What a Controller remembers of its pointer, which stays where it is from one run to the next."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.latest: PointerVisit | None = None
        self.acted: PointerVisit | None = None
        """The last visit of the pointer that was more than a move, and so may have the focus."""
        self.probe: HoverProbe | None = None
        self.left_at: deque[tuple[Point, float]] = deque(maxlen=8)
        self.effects: deque[tuple[Box, Pixels, Pixels]] = deque(maxlen=32)
        """Changes of style that a probe showed to be real, so that a repeat needs no probe."""
