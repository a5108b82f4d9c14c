"""Steps as data. `verbs` has the functions that make them, and `engine` carries them out."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.secrets import Secret
from opnb.macro.model.conditions import Condition, ConditionField
from opnb.macro.model.inline_finders import AnySpec
from opnb.macro.model.nodes import (
    AnyCase,
    Name,
    Node,
    Number,
    OrParam,
    Seconds,
    Whole,
    parse_tagged,
    parse_text,
)
from opnb.macro.model.targets import TargetField
from opnb.surfaces.inputs import ButtonName
from opnb.surfaces.keys import parse_chord

ACTION_TIMEOUT = 10.0
WAIT_TIMEOUT = 30.0
DRAG_SECONDS = 0.3


def _check_chord(keys: str) -> str:
    parse_chord(keys)
    return keys


Chord: TypeAlias = Annotated[str, AfterValidator(_check_chord), OrParam]
MouseButton: TypeAlias = Annotated[ButtonName, AnyCase, OrParam]


class Step(Node):
    tag = "do"


def parse_step(value: Any) -> Step:
    from opnb.macro.model.macro import Macro

    if isinstance(value, Macro):
        value = value.root
    elif isinstance(value, dict):
        value = parse_tagged(value, Step, _KINDS)
    if isinstance(value, Condition):
        raise BadArgument(f"A condition is not a step. Use wait({value!r}) or expect({value!r}).")
    if not isinstance(value, Step):
        hint = " Unpack a list of steps with *." if isinstance(value, list | tuple) else ""
        raise BadArgument(f"Expected a step such as click('tree'), not {type(value).__name__}.{hint}")
    if isinstance(value, Group) and (own := value.given().keys() - {"steps", "name", "watch"}):
        raise BadArgument(f"Only the outermost macro can set {', '.join(sorted(own))}. Move it there.")
    return value


Steps: TypeAlias = tuple[Annotated[Step, PlainValidator(parse_step)], ...]


class Action(Step):
    """A step that sends input."""

    verify: ConditionField | None = None
    timeout: Seconds = ACTION_TIMEOUT
    within: Seconds | None = None
    retries: Whole = 0

    def model_post_init(self, _: Any) -> None:
        if self.verify is None and (self.retries != 0 or self.within is not None):
            raise BadArgument("retries and within need verify=, which tells whether the action worked.")


class Click(Action):
    kind = "click"
    target: TargetField
    button: MouseButton = "left"
    clicks: Annotated[int, Field(ge=1), OrParam] = 1
    hold: Seconds | None = None
    tooltip: ConditionField | None = None
    keys: Chord | None = None


class Move(Action):
    kind = "move"
    target: TargetField


class Drag(Action):
    kind = "drag"
    start: TargetField
    end: TargetField
    duration: Seconds = DRAG_SECONDS
    button: MouseButton = "left"
    keys: Chord | None = None


class Scroll(Action):
    kind = "scroll"
    target: TargetField
    dx: Number = 0
    dy: Number = 0
    keys: Chord | None = None


class TypeText(Action):
    kind = "type_text"
    text: Annotated[str | Secret, PlainValidator(parse_text), OrParam]


class Answer(Action):
    kind = "answer"
    text: Annotated[str | Secret, PlainValidator(parse_text), OrParam] | None = None
    accept: bool = True

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.text is not None and not self.accept:
            raise BadArgument("accept=False cancels the dialog, so it takes no text.")


class Press(Action):
    kind = "press"
    keys: Chord


class Hold(Action):
    kind = "hold"
    keys: Chord
    seconds: Seconds


class Sleep(Step):
    kind = "sleep"
    seconds: Seconds


class Wait(Step):
    kind = "wait"
    condition: ConditionField
    timeout: Seconds = WAIT_TIMEOUT
    required: bool = True


class Expect(Step):
    kind = "expect"
    condition: ConditionField
    timeout: Seconds = 0


class Yield(Step):
    kind = "yield_to_planner"
    reason: Annotated[str, OrParam] = ""


class Repeat(Step):
    kind = "repeat"
    steps: Steps
    times: Whole | None = None
    until: ConditionField | None = None
    required: bool = True


class When(Step):
    kind = "when"
    condition: ConditionField
    steps: Steps
    otherwise: Steps = ()


class Watch(Node):
    kind = "watch"
    condition: ConditionField
    steps: Steps = ()
    then: Annotated[Literal["continue", "stop", "yield"], AnyCase] = "continue"
    name: str | None = None


class Group(Step):
    """The content of a Macro."""

    kind = "macro"
    name: str | None = None
    map: Name | None = None
    specs: tuple[AnySpec, ...] = ()
    max_steps: Whole | None = None
    max_seconds: Seconds | None = None
    watch: tuple[Watch, ...] = ()
    steps: Steps


_KINDS: dict[str, type[Step]] = {
    kind.kind: kind
    for kind in (
        Click,
        Move,
        Drag,
        Scroll,
        TypeText,
        Answer,
        Press,
        Hold,
        Sleep,
        Wait,
        Expect,
        Yield,
        Repeat,
        When,
        Group,
    )
}
