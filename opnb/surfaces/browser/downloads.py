"""Keeping the files that pages download."""

import asyncio
import itertools
import re
import uuid
from contextlib import suppress
from pathlib import Path, PurePosixPath

from playwright.async_api import Download
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadFile
from opnb.core.events import EventStream, Notice, SurfaceChanged
from opnb.core.files import WINDOWS_DEVICE, write_atomically
from opnb.core.secrets import redact
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.errors import PageError

_MAX_NAME_BYTES = 200
_ADVICE = "Check that there is free disk space, and try it again."
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]')


class Downloads:
    def __init__(self, folder: Path, events: EventStream) -> None:
        self.folder = folder
        self.saved: list[Path] = []
        self._events = events
        self._running: set[asyncio.Task[None]] = set()
        self._unclaimed: asyncio.Queue[Path | PageError] = asyncio.Queue()

    def keep(self, download: Download) -> None:
        task = loop.spawn(self._save(download))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    def add(self, name: str, content: bytes) -> Path:
        """Keep a file that no page sent, beside the downloads."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            path = _reserve(self.folder / safe_name(name))
        except OSError as error:
            raise BadFile(self.folder, f"cannot be written ({error.strerror}). {_ADVICE}") from error
        try:
            write_atomically(path, content)
        except BadFile:
            path.unlink()
            raise
        self.saved = [*self.saved, path]
        self._events.emit(SurfaceChanged())
        return path

    async def next(self, timeout: float) -> Path:
        """The oldest download that this has not returned yet."""
        try:
            async with asyncio.timeout(timeout):
                outcome = await self._unclaimed.get()
        except TimeoutError:
            state = "One is still arriving: wait again." if self._running else "None has started."
            raise PageError(f"No download finished within {timeout:g} s. {state}") from None
        if isinstance(outcome, PageError):
            raise outcome
        return outcome

    async def finish(self, timeout: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=timeout)

    async def _save(self, download: Download) -> None:
        name = safe_name(redact(download.suggested_filename))
        draft = self.folder / f".{uuid.uuid4().hex}.tmp"
        self._events.emit(Notice(kind="download", text=f"Downloading {name}."))
        try:
            await download.save_as(draft)
            path = draft.replace(_reserve(self.folder / name))
        except (PlaywrightError, OSError) as error:
            reason = (
                error.message.partition(": ")[2] if isinstance(error, PlaywrightError) else error.strerror
            )
            failure = f"The download of {name} into {self.folder} failed ({reason}). {_ADVICE}"
            self._unclaimed.put_nowait(PageError(failure))
            self._events.emit(Notice(kind="download", text=failure))
            if draft.exists():
                draft.unlink()
            return
        self.saved = [*self.saved, path]
        self._unclaimed.put_nowait(path)
        self._events.emit(Notice(kind="download", text=f"Downloaded {path}."))
        self._events.emit(SurfaceChanged())
        await download.delete()


def safe_name(suggested: str) -> str:
    """A visible name, with no folder in it, that Linux, macOS and Windows all accept."""
    printable = "".join(character if character.isprintable() else "_" for character in suggested)
    name = PurePosixPath(_FORBIDDEN.sub("_", printable).lstrip(". -"))
    suffix = name.suffix if len(name.suffix) <= 16 else ""
    stem = name.name.removesuffix(suffix).encode()[: _MAX_NAME_BYTES - len(suffix.encode())]
    whole = (stem.decode(errors="ignore") + suffix).rstrip(". ") or "download"
    return f"_{whole}" if WINDOWS_DEVICE.match(whole) else whole


def _reserve(wanted: Path) -> Path:
    """Create "report.csv", or the first of "report (1).csv" and so on that is free."""
    suffix = "".join(wanted.suffixes[-2:]) if wanted.stem.endswith(".tar") else wanted.suffix
    stem, path, numbers = wanted.name.removesuffix(suffix), wanted, itertools.count(1)
    while True:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        path = wanted.with_name(f"{stem} ({next(numbers)}){suffix}")
