"""Reading a game map of Operator (github.com/jeffbai996/operator). Like Operator, it ignores extra keys."""

from itertools import chain
from typing import Any

from pydantic import BaseModel, Field

from opnb.core.errors import BadArgument, suggest
from opnb.core.text import numbered
from opnb.vision.color import Color
from opnb.vision.grid import Grid
from opnb.vision.map.content import Content, Entry, FinderOrRegion, checked_label, labelled
from opnb.vision.map.file.assets import Files
from opnb.vision.map.file.decode import errors_at
from opnb.vision.map.file.document import Document, Place
from opnb.vision.map.file.schema import BOX, Length, Number, Rectangle, Triple
from opnb.vision.map.screen import ScreenGeometry
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

_HSV = "three numbers, [hue, saturation, value]"


class _OperatorMap(BaseModel):
    game: str = Field(min_length=1, description="a name")
    viewport: tuple[Length, Length] = Field((1280, 800), description="two whole numbers, [width, height]")
    regions: dict[str, Rectangle] = Field({}, description=f"names, each with {BOX}")
    colors: dict[str, Any] = {}
    templates: dict[str, str] = Field({}, description="labels, each with an image's path")
    ocr: list[Any] = []
    grids: dict[str, Any] = {}


class _OperatorColor(BaseModel):
    lo: Triple = Field(description=_HSV)
    hi: Triple = Field(description=_HSV)
    min_area: Number = 60


class _OperatorOcr(BaseModel):
    label: str = "text"
    region: Rectangle | str | None = Field(None, description=f"a region's name, or {BOX}")
    min_conf: Number = 40


class _OperatorGrid(BaseModel):
    region: str
    cols: list[str]
    rows: list[str]
    label: str = "{col}{row}"
    flipped: bool = False


def is_operator_map(document: Document) -> bool:
    return "format" not in document.plain and not document.plain.keys().isdisjoint(_OperatorMap.model_fields)


def decode_operator(document: Document, files: Files) -> Content:
    keys = document.parse(_OperatorMap, document.plain)
    entries: dict[str, Entry] = {}

    def add(label: str, suffix: str, added: FinderOrRegion, area: Region | str | None = None) -> str:
        """Operator's sections may share a label and a map's entries may not, so a repeat gains a suffix."""
        free = next(name for name in chain([label], numbered(f"{label}_{suffix}", "")) if name not in entries)
        entries[free] = Entry(labelled(added, checked_label(free))).placed(area, None)
        return free

    def stretched(region: str | Rectangle) -> Region:
        if isinstance(region, str) and region not in keys.regions:
            raise BadArgument(f"region {region!r} is not under 'regions'. {suggest(region, keys.regions)}")
        return Region(keys.regions[region] if isinstance(region, str) else region, edge="stretch")

    place: Place
    for label, value in keys.colors.items():
        color = document.parse(_OperatorColor, value, place := ("colors", label))
        with errors_at(document, place):
            add(label, "color", Color.hsv(color.lo, color.hi, min_area=color.min_area))
    for label, name in keys.templates.items():
        with errors_at(document, ("templates", label)):
            add(label, "template", Sprite(files.load("image", name)[0], scale=1))
    readers = []
    for index, value in enumerate(keys.ocr):
        ocr = document.parse(_OperatorOcr, value, place := ("ocr", index))
        with errors_at(document, place):
            text = Text(min_confidence=max(ocr.min_conf, 0) / 100)
            readers.append(
                (add(ocr.label, "text", text, stretched(ocr.region) if ocr.region else None), ocr.region)
            )
    for label, value in keys.grids.items():
        grid = document.parse(_OperatorGrid, value, place := ("grids", label))
        with errors_at(document, place):
            area = stretched(grid.region)
            pattern = grid.label + "".join(part for part in ("{col}", "{row}") if part not in grid.label)
            names: dict[str, Any] = {"row_names": grid.rows, "col_names": grid.cols, "names": pattern}
            board = Grid(area, len(grid.rows), len(grid.cols), flipped=grid.flipped, **names)
            readers.append((add(label, "grid", board, area), grid.region))
    for name in keys.regions:
        # A text or grid that is named after its region already stands for it.
        if (name, name) not in readers:
            with errors_at(document, ("regions", name)):
                add(name, "region", stretched(name), stretched(name))
    return Content(ScreenGeometry(keys.viewport), entries)
