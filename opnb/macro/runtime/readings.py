"""Carrying out a `read` step, and giving what it read to a later step."""

from typing import Any

from opnb.macro.model.conditions import Compare, Quantity
from opnb.macro.model.parameters import with_readings
from opnb.macro.model.python_source import shorten
from opnb.macro.model.steps import Step
from opnb.macro.runtime.evaluator import ScreenBaseline
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.run_context import Progress, RunContext


def read(
    context: RunContext, progress: Progress, name: str, source: Quantity, timeout: float, required: bool
) -> None:
    frames = context.frames
    value: float | str | None = None
    frames.look()
    region: Any = source.region
    evaluator = None
    if source.measure != "text":
        evaluator = context.evaluator(source >= 0, ScreenBaseline(context.baseline.observation))

    def has_value(_: bool) -> bool:
        nonlocal value
        if evaluator:
            assert isinstance(evaluator.condition, Compare)
            value = evaluator.measure(evaluator.condition)
        else:
            value = context.reader.text(region, frames.now.frame, source.characters)
        return value is not None

    if not context.poll(has_value, timeout, progress) and required:
        expected = f"to read {name!r} within {timeout:g} s"
        advice = "Check the region against bot.last_run.frame. If it may be blank, pass required=False."
        seen = evaluator.failure("read", "", "") if evaluator else None
        saw = seen.saw if seen else f"{region!r} is not in view"
        raise StepError(Failure("read", expected, saw, advice, regions=seen.regions if seen else {}))
    context.values[name] = value
    progress.target, progress.matches = shorten(f"{name} = {value!r}"), evaluator.seen if evaluator else ()


def filled_step(context: RunContext, progress: Progress, step: Step) -> Step:
    if progress.step is None:
        if (filled := with_readings(step, context.values)) is not step:
            progress.target = filled.subject()
        progress.step = filled
    return progress.step
