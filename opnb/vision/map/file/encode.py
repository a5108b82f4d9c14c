"""From a map's content to the values of map.yaml. Whatever has its default value is left out."""

import hashlib
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.images import MAX_PIXELS
from opnb.core.text import composed
from opnb.vision.finder import Finder, finder_class
from opnb.vision.map.content import Content, Entry, KeptFrame
from opnb.vision.map.file.assets import FORMS, Asset
from opnb.vision.map.file.document import MAX_DEPTH, Bare
from opnb.vision.map.file.schema import SHORT_FORMS
from opnb.vision.map.scenes import SceneRecord
from opnb.vision.map.screen import Fit, ScreenGeometry
from opnb.vision.region import Region

SECTIONS = ("entries", "frames", "fits", "scenes", "repairs")
_MAX_DATA_DEPTH = MAX_DEPTH - 5


def encode(content: Content, earlier: tuple[Content, dict[str, Any]] | None = None) -> dict[str, Any]:
    """Each file is an Asset here; the store decides what to call it.

    `earlier` is another content with its encoding, which is reused for the items that the two share.
    """
    own = content.screen or ScreenGeometry()
    old, values = earlier if earlier and earlier[0].screen == content.screen else (Content(), {})
    encoded = {
        "screen": content.screen and {**_changes(own, ScreenGeometry()), "scale": own.scale},
        "entries": {
            label: values["entries"][label]
            if old.entries.get(label) is entry
            else encode_entry(label, entry, own)
            for label, entry in content.entries.items()
        },
        "frames": {
            name: values["frames"][name] if old.frames.get(name) is kept else _frame(kept, own)
            for name, kept in content.frames.items()
        },
        "fits": {
            f"{w}x{h}": _changes(fit, Fit()) | {"zoom": fit.zoom} for (w, h), fit in content.fits.items()
        },
        "scenes": {
            name: values["scenes"][name] if old.scenes.get(name) is scene else _scene(name, scene)
            for name, scene in content.scenes.items()
        },
        "repairs": {
            id: values["repairs"][id] if old.repairs.get(id) is record else _data(record.to_data(), 1, 0)
            for id, record in content.repairs.items()
        },
    }
    # Such a map could be saved, but never opened again.
    if _pixels(encoded["entries"]) > MAX_PIXELS:
        raise BadArgument(
            f"A map's finders may have {MAX_PIXELS:,} pixels in all. Use fewer frames, or two maps."
        )
    return encoded


def _pixels(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_pixels, value.values() if isinstance(value, dict) else value))
    return value.pixels if isinstance(value, Asset) else 0


def checksum(entries: Mapping[str, Entry | None]) -> str:
    """The same for the same finders in the same boxes, whether they are fresh or were saved and loaded."""
    values: dict[str, Any] = {label: entry and entry.title for label, entry in entries.items()}
    for label, entry in entries.items():
        with suppress(BadArgument):
            values[label] = entry and encode_entry(
                label, replace(entry, screen=None, landmark=None), ScreenGeometry()
            )
    text = json.dumps(values, default=lambda asset: asset.digest.hex(), sort_keys=True)
    return hashlib.sha256(repr(json.loads(text, parse_int=float)).encode()).hexdigest()[:8]


def encode_entry(label: str, entry: Entry, own: ScreenGeometry) -> dict[str, Any]:
    try:
        values = {} if entry.role == "box" else _finder(entry.finder, own)
    except Exception as error:
        raise BadArgument(
            f"{label!r} is a {entry.title}, which a map file cannot hold: {error}. Give its class a kind, "
            "to_data and from_data, or keep it in an unnamed map, Map(), which stays in memory."
        ) from error
    area = entry.area
    if isinstance(area, Region):
        values |= {"grid" if entry.role == "cells" else "region": area.box}
        values |= _given(edge=area.edge, anchor=area.anchor, at=any(area.at) and area.at)
    elif area:
        values["region"] = area
    return values | _given(landmark=entry.landmark, screen=entry.screen and _changes(entry.screen, own))


def _finder(finder: Finder, own: ScreenGeometry) -> dict[str, Any]:
    scale = finder_scale(finder)
    if keys := SHORT_FORMS.get(finder.kind):
        data = {key: value for key, value in finder.to_data().items() if (key, value) != ("scale", own.scale)}
        for key in keys.files.keys() & data.keys():
            assets = [
                Asset.of(each, scale) for each in (data[key] if isinstance(data[key], list) else [data[key]])
            ]
            data[key] = assets if len(assets) > 1 else assets[0]
        return data
    if finder.role != "unknown":
        loader = finder_class(finder.kind)
        if loader is None or loader.__name__ != type(finder).__name__:
            raise ValueError("it has no kind of its own")
        if not any("from_data" in vars(cls) for cls in loader.__mro__ if cls is not Finder):
            raise ValueError("it has no from_data method")
    return {"kind": finder.kind, "data": _data(finder.to_data(), scale, 0)}


def finder_scale(finder: object) -> float:
    """The scale that a finder's images are saved with."""
    scale = getattr(finder, "scale", 1)
    return scale if isinstance(scale, int | float) and scale > 0 else 1


def _data(value: Any, scale: float, depth: int) -> Any:
    """A finder's data as it is written. A file's name stands under its form, as in `{$array: ring.npy}`."""
    if depth > _MAX_DATA_DEPTH:
        raise ValueError(f"its data nests deeper than {_MAX_DATA_DEPTH} levels")
    if asset := Asset.of(value, scale):
        return {f"${asset.form}": asset}
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str) or key != composed(key) or (key[:1] == "$" and key[1:] in FORMS):
                raise ValueError(f"its data cannot have the key {key!r}")
        return {key: _data(item, scale, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_data(item, scale, depth + 1) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float) and math.isfinite(value):
        return Bare(json.dumps(value))
    raise ValueError(f"its data holds {value!r:.60}, which is not a JSON value, an array, a Frame or a Font")


def _frame(kept: KeptFrame, own: ScreenGeometry) -> dict[str, Any]:
    expect = {label: {"text": want} if isinstance(want, str) else want for label, want in kept.expect.items()}
    screen = _changes(replace(kept.screen, size=None), own)
    values = {"image": Asset.encoded("frame", kept.encoded), **_given(screen=screen, expect=expect)}
    return values if kept.scene is None else values | {"scene": kept.scene}


def _scene(name: str, scene: SceneRecord) -> Any:
    try:
        return _data(scene.to_data(), 1, 0)
    except ValueError as error:
        raise BadArgument(f"A map file cannot hold the scene {name!r}: {str(error).rstrip('.')}.") from error


def _changes(value: ScreenGeometry | Fit, default: ScreenGeometry | Fit) -> dict[str, Any]:
    usual = asdict(default)
    return {key: item for key, item in asdict(value).items() if item is not None and item != usual[key]}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
