"""A plan's fields, and the checking of all of them at once."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from opnb.core.errors import BadArgument, Problems, suggest
from opnb.core.secrets import Secret
from opnb.macro.model.macro import Macro
from opnb.surfaces.browser.viewport import MAX_SIDE
from opnb.surfaces.keys import parse_chord

MAX_STEPS = 10_000


class InvalidPlan(Problems):
    """A plan was refused before any step."""

    most_shown = 20


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise BadArgument("Give a number, not true or false.")
    return value


def _chord(key: str) -> str:
    key = key.replace("ControlOrMeta", "Meta" if sys.platform == "darwin" else "Control")
    parse_chord(key)
    return key


def _fill_value(value: Any) -> str | Secret:
    if isinstance(value, dict) and list(value) == ["secret"]:
        return Secret(value["secret"])
    if not isinstance(value, str | Secret):
        raise BadArgument('Give a string in quotes, or {"secret": "NAME"}.')
    return value


def _choices(value: Any) -> Any:
    for choice in value if isinstance(value, list) else [value]:
        kinds = {"value": str, "label": str, "index": int}
        named = isinstance(choice, dict) and choice and all(type(choice[k]) is kinds.get(k) for k in choice)
        if not (named or type(choice) in (str, int)):
            raise BadArgument('Give a value or label, {"value"|"label"|"index": ...}, or a list of them.')
    return value


def _macro(value: Any, info: ValidationInfo) -> Macro:
    folder = info.context
    if isinstance(value, Macro):
        return value
    return Macro.load(Path(folder or "", value)) if isinstance(value, str) else Macro.from_data(value, folder)


def _map(name: str, info: ValidationInfo) -> str:
    """A path beside the plan, or else a saved map's name."""
    beside = Path(info.context or "", name)
    return str(beside) if info.context and beside.exists() else name


Milliseconds: TypeAlias = Annotated[float, BeforeValidator(_no_boolean), Field(gt=0)]
Side: TypeAlias = Annotated[int, BeforeValidator(_no_boolean), Field(ge=16, le=MAX_SIDE)]
Selector: TypeAlias = Annotated[str, Field(pattern=r"\S")]
Folded = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
State: TypeAlias = Annotated[Literal["visible", "hidden", "attached", "detached"], Folded]

_NUMBERS = ("timeout", "ms", "width", "height", "intervalMs", "stableMs")


class PlanModel(BaseModel):
    """Keys are read in any letter case. Null, and a number that is 0, mean the default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise BadArgument("Give an object, in { }.")
        known = {to_camel(name).lower(): to_camel(name) for name in cls.model_fields}
        fields = {}
        for written, value in data.items():
            if (key := known.get(str(written).lower())) is None:
                raise BadArgument(f"{written!r} is not a field. {suggest(written, known.values())}")
            if key in fields:
                raise BadArgument(f"{key!r} is given twice. Remove one.")
            fields[key] = None if key in _NUMBERS and value in (0, "0", "") else value
        return {key: value for key, value in fields.items() if value is not None}


class PlanViewport(PlanModel):
    width: Side = 1280
    height: Side = 720


class PlanStep(PlanModel):
    action: str
    timeout: Milliseconds | None = None
    label: str = ""
    text: str = ""
    name: str = ""

    @property
    def target(self) -> str:
        """What it acts on, for a trace. Never a fill's value."""
        return next(filter(None, (getattr(self, key, "") for key in ("key", "url", "selector", "name"))), "")


class GotoStep(PlanStep):
    url: str
    wait_until: Annotated[Literal["domcontentloaded", "load", "networkidle", "commit"], Folded] = (
        "domcontentloaded"
    )


class ElementStep(PlanStep):
    selector: Selector


class FillStep(ElementStep):
    value: Annotated[
        str | Secret,
        PlainValidator(_fill_value),
        PlainSerializer(lambda value: {"secret": value.name} if isinstance(value, Secret) else value),
    ] = Field(repr=False)


