"""The outcome of each row of a batch that has not finished, so that no later batch enters a row twice.

A batch has a file of JSON lines: a header, then a line whenever a row begins or ends. Appending costs the
same at any length, and a kill can tear only the last line. The file goes once every row is finished.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from opnb.core.errors import BadArgument, BadFile, SurfaceBusy
from opnb.core.files import write_atomically
from opnb.core.run import new_id
from opnb.core.text import storable
from opnb.history import runs
from opnb.history.database import Unavailable, data_folder, private_folder, writing
from opnb.macro.batch.outcome import RowOutcome
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.address import origin_of
from opnb.surfaces.kinds import Description
from opnb.surfaces.surface import Surface

FORMAT = 1
_CUT = "Its process ended in the middle of it, so some or all of it may have been entered."

_tokens: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_programs: dict[str, str] = {}
_running: set[Path] = set()


class Journal:
    def __init__(self, job: str, keys: list[str], controller: object, surface: Surface) -> None:
        self._job, self._keys = job, keys
        self._surface = _tokens.setdefault(surface, new_id())
        self._owners = [_tokens.setdefault(controller, new_id()), self._surface]
        with suppress(BadArgument):
            self._owners.append(_programs.setdefault(_program_on(surface), new_id()))
        self._path = data_folder() / "batches" / f"{job}-{new_id()}.jsonl"
        self._earlier: list[Path] = []
        self._is_written = False

    def take_up(self, *, restart: bool) -> dict[int, RowOutcome]:
        """What unfinished batches did with these rows, by position. This one's file will replace theirs.

        They are those whose process has ended, and this process's for this controller, surface or program.
        """
        positions = {key: position for position, key in enumerate(self._keys)}
        found: dict[int, RowOutcome] = {}
        for path in sorted(self._path.parent.glob(f"{self._job}-*.jsonl")):
            try:
                header, rows = _read(path)
            except BadFile:
                if not restart:
                    raise
                continue
            if path in _running:
                if self._surface in header["owners"]:
                    raise SurfaceBusy("A batch is running on this surface. Wait for it, or stop it.")
                continue
            if runs.is_alive(header["process"]) and set(header["owners"]).isdisjoint(self._owners):
                continue
            same = {positions[key]: outcome for key, (_, outcome) in rows.items() if key in positions}
            if not same:
                continue
            self._earlier.append(path)
            # A first row that failed in plain sight is simply tried again, as any macro is.
            if not any(each.is_final or each.status in ("running", "uncertain") for each in same.values()):
                continue
            for key, (position, outcome) in rows.items():
                # The row that failed may have been corrected since.
                if key not in positions and not outcome.is_final and position < len(self._keys):
                    same.setdefault(position, outcome)
            found |= {n: each for n, each in same.items() if not (n in found and found[n].is_final)}
        return {} if restart else {position: _taken_up(outcome) for position, outcome in found.items()}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Meanwhile, a batch on another surface leaves this one's rows to it."""
        _running.add(self._path)
        try:
            yield
        finally:
            _running.discard(self._path)

    def replaces(self, other: "Journal") -> bool:
        return other._path in self._earlier

    def check_not_replaced(self) -> None:
        if not all(path.exists() for path in ([self._path] if self._is_written else self._earlier)):
            raise BadArgument("A later batch has taken these rows over. Resume that one: bot.last_batch.")

    def rewrite(self, outcomes: Mapping[int, RowOutcome]) -> None:
        with writing():
            header = {"format": FORMAT, "process": runs.this_process(), "owners": self._owners}
        private_folder("batches")
        lines = (self._line(position, outcome) for position, outcome in outcomes.items())
        write_atomically(self._path, b"".join([f"{json.dumps(header)}\n".encode(), *lines]))
        self._is_written = True
        while self._earlier:
            self._earlier.pop().unlink(missing_ok=True)

    def note(self, position: int, outcome: RowOutcome | None, *, sync: bool = False) -> None:
        """None takes back a row that did not begin after all. With `sync`, it outlasts a power cut."""
        try:
            with self._path.open("r+b") as file:
                file.seek(0, os.SEEK_END)
                file.write(self._line(position, outcome))
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            advice = "No row is entered without a record. Make room, then resume the batch."
            raise Unavailable(self._path, f"cannot be written ({error.strerror}). {advice}") from error

    def close(self, *, finished: bool) -> None:
        for path in [self._path, *self._earlier] if finished else ():
            path.unlink(missing_ok=True)

    def _line(self, position: int, outcome: RowOutcome | None) -> bytes:
        fields: dict[str, Any] = {"row": self._keys[position], "at": position}
        if outcome:
            values = {name: storable(v) if isinstance(v, str) else v for name, v in outcome.values.items()}
            fields |= {"status": outcome.status, "reason": storable(outcome.reason), "values": values}
        return f"{json.dumps(fields)}\n".encode()


def forget(before: float) -> None:
    """Remove the batches that were last written before a time, unless their process could resume them."""
    for path in (data_folder() / "batches").glob("*.jsonl"):
        try:
            is_live = runs.is_alive(_read(path)[0]["process"])
        except BadFile:
            is_live = False
        if not is_live and path.exists() and path.stat().st_mtime < before:
            path.unlink(missing_ok=True)


def _program_on(surface: Surface) -> str:
    """What stays the same when a cell that opens the surface is run again."""
    if isinstance(surface, Browser):
        return origin_of(surface.url) or surface.url
    return json.dumps(Description.of(surface), sort_keys=True)


def _taken_up(outcome: RowOutcome) -> RowOutcome:
    if outcome.is_final or outcome.status == "uncertain":
        return outcome
    reason = _CUT if outcome.status == "running" else f"It ended part of the way. {outcome.reason}"
    return RowOutcome("uncertain", reason, outcome.values)


def _read(path: Path) -> tuple[dict[str, Any], dict[str, tuple[int, RowOutcome]]]:
    rows: dict[str, tuple[int, RowOutcome]] = {}
    try:
        # What follows the last line break is torn. Without it, that row is uncertain or has not begun.
        first, *lines = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        if first["format"] != FORMAT:
            raise BadFile(
                path, f"has format {first['format']!r}, and this opnb reads {FORMAT}. Upgrade opnb."
            )
        header = {"process": str(first["process"]), "owners": list(map(str, first["owners"]))}
        for line in lines:
            rows.pop(line["row"], None)
            if "status" in line:
                outcome = RowOutcome(str(line["status"]), str(line["reason"]), dict(line["values"]))
                rows[line["row"]] = int(line["at"]), outcome
    except FileNotFoundError:
        return {"process": "", "owners": []}, {}
    except BadFile:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        advice = "Check which rows were entered, then remove the file."
        raise BadFile(path, f"records an unfinished batch, and cannot be read ({error}). {advice}") from error
    return header, rows
