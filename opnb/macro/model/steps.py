"""What a step is, and the steps that wait, branch and loop. Each is one class, which says what it does.

To add one, subclass `Action` and write `send`, or subclass `Step` and write `run`. Its `kind` is then known
to macro files. `builders` has the functions with which users make the built-in ones.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    NoReturn,
    Protocol,
    TypeAlias,
    get_args,
)

from pydantic import PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.geometry import Point
from opnb.macro.model.conditions import Condition, ConditionField, Label, Quantity
from opnb.macro.model.held_keys import HeldKeys
from opnb.macro.model.inline_finders import AnySpec
from opnb.macro.model.nodes import (
    AnyCase,
    Name,
    Node,
    OrParam,
    Param,
    Seconds,
    Whole,
    parse_tagged,
)
from opnb.macro.model.python_source import one_line, shorten
from opnb.macro.model.targets import Target, TargetField
from opnb.surfaces.surface import FrameTest, Surface

ACTION_TIMEOUT = 10.0
WAIT_TIMEOUT = 30.0

_KINDS: dict[str, type["Step"]] = {}


class StepRunner(Protocol):
    """What the runtime does for a step. Its waits give way to STOP, a pause, the budgets and the watchers.

    A step that is cut short there is run again later, and each wait goes on from where it was.
    """

    keys: HeldKeys

    @property
    def surface(self) -> Surface: ...

    def act(self, action: "Action") -> None:
        """Find its targets, have it send its input, and verify it, with retries. Once in a step."""

    def work_form(self, step: "Step") -> None:
        """Carry out a form step, which looks and acts as often as its control needs."""

    def sleep(self, seconds: float) -> None: ...

    def poll(self, test: Callable[[], bool], timeout: float) -> bool:
        """Whether a test that needs no frame passes in time."""

    def wait_for(self, condition: Condition, timeout: float, *, required: bool) -> None: ...

    def wait_for_first(
        self, conditions: Sequence[Condition], timeout: float, *, required: bool
    ) -> int | None:
        """The index of the first that holds, once any does."""

    def hold_until(self, keys: str, condition: Condition, timeout: float, *, required: bool) -> None: ...

    def read(self, name: str, source: Quantity, timeout: float, *, required: bool) -> None: ...

    def expect(self, condition: Condition, timeout: float) -> None: ...

    def holds(self, condition: Condition) -> bool: ...

    def enter(
        self, steps: Sequence["Step"], field: str, *, row: str = "", watch: Sequence["Watch"] = ()
    ) -> None:
        """Take the steps in one of this step's fields next. `row` names the choice in the trace."""

    def loop(self, loop: "Repeat") -> None: ...

    def navigate(self, step: "GoTo") -> None: ...

    def hand_over(self, reason: str) -> None:
        """End the run as yielded, once this step is over."""

    def fail(self, expected: str, saw: str, advice: str) -> NoReturn:
        """Fail the run, as what this step acts on is not there."""


class Step(Node):
    """One step of a macro. A subclass has a `kind`, fields as in pydantic, and a `run` method."""

    tag = "do"
    is_control_flow: ClassVar[bool] = False
    """Whether it only leads to other steps, and so has no row in the trace."""
    costs_a_step: ClassVar[bool] = True

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if not (kind := vars(cls).get("kind")):
            return
        if missing := sorted(cls.__abstractmethods__):
            raise BadArgument(f"The step {cls.__name__} would do nothing. Write its {missing[0]} method.")
        if kind in _KINDS and _KINDS[kind].__module__ not in (cls.__module__, "__main__"):
            raise BadArgument(f"The kind {kind!r} belongs to {_KINDS[kind].__module__}. Choose another.")
        _KINDS[kind] = cls

    @abstractmethod
    def run(self, runner: StepRunner) -> None:
        """Carry the step out."""

    @cached_property
    def target_fields(self) -> list[str]:
        """The names of its fields that are declared as `TargetField`."""
        validator = get_args(TargetField)[1]
        fields = type(self).model_fields.items()
        return [
            name for name, f in fields if validator in f.metadata or TargetField in get_args(f.annotation)
        ]

    def subject(self) -> str:
        """What it acts on or waits for, for its row of the trace."""
        fields = self.given()
        names = self.target_fields or [name for name in (*self.positional, "until") if name in fields][:1]
        values = (getattr(self, name) for name in names)
        return shorten(" → ".join(value if isinstance(value, str) else one_line(value) for value in values))

    def headline(self) -> str:
        """The step as Python, with any steps inside it left out."""
        return shorten(one_line(self))


def parse_step(value: Any) -> Step:
    if isinstance(value, dict):
        value = parse_tagged(value, Step, _KINDS)  # type: ignore[type-abstract]
    elif isinstance(macro_root := getattr(value, "root", None), Group):
        value = macro_root
    if isinstance(value, Condition):
        raise BadArgument(f"A condition is not a step. Use wait({value!r}) or expect({value!r}).")
    if not isinstance(value, Step):
        hint = " Unpack a list of steps with *." if isinstance(value, list | tuple) else ""
        raise BadArgument(f"Expected a step such as click('tree'), not {type(value).__name__}.{hint}")
    if "kind" not in vars(type(value)):
        raise BadArgument(f"The step {type(value).__name__} needs a kind of its own, such as kind = 'tap'.")
    if isinstance(value, Group) and (own := value.given().keys() - {"steps", "name", "watch"}):
        raise BadArgument(f"Only the outermost macro can set {', '.join(sorted(own))}. Move it there.")
    return value


