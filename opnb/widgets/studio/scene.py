"""What a view draws of a map over one frame. The shapes are declared in `front/types.d.ts`."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

import cv2
import numpy as np

from opnb.core.errors import Error
from opnb.core.frame import Frame, Pixels, encode_png
from opnb.core.geometry import Box
from opnb.core.secrets import redact
from opnb.vision.blobs import Mask
from opnb.vision.color import Color
from opnb.vision.grid import Grid
from opnb.vision.map.content import Entry
from opnb.vision.map.reader import Reader
from opnb.vision.map.view import View
from opnb.vision.overlay import label_color
from opnb.vision.region import EDGES, NotPlaced, Region
from opnb.vision.sprite import Margin, Sprite
from opnb.vision.text.text import Text
from opnb.widgets.studio.edits import recolored
from opnb.widgets.studio.sprite_edits import same_place
from opnb.widgets.studio.undo import Mark

Json: TypeAlias = dict[str, Any]

MOST_BOXES = 1000
"""How many of an entry's matches are drawn. Its count is always whole."""
_MOST_CANDIDATES = 60
_THUMB = 96
_KINDS = {Sprite: "sprite", Color: "color", Text: "text", Grid: "grid", Region: "region"}


def kind_of(entry: Entry) -> str:
    return next((name for kind, name in _KINDS.items() if isinstance(entry.thing, kind)), "finder")


def card(view: View, label: str) -> Json:
    """One entry for the gallery and the stage. An entry that fails says why, and the others go on."""
    entry = view.content.entries[label]
    thing = entry.thing
    shown: Json = {
        "label": label,
        "kind": kind_of(entry),
        "color": "#" + bytes(label_color(label)).hex(),
        "thumb": _thumb(thing) if isinstance(thing, Sprite | Color) else None,
        "summary": "",
        "count": None,
        "area": None,
        "matches": [],
        "problem": None,
    }
    try:
        shown["area"] = view.area(label)
        shown["summary"] = _summary(view, label)
        if not isinstance(thing, Region) and not (isinstance(thing, Text) and thing.pattern is None):
            found = view.find(label)
            shown["count"] = None if isinstance(thing, Grid) else len(found)
            shown["matches"] = [match.box for match in found[:MOST_BOXES]]
    except Error as error:
        shown["problem"] = str(error)
    return shown


def detail(view: View, label: str, marks: list[Mark]) -> Json:
    """The selected entry, for the inspector. `marks` are those made on this frame."""
    entry = view.content.entries[label]
    thing = entry.thing
    shown: Json = {"label": label, "kind": kind_of(entry), "placing": _placing(view, label)}
    if isinstance(thing, Sprite):
        shown |= {"looks": _looks(thing), "scores": _scores(view, label, thing, marks)}
    elif isinstance(thing, Color):
        shown["color"] = {"space": thing.space, "lo": thing.lo, "hi": thing.hi, "min_area": thing.min_area}
    elif isinstance(thing, Text):
        shown |= {"lines": _lines(view, label, thing), "text": _text(view, label, thing)}
    elif isinstance(thing, Grid):
        names = [match.text for match in view.find(label)[:MOST_BOXES]]
        shape = {"rows": thing.rows, "cols": thing.cols, "gutter": thing.gutter, "flipped": thing.flipped}
        shown |= {"grid": shape, "cells": names}
    return shown


def veil(view: View, label: str | None, draft: Mapping[str, Any]) -> bytes:
    """A PNG that is white where a colour matches: the selected one, or one that is being chosen."""
    entry = view.content.entries.get(label or "")
    color, box = entry and entry.thing, view.frame.box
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


def _summary(view: View, label: str) -> str:
    thing = view.content.entries[label].thing
    if isinstance(thing, Sprite):
        looks = f", {len(thing.images)} looks" if len(thing.images) > 1 else ""
        return f"{thing.size[0]} × {thing.size[1]}{looks}"
    if isinstance(thing, Text):
        rows = (
            _reader(view, label).read(view.frame).splitlines() if thing.pattern is None else [thing.pattern]
        )
        return f"“{redact(rows[-1])}”" if rows else "No text"
    if isinstance(thing, Grid):
        return f"{thing.rows} rows, {thing.cols} columns"
    if isinstance(thing, Region):
        return "{2} × {3} at {0}, {1}".format(*view.box(label))
    return f"{thing.space.upper()} range" if isinstance(thing, Color) else type(thing).__name__


def _placing(view: View, label: str) -> Json:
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
    boxes = [other for other, entry in entries.items() if isinstance(entry.thing, Region | Grid)]
    others = [(other, other) for other in dict.fromkeys([*boxes, area] if area else boxes)]
    return {"boxed": False, "place": area, "choices": [("", "The whole frame"), *others]}


def _scores(view: View, label: str, sprite: Sprite, marks: list[Mark]) -> Json:
    found, misses = view.find(label), view.find(label, misses=True)
    # The weakest matches are the ones worth judging.
    listed = [
        *found[: _MOST_CANDIDATES // 2],
        *found[_MOST_CANDIDATES // 2 :][-_MOST_CANDIDATES // 2 :],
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
        "margin": round(Margin(view.frame, found, misses, sprite.threshold).value, 3) if found else None,
        "candidates": sorted(candidates, key=lambda candidate: candidate["score"]),
    }


def _lines(view: View, label: str, text: Text) -> list[Json]:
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
    for box, said in rows[:_MOST_CANDIDATES] or [(area, "")]:
        said = _reader(view, label).read(view.frame, box) if text.font else said
        lines.append({"box": box, "text": redact(" ".join(said.split()))})
    return lines


def _rows(text: Text, frame: Frame, area: Box) -> list[tuple[Box, str]]:
    """Each row spans the area, so that it also holds any words that could not be read."""
    rows: list[tuple[Box, str]] = []
    # With no Tesseract there is nothing to list, yet a font can still be taught.
    with suppress(Error):
        for line in text.lines(frame, area):
            box, said = Box(area.x, line.box.y - 1, area.w, line.box.h + 2), line.text or ""
            if rows and rows[-1][0].contains(box.center):
                before, begun = rows.pop()
                box, said = box.union(before), f"{begun} {said}"
            rows.append((box.clip(area) or area, said))
    return rows


def _text(view: View, label: str, text: Text) -> Json:
    entries = view.content.entries.items()
    fonts = [other for other, entry in entries if other != label and getattr(entry.thing, "font", None)]
    return {
        "pattern": text.pattern or "",
        "colors": text.colors or [],
        "characters": text.font.characters if text.font else None,
        "fonts": fonts,
    }


def _reader(view: View, label: str) -> Reader:
    text = view.content.entries[label].searcher
    assert isinstance(text, Text)
    return Reader(lambda _: view, label, text)


@lru_cache(maxsize=256)
def _thumb(finder: Sprite | Color) -> str:
    if isinstance(finder, Color):
        return _data_url(finder._repr_png_())
    step = -(-max(finder.size) // _THUMB)
    return _data_url(encode_png(finder.images[0][::step, ::step]))


@lru_cache(maxsize=4)
def _looks(sprite: Sprite) -> list[Json]:
    """Colours and mask go apart, because a canvas forgets the colour of a transparent pixel."""
    return [
        {"art": _data_url(encode_png(image[..., :3])), "mask": _data_url(encode_png(_opaque_where(mask)))}
        for image, mask in ((image, sprite.mask(look)) for look, image in enumerate(sprite.images))
    ]


def _opaque_where(mask: Mask) -> Pixels:
    return np.repeat(mask[..., None] * np.uint8(255), 4, axis=2)


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
