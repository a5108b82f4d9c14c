"""`fill`: nothing is typed until the field has shown that it has the focus."""

import sys
import time

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.secrets import Secret
from opnb.macro.model.form_steps import Fill, check_typable
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.forms.locating import Locator
from opnb.vision.form import changes
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.fields import FormField, Placing, best_fields
from opnb.vision.form.values import FieldContent

_BLINK_SECONDS = 1.4
"""Longer than a caret stays on or off."""
_SELECTING_SECONDS = 0.4


def fill(form: FormInput, step: Fill) -> None:
    value = step.value.reveal() if isinstance(step.value, Secret) else step.value
    check_typable(value)

    def fields(view: FormView, captions: list[Caption]) -> list[FormField]:
        # A placeholder goes once its field is typed into.
        begun: FormField | None = form.notes.get("field")
        if begun and begun.placing != Placing.OUTSIDE and not captions and _is_in_place(form, begun):
            return [begun]
        return best_fields(view, captions, typed=True)

    locator = Locator(form, step, "field", fields)
    field = locator.wait()
    if "\n" in value and not field.is_tall:
        advice = "Enter would submit the form. Leave the line break out, or use type_text()."
        form.fail("a text area, as the value has a line break", "a field of one line", advice)
    content = FieldContent(form.frame, field)
    form.notes.update(field=field, frame=form.frame)
    # The first click may only close a list of suggestions, or make a message appear and move the field.
    if not _takes_focus(form, field) and not _takes_focus(form, field := locator.wait()):
        advice = "It may be disabled, or not be a text field. Nothing was typed."
        form.fail(f"the field at {field.box} to take the focus", "no caret in it after a click", advice)
    _select_all(form, field, content.is_blank)
    if value:
        form.send(lambda surface: surface.type(step.value))
    else:
        form.press("backspace")
    _verify(form, step, value, field, locator, content)
    if content.has_arrows and value.strip("-").replace(".", "").isdigit() and not field.is_tall:
        # A spin box takes its value, or puts a limit in its place, when the focus leaves.
        form.press("tab")
        form.settle(field.box)
        form.press("shift+tab")
        form.settle(field.box)
        _verify(form, step, value, field, locator, content)


def _is_in_place(form: FormInput, field: FormField) -> bool:
    faces = FormView(form.frame, form.frame.clip(field.box.pad(field.box.h))).faces
    return any(max(abs(a - b) for a, b in zip(face, field.entry, strict=True)) <= 4 for face in faces)


def _takes_focus(form: FormInput, field: FormField) -> bool:
    before = last = form.context.frames.look()
    size, rim = field.caption.size, before.clip(field.box.pad(3))
    inside = field.entry.pad(-2)
    form.click(field.point, field.box)
    clicked = time.monotonic()

    def has_focus() -> bool:
        nonlocal last
        frame, earlier, last = form.frame, last, form.frame
        if form.prompt and form.prompt.kind != "suggestions":
            _refuse_list(form, field)
        if changes.only_caret_differs(before, frame, inside, size):
            return True
        if changes.only_caret_differs(earlier, frame, rim, size):
            return True
        if form.context.frames.looked_at - clicked < _BLINK_SECONDS:
            return False
        # Some fields select their content instead, and some carets do not blink.
        if changes.opened_area(before, frame, field.box, size):
            _refuse_list(form, field)
        return bool(changes.changed(before, frame, rim).any()) or FieldContent(frame, field).has_lone_caret

    return bool(form.until(has_focus, 1.5 * _BLINK_SECONDS))


def _refuse_list(form: FormInput, field: FormField) -> None:
    if form.prompt:
        form.send(lambda browser: browser.dismiss())
    else:
        form.press("escape")
    form.fail(f"a text field at {field.box}", "a list or a picker opened", "For a dropdown, use choose().")


def _select_all(form: FormInput, field: FormField, looks_blank: bool) -> None:
    before = form.context.frames.look()
    on_a_mac = sys.platform == "darwin" and form.surface.kind in ("browser", "desktop")
    form.press("meta+a" if on_a_mac else "ctrl+a")

    def is_selected() -> bool:
        return changes.gained_block(before, form.frame, field.box, field.caption.size)

    # In Tk, Ctrl+A goes to the start of the line, and in some of Windows's fields it does nothing.
    may_hold_text = field.is_tall or not looks_blank
    if may_hold_text and not on_a_mac and not form.until(is_selected, _SELECTING_SECONDS):
        form.press("ctrl+home")
        form.press("ctrl+shift+end")


def _verify(
    form: FormInput,
    step: Fill,
    value: str,
    field: FormField,
    locator: Locator[FormField],
    before: FieldContent,
) -> None:
    judged: tuple[Frame, Box] | None = None

    def holds_value() -> bool:
        nonlocal judged
        if judged and not changes.changed(judged[0], form.frame, judged[1]).any():
            return False
        judged = form.frame, field.box
        if _shows(form, field, value, before):
            return True
        # The field may have grown, or have been moved by a message above it.
        moved = not changes.is_still(form.notes["frame"], form.frame, field.caption.box)
        if (moved or not _is_in_place(form, field)) and len(found := locator.now()) == 1:
            return _shows(form, found[0], value, before)
        return False

    form.settle(field.box, 0.06)
    if not form.until(holds_value):
        secret = isinstance(step.value, Secret)
        saw = "something else" if secret else f"it shows {FieldContent(form.frame, field).text!r}"
        advice = (
            "It may be read-only, or limit what it takes. If it only reformats, use click() and type_text()."
        )
        form.fail(f"the field at {field.box} to show {step.value!r}", saw, advice)


def _shows(form: FormInput, field: FormField, value: str, before: FieldContent) -> bool:
    content = FieldContent(form.frame, field)
    return content.holds(value) or (not value and content.is_placeholder(before))
