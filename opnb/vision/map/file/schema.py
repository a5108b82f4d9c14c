"""The keys of map.yaml. A field's description is what an error says the value should be.

Any finder can be saved as a `kind` with its `data`. The four that people write by hand have a short form
instead, in which the keys of their data stand in the entry itself and are checked here.
"""

from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from opnb.vision.color import Color
from opnb.vision.finder import Finder
from opnb.vision.grid import Grid
from opnb.vision.region import EDGES, Edge
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

FORMAT = 1

Number: TypeAlias = Annotated[float, Field(ge=-1e9, le=1e9)]
Factor: TypeAlias = Annotated[float, Field(ge=1 / 64, le=64)]
Length: TypeAlias = Annotated[int, Field(ge=1, le=1_000_000)]
Pair: TypeAlias = tuple[Number, Number]
Triple: TypeAlias = tuple[Number, Number, Number]
Rectangle: TypeAlias = tuple[Number, Number, Number, Number]

BOX = "four numbers, [x, y, w, h]"
_RANGE = "a low and a high colour, as in [[200, 0, 0], [255, 60, 60]]"
_FACTOR = "a number from 1/64 to 64"
_SECTION = "a list of `name:` keys, indented"


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ScreenKeys(Keys):
    size: tuple[Length, Length] | None = Field(None, description="two whole numbers, [width, height]")
    scale: Factor = Field(1, description=_FACTOR)
    zoom: Factor = Field(1, description=_FACTOR)
    offset: Pair = Field((0, 0), description="two numbers, [x, y]")


class MapKeys(Keys):
    format: int
    screen: Any = None
    entries: dict[str, Any] = Field({}, description=_SECTION)
    frames: dict[str, Any] = Field({}, description=_SECTION)
    fits: dict[str, Any] = Field({}, description=_SECTION)
    scenes: dict[str, Any] = Field({}, description=_SECTION)
    repairs: dict[str, Any] = Field({}, description=_SECTION)


class PlaceKeys(Keys):
    region: Rectangle | str | None = Field(None, description=f"{BOX}, or the label of a region")
    edge: Annotated[Edge, BeforeValidator(_lowered)] | None = Field(
        None, description=f"one of {', '.join(EDGES)}"
    )
    anchor: str | None = Field(None, description="the label of another entry")
    at: Pair = Field((0, 0), description="two numbers, [x, y]")
    screen: Any = None


class FinderKeys(PlaceKeys):
    kind: str = Field(description="the kind of a Finder class")
    data: Any = None


class ShortKeys(PlaceKeys):
    finder: ClassVar[type[Finder]]
    files: ClassVar[dict[str, str]] = {}
    """The keys whose values name files, with the form of each."""


class AllowKeys(Keys):
    mirror: bool | None = None
    rotation: bool | None = None
    scale: Pair | None = Field(None, description="the smallest and the largest size, as in [0.5, 2]")
    recolor: bool | None = None
    cover: Number | None = None
    deform: bool | None = None


class SpriteKeys(ShortKeys):
    finder = Sprite
    files: ClassVar = {"sprite": "image"}

    sprite: Annotated[list[str], BeforeValidator(_listed)] = Field(
        min_length=1, description="a file's name, or a list of them"
    )
    threshold: Number | None = None
    allow: AllowKeys | None = Field(None, description="allowances, as in {mirror: true, cover: 0.2}")
    landmark: Pair | None = Field(None, description="two numbers, [x, y]")
    scale: Factor | None = Field(None, description=_FACTOR)


class ColorKeys(ShortKeys):
    finder = Color

    rgb: tuple[Triple, Triple] | None = Field(None, description=_RANGE)
    hsv: tuple[Triple, Triple] | None = Field(None, description=_RANGE)
    min_area: Number | None = None
    max_area: Number | None = None
    scale: Factor | None = Field(None, description=_FACTOR)


class TextKeys(ShortKeys):
    finder = Text
    files: ClassVar = {"font": "font"}

    text: str | None = Field(None, description="a phrase, or left empty for any text")
    colors: list[tuple[int, int, int] | str] | None = Field(
        None, description="a list of colours, as in [[255, 255, 0], [0, 255, 255]]"
    )
    font: str | None = None
    regex: bool | None = Field(None, description="true or false")
    fuzzy: bool | None = Field(None, description="true or false")
    exact: bool | None = Field(None, description="true or false")
    language: str | None = None
    characters: str | None = Field(None, description="a string in quotes, as in '0123456789/'")
    min_confidence: Number | None = None


class GridKeys(ShortKeys):
    finder = Grid

    grid: Rectangle = Field(description=BOX)
    rows: int = Field(description="a whole number")
    cols: int = Field(description="a whole number")
    gutter: Number | Pair | None = Field(None, description="a number, or two: [across, down]")
    row_names: list[str] | None = None
    col_names: list[str] | None = None
    names: str | None = Field(None, description='a pattern in quotes, such as "{col}{row}"')
    flipped: bool | None = Field(None, description="true or false")


class FrameKeys(Keys):
    image: str
    screen: Any = None
    expect: dict[str, list[tuple[int, int]] | int | dict[str, str]] = Field(
        {}, description="labels, each with a count, a list of [x, y] points or {text: ...}"
    )
    scene: str | None = Field(None, description="the name of a scene")


class FitKeys(Keys):
    zoom: Factor = Field(1, description=_FACTOR)
    offset: Pair = Field((0, 0), description="two numbers, [x, y]")
    moved: dict[str, Pair] = Field({}, description="labels, each with [dx, dy]")


KINDS: dict[str, type[PlaceKeys]] = {
    "kind": FinderKeys,
    "sprite": SpriteKeys,
    "rgb": ColorKeys,
    "hsv": ColorKeys,
    "text": TextKeys,
    "grid": GridKeys,
    "region": PlaceKeys,
}
"""The first of these keys that an entry has says what it is."""

SHORT_FORMS = {keys.finder.kind: keys for keys in ShortKeys.__subclasses__()}
