"""The functions that make steps.

Every action takes the options of `Checks`. Its target is looked for afresh, and waited for.
"""

from collections.abc import Callable, Sequence
from datetime import date
from functools import wraps
from numbers import Real
from typing import Any, Literal, ParamSpec, TypeAlias, TypedDict, Unpack, cast

from opnb.core.errors import BadArgument, suggest
from opnb.core.secrets import Secret
from opnb.macro.model import input_steps
from opnb.macro.model import steps as data
from opnb.macro.model.conditions import ConditionLike, text
from opnb.macro.model.input_steps import DRAG_SECONDS
from opnb.macro.model.nodes import InvalidMacro, Param
from opnb.macro.model.steps import WAIT_TIMEOUT, HasSteps, Step
from opnb.macro.model.targets import TargetLike, TargetOptions, with_options
from opnb.surfaces.inputs import ButtonName

P = ParamSpec("P")
StepLike: TypeAlias = Step | HasSteps


class Checks(TypedDict, total=False):
    timeout: float
    """How long to wait for the target, and then for `verify`."""
    within: float | None
    """How long to wait for `verify`, where that differs."""
    retries: int
    """How many more times to act if `verify` does not come true."""


class Options(Checks, TargetOptions, total=False):
    pass


def _refuses_x_and_y(builder: Callable[P, Step]) -> Callable[P, Step]:
    """A surface takes `click(10, 20)`. In a step the 20 would land in the next parameter."""

    @wraps(builder)
    def build(*arguments: P.args, **options: P.kwargs) -> Step:
        if len(arguments) > 1 and _is_number(arguments[0]) and _is_number(arguments[1]):
            point = f"({arguments[0]}, {arguments[1]})"
            more = ", ..." * (len(arguments) > 2)
            raise InvalidMacro(f"A step takes a point as one argument: {builder.__name__}({point}{more}).")
        return builder(*arguments, **options)

    return build


@_refuses_x_and_y
def click(
    target: TargetLike,
    verify: ConditionLike | None = None,
    *,
    button: ButtonName = "left",
    clicks: int = 1,
    hold: float | None = None,
    tooltip: str | ConditionLike | None = None,
    keys: str | None = None,
    **options: Unpack[Options],
) -> Step:
    """Click a label, a `text(...)`, a finder, a Match or a point, and wait until `verify` holds.

    With `tooltip`, a phrase or a condition, hover over each match in turn and click the first that
    shows it. The options of `target`, such as `near` and `right_of`, choose among matches.
    `keys`, such as "shift", are held meanwhile.

    >>> click("tree", verify=gained("log") >= 1, near=(320, 180), retries=2)
    """
    shown = text(tooltip) if isinstance(tooltip, str | Param) else tooltip
    fields = _target_fields(target, options)
    return input_steps.Click.of(
        verify=verify, button=button, clicks=clicks, hold=hold, tooltip=shown, keys=keys, **fields
    )


@_refuses_x_and_y
def move(target: TargetLike, verify: ConditionLike | None = None, **options: Unpack[Options]) -> Step:
    """Put the pointer on a target."""
    return input_steps.MovePointer.of(verify=verify, **_target_fields(target, options))


@_refuses_x_and_y
def drag(
    start: TargetLike,
    end: TargetLike,
    verify: ConditionLike | None = None,
    *,
    duration: float = DRAG_SECONDS,
    button: ButtonName = "left",
    keys: str | None = None,
    **checks: Unpack[Checks],
) -> Step:
    """Press at `start`, glide to `end` over `duration` seconds, and release. `keys` are held meanwhile."""
    return input_steps.Drag.of(
        start=start, end=end, verify=verify, duration=duration, button=button, keys=keys, **checks
    )


@_refuses_x_and_y
def scroll(
    target: TargetLike,
    dx: float = 0,
    dy: float = 0,
    *,
    verify: ConditionLike | None = None,
    keys: str | None = None,
    **options: Unpack[Options],
) -> Step:
    """Turn the wheel over a target by `dx` and `dy` pixels, with `keys` held. Positive is right and down."""
    return input_steps.Scroll.of(dx=dx, dy=dy, verify=verify, keys=keys, **_target_fields(target, options))


def type_text(
    text: str | float | date | Secret, verify: ConditionLike | None = None, **checks: Unpack[Checks]
) -> Step:
    """Enter exactly this text, number or date. Of a Secret, only the name is ever shown or saved."""
    return input_steps.TypeText.of(text=text, verify=verify, **checks)


def answer(
    text: str | Secret | None = None,
    verify: ConditionLike | None = None,
    *,
    accept: bool = True,
    **checks: Unpack[Checks],
) -> Step:
    """Wait for a browser's dialog or dropdown list, and accept it: with a prompt's text or an option's label.

    >>> click("size"), answer("Large")
    """
    return input_steps.Answer.of(text=text, verify=verify, accept=accept, **checks)


def press(keys: str, verify: ConditionLike | None = None, **checks: Unpack[Checks]) -> Step:
    """Tap a key or a chord, such as "enter" or "ctrl+a"."""
    if isinstance(verify, str):
        raise InvalidMacro(
            f"A chord is one string, such as {f'{keys}+{verify}'!r}. For two taps, press twice."
        )
    return input_steps.Press.of(keys=keys, verify=verify, **checks)


