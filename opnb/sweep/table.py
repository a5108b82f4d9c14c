"""A sweep's results as a DataFrame, which shows its frames as pictures."""

import html
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from opnb.core.tables import TextSafeFrame
from opnb.core.text import data_url, encodable, storable
from opnb.sweep import masked_pickle
from opnb.sweep.outcome import CaseResult, EndedRun, Outcome
from opnb.sweep.serialize import is_a

_STATUS_COLUMNS = ("ok", "status", "reason")
_DETAIL_COLUMNS = ("result", "seconds", "frame", "run", "log")
_FIXED_COLUMNS = ("case", *_STATUS_COLUMNS, *_DETAIL_COLUMNS)
_NOT_RUN = Outcome("not run", "The sweep ended before this case did.")

_LONG_TEXT = ("reason", "log")
_MOST_ROWS = 40
_MOST_PICTURES = 12
_PICTURE_WIDTH = 640
_LONGEST_CELL = 600


class Results(TextSafeFrame):
    """A notebook shows its frames as pictures."""

    def _repr_html_(self) -> str | None:
        if not any(name in ("frame", "reason") for name in self.columns) or self.empty:
            return super()._repr_html_()  # type: ignore[misc]
        return _as_html(self)


def tabulate(cases: list[Any], outcomes: Mapping[int, Outcome]) -> Results:
    """A dict's keys become columns. One that is taken gets the prefix `case.` or `result.`."""
    cases = masked_pickle.masked(cases)
    given = [_fields(case, "case", _FIXED_COLUMNS) for case in cases]
    case_names = dict.fromkeys(name for fields in given for name in fields)
    unpickled = [_unpickled(outcomes.get(number, _NOT_RUN)) for number in range(len(cases))]
    # A job often hands back its own seed, which needs no second column.
    differing = {
        name
        for fields, (_, details) in zip(given, unpickled, strict=True)
        for name, value in _fields(details.result, "result", ()).items()
        if name in case_names and not _same(value, fields.get(name))
    }
    rows: list[dict[Any, Any]] = []
    for case, fields, (outcome, details) in zip(cases, given, unpickled, strict=True):
        returned = _fields(details.result, "result", (*_FIXED_COLUMNS, *differing))
        row = {"case": case, **details._asdict(), **returned}
        row |= {name: getattr(outcome, name) for name in ("status", "reason", "seconds", "log")}
        row |= fields | {"ok": _passed(outcome)}
        rows.append({name: value for name, value in row.items() if name != "result.ok"})
    names = dict.fromkeys(["case", *case_names, *_STATUS_COLUMNS])
    names |= dict.fromkeys(name for row in rows for name in row if name not in _DETAIL_COLUMNS)
    table = Results(
        {name: _column(name, [row.get(name) for row in rows]) for name in [*names, *_DETAIL_COLUMNS]}
    )
    return table.astype({"ok": "boolean" if table["ok"].isna().any() else bool, "seconds": float})


def _passed(outcome: Outcome) -> bool | None:
    """A case that the sweep's end cut off has neither passed nor failed."""
    cut_off = outcome.status == "stopped" or outcome.reason == _NOT_RUN.reason
    return None if cut_off else outcome.status == "done"


def _unpickled(outcome: Outcome) -> tuple[Outcome, CaseResult]:
    try:
        details = masked_pickle.loads(zlib.decompress(outcome.details)) if outcome.details else CaseResult()
        # This process may know secrets that the worker did not.
        details = details._replace(result=masked_pickle.masked(details.result))
        return replace(outcome, reason=storable(outcome.reason)), details
    except Exception as error:
        reason = f"The job's result cannot be read here: {error!r}. Return plain data."
        return replace(outcome, status="failed", reason=reason), CaseResult()


def _fields(value: object, prefix: str, taken: tuple[object, ...]) -> dict[Any, Any]:
    items = value.items() if isinstance(value, dict) else ()
    return {f"{prefix}.{name}" if name in taken else name: item for name, item in items}


