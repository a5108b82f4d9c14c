"""`opnb run --rows`: a CSV file of rows in, and one of results out. Every cell stays text."""

import csv
import io
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import read_bytes, write_atomically
from opnb.core.tables import TextSafeFrame
from opnb.core.text import counted, printable
from opnb.macro.batch.batch import Batch
from opnb.macro.batch.rows import column_for
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.budgets import MAX_IDLE
from opnb.macro.runtime.controller import Controller

MAX_FILE_BYTES = 64 * 2**20
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 20
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")

Record = tuple[int, list[str]]
"""The line on which a row begins, and its cells."""


def load(path: Path, macro: Macro, encoding: str) -> pd.DataFrame:
    """The rows, indexed by their lines. The header is the first line that names the macro's parameters."""
    try:
        text = read_bytes(path, limit=MAX_FILE_BYTES).decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise BadArgument(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        advice = "Save it as CSV in UTF-8, or name its encoding, as in --encoding cp1252 or utf-16."
        raise BadFile(path, f"is not text in {encoding}. {advice}") from None
    if not text.strip():
        raise BadFile(path, "is empty. It needs a header that names the macro's parameters, then the rows.")
    if "\0" in text:
        raise BadFile(
            path, f"is not text in {encoding}. Save it as CSV in UTF-8, or try --encoding utf-16-le."
        )
    delimiter, start = _header(path, text, macro)
    (_, header), *records = _records(path, text, delimiter, start)
    width = max(n for n, name in enumerate(header, 1) if name)
    for line, cells in records:
        if len(cells) < width or any(cells[len(header) :]):
            problem = f"has {counted(len(cells), 'cell')}, and the header has {width}."
            raise BadFile(
                path, f"{problem} Quote a value that holds {delimiter!r}, or remove the line.", line
            )
        if cells[:width] == header[:width]:
            raise BadFile(path, "repeats the header. Remove the line.", line)
    _refuse_notes(path, records)
    lines = pd.Index([line for line, _ in records], name="line")
    values = [[cell or None for cell in cells[:width]] for _, cells in records]
    return pd.DataFrame(values, index=lines, columns=header[:width], dtype=object)


def _refuse_notes(path: Path, records: list[Record]) -> None:
    """A report may have units under its header and totals at its foot, which must not be entered as rows."""
    if len(records) < 2:
        return
    (first_line, first), (last_line, last) = records[0], records[-1]
    advice = "Remove the line, or move it if it is data."
    if _TOTAL.fullmatch(next(filter(None, last))) and any(map(_NUMBER.fullmatch, last)):
        raise BadFile(path, f"looks like a row of totals. {advice}", last_line)
    over_numbers = (
        not _NUMBER.fullmatch(cell)
        and all(_NUMBER.fullmatch("".join(cells[n : n + 1])) for _, cells in records[1:])
        for n, cell in enumerate(first)
        if cell
    )
    if not all(first) and all(over_numbers):
        raise BadFile(path, f"looks like a row of units. {advice}", first_line)


def _header(path: Path, text: str, macro: Macro) -> tuple[str, int]:
    """The delimiter, and how many lines come before the header."""
    params = macro.params
    if not params:
        raise BadArgument("--rows fills in a macro's parameters, and this one has none left open.")
    best: tuple[list[str], list[str], str, int] = [], [], ",", 0
    for start, line in zip(range(_LINES_BEFORE_HEADER), io.StringIO(text, newline=""), strict=False):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            )
            named = [name for name in params if column_for(name, cells) is not None]
            if (len(named), len(cells) * (start == best[3])) > (len(best[0]), len(best[1])):
                best = named, cells, delimiter, start
    named, cells, delimiter, start = best
    for name, default in params.items():
        if name not in named and (default is None or not named):
            raise BadFile(path, f"has no column for the parameter {name!r}. {suggest(name, cells)}")
    return delimiter, start


def _records(path: Path, text: str, delimiter: str, start: int) -> Iterator[Record]:
    lines = io.StringIO(text, newline="").readlines()[start:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(path, f"is not valid CSV: {error}. Check its quotes.", line) from None


def check_out(arguments: Namespace) -> None:
    """Results replace only earlier results."""
    out: Path | None = arguments.out
    if not (out and out.exists()):
        return
    if out.is_dir():
        raise BadFile(out, "is a folder. With --rows, --out names the CSV file of results.")
    with out.open(errors="replace") as file:
        header = file.readline(2**16)
    if out.samefile(arguments.rows) or (header and ",status,reason" not in header):
        raise BadFile(out, "was left alone, as it is not a file of results. Choose another --out.")


def run(bot: Controller, macro: Macro, rows: pd.DataFrame, arguments: Namespace) -> str:
    """Gives the status of the last row that is not finished, or "done"."""
    options = arguments.max_steps, arguments.max_seconds, MAX_IDLE, None
    batch, has_begun = bot.prepare_each(
        macro, rows, options, restart=arguments.restart, line_breaks=arguments.line_breaks
    )
    if arguments.resume and not has_begun:
        raise BadArgument("No unfinished batch has entered any of these rows. To start, leave out --resume.")
    _write_results(batch, rows, arguments.out)
    if has_begun and not arguments.resume:
        raise BadArgument(
            f"{batch.summary()}\nPass --resume for the rest, or --restart to enter every row again. "
            "To settle an uncertain row, pass --resume redo, done or skip."
        )

    @contextmanager
    def report(total: int, finished: int) -> Iterator[Callable[[], None]]:
        counts = iter(range(finished + 1, total + 1))
        try:
            yield (
                lambda: None if arguments.quiet else print(f"{next(counts):,} of {total:,}", file=sys.stderr)
            )
        finally:
            _write_results(batch, rows, arguments.out)

    batch.reporter = report
    table = batch.resume(None if arguments.resume in (None, "rest") else arguments.resume)
    print(f"{macro.name or 'macro'}: {(table.status == 'done').sum():,} of {counted(len(rows), 'row')} done")
    short = table[~table.status.isin(["done", "skipped"])]
    for line, status, reason in zip(short.index, short.status, short.reason, strict=True):
        print(printable(f"Line {line} {status}: {reason}"), file=sys.stderr)
    return str(short.status.iloc[-1]) if len(short) else "done"


def _write_results(batch: Batch, rows: pd.DataFrame, out: Path | None) -> None:
    if out is None:
        return
    results = pd.DataFrame(batch.table()).astype(object).reindex(rows.index)
    results["status"] = results["status"].where(results["status"].notna(), "not run")
    given = rows.rename(columns={name: f"{name} (given)" for name in results.columns})
    table = TextSafeFrame(pd.concat([given, results], axis=1))
    write_atomically(out, table.to_csv(index=False).encode())
