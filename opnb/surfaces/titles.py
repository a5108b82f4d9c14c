"""Choosing a window by its title."""

from collections.abc import Sequence
from typing import TypeVar

from opnb.core.errors import BadArgument, suggest

T = TypeVar("T")


def by_title(wanted: str, windows: Sequence[tuple[str, T]]) -> T:
    """The one window with exactly this title, or else the one whose title holds it, in any case."""
    exact = [pair for pair in windows if pair[0] == wanted]
    found = exact or [pair for pair in windows if wanted.casefold() in pair[0].casefold()]
    if not found:
        raise BadArgument(
            f"No window is titled {wanted!r}. {suggest(wanted, (title for title, _ in windows))}"
        )
    if len(found) > 1:
        titles = ", ".join(repr(title) for title, _ in found)
        raise BadArgument(
            f"{len(found)} windows match {wanted!r}: {titles}. Give more of the title, or close one."
        )
    return found[0][1]
