"""The `answer` step: a browser's dialogs and dropdown lists, which its frames do not show."""

from typing import TYPE_CHECKING, cast

from opnb.macro.model.steps import Answer
from opnb.macro.runtime.failure import Failure, StepError
from opnb.macro.runtime.run_context import Progress, RunContext

if TYPE_CHECKING:
    from opnb.surfaces.browser import Browser

_TICK = 0.02


def await_prompt(context: RunContext, step: Answer, progress: Progress) -> None:
    surface = context.frames.surface
    if not surface.live:
        return
    if not hasattr(surface, "prompt"):
        advice = "Here a dialog is part of the picture, so click it."
        raise StepError(Failure("target", "a browser", f"a {type(surface).__name__}", advice))
    browser = cast("Browser", surface)
    if not context.poll(lambda _: browser.prompt is not None, step.timeout, progress, tick=_TICK):
        expected = f"a dialog or a dropdown list within {step.timeout:g} s"
        raise StepError(Failure("target", expected, "none is open", "Open it with the step before."))
    # A macro may come from a file or a model, and must not send the user's files to a page.
    if step.accept and (prompt := browser.prompt) and prompt.kind == "file":
        advice = "A macro cannot choose files. Call screen.answer(path) from Python."
        raise StepError(Failure("target", "a dialog or a dropdown list", "a file chooser", advice))
