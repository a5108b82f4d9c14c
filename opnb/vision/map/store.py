"""Saving a map without losing anything.

A save compares three versions: what was last loaded or saved, what is in memory, and what is on disk now.
Only items that changed in memory are written, and one that also changed on disk is refused. New images
get unused names and map.yaml is replaced last, so a crash at any point leaves the old map or the new one.

A file that an entry no longer uses is deleted only if `_WRITTEN_FILE` shows that opnb wrote those very bytes.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from opnb.core.errors import BadArgument, BadFile
from opnb.core.files import locked, read_bytes, remove_leftovers, write_atomically
from opnb.vision.map.assets import Asset, Files
from opnb.vision.map.content import Content, next_sync
from opnb.vision.map.decode import decode
from opnb.vision.map.document import MAX_BYTES, Bare, Document, Place, decoded
from opnb.vision.map.encode import SECTIONS, encode
from opnb.vision.map.folders import map_file, spelled_on_disk
from opnb.vision.map.operator_map import decode_operator, is_operator_map
from opnb.vision.map.schema import FORMAT
from opnb.vision.map.screen import Screen
from opnb.vision.map.splice import spliced

_WRITTEN_FILE = ".opnb-written"
"""Lists the files that opnb made in a map's folder, as `sha256sum` does."""


@dataclass(frozen=True)
class Version:
    """A map as it once stood on disk."""

    data: bytes
    plain: dict[str, Any]
    """The values of map.yaml, spelled as its author spelled them."""
    content: Content
    values: dict[str, Any]
    """The content as `encode` gives it."""
    names: dict[bytes, str] = field(default_factory=dict)
    files: dict[str, tuple[Path, bytes]] = field(default_factory=dict)
    """These two are those of `Files`, with paths relative to the folder."""
    written: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that opnb made, by its path."""

    def encode(self, content: Content) -> dict[str, Any]:
        return encode(content, (self.content, self.values))


NOTHING = Version(f"format: {FORMAT}\n".encode(), {"format": Bare(FORMAT)}, Content(), encode(Content()))


def _read(path: Path) -> tuple[Content, Version]:
    """A map's content, and the version that a save builds on. An Operator map is never written back."""
    data = read_bytes(path, limit=MAX_BYTES)
    document, files = Document(path, decoded(data, path)), Files(path.parent)
    if is_operator_map(document):
        return decode_operator(document, files), NOTHING
    content, root = decode(document, files), path.parent.resolve()
    used = {name: (file.resolve().relative_to(root), held) for name, (file, held) in files.read.items()}
    written = {}
    with suppress(BadFile):
        listing = read_bytes(root / _WRITTEN_FILE, limit=100 * MAX_BYTES).decode(errors="replace")
        written = {name: digest for digest, name in re.findall(r"([0-9a-f]{64})  ([^\r\n]+)", listing)}
    return content, Version(data, document.plain, content, encode(content), files.names, used, written)


class Store:
    """One folder. `base` is the version to build on, which may have been loaded from somewhere else."""

    def __init__(self, folder: Path, base: Version = NOTHING, *, shared: bool) -> None:
        self.folder = folder
        self.base = base
        self.shared = shared
        """Whether a map.yaml in the folder is this map's, so that another's changes to it can be merged."""
        self.written = False
        self._by_others: dict[tuple[str, Any], tuple[int, Any]] = {}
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
            draft = _Draft(path, disk, content, self._unused)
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

    def with_changes_of_others(self, snapshot: Content, screen: Screen | None) -> Content:
        """`snapshot`, with what has come in from the file since it was taken. `screen` is the map's now."""
        later = {place: item for place, (synced, item) in self._by_others.items() if synced > snapshot.synced}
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

    def _note_changes(self, disk: Version, synced: int, screen: Screen | None) -> None:
        theirs = disk.content.rebased(screen)
        was, now = _encoded(self.base, self.base.content, screen), _encoded(disk, disk.content, screen)
        for section, key in was.keys() | now.keys():
            if was.get((section, key)) != now.get((section, key)):
                self._by_others[section, key] = synced, getattr(theirs, section).get(key)

    def _read(self, path: Path) -> tuple[Content, Version]:
        try:
            return _read(path)
        except BadFile:
            if path.parent != self.folder or not os.access(self.folder, os.W_OK):
                raise
        # Another's save may have replaced an image just after map.yaml was read.
        with locked(self.folder):
            return _read(path)

    def _on_disk(self, path: Path) -> Version:
        if self.shared:
            if _holds(path, self.base.data) and all(self._intact(*each) for each in self.base.files.values()):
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
        if self._verified.get(file) != stamp and not _holds(self.folder / file, data):
            return False
        self._verified[file] = stamp
        return True


