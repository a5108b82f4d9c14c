"""The maps in which a run looks up its labels."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from opnb.core.errors import UnknownLabel, suggest
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.model.conditions import Label, TextCondition
from opnb.macro.model.inline_finders import InlineFinder
from opnb.macro.model.scenes import SceneGraph
from opnb.vision.finder import Matches
from opnb.vision.map import Map
from opnb.vision.map.reader import Reader
from opnb.vision.map.repairs import RepairRecord
from opnb.vision.map.scenes import SceneThumbnail
from opnb.vision.region import NotPlaced
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

_THUMBNAIL_SECONDS = 30


class LabelResolver:
    """The Controller's map comes first, then the one that the macro names. Inline finders add to either."""

    def __init__(self, own: Callable[[], Map], named: Map | None = None, inline: Sequence[Map] = ()) -> None:
        self._own = self._usual = own
        self._named = [] if named is None else [named]
        self._inline = list(inline)

    def try_out(self, map: Map | None) -> None:
        """Use `map` in place of the Controller's, until None is given."""
        self._own = self._usual if map is None else lambda: map

    @property
    def repairs(self) -> list[Mapping[str, RepairRecord]]:
        """Those of each saved map, with the Controller's last."""
        return [each.snapshot().repairs for each in (*self._named, self._own())]

    @property
    def version(self) -> object:
        """A new object whenever the Controller's map has changed."""
        return self._own().snapshot()

    @property
    def scenes(self) -> SceneGraph:
        return SceneGraph(self._map_of_scenes.snapshot().scenes)

    def saw_scene(self, name: str, frame: Frame, *, private: bool) -> None:
        thumbnails = self._map_of_scenes.scene_thumbnails
        if name not in thumbnails or time.monotonic() - thumbnails[name].made > _THUMBNAIL_SECONDS:
            thumbnails[name] = SceneThumbnail.of(frame, private=private)

    @property
    def _map_of_scenes(self) -> Map:
        return next((each for each in (self._own(), *self._named) if each.snapshot().scenes), self._own())

    def maps_with(self, label: str) -> list[Map]:
        saved = [self._own(), *self._named]
        first = next(([each] for each in saved if _knows(each, label)), [])
        if found := first + [each for each in self._inline if label in each]:
            return found
        if not self._named and not self._inline:
            saved[0].require(label)
        known = [name for each in saved + self._inline for name in each]
        raise UnknownLabel(f"The map has no entry {label!r}. {suggest(label, known)}")

    def find(self, label: Label, frame: Frame, region: str | Box | None = None) -> Matches:
        return self._search("find", label, frame, region)

    def near_misses(self, label: Label, frame: Frame, region: str | Box | None = None) -> Matches:
        return self._search("near_misses", label, frame, region)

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

    def sprite(self, label: Label) -> Sprite | None:
        entry = (
            self.maps_with(label)[0].get(label) if isinstance(label, str) else getattr(label, "finder", None)
        )
        return entry if isinstance(entry, Sprite) else None

    def phrase_finder(self, label: Label) -> Text | None:
        """The Text that ranks a caption's matches. A label in the map is ranked by score alone."""
        if isinstance(label, TextCondition):
            return phrase_finder(label.phrase, label.partial, label.exact)
        finder = getattr(label, "finder", None)
        return finder if isinstance(finder, Text) and finder.pattern else None

    def reader(self, area: str | Box | None, frame: Frame, characters: str | None = None) -> Reader | Text:
        """What reads an area. A Text entry lends its colours and font."""
        where = self.maps_with(area)[0] if isinstance(area, str) else None
        if where is not None and characters is None:
            return where.text(str(area))
        return Text(**self._text_options(area), region=self.box(area, frame), characters=characters)

    def _text_options(self, area: str | Box | None) -> dict[str, Any]:
        entry = self.maps_with(area)[0].get(area) if isinstance(area, str) else None
        names = ("colors", "font", "language", "min_confidence") if isinstance(entry, Text) else ()
        return {name: getattr(entry, name) for name in names}

    def text_areas(self) -> list[str]:
        """The labels of the entries that read all of an area."""
        maps = (self._own(), *self._named, *self._inline)
        entries = (entry for each in maps for entry in each.items())
        return list({label: 0 for label, thing in entries if thing.role == "contents"})

    def _search(
        self, method: Literal["find", "near_misses"], label: Label, frame: Frame, region: str | Box | None
    ) -> Matches:
        box = None if region is None else self.box(region, frame)
        if region is not None and box is None:
            return Matches()
        if isinstance(label, InlineFinder):
            return Matches(getattr(label.finder, method)(frame, box))
        if isinstance(label, TextCondition):
            return self._search_text(method, label, frame, box, label.region or region)
        found = [getattr(each, method)(label, frame, box) for each in self.maps_with(label)]
        if len(found) == 1:
            return found[0]
        return Matches(sorted((match for some in found for match in some), key=lambda match: -match.score))

    def _search_text(
        self, method: str, wanted: TextCondition, frame: Frame, box: Box | None, area: str | Box | None
    ) -> Matches:
        """With no area, the map's own colours and fonts are tried where plain reading finds nothing."""
        phrase = phrase_finder(wanted.phrase, wanted.partial, wanted.exact)
        for each in [area] if area else [None, *self.text_areas()]:
            if (own := self.box(each, frame)) and (inside := own.clip(box or own)):
                text = Text(exact=wanted.exact, characters=wanted.characters, **self._text_options(each))
                text = text.with_pattern(phrase.pattern, regex=phrase.regex)
                if found := getattr(text, method)(frame, inside):
                    return Matches(match._replace(label=wanted.phrase) for match in found)
        return Matches()


@lru_cache(256)
def phrase_finder(phrase: str, partial: bool, exact: bool) -> Text:
    return Text(re.compile(re.escape(phrase), re.IGNORECASE) if partial else phrase, exact=exact)


def _knows(where: Map, label: str) -> bool:
    try:
        where.require(label)
    except UnknownLabel:
        return False
    return True
