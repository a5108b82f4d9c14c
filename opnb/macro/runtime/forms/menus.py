"""`menu`: each item is sought only in the panel that the one before it opened."""

import time
from typing import NamedTuple, NoReturn

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.model.form_steps import Menu
from opnb.macro.runtime.forms import scrolling
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.forms.locating import similar_to
from opnb.vision.form import changes
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.lists import has_arrow, is_greyed, items_named, menu_titles, panel_view, row_of

_HOVER_SECONDS = 1.2
"""Longer than a toolkit waits before it opens a submenu under the pointer."""


class _OpenMenu(NamedTuple):
    area: Box
    closed: Frame
    """The screen before it opened."""
    opener: Box
    size: float


def walk(form: FormInput, step: Menu) -> None:
    if "clicked" not in form.notes:
        # After a pause or a failure the menus may be open or not, so the walk starts again.
        _close(form)
        item = _title(form, step)
        panel = None
        for n, name in enumerate(step.path[1:]):
            panel = _open(form, item, step.path[n], panel)
            item = _item(form, name, panel, step.timeout)
        _click_last(form, item, panel)
    _verify(form, step)


def _title(form: FormInput, step: Menu) -> Caption:
    name, found = step.path[0], list[Caption]()
    seen: Frame | None = None

    def is_there() -> bool:
        nonlocal seen, found
        if seen is None or not changes.is_still(seen, form.frame, seen.box):
            seen = form.frame
            found = menu_titles(FormView(seen), name)
        return len(found) == 1 and changes.is_still(seen, form.settle(found[0].box, 0.03), found[0].box)

    form.until(is_there, step.timeout)
    if len(found) > 1:
        matches = [each.as_match() for each in found]
        form.fail(
            f"one menu {name!r}", f"{len(found)} that fit equally well", "Open it with click().", matches
        )
    if not found:
        saw, like = similar_to(name, FormView(form.frame))
        form.fail(f"the menu {name!r} within {step.timeout:g} s", saw, "Give its whole wording.", like)
    return found[0]


def _open(form: FormInput, item: Caption, name: str, parent: _OpenMenu | None) -> _OpenMenu:
    closed, point = form.context.frames.look(), item.box.center
    # A submenu opens beside its item's row. The first name may be an item too, of an open context menu.
    holder = parent.area if parent else FormView(closed).face_round(item.box)
    opener = row_of(item, holder) if has_arrow(closed, item, holder) else item.box

    def opened() -> Box | None:
        return changes.opened_area(closed, form.frame, opener, item.size)

    panels = form.notes.setdefault("panels", [])
    panels.append(_OpenMenu(opener, closed, opener, item.size))
    if parent:
        # Resting on an item is harmless if it proves to have no submenu, and a click would not be.
        form.move(point, opener)
        if not form.until(opened, _HOVER_SECONDS / 2):
            # A menu that has only just opened may take no notice of one jump of the pointer.
            form.move(Point(point.x + 3, point.y), opener)
        if not form.until(opened, _HOVER_SECONDS) and has_arrow(closed, item, parent.area):
            form.click(point, opener)
    else:
        form.click(point, opener)
    if not form.until(opened) or not (form.settle() and (area := opened())):
        panels.pop()
        _fail(form, f"{name!r} to open a menu", "none opened", "It may be disabled, or have no submenu.")
    if not parent and changes.has_border(closed, area) and not changes.has_border(form.frame, area):
        # The menu was open already, and the click has closed it.
        closed = form.frame
        form.click(point, opener)
        area = (form.until(opened) and form.settle() and opened()) or area
    panels[-1] = panel = _OpenMenu(area, closed, opener, item.size)
    return panel


def _item(form: FormInput, name: str, panel: _OpenMenu, timeout: float) -> Caption:
    found: list[Caption] = []

    def look() -> Box | None:
        found[:] = items_named(panel_view(form.frame, panel.area, panel.closed), name, panel.closed)
        return found[0].box if found else None

    area = panel.area
    if not (look() or form.until(look, 0.5)) and area.h > 0.6 * form.frame.size[1]:
        scrolling.search(
            form, look, area, Point(area.x + area.w // 3, area.center.y), time.monotonic() + 3 * timeout
        )
    view = panel_view(form.frame, area, panel.closed)
    if not found:
        _fail(form, f"the item {name!r}", similar_to(name, view)[0], "Give the item's whole wording.")
    if len(found) > 1:
        _fail(form, f"one item {name!r}", f"{len(found)} with those words", "Use click() with nth=.")
    if is_greyed(view, found[0]):
        _fail(form, f"the item {name!r} to be enabled", "it is greyed out", "Do what it needs first.")
    form.progress.matches = [found[0].as_match()]
    return found[0]


def _click_last(form: FormInput, item: Caption, panel: _OpenMenu | None) -> None:
    if panel:
        form.move(item.box.center, item.box)
        form.settle(item.box, 0.05)
    shown, presses = form.context.frames.look(), form.surface.presses
    try:
        form.click(item.box.center, item.box)
    finally:
        if form.surface.presses > presses:
            form.notes["clicked"] = item, shown


def _verify(form: FormInput, step: Menu) -> None:
    item, shown = form.notes["clicked"]

    def took_effect() -> bool:
        if form.prompt:
            return True
        if len(step.path) == 1:
            return not changes.is_still(shown, form.frame, shown.box)
        return not changes.keeps_writing(form.notes["panels"][-1].closed, shown, form.frame, item.box)

    if not form.until(took_effect, step.timeout):
        del form.notes["clicked"]
        advice = "It may be disabled. If it has a submenu, name an item of that too."
        _fail(form, f"a click on {step.path[-1]!r} to close the menu", "the menu stayed as it was", advice)


def _fail(form: FormInput, expected: str, saw: str, advice: str) -> NoReturn:
    seen = form.context.frames.now
    _close(form)
    # The failure shows the menu as it was while open.
    form.context.frames.latest = seen
    form.context.frames.invalidate()
    form.fail(expected, saw, advice)


def _close(form: FormInput) -> None:
    """Escape closes one panel, or in some toolkits all. One too many would close a dialog."""
    if not (panels := form.notes.get("panels")):
        return
    first = panels[0]
    for _ in range(len(panels) + 1):
        if not changes.opened_area(first.closed, form.settle(), first.opener, first.size):
            break
        shown = form.frame
        form.press("escape")
        form.until(lambda: not changes.is_still(shown, form.frame, shown.box), 1)  # noqa: B023
    del form.notes["panels"]
