"""Checks of arguments that many calls share. NumPy's numbers count as numbers."""

import math
from collections.abc import Iterable
from numbers import Real

from opnb.core.errors import BadArgument


def as_seconds(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise BadArgument(f"{name} must be a number of seconds from 0 up, not {value!r}.")
    return float(value)


def positive(name: str, value: float) -> float:
    """`value` as a plain Python number, if it is finite and above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise BadArgument(f"{name} must be a positive number, not {value!r}.")
    return int(value) if float(value).is_integer() else float(value)


def listed(given: str | Iterable[str]) -> list[str]:
    """A list as it is, or the parts of a string between its commas."""
    parts = (
        given.split(",") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else None
    )
    if parts is None or not all(isinstance(each, str) for each in parts):
        raise BadArgument(f"Expected a list of strings, or one string with commas, not {given!r}.")
    return [each.strip() for each in parts if each.strip()]
