"""What a map holds, as plain values. A change makes a new Content, so readers never need a lock."""

import copy
import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from opnb.core.errors import BadArgument, NotInstalled, UnknownLabel, suggest
from opnb.core.frame import Frame, encode_png
from opnb.core.geometry import Box, BoxLike
from opnb.core.text import composed, data_url
from opnb.vision.finder import Finder, Matches, Role, finder_class
from opnb.vision.grid import Grid
from opnb.vision.map.repairs import RepairRecord
from opnb.vision.map.scenes import SceneRecord
from opnb.vision.map.screen import Fit, ScreenGeometry, Shift, Size, window_size
from opnb.vision.region import Region
from opnb.vision.text.text import Text

FinderOrRegion: TypeAlias = Finder | Region
Expected: TypeAlias = int | str | list[tuple[int, int]]
"""What a pinned frame must show of one label: a count, a text, or a point on each match."""

MAX_ANCHOR_DEPTH = 32
_THUMBNAIL_SIDE = 96

next_sync = itertools.count().__next__


class UnknownFinder(Finder):
    """Holds the data of a saved finder until its class is imported."""

    role = "unknown"

    def __init__(self, kind: str, data: Any) -> None:
        vars(self).update(kind=kind)
        self._data = data

    def load(self) -> Finder:
        if (cls := finder_class(self.kind)) is None:
            raise NotInstalled(
                f"{self.label!r} is a finder of the kind {self.kind!r}, and no class of that kind has been "
                "imported. Import the module, or run the cell, that defines it."
            )
        try:
            finder = cls.from_data(copy.deepcopy(self._data))
        except Exception as error:
            raise BadArgument(f"data is refused by {cls.__name__}.from_data: {error!r}") from error
        if not isinstance(finder, Finder):
            raise BadArgument(f"{cls.__name__}.from_data must return a finder, not {finder!r}.")
        return finder

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        return self.load().find(frame, region)

    def to_data(self) -> Any:
        return self._data

    def __repr__(self) -> str:
        return f"<Finder {self.label!r} of the unknown kind {self.kind!r}>"


