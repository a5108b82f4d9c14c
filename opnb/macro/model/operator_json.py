"""Operator's `game_macro` arguments, checked field by field and translated into steps."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, PlainValidator, ValidationError

from opnb.core.errors import BadArgument, suggest
from opnb.core.geometry import Box
from opnb.core.secrets import Secret
from opnb.macro.model import builders, conditions
from opnb.macro.model.conditions import Compare, Condition
from opnb.macro.model.inline_finders import AnySpec, Spec, TemplateSpec
from opnb.macro.model.nodes import AnyCase, Strict, folded, invalid, parse_text
from opnb.macro.model.steps import Step
from opnb.surfaces.inputs import NOTCH, ButtonName
from opnb.surfaces.keys import parse_chord

# Operator sleeps out `settle_ms` where opnb goes on at once, so the next op may take that long to look.
_SETTLE_MS = 400
_MAP_SUFFIXES = (".yaml", ".yml", ".json")
_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}

Count: TypeAlias = Annotated[int, Field(ge=0)]
Time: TypeAlias = Annotated[float, Field(ge=0)]
Label: TypeAlias = Annotated[str, Field(min_length=1)]


class _CountDelta(Strict):
    label: Label
    cmp: Literal[">=", ">", "==", "<=", "<"]
    value: float


class _PixelChange(Strict):
    region: Annotated[Box, PlainValidator(Box.of)]
    min_frac: Annotated[float, Field(ge=0, le=1)] = 0.05


def _parse_cond(value: Any) -> Condition:
    return _Cond.model_validate(value).translated()


Cond: TypeAlias = Annotated[Condition, PlainValidator(_parse_cond)]


class _Cond(Strict):
    all: list[Cond] | None = None
    any: list[Cond] | None = None
    target: Label | None = None
    min_count: Count = 1
    no_target: Label | None = None
    text: Label | None = None
    count_delta: _CountDelta | None = None
    pixel_change: _PixelChange | None = None

    def translated(self) -> Condition:
        """Of several keys, the first in Operator's order counts."""
        if self.all is not None:
            return conditions.all_of(*self.all)
        if self.any is not None:
            return conditions.any_of(*self.any)
        if self.target and self.min_count == 1:
            return conditions.visible(self.target)
        if self.target:
            return conditions.count(self.target) >= self.min_count
        if self.no_target:
            return conditions.gone(self.no_target)
        if self.text:
            return conditions.text(self.text, partial=True)
        if delta := self.count_delta:
            return Compare.of(measure="gained", label=delta.label, op=delta.cmp, value=delta.value)
        if change := self.pixel_change:
            return conditions.changed(change.region, fraction=change.min_frac)
        raise BadArgument(f"The condition is empty. {suggest('', _Cond.model_fields.keys() - {'min_count'})}")


class _Op(Strict):
    """Operator lets every op carry `verify` and `settle_ms`, and reads them on seven."""

    op: str
    verify: Cond | None = None
    settle_ms: Time = _SETTLE_MS

    @abstractmethod
    def translated(self) -> list[Step]: ...

    def _action(self, builder: Callable[..., Step], *arguments: Any, **options: Any) -> list[Step]:
        if self.verify is not None:
            options |= {"verify": self.verify, "within": self.settle_ms / 1000}
        return [builder(*arguments, **options)]


class _Clicking(_Op):
    button: Annotated[ButtonName, AnyCase] = "left"
    clicks: Annotated[int, Field(ge=1)] = 1


class _ClickTarget(_Clicking):
    label: Label
    index: Count = 0

    def translated(self) -> list[Step]:
        options = {"button": self.button, "clicks": self.clicks, "timeout": _SETTLE_MS / 1000}
        return self._action(builders.click, self.label, nth=self.index, **options)


class _ClickXY(_Clicking):
    x: float
    y: float

    def translated(self) -> list[Step]:
        return self._action(builders.click, (self.x, self.y), button=self.button, clicks=self.clicks)


class _DragXY(_Op):
    x1: float
    y1: float
    x2: float
    y2: float
    duration_ms: Time = 350

    def translated(self) -> list[Step]:
        start, end = (self.x1, self.y1), (self.x2, self.y2)
        return self._action(builders.drag, start, end, duration=self.duration_ms / 1000)


