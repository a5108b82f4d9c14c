"""Conditions: descriptions of what the screen may show. The runtime decides whether they hold."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NoReturn, TypeAlias

from pydantic import Field, PlainValidator, field_validator

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import BoxLike
from opnb.core.match import Match
from opnb.macro.model.inline_finders import InlineFinder
from opnb.macro.model.nodes import AnyCase, Name, Node, Number, OrParam, Place, Seconds, parse_tagged
from opnb.macro.model.python_source import Source, SourceWriter
from opnb.vision.finder import Finder
from opnb.vision.text.ocr.phrases import LONGEST_PATTERN

RegionLike: TypeAlias = str | BoxLike | Match | None
Measure: TypeAlias = Literal["count", "gained", "number"]
Comparison: TypeAlias = Literal[">=", ">", "==", "!=", "<=", "<"]

STABLE_SECONDS = 0.3

_BRACKETS = "Put each comparison in brackets: (count('log') >= 12) & visible('bank')."


class Condition(Node):
    """Join conditions with `&`, `|` and `~`."""

    tag = "is"

    def __and__(self, other: "ConditionLike") -> "Condition":
        return all_of(self, _joinable(other))

    def __or__(self, other: "ConditionLike") -> "Condition":
        return any_of(self, _joinable(other))

    def __invert__(self) -> "Condition":
        return Not.of(condition=self)

    def __rand__(self, other: "ConditionLike") -> "Condition":
        return all_of(_joinable(other), self)

    def __ror__(self, other: "ConditionLike") -> "Condition":
        return any_of(_joinable(other), self)

    def __bool__(self) -> NoReturn:
        raise BadArgument(
            f"{self!r} describes a screen, and is neither true nor false until a Controller looks. "
            "Use &, | and ~ in place of and, or and not; when(condition, ...) inside a macro; "
            "or `if bot.sees(condition):` in Python."
        )

    @cached_property
    def leaves(self) -> tuple["Condition", ...]:
        inner = [each for name, each in self.children if isinstance(each, Condition) and name != "label"]
        return tuple(leaf for child in inner for leaf in child.leaves) if inner else (self,)

    @cached_property
    def reads(self) -> bool:
        """Whether deciding it takes OCR, or may be as slow."""
        return any(
            isinstance(node, TextCondition | InScene | FunctionCondition)
            or (isinstance(node, Compare) and node.measure == "number")
            for _, node in self.walk()
        )

    @cached_property
    def watch_seconds(self) -> float:
        """For how long the screen must be watched before it can be decided."""
        return max((leaf.seconds for leaf in self.leaves if isinstance(leaf, Stable)), default=0)


ConditionLike: TypeAlias = Condition | Callable[[Frame], object]


class FunctionCondition(Condition):
    """The user's own function of a frame. No file can hold or name one."""

    kind = "function"
    test: Callable[[Frame], object]

    def model_post_init(self, _: Any) -> None:
        if getattr(self.test, "__module__", "").startswith("opnb.macro."):
            raise BadArgument(f"{self._name} is not a condition. Call it to make one, as in changed().")
        try:
            with suppress(ValueError):
                inspect.signature(self.test).bind(None)
        except TypeError:
            raise BadArgument(f"As a condition, {self._name} must take one argument: the frame.") from None

    @property
    def _name(self) -> str:
        return getattr(self.test, "__name__", type(self.test).__name__)

    def to_data(self, for_file: bool = True) -> Any:
        if not for_file:
            return self
        raise BadArgument(
            f"The function {self._name} is a condition here, and a file cannot hold code. "
            "Use visible(), count() or another condition, with a Finder of your own if need be."
        )

    def source(self, writer: SourceWriter) -> Source:
        if writer.runnable and self._name == "<lambda>":
            raise BadArgument("A <lambda> cannot be written out as Python. Give it a name with def.")
        return self._name

    def __hash__(self) -> int:
        return hash(self._name)


def parse_condition(value: Any) -> Condition:
    if isinstance(value, Condition):
        return value
    if isinstance(value, dict):
        return parse_tagged(value, Condition, _KINDS)
    if isinstance(value, Quantity):
        raise BadArgument(f"Compare it with a number to make a condition: {value!r} >= 1.")
    if callable(value):
        return FunctionCondition.of(test=value)
    hint = f"visible({value!r}) or text({value!r})" if isinstance(value, str) else "visible('tree')"
    named = " Give other options by name, as in timeout=5." * isinstance(value, str | int | float)
    raise BadArgument(f"Expected a condition such as {hint}, not {type(value).__name__}.{named}")


ConditionField: TypeAlias = Annotated[Condition, PlainValidator(parse_condition)]


