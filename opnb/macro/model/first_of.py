"""The step that waits for one of several things, and answers whichever comes."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from opnb.macro.model.conditions import ConditionField
from opnb.macro.model.nodes import InvalidMacro, Node, Seconds
from opnb.macro.model.python_source import Brackets, Source, SourceWriter, one_line, shorten
from opnb.macro.model.steps import WAIT_TIMEOUT, Step, StepRunner, Steps


class Branch(Node):
    kind = "branch"
    condition: ConditionField
    steps: Steps = ()

    def source(self, writer: SourceWriter) -> Source:
        items = [writer.write(part) for part in (self.condition, *self.steps)]
        return Brackets("(", items) if self.steps else f"({items[0]},)"


class FirstOf(Step):
    kind = "first_of"
    branches: Annotated[tuple[Branch, ...], Field(min_length=1)]
    timeout: Seconds = WAIT_TIMEOUT
    required: bool = True

    def run(self, runner: StepRunner) -> None:
        conditions = [branch.condition for branch in self.branches]
        chosen = runner.wait_for_first(conditions, self.timeout, required=self.required)
        if chosen is not None and (steps := self.branches[chosen].steps):
            runner.enter(steps, f"branches[{chosen}].steps")

    def source(self, writer: SourceWriter) -> Source:
        options = self.given()
        return writer.call(self.kind, options.pop("branches"), options)

    def subject(self) -> str:
        return shorten(", ".join(one_line(branch.condition) for branch in self.branches))

    def headline(self) -> str:
        return f"first_of({self.subject()})"


def first_of(*branches: Sequence[Any], timeout: float = WAIT_TIMEOUT, required: bool = True) -> Step:
    """Wait until the condition of a `(condition, *steps)` holds, and take its steps. The earliest wins a tie.

    The run fails after `timeout` seconds, unless `required` is false.

    >>> first_of((text("Saved"),), (text("Overwrite?"), click(text("Yes"))))
    """
    if not (branches and all(isinstance(branch, tuple | list) and branch for branch in branches)):
        raise InvalidMacro("Each branch of first_of is a tuple: (condition, step, ...), or (condition,).")
    parts = [{"condition": condition, "steps": steps} for condition, *steps in branches]
    return FirstOf.of(branches=parts, timeout=timeout, required=required)
