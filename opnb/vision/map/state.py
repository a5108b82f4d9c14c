"""The changing side of a map: its current content, where it is saved, and which screen it is looking at."""

import threading
from collections import deque
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opnb.core.errors import BadArgument, BadFile, UnknownLabel, suggest
from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Box
from opnb.core.signal import Signal
from opnb.core.text import composed, numbered
from opnb.vision.finder import finder_classes
from opnb.vision.map.content import Content, Entry, FinderOrRegion, KeptFrame, checked_label, own_box
from opnb.vision.map.file.versions import NOTHING
from opnb.vision.map.scenes import SceneThumbnail
from opnb.vision.map.screen import ScreenGeometry, Size, on_plane
from opnb.vision.map.store import Store
from opnb.vision.map.view import MapView
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite

_REPLACED_ENTRIES_KEPT = 200


class MapState:
    """What a Map shares with its `frames` and readers. Changes are made under `lock`, with `commit`."""

    def __init__(self, content: Content, store: Store | None) -> None:
        self._content = content
        self._classes_seen = 0
        self.store = store
        self.lock = threading.RLock()
        self.changed: Signal[str | None] = Signal()
        self.first_seen: tuple[Frame, ScreenGeometry] | None = None
        """Something for `fit` to compare with, in a map that is being built and keeps no frames."""
        self.edited = False
        self.scene_thumbnails: dict[str, SceneThumbnail] = {}
        self._current: ScreenGeometry | None = None
        self._building = False
        self._copies: dict[Path, Store] = {}
        self._replaced: deque[Entry] = deque(maxlen=_REPLACED_ENTRIES_KEPT)

    @property
    def content(self) -> Content:
        if self._classes_seen != len(finder_classes):
            with self.lock:
                self._content, self._classes_seen = self._content.with_imported_kinds(), len(finder_classes)
        return self._content

    @content.setter
    def content(self, content: Content) -> None:
        self._content = content.with_imported_kinds()

    def view(self, frame: Frame) -> MapView:
        screen = self.observe(frame)
        return MapView(self.content, frame, screen)

    def observe(self, frame: Frame) -> ScreenGeometry:
        """The screen that `frame` shows. From now on, a box given without a frame is measured on it."""
        checked_frame(frame)
        content = self.content
        # A kept frame shows the window as it was then, whatever has been fitted since.
        screens = (kept.screen for kept in content.frames.values() if vars(kept).get("frame") is frame)
        screen = next(screens, None) or content.screen_of(frame)
        self._current = screen
        if self._building and self.first_seen is None:
            self.first_seen = frame, screen
        self._adopt(screen)
        return screen

    def name_of(self, frame: Frame) -> str | None:
        for name, kept in self.content.frames.items():
            if kept.screen.scale == frame.scale and kept.frame.same_pixels(frame.masked()):
                return name
        return None

    def entry_for(
        self, label: str, value: FinderOrRegion, area: Region | str | None, frame: Frame | None
    ) -> Entry:
        """`value` with the screen that it was measured on."""
        self._building = True
        fresh = Entry(value).placed(area, None)
        if frame is None and (known := self._known(fresh, label)):
            # A finder carries only a plain box, so its edge, anchor or label comes from the earlier entry.
            kept = area is None or (area == own_box(value) and not isinstance(value, Region))
            return replace(known, value=value).placed(known.area if kept else area, known.screen)
        screen = self.observe(frame) if frame is not None else self._likely_screen(value)
        if screen is None:
            return fresh
        self._adopt(screen)
        if isinstance(value, Sprite) and value.origin:
            fresh = replace(fresh, landmark=on_plane(value.origin[1], screen))
        own = self.content.screen
        if own and not isinstance(area, Region):
            screen = replace(own, size=screen.size, zoom=screen.zoom)
        return replace(fresh, screen=None if screen == own else screen)

    def commit(self, content: Content, label: str | None = None) -> None:
        """A change that cannot be saved is still made in memory, so that a capture is never lost."""
        with self.lock:
            if self.store:
                # A finder that no file can hold is refused before it gets into memory.
                self.store.base.encode(content)
            self._replaced.extend(
                e for key, e in self.content.entries.items() if content.entries.get(key) is not e
            )
            self.content, self.edited = content, True
            try:
                if self.store:
                    self.content = self.store.save(content)
            finally:
                self.changed.emit(label if self.content is content else None)

    def sync(self) -> None:
        """Save if it can, and take in what others have saved. The next save reports any problem."""
        with self.lock, suppress(BadFile):
            if self.store:
                self.content = self.store.save(self.content)

    def save(self, folder: Path | None) -> Path:
        with self.lock:
            if folder and not (self.store and folder.resolve() == self.store.folder.resolve()):
                base = self.store.base if self.store else NOTHING
                copy = self._copies.setdefault(folder.resolve(), Store(folder, base, shared=False))
                saved = copy.save(self.content)
                if self.store is None:
                    self.store, self.content = copy, saved
                return folder
            if self.store is None:
                raise BadArgument("This map has no name, so say where to save it: map.save('maps/my-game').")
            self.commit(self.content)
            return self.store.folder

    def _known(self, fresh: Entry, label: str) -> Entry | None:
        entries = self.content.entries
        earlier = (entries.get(label), *reversed(self._replaced), *entries.values())
        usable = (
            entry for entry in earlier if entry and (not entry.depends_on or entry.depends_on in entries)
        )
        return next((entry for entry in usable if _same_measure(entry, fresh, label)), None)

    def _adopt(self, screen: ScreenGeometry) -> None:
        """A map learns its own screen from the first frame that it is shown."""
        if self.content.screen and (self.content.screen.size or not screen.size):
            return
        with self.lock:
            own = self.content.screen or screen
            self.content = replace(self.content, screen=replace(own, size=own.size or screen.size))
            # Looking must not fail, nor write to a map that has only been read. The next save reports it.
            if self.store and self.store.written:
                self.sync()

    def _likely_screen(self, value: FinderOrRegion) -> ScreenGeometry | None:
        if isinstance(value, Sprite) and value.origin:
            self._current = self._cut_on(value, *value.origin)
        screen = self._current or self.content.screen
        # A sprite from a file may be of any scale, so it counts only where nothing better is known.
        telling = value.kind == "grid" or (value.kind in ("sprite", "color") and screen is None)
        scale = getattr(value, "scale", None) if telling else None
        if scale is None or (value.kind == "color" and scale == 1):
            return screen
        self._current = replace(screen or ScreenGeometry(), scale=scale)
        return self._current

    def _cut_on(self, sprite: Sprite, size: Size, box: Box) -> ScreenGeometry:
        """A line that is run again cuts from a kept frame, which may be older than the latest fit."""
        screen = self.content.screen_for(size, sprite.scale)
        for kept in self.content.frames.values():
            if kept.screen != screen and (kept.screen.size, kept.screen.scale) == (screen.size, screen.scale):
                source = kept.frame.pixels[box.slices]
                if np.array_equal(source, sprite.images[0][..., :3]):
                    return kept.screen
        return screen

    def __reduce__(self) -> tuple[Any, ...]:
        return MapState, (self.content, self.store)


