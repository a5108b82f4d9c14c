"""Saving a map without losing anything.

A save compares three versions: what was last loaded or saved, what is in memory, and what is on disk now.
Only items that changed in memory are written, and one that also changed on disk is refused. New images
get unused names and map.yaml is replaced last, so a crash at any point leaves the old map or the new one.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from opnb.core.errors import BadArgument, BadFile
from opnb.core.files import locked, remove_leftovers, write_atomically
from opnb.vision.map.content import Content, next_sync
from opnb.vision.map.file.encode import SECTIONS
from opnb.vision.map.file.versions import NOTHING, NextVersion, SavedMap, holds, read_map
from opnb.vision.map.folders import map_file
from opnb.vision.map.screen import ScreenGeometry


class Store:
    """One folder. `base` is the version to build on, which may have been loaded from somewhere else."""

    def __init__(self, folder: Path, base: SavedMap = NOTHING, *, shared: bool) -> None:
        self.folder = folder
        self.base = base
        self.shared = shared
        """Whether a map.yaml in the folder is this map's, so that another's changes to it can be merged."""
        self.written = False
        self.by_others: dict[tuple[str, Any], tuple[int, Any]] = {}
        """By section and key: when another's change to an item came in, and the item, or None if it went."""
        self._unused: dict[bytes, tuple[str, Path, bytes]] = {}
        """The files that entries stopped using but that stay on disk, so that an undo can use them again."""
        self._verified: dict[Path, tuple[object, ...]] = {}

    def load(self, path: Path, *, shared: bool) -> Content:
        """Read the map at `path`, and build on it from now on."""
        content, version = self._read(path)
        self._note_changes(version, content.synced, content.screen)
        self.base, self.shared = version, shared
        return content

    def refresh(self, content: Content) -> Content:
        """`content` with whatever others have saved since. Nothing is written."""
        path = map_file(self.folder)
        if self.shared and os.path.lexists(path) and (disk := self._on_disk(path)) is not self.base:
            content = _merged(path, self.base, content, disk)
            self._note_changes(disk, content.synced, content.screen)
            self.base = disk
        return content

    def save(self, content: Content) -> Content:
        """Write `content`. Returns it with whatever others have saved since."""
        with locked(self.folder):
            remove_leftovers(self.folder / "frames")
            path = map_file(self.folder)
            exists = os.path.lexists(path)
            disk = self._on_disk(path) if exists else self.base
            if disk is not self.base:
                content = _merged(path, self.base, content, disk)
            draft = NextVersion(path, disk, content, self._unused)
            version = draft.version
            for file, data in draft.new_files(exists=exists):
                write_atomically(file, data)
            if not exists or version.data != disk.data:
                write_atomically(path, version.data)
            draft.tidy(exists=exists)
        if disk is not self.base:
            self._note_changes(disk, content.synced, content.screen)
        self.base, self.shared, self.written = version, True, True
        return content

    def with_changes_of_others(self, snapshot: Content, screen: ScreenGeometry | None) -> Content:
        """`snapshot`, with what has come in from the file since it was taken. `screen` is the map's now."""
        later = {place: item for place, (synced, item) in self.by_others.items() if synced > snapshot.synced}
        if not later:
            return snapshot
        content = snapshot.rebased(screen)
        sections: dict[str, Any] = {section: dict(getattr(content, section)) for section in SECTIONS}
        for (section, key), item in later.items():
            sections[section][key] = item
            if item is None:
                del sections[section][key]
        content = replace(content, **sections)
        if label := content.dangling():
            raise BadArgument(
                f"Going back would leave the map without {label!r}, which is still needed after a change "
                "that was saved from elsewhere. Nothing was undone. Free what is anchored or pinned to it."
            )
        return content

    def _note_changes(self, disk: SavedMap, synced: int, screen: ScreenGeometry | None) -> None:
        theirs = disk.content.rebased(screen)
        was, now = _encoded(self.base, self.base.content, screen), _encoded(disk, disk.content, screen)
        for section, key in was.keys() | now.keys():
            if was.get((section, key)) != now.get((section, key)):
                self.by_others[section, key] = synced, getattr(theirs, section).get(key)

    def _read(self, path: Path) -> tuple[Content, SavedMap]:
        try:
            return read_map(path)
        except BadFile:
            if path.parent != self.folder or not os.access(self.folder, os.W_OK):
                raise
        # Another's save may have replaced an image just after map.yaml was read.
        with locked(self.folder):
            return read_map(path)

    def _on_disk(self, path: Path) -> SavedMap:
        if self.shared:
            if holds(path, self.base.data) and all(self._intact(*each) for each in self.base.files.values()):
                return self.base
            if (version := self._read(path)[1]) is not NOTHING:
                return version
        raise BadFile(path, "holds a map that this one did not load, so it was left alone. Save elsewhere.")

    def _intact(self, file: Path, data: bytes) -> bool:
        """Whether a file still holds `data`. It is read again only if its status has changed."""
        try:
            status = os.stat(f"{self.folder}/{file}")  # noqa: PTH116 (it runs for every file on every save)
        except OSError:
            return False
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, data
        if self._verified.get(file) != stamp and not holds(self.folder / file, data):
            return False
        self._verified[file] = stamp
        return True


def _merged(path: Path, base: SavedMap, mine: Content, theirs: SavedMap) -> Content:
    """`theirs`, with the changes that lead from `base` to `mine`."""
    screens = [
        side.screen for side in (theirs.content, mine) if side.screen not in (None, base.content.screen)
    ]
    screen = next(iter(screens), mine.screen)
    was, ours = _encoded(base, base.content, screen), _encoded(base, mine, screen)
    disk = _encoded(theirs, theirs.content, screen)
    own_content, their_content = mine.rebased(screen), theirs.content.rebased(screen)
    merged: dict[str, Any] = {section: {} for section in SECTIONS}
    for section, key in {**disk, **ours}:
        old, own, other = (side.get((section, key)) for side in (was, ours, disk))
        if own != old and other not in (old, own):
            raise BadFile(
                path,
                f"{key!r} was changed both here and in the file, so nothing was saved. "
                "Call reload() to take the file's version, or save(folder) to keep yours elsewhere.",
            )
        source = getattr(their_content if own == old != other else own_content, section)
        if key in source:
            merged[section][key] = source[key]
    content = replace(mine, screen=screen, synced=next_sync(), **merged)
    if dangling := content.dangling():
        raise BadFile(path, f"{dangling!r} was removed on one side and used on the other. Call reload().")
    return content


def _encoded(
    version: SavedMap, content: Content, screen: ScreenGeometry | None
) -> dict[tuple[str, Any], Any]:
    """Each item by section and key, as it would be saved in a map whose own screen is `screen`."""
    values = version.encode(content.rebased(screen))
    return {
        (section, key): item
        for section in SECTIONS
        for key, item in zip(getattr(content, section), values[section].values(), strict=True)
    }
