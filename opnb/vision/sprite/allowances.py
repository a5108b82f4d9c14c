"""The ways in which an object may differ from its sprite and still match."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from opnb.core.errors import BadArgument

LEAST_SCALE, MOST_SCALE = 0.125, 8
MOST_COVER = 0.7
AS_BEFORE: Any = ...


@dataclass(frozen=True)
class Allowances:
    """What `Sprite.allowing` was given. It is false when the sprite is strict."""

    mirror: bool = False
    rotation: bool = False
    scale: tuple[float, float] | None = None
    recolor: bool = False
    cover: float = 0
    deform: bool = False

    def __post_init__(self) -> None:
        for name in "mirror", "rotation", "recolor", "deform":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise BadArgument(f"{name} is True or False, not {value!r}.")
            object.__setattr__(self, name, bool(value))
        if not _is_between(self.cover, 0, MOST_COVER):
            raise BadArgument(
                f"cover is the share that may be hidden, from 0 to {MOST_COVER}, not {self.cover!r}."
            )
        object.__setattr__(self, "cover", float(self.cover))
        if (scale := self.scale) is not None:
            pair = isinstance(scale, tuple | list) and len(scale) == 2
            if not (pair and _is_between(scale[0], LEAST_SCALE, MOST_SCALE)) or not _is_between(
                scale[1], scale[0], MOST_SCALE
            ):
                raise BadArgument(
                    f"scale is the smallest and the largest size, such as (0.5, 2), within {LEAST_SCALE} "
                    f"and {MOST_SCALE}, not {scale!r}."
                )
            object.__setattr__(self, "scale", (float(scale[0]), float(scale[1])))

    @property
    def given(self) -> dict[str, Any]:
        """Those that are on, as the arguments of `allowing`."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}

    def __bool__(self) -> bool:
        return bool(self.given)

    def __repr__(self) -> str:
        return f"allowing({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"


def _is_between(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most