class KeptFrames(MutableMapping[str, Frame]):
    """Name → Frame, like a dict. Each change is saved at once."""

    def __init__(self, state: MapState) -> None:
        self._state = state

    def add(self, frame: Frame, name: str = "frame") -> str:
        """Keep a frame under `name`, numbered if that is taken. One that is already kept keeps its name."""
        with self._state.lock:
            self._state.observe(frame)
            if known := self._state.name_of(frame):
                return known
            self._state.sync()
            free = next(name for name in map(checked_label, numbered(name)) if name not in self)
            self[free] = frame
            return free

    def __getitem__(self, name: str) -> Frame:
        return self.kept(name).frame

    def kept(self, name: str) -> KeptFrame:
        """The frame with its screen and expected matches."""
        if name not in self:
            raise UnknownLabel(f"The map has no frame {name!r}. {suggest(name, self)}")
        return self._state.content.frames[composed(name)]

    def __setitem__(self, name: str, frame: Frame) -> None:
        name = checked_label(name)
        with self._state.lock:
            screen = self._state.observe(frame)
            old = self.get(name)
            if not (old and old.same_pixels(frame.masked()) and old.scale == frame.scale):
                self._state.commit(self._state.content.with_frame(name, KeptFrame.of(frame, screen)))

    def __delitem__(self, name: str) -> None:
        with self._state.lock:
            gone, content = self.kept(name), self._state.content
            self._state.commit(
                replace(content, frames={n: k for n, k in content.frames.items() if k is not gone})
            )

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and composed(name) in self._state.content.frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.content.frames)

    def __len__(self) -> int:
        return len(self._state.content.frames)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"<Frames {', '.join(self) or 'none'}>"


def _same_measure(old: Entry, new: Entry, label: str) -> bool:
    """Whether `new` is `old` again, perhaps retuned, so that it belongs to the same screen."""
    if old.value is new.value:
        return True
    if getattr(old.value, "label", label) != label or type(old.value) is not type(new.value):
        return False
    if isinstance(new.area, Region):
        return isinstance(old.area, Region) and old.area.box == new.area.box
    if isinstance(old.value, Sprite) and isinstance(new.value, Sprite):
        same_art = np.array_equal(old.value.images[0][..., :3], new.value.images[0][..., :3])
        return same_art and not isinstance(old.area, Region)
    return getattr(new.value, "label", "") == label and not isinstance(old.area, Region)
