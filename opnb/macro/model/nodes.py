"""What steps, conditions and targets share: checked fields, stated limits, and their form as JSON data."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WrapValidator,
    model_validator,
)

from opnb.core.errors import BadArgument, Problems, suggest
from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.core.secrets import Secret
from opnb.macro.model.python_source import Source, SourceWriter, one_line
from opnb.macro.model.typed_values import as_typed

MAX_NODES = 50_000
MAX_DEPTH = 32

N = TypeVar("N", bound="Node")


class InvalidMacro(Problems):
    """A macro was refused before any input."""


class Strict(BaseModel):
    """A frozen record that answers a misspelt field with the nearest real one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        for name in data if isinstance(data, dict) else ():
            if name not in cls.model_fields:
                raise BadArgument(f"{name!r} is not a field. {suggest(name, cls.model_fields)}")
        return data


class Node(Strict):
    """One piece of a macro. Its `repr` is the Python that makes it."""

    tag: ClassVar[str] = ""
    """The JSON key that holds `kind`."""
    kind: ClassVar[str]
    function: ClassVar[str] = ""
    """The function that makes it, if that is not named after its kind."""
    positional: ClassVar[tuple[str, ...]] = ()
    """The fields that this function takes by position."""

    @classmethod
    def of(cls, **fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise invalid(error, f"{cls.kind}()") from None

    @model_validator(mode="after")
    def _refuse_excess(self) -> Self:
        if self.depth > MAX_DEPTH:
            raise too_deep()
        if self.size > MAX_NODES:
            raise too_large()
        return self

    @cached_property
    def children(self) -> tuple[tuple[str, "Node"], ...]:
        """The nodes directly inside this one, each with its place."""
        found: list[tuple[str, Node]] = []
        for name in type(self).model_fields:
            value = getattr(self, name)
            if isinstance(value, Node):
                found.append((name, value))
            elif type(value) is tuple:
                found += [(f"{name}[{n}]", item) for n, item in enumerate(value) if isinstance(item, Node)]
        return tuple(found)

    @cached_property
    def size(self) -> int:
        return 1 + sum(child.size for _, child in self.children)

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for _, child in self.children), default=0)

    def walk(self, place: str = "") -> Iterator[tuple[str, "Node"]]:
        """This node and all those inside it, each with its place."""
        yield place, self
        for name, child in self.children:
            yield from child.walk(within(place, name))

    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name in fields if (value := getattr(self, name)) != fields[name].default}

    def to_data(self, for_file: bool = True) -> Any:
        tagged = {self.tag: self.kind} if self.tag else {}
        return tagged | {name: to_data(field, for_file) for name, field in self.given().items()}

    def arguments(self) -> dict[str, Any]:
        return self.given()

    def source(self, writer: SourceWriter) -> Source:
        """The call that makes it: a builder for opnb's own, and the class for any other."""
        options, own = self.arguments(), type(self)
        if not own.__module__.startswith("opnb."):
            return writer.call(own.__name__, (), options, own.__module__)
        values = [options.pop(name) for name in self.positional if name in options]
        values += [*options.pop("steps", ()), *options.pop("conditions", ())]
        return writer.call(self.function or self.kind, values, options)

    def __repr__(self) -> str:
        return one_line(self)

    __str__ = __repr__


def invalid(error: ValidationError, root: str = "") -> InvalidMacro:
    """Pydantic's complaints, each behind a place such as `steps[2].verify`."""
    problems = []
    for problem in error.errors(include_url=False):
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        place = f"{root} {path.lstrip('.')}".strip()
        message = str(problem.get("ctx", {}).get("error") or f"{problem['msg']}.")
        problems.append(f"{place}: {message}" if place else message)
    return InvalidMacro(*problems)


def too_deep() -> InvalidMacro:
    return InvalidMacro(f"A macro may nest {MAX_DEPTH} deep at most. Flatten it.")


def too_large() -> InvalidMacro:
    return InvalidMacro(f"A macro may have {MAX_NODES:,} parts at most. Use repeat(), or split it.")


