"""A DataFrame's rows as values for a macro's parameters."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from opnb.core.errors import BadArgument, UnknownLabel, suggest
from opnb.core.text import counted
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro
from opnb.macro.model.typed_values import as_typed
from opnb.macro.model.validation import UnknownLabels
from opnb.surfaces.keys import check_typeable

_MOST_PROBLEMS = 10


def column_for(name: str, columns: Sequence[object]) -> int | None:
    """Where a parameter's column is. "First name" serves `first_name`."""
    exact = [n for n, column in enumerate(columns) if column == name]
    found = exact or [n for n, column in enumerate(columns) if _plain(column) == _plain(name)]
    if len(found) > 1:
        raise BadArgument(f"{len(found)} columns could be the parameter {name!r}. Rename all but one.")
    return found[0] if found else None


def _plain(name: object) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", str(name)).casefold()).strip("_")


class Rows:
    """It copies the columns that it uses, so a later change to the DataFrame changes nothing."""

    def __init__(self, macro: Macro, table: pd.DataFrame, *, line_breaks: bool) -> None:
        if isinstance(table, list | tuple) and all(isinstance(row, dict) for row in table):
            table = pd.DataFrame(list(table), dtype=object)
        if not isinstance(table, pd.DataFrame):
            raise BadArgument(f"rows is a DataFrame or a list of dicts, not {type(table).__name__}.")
        self.macro, self.index = macro, table.index.copy()
        self._line_breaks = line_breaks
        self._defaults = macro.params
        self._columns: dict[str, Any] = {}
        for name, default in self._defaults.items():
            if (position := column_for(name, list(table.columns))) is not None:
                self._columns[name] = table.iloc[:, position].array.copy()
            elif name in table.index.names:
                self._columns[name] = table.index.get_level_values(name).array.copy()
            elif default is None:
                known = map(str, table.columns)
                raise InvalidMacro(f"No column has the parameter {name!r}. {suggest(name, known)}")

    def __len__(self) -> int:
        return len(self.index)

    def label(self, position: int) -> str:
        """As in "row 7"."""
        return f"{self.index.name or 'row'} {self.index[position]}"

    def macro_for(self, position: int) -> Macro:
        """A missing value gives the parameter's default, or else empty text."""
        values = self._values(position)
        missing = [name for name, value in values.items() if value is None and self._defaults[name] is None]
        try:
            return self.macro.filled(values | dict.fromkeys(missing, ""))
        except InvalidMacro:
            for name in missing:
                try:
                    self.macro(**{name: ""})
                except InvalidMacro:
                    advice = "Fill it in, or give the parameter a default."
                    raise InvalidMacro(f"{name!r} is missing, and is not just text. {advice}") from None
            raise

    def check(self, check_macro: Callable[[Macro], None]) -> None:
        """Raise InvalidMacro with the problems of every row, or of the first few."""
        problems: dict[str, list[int]] = {}
        kind = InvalidMacro
        for position in range(len(self)):
            try:
                self._check_characters(position)
                check_macro(self.macro_for(position))
            except BadArgument as error:
                kind = UnknownLabels if isinstance(error, UnknownLabel) else kind
                problems.setdefault(str(error), []).append(position)
                if len(problems) == _MOST_PROBLEMS:
                    break
        if problems:
            raise kind(*(f"{self._named(rows)}: {problem}" for problem, rows in problems.items()))

    @property
    def job(self) -> str:
        """What stays the same when the macro or a row is corrected."""
        return _digest([self.macro.name, *sorted(self._columns)])

    def keys(self) -> list[str]:
        """A name for each row that follows its values, wherever it is moved to. It does not reveal them."""
        seen, keys = Counter[str](), []
        for position in range(len(self)):
            values = self._values(position)
            digest = _digest(values[name] for name in sorted(values))
            seen[digest] += 1
            keys.append(f"{digest}.{seen[digest]}")
        return keys

    def _values(self, position: int) -> dict[str, Any]:
        return {name: _python_value(column[position]) for name, column in self._columns.items()}

    def _check_characters(self, position: int) -> None:
        for name, value in self._values(position).items():
            for character in value if isinstance(value, str) and not value.isprintable() else ():
                if character not in "\t\r\n":
                    check_typeable(character)
                elif not self._line_breaks:
                    raise BadArgument(
                        f"{name!r} holds a tab or a line break, which would press Tab or Enter. "
                        "Remove it, or allow that with line_breaks=True (--line-breaks)."
                    )

    def _named(self, positions: list[int]) -> str:
        more = f" and {counted(len(positions) - 1, 'other')}" if positions[1:] else ""
        return f"{self.label(positions[0])}{more}"


def _python_value(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return value.item() if isinstance(value, np.integer | np.bool_ | np.str_) else value


def _digest(values: Iterable[Any]) -> str:
    texts = []
    for value in values:
        # A column's 12 becomes 12.0 once it has a gap, and is "12" in a file.
        with suppress(BadArgument):
            value = as_typed(value)
        texts.append("" if value is None else str(value))
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:24]
