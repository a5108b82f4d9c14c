"""Finders that are kept inside a macro: one given as a target, and Operator's `specs`."""

from abc import abstractmethod
from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field, InstanceOf, PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.frame import encode_png
from opnb.core.geometry import Box
from opnb.core.images import open_image
from opnb.macro.model.nodes import Node, parse_tagged
from opnb.macro.model.python_source import SourceWriter
from opnb.vision.color import Color
from opnb.vision.finder import Finder, finder_class
from opnb.vision.sprite import Sprite
from opnb.vision.sprite.images import to_rgba
from opnb.vision.text.text import Text

_PICTURE = "$png"


class InlineFinder(Node):
    """A finder in the place of a label. It is saved as `{"finder": kind, "data": ...}`, pictures included."""

    kind = "finder"
    finder: InstanceOf[Finder]

    def to_data(self, for_file: bool = True) -> Any:
        if not for_file:
            return self
        try:
            if not (kind := vars(type(self.finder)).get("kind")):
                raise NotImplementedError("its class has no kind")
            return {"finder": kind, "data": _encoded(self.finder.to_data())}
        except NotImplementedError as error:
            raise BadArgument(f"{self.finder!r} cannot be saved in a macro, as {error}.") from None

    @classmethod
    def from_data(cls, saved: dict[str, Any]) -> Self:
        if saved.keys() != {"finder", "data"}:
            raise BadArgument('A finder is saved as {"finder": kind, "data": ...}.')
        if not (kind := finder_class(str(saved["finder"]))):
            raise BadArgument(f"No finder has the kind {saved['finder']!r}. Import its class first.")
        try:
            return cls(finder=kind.from_data(_decoded(saved["data"])))
        except Exception as error:
            raise BadArgument(f"This is not the data of a {kind.__name__}: {error}") from error

    def source(self, writer: SourceWriter) -> str:
        return repr(self.to_data() if writer.runnable else self.finder)

    def __hash__(self) -> int:
        # Each frame looks it up, and a finder may be slow to hash or have no hash.
        return hash(type(self.finder))


def _encoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _encoded(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.shape[2:] == (4,):
        return {_PICTURE: b64encode(encode_png(value)).decode()}
    if not isinstance(value, str | int | float | None):
        raise NotImplementedError(f"it holds a {type(value).__name__}. Put it in the map, and use its label")
    return value


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _PICTURE in value:
        return to_rgba(open_image(BytesIO(b64decode(value[_PICTURE])))[0])
    return {name: _decoded(item) for name, item in value.items()}


class Spec(Node):
    tag = "kind"
    label: Annotated[str, Field(min_length=1)]

    def source(self, writer: SourceWriter) -> str:
        return repr(self.to_data())

    @abstractmethod
    def finder(self, scale: float) -> Finder:
        """Operator measures in the pixels of the frame at hand, whose scale this is."""


class ColorSpec(Spec):
    kind = "color"
    lo: tuple[float, float, float]
    hi: tuple[float, float, float]
    min_area: Annotated[int, Field(ge=0)] = 60

    def finder(self, scale: float) -> Finder:
        return Color.hsv(self.lo, self.hi, min_area=max(self.min_area, 1), scale=scale)


class TemplateSpec(Spec):
    kind = "template"
    template_path: str
    threshold: Annotated[float, Field(gt=0, le=1)] | None = None

    def finder(self, scale: float) -> Finder:
        return Sprite.open(
            self.template_path, threshold=self.threshold or Sprite.DEFAULT_THRESHOLD, scale=scale
        )


class TextSpec(Spec):
    kind = "text"
    label: Annotated[str, Field(min_length=1)] = "text"
    region: Annotated[Box, PlainValidator(Box.of)] | None = None
    min_conf: Annotated[float, Field(ge=0, le=100)] = 40

    def finder(self, scale: float) -> Finder:
        return Text(region=self.region, min_confidence=self.min_conf / 100)


def _parse_spec(value: Any) -> Spec:
    if isinstance(value, Spec):
        return value
    if not isinstance(value, dict):
        raise BadArgument(f"A spec is an object with a kind and a label, not {type(value).__name__}.")
    kinds = {kind.kind: kind for kind in Spec.__subclasses__()}
    return parse_tagged(value, Spec, kinds)  # type: ignore[type-abstract]


AnySpec: TypeAlias = Annotated[Spec, PlainValidator(_parse_spec)]
