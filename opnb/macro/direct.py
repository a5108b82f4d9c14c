"""The steps as methods, for those who prefer plain Python loops."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from opnb.core.events import StepEnded
from opnb.macro import verbs
from opnb.macro.steps import Step

P = ParamSpec("P")


def _method(verb: Callable[P, Step]) -> "Callable[Concatenate[DirectCalls, P], StepEnded]":
    def method(self: "DirectCalls", /, *arguments: P.args, **options: P.kwargs) -> StepEnded:
        return self._do(verb(*arguments, **options))

    method.__name__, method.__doc__ = verb.__name__, verb.__doc__
    signature = inspect.signature(verb)
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    shown = signature.replace(parameters=[this, *signature.parameters.values()], return_annotation=StepEnded)
    vars(method)["__signature__"] = shown
    return method


class DirectCalls(ABC):
    """Each call runs one step, under the watchers and STOP, and returns its row of the trace.

    Calls in a row share one trace, and a failure raises MacroFailed.
    """

    click = _method(verbs.click)
    move = _method(verbs.move)
    drag = _method(verbs.drag)
    scroll = _method(verbs.scroll)
    type_text = _method(verbs.type_text)
    answer = _method(verbs.answer)
    press = _method(verbs.press)
    hold = _method(verbs.hold)
    wait = _method(verbs.wait)
    expect = _method(verbs.expect)

    @abstractmethod
    def _do(self, step: Step) -> StepEnded: ...
