"""The output folder: artifacts under safe names, none of which replaces a file of the user's."""

import hashlib
import io
import json
import zipfile
from pathlib import Path, PurePath
from typing import Any

import regex

from opnb.core.errors import BadFile
from opnb.core.files import WINDOWS_DEVICE, PathLike, as_path, write_atomically
from opnb.core.secrets import any_concealed, redact, redact_bytes
from opnb.core.text import composed, numbered

REPORT, PAGE, TRACE, FINAL = "session-report.json", "session-report.html", "trace.zip", "final.png"
PAGE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LONGEST_NAME_BYTES = 120


def safe_name(name: str, default: str) -> str:
    """Letters of any script, digits, ".", "_" and "-". A name that is cut keeps its extension."""
    dashed = regex.sub(r'[/\\\s?%*:|"<>]+', "-", composed(redact(name)))
    kept = regex.sub(r"[^\p{L}\p{M}\p{N}._-]", "", dashed)
    stem, suffix = regex.split(r"(?=\.[a-zA-Z0-9]{1,8}$)|$", kept, maxsplit=1)
    stem = stem.strip(".").encode()[: _LONGEST_NAME_BYTES - len(suffix)].decode(errors="ignore")
    safe = (stem or PurePath(default).stem) + suffix if stem or suffix else default
    reserved = safe.lower() in (REPORT, PAGE, TRACE) or WINDOWS_DEVICE.match(safe)
    return f"step-{safe}" if reserved else safe


class EvidenceFolder:
    """An earlier run's file is replaced unless it was changed. Any other taken name gets a number."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder).resolve()
        self.artifacts: list[Path] = []
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.checksums = self._earlier_checksums()
            """Of every file here that a plan wrote. The report passes them on to the next run."""
            # A run that is killed must not leave an earlier run's verdict in its place.
            for name in PAGE, REPORT:
                (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise BadFile(folder, f"cannot hold the evidence ({error.strerror}). Choose another.") from error

    def __fspath__(self) -> str:
        return str(self.folder)

    def path(self, name: str) -> Path:
        """A link of that name would lead out of the folder, so it goes."""
        path = self.folder / name
        if path.is_symlink():
            path.unlink()
        return path

    def save(self, name: str, content: bytes) -> str:
        """Gives the path that it was saved at."""
        wanted = PurePath(name)
        path = self.path(next(filter(self._is_free, numbered(wanted.stem, suffix=wanted.suffix))))
        write_atomically(path, content)
        self.artifacts.append(path)
        self.checksums[path.name] = _checksum(content)
        return str(path)

    def save_trace(self, recorded: Path) -> None:
        """Playwright's trace holds pages and requests as they were, so its text is masked here."""
        content = recorded.read_bytes()
        self.save(TRACE, _masked_zip(content) if any_concealed() else content)

    def _is_free(self, name: str) -> bool:
        path = self.folder / name
        # Some file systems ignore case.
        if any(name.casefold() == saved.name.casefold() for saved in self.artifacts):
            return False
        return not path.exists() or name in self.checksums

    def _earlier_checksums(self) -> dict[str, str]:
        """Those of the last report, for the files that still match them."""
        report, page = self.folder / REPORT, self.folder / PAGE
        if not report.exists() and (not page.exists() or PAGE_POLICY.encode() in page.read_bytes()):
            return {}
        try:
            data = json.loads(report.read_bytes())
            stated = data.get("checksums") or {PurePath(each).name: None for each in data["artifacts"]}
            paths = [path for name in stated if (path := self.folder / PurePath(name).name).is_file()]
        except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            problem = "is not a plan's report, and would be replaced. Move it, or choose another folder."
            raise BadFile(report if report.exists() else page, problem) from None
        # A report with no checksums vouches for the files that are no newer than it is.
        actual = {
            path.name: _checksum(path.read_bytes())
            for path in paths
            if stated.get(path.name) or path.stat().st_mtime <= report.stat().st_mtime
        }
        return {name: checksum for name, checksum in actual.items() if stated.get(name) in (checksum, None)}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def redacted(value: Any, except_keys: tuple[str, ...] = ()) -> Any:
    """JSON data with its strings masked."""
    if isinstance(value, dict):
        return {
            key: each if key in except_keys else redacted(each, except_keys) for key, each in value.items()
        }
    if isinstance(value, list):
        return [redacted(each, except_keys) for each in value]
    return redact(value) if isinstance(value, str) else value


def _masked_zip(content: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(buffer, "w") as target:
        for entry in source.infolist():
            data = source.read(entry)
            if entry.filename.endswith((".trace", ".network")):
                # Masked as text, a PIN inside a timestamp would break the JSON.
                lines = (
                    each if redact_bytes(each) is each else _masked_json(each) for each in data.splitlines()
                )
                data = b"\n".join(lines)
            elif not entry.filename.endswith((".jpeg", ".png", ".stacks")):
                data = redact_bytes(data)
            target.writestr(entry, data)
    return buffer.getvalue()


def _masked_json(line: bytes) -> bytes:
    return json.dumps(redacted(json.loads(line))).encode()
