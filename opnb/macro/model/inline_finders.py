"""Finders that are kept inside a macro: one given as a target, and Operator's `specs`."""

from abc import abstractmethod
from typing import Annotated, Any, TypeAlias

from pydantic import Field, InstanceOf, PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box
from opnb.macro.model.nodes import Node, parse_tagged
from opnb.vision.color import Color
from opnb.vision.finder import Finder
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text


class InlineFinder(Node):
    """A finder in the place of a label."""

    kind = "finder"
    finder: InstanceOf[Finder]

    def to_data(self, fill: Any = None) -> Any:
        if fill:
            return self
        raise BadArgument(
            f"{self.finder!r} cannot be saved in a macro. Put it in the map, and use its label."
        )

    def __hash__(self) -> int:
        # Each frame looks it up, and a finder may be slow to hash or have no hash.
        return hash(type(self.finder))


class Spec(Node):
    tag = "kind"
    label: Annotated[str, Field(min_length=1)]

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