Steps: TypeAlias = tuple[Annotated[Step, PlainValidator(parse_step)], ...]


class Attempt(NamedTuple):
    """One try of an action."""

    points: list[Point]
    """Where its targets are, in the order of their fields."""
    presses_sent: int = 0
    """How many presses or characters went out before it was cut short."""
    effect_seen: FrameTest | None = None


class Action(Step):
    """A step that sends input. Each `TargetField` is found first, and `verify` and `retries` come with it.

    >>> class TripleClick(Action):
    ...     kind = "triple_click"
    ...     target: TargetField
    ...
    ...     def send(self, surface, attempt):
    ...         surface.click(attempt.points[0], clicks=3)
    """

    verify: ConditionField | None = None
    timeout: Seconds = ACTION_TIMEOUT
    within: Seconds | None = None
    retries: Whole = 0

    def model_post_init(self, _: Any) -> None:
        if self.verify is None and (self.retries != 0 or self.within is not None):
            raise BadArgument("retries and within need verify=, which tells whether the action worked.")

    def run(self, runner: StepRunner) -> None:
        runner.act(self)

    def prepare(self, runner: StepRunner) -> None:
        """Wait for whatever each try needs besides its targets."""

    @abstractmethod
    def send(self, surface: Surface, attempt: Attempt) -> None:
        """Send the input."""

    def presses_needed(self) -> float:
        """After how many presses it has had its effect, if it is cut short. Before that, it is sent again."""
        return math.inf

    def targets(self) -> list[Label | Point | Target]:
        return [value for name in self.target_fields if (value := getattr(self, name)) is not None]

    def arguments(self) -> dict[str, Any]:
        fields = self.given()
        checks = {name: fields.pop(name) for name in Action.model_fields if name in fields}
        chosen = fields.get("target")
        if "target" in self.positional and isinstance(chosen, Target) and not isinstance(chosen.label, Param):
            options = chosen.given()
            del fields["target"]
            fields = {"target": options.pop("label")} | options | fields
        return fields | checks


class Sleep(Step):
    kind, function, positional = "sleep", "wait", ("seconds",)
    seconds: Seconds

    def run(self, runner: StepRunner) -> None:
        runner.sleep(self.seconds)


class Wait(Step):
    kind, positional = "wait", ("condition",)
    condition: ConditionField
    required: bool = True
    timeout: Seconds = WAIT_TIMEOUT

    def run(self, runner: StepRunner) -> None:
        runner.wait_for(self.condition, self.timeout, required=self.required)


class Expect(Step):
    kind, positional = "expect", ("condition",)
    condition: ConditionField
    timeout: Seconds = 0

    def run(self, runner: StepRunner) -> None:
        runner.expect(self.condition, self.timeout)


class Yield(Step):
    kind, positional, costs_a_step = "yield_to_planner", ("reason",), False
    reason: Annotated[str, OrParam] = ""

    def run(self, runner: StepRunner) -> None:
        runner.hand_over(self.reason or "The macro yielded to the planner.")


class Repeat(Step):
    kind, is_control_flow = "repeat", True
    steps: Steps
    times: Whole | None = None
    until: ConditionField | None = None
    required: bool = True

    def run(self, runner: StepRunner) -> None:
        runner.loop(self)

    def headline(self) -> str:
        return "repeat(…)" if self.until is None else f"repeat(…, until={self.subject()})"


class When(Step):
    kind, positional, is_control_flow = "when", ("condition",), True
    condition: ConditionField
    steps: Steps
    otherwise: Steps = ()

    def run(self, runner: StepRunner) -> None:
        field, row = ("steps", "when") if runner.holds(self.condition) else ("otherwise", "otherwise")
        if steps := getattr(self, field):
            runner.enter(steps, field, row=row)

    def headline(self) -> str:
        return f"when({self.subject()}, …)"


class GoTo(Step):
    kind, positional, is_control_flow = "go_to", ("scene",), True
    scene: Name
    timeout: Seconds = WAIT_TIMEOUT

    def run(self, runner: StepRunner) -> None:
        runner.navigate(self)


class Watch(Node):
    kind, positional = "watch", ("condition",)
    condition: ConditionField
    steps: Steps = ()
    then: Annotated[Literal["continue", "stop", "yield"], AnyCase] = "continue"
    name: str | None = None

    def arguments(self) -> dict[str, Any]:
        # With no steps, the builder's default is to stop.
        return self.given() | ({} if self.steps else {"then": self.then})


class Group(Step):
    """The content of a Macro."""

    kind, function, is_control_flow = "macro", "opnb.Macro", True
    name: str | None = None
    map: Name | None = None
    specs: tuple[AnySpec, ...] = ()
    max_steps: Whole | None = None
    max_seconds: Seconds | None = None
    watch: tuple[Watch, ...] = ()
    steps: Steps

    def run(self, runner: StepRunner) -> None:
        runner.enter(self.steps, "steps", watch=self.watch)

    def headline(self) -> str:
        return "macro(…)"


class HasSteps(Protocol):
    """A Macro, for the modules that lie below it."""

    root: Group