def _same(first: object, second: object) -> bool:
    with suppress(Exception):
        return bool(first == second)
    return False


def _column(name: object, values: list[Any]) -> "pd.Series[Any]":
    """pandas would look inside lists and maps, and round a large integer to make room for a gap."""
    if all(value is None or pd.api.types.is_scalar(value) for value in values):
        exact = not any(isinstance(value, int) and abs(value) > 2**53 for value in values)
        if exact and (name not in ("case", "result") or len(set(map(type, values))) == 1):
            return pd.Series(values)
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def _as_html(table: Results) -> str:
    """A long table shows failures first, then cases that passed, then the rest. Rows keep their order."""
    ok = table["ok"].tolist() if list(table.columns).count("ok") == 1 else [True] * len(table)
    by_interest = sorted(range(len(table)), key=lambda n: (ok[n] is not False, ok[n] is not True))
    shown = table.iloc[sorted(by_interest[:_MOST_ROWS])]
    names, rows = list(shown.columns), list(shown.itertuples(index=False, name=None))
    columns = [n for n, name in enumerate(names) if not _is_redundant(name, [row[n] for row in rows], names)]
    lines = ["<tr><th></th>" + "".join(_heading(names[n]) for n in columns) + "</tr>"]
    pictures = 0
    for label, row in zip(shown.index, rows, strict=True):
        run, cells = dict(zip(names, row, strict=True)).get("run"), []
        for n in columns:
            if is_a(row[n], "opnb.core.frame.Frame") and (pictures := pictures + 1) <= _MOST_PICTURES:
                failure = run.failure if isinstance(run, EndedRun) and run.frame is row[n] else None
                cells.append(f"<td>{_picture((failure and failure.picture()) or row[n])}</td>")
            else:
                cells.append(_cell(names[n], row[n]))
        lines.append(f"<tr><th>{html.escape(str(label))}</th>{''.join(cells)}</tr>")
    note = f"<p>{len(rows)} of {len(table):,} rows, with failures chosen first</p>" * (len(rows) < len(table))
    return encodable(
        "<div class='tex2jax_ignore mathjax_ignore'><table class='dataframe' style='table-layout:auto'>"
        f"<thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>{note}</div>"
    )


def _is_redundant(name: object, values: list[Any], names: list[Any]) -> bool:
    """In a whole table: an empty column, the log, or what other columns show already."""
    if name not in _FIXED_COLUMNS or not set(_FIXED_COLUMNS) <= set(names):
        return False
    spread = name in ("case", "result") and len(names) > len(_FIXED_COLUMNS)
    repeats = (dict, EndedRun) if spread else (EndedRun,)
    return name in ("log", "run") or all(_is_blank(each) or isinstance(each, repeats) for each in values)


def _is_blank(value: Any) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and (pd.isna(value) or value == ""))


def _heading(name: object) -> str:
    style = " style='text-align:left'" if name in _LONG_TEXT else ""
    return f"<th{style}>{html.escape(str(name))}</th>"


def _cell(name: object, value: Any) -> str:
    if isinstance(value, float):
        text = "" if _is_blank(value) else f"{value:.1f}" if name == "seconds" else f"{value:.6g}"
    else:
        text = "" if _is_blank(value) else str(value)
    text = html.escape(text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL))
    if name in _LONG_TEXT:
        return f"<td style='text-align:left;white-space:pre-wrap;max-width:32em'>{text}</td>"
    style = "color:#e5534b" if name == "ok" and text == "False" else "white-space:nowrap" * (len(text) < 20)
    return f"<td style='{style}'>{text}</td>"


def _picture(frame: Any) -> str:
    image = frame.to_pil()
    image.thumbnail((_PICTURE_WIDTH, _PICTURE_WIDTH))
    source = data_url(type(frame)(image).to_jpeg(75), "image/jpeg")
    width = min(image.width, _PICTURE_WIDTH // 2)
    return f"<img alt='The frame' style='width:{width}px;max-width:none' src='{source}'>"