@dataclass(frozen=True)
class Entry:
    """A finder or region. `screen` is where it was measured, if that is not the map's own.

    `area` is a Region's or Grid's place, or where a finder looks. A label there stands for that entry's box.
    """

    value: FinderOrRegion
    area: Region | str | None = None
    screen: ScreenGeometry | None = None
    landmark: Shift | None = None
    """Where on the map's plane a sprite was cut, which helps `fit` in a map that keeps no frames."""

    @property
    def role(self) -> Role:
        return self.value.role

    @property
    def is_place(self) -> bool:
        """Whether it is a Region or a Grid, which lie where they were put, whatever the frame shows."""
        return self.role in ("box", "cells")

    @property
    def title(self) -> str:
        """What a list of entries calls its kind."""
        return f"{self.value.kind} (not imported)" if self.role == "unknown" else type(self.value).__name__

    @cached_property
    def thumbnail(self) -> str | None:
        """The finder's picture as a data URL."""
        if self.role == "box" or (pixels := self.finder.thumbnail()) is None:
            return None
        step = -(-max(pixels.shape[:2]) // _THUMBNAIL_SIDE)
        return data_url(encode_png(pixels[::step, ::step]))

    @property
    def depends_on(self) -> str | None:
        """The label of the entry that this one needs in order to be placed."""
        return self.area.anchor if isinstance(self.area, Region) else self.area

    @property
    def text(self) -> Text:
        """What reads the words at this entry. A Text entry has its own colours and font."""
        return text if not self.is_place and isinstance(text := self.finder, Text) else Text()

    @cached_property
    def finder(self) -> Finder:
        """The finder without its own region, which the map applies after carrying it to the frame."""
        assert isinstance(self.value, Finder)
        return self.value if own_box(self.value) is None else with_own_box(self.value, None)

    def placed(self, area: Region | str | None, screen: ScreenGeometry | None) -> "Entry":
        """This entry in another area. Its finder, grid or region shows the new box too."""
        value = self.value
        if isinstance(value, Region):
            if not isinstance(area, Region):
                raise BadArgument("A Region has a box of its own. To make it follow an entry, use anchor=.")
            value = area
        elif isinstance(area, Region):
            value = value if own_box(value) == area.box else with_own_box(value, area.box)
        elif not self.is_place and own_box(value) is not None:
            value = with_own_box(value, None)
        return replace(self, value=value, area=area, screen=screen)


@dataclass(frozen=True)
class KeptFrame:
    """A saved frame. It is decoded when first used, so a map with many frames opens quickly."""

    encoded: bytes = field(repr=False)
    screen: ScreenGeometry
    expect: dict[str, Expected] = field(default_factory=dict)
    scene: str | None = None
    """The scene that it was pinned as. It is "" on a frame that was pinned with nothing to expect."""

    @property
    def is_pinned(self) -> bool:
        return bool(self.expect) or self.scene is not None

    @classmethod
    def of(cls, frame: Frame, screen: ScreenGeometry) -> "KeptFrame":
        frame = frame.masked()
        kept = cls(frame.to_png(), screen)
        vars(kept)["frame"] = frame
        return kept

    @cached_property
    def frame(self) -> Frame:
        return Frame.open(self.encoded, self.screen.scale)

    def changed(self, **fields: Any) -> "KeptFrame":
        """Unlike `replace`, this keeps the decoded frame."""
        kept = copy.copy(self)
        vars(kept).update(vars(self), **fields)
        return kept

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptFrame, (self.encoded, self.screen, self.expect, self.scene)


@dataclass(frozen=True)
class Content:
    """`screen` is None until the map has been given a frame or a sprite."""

    screen: ScreenGeometry | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    frames: dict[str, KeptFrame] = field(default_factory=dict)
    fits: dict[Size, Fit] = field(default_factory=dict)
    scenes: dict[str, SceneRecord] = field(default_factory=dict)
    repairs: dict[str, RepairRecord] = field(default_factory=dict)
    synced: int = field(default_factory=next_sync, compare=False)
    """When it last took in a file's content, in `next_sync` order. An undo keeps whatever came in later."""

    def entry(self, label: object) -> Entry:
        if not isinstance(label, str) or composed(label) not in self.entries:
            raise self.unknown(label)
        return self.entries[composed(label)]

    def unknown(self, label: object) -> UnknownLabel:
        return UnknownLabel(f"The map has no entry {label!r}. {suggest(label, self.entries)}")

    def screen_of(self, frame: Frame) -> ScreenGeometry:
        return self.screen_for(frame.size, frame.scale)

    def screen_for(self, pixels: Size, scale: float) -> ScreenGeometry:
        size = window_size(pixels, scale)
        fit = self.fits.get(size) or Fit()
        return ScreenGeometry(size, scale, fit.zoom, fit.offset)

    def measured_on(self, entry: Entry) -> ScreenGeometry:
        own = self.screen or ScreenGeometry()
        screen = entry.screen or own
        return screen if screen.size else replace(screen, size=own.size)

    def with_entry(self, label: str, entry: Entry) -> "Content":
        return replace(self, entries={**self.entries, label: entry})

    def with_finder(self, label: str, finder: Finder) -> "Content":
        """With another finder under a label, which looks where the old one did."""
        entry = replace(self.entries.get(label) or Entry(finder), value=labelled(finder, label))
        return self.with_entry(label, entry.placed(entry.area, entry.screen))

    def with_repair(self, id: str, record: RepairRecord) -> "Content":
        return replace(self, repairs={**self.repairs, id: record})

    def with_frame(self, name: str, kept: KeptFrame) -> "Content":
        return replace(self, frames={**self.frames, name: kept})

    def with_scenes(self, changes: Mapping[str, SceneRecord | None], renames: Mapping[str, str]) -> "Content":
        """A scene that is None goes. One that is renamed keeps its place, and its pinned frames."""
        merged = {renames.get(name, name): scene for name, scene in self.scenes.items()} | dict(changes)
        frames = dict(self.frames)
        for name, kept in frames.items():
            if kept.scene and changes.get(kept.scene, kept) is None:
                frames[name] = kept.changed(scene=renames.get(kept.scene, None if kept.expect else ""))
        scenes = {name: scene for name, scene in merged.items() if scene is not None}
        return replace(self, scenes=scenes, frames=frames)

    def with_imported_kinds(self) -> "Content":
        """With each unknown finder loaded, if it can be by now. One that cannot says why when it is used."""
        content = self
        for label, entry in self.entries.items():
            if isinstance(entry.value, UnknownFinder):
                with suppress(NotInstalled, BadArgument):
                    loaded = replace(entry, value=labelled(entry.value.load(), label))
                    content = content.with_entry(label, loaded.placed(entry.area, entry.screen))
        return content

    def anchor_problem(self, label: str) -> str | None:
        """Why the chain of anchors from `label` can never be followed, if that is so."""
        chain = [label]
        while (entry := self.entries.get(chain[-1])) and entry.depends_on:
            if entry.depends_on in chain:
                return (
                    f"The anchors go round in a circle: {' -> '.join([*chain, entry.depends_on])}. Free one."
                )
            if len(chain) > MAX_ANCHOR_DEPTH:
                return f"{label!r} is at the end of more than {MAX_ANCHOR_DEPTH} anchors. Shorten the chain."
            chain.append(entry.depends_on)
        return None

    def dangling(self) -> str | None:
        """A label that an anchor or a pinned frame needs, but that has no entry."""
        needed = [entry.depends_on for entry in self.entries.values() if entry.depends_on]
        needed += [label for kept in self.frames.values() for label in kept.expect]
        return next((label for label in needed if label not in self.entries), None)

    def rebased(self, screen: ScreenGeometry | None) -> "Content":
        """With another screen as the map's own, and every entry still where it was."""
        if self.screen is None or self.screen == screen:
            return replace(self, screen=screen)
        entries = {
            label: replace(entry, screen=self.measured_on(entry)) if entry.area else entry
            for label, entry in self.entries.items()
        }
        return replace(self, screen=screen, entries=entries)

    def relabelled(self, old: str, new: str | None) -> "Content":
        """With `old` renamed everywhere that it is mentioned, or dropped if `new` is None."""
        entries = _rekeyed(self.entries, old, new)
        for label, entry in entries.items():
            if label == new:
                entries[label] = entry = replace(entry, value=labelled(entry.value, label))
            if entry.depends_on == old:
                area = entry.area
                area = Region(area.box, anchor=new, at=area.at) if isinstance(area, Region) else new
                entries[label] = entry.placed(area, entry.screen)
        frames = {
            name: kept.changed(expect=_rekeyed(kept.expect, old, new)) for name, kept in self.frames.items()
        }
        repairs = {id: record.relabelled(old, new) for id, record in self.repairs.items()}
        return replace(self.without_shift(old, new), entries=entries, frames=frames, repairs=repairs)

    def without_shift(self, label: str, renamed_to: str | None = None) -> "Content":
        """Without the separate shift that fits hold for `label`, or with that shift under a new label."""
        fits = {
            size: replace(fit, moved=_rekeyed(fit.moved, label, renamed_to))
            for size, fit in self.fits.items()
        }
        return replace(self, fits=fits)


def checked_label(label: object) -> str:
    if (
        not isinstance(label, str)
        or not label.isprintable()
        or not 0 < len(label.strip()) == len(label) <= 100
    ):
        raise BadArgument(
            f"A label is 1 to 100 printable characters, with no space at either end, not {label!r}."
        )
    return composed(label)


def own_box(value: FinderOrRegion) -> Box | None:
    box = value.box if isinstance(value, Region | Grid) else getattr(value, "region", None)
    return None if box is None else Box.of(box)


def with_own_box(finder: Finder, box: Box | None) -> Finder:
    if isinstance(finder, Grid):
        return finder.with_box(box or finder.box)
    finder = copy.copy(finder)
    vars(finder)["region"] = box
    return finder


def labelled(value: FinderOrRegion, label: str) -> FinderOrRegion:
    """A finder that already answers to another label is copied, so one finder can serve two."""
    if isinstance(value, Finder) and value.label != label:
        value = copy.copy(value) if value.label else value
        vars(value)["label"] = label
    return value


def _rekeyed(values: dict[str, Any], old: str, new: str | None) -> dict[str, Any]:
    renamed = ((new if key == old else key, value) for key, value in values.items())
    return {key: value for key, value in renamed if key is not None}
