"""Telling which runs of gestures a form step can stand for.

A step is written only if the search that will replay it finds the very control that was used, and no other.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point, same_row
from opnb.core.secrets import Secret
from opnb.macro.model import form_steps
from opnb.macro.model.steps import Step
from opnb.macro.recorder.controls import GestureContext
from opnb.macro.recorder.gestures import HELD_SECONDS, Gesture
from opnb.macro.recorder.passwords import is_secret
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.changes import keeps_writing, opened_area
from opnb.vision.form.faces import gap
from opnb.vision.form.fields import FormField, Placing, best_fields
from opnb.vision.form.lists import items_named, menu_titles, row_of
from opnb.vision.form.toggles import state_of, toggles_of
from opnb.vision.form.values import FieldContent

_LONGEST_RUN = 12
_CAPTIONS_TRIED = 5


class FormUse(NamedTuple):
    step: Step
    gestures: int
    """How many it stands for."""
    box: Box


class Undecided(Exception):
    """It depends on a gesture that has not been made yet."""


class FormGestures:
    """`contexts` are the gestures that are not yet written. Unless they are `complete`, more may follow."""

    def __init__(
        self, contexts: Sequence[GestureContext], complete: bool, secret: Callable[[str], Secret]
    ) -> None:
        self._contexts, self._complete, self._secret = contexts, complete, secret
        self._first = contexts[0]
        self._view = FormView(self._first.gesture.frame)
        self._point = self._first.gesture.point

    def first_use(self) -> FormUse | None:
        """The step for the first few gestures, if there is one."""
        gesture, following = self._first.gesture, self._first.following
        if not _is_click(gesture, clicks=gesture.clicks if gesture.clicks == 3 else 1):
            return None
        if following and following.is_keyboard:
            # Keys rely on the focus, which a step that finds nothing to do would not give.
            return self._fill()
        return None if gesture.clicks > 1 else self._check() or self._choose() or self._menu()

    def _at(self, index: int) -> GestureContext | None:
        if index < len(self._contexts):
            return self._contexts[index]
        if self._complete or index >= _LONGEST_RUN:
            return None
        raise Undecided

    def _names(self, box: Box) -> Iterator[tuple[str, list[Caption]]]:
        """The wordings that may name what is in a box, each with all the captions that have it."""
        near = (
            c for c in self._view.captions if same_row(c.box, box) or 0 <= box.y - c.box.bottom < 4 * c.size
        )
        for caption in sorted(near, key=lambda each: gap(each.box, box))[:_CAPTIONS_TRIED]:
            name = caption.text.strip(" :*")
            if sum(map(str.isalpha, name)) >= 2:
                yield name, self._view.named(name)

    def _field(self, *, typed: bool) -> tuple[str, FormField] | None:
        face = self._view.face_round(Box(*self._point, 1, 1))
        if 4 * face.area > self._view.area.area:
            return None
        found = []
        for name, captions in self._names(face):
            fields = best_fields(self._view, captions, typed=typed)
            if len(fields) == 1 and fields[0].box.contains(self._point):
                found.append((name, fields[0]))
        # What is written in a field may be its value, so that names it only if nothing else does.
        return min(found, key=lambda each: each[1].placing, default=None)

    def _check(self) -> FormUse | None:
        for name, captions in self._names(Box(*self._point, 1, 1).pad(4)):
            found = [toggle for caption in captions for toggle in toggles_of(self._view, caption)]
            if len(found) == 1 and any(
                box.pad(2).contains(self._point) for box in (found[0].box, found[0].caption.box)
            ):
                box, after = found[0].box, self._first.after
                if not same_row(box, found[0].caption.box):
                    # Writing above a toggle may head a whole column of them.
                    continue
                if sum(abs(each.box.x - found[0].caption.box.x) <= 2 for each in captions) > 1:
                    # Words that repeat down a table name no row, though only one may seem to have a toggle.
                    continue
                if after.size == self._view.frame.size and _still_says(after, name, found[0].caption):
                    states = state_of(self._view.frame, box), state_of(after, box)
                    if set(states) == {"on", "off"}:
                        return FormUse(form_steps.check(name, states[1] == "on"), 1, box)
        return None

    def _fill(self) -> FormUse | None:
        following = self._first.following
        selects = bool(following and following.replaces_value)
        typing = self._at(1 + selects)
        if not (typing and typing.gesture.kind == "type" and typing.gesture.text.isprintable()):
            return None
        if not (found := self._field(typed=True)) or typing.after.size != self._view.frame.size:
            return None
        (name, field), text = found, typing.gesture.text
        replaces = selects or self._first.gesture.clicks == 3
        before = FieldContent(self._view.frame, field)
        # Only a caption that gave way to the typing was a placeholder, and no value.
        was_empty = before.is_blank or (field.placing == Placing.INSIDE and not replaces)
        if not (was_empty or (replaces and field.placing == Placing.OUTSIDE)):
            return None
        if not FieldContent(typing.after, field).holds(text):
            return None
        value = self._secret(text) if is_secret(typing.gesture, typing.after) else text
        return FormUse(form_steps.fill(name, value), 2 + selects, field.box)

    def _choose(self) -> FormUse | None:
        following = self._first.following
        found = following and self._field(typed=False)
        if not (following and found) or found[1].placing != Placing.OUTSIDE:
            return None
        (name, field), closed, index = found, self._view.frame, 1
        if not (following.picked or opened_area(closed, following.frame, field.box, field.caption.size)):
            return None
        while (last := self._at(index)) and last.gesture.kind == "scroll":
            index += 1
        if last is None or last.after.size != closed.size:
            return None
        item = _is_click(last.gesture) and _item_at(last.gesture.point, last.gesture.frame, closed)
        option = item.text if item else last.gesture.text if last.gesture.picked else ""
        if not (option.strip() and FieldContent(last.after, field).names(option)):
            return None
        return FormUse(form_steps.choose(name, option), index + 1, field.box)

    def _menu(self) -> FormUse | None:
        view, following = self._view, self._first.following
        title = next((each for each in view.captions if each.box.pad(6).contains(self._point)), None)
        if not (following and title and _is_click(following)) or menu_titles(view, title.text) != [title]:
            return None
        # A menu hangs from its title. A dialog that a button opens does not.
        area = opened_area(view.frame, self._first.at_once, title.box, title.size)
        if (
            not area
            or area.y < title.box.y - 1.5 * title.size
            or not -title.size < title.box.x - area.x < 3 * title.size
        ):
            return None
        path, shown, index = [(title.text, view.frame)], self._first.at_once, 1
        while (context := self._at(index)) and _is_click(gesture := context.gesture):
            index += 1
            visits = [(rest.point, rest.frame) for rest in gesture.rests] + [(gesture.point, context.at_once)]
            for n, (point, later) in enumerate(visits, 1):
                # The item belongs to the last panel before whose opening it was not there.
                items = [_item_at(point, shown, closed) for _, closed in path]
                level = max((k for k, item in enumerate(items) if item), default=0)
                if (item := items[level]) and keeps_writing(path[level][1], shown, later, item.box):
                    if opened_area(shown, later, row_of(item, later.box), item.size):
                        path[level + 1 :] = [(item.text, shown)]
                elif n == len(visits):
                    names = [name for name, _ in path[: level + 1]]
                    return FormUse(form_steps.menu(*names, item.text), index, item.box) if item else None
                shown = gesture.frame if n == len(visits) - 1 and not item else later
        return None


def _is_click(gesture: Gesture, clicks: int = 1) -> bool:
    plain = gesture.button == "left" and not gesture.keys and gesture.seconds <= HELD_SECONDS
    return gesture.kind == "click" and gesture.clicks == clicks and plain


def _still_says(frame: Frame, name: str, caption: Caption) -> bool:
    return any(each.box.clip(caption.box) for each in FormView(frame).named(name))


def _item_at(point: Point, frame: Frame, closed: Frame) -> Caption | None:
    """The item of an open list that starts the row under a point, if its words occur there once."""
    if frame.size != closed.size:
        return None
    view, spot = FormView(frame), Box(*point, 1, 1)
    row = [each for each in view.captions if abs(each.box.center.y - point.y) <= 0.8 * each.size]
    for caption in sorted(row, key=lambda each: (each.box.x > point.x + 3 * each.size, gap(each.box, spot))):
        is_shortcut = "+" in caption.text
        if not is_shortcut and items_named(view, caption.text, closed) == [caption]:
            return caption
    return None
