"""`choose`: from a dropdown, from a list that is always open, or among radio buttons."""

import time

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.model.form_steps import SCROLL_TIMEOUT, Choose
from opnb.macro.runtime.forms import scrolling
from opnb.macro.runtime.forms.checking import set_toggle
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.forms.locating import Locator, similar_to
from opnb.vision.form import changes
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.fields import FormField, best_fields
from opnb.vision.form.lists import is_highlighted, items_named, panel_view
from opnb.vision.form.toggles import Toggle, options_of
from opnb.vision.form.values import FieldContent


def choose(form: FormInput, step: Choose) -> None:
    _close_list(form)

    def controls(view: FormView, captions: list[Caption]) -> list[FormField | Toggle]:
        radios = [toggle for caption in captions for toggle in options_of(view, caption, step.option)]
        return [*(radios or best_fields(view, captions, typed=False))]

    locator = Locator(form, step, "list", controls)
    control = locator.wait()
    if isinstance(control, Toggle):
        set_toggle(form, control, "on")
    elif control.is_tall and FieldContent(form.frame, control).has_rows:
        _from_open_list(form, step, control)
    elif not FieldContent(form.frame, control).names(step.option):
        _from_dropdown(form, step, control, locator)


def _from_open_list(form: FormInput, step: Choose, field: FormField) -> None:
    item = _find_option(form, step, field.box, None)
    hovered = form.surface.pointer and item._replace(x=field.box.x, w=field.box.w).pad(item.h // 2).contains(
        form.surface.pointer
    )
    if is_highlighted(form.frame, item, field.entry) and not hovered:
        return
    form.click(item.center, item)
    if not form.until(lambda: is_highlighted(form.frame, item, field.entry, least=4)):
        form.fail(f"{step.option!r} to be selected", "a click did not highlight it", "It may be disabled.")


def _from_dropdown(
    form: FormInput, step: Choose, field: FormField, locator: Locator[FormField | Toggle]
) -> None:
    box, size = field.box, field.caption.size
    closed = form.context.frames.look()
    form.notes["list"] = closed, box, size
    # A dropdown that can be typed into opens only at its arrow.
    arrow = Point(box.right - min(box.h // 2, round(1.3 * size)), box.center.y)

    def opens() -> bool:
        return bool(form.until(lambda: form.prompt or changes.opened_area(closed, form.frame, box, size)))

    form.click(arrow, box)
    # Tk's option menu opens under the pointer, and so closes again as the button comes up.
    if held := not opens():
        form.send(lambda surface: surface.mouse_down(*arrow))
    if held and not opens():
        form.send(lambda surface: surface.mouse_up())
        advice = "It may be disabled. For a text field, use fill()."
        form.fail(f"a list to open at {box}", "a click opened none", advice)
    if form.prompt:
        _answer(form, step)
    else:
        area = changes.opened_area(closed, form.settle(), box, size) or box
        item = _find_option(form, step, area, closed)
        form.move(item.center, item)
        form.settle(item, 0.05)
        if not held:
            form.click(item.center, item)
    if held:
        form.send(lambda surface: surface.mouse_up())

    def is_chosen() -> bool:
        moved = not changes.is_still(closed, form.frame, field.caption.box)
        found = [each for each in locator.now() if isinstance(each, FormField)] if moved else []
        contents = (FieldContent(form.frame, each) for each in [field, *found[:1]])
        return any(content.names(step.option) or content.begins(step.option) for content in contents)

    if not form.until(lambda: form.settle(box, 0.08) and is_chosen()):
        _close_list(form)
        saw = f"it shows {FieldContent(form.frame, field).text!r}"
        form.fail(f"the list at {box} to show {step.option!r}", saw, "That option may be disabled.")
    # The next step must not read a list that is fading out.
    form.settle(seconds=0.08)


def _answer(form: FormInput, step: Choose) -> None:
    try:
        if form.prompt.kind not in ("select", "suggestions"):
            raise BadArgument(f"A {form.prompt.kind} prompt opened.")
        form.send(lambda browser: browser.answer(step.option))
    except BadArgument as error:
        _close_list(form)
        form.fail(f"the option {step.option!r}", str(error), "Check its wording.")


def _find_option(form: FormInput, step: Choose, area: Box, closed: Frame | None) -> Box:
    def look() -> Box | None:
        found = items_named(panel_view(form.frame, area, closed), step.option, closed)
        if len(found) > 1:
            _close_list(form)
            form.fail(
                f"one option {step.option!r}", f"{len(found)} with those words", "Use click() with nth=."
            )
        return found[0].box if found else None

    point = Point(area.x + area.w // 3, area.center.y)
    item = scrolling.search(form, look, area, point, time.monotonic() + max(step.timeout, SCROLL_TIMEOUT))
    if item is None:
        saw, like = similar_to(step.option, panel_view(form.frame, area, closed))
        _close_list(form)
        form.fail(f"the option {step.option!r}", saw, "Give the option's whole wording.", like)
    return item


def _close_list(form: FormInput) -> None:
    """Only a list that this step opened, and that is still open: otherwise Escape would close the dialog."""
    if "list" not in form.notes:
        return
    closed, box, size = form.notes["list"]
    if form.prompt and form.prompt.takes_keys:
        form.send(lambda browser: browser.dismiss())
    elif changes.opened_area(closed, form.settle(), box, size):
        form.press("escape")
        form.until(lambda: not changes.opened_area(closed, form.frame, box, size), 1)
    del form.notes["list"]
