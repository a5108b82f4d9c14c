"""Every row of a trace, in flat memory: all but the newest wait in a temporary file."""

import os
import pickle
import tempfile
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import IO, NamedTuple

from opnb.core.events import StepEnded
from opnb.core.text import storable

_PAGE_ROWS = 500


def storable_row(row: StepEnded) -> StepEnded:
    """Text can turn out to be a secret after its step has ended."""
    matches = tuple(
        match._replace(label=storable(match.label), text=match.text and storable(match.text))
        for match in row.matches
    )
    return replace(row, target=storable(row.target), error=row.error and storable(row.error), matches=matches)


class _Page(NamedTuple):
    offset: int
    size: int
    numbers: range
    unwritten: bytes = b""
    """The page itself, if the disk had no room for it."""


class RowLog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest: list[StepEnded] = []
        self._pages: list[_Page] = []
        self._file: IO[bytes] | None = None

    def append(self, row: StepEnded) -> None:
        with self._lock:
            self._newest.append(row)
            if len(self._newest) >= 2 * _PAGE_ROWS:
                self._write(self._newest[:_PAGE_ROWS])
                del self._newest[:_PAGE_ROWS]

    def __len__(self) -> int:
        with self._lock:
            return len(self._pages) * _PAGE_ROWS + len(self._newest)

    def __iter__(self) -> Iterator[StepEnded]:
        with self._lock:
            pages, newest = list(self._pages), list(self._newest)
        for page in pages:
            yield from self._read(page)
        yield from newest

    def tail(self, rows: int) -> list[StepEnded]:
        with self._lock:
            if rows <= len(self._newest) or not self._pages:
                return self._newest[max(len(self._newest) - rows, 0) :]
        return list(deque(self, rows))

    def numbered(self, number: int) -> StepEnded | None:
        with self._lock:
            pages, newest = [page for page in self._pages if number in page.numbers], self._newest[::-1]
        rows = chain(newest, chain.from_iterable(map(self._read, pages)))
        return next((row for row in rows if row.number == number), None)

    def _write(self, rows: list[StepEnded]) -> None:
        data = zlib.compress(pickle.dumps(rows), 1)
        numbers = [row.number for row in rows]
        page = _Page(0, len(data), range(min(numbers), max(numbers) + 1), data)
        with suppress(OSError):
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed with this log)
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, os.SEEK_END)
            if self._file.write(data) == len(data):
                page = _Page(offset, page.size, page.numbers)
        self._pages.append(page)

    def _read(self, page: _Page) -> list[StepEnded]:
        if not (data := page.unwritten):
            assert self._file
            with self._lock:
                self._file.seek(page.offset)
                data = self._file.read(page.size)
        # The file has no name and only this object writes to it, so unpickling it is safe.
        rows: list[StepEnded] = pickle.loads(zlib.decompress(data))
        return rows