def hold(
    keys: str,
    seconds: float | None = None,
    verify: ConditionLike | None = None,
    *,
    until: ConditionLike | None = None,
    required: bool = True,
    **checks: Unpack[Checks],
) -> Step:
    """Keep a key or a chord down for a time, or `until` a condition holds.

    With `until`, the run fails after `seconds`, or else a `timeout` of 30, unless `required` is false.

    >>> hold("right", until=visible("door"))
    """
    if until is None:
        if seconds is None or required is not True:
            raise InvalidMacro("Write hold(keys, seconds), or hold(keys, until=condition).")
        return input_steps.Hold.of(keys=keys, seconds=seconds, verify=verify, **checks)
    if verify is not None or checks.keys() - ({"timeout"} if seconds is None else set()):
        raise InvalidMacro("With until=, hold takes one limit, seconds or timeout, and no verify or retries.")
    timeout = checks.get("timeout", WAIT_TIMEOUT) if seconds is None else seconds
    return input_steps.HoldUntil.of(keys=keys, until=until, timeout=timeout, required=required)


def key_down(key: str, verify: ConditionLike | None = None, **checks: Unpack[Checks]) -> Step:
    """Press a key or a chord and keep it down through the next steps, until `key_up`.

    A pause and every ending of the run release it, and a resume presses it again.
    """
    return input_steps.KeyDown.of(keys=key, verify=verify, **checks)


def key_up(key: str, verify: ConditionLike | None = None, **checks: Unpack[Checks]) -> Step:
    """Release a key or a chord."""
    return input_steps.KeyUp.of(keys=key, verify=verify, **checks)


def move_by(dx: float, dy: float, verify: ConditionLike | None = None, **checks: Unpack[Checks]) -> Step:
    """Move the pointer by so many pixels, as a mouse does. A game that has locked it turns."""
    return input_steps.MoveBy.of(dx=dx, dy=dy, verify=verify, **checks)


def wait(condition: ConditionLike | float, timeout: float = WAIT_TIMEOUT, *, required: bool = True) -> Step:
    """Wait until a condition holds, or for a number of seconds.

    The run fails after `timeout` seconds, unless `required` is false.
    """
    if _is_number(condition) or isinstance(condition, Param):
        if timeout != WAIT_TIMEOUT:
            raise InvalidMacro("wait(seconds) takes no timeout. Write wait(condition, timeout).")
        return data.Sleep.of(seconds=condition)
    return data.Wait.of(condition=condition, timeout=timeout, required=required)


def expect(condition: ConditionLike, timeout: float = 0) -> Step:
    """Fail the run unless the condition holds now."""
    return data.Expect.of(condition=condition, timeout=timeout)


def repeat(
    *steps: StepLike, times: int | None = None, until: ConditionLike | None = None, required: bool = True
) -> Step:
    """Loop `times` times, or until a condition holds, or with neither for ever.

    `until` is tested before each pass. With both, running out of passes fails the run, unless
    `required` is false.
    """
    return data.Repeat.of(steps=steps, times=times, until=until, required=required)


def when(condition: ConditionLike, *steps: StepLike, otherwise: StepLike | Sequence[StepLike] = ()) -> Step:
    """Take `steps` if the condition holds now, and `otherwise` if not."""
    return data.When.of(condition=condition, steps=steps, otherwise=_listed(otherwise))


def go_to(scene: str, timeout: float = WAIT_TIMEOUT) -> Step:
    """Take the shortest known way to one of the map's scenes, through popups and loading screens.

    It looks again after each exit, and gives up after `timeout` seconds without reaching another scene.
    """
    return data.GoTo.of(scene=scene, timeout=timeout)


def yield_to_planner(reason: str = "") -> Step:
    """End the run without failing it, for a person or an agent to decide. `resume()` goes on from here."""
    return data.Yield.of(reason=reason)


def watch(
    condition: ConditionLike,
    *steps: StepLike,
    then: Literal["continue", "stop", "yield"] | None = None,
    name: str | None = None,
) -> data.Watch:
    """A watcher that travels with a macro: `Macro(..., watch=[watch(visible("popup"), click("close"))])`.

    When the condition holds, it takes `steps` and carries on. With no steps it stops the run.
    """
    then = then or ("continue" if steps else "stop")
    return data.Watch.of(condition=condition, steps=steps, then=then, name=name)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _listed(steps: Any) -> Any:
    return steps if isinstance(steps, list | tuple) else [steps]


def _target_fields(where: TargetLike, options: Options) -> dict[str, Any]:
    known = Options.__optional_keys__
    for name in options.keys() - known:
        raise BadArgument(f"{name!r} is not an option of this step. {suggest(name, {*known, 'verify'})}")
    choice = {name: value for name, value in options.items() if name in TargetOptions.__optional_keys__}
    checks = {name: value for name, value in options.items() if name not in choice}
    return {"target": with_options(where, cast(TargetOptions, choice)), **checks}