class _Draft:
    """The next version of a folder: the one on disk, edited to hold `content`."""

    def __init__(
        self, path: Path, disk: Version, content: Content, unused: dict[bytes, tuple[str, Path, bytes]]
    ) -> None:
        self._folder, self._disk, self._unused = path.parent, disk, unused
        self._names, self._files, self._written = dict(disk.names), dict(disk.files), dict(disk.written)
        values = disk.encode(content)
        plain, renames = self._edited(disk.plain, disk.values, values)
        data = disk.data
        if plain != disk.plain:
            data, plain = spliced(data, disk.plain, plain, renames, path)
        if len(data) > MAX_BYTES:
            raise BadFile(path, f"would pass the limit of {MAX_BYTES:,} bytes. Unpin some frames.")
        used = set(_strings(plain))
        names = {digest: name for digest, name in self._names.items() if name in used}
        files = {name: file for name, file in self._files.items() if name in used}
        self.version = Version(data, plain, content, values, names, files, self._written)

    def new_files(self, *, exists: bool) -> list[tuple[Path, bytes]]:
        """In a folder with no map yet, that is all of them."""
        new = []
        for name, (relative, data) in self.version.files.items():
            if (exists and name in self._disk.files) or _holds(file := self._folder / relative, data):
                continue
            if os.path.lexists(file):
                raise BadFile(
                    file, "is in the way, and this map did not load it. Move it, or save elsewhere."
                )
            new.append((file, data))
        return new

    def tidy(self, *, exists: bool) -> None:
        """Once map.yaml is saved: delete the unused files that opnb made, and list those that remain."""
        disk, used = self._disk, self.version.files
        for name in disk.files.keys() - used.keys():
            file, data = disk.files[name]
            needed = _mentions(self.version.data, name) or any(file == other for other, _ in used.values())
            if not needed and self._written.get(file.as_posix()) == _sha256(data):
                del self._written[file.as_posix()]
                if exists and _holds(self._folder / file, data):
                    with suppress(OSError):
                        (self._folder / file).unlink()
            else:
                self._unused |= {key: (name, file, data) for key, its in disk.names.items() if its == name}
        # The map is saved by now. Without the list, its files are only kept for longer than need be.
        with suppress(BadFile, OSError):
            if self._written and (not exists or self._written != disk.written):
                listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(self._written.items()))
                write_atomically(self._folder / _WRITTEN_FILE, listing.encode())
            elif disk.written and not self._written:
                (self._folder / _WRITTEN_FILE).unlink()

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
                if before.get(key) is item:
                    items[key] = as_written[key]
                    continue
                source = key if key in before else next((was for was in gone if before[was] == item), key)
                if source != key:
                    gone.remove(source)
                    renames[section, source] = key
                items[key] = self._item(key, item, before.get(source), as_written.get(source))
            values[section] = items or None
        return values, renames

    def _item(self, key: str, new: Any, old: Any, written: Any) -> Any:
        """What did not change keeps the spelling that its author gave it."""
        if new == old:
            return written
        if not isinstance(written, dict):
            return self._named(new, key)
        spelled_defaults = {name: value for name, value in written.items() if name not in old | new}
        same = {name for name in written if name in old and name in new and old[name] == new[name]}
        return spelled_defaults | {
            name: written[name] if name in same else self._named(value, key) for name, value in new.items()
        }

    def _named(self, value: Any, label: str) -> Any:
        """`value` with a file's name in place of each Asset."""
        if isinstance(value, dict):
            return {key: self._named(item, label) for key, item in value.items()}
        if isinstance(value, list):
            return [self._named(item, label) for item in value]
        if not isinstance(value, Asset):
            return value
        if value.digest not in self._names:
            name, file, data = self._unused.get(value.digest, ("", Path(), b""))
            if not name or not _holds(self._folder / file, data):
                name, data = self._free_name(value.name_for(label)), value.encode()
                file, self._written[name] = Path(name), _sha256(data)
            self._names[value.digest], self._files[name] = name, (file, data)
        return self._names[value.digest]

    def _free_name(self, wanted: str) -> str:
        taken = {name.casefold() for name in self._files}
        stem, suffix = wanted.split(".", 1)
        for number in count(1):
            name = PurePosixPath(wanted if number == 1 else f"{stem}-{number}.{suffix}")
            file = spelled_on_disk(self._folder / name.parent, name.name)
            if str(name).casefold() not in taken and not os.path.lexists(file):
                break
        if not file.parent.resolve().is_relative_to(self._folder.resolve()):
            raise BadFile(file.parent, "leads out of the map's folder. Make it an ordinary folder.")
        return str(name)


def _merged(path: Path, base: Version, mine: Content, theirs: Version) -> Content:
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


def _encoded(version: Version, content: Content, screen: Screen | None) -> dict[tuple[str, Any], Any]:
    """Each item by section and key, as it would be saved in a map whose own screen is `screen`."""
    values = version.encode(content.rebased(screen))
    return {
        (section, key): item
        for section in SECTIONS
        for key, item in zip(getattr(content, section), values[section].values(), strict=True)
    }


def _strings(values: dict[str, Any]) -> list[str]:
    found, waiting = [], list(values.values())
    for value in waiting:
        if isinstance(value, str):
            found.append(value)
        elif value:
            waiting += value.values() if isinstance(value, dict) else value
    return found


def _mentions(data: bytes, name: str) -> bool:
    """Whether a file is named anywhere in map.yaml, such as in an entry that was commented out."""
    return re.search(rb"(?<![\w./-])" + re.escape(name.encode()), data) is not None


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _holds(file: Path, data: bytes) -> bool:
    try:
        return file.stat().st_size == len(data) and file.read_bytes() == data
    except OSError:
        return False
