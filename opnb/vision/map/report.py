"""How a map's reports show in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING

from opnb.core.text import data_url

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 60


class MapReport(ABC):
    """Shows as its `picture`, if it has one, then a line of summary and a table."""

    _title: str

    @abstractmethod
    def to_pandas(self) -> "pd.DataFrame": ...

    @abstractmethod
    def _summary(self) -> str: ...

    def _repr_html_(self) -> str:
        summary, table, image = escape(self._summary()), self.to_pandas(), ""
        if picture := getattr(self, "picture", None):
            source = data_url(picture.to_jpeg(88), "image/jpeg")
            image = f'<img alt="{summary}" style="max-width:100%" src="{source}">'
        if "ok" in table:
            table = table.sort_values("ok", kind="stable")
        rows = table.fillna("").to_html(index=False, max_rows=_MAX_ROWS, float_format="{:.2f}".format)
        # Without these classes, JupyterLab would typeset text between two dollar signs as mathematics.
        body = f"{image}<p>{summary}</p>{rows if len(table) else ''}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def __repr__(self) -> str:
        return f"<{self._title} {self._summary()}>"
