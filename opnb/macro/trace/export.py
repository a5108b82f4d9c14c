"""A trace as a table, an animation and a page."""

import base64
import html
import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw, ImageFont, ImageOps

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.events import StepEnded
from opnb.core.files import PathLike, as_path, write_atomically
from opnb.core.frame import Frame
from opnb.core.text import storable
from opnb.macro.trace.file import TraceContents
from opnb.vision.overlay import draw_matches

if TYPE_CHECKING:
    import pandas as pd

MAX_PICTURES = 300
_SUMMARY_ROWS = 10
_CAPTION_HEIGHT = 22
_COLUMNS = ["number", "time", "place", "action", "target", "seconds", "x", "y", "score", "matches", "error"]


@dataclass(frozen=True)
class FrameHandle:
    """Stands for a frame in a table, which would be huge if it held the pixels."""

    trace: TraceContents = field(repr=False)
    number: int

    def load(self) -> Frame | None:
        return self.trace.store.get((self.number, False))

    def __repr__(self) -> str:
        return f"<frame {self.number}>"


def annotated(frame: Frame, row: StepEnded) -> Frame:
    """The frame with the row's matches boxed, and a ring where it acted."""
    image = draw_matches(frame, row.matches).to_pil()
    if row.point:
        for radius, color in ((11, "white"), (9, "red")):
            ImageDraw.Draw(image).circle(row.point, radius * frame.scale, outline=color, width=3)
    return Frame(image, frame.scale)


def table(trace: TraceContents) -> "pd.DataFrame":
    import pandas as pd

    from opnb.core.tables import TextSafeFrame

    records = [
        (
            *(row.number, row.time, row.place, row.action, row.target, row.seconds),
            *(row.point or (None, None)),
            row.matches[0].score if row.matches else None,
            len(row.matches),
            row.error,
            FrameHandle(trace, row.number) if (row.number, False) in trace.store else None,
        )
        for row in trace.rows
    ]
    rows: pd.DataFrame = TextSafeFrame(records, columns=[*_COLUMNS, "frame"])
    rows["time"] = pd.to_datetime(rows["time"], unit="s", utc=True)
    rows = rows.astype({"x": "Int64", "y": "Int64", "score": float})
    return rows.sort_values("number", ignore_index=True)


def summary(trace: TraceContents) -> str:
    return f"<p><code>{html.escape(repr(trace))}</code></p>{_html_table(trace.rows.tail(_SUMMARY_ROWS), {})}"


def write_gif(trace: TraceContents, path: PathLike, fps: float, width: int) -> Path:
    _check_suffix(path, ".gif")
    if not (positive("fps", fps) <= 50 and 16 <= positive("width", width) <= 4096):
        raise BadArgument(f"fps must be above 0 and up to 50, and width from 16 to 4096, not {fps}, {width}.")
    size, pages = None, []
    font = ImageFont.load_default(14)
    for row, picture in _pictures(trace):
        size = size or (width, max(1, round(width * picture.size[1] / picture.size[0])))
        page = Image.new("RGB", (width, size[1] + _CAPTION_HEIGHT))
        page.paste(ImageOps.pad(picture.to_pil(), size))
        caption = " ".join(f"{row.number}  {row.action} {storable(row.target)[:200]}".split())
        ImageDraw.Draw(page).text((6, size[1] + 3), caption, "tomato" if row.error else "white", font)
        pages.append(page.quantize(method=Image.Quantize.FASTOCTREE))
    if not pages:
        raise BadArgument("This trace has no frames left to animate. Raise the Controller's frame_budget.")
    buffer = io.BytesIO()
    pages[0].save(buffer, "GIF", save_all=True, append_images=pages[1:], duration=1000 / fps, loop=0)
    write_atomically(path, buffer.getvalue())
    return as_path(path)


def write_html(trace: TraceContents, path: PathLike) -> Path:
    _check_suffix(path, ".html", ".htm")
    jpegs = {row.number: base64.b64encode(picture.to_jpeg(70)).decode() for row, picture in _pictures(trace)}
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    title = html.escape(f"{storable(trace.name)}: {len(trace.rows)} steps")
    write_atomically(path, page.substitute(title=title, table=_html_table(trace.rows, jpegs)).encode())
    return as_path(path)


def _pictures(trace: TraceContents) -> Iterator[tuple[StepEnded, Frame]]:
    """The steps whose frames are kept: an even sample that ends with the last, and the latest errors."""
    rows = [row for row in trace.rows if (row.number, False) in trace.store]
    sample = rows[:: -(math.ceil(len(rows) / MAX_PICTURES) or 1)]
    errors = [row for row in rows if row.error][-MAX_PICTURES // 10 :]
    chosen = {row.number for row in sample + errors}
    for row in rows:
        if row.number in chosen and (frame := trace.store.get((row.number, False))):
            yield row, annotated(frame, row)


def _html_table(rows: Iterable[StepEnded], jpegs: dict[int, str]) -> str:
    lines = ["<table><thead><tr><th>#<th>place<th>step<th>seconds<th>at<th>error</thead><tbody>"]
    for row in rows:
        cells = (
            row.number,
            row.place,
            f"{row.action} {row.target}",
            f"{row.seconds:.3f}",
            row.point or "",
            row.error or "",
        )
        jpeg = f' data-jpeg="{jpegs[row.number]}"' if row.number in jpegs else ""
        lines.append(f"<tr{jpeg}>{''.join(f'<td>{html.escape(storable(str(cell)))}' for cell in cells)}")
    return "\n".join([*lines, "</tbody></table>"])


def _check_suffix(path: PathLike, *suffixes: str) -> None:
    if as_path(path).suffix.lower() not in suffixes:
        raise BadArgument(f"End {str(path)!r} in {suffixes[0]!r}.")
