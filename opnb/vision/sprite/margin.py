"""How far a sprite's matches stand from its best false match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.vision.finder import Matches
from opnb.vision.overlay import draw_matches

if TYPE_CHECKING:
    import pandas as pd

LEAST_THRESHOLD = 0.05
_CLEARANCE = 0.05


@dataclass(frozen=True, repr=False)
class Margin:
    """The scores on both sides of a threshold, in one frame. Each miss's `text` says why it missed."""

    frame: Frame
    matches: Matches
    misses: Matches
    threshold: float

    @property
    def worst_match(self) -> float | None:
        return min((match.score for match in self.matches), default=None)

    @property
    def best_miss(self) -> float:
        return max((miss.score for miss in self.misses), default=0.0)

    @property
    def value(self) -> float:
        """The gap from the best miss up to the worst match or, if nothing matches, to the threshold."""
        return (self.worst_match or self.threshold) - self.best_miss

    @property
    def picture(self) -> Frame:
        return draw_matches(self.frame, self.matches, self.misses)

    def to_pandas(self) -> "pd.DataFrame":
        table = Matches(self.matches + self.misses).to_pandas().rename(columns={"text": "why"})
        return table.assign(match=table.index < len(self.matches))

    def _repr_png_(self) -> bytes:
        return self.picture.to_png()

    def __repr__(self) -> str:
        count = len(self.matches)
        found = f"{count} match{'es' * (count > 1)} from {self.worst_match:.2f}" if count else "no match"
        against = f"threshold {self.threshold:g}, best miss {self.best_miss:.2f}"
        return f"<Margin {self.value:.2f}: {found}, {against}>"


def separating_threshold(right: Sequence[float], wrong: Sequence[float], current: float) -> float:
    """Midway between the two kinds of score. With one kind only, `current` moves just enough to clear it."""
    floor, ceiling = max(wrong, default=0.0), min(right, default=1.0)
    if ceiling <= LEAST_THRESHOLD:
        raise BadArgument(
            f"An example marked right scores only {ceiling:.2f}, so the sprite is not there. "
            "Check the point, or add that look with with_variant()."
        )
    if floor >= ceiling:
        raise BadArgument(
            f"No threshold separates these examples: a wrong one scores {floor:.2f}, and a right one "
            f"{ceiling:.2f}. Add the right one with with_variant(), or mask all but what tells them apart."
        )
    middle = (floor + ceiling) / 2
    if not wrong:
        middle = min(current, ceiling - _CLEARANCE)
    elif not right:
        middle = max(current, middle)
    middle = max(middle, LEAST_THRESHOLD)
    # As few digits as still separate them, since the number is written into map files.
    return next((short for n in range(2, 9) if floor < (short := round(middle, n)) < ceiling), middle)
