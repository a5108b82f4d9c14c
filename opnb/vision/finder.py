"""What every finder has in common."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from opnb.core.frame import Frame
from opnb.core.geometry import BoxLike
from opnb.core.match import Match

if TYPE_CHECKING:
    import pandas as pd


class Matches(list[Match]):
    """A list of matches, the best first."""

    def to_pandas(self) -> "pd.DataFrame":
        """One row per match. `x` and `y` are its center."""
        import pandas as pd

        rows = [(m.label, m.center.x, m.center.y, m.box, m.score, m.text) for m in self]
        return pd.DataFrame(rows, columns=["label", "x", "y", "box", "score", "text"])


class Finder(ABC):
    """Looks for one kind of thing in a frame. Its result depends on that frame alone."""

    label: str = ""
    """What its matches are called. A Map sets this to the finder's key."""

    @abstractmethod
    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per object, best first, in the frame's pixels. `region` narrows the search."""

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """The few best candidates that were not good enough. `text` on each says why, where that is known."""
        return Matches()
