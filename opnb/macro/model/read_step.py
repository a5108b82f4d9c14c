"""The step that keeps something from the screen, for the run's result and for later steps."""

from typing import Annotated, Any, Literal

from opnb.core.errors import BadArgument
from opnb.macro.model.conditions import Characters, LabelField, Measure, Quantity, RegionLike
from opnb.macro.model.nodes import AnyCase, Identifier, Param, Place, Seconds
from opnb.macro.model.python_source import Brackets, Source, SourceWriter
from opnb.macro.model.steps import ACTION_TIMEOUT, Step, StepRunner


class Read(Step):
    kind, positional = "read", ("name",)
    name: Identifier
    measure: Annotated[Literal[Measure, "text"], AnyCase] = "text"
    label: LabelField | None = None
    region: Place | None = None
    characters: Characters | None = None
    timeout: Seconds = ACTION_TIMEOUT
    required: bool = True

    def model_post_init(self, _: Any) -> None:
        if self.measure in ("text", "number") and (self.region is None or self.label is not None):
            raise BadArgument(f"Reading a {self.measure} takes the region to read, and no label.")
        if self.measure in ("count", "gained") and (self.label is None or self.characters is not None):
            raise BadArgument(f"{self.measure}() needs the label to count, and takes no characters.")

    def run(self, runner: StepRunner) -> None:
        source = Quantity(self.measure, self.label, self.region, self.characters)
        runner.read(self.name, source, self.timeout, required=self.required)

    def source(self, writer: SourceWriter) -> Source:
        options = {name: value for name, value in self.given().items() if name not in ("name", "measure")}
        what = writer.write(first := options.pop("region" if self.label is None else "label"))
        if self.measure != "text":
            own: dict[str, Any] = {
                name: options.pop(name) for name in ("region", "characters") if name in options
            }
            what = writer.call(self.measure, [first], own)
        call = writer.call("read", [self.name], options)
        return Brackets(call.opening, [call.items[0], what, *call.items[1:]])


def read(
    name: str,
    source: Quantity | RegionLike,
    *,
    characters: str | None = None,
    timeout: float = ACTION_TIMEOUT,
    required: bool = True,
) -> Step:
    """Keep a `number(...)`, a `count(...)` or a region's text in `run.values[name]`.

    Later steps use it as `param(name)`, with its lines joined by spaces. A number that cannot be read for
    certain is waited for, and after `timeout` fails the run, or is None if `required` is false.

    >>> read("coins", number("purse")), type_text(param("coins"))
    """
    if isinstance(source, Quantity):
        fields = vars(source) | {"characters": characters or source.characters}
    elif isinstance(source, str | tuple | list | Param):
        fields = {"region": source, "characters": characters}
    else:
        raise BadArgument(
            f"read() takes number(...), count(...) or a region, which is a label or a box, not {source!r}."
        )
    return Read.of(name=name, timeout=timeout, required=required, **fields)
