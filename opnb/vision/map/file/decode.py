"""From map.yaml to a map's content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.vision.finder import Finder, finder_class
from opnb.vision.map.content import (
    Content,
    Entry,
    Expected,
    KeptFrame,
    UnknownFinder,
    checked_label,
    labelled,
)
from opnb.vision.map.file import schema
from opnb.vision.map.file.assets import FORMS, Asset, Files
from opnb.vision.map.file.document import Bare, Document, Place
from opnb.vision.map.file.encode import finder_scale
from opnb.vision.map.repairs import RepairRecord
from opnb.vision.map.scenes import SavedScene
from opnb.vision.map.screen import Fit, ScreenGeometry, Size, window_size
from opnb.vision.region import Region


@contextmanager
def errors_at(document: Document, place: Place) -> Iterator[None]:
    """Give a file and line to whatever is refused inside: the line of the key that the refusal names."""
    try:
        yield
    except (BadArgument, BadFile) as error:
        if isinstance(error, BadFile) and error.line:
            raise
        raise document.error((*place, str(error).split()[0]), str(error)) from error


def decode(document: Document, files: Files) -> Content:
    version = document.plain.get("format")
    if isinstance(version, str) and re.fullmatch(r"\d{1,9}", version) and int(version) > schema.FORMAT:
        raise document.error(
            ("format",), f"has format {version}, from a newer opnb. Upgrade opnb to read it."
        )
    keys = document.parse(schema.MapKeys, document.plain)
    if keys.format != schema.FORMAT:
        raise document.error(("format",), f"has no known format. Write `format: {schema.FORMAT}`.")
    decoder = _Decoder(document, files)
    decoder.own = decoder.screen(keys.screen, ())
    content = Content(
        decoder.own,
        {label: decoder.entry(label, value) for label, value in keys.entries.items()},
        {name: decoder.frame(name, value) for name, value in keys.frames.items()},
        dict(decoder.fit(size, value) for size, value in keys.fits.items()),
        {name: decoder.scene(name, value) for name, value in keys.scenes.items()},
        {id: decoder.repair(id, value) for id, value in keys.repairs.items()},
    )
    _check_references(document, content)
    return content


def _check_references(document: Document, content: Content) -> None:
    mentions: list[tuple[Place, str]] = [
        (("frames", name, "expect", label), label)
        for name, kept in content.frames.items()
        for label in kept.expect
    ]
    for label, entry in content.entries.items():
        if entry.depends_on:
            place: Place = ("entries", label, "region" if isinstance(entry.area, str) else "anchor")
            mentions.append((place, entry.depends_on))
            if problem := content.anchor_problem(label):
                raise document.error(place, problem)
    for place, label in mentions:
        if label not in content.entries:
            raise document.error(place, f"There is no entry {label!r}. {suggest(label, content.entries)}")


class _Decoder:
    def __init__(self, document: Document, files: Files) -> None:
        self.document = document
        self.files = files
        self.own: ScreenGeometry | None = None
        self._loaded: list[tuple[str, Any, float]] = []
        """The name, value and scale of each file of the entry that is being read."""

    def screen(self, value: Any, place: Place) -> ScreenGeometry | None:
        """What a `screen` key leaves out is taken from the map's own."""
        if value is None:
            return None
        keys = self.document.parse(schema.ScreenKeys, value, (*place, "screen"))
        return replace(self.own or ScreenGeometry(), **keys.model_dump(exclude_unset=True))

    def entry(self, label: str, value: Any) -> Entry:
        place = ("entries", label)
        if isinstance(value, list):
            value = {"region": value}
        elif isinstance(value, str):
            value = {"sprite": value}
        kind = next((kind for kind in schema.KINDS if kind in (value or ())), None)
        if kind is None or (kind == "region" and value.keys() - schema.PlaceKeys.model_fields):
            raise self._unknown_kind(place, value or {})
        keys = self.document.parse(schema.KINDS[kind], value, place)
        with errors_at(self.document, place):
            area = _area(keys)
            held = labelled(self._value(keys, area, place), checked_label(label))
            return Entry(held, landmark=getattr(keys, "landmark", None)).placed(
                area, self.screen(keys.screen, place)
            )

    def frame(self, name: str, value: Any) -> KeptFrame:
        place = ("frames", name)
        keys = self.document.parse(
            schema.FrameKeys, {"image": value} if isinstance(value, str) else value, place
        )
        with errors_at(self.document, (*place, "image")):
            encoded, pixels = self.files.saved_frame(keys.image)
        screen = self.screen(keys.screen, place) or self.own or ScreenGeometry()
        expect: dict[str, Expected] = {}
        for label, wanted in keys.expect.items():
            if isinstance(wanted, dict) and list(wanted) != ["text"]:
                raise self.document.error((*place, "expect", label), "The only key allowed here is 'text'.")
            expect[label] = wanted["text"] if isinstance(wanted, dict) else wanted
        return KeptFrame(encoded, replace(screen, size=window_size(pixels, screen.scale)), expect, keys.scene)

    def scene(self, name: str, value: Any) -> SavedScene:
        place = ("scenes", name)
        if not isinstance(value, dict):
            raise self.document.error(place, f"The scene {name!r} needs keys under it: when, exits, dismiss.")
        with errors_at(self.document, place):
            checked_label(name)
        return SavedScene(self._data(value, place))

    def repair(self, id: str, value: Any) -> RepairRecord:
        try:
            return RepairRecord.model_validate(self._data(value, ("repairs", id)))
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            problem = f"This repair's {key} is wrong: {first['msg']}. Fix or delete it."
            raise self.document.error(("repairs", id), problem) from None

    def fit(self, size: str, value: Any) -> tuple[Size, Fit]:
        place = ("fits", size)
        if not (sides := re.fullmatch(r"([1-9]\d{0,5})x([1-9]\d{0,5})", size)):
            raise self.document.error(
                place, f"A fit is named by a window size, as in 1280x720, not {size!r}."
            )
        keys = self.document.parse(schema.FitKeys, value or {}, place)
        return (int(sides[1]), int(sides[2])), Fit(keys.zoom, keys.offset, keys.moved)

    def _unknown_kind(self, place: Place, value: dict[str, Any]) -> BadFile:
        known = {key for model in schema.KINDS.values() for key in model.model_fields}
        if unknown := next((key for key in value if key not in known), None):
            return self.document.error(
                (*place, unknown), f"Unknown key {unknown!r}. {suggest(unknown, known)}"
            )
        kinds = ", ".join(kind for kind in schema.KINDS if kind not in value)
        return self.document.error(place, f"{place[-1]!r} does not say what it is. Add one of: {kinds}.")

    def _value(self, keys: schema.PlaceKeys, area: Region | str | None, place: Place) -> Finder | Region:
        self._loaded = []
        if isinstance(keys, schema.ShortKeys):
            finder = keys.finder.from_data(self._short_data(keys, place))
        elif isinstance(keys, schema.FinderKeys):
            if keys.kind.casefold() in (*schema.SHORT_FORMS, "region"):
                raise BadArgument(
                    f"kind is not needed for a {keys.kind}. Write its keys in the entry itself."
                )
            unknown = UnknownFinder(keys.kind, self._data(keys.data, (*place, "data")))
            finder = unknown.load() if finder_class(keys.kind) else unknown
        elif isinstance(area, Region):
            return area
        else:
            raise BadArgument(f"region should be {schema.BOX}.")
        for name, value, _ in self._loaded:
            self.files.note(Asset.of(value, finder_scale(finder)), name)
        return finder

    def _short_data(self, keys: schema.ShortKeys, place: Place) -> dict[str, Any]:
        data = keys.model_dump(exclude_none=True, exclude={"landmark", *schema.PlaceKeys.model_fields})
        for key, form in keys.files.items():
            if isinstance(names := data.get(key), list):
                data[key] = [self._file(form, name, (*place, key, index)) for index, name in enumerate(names)]
            elif names:
                data[key] = self._file(form, names, (*place, key))
        if "scale" in type(keys).model_fields:
            # An image's own scale comes before the map's, unless it is the 1 that any other PNG has.
            scales = [scale for _, _, scale in self._loaded[:1] if scale != 1]
            data.setdefault("scale", scales[0] if scales else (self.own or ScreenGeometry()).scale)
        return data

    def _data(self, value: Any, place: Place) -> Any:
        if isinstance(value, list):
            return [self._data(item, (*place, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value.value if isinstance(value, Bare) else value
        for form in FORMS:
            if value.keys() == {f"${form}"}:
                return self._file(form, str(value[f"${form}"]), place)
        return {key: self._data(item, (*place, key)) for key, item in value.items()}

    def _file(self, form: str, name: str, place: Place) -> Any:
        with errors_at(self.document, place):
            value, scale = self.files.load(form, name)
        self._loaded.append((name, value, scale))
        return value


def _area(keys: schema.PlaceKeys) -> Region | str | None:
    box = keys.region
    if isinstance(keys, schema.GridKeys) and not isinstance(box, str):
        if box is not None:
            raise BadArgument("region can only be a label on a grid, whose own box is under 'grid'.")
        box = keys.grid
    if isinstance(box, tuple):
        return Region(box, edge=keys.edge, anchor=keys.anchor, at=keys.at)
    if keys.edge or keys.anchor:
        raise BadArgument(f"{'edge' if keys.edge else 'anchor'} needs a region of {schema.BOX} to move.")
    return box
