"""The steps as methods, for those who prefer plain Python loops."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from opnb.core.events import StepEnded
from opnb.macro.model import builders, form_steps
from opnb.macro.model.first_of import first_of
from opnb.macro.model.read_step import read
from opnb.macro.model.steps import Step

P = ParamSpec("P")


def _method(builder: Callable[P, Step]) -> "Callable[Concatenate[DirectCalls, P], StepEnded]":
    def method(self: "DirectCalls", /, *arguments: P.args, **options: P.kwargs) -> StepEnded:
        return self._do(builder(*arguments, **options))

    method.__name__, method.__doc__ = builder.__name__, builder.__doc__
    signature = inspect.signature(builder)
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    shown = signature.replace(parameters=[this, *signature.parameters.values()], return_annotation=StepEnded)
    vars(method)["__signature__"] = shown
    return method


class DirectCalls(ABC):
    """Each call runs one step, under the watchers and STOP, and returns its row of the trace.

    Calls in a row share one trace, and a failure raises MacroFailed.
    """

    click = _method(builders.click)
    move = _method(builders.move)
    drag = _method(builders.drag)
    scroll = _method(builders.scroll)
    type_text = _method(builders.type_text)
    answer = _method(builders.answer)
    press = _method(builders.press)
    hold = _method(builders.hold)
    key_down = _method(builders.key_down)
    key_up = _method(builders.key_up)
    move_by = _method(builders.move_by)
    first_of = _method(first_of)
    read = _method(read)
    fill = _method(form_steps.fill)
    check = _method(form_steps.check)
    choose = _method(form_steps.choose)
    menu = _method(form_steps.menu)
    scroll_to = _method(form_steps.scroll_to)
    wait = _method(builders.wait)
    expect = _method(builders.expect)
    go_to = _method(builders.go_to)

    @abstractmethod
    def _do(self, step: Step) -> StepEnded: ...