def within(place: str, name: str) -> str:
    return f"{place}.{name}" if place else name


def folded(word: Any) -> Any:
    """One of the format's own words, however its letters were typed."""
    return unicodedata.normalize("NFKC", word).strip().casefold() if isinstance(word, str) else word


AnyCase = BeforeValidator(folded)


def parse_tagged(data: Mapping[str, Any], base: type[N], kinds: Mapping[str, type[N]]) -> N:
    """The node that a JSON object such as `{"do": "click", ...}` describes."""
    fields = dict(data)
    noun = base.__name__.lower()
    if base.tag not in fields:
        raise BadArgument(f"A {noun} needs the key {base.tag!r}. {suggest('', kinds)}")
    kind = folded(fields.pop(base.tag))
    if not isinstance(kind, str) or kind not in kinds:
        raise BadArgument(f"{kind!r} is not a {noun}. {suggest(kind, kinds)}")
    return kinds[kind].model_validate(fields)


def to_data(value: Any, for_file: bool = True) -> Any:
    """JSON data, without defaults. Unless it is `for_file`, finders and functions stay as they are."""
    if isinstance(value, Node):
        return value.to_data(for_file)
    if isinstance(value, Secret):
        return {"secret": value.name}
    if isinstance(value, tuple) and not isinstance(value, Match):
        return [to_data(item, for_file) for item in value]
    return value


def parse_text(value: Any) -> str | Secret:
    if isinstance(value, dict) and value.keys() == {"secret"}:
        return Secret(value["secret"])
    if not isinstance(text := as_typed(value), str | Secret):
        raise BadArgument(f"Expected a string, a number, a date or a Secret, not {type(value).__name__}.")
    return text


def _parse_default(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return Point.of(value) if len(value) == 2 else Box.of(value)
    if value is None or (isinstance(value, int | float) and abs(value) < float("inf")):
        return value
    return parse_text(value)


def _check_format(spec: str) -> str:
    if re.search(r"\d{4}", spec):
        raise BadArgument("A format's width and precision may be 999 at most.")
    return spec


Identifier: TypeAlias = Annotated[str, Field(pattern=r"^[^\W\d]\w*$")]


class Param(Node):
    kind, positional = "param", ("param", "default")
    param: Identifier
    default: Annotated[Any, PlainValidator(_parse_default)] = None
    format: Annotated[str, Field(min_length=1), AfterValidator(_check_format)] | None = None


def param(name: str, default: Any = None, *, format: str | None = None) -> Any:
    """A blank for a label, point, number or text, filled in by calling the macro or by an earlier `read`.

    Where text is wanted, a number is written in full and a date as 2031-03-01, or by a `format` such as
    ".2f" or "%d/%m/%Y".

    >>> chop = Macro(repeat(click(param("tree", "oak")), times=param("swings")))
    >>> bot.run(chop(swings=5))
    """
    return Param.of(param=name, default=default, format=format)


def _let_param_through(value: Any, check: Callable[[Any], Any]) -> Any:
    if isinstance(value, Param) or (isinstance(value, dict) and "param" in value):
        return Param.model_validate(value)
    try:
        return check(value)
    except ValidationError as error:
        if error.errors()[0]["type"] != "string_type":
            raise
        return check(as_typed(value))


def _parse_place(value: Any) -> str | Box:
    return value if isinstance(value, str) else Box.of(value.box if isinstance(value, Match) else value)


OrParam = WrapValidator(_let_param_through)
"""Lets a field hold a Param. The engine only meets filled macros, so the types do not mention it."""

Name: TypeAlias = Annotated[str, Field(min_length=1), OrParam]
Seconds: TypeAlias = Annotated[float, Field(ge=0), OrParam]
Whole: TypeAlias = Annotated[int, Field(ge=0), OrParam]
Number: TypeAlias = Annotated[float, OrParam]
Pair: TypeAlias = Annotated[Point, PlainValidator(Point.of), OrParam]
Place: TypeAlias = Annotated[str | Box, PlainValidator(_parse_place), OrParam]
"""A region: a label in the map, or a box."""
