"""From a map's content to the values of map.yaml. Whatever has its default value is left out."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from opnb.core.errors import BadArgument
from opnb.vision.color import Color
from opnb.vision.grid import Grid
from opnb.vision.grid.grid import default_col_names, default_row_names
from opnb.vision.map import schema
from opnb.vision.map.assets import Asset
from opnb.vision.map.content import Content, Entry, Kept, Thing
from opnb.vision.map.screen import Fit, Screen
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

SECTIONS = ("entries", "frames", "fits")
STORABLE = (Sprite, Color, Text, Grid, Region)


def encode(content: Content, earlier: tuple[Content, dict[str, Any]] | None = None) -> dict[str, Any]:
    """Each file is an Asset here; the store decides what to call it.

    `earlier` is another content with its encoding, which is reused for the items that the two share.
    """
    own = content.screen or Screen()
    old, values = earlier if earlier and earlier[0].screen == content.screen else (Content(), {})
    return {
        "screen": content.screen and {**_changes(own, Screen()), "scale": own.scale},
        "entries": {
            label: values["entries"][label] if old.entries.get(label) is entry else _entry(label, entry, own)
            for label, entry in content.entries.items()
        },
        "frames": {
            name: values["frames"][name] if old.frames.get(name) is kept else _frame(name, kept, own)
            for name, kept in content.frames.items()
        },
        "fits": {
            f"{w}x{h}": _changes(fit, Fit()) | {"zoom": fit.zoom} for (w, h), fit in content.fits.items()
        },
    }


def checksum(entries: Mapping[str, Entry | None]) -> str:
    """The same for the same finders in the same boxes, whether they are fresh or were saved and loaded."""
    values = {
        label: entry and _entry(label, replace(entry, screen=None, landmark=None), Screen())
        for label, entry in entries.items()
        if entry is None or isinstance(entry.thing, STORABLE)
    }
    text = json.dumps(values, default=lambda asset: asset.digest.hex(), sort_keys=True)
    return hashlib.sha256(repr(json.loads(text, parse_int=float)).encode()).hexdigest()[:8]


def _entry(label: str, entry: Entry, own: Screen) -> dict[str, Any]:
    values = _thing(label, entry.thing, own)
    area = entry.area
    if isinstance(area, Region):
        values |= {"grid" if isinstance(entry.thing, Grid) else "region": area.box}
        values |= _given(edge=area.edge, anchor=area.anchor, at=any(area.at) and area.at)
    elif area:
        values["region"] = area
    return values | _given(landmark=entry.landmark, screen=entry.screen and _changes(entry.screen, own))


def _thing(label: str, thing: Thing, own: Screen) -> dict[str, Any]:
    if isinstance(thing, Sprite):
        files = [Asset.sprite(label, image, thing.scale) for image in thing.images]
        return {"sprite": files if len(files) > 1 else files[0], **_options(thing, schema.SpriteKeys, own)}
    if isinstance(thing, Color):
        return {thing.space: [thing.lo, thing.hi], **_options(thing, schema.ColorKeys, own)}
    if isinstance(thing, Text):
        font = None if thing.font is None else Asset.font(label, thing.font)
        return {"text": thing.pattern, **_options(thing, schema.TextKeys, own), **_given(font=font)}
    if isinstance(thing, Grid):
        across, down = (round(gap, 2) for gap in thing.gutter)
        return {"grid": thing.box, "rows": thing.rows, "cols": thing.cols} | _given(
            gutter=across if across == down else (across, down),
            row_names=thing.row_names != default_row_names(thing.rows) and thing.row_names,
            col_names=thing.col_names != default_col_names(thing.cols) and thing.col_names,
            names=thing.names != "{col}{row}" and thing.names,
            flipped=thing.flipped,
        )
    if isinstance(thing, Region):
        return {}
    raise BadArgument(
        f"{label!r} is a {type(thing).__name__}, which a map file cannot hold. "
        "Keep finders of your own in an unnamed map, Map(), which stays in memory."
    )


def _options(finder: Sprite | Color | Text, keys: type[schema.PlaceKeys], own: Screen) -> dict[str, Any]:
    """The finder's keyword arguments that the file has a key for, where they are not the default."""
    kind = next(kind for kind in STORABLE if isinstance(finder, kind))
    defaults = {name: value.default for name, value in inspect.signature(kind).parameters.items()}
    defaults |= {"scale": own.scale, "threshold": Sprite.DEFAULT_THRESHOLD}
    names = [name for name in keys.model_fields if name in defaults and name not in ("region", "font")]
    return {name: getattr(finder, name) for name in names if getattr(finder, name) != defaults[name]}


def _frame(name: str, kept: Kept, own: Screen) -> dict[str, Any]:
    expect = {label: {"text": want} if isinstance(want, str) else want for label, want in kept.expect.items()}
    screen = _changes(replace(kept.screen, size=None), own)
    return {"image": Asset.frame(name, kept.encoded), **_given(screen=screen, expect=expect)}


def _changes(value: Screen | Fit, default: Screen | Fit) -> dict[str, Any]:
    usual = asdict(default)
    return {key: item for key, item in asdict(value).items() if item is not None and item != usual[key]}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