class _TypeOp(_Op):
    text: Annotated[str | Secret, PlainValidator(parse_text)]

    def translated(self) -> list[Step]:
        return self._action(builders.type_text, self.text)


class _KeyOp(_Op):
    key: Annotated[str, AfterValidator(lambda key: parse_chord(key) and key)]

    def translated(self) -> list[Step]:
        return self._action(builders.press, self.key)


class _ScrollOp(_Op):
    x: float
    y: float
    direction: Annotated[Literal["up", "down", "left", "right"], AnyCase] = "down"
    amount: Time = 3

    def translated(self) -> list[Step]:
        dx, dy = (sign * self.amount * NOTCH for sign in _DIRECTIONS[self.direction])
        return self._action(builders.scroll, (self.x, self.y), dx, dy)


class _WaitMs(_Op):
    ms: Time

    def translated(self) -> list[Step]:
        checks = [] if self.verify is None else [builders.expect(self.verify, self.settle_ms / 1000)]
        return [builders.wait(self.ms / 1000), *checks]


class _WaitUntil(_Op):
    cond: Cond
    timeout_s: Time = 10
    poll_ms: Time = 300
    on_timeout: Annotated[Literal["stop", "continue"], AnyCase] = "stop"

    def translated(self) -> list[Step]:
        return [builders.wait(self.cond, self.timeout_s, required=self.on_timeout == "stop")]


def _parse_op(value: Any) -> list[Step]:
    name = folded(value.get("op")) if isinstance(value, dict) else None
    if not isinstance(name, str) or name not in _OPS:
        problem = "This needs to be an object with the key 'op'" if name is None else f"{name!r} is not an op"
        raise BadArgument(f"{problem}. {suggest(name, _OPS)}")
    return _OPS[name].model_validate(value).translated()


Ops: TypeAlias = list[Annotated[list[Step], PlainValidator(_parse_op)]]


def _chained(ops: list[list[Step]]) -> list[Step]:
    return [step for steps in ops for step in steps]


class _RepeatOp(_Op):
    ops: Ops
    until: Cond | None = None
    max: Count = 25

    def translated(self) -> list[Step]:
        return [builders.repeat(*_chained(self.ops), times=self.max, until=self.until)]


class _AssertOp(_Op):
    cond: Cond

    def translated(self) -> list[Step]:
        return [builders.expect(self.cond, _SETTLE_MS / 1000)]


class _YieldOp(_Op):
    reason: str = ""

    def translated(self) -> list[Step]:
        return [builders.yield_to_planner(self.reason)]


_OPS: dict[str, type[_Op]] = {
    "click_target": _ClickTarget,
    "click_xy": _ClickXY,
    "drag_xy": _DragXY,
    "type": _TypeOp,
    "key": _KeyOp,
    "scroll": _ScrollOp,
    "wait_ms": _WaitMs,
    "wait_until": _WaitUntil,
    "repeat": _RepeatOp,
    "assert": _AssertOp,
    "yield_to_planner": _YieldOp,
}


class _WatchEntry(Strict):
    label: str = "watcher"
    cond: Cond


class _Arguments(Strict):
    ops: Ops
    map: str | None = None
    specs: list[AnySpec] | None = None
    watch: list[_WatchEntry] | None = None
    step_budget: Count = 300
    wall_clock_s: Time = 240


def from_operator(data: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """The fields of a macro. A map or a sprite that lies in `folder` is named by its path."""
    try:
        given = _Arguments.model_validate(data)
    except ValidationError as error:
        raise invalid(error) from None
    return {
        "steps": _chained(given.ops),
        "map": _map_in(folder, given.map) if given.map else None,
        "specs": [_spec_in(folder, spec) for spec in given.specs or ()],
        "watch": [builders.watch(each.cond, then="yield", name=each.label) for each in given.watch or ()],
        "max_steps": given.step_budget,
        "max_seconds": given.wall_clock_s,
    }


def _map_in(folder: Path | None, name: str) -> str:
    beside = [folder / f"{name}{suffix}" for suffix in _MAP_SUFFIXES] if folder else []
    return next((str(path) for path in beside if _is_file(path)), name)


def _spec_in(folder: Path | None, spec: Spec) -> Spec:
    if folder and isinstance(spec, TemplateSpec) and _is_file(path := folder / spec.template_path):
        return spec.model_copy(update={"template_path": str(path)})
    return spec


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
