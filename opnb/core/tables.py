"""DataFrames that hold text from pages, models and OCR."""

import re
from numbers import Number
from typing import Any

import pandas as pd

from opnb.core.text import storable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]*(e[+-]?\d+)?%?", re.IGNORECASE)


class TextSafeFrame(pd.DataFrame):
    """An ordinary DataFrame, except that its CSV and Excel files hold no secret and no formula."""

    @property
    def _constructor(self) -> type["TextSafeFrame"]:
        return type(self)

    def to_csv(self, *arguments: Any, **options: Any) -> Any:
        return self._for_export().to_csv(*arguments, **options)

    def to_excel(self, *arguments: Any, **options: Any) -> None:  # type: ignore[misc]
        self._for_export().to_excel(*arguments, **options)

    def _for_export(self) -> pd.DataFrame:
        table = pd.DataFrame(self).rename(index=_as_text, columns=_as_text)
        for position, kind in enumerate(table.dtypes):
            if kind.kind in "OU":
                cells = [_as_text(each) for each in table.iloc[:, position]]
                table.isetitem(position, pd.Series(cells, dtype=object).array)
        return table


def _as_text(value: Any) -> Any:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    if isinstance(value, Number) or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return value
    text = storable(str(value))
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return value if text == str(value) else text
