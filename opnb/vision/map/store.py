"""Saving a map without losing anything.

A save compares three versions: what was last loaded or saved, what is in memory, and what is on disk now.
Only items that changed in memory are written, and one that also changed on disk is refused. New images
get unused names and map.yaml is replaced last, so a crash at any point leaves the old map or the new one.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from opnb.core.errors import BadFile
from opnb.core.files import locked, read_bytes, remove_leftovers, write_atomically
from opnb.vision.map.assets import Asset, Files
from opnb.vision.map.content import Content
from opnb.vision.map.decode import decode
from opnb.vision.map.document import MAX_BYTES, Document, Place
from opnb.vision.map.encode import SECTIONS, encode
from opnb.vision.map.folders import MAP_FILE, spelled_on_disk
from opnb.vision.map.operator_map import decode_operator, is_operator_map
from opnb.vision.map.schema import FORMAT
from opnb.vision.map.splice import spliced

_BLANK = f"format: {FORMAT}\n".encode()


@dataclass(frozen=True)
class Version:
    """A map as it once stood on disk. `names` and `files` are those of `Files`, with relative paths."""

    data: bytes
    content: Content
    names: dict[bytes, str]
    files: dict[str, tuple[Path, bytes]]


NOTHING = Version(_BLANK, Content(), {}, {})


def read(path: Path) -> tuple[Content, Version]:
    """A map's content, and the version that a save builds on. An Operator map is never written back."""
    document = Document(path, read_bytes(path, limit=MAX_BYTES))
    files = Files(path.parent)
    if is_operator_map(document):
        return decode_operator(document, files), NOTHING
    content = decode(document, files)
    root = path.parent.resolve()
    kept = {name: (file.resolve().relative_to(root), data) for name, (file, data) in files.read.items()}
    return content, Version(document.data, content, files.names, kept)


class Store:
    """One folder. `base` is the version to build on, which may have been loaded from somewhere else."""

    def __init__(self, folder: Path, base: Version = NOTHING, *, shared: bool) -> None:
        self.folder = folder
        self.base = base
        self.shared = shared
        """Whether a map.yaml in the folder is this map's, so that another's changes to it can be merged."""
        self.written = False

    def save(self, content: Content) -> Content:
        """Write `content`. Returns it with whatever others have saved since."""
        path = self.folder / MAP_FILE
        with locked(self.folder):
            remove_leftovers(self.folder / "frames")
            exists = os.path.lexists(path)
            disk = self._on_disk(path) if exists else self.base
            if disk is not self.base:
                content = _merged(path, self.base.content, content, disk.content)
            draft = _Draft(self.folder, disk, content)
            for file, data in draft.new_files(exists=exists):
                write_atomically(file, data)
            if not exists or draft.version.data != disk.data:
                write_atomically(path, draft.version.data)
            for file in draft.unused_files() if exists else ():
                with suppress(OSError):
                    file.unlink()
        self.base, self.shared, self.written = draft.version, True, True
        return content

    def _on_disk(self, path: Path) -> Version:
        if self.shared:
            own = [(Path(MAP_FILE), self.base.data), *self.base.files.values()]
            if all(_holds(self.folder / file, data) for file, data in own):
                return self.base
            if (version := read(path)[1]) is not NOTHING:
                return version
        raise BadFile(path, "holds a map that this one did not load, so it was left alone. Save elsewhere.")