Characters: TypeAlias = Annotated[str, Field(pattern=r"\S"), OrParam]


class TextCondition(Condition):
    kind, positional = "text", ("phrase",)
    # Under half, to leave room for the flags and escapes of a partial phrase.
    phrase: Annotated[str, Field(pattern=r"\S", max_length=LONGEST_PATTERN // 2 - 4), OrParam]
    region: Place | None = None
    new: bool = False
    partial: bool = False
    exact: bool = False
    characters: Characters | None = None

    def model_post_init(self, _: Any) -> None:
        if self.exact and self.partial:
            raise BadArgument("exact asks for a whole caption and partial for a part of a word. Choose one.")


Label: TypeAlias = str | TextCondition | InlineFinder
"""What can be looked for: an entry of the map by its name, a caption, or what a finder finds."""
LabelLike: TypeAlias = str | Condition | Finder


def is_label(value: Any) -> bool:
    if isinstance(value, dict):
        return Condition.tag in value or "finder" in value
    return isinstance(value, str | Condition | Finder | InlineFinder)


def parse_label(value: Any) -> Label:
    if isinstance(value, dict):
        value = InlineFinder.from_data(value) if "finder" in value else parse_condition(value)
    if isinstance(value, Finder):
        return InlineFinder(finder=value)
    if isinstance(value, TextCondition) and value.new:
        raise BadArgument("text(new=True) is something to wait for. Leave out new to act on a caption.")
    if not isinstance(value, Label) or value == "":
        raise BadArgument(f"Expected a label in the map, text(...) or a finder, not {value!r}.")
    return value


LabelField: TypeAlias = Annotated[Label, PlainValidator(parse_label), OrParam]


class Visible(Condition):
    kind, positional = "visible", ("label",)
    label: LabelField
    region: Place | None = None


class Gone(Condition):
    kind, positional = "gone", ("label",)
    label: LabelField
    region: Place | None = None


class Compare(Condition):
    kind = "compare"
    measure: Annotated[Measure, AnyCase]
    label: LabelField | None = None
    region: Place | None = None
    characters: Characters | None = None
    op: Comparison
    value: Number

    def model_post_init(self, _: Any) -> None:
        if self.measure == "number" and (self.region is None or self.label is not None):
            raise BadArgument("number() takes the region to read, and no label.")
        if self.measure != "number" and (self.label is None or self.characters is not None):
            raise BadArgument(f"{self.measure}() needs the label to count, and takes no characters.")

    def source(self, writer: SourceWriter) -> Source:
        options = {
            name: value for name, value in self.given().items() if name not in ("measure", "op", "value")
        }
        first = options.pop("region" if self.label is None else "label")
        return f"{writer.call(self.measure, [first], options)} {self.op} {writer.write(self.value)}"


class Changed(Condition):
    kind, positional = "changed", ("region",)
    region: Place | None = None
    fraction: Annotated[float, Field(ge=0, le=1), OrParam] | None = None


class Stable(Condition):
    kind, positional = "stable", ("region",)
    region: Place | None = None
    seconds: Seconds = STABLE_SECONDS
    fraction: Annotated[float, Field(gt=0, le=1), OrParam] | None = None


class InScene(Condition):
    kind, positional = "in_scene", ("scene",)
    scene: Name


class Junction(Condition):
    operator: ClassVar[str]
    conditions: tuple[ConditionField, ...]

    @field_validator("conditions")
    @classmethod
    def _flatten(cls, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        """`a & b & c` is one level, however it was bracketed."""
        return tuple(p for each in conditions for p in (each.conditions if isinstance(each, cls) else [each]))

    def source(self, writer: SourceWriter) -> Source:
        # Python has no operators for two plain functions.
        if len(self.conditions) < 2 or any(isinstance(part, FunctionCondition) for part in self.conditions):
            return super().source(writer)
        return f" {self.operator} ".join(_operand(part, writer) for part in self.conditions)


class AllOf(Junction):
    kind, operator = "all_of", "&"


class AnyOf(Junction):
    kind, operator = "any_of", "|"


class Not(Condition):
    kind = "not"
    condition: ConditionField

    def source(self, writer: SourceWriter) -> Source:
        return f"~{_operand(self.condition, writer)}"


def _operand(condition: Condition, writer: SourceWriter) -> str:
    written = condition.source(writer)
    if isinstance(condition, FunctionCondition):
        written = writer.call("all_of", [condition], {})
    return f"({written})" if isinstance(written, str) and not isinstance(condition, Not) else str(written)


_KINDS: dict[str, type[Condition]] = {
    kind.kind: kind
    for kind in (Visible, Gone, Compare, TextCondition, Changed, Stable, InScene, AllOf, AnyOf, Not)
}


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number on the screen. Comparing it makes a condition."""

    measure: Literal[Measure, "text"]
    label: LabelLike | InlineFinder | None
    region: RegionLike
    characters: str | None = None

    def _compared(self, op: Comparison, value: float) -> Condition:
        return Compare.of(**vars(self), op=op, value=value)

    def __ge__(self, value: float) -> Condition:
        return self._compared(">=", value)

    def __gt__(self, value: float) -> Condition:
        return self._compared(">", value)

    def __le__(self, value: float) -> Condition:
        return self._compared("<=", value)

    def __lt__(self, value: float) -> Condition:
        return self._compared("<", value)

    def __eq__(self, value: float) -> Condition:  # type: ignore[override]
        return self._compared("==", value)

    def __ne__(self, value: float) -> Condition:  # type: ignore[override]
        return self._compared("!=", value)

    def __and__(self, _: object) -> NoReturn:
        raise _unjoinable(self)

    __rand__ = __or__ = __ror__ = __and__

    def __invert__(self) -> NoReturn:
        raise _unjoinable(self)

    def __bool__(self) -> NoReturn:
        raise BadArgument(f"{self!r} has no value until a Controller looks. Try bot.sees({self!r} >= 1).")

    def __repr__(self) -> str:
        if self.label is None:
            return f"{self.measure}({self.region!r})"
        return f"{self.measure}({self.label!r}{'' if self.region is None else f', region={self.region!r}'})"


def visible(label: LabelLike, region: RegionLike = None) -> Condition:
    """The map finds `label` at least once. A `region` is a box, or a label in the map."""
    return Visible.of(label=label, region=region)


def gone(label: LabelLike, region: RegionLike = None) -> Condition:
    """The map does not find `label`."""
    return Gone.of(label=label, region=region)


def count(label: LabelLike, region: RegionLike = None) -> Quantity:
    """How many matches `label` has, to compare: `count("log") >= 12`."""
    return Quantity("count", label, region)


def gained(label: LabelLike, region: RegionLike = None) -> Quantity:
    """How many more matches `label` has than before the last action: `gained("log") >= 1`."""
    return Quantity("gained", label, region)


def number(region: str | BoxLike | Match, *, characters: str | None = None) -> Quantity:
    """The number written in a region, to compare: `number("health") < 10`. With none, no comparison holds."""
    return Quantity("number", None, region, characters)


def text(
    phrase: str,
    region: RegionLike = None,
    new: bool = False,
    *,
    partial: bool = False,
    exact: bool = False,
    characters: str | None = None,
) -> Condition:
    """The phrase is written on the screen. As a step's target, it is that caption.

    With `new=True`, a line that holds it has arrived since the last action began, even if an
    earlier line says the same. A phrase matches whole words, or with `partial=True` parts of words too.
    With `exact=True` it must be a whole caption. `characters` lists all that the text may hold.
    Giving a `region` makes reading much cheaper.
    """
    return TextCondition.of(
        phrase=phrase, region=region, new=new, partial=partial, exact=exact, characters=characters
    )


def changed(region: RegionLike = None, *, fraction: float | None = None) -> Condition:
    """The region differs from how it looked before the last action, by a few pixels or by `fraction` of it.

    With no region it is the step's target inside `verify`, and the whole frame elsewhere. The hover,
    pressed or focus look of the control that was clicked does not count, unless `fraction` is 0.
    """
    return Changed.of(region=region, fraction=fraction)


def stable(
    region: RegionLike = None, *, seconds: float = STABLE_SECONDS, fraction: float | None = None
) -> Condition:
    """The region has been still for `seconds`. Changes to less than `fraction` of it do not count."""
    return Stable.of(region=region, seconds=seconds, fraction=fraction)


def in_scene(name: str) -> Condition:
    """The screen is this one of the map's scenes, with no popup over it."""
    return InScene.of(scene=name)


def is_relative(leaf: Condition) -> bool:
    """Whether it compares the screen with an earlier moment."""
    return (
        isinstance(leaf, Changed) or getattr(leaf, "new", False) or getattr(leaf, "measure", "") == "gained"
    )


def all_of(*conditions: ConditionLike) -> Condition:
    """`&` for any number of conditions."""
    return AllOf.of(conditions=conditions)


def any_of(*conditions: ConditionLike) -> Condition:
    """`|` for any number of conditions."""
    return AnyOf.of(conditions=conditions)


def _joinable(other: object) -> Condition:
    if not (isinstance(other, Condition) or callable(other)):
        raise _unjoinable(other)
    return parse_condition(other)


def _unjoinable(value: object) -> BadArgument:
    return BadArgument(f"&, | and ~ take conditions, and {value!r} is not one. {_BRACKETS}")
