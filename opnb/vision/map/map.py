"""The Map: what things on a screen are called, and how to find them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from opnb.core import scene_hooks
from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import PathLike, as_path
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.signal import Signal
from opnb.core.text import composed
from opnb.vision.finder import Finder, Matches
from opnb.vision.grid.grid import CellKey, Grid
from opnb.vision.map import folders
from opnb.vision.map.check import CheckReport, check, expectations
from opnb.vision.map.content import (
    Content,
    Entry,
    FinderOrRegion,
    UnknownFinder,
    checked_label,
    labelled,
    own_box,
)
from opnb.vision.map.detections import Detections
from opnb.vision.map.file.encode import checksum
from opnb.vision.map.fitting.fit import fit
from opnb.vision.map.fitting.report import FitReport
from opnb.vision.map.reader import Reader
from opnb.vision.map.scenes import SceneRecord, SceneThumbnail
from opnb.vision.map.state import KeptFrames, MapState
from opnb.vision.map.store import Store
from opnb.vision.map.view import Where, lookup
from opnb.vision.region import EDGES, Region

if TYPE_CHECKING:
    import pandas as pd


class Map(MutableMapping[str, Any]):
    """Label → finder or region, like a dict. `Map(name)` opens the saved map of that name or starts one,
    and saves each change at once. `Map()` stays in memory.

    A box is given in the pixels of the screen that the map last saw. The map's own methods carry it to
    any other scale, and after `fit` to a moved, resized or zoomed window.

    >>> game = Map("my-grove")
    >>> game["tree"] = Sprite.cut(frame, (412, 230, 32, 40))
    >>> game.see(frame)
    """

    def __init__(self, name: PathLike | None = None) -> None:
        self._source: Path | None = None
        self._named = name is not None and folders.is_name(name)
        self._state = MapState(Content(), None)
        if name is not None:
            self._source, folder = folders.locate(name)
            self._state.store = Store(folder, shared=True)
            self.reload()
            # What it opens with is no change by others, so a snapshot from before still restores whole.
            self._state.store.by_others.clear()

    @classmethod
    def load(cls, name_or_path: PathLike) -> Self:
        """Open a map that must exist: by name, by its folder, or from a map file of opnb or Operator."""
        loaded = cls(name_or_path)
        if loaded._source is None:
            raise folders.missing(name_or_path)
        return loaded

    def save(self, folder: PathLike | None = None) -> Path:
        """Write the map to its own folder, or a copy of it to `folder`, which must not hold another map."""
        return self._state.save(None if folder is None else as_path(folder).absolute())

    def copy(self) -> Self:
        """The same entries and frames in memory, where changes reach neither this map nor its folder."""
        copied = type(self)()
        copied._state.content = self.snapshot()
        return copied

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def reload(self) -> None:
        """Take what the file holds now, dropping any change that could not be saved."""
        state = self._state
        with state.lock:
            if store := state.store:
                own = folders.map_file(store.folder)
                saved_since = own.exists() and (store.written or self._named or not self._source)
                if source := own if saved_since else self._source:
                    state.content = store.load(source, shared=source == own)
        self.changed.emit(None)

    def refresh(self) -> None:
        """Take in what others have saved. Unlike `reload`, this keeps a change that could not be saved."""
        state = self._state
        with state.lock:
            if state.store and not state.store.shared and not state.edited:
                # A packaged map, of which another notebook may have saved a copy by now.
                if folders.map_file(state.store.folder).exists():
                    self.reload()
                return
            before = state.content
            state.content = state.store.refresh(before) if state.store else before
        if state.content is not before:
            self.changed.emit(None)

    @property
    def folder(self) -> Path | None:
        """Where saves go."""
        return self._state.store.folder if self._state.store else None

    @property
    def source(self) -> str | Path | None:
        """The name or path with which `load` opens it again."""
        if self.folder is None or folders.map_file(self.folder).exists():
            return self.folder
        return self.name if self._named else self._source or self.folder

    @property
    def name(self) -> str | None:
        return self.folder.name if self.folder else None

    @property
    def frames(self) -> KeptFrames:
        return KeptFrames(self._state)

    @property
    def changed(self) -> Signal[str | None]:
        """Emits the label of a changed entry, or None after any other change."""
        return self._state.changed

    # Changing

    def set(
        self, label: str, thing: FinderOrRegion | BoxLike, *, frame: Frame | None = None, region: Where = None
    ) -> None:
        """`map[label] = thing`, with the frame that it was measured on, or a region to keep it in.

        That region may be an anchored Region, or the label of another entry.
        """
        label, state = checked_label(label), self._state
        if isinstance(thing, Sequence) and not isinstance(thing, str | Region):
            thing = Region(thing)
        if not isinstance(thing, Finder | Region):
            raise BadArgument(f"A map holds finders and regions, not {type(thing).__name__}.")
        where = region if region is not None else thing if isinstance(thing, Region) else own_box(thing)
        area = where if where is None or isinstance(where, Region | str) else Region(where)
        with state.lock:
            entry = state.entry_for(label, thing, area, frame)
            self._put(label, replace(entry, value=labelled(entry.value, label)))

    def anchor(self, label: str, to: str | None, frame: Frame) -> None:
        """Make an entry's box in `frame` follow another entry, or an edge such as "bottom-left"."""
        with self._state.lock:
            view, entry = self._state.view(frame), self.snapshot().entry(label)
            if (box := view.area(composed(label))) is None:
                raise BadArgument(f"{label!r} is sought in the whole frame, so it has no box to anchor.")
            if to in self:
                area = Region(box, anchor=to, at=view.box(str(to))[:2])
            elif to is None or to in EDGES:
                area = Region(box, edge=to)
            else:
                raise BadArgument(f"{to!r} is neither an entry nor an edge. {suggest(to, [*self, *EDGES])}")
            self._put(composed(label), entry.placed(*view.remeasured(entry, area)))

    def rename(self, old: str, new: str) -> None:
        """Anchors, scenes, pinned frames and the entry's comments all follow."""
        with self._state.lock:
            self.snapshot().entry(old)
            if (new := checked_label(new)) != composed(old):
                if new in self:
                    raise BadArgument(f"The map already has {new!r}. Delete it first, or pick another name.")
                content = self._state.content.relabelled(composed(old), new)
                scenes = content.scenes and scene_hooks.rules().relabelled(content.scenes, composed(old), new)
                self._state.commit(replace(content, scenes=scenes))

    def change_scenes(self, changes: Mapping[str, SceneRecord | None], renames: Mapping[str, str]) -> None:
        """How `bot.scenes` saves. Use that."""
        with self._state.lock:
            thumbnails = self.scene_thumbnails
            for name in [name for name, scene in changes.items() if scene is None and name in thumbnails]:
                thumbnail = thumbnails.pop(name)
                if name in renames:
                    thumbnails[renames[name]] = thumbnail
            self._state.commit(self.snapshot().with_scenes(changes, renames))

    def change(self, changed: Callable[[Content], Content]) -> None:
        """How a repair is saved, accepted and undone. Use `bot.repairs`."""
        with self._state.lock:
            self._state.commit(changed(self.snapshot()))

    @property
    def scene_thumbnails(self) -> dict[str, SceneThumbnail]:
        """A picture of each scene that has been seen. They are not saved."""
        return self._state.scene_thumbnails

    def snapshot(self) -> Content:
        """The whole map as it is now, for `restore`. It costs nothing."""
        return self._state.content

    def restore(self, snapshot: Content) -> None:
        """Undo the changes made since `snapshot`. What another notebook or an editor saved since stays."""
        if not isinstance(snapshot, Content):
            raise BadArgument(f"restore takes what snapshot() returned, not {snapshot!r}.")
        state = self._state
        with state.lock:
            with suppress(BadFile):
                self.refresh()
            content = snapshot if snapshot.screen else snapshot.rebased(state.content.screen)
            if state.store:
                content = state.store.with_changes_of_others(content, state.content.screen)
            state.commit(replace(content, synced=state.content.synced))

    def checksum(self, *labels: str) -> str:
        """A short text that changes whenever one of these entries is made, changed or removed."""
        return checksum({label: self.snapshot().entries.get(label) for label in map(composed, labels)})

    # Finding

    def find(self, label: str, frame: Frame, region: Where = None) -> Matches:
        """The entry's matches, best first. A region or a grid's cell gives one, and a grid one per cell."""
        return self._state.view(frame).find(label, region)

    def near_misses(self, label: str, frame: Frame, region: Where = None) -> Matches:
        return self._state.view(frame).find(label, region, misses=True)

    def find_all(self, frame: Frame, labels: Iterable[str] | None = None) -> dict[str, Matches]:
        view = self._state.view(frame)
        return {label: view.find(label) for label in (view.content.entries if labels is None else labels)}

    def see(self, frame: Frame) -> Detections:
        """The frame with every match drawn on it, and a table with one row per match."""
        return Detections(self._state.view(frame))

    def box(self, label: str, frame: Frame) -> Box:
        """Where a region, grid, cell or text area lies in `frame`, or else the entry's best match."""
        return self._state.view(frame).box(label)

    def area(self, label: str, frame: Frame) -> Box | None:
        """The entry's own box in `frame`. For a finder that is where it looks, and None is everywhere."""
        self.snapshot().entry(label)
        return self._state.view(frame).area(composed(label))

    def grid(self, label: str, frame: Frame) -> Grid:
        """The grid as it lies in `frame`."""
        return self._state.view(frame).grid(label)

    def cell(self, label: str, name: CellKey, frame: Frame) -> Box:
        return self.grid(label, frame).cell(name)

    def text(self, label: str) -> Reader:
        """A reader of the text at an entry. A Text entry lends it its colours and font."""
        entry = self._state.content.entries[lookup(self._state.content, label)[0]]
        return Reader(self._state.view, label, entry.text)

    def table(self, label: str, frame: Frame) -> "pd.DataFrame":
        """What a Table entry reads, wherever it lies in `frame`."""
        table, seen, box = self._state.view(frame).table(label)
        return table.read(seen, box)

    def require(self, labels: Iterable[str]) -> None:
        """Raise `UnknownLabel`, with the nearest name, unless the map knows every label.

        An entry whose class has not been imported raises `NotInstalled`.
        """
        for label in [labels] if isinstance(labels, str) else labels:
            if isinstance(finder := self[lookup(self._state.content, label)[0]], UnknownFinder):
                finder.load()

    # Fitting and checking

    def fit(self, frame: Frame) -> FitReport:
        """Recalibrate for a window that was moved, resized or zoomed. Other window sizes still work."""
        state = self._state
        with state.lock:
            earlier = state.first_seen
            state.observe(frame)
            content, report = fit(state.content, frame, earlier)
            if content != state.content:
                state.commit(content)
            state.observe(frame)
        return report

    def pin(
        self, frame: Frame | str, name: str | None = None, *, expect: dict[str, Any] | None = None
    ) -> str:
        """Keep a frame with what the map finds in it now, for `check`. Returns the frame's name.

        `expect` states it instead: for each label a count, a text, or a point on each match.
        """
        state = self._state
        with state.lock:
            if isinstance(frame, str):
                name = frame
            elif name is None:
                name = self.frames.add(frame)
            else:
                self.frames[name] = frame
            kept = self.frames.kept(name)
            pinned = kept.changed(expect=expectations(state.content, kept, expect))
            scene = scene_hooks.rules().scene_of(state.content, kept) if state.content.scenes else None
            pinned = pinned.changed(scene=scene or (None if pinned.expect else ""))
            state.commit(state.content.with_frame(composed(name), pinned))
        return name

    def unpin(self, name: str) -> None:
        """Stop checking a frame. It stays in `frames`."""
        with self._state.lock:
            unpinned = self.frames.kept(name).changed(expect={}, scene=None)
            self._state.commit(self.snapshot().with_frame(composed(name), unpinned))

    @property
    def pinned(self) -> list[str]:
        return [name for name, kept in self._state.content.frames.items() if kept.is_pinned]

    def check(self) -> CheckReport:
        """Replay the pinned frames. The report is true if each still shows what it did when pinned.

        It is false if two scenes claim one of them.
        """
        return check(self._state.content)

    # A dict

    def __getitem__(self, label: str) -> Any:
        return self.snapshot().entry(label).value

    def __setitem__(self, label: str, thing: FinderOrRegion | BoxLike) -> None:
        self.set(label, thing)

    def __delitem__(self, label: str) -> None:
        with self._state.lock:
            self.snapshot().entry(label)
            content, label = self._state.content, composed(label)
            if dependents := [other for other, entry in content.entries.items() if entry.depends_on == label]:
                raise BadArgument(
                    f"{dependents[0]!r} is anchored to {label!r}. Delete or re-anchor it first."
                )
            self._state.commit(content.relabelled(label, None), label)

    def clear(self) -> None:
        with self._state.lock:
            frames = {name: kept.changed(expect={}) for name, kept in self.snapshot().frames.items()}
            self._state.commit(replace(self.snapshot(), entries={}, frames=frames, fits={}, repairs={}))

    def __contains__(self, label: object) -> bool:
        return isinstance(label, str) and composed(label) in self._state.content.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.content.entries)

    def __len__(self) -> int:
        return len(self._state.content.entries)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per entry."""
        import pandas as pd

        entries = self._state.content.entries.items()
        rows = [(label, entry.title, entry.area) for label, entry in entries]
        return pd.DataFrame(rows, columns=["label", "kind", "region"])

    def _put(self, label: str, entry: Entry) -> None:
        if entry.depends_on and entry.depends_on != label:
            self.snapshot().entry(entry.depends_on)
        content = self._state.content
        old = content.entries.get(label)
        if old is None or (old.area, old.screen) != (entry.area, entry.screen):
            content = content.without_shift(label)
        content = content.with_entry(label, entry)
        anchored = (other for other, each in content.entries.items() if each.area and entry.depends_on)
        if problem := next(filter(None, map(content.anchor_problem, anchored)), None):
            raise BadArgument(problem)
        self._state.commit(content, label)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        labels = ", ".join(list(self)[:8]) + (", …" if len(self) > 8 else "")
        return f"<Map {self.name or 'unnamed'!r}: {labels or 'empty'}; frames={len(self.frames)}>"