class PressStep(PlanStep):
    key: Annotated[str, AfterValidator(_chord)]
    selector: str = ""


class SelectStep(ElementStep):
    value: Annotated[Any, AfterValidator(_choices)]


class WaitForStep(ElementStep):
    state: State = "visible"


class WaitStep(PlanStep):
    ms: Milliseconds = 1000


class ScreenshotStep(PlanStep):
    full_page: bool = False


class AssertTextStep(ElementStep):
    contains: str


class ViewportStep(PlanStep, PlanViewport):
    viewport: PlanViewport | None = None


class ObserveStep(PlanStep):
    selector: str = ""
    state: State = "visible"
    interval_ms: Milliseconds = 250
    stable_ms: Milliseconds = 1000
    full_page: bool = True


class MacroStep(PlanStep):
    macro: Annotated[Macro, PlainValidator(_macro), PlainSerializer(Macro.to_data)]
    map: Annotated[str, AfterValidator(_map)] | None = None
    params: dict[str, str | int | float] = Field(default={}, repr=False)
    surface: str = ""

    @model_validator(mode="after")
    def _has_its_params(self) -> "MacroStep":
        self.macro.filled(self.params)
        return self

    @property
    def target(self) -> str:
        return self.macro.name or ""


ACTIONS: dict[str, type[PlanStep]] = {
    "goto": GotoStep,
    **dict.fromkeys(("click", "hover", "check", "uncheck", "extractText"), ElementStep),
    "fill": FillStep,
    "press": PressStep,
    "selectOption": SelectStep,
    "waitFor": WaitForStep,
    "wait": WaitStep,
    "screenshot": ScreenshotStep,
    "assertText": AssertTextStep,
    "setViewport": ViewportStep,
    "observeStable": ObserveStep,
    "macro": MacroStep,
}
_BY_FOLDED_NAME = {action.lower(): action for action in ACTIONS}


class PlanSpec(PlanModel):
    format: Annotated[int, Field(ge=1)] = 1
    name: str = "AI Computer Operator run"
    start_url: Annotated[str, AfterValidator(str.strip)] = ""
    viewport: PlanViewport | None = None
    steps: list[Any] = Field(max_length=MAX_STEPS, exclude=True, repr=False)
    """`parse` checks each by its action, and replaces it with a PlanStep."""

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.viewport.width, self.viewport.height) if self.viewport else None


def parse(data: Any, folder: Path | None) -> PlanSpec:
    if isinstance(data, dict) and data.get("format", 1) not in (1, "1"):
        raise InvalidPlan("format: This opnb reads plans of format 1 only. Upgrade opnb.")
    try:
        spec = PlanSpec.model_validate(data)
    except ValidationError as error:
        raise InvalidPlan(*_problems(error, "")) from None
    steps, problems = [], []
    for index, step in enumerate(spec.steps):
        try:
            steps.append(_step(step, folder))
        except ValidationError as error:
            problems += _problems(error, f"steps[{index}]")
        except BadArgument as error:
            problems.append(f"steps[{index}]: {error}")
    if problems:
        raise InvalidPlan(*problems)
    return spec.model_copy(update={"steps": steps})


def _step(data: Any, folder: Path | None) -> PlanStep:
    keys = data if isinstance(data, dict) else ()
    key = next((key for key in keys if str(key).lower() == "action"), None)
    if key is None or not isinstance(data[key], str):
        raise BadArgument('A step is an object with an "action", such as {"action": "wait"}.')
    if (action := _BY_FOLDED_NAME.get(data[key].strip().lower())) is None:
        raise BadArgument(f"{data[key]!r} is not an action. {suggest(data[key], ACTIONS)}")
    return ACTIONS[action].model_validate(data | {key: action}, context=folder)


def _problems(error: ValidationError, place: str) -> list[str]:
    return [
        f"{'.'.join(filter(None, [place, *map(str, each['loc'])])) or 'plan'}: "
        + each["msg"].removeprefix("Value error, ")
        for each in error.errors()
    ]
