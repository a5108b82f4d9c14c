"""A map's folder as it was read, and the edits that turn it into the next version.

A file that an entry no longer uses is deleted only if `_WRITTEN_FILE` shows that opnb wrote those very bytes.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from opnb.core.errors import BadFile
from opnb.core.files import read_bytes, write_atomically
from opnb.core.text import numbered
from opnb.vision.map.content import Content
from opnb.vision.map.file.assets import Asset, Files
from opnb.vision.map.file.decode import decode
from opnb.vision.map.file.document import MAX_BYTES, Bare, Document, Place, decoded
from opnb.vision.map.file.encode import SECTIONS, encode
from opnb.vision.map.file.operator_map import decode_operator, is_operator_map
from opnb.vision.map.file.schema import FORMAT
from opnb.vision.map.file.splice import spliced
from opnb.vision.map.folders import spelled_on_disk

_WRITTEN_FILE = ".opnb-written"
"""Lists the files that opnb made in a map's folder, as `sha256sum` does."""


@dataclass(frozen=True)
class SavedMap:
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


NOTHING = SavedMap(f"format: {FORMAT}\n".encode(), {"format": Bare(FORMAT)}, Content(), encode(Content()))


def read_map(path: Path) -> tuple[Content, SavedMap]:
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
    return content, SavedMap(data, document.plain, content, encode(content), files.names, used, written)


class NextVersion:
    """The next version of a folder: the one on disk, edited to hold `content`."""

    def __init__(
        self, path: Path, disk: SavedMap, content: Content, unused: dict[bytes, tuple[str, Path, bytes]]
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
        self.version = SavedMap(data, plain, content, values, names, files, self._written)

    def new_files(self, *, exists: bool) -> list[tuple[Path, bytes]]:
        """In a folder with no map yet, that is all of them."""
        new = []
        for name, (relative, data) in self.version.files.items():
            if (exists and name in self._disk.files) or holds(file := self._folder / relative, data):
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
                if exists and holds(self._folder / file, data):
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
        # A default that the author spelled out stays, unless the entry is now of a kind with other keys.
        alike = old and next(iter(old)) == next(iter(new))
        spelled_defaults = {name: value for name, value in written.items() if alike and name not in old | new}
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
            if not name or not holds(self._folder / file, data):
                name, data = self._free_name(value.name_for(label)), value.encode()
                file, self._written[name] = Path(name), _sha256(data)
            self._names[value.digest], self._files[name] = name, (file, data)
        return self._names[value.digest]

    def _free_name(self, wanted: str) -> str:
        taken = {name.casefold() for name in self._files}
        stem, suffix = wanted.split(".", 1)
        for name in map(PurePosixPath, numbered(stem, suffix=f".{suffix}")):
            file = spelled_on_disk(self._folder / name.parent, name.name)
            if str(name).casefold() not in taken and not os.path.lexists(file):
                break
        if not file.parent.resolve().is_relative_to(self._folder.resolve()):
            raise BadFile(file.parent, "leads out of the map's folder. Make it an ordinary folder.")
        return str(name)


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


def holds(file: Path, data: bytes) -> bool:
    try:
        return file.stat().st_size == len(data) and file.read_bytes() == data
    except OSError:
        return False
