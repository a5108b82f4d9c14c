"""Every gesture that a view can ask for. Those on sprites and detectors have modules of their own."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from opnb.core.errors import BadArgument, suggest
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.core.text import composed
from opnb.vision.color import Color
from opnb.vision.grid import Grid
from opnb.vision.map import folders
from opnb.vision.region import Region
from opnb.vision.text.table.table import Table
from opnb.vision.text.text import Text
from opnb.widgets.capture import OPNB, Written
from opnb.widgets.studio import detector_edits, sprite_edits
from opnb.widgets.studio.gesture import EditContext
from opnb.widgets.studio.undo import UndoHistory

_DRAWN_CELLS = 3

# Any entry


def rename(gesture: EditContext, to: str) -> None:
    if to != gesture.label:
        gesture.call("rename", gesture.label, to)
        marks, gesture.marks = gesture.marks, ()
        gesture.label = composed(to)
        gesture.marks = marks


def delete(gesture: EditContext) -> None:
    gesture.lines.append(f"del {gesture.map[gesture.label].code}")
    del gesture.history.map[gesture.label]
    gesture.marks, gesture.label = (), ""


def move(gesture: EditContext, box: BoxLike) -> None:
    """Give an entry another box, which follows whatever the old one did."""
    entry, label, box = gesture.entry, gesture.label, Box.of(box)
    if entry.role == "box":
        gesture.call("set", label, OPNB.dot("Region")(box), frame=gesture.frame)
    elif entry.role == "cells":
        grid = gesture.map.dot("grid")(label, gesture.frame).dot("with_box")(box)
        gesture.call("set", label, grid, frame=gesture.frame)
    elif isinstance(table := entry.value, Table) and table.columns is not None:
        # Its edges move with the box, but stay on the text when only a side of the box is pulled.
        old = gesture.view.searched(label, None)
        edges = [round((box if box.w == old.w else old).x + share * old.w) for share in table.columns]
        gesture.call("set", label, _table(box, table.header, edges, box), frame=gesture.frame)
    else:
        gesture.call("set", label, _at_this_zoom(gesture), frame=gesture.frame, region=box)
    if isinstance(entry.area, Region) and (to := entry.area.anchor or entry.area.edge):
        anchor(gesture, to)


def look_inside(gesture: EditContext, to: str | None) -> None:
    gesture.call("set", gesture.label, _at_this_zoom(gesture), frame=gesture.frame, region=to)


def _at_this_zoom(gesture: EditContext) -> Written:
    """The entry's finder, for a map that is about to take it as made on the gesture's frame."""
    finder, zoom = gesture.map[gesture.label], gesture.seen().value.scale / gesture.frame.value.scale
    return finder.dot("resized")(zoom) if zoom != 1 and hasattr(finder.value, "resized") else finder


def anchor(gesture: EditContext, to: str | None) -> None:
    gesture.call("anchor", gesture.label, to, gesture.frame)


def _add(gesture: EditContext, kind: str, value: Written) -> None:
    gesture.name_new(kind)
    gesture.call("set", gesture.label, value, frame=gesture.frame)


def add_region(gesture: EditContext, box: BoxLike) -> None:
    _add(gesture, "region", OPNB.dot("Region")(Box.of(box)))


# Colours


def add_color(gesture: EditContext, box: BoxLike) -> None:
    _add(gesture, "color", OPNB.dot("Color").dot("sample")(gesture.frame, Box.of(box)))


def widen_color(gesture: EditContext, box: BoxLike) -> None:
    gesture.assign(gesture.finder(Color).dot("including")(gesture.frame, Box.of(box)))


def set_color(gesture: EditContext, lo: Sequence[float], hi: Sequence[float], min_area: float) -> None:
    color = recolored(gesture.finder(Color).value, lo, hi, min_area)
    gesture.assign(Written(color, color.to_python()))


def recolored(color: Color, lo: Sequence[float], hi: Sequence[float], min_area: float) -> Color:
    make = Color.hsv if color.space == "hsv" else Color
    return make(lo, hi, min_area=min_area, max_area=color.max_area, scale=color.scale, region=color.region)


# Text


def add_text(gesture: EditContext, box: BoxLike) -> None:
    _add(gesture, "text", OPNB.dot("Text")(region=Box.of(box)))


def set_pattern(gesture: EditContext, pattern: str) -> None:
    text = gesture.finder(Text)
    regex = {"regex": True} if text.value.regex and pattern.strip() else {}
    gesture.assign(text.dot("with_pattern")(pattern.strip() or None, **regex))


def add_ink(gesture: EditContext, box: BoxLike) -> None:
    colors = gesture.finder(Text).value.colors or ()
    x, y = gesture.frame.value.clip(box).center
    picked = tuple(gesture.frame.value.pixels[y, x].tolist())
    _change_text(gesture, colors=list(dict.fromkeys([*colors, picked])))
    gesture.lines[-1] += f"  # the colour at {(x, y)} of {gesture.frame.code}"


def remove_ink(gesture: EditContext, index: int) -> None:
    colors = gesture.finder(Text).value.colors or ()
    _change_text(gesture, colors=[color for at, color in enumerate(colors) if at != index] or None)


def teach(gesture: EditContext, box: BoxLike, says: str) -> None:
    text, samples = gesture.finder(Text), [(gesture.seen(), Box.of(box), says)]
    if text.value.font:
        font = text.dot("font").dot("extend")(samples)
    else:
        colors = {"colors": list(text.value.colors)} if text.value.colors else {}
        font = OPNB.dot("Font").dot("learn")(samples, **colors)
    _change_text(gesture, font=font)


def use_font(gesture: EditContext, of: str | None) -> None:
    _change_text(gesture, font=of and gesture.map[of].dot("font"))


def _change_text(gesture: EditContext, **changes: object) -> None:
    old = gesture.finder(Text)
    text: Text = old.value
    kept = {"colors": text.colors and list(text.colors), "font": text.font and old.dot("font")}
    options = text.to_data()
    settings = {"region": text.region, "pattern": options.pop("text"), **options, **kept, **changes}
    gesture.assign(OPNB.dot("Text")(**{name: value for name, value in settings.items() if value is not None}))


# Grids


def detect_grid(gesture: EditContext, point: PointLike) -> None:
    _add(gesture, "grid", OPNB.dot("Grid").dot("detect")(gesture.frame, near=Point.of(point)))


def add_grid(gesture: EditContext, box: BoxLike) -> None:
    box = Box.of(box)
    _add(gesture, "grid", OPNB.dot("Grid")(box, min(_DRAWN_CELLS, box.h), min(_DRAWN_CELLS, box.w)))


def set_grid(gesture: EditContext, rows: int, cols: int, gutter: Sequence[float], flipped: bool) -> None:
    grid: Grid = gesture.finder(Grid).value
    data = grid.to_data()
    options = {
        "gutter": any(gutter) and tuple(gutter),
        "row_names": rows == grid.rows and data.get("row_names"),
        "col_names": cols == grid.cols and data.get("col_names"),
        "names": data.get("names"),
        "flipped": flipped,
    }
    gesture.assign(OPNB.dot("Grid")(grid.box, rows, cols, **{k: v for k, v in options.items() if v}))


# Tables


def add_table(gesture: EditContext, box: BoxLike) -> None:
    _add(gesture, "table", OPNB.dot("Table")(Box.of(box)))


def set_table(gesture: EditContext, header: bool, edges: Sequence[int] | None) -> None:
    """`edges` are the x of each edge between two columns in the gesture's frame. None has them found."""
    region = gesture.finder(Table).value.region
    gesture.assign(_table(region, header, edges, gesture.view.searched(gesture.label, None)))


