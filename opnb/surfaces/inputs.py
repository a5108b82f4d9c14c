"""The smallest units of input. Every gesture, whoever makes it, reaches a surface as these."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from opnb.core.geometry import Point

ButtonName: TypeAlias = Literal["left", "right", "middle"]

NOTCH = 120
"""How many pixels one click of a wheel scrolls at scale 1."""

LOOKAHEAD = 1000
"""The most characters in `Typed.upcoming`."""


@dataclass(frozen=True, slots=True)
class Move:
    point: Point
    by: Point | None = None
    """For a relative move, the distance. A surface that has only absolute moves goes to `point`."""


@dataclass(frozen=True, slots=True)
class Button:
    """`count` is 2 for the second press of a double click."""

    point: Point
    button: ButtonName
    down: bool
    count: int = 1
    held: float | None = field(default=None, compare=False)
    """On a person's release: the seconds since their press, by their own clock, which no lag stretches."""


@dataclass(frozen=True, slots=True)
class Wheel:
    """Frame pixels; positive is right and down."""

    point: Point
    dx: float
    dy: float


@dataclass(frozen=True, slots=True)
class Touch:
    point: Point
    phase: Literal["start", "move", "end"]
    finger: int = 0
    held: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Key:
    """`key` is a W3C key value such as "a" or "Enter". `code` is the physical key, where it is known."""

    key: str = field(repr=False)
    down: bool
    code: str = field(default="", repr=False)
    held: float | None = field(default=None, compare=False)
    repeats: bool = field(default=False, compare=False)
    """Whether a program is holding it, so it should repeat. A person's keyboard sends its own repeats."""


@dataclass(frozen=True, slots=True)
class Typed:
    """Text to deliver exactly, whatever the keyboard layout: one character of typing, or a whole paste."""

    text: str = field(repr=False)
    upcoming: str = field(default="", repr=False, compare=False)
    """Some of what will be typed next, for a keyboard that has to prepare its keys."""


Input: TypeAlias = Move | Button | Wheel | Touch | Key | Typed
