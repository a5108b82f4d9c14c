"""The colours of a text, from the ways that people write them."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from PIL import ImageColor

from opnb.core.errors import BadArgument

RGB: TypeAlias = tuple[int, int, int]
Palette: TypeAlias = tuple[RGB, ...]
ColorsLike: TypeAlias = str | Sequence[int] | Iterable[str | Sequence[int]]

MOST_COLORS = 64


def palette_of(colors: ColorsLike) -> Palette:
    """One colour or several, each an RGB triple, a "#rrggbb" or a CSS name."""
    items: list[Any] = (
        list(colors) if isinstance(colors, Iterable) and not isinstance(colors, str) else [colors]
    )
    if items and all(isinstance(item, Integral) for item in items):
        items = [tuple(items)]
    if not 0 < len(items) <= MOST_COLORS:
        raise BadArgument(f"Give from 1 to {MOST_COLORS} colors, or None to have them found.")
    return tuple(dict.fromkeys(map(_rgb, items)))


def _rgb(color: Any) -> RGB:
    try:
        channels: Any = ImageColor.getrgb(color) if isinstance(color, str) else color
        red, green, blue = channels
        if all(isinstance(channel, Integral) and 0 <= int(channel) <= 255 for channel in channels):
            return int(red), int(green), int(blue)
    except (TypeError, ValueError):
        pass
    raise BadArgument(
        f"A text colour is three whole numbers from 0 to 255, or a string like '#ffff00', not {color!r}."
    )