def _table(region: Box | None, header: bool, edges: Sequence[int] | None, shown: Box) -> Written:
    """A Table in `region`, which lies at `shown` in the frame that `edges` are of."""
    options: dict[str, object] = {} if header else {"header": False}
    if edges is not None:
        digits, inside = (
            len(str(shown.w)),
            sorted({round(x) for x in edges if shown.x < round(x) < shown.right}),
        )
        options["columns"] = [round((x - shown.x) / shown.w, digits) for x in inside]
    return OPNB.dot("Table")(region, **options)


# The whole map


def pin(gesture: EditContext) -> None:
    gesture.call("pin", gesture.frame_name)
    content = gesture.history.map.snapshot()
    if not (content.frames[gesture.frame_name].expect or content.scenes):
        raise BadArgument("There is nothing to expect of this frame yet. Add a sprite, colour or text first.")


def unpin(gesture: EditContext) -> None:
    gesture.call("unpin", gesture.frame_name)


def fit(gesture: EditContext) -> None:
    # A frame that is saved keeps the fit that it was taken under, so it is fitted first and saved after.
    report = gesture.history.map.fit(gesture.pointed_at) if gesture.pointed_at else None
    if report is None or report.zoom is None:
        raise BadArgument("Nothing of the map was recognised in this frame. Fit it on one that shows more.")
    gesture.lines.append(f"{gesture.map.code}.fit({gesture.frame.code})")
    missing = f" Not seen: {', '.join(report.missing)}." if report.missing else ""
    gesture.message = f"Fitted at {report.zoom:.0%} of the original size.{missing}"


def save_as(gesture: EditContext, name: str) -> None:
    if Path(name).name != name or name.startswith("."):
        raise BadArgument(f"A map's name is a plain word or two, such as 'my-game', not {name!r}.")
    folder = folders.locate(name)[1]
    gesture.history.map.save(folder)
    gesture.message = f"Saved as {name!r}. Every change now goes to {folder}."


EDITS: Mapping[str, Callable[..., None]] = {
    edit.__name__: edit
    for edit in (
        *(rename, delete, move, look_inside, anchor, add_region, add_color, widen_color, set_color),
        *(add_text, set_pattern, add_ink, remove_ink, teach, use_font, detect_grid, add_grid, set_grid),
        *(add_table, set_table, detector_edits.add_detector, detector_edits.box_frame),
        *(detector_edits.correct, detector_edits.forget_frame, detector_edits.detector_threshold),
        *(pin, unpin, fit, save_as, sprite_edits.add_sprite, sprite_edits.recut, sprite_edits.add_look),
        *(sprite_edits.remove_look, sprite_edits.refine, sprite_edits.brush, sprite_edits.threshold),
        *(sprite_edits.mark, sprite_edits.allow),
    )
}


def perform(
    history: UndoHistory, edit: str, label: str, frame: Frame | None, hint: str, arguments: Mapping[str, Any]
) -> EditContext:
    """Do one gesture, whole or not at all."""
    if edit not in EDITS:
        raise BadArgument(f"The studio has no gesture {edit!r}. {suggest(edit, EDITS)}")
    with history.step(edit) as lines:
        gesture = EditContext(history, lines, frame, hint, label)
        EDITS[edit](gesture, **arguments)
    if edit == "rename":
        history.fold_rename(label, gesture.label)
    return gesture
