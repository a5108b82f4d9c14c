"""The maps in which a run looks up its labels."""

from collections.abc import Callable, Sequence

from opnb.core.errors import UnknownLabel, suggest
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.finder import Matches
from opnb.vision.map import Map
from opnb.vision.map.reader import Reader
from opnb.vision.region import NotPlaced
from opnb.vision.sprite import Sprite


class LabelResolver:
    """The Controller's map comes first, then the one that the macro names. Inline finders add to either."""

    def __init__(self, own: Callable[[], Map], named: Map | None = None, inline: Sequence[Map] = ()) -> None:
        self._own = own
        self._named = [] if named is None else [named]
        self._inline = list(inline)

    @property
    def version(self) -> object:
        """A new object whenever the Controller's map has changed."""
        return self._own().snapshot()

    def maps_with(self, label: str) -> list[Map]:
        saved = [self._own(), *self._named]
        first = next(([each] for each in saved if _knows(each, label)), [])
        if found := first + [each for each in self._inline if label in each]:
            return found
        if not self._named and not self._inline:
            saved[0].require(label)
        known = [name for each in saved + self._inline for name in each]
        raise UnknownLabel(f"The map has no entry {label!r}. {suggest(label, known)}")

    def find(self, label: str, frame: Frame, region: str | Box | None = None) -> Matches:
        return self._search(Map.find, label, frame, region)

    def near_misses(self, label: str, frame: Frame, region: str | Box | None = None) -> Matches:
        return self._search(Map.near_misses, label, frame, region)

    def box(self, region: str | Box | None, frame: Frame) -> Box | None:
        """The part of a region that is in view, or None while it has no place."""
        if region is None:
            return frame.box
        try:
            box = self.maps_with(region)[0].box(region, frame) if isinstance(region, str) else region
        except NotPlaced:
            return None
        return box.clip(frame.box)

    def cell(self, label: str, name: str | tuple[int, int], frame: Frame) -> Box | None:
        try:
            return self.maps_with(label)[0].cell(label, name, frame)
        except NotPlaced:
            return None

    def sprite(self, label: str) -> Sprite | None:
        entry = self.maps_with(label)[0].get(label)
        return entry if isinstance(entry, Sprite) else None

    def reader(self, label: str) -> Reader:
        return self.maps_with(label)[0].text(label)

    def text_areas(self) -> list[str]:
        """The labels of the entries that read all of an area."""
        maps = (self._own(), *self._named, *self._inline)
        entries = (entry for each in maps for entry in each.items())
        return list({label: 0 for label, thing in entries if thing.role == "contents"})

    def _search(
        self, search: Callable[..., Matches], label: str, frame: Frame, region: str | Box | None
    ) -> Matches:
        box = None if region is None else self.box(region, frame)
        if region is not None and box is None:
            return Matches()
        found = [search(each, label, frame, box) for each in self.maps_with(label)]
        if len(found) == 1:
            return found[0]
        return Matches(sorted((match for some in found for match in some), key=lambda match: -match.score))


def _knows(where: Map, label: str) -> bool:
    try:
        where.require(label)
    except UnknownLabel:
        return False
    return True
