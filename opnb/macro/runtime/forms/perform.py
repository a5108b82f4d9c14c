"""Handing each form step to the module that carries it out."""

from opnb.macro.model.form_steps import Choose, Fill, Menu, ScrollTo, SetToggle
from opnb.macro.model.steps import Step
from opnb.macro.runtime.forms import checking, choosing, filling, menus, scrolling
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.run_context import Progress, RunContext


def perform(context: RunContext, step: Step, progress: Progress) -> None:
    form = FormInput(context, progress)
    match step:
        case Fill():
            filling.fill(form, step)
        case SetToggle():
            checking.check(form, step)
        case Choose():
            choosing.choose(form, step)
        case Menu():
            menus.walk(form, step)
        case ScrollTo():
            scrolling.scroll_to(form, step)
    context.idle_detector.reset()
