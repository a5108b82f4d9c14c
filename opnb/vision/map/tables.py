"""The HTML that a map's reports show in a notebook."""

import base64
from html import escape
from typing import TYPE_CHECKING

from opnb.core.frame import Frame

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 60


def report_html(summary: str, table: "pd.DataFrame", picture: Frame | None = None) -> str:
    image = ""
    if picture is not None:
        data = base64.b64encode(picture.to_jpeg(88)).decode()
        image = f'<img alt="{escape(summary)}" style="max-width:100%" src="data:image/jpeg;base64,{data}">'
    rows = table.fillna("").to_html(index=False, max_rows=_MAX_ROWS, float_format="{:.2f}".format)
    # Without these classes, JupyterLab would typeset text between two dollar signs as mathematics.
    body = f"{image}<p>{escape(summary)}</p>{rows if len(table) else ''}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
