"""What a view draws of a map over one frame. The shapes are declared in `front/types.d.ts`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, singledispatch
from itertools import groupby
from typing import Any, TypeAlias

import cv2
import numpy as np

from opnb.core.errors import Error
from opnb.core.frame import Frame, Pixels, encode_png
from opnb.core.geometry import Box
from opnb.core.secrets import redact
from opnb.core.text import data_url
from opnb.vision.blobs import Mask
from opnb.vision.color import Color
from opnb.vision.detector import Detector
from opnb.vision.grid import Grid
from opnb.vision.map.reader import reader_of
from opnb.vision.map.view import MapView
from opnb.vision.overlay import label_color
from opnb.vision.region import EDGES, NotPlaced, Region
from opnb.vision.sprite import Margin, Sprite
from opnb.vision.text.table.table import Table
from opnb.vision.text.text import Text
from opnb.widgets.link import explain
from opnb.widgets.studio.edits import recolored
from opnb.widgets.studio.sprite_edits import same_place
from opnb.widgets.studio.undo import MatchMark

Json: TypeAlias = dict[str, Any]

MAX_BOXES = 1000
"""How many of an entry's matches are drawn. Its count is always whole."""
_MAX_CANDIDATES = 60


def card(view: MapView, label: str) -> Json:
    """One entry for the gallery and the stage. An entry that fails says why, and the others go on."""
    entry = view.content.entries[label]
    value = entry.value
    shown: Json = {
        "label": label,
        "kind": value.kind,
        "color": "#" + bytes(label_color(label)).hex(),
        "thumb": entry.thumbnail,
        "summary": "",
        "count": None,
        "area": None,
        "matches": [],
        "problem": None,
    }
    try:
        shown["area"] = view.area(label)
        shown["summary"] = _summary(view, label)
        if entry.role not in ("box", "contents"):
            found = view.find(label)
            shown["count"] = None if entry.is_place else len(found)
            shown["matches"] = [match.box for match in found[:MAX_BOXES]]
    except Exception as error:
        shown["problem"] = explain(error)
    return shown


def detail(view: MapView, label: str, marks: list[MatchMark]) -> Json:
    """The selected entry, for the inspector. `marks` are those made on this frame."""
    value = view.content.entries[label].value
    return {"label": label, "placing": _placing(view, label), **_panels(value, view, label, marks)}


