"""`check`: a toggle is clicked only if it is in the other state, and must then show the wanted one."""

from opnb.core.geometry import Point
from opnb.macro.model.form_steps import SetToggle
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.forms.locating import Locator
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.changes import changed, is_still
from opnb.vision.form.toggles import State, Toggle, state_of, toggles_of


def check(form: FormInput, step: SetToggle) -> None:
    def toggles(view: FormView, captions: list[Caption]) -> list[Toggle]:
        return [toggle for caption in captions for toggle in toggles_of(view, caption)]

    locator = Locator(form, step, "checkbox, radio button or switch", toggles)
    toggle = locator.wait()
    # A plate or a halo under the pointer can pass for the toggle, and the toggle for its mark.
    if (pointer := form.surface.pointer) and toggle.box.pad(4).contains(pointer):
        rest = form.frame.clip(toggle.box.union(toggle.caption.box).pad(round(1.5 * toggle.caption.size)))
        form.move(Point(rest.right - 1, toggle.box.center.y), rest)
        form.settle(toggle.box)
        toggle = locator.wait()
    set_toggle(form, toggle, "on" if step.on else "off", locator)


def set_toggle(
    form: FormInput, toggle: Toggle, wanted: State, locator: Locator[Toggle] | None = None
) -> None:
    box = toggle.box
    # A click that was cut short may still be taking effect.
    before = form.settle(box, 0.4 if form.notes.get("clicked") else 0.03)
    first = state_of(before, box)
    if first == wanted:
        return

    def state() -> State:
        # Ticking a box may move it, by showing more of the form.
        if (
            locator
            and not is_still(before, form.frame, toggle.caption.box)
            and len(found := locator.now()) == 1
        ):
            return state_of(form.frame, found[0].box)
        return state_of(form.frame, box)

    for _ in range(2 if first == "mixed" else 1):
        form.notes["clicked"] = True
        form.click(box.center, box)
        form.until(lambda: state() != first and form.settle(box, 0.08) and state() != first)
        if state() == wanted:
            return
    saw = f"it is {state()}" if changed(before, form.frame, box, 48).any() else "no change after a click"
    advice = "It may be disabled. A radio button goes off only when another of its group is checked."
    form.fail(f"the toggle at {box} to be {wanted}", saw, advice)
