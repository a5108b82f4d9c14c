"""Everything that a map finds in one frame."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.vision.finder import Matches
from opnb.vision.map.report import MapReport
from opnb.vision.map.view import MapView
from opnb.vision.overlay import draw_matches
from opnb.vision.region import NotPlaced
from opnb.vision.sprite import Sprite, search_together

if TYPE_CHECKING:
    import pandas as pd


class Detections(MapReport):
    """The matches of a map's finders, and in `regions` the boxes of its regions, grids and search areas."""

    _title = "Detections"

    def __init__(self, view: MapView) -> None:
        self.frame = view.frame
        self.regions: dict[str, Box] = {}
        self._found: dict[str, Matches] = {}
        self._skipped: list[str] = []
        search_together(_sprite_searches(view))
        for label, entry in view.content.entries.items():
            if entry.role == "unknown":
                self._skipped.append(f"{label}: {entry.title}")
            elif not entry.is_place:
                self._found[label] = view.find(label)
            with suppress(NotPlaced):
                if box := view.area(label):
                    self.regions[label] = box

    @property
    def matches(self) -> Matches:
        return Matches(self)

    @property
    def counts(self) -> dict[str, int]:
        return {label: len(found) for label, found in self._found.items()}

    @cached_property
    def picture(self) -> Frame:
        return draw_matches(self.frame, self, regions=self.regions)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per match. `x` and `y` are its center."""
        return self.matches.to_pandas()

    def __iter__(self) -> Iterator[Match]:
        return (match for found in self._found.values() for match in found)

    def __len__(self) -> int:
        return sum(self.counts.values())

    def _summary(self) -> str:
        counts = (f"{label} ×{count}" for label, count in self.counts.items())
        return ", ".join([*counts, *self._skipped]) or "no finders"


def _sprite_searches(view: MapView) -> Iterator[tuple[Sprite, Frame, Box]]:
    for label, entry in view.content.entries.items():
        if not entry.is_place and isinstance(sprite := entry.finder, Sprite):
            with suppress(NotPlaced):
                yield sprite, view.frame_for(entry), view.searched(label, None)