@singledispatch
def _panels(finder: object, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    """What the inspector needs in order to tune a finder of this class. Others are only named and placed."""
    return {}


@_panels.register
def _(sprite: Sprite, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    return {"looks": _looks(sprite), "scores": _scores(view, label, sprite, marks)}


@_panels.register
def _(detector: Detector, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    example = detector.example_of(view.frame)
    taught = example and {"boxes": example.boxes, "complete": example.complete}
    scored: list[Json] = []
    # The entry's card says why a search fails.
    with suppress(Error):
        for found in True, False:
            matches = view.find(label, misses=not found)[:_MAX_CANDIDATES]
            scored += [{"box": each.box, "score": round(each.score, 3), "found": found} for each in matches]
    state = {"version": id(detector), "threshold": detector.threshold, "taught": taught, "candidates": scored}
    return {"detector": state}


@_panels.register
def _(color: Color, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    return {"color": {"space": color.space, "lo": color.lo, "hi": color.hi, "min_area": color.min_area}}


@_panels.register
def _(text: Text, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    entries = view.content.entries.items()
    settings = {
        "pattern": text.pattern or "",
        "colors": text.colors or [],
        "characters": text.font.characters if text.font else None,
        "fonts": [other for other, entry in entries if other != label and entry.text.font],
    }
    return {"lines": _lines(view, label, text), "text": settings}


@_panels.register
def _(grid: Grid, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    shape = {"rows": grid.rows, "cols": grid.cols, "gutter": grid.gutter, "flipped": grid.flipped}
    return {"grid": shape, "cells": [match.text for match in view.find(label)[:MAX_BOXES]]}


@_panels.register
def _(table: Table, view: MapView, label: str, marks: list[MatchMark]) -> Json:
    try:
        finder, frame, box = view.table(label)
    except NotPlaced:
        return {}
    cells = view.find(label)[:MAX_BOXES]
    rows = [list(row) for _, row in groupby(cells, lambda cell: cell.box.y)]
    edges = finder.column_edges(frame, box)
    if box and table.columns is not None:
        # They can be dragged even while the table is empty.
        edges = [box.x + round(share * box.w) for share in table.columns]
    return {
        "table": {"header": table.header, "edges": edges, "found": table.columns is None},
        "rows": [[cell.text and redact(cell.text) for cell in row] for row in rows],
        "doubtful": [cell.box for cell in cells if cell.text is None],
    }


def color_mask(view: MapView, label: str | None, draft: Mapping[str, Any]) -> bytes:
    """A PNG that is white where a colour matches: the selected one, or one that is being chosen."""
    entry = view.content.entries.get(label or "")
    color, box = entry and entry.value, view.frame.box
    try:
        if "sample" in draft:
            color = Color.sample(view.frame, draft["sample"])
        elif isinstance(color, Color) and label:
            color, box = recolored(color, **draft) if draft else color, view.searched(label, None)
        else:
            return b""
    except Error:
        return b""
    mask = np.zeros(view.frame.pixels.shape[:2], np.uint8)
    mask[box.slices] = color.mask(view.frame, box) * np.uint8(255)
    return cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()


def _summary(view: MapView, label: str) -> str:
    entry = view.content.entries[label]
    if entry.role == "box":
        return "{2} × {3} at {0}, {1}".format(*view.box(label))
    if entry.value.kind != "text":
        return entry.title if entry.role == "unknown" else entry.finder.summary()
    rows = (entry.text.pattern or reader_of(view, label).read(view.frame)).splitlines()
    return f"“{redact(rows[-1])}”" if rows else "No text"


def _placing(view: MapView, label: str) -> Json:
    """What the entry's box follows or, if it has no box, what it is sought inside; and the choices."""
    entries = view.content.entries
    area = entries[label].area
    if isinstance(area, Region):
        edges = [(edge, "The frame's " + ("size" if edge == "stretch" else edge)) for edge in EDGES]
        others = [(other, other) for other in entries if other != label]
        return {
            "boxed": True,
            "place": area.anchor or area.edge,
            "choices": [("", "None"), *others, *edges],
        }
    boxes = [other for other, entry in entries.items() if entry.is_place]
    others = [(other, other) for other in dict.fromkeys([*boxes, area] if area else boxes)]
    return {"boxed": False, "place": area, "choices": [("", "The whole frame"), *others]}


def _scores(view: MapView, label: str, sprite: Sprite, marks: list[MatchMark]) -> Json:
    found, misses = view.find(label), view.find(label, misses=True)
    # The weakest matches are the ones worth judging.
    listed = [
        *found[: _MAX_CANDIDATES // 2],
        *found[_MAX_CANDIDATES // 2 :][-_MAX_CANDIDATES // 2 :],
        *misses,
    ]
    scored = {match.box: (match.score, match.text) for match in listed}
    for mark in marks:
        if not any(same_place(mark.box, box) for box in scored):
            scored[mark.box] = sprite.score_at(view.frame_for(view.content.entries[label]), mark.box), None
    matched = {match.box for match in found}
    candidates = [
        {
            "box": box,
            "score": round(score, 3),
            "found": box in matched,
            "why": why,
            "mark": next((mark.right for mark in marks if same_place(mark.box, box)), None),
        }
        for box, (score, why) in scored.items()
    ]
    return {
        "threshold": sprite.threshold,
        "allowed": sprite.allowances,
        "margin": round(Margin(view.frame, found, misses, sprite.threshold).value, 3) if found else None,
        "candidates": sorted(candidates, key=lambda candidate: candidate["score"]),
    }


def _lines(view: MapView, label: str, text: Text) -> list[Json]:
    """Each row of text, and what the entry reads there."""
    try:
        area = view.searched(label, None)
    except NotPlaced:
        return []
    # A half-taught font cannot tell where its unknown glyphs end, so the rows are found without it.
    unaided = Text(colors=text.colors, language=text.language)
    rows = _rows(unaided, view.frame, area) or (
        _rows(Text(colors=text.colors, font=text.font), view.frame, area) if text.font else []
    )
    lines = []
    for box, said in rows[:_MAX_CANDIDATES] or [(area, "")]:
        said = reader_of(view, label).read(view.frame, box) if text.font else said
        lines.append({"box": box, "text": redact(" ".join(said.split()))})
    return lines


def _rows(text: Text, frame: Frame, area: Box) -> list[tuple[Box, str]]:
    """Each row spans the area, so that it also holds any words that could not be read."""
    rows: list[tuple[Box, str]] = []
    # With no engine for its language there is nothing to list, yet a font can still be taught.
    with suppress(Error):
        for line in text.lines(frame, area):
            box, said = Box(area.x, line.box.y - 1, area.w, line.box.h + 2), line.text or ""
            if rows and rows[-1][0].contains(box.center):
                before, begun = rows.pop()
                box, said = box.union(before), f"{begun} {said}"
            rows.append((box.clip(area) or area, said))
    return rows


@lru_cache(maxsize=4)
def _looks(sprite: Sprite) -> list[Json]:
    """Colours and mask go apart, because a canvas forgets the colour of a transparent pixel."""
    return [
        {"art": data_url(encode_png(image[..., :3])), "mask": data_url(encode_png(_opaque_where(mask)))}
        for image, mask in ((image, sprite.mask(look)) for look, image in enumerate(sprite.images))
    ]


def _opaque_where(mask: Mask) -> Pixels:
    return np.repeat(mask[..., None] * np.uint8(255), 4, axis=2)
