"""A map laid over one frame: where each entry is, and what it finds there."""

from typing import cast
from weakref import WeakKeyDictionary

from opnb.core.errors import BadArgument, UnknownLabel
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match
from opnb.core.text import composed
from opnb.vision.detector import Detector
from opnb.vision.finder import Matches
from opnb.vision.grid import Grid
from opnb.vision.map.content import Content, Entry
from opnb.vision.map.screen import ScreenGeometry, box_between, carry
from opnb.vision.region import NotPlaced, Region
from opnb.vision.text.table.table import Table

Where = BoxLike | str | None
"""A box, the label of an entry, or the whole frame."""

# Finders share work between calls on one Frame object, so a frame's zoomed twin has to be one object too.
_zoomed: WeakKeyDictionary[Frame, dict[float, Frame]] = WeakKeyDictionary()


def lookup(content: Content, label: str) -> tuple[str, str | None]:
    """The entry that answers to `label`, and the cell's name if it is one of a grid's cells."""
    if isinstance(label, str):
        if (name := composed(label)) in content.entries:
            return name, None
        grids = [key for key, e in content.entries.items() if isinstance(e.value, Grid) and name in e.value]
        if len(grids) == 1:
            return grids[0], name
        if grids:
            raise UnknownLabel(
                f"{label!r} is a cell of several grids. Use map.cell({grids[0]!r}, {label!r}, frame)."
            )
    raise content.unknown(label)


class MapView:
    def __init__(self, content: Content, frame: Frame, screen: ScreenGeometry | None = None) -> None:
        self.content = content
        self.frame = frame
        self.screen = screen or content.screen_of(frame)
        fit = content.fits.get(self.screen.size or (0, 0))
        current = fit and (fit.zoom, fit.offset) == (self.screen.zoom, self.screen.offset)
        self._moved = fit.moved if fit and current else {}
        self._found: dict[str, Matches] = {}

    def find(self, label: str, region: Where = None, *, misses: bool = False) -> Matches:
        """Nothing is found while the entry's place is unknown or out of view."""
        key, cell = lookup(self.content, label)
        entry = self.content.entries[key]
        plain = region is None and not misses
        if plain and label in self._found:
            return self._found[label]
        try:
            found = self._search(key, entry, cell, region, misses=misses)
        except NotPlaced:
            found = Matches()
        found = Matches(match if match.label == label else match._replace(label=label) for match in found)
        if plain:
            self._found[label] = found
        return found

    def box(self, label: str) -> Box:
        """A region's, grid's, cell's or text area's box; for any other finder, that of its best match."""
        key, cell = lookup(self.content, label)
        if cell:
            return self.grid(key).cell(cell)
        if self.content.entries[key].role in ("box", "cells", "contents"):
            return self.area(key) or self.frame.box
        if found := self.find(key):
            return found[0].box
        raise NotPlaced(f"{label!r} is not visible in this frame. See map.near_misses({label!r}, frame).")

    def grid(self, label: str) -> Grid:
        grid = self.content.entries[lookup(self.content, label)[0]].value
        if not isinstance(grid, Grid):
            raise BadArgument(f"{label!r} is a {type(grid).__name__}, not a Grid, so it has no cells.")
        return grid.with_box(self.box(grid.label))

    def table(self, label: str) -> tuple[Table, Frame, Box | None]:
        """A table's entry, with the frame and the box to give its methods."""
        entry = self.content.entry(label)
        if not isinstance(entry.value, Table):
            raise BadArgument(
                f"{label!r} is a {entry.title}, not a Table. Store one: map[label] = Table(box)."
            )
        box = self.searched(composed(label), None) if entry.area else None
        return cast(Table, entry.finder), self.frame_for(entry), box

    def area(self, label: str) -> Box | None:
        """The entry's own box in this frame, if it has one."""
        entry = self.content.entries[label]
        area = entry.area
        if not isinstance(area, Region):
            return None if area is None else self.box(area)
        source = self.content.measured_on(entry)
        if area.anchor is None:
            return carry(area.box, source, self.screen, area.edge, self._moved.get(label, (0, 0)))
        return self._beside(area, self.box(area.anchor), source)

    def searched(self, label: str, region: Where) -> Box:
        """The part of the frame that is both in the entry's area and in `region`."""
        box: Box | None = self._region_box(region)
        if box and (area := self.area(label)):
            box = box.clip(area)
        if box is None:
            raise NotPlaced(
                f"{label!r} lies outside this frame or region. After a resize, call map.fit(frame)."
            )
        return box

    def frame_for(self, entry: Entry) -> Frame:
        """The frame, with a scale that tells the entry's finder how large its art is drawn now."""
        zoom = self.screen.zoom / self.content.measured_on(entry).zoom
        if zoom == 1:
            return self.frame
        twins = _zoomed.setdefault(self.frame, {})
        return twins.setdefault(zoom, Frame.adopt(self.frame.pixels, self.frame.scale * zoom))

    def remeasured(self, entry: Entry, area: Region) -> tuple[Region, ScreenGeometry]:
        """`area`, a box of this frame, for a screen at the zoom that the entry's finder was made at."""
        zoom = self.content.measured_on(entry).zoom
        if entry.is_place or zoom == self.screen.zoom:
            return area, self.screen
        # Trading zoom for scale keeps every pixel where it is.
        ratio = self.screen.zoom / zoom
        (width, height), (x, y) = self.screen.size or (1, 1), self.screen.offset
        size = round(width / ratio), round(height / ratio)
        return area, ScreenGeometry(size, self.screen.scale * ratio, zoom, (x / ratio, y / ratio))

    def _search(self, key: str, entry: Entry, cell: str | None, region: Where, *, misses: bool) -> Matches:
        if not entry.is_place:
            finder = entry.finder
            if isinstance(finder, Detector):
                finder = finder.among(other.value for other in self.content.entries.values())
            search = finder.near_misses if misses else finder.find
            box = self.searched(key, region)
            return search(self.frame_for(entry), None if box == self.frame.box else box)
        view = self._region_box(region)
        if misses or view is None:
            return Matches()
        if entry.role == "cells" and cell is None:
            return self.grid(key).find(self.frame, view)
        box = self.box(cell or key)
        seen = box.clip(view)
        return Matches([Match(key, box, seen.center, 1.0, cell)] if seen else [])

    def _region_box(self, region: Where) -> Box | None:
        return self.box(region).clip(self.frame.box) if isinstance(region, str) else self.frame.clip(region)

    def _beside(self, area: Region, anchor: Box, source: ScreenGeometry) -> Box:
        factor = self.screen.magnification / source.magnification
        box = area.box.shift(-area.at.x, -area.at.y)
        return box_between(
            [anchor.x + x * factor for x in (box.x, box.right)],
            [anchor.y + y * factor for y in (box.y, box.bottom)],
        )
