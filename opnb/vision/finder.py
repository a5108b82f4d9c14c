"""What every finder has in common."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Box, BoxLike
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


def searched_box(frame: Frame, own: Box | None, asked: BoxLike | None) -> Box | None:
    """Where a finder's own region and that of one call overlap, if they do."""
    return checked_frame(frame).clip(own).clip(frame.clip(asked))