class _Draft:
    """The next version of a folder: the one on disk, edited to hold `content`."""

    def __init__(self, folder: Path, disk: Version, content: Content) -> None:
        self._folder, self._disk = folder, disk
        self._names, self._files = dict(disk.names), dict(disk.files)
        document = Document(folder / MAP_FILE, disk.data)
        values, renames = self._edited(document.plain, encode(disk.content), encode(content))
        data = disk.data if values == document.plain else spliced(document, values, renames)
        if len(data) > MAX_BYTES:
            raise BadFile(document.path, f"would pass the limit of {MAX_BYTES:,} bytes. Unpin some frames.")
        used = set(_strings(values))
        names = {digest: name for digest, name in self._names.items() if name in used}
        self.version = Version(data, content, names, {n: f for n, f in self._files.items() if n in used})

    def new_files(self, *, exists: bool) -> list[tuple[Path, bytes]]:
        """In a folder with no map yet, that is all of them."""
        new = []
        for name, (relative, data) in self.version.files.items():
            file = self._folder / relative
            if (exists and name in self._disk.files) or _holds(file, data):
                continue
            if os.path.lexists(file):
                raise BadFile(
                    file, "is in the way, and this map did not load it. Move it, or save elsewhere."
                )
            new.append((file, data))
        return new

    def unused_files(self) -> set[Path]:
        before, after = ({file for file, _ in v.files.values()} for v in (self._disk, self.version))
        return {self._folder / file for file in before - after}

    def _edited(
        self, written: dict[str, Any], old: dict[str, Any], new: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[Place, str]]:
        values = dict(written)
        renames: dict[Place, str] = {}
        if new["screen"] != old["screen"]:
            values["screen"] = new["screen"]
        for section in SECTIONS:
            before, after = old[section], new[section]
            if before == after:
                continue
            as_written = dict(written.get(section) or {})
            gone = [key for key in before if key not in after]
            values[section] = items = {}
            for key, item in after.items():
                source = key if key in before else next((was for was in gone if before[was] == item), key)
                if source != key:
                    gone.remove(source)
                    renames[section, source] = key
                items[key] = self._item(item, before.get(source), as_written.get(source))
            values[section] = items or None
        return values, renames

    def _item(self, new: Any, old: Any, written: Any) -> Any:
        """What did not change keeps the spelling that its author gave it."""
        if new == old:
            return written
        if not isinstance(written, dict):
            return self._named(new)
        spelled_defaults = {key: value for key, value in written.items() if key not in old and key not in new}
        return spelled_defaults | {
            key: written[key] if key in written and key in old and old[key] == value else self._named(value)
            for key, value in new.items()
        }

    def _named(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._named(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._named(item) for item in value]
        if not isinstance(value, Asset):
            return value
        if value.digest not in self._names:
            name = self._names[value.digest] = self._free_name(value.name)
            self._files[name] = Path(name), value.encode()
        return self._names[value.digest]

    def _free_name(self, wanted: str) -> str:
        taken = {file.as_posix().casefold() for file, _ in self._files.values()}
        stem, suffix = wanted.split(".", 1)
        for number in count(1):
            name = PurePosixPath(wanted if number == 1 else f"{stem}-{number}.{suffix}")
            file = spelled_on_disk(self._folder / name.parent, name.name)
            if str(name).casefold() not in taken and not os.path.lexists(file):
                break
        if not file.parent.resolve().is_relative_to(self._folder.resolve()):
            raise BadFile(file.parent, "leads out of the map's folder. Make it an ordinary folder.")
        return str(name)


def _merged(path: Path, base: Content, mine: Content, theirs: Content) -> Content:
    """`theirs`, with the changes that lead from `base` to `mine`."""
    screens = [side.screen for side in (theirs, mine) if side.screen and side.screen != base.screen]
    screen = next(iter(screens), mine.screen)
    # Each side's entries must keep the screen that they were measured on, whichever becomes the map's own.
    sides = [side.rebased(screen) for side in (base, mine, theirs)]
    encoded = [encode(side) for side in sides]
    merged: dict[str, Any] = {}
    for section in SECTIONS:
        was, ours, disk = (
            dict(zip(getattr(side, section), values[section].values(), strict=True))
            for side, values in zip(sides, encoded, strict=True)
        )
        items = merged[section] = {}
        for key in {**disk, **ours}:
            old, own, other = was.get(key), ours.get(key), disk.get(key)
            if own != old and other not in (old, own):
                raise BadFile(
                    path,
                    f"{key!r} was changed both here and in the file, so nothing was saved. "
                    "Call reload() to take the file's version, or save(folder) to keep yours elsewhere.",
                )
            source = getattr(sides[2] if own == old != other else sides[1], section)
            if key in source:
                items[key] = source[key]
    content = replace(mine, screen=screen, **merged)
    if dangling := content.dangling():
        raise BadFile(path, f"{dangling!r} was removed on one side and used on the other. Call reload().")
    return content


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _holds(file: Path, data: bytes) -> bool:
    try:
        return file.stat().st_size == len(data) and file.read_bytes() == data
    except OSError:
        return False
