"""Working out which control a gesture used, and what tells it from others like it.

A control is cut with whatever shows its state, so a replay that meets another state does not find it. It is
sought only beside its anchors: its caption, and a heading where the same caption occurs twice.
"""

from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point, same_row
from opnb.macro.recorder.gestures import Gesture
from opnb.macro.recorder.hit_test import adjacent, box_under, is_scenery, patch_at
from opnb.macro.recorder.layout import PageLayout, contrast, is_words
from opnb.macro.recorder.looks import (
    changed_areas,
    changed_mask,
    face_changed,
    face_of,
    is_greyed,
    keeps_edges,
    same_shape,
    without_caret,
)
from opnb.macro.runtime.frame_cache import NOISE
from opnb.vision.form.faces import gap
from opnb.vision.sprite import Sprite

# In pixels at scale 1.
_SMALLEST_THUMB = 5

_ROW_CAPTIONS = 3
_TOGGLING_KEYS = (" ", "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "PageUp", "PageDown")
_TALLEST_CARD = 240
_HEADINGS_TRIED = 30


@dataclass(frozen=True)
class UsedControl:
    frames: tuple[Frame, ...]
    """Each look that it had just before the gesture. The first has the pointer elsewhere, if any has."""
    box: Box
    caption: Box | None = None
    """The writing that names it."""
    anchors: tuple[Box, ...] = ()
    """Each is found from the one before it, and the first occurs once in the frame."""
    fixed: bool = False
    """Nothing tells it from its copies but its place in the frame."""
    state: Box | None = None
    """What shows its state, if that lies outside `box`: a label's checkbox, or the value beside a button."""
    toggled: bool = False
    """The gesture turned a checkbox, a radio button or a switch on or off."""
    exact: bool = False
    """One pixel can change the result, as on a slider."""
    centered: bool = False
    """It is a plain button, so its center is as good as the place that was clicked."""


@dataclass(frozen=True)
class GestureContext:
    """A gesture, and what came of it. `after` is the screen as the `following` gesture began."""

    gesture: Gesture
    after: Frame
    following: Gesture | None
    previous: Gesture | None

    @property
    def at_once(self) -> Frame:
        """The screen after the gesture, before the pointer moved on and lit up something else."""
        return self.following.rests[0].frame if self.following and self.following.rests else self.after


def control_at(point: Point, context: GestureContext) -> UsedControl | None:
    """None where the point is on an object in a scene, or on its ground."""
    hovered = PageLayout(context.gesture.frame)
    if (rough := box_under(hovered, point)) and is_scenery(hovered, rough):
        return None
    frames = _looks_before(rough or patch_at(hovered, point), context)
    layout = hovered if frames[0] is hovered.frame else PageLayout(frames[0])
    return _ControlFinder(layout, frames, point, context).control()


def focused_control(context: GestureContext) -> UsedControl | None:
    """The control that keys went to, if no click chose it."""
    gesture, previous = context.gesture, context.previous
    after_tab = previous is not None and previous.is_tab
    if gesture.is_tab or not (
        after_tab or (previous is None and len(gesture.text) > 1 and gesture.kind == "type")
    ):
        return None
    places = changed_areas(gesture.frame, context.at_once, joining=3)
    if previous:
        # Tab changes two controls. The focus is on the one that the keys change, or else on the later one.
        tabbed = sorted(
            changed_areas(previous.frame, gesture.frame, joining=1), key=lambda a: (a.bottom, a.x)
        )
        places = [area for area in places if any(area.clip(each.pad(8)) for each in tabbed)] or places
        if gesture.text == "Enter" or not places:
            places = tabbed[-1:] if previous.text == "Tab" else tabbed[:1]
    if not places:
        return None
    layout, place = PageLayout(gesture.frame), places[0]
    boxed = any(box.clip(place) and 3 * box.area < layout.frame.box.area for box in layout.outlines)
    # In a terminal or an editor there is no control to look for.
    if not (boxed or layout.has_rule_under(place) or gesture.text in _TOGGLING_KEYS):
        return None
    control = control_at(place.center, context)
    if (
        control
        and gesture.kind == "key"
        and 3 * place.area < layout.frame.box.area
        and gesture.text != "Enter"
    ):
        control = replace(
            control, box=reduce(Box.union, [p for p in places if same_row(p, place)], control.box)
        )
    if control is None:
        return None
    frames = (*control.frames, without_caret(gesture.frame, control.box))
    return replace(control, frames=frames, toggled=False)


class _ControlFinder:
    def __init__(
        self, layout: PageLayout, frames: tuple[Frame, ...], point: Point, context: GestureContext
    ) -> None:
        self._layout, self._frames, self._point, self._context = layout, frames, point, context
        self._frame = layout.frame
        following = context.following
        self._types_next = context.gesture.is_keyboard or bool(following and following.is_keyboard)
        self._value_is_replaced = bool(following and following.replaces_value)

    def control(self) -> UsedControl | None:
        layout, point = self._layout, self._point
        under = box_under(layout, point) or self._text_area()
        if under is None:
            return self._blank()
        if under in layout.writing:
            return self._written(under, layout.with_margins(under))
        if track := self._track(under):
            return self._anchored(track, self._captions(track), exact=True)
        if layout.is_toggle(under) and self._toggled(under):
            return self._anchored(under, self._captions(under), toggled=True)
        box, words = self._steady_part(under), self._button_caption(under)
        state = self._readout(under)
        # The ON or OFF of a wide switch is its value, and the name is beside it.
        is_switch = self._row_captions(under) and self._toggled(under)
        if words and not state and not is_switch and not layout.copies_of(words):
            return UsedControl(self._frames, box, words, centered=True)
        if words:
            return self._anchored(box, self._row_captions(under), words, state=state, centered=True)
        if self._value_is_replaced and under.w > 2 * under.h:
            # Its right end alone is the same whatever value it starts with.
            box = Box(under.right - under.h // 3, under.y, under.h // 3, 2 * under.h // 3)
        return self._anchored(box, self._captions(under), state=state)

    def _steady_part(self, outline: Box) -> Box:
        """Layout rounds each border to a pixel by itself, so opposite borders are not cut together."""
        face = face_of(outline, self._frame).pad(-1)
        if outline.w < 1.3 * outline.h or outline not in self._layout.outlines:
            return outline
        if any(is_words(words) for words in self._layout.writing_in(face)):
            return face
        return outline._replace(w=outline.w - outline.h // 4, h=outline.h - outline.h // 4)

    # Kinds of control

    def _written(self, words: Box, box: Box) -> UsedControl:
        """A link, an option, an icon, or the label of a toggle. `box` holds the words and the point."""
        layout = self._layout
        shapes = (b for b in (*layout.outlines, *layout.writing) if layout.is_toggle(b) and not b.clip(words))
        near = [b for b in shapes if same_row(b, words) or gap(b, words) <= 3 * words.h]
        near.sort(key=lambda b: (not same_row(b, words), gap(b, words)))
        toggle = next((b for b in near if self._toggled(b)), None)
        beside = (b for b in near if b in layout.outlines and same_row(b, words) and adjacent(b, words))
        # A box that only fills with colour shows a state too, though it cannot be told from the focus.
        filled = (b for b in near if b in layout.outlines and self._changed(b) and self._stays_round(b))
        state = toggle or next(filled, None) or self._readout(words) or self._card(box) or next(beside, None)
        if self._context.gesture.kind == "drag" and self._drags_along(box):
            box = box.union(patch_at(layout, self._context.gesture.end))
        # Writing that is typed into, or that the click changed, may be a value and not a name.
        is_name = toggle or (not self._types_next and (self._stays(words) or not self._stays_round(words)))
        if is_name and not layout.copies_of(layout.with_margins(words)):
            return UsedControl(self._frames, box, words, state=state, toggled=bool(toggle))
        captions = (
            [] if toggle else self._row_captions(box) if is_name and is_words(words) else self._captions(box)
        )
        return self._anchored(box, captions, words if is_name else None, state=state, toggled=bool(toggle))

    def _blank(self) -> UsedControl | None:
        """The rest of a row, or a field with no border, is cut together with the nearest writing."""
        patch = patch_at(self._layout, self._point)
        if not self._layout.is_plain_round(patch) or not (captions := self._captions(patch, blank=True)):
            return None
        nearest = captions[0]
        box = patch.union(self._layout.with_margins(nearest))
        slid = self._context.gesture.kind == "drag" or (self._thumb_came() and self._stays_round(patch))
        if not is_words(nearest):
            captions = self._captions(box)
        elif same_row(nearest, patch) and not self._types_next and (not slid or self._changed(nearest)):
            return self._written(nearest, box)
        return self._anchored(box, captions, exact=slid)

    def _text_area(self) -> Box | None:
        box = next((box for box in self._layout.outlines if box.contains(self._point)), None)
        return box if box and self._types_next and 3 * box.area < self._frame.box.area else None

    def _track(self, under: Box) -> Box | None:
        """A slider's whole track, if the gesture moved a thumb along one."""
        layout, gesture = self._layout, self._context.gesture
        track = under.union(layout.shape_at(self._point) or under)
        if gesture.kind == "drag":
            return track.union(patch_at(layout, gesture.end)) if self._drags_along(track) else None
        # A long shape that is neither a box nor words is a track with its thumb.
        if under not in layout.outlines and under.w >= 4 * under.h and not self._types_next:
            return track
        unwritten = not any(is_words(words) for words in layout.writing_in(track))
        return track if unwritten and track.w >= 4 * track.h and self._thumb_came() else None

    def _thumb_came(self) -> bool:
        """Whether a solid shape, and no mere caret, appeared under the point."""
        before, after = self._context.gesture.frame, self._context.after
        side = round(_SMALLEST_THUMB * before.scale)
        near = before.clip(Box(*self._point, 1, 1).pad(2 * side))
        solid = cv2.erode(changed_mask(before, after, near).astype(np.uint8), np.ones((side, side), np.uint8))
        return bool(solid.any()) and not keeps_edges(after, before, near)

    def _drags_along(self, box: Box) -> bool:
        end = patch_at(self._layout, self._context.gesture.end)
        return bool(same_row(box, end) or box.x <= end.center.x < box.right)

    def _button_caption(self, box: Box) -> Box | None:
        inside = self._layout.writing_in(box)
        if len(inside) != 1 or not is_words(words := inside[0]):
            return None
        centered = abs(words.center.x - box.center.x) <= max(2, words.h / 3)
        typing = (self._context.gesture, self._context.following)
        is_field = any(each and each.kind == "type" and each.text.strip() for each in typing)
        return words if centered and not is_field and not self._value_is_replaced else None

    # State

    def _changed(self, box: Box) -> bool:
        return all(face_changed(frame, self._context.after, box) for frame in self._frames)

    def _toggled(self, box: Box) -> bool:
        """Whether a mark came or went. New colours alone may be no more than the focus."""
        before, after = self._context.gesture.frame, self._context.after
        marked = self._changed(box) and not same_shape(before, after, face_of(box, before))
        return marked and self._stays_round(box)

    def _stays(self, box: Box) -> bool:
        return keeps_edges(self._context.gesture.frame, self._context.after, box)

    def _stays_round(self, box: Box) -> bool:
        """Whether the page near a box is still there, and was not replaced or moved."""
        nearest = sorted(self._layout.captions_for(box), key=lambda words: gap(words, box))[:3]
        return not nearest or any(map(self._stays, nearest))

    def _card(self, box: Box) -> Box | None:
        """The panel round a caption, if the click marked that and left the caption as it was."""
        layout, after = self._layout, self._context.after
        card = next((b for b in layout.outlines if b.contains(box.center)), None)
        if card is None or card.h > _TALLEST_CARD * layout.scale or self._changed(box):
            return None
        marked = all(face_changed(frame, after, self._frame.clip(card.pad(4))) for frame in self._frames)
        return card if marked and self._stays(box) else None

    def _readout(self, button: Box) -> Box | None:
        """The value that a small button changed beside it. Only the first of several clicks must check it."""
        previous = self._context.previous
        if button.w > 2.4 * button.h or (previous and button.contains(previous.point)):
            return None
        near = [b for b in self._layout.writing if same_row(b, button) and 0 < gap(b, button) < 5 * button.h]
        changed = (
            words for words in near if self._stays(button) and self._changed(self._frame.clip(words.pad(3)))
        )
        nearest = min(changed, key=lambda words: gap(words, button), default=None)
        return nearest and self._layout.with_margins(nearest)

    # Captions

    def _captions(self, box: Box, *, blank: bool = False) -> list[Box]:
        """The writing that says which control this is, the nearest first."""
        writing = sorted(self._layout.captions_for(box), key=lambda words: gap(words, box))
        row = [words for words in writing if same_row(words, box)]
        above = [w for w in writing if w.center.y < box.y and w.x < box.right and box.x < w.right]
        small = box.w <= 2.4 * box.h and not blank
        if small and row and row[0].x > box.x and adjacent(box, row[0]):
            return row[:1]
        beside = any(words.x < box.x and adjacent(box, words) for words in row)
        titles = [
            words for words in above[:1] if adjacent(box, words) and abs(words.x - box.x) <= 2 * words.h
        ]
        if titles and not (small or blank or beside):
            return titles
        if not row:
            return sorted(writing, key=lambda words: _distance_back(box, words))[:1]
        siblings = (b for b in self._layout.outlines if b != box and same_row(b, box))
        in_columns = small and any(abs(b.w - box.w) + abs(b.h - box.h) <= 2 for b in siblings)
        return self._row_captions(box) + (above[:1] if in_columns else [])

    def _row_captions(self, box: Box) -> list[Box]:
        """In a table any cell may be the one that names the row, and most often it is the first."""
        row = [words for words in self._layout.captions_for(box) if same_row(words, box)]
        side = sorted([words for words in row if words.x < box.x] or row, key=lambda words: gap(words, box))
        return list(dict.fromkeys(side[:_ROW_CAPTIONS] + side[-1:]))

    def _anchored(
        self, box: Box, captions: list[Box], name: Box | None = None, **kind: Box | bool | None
    ) -> UsedControl:
        layout = self._layout
        name = name or min(captions, key=lambda words: (not same_row(words, box), words.x), default=None)
        anchors = [layout.with_margins(words) for words in captions]
        root = next((each for each in anchors if not layout.copies_of(each)), None) or self._heading(
            box, anchors
        )
        chain = (root, *(each for each in reversed(anchors) if each != root)) if root else ()
        return UsedControl(self._frames, box, name, chain, fixed=not root, **kind)  # type: ignore[arg-type]

    def _heading(self, box: Box, captions: list[Box]) -> Box | None:
        """The nearest writing before a control that occurs once."""
        layout = self._layout
        nearest = sorted(layout.captions_for(box), key=lambda words: _distance_back(box, words))
        headings = [layout.with_margins(words) for words in nearest[:_HEADINGS_TRIED] if is_words(words)]
        ordered = [each for each in headings if each not in captions] + captions
        return next((b for b in ordered if len(Sprite(self._frame.crop(b)).find(self._frame)) == 1), None)


def _looks_before(box: Box, context: GestureContext) -> tuple[Frame, ...]:
    """At playback the pointer is elsewhere, so a control must be known as it looked before it was hovered."""
    hovered, after = context.gesture.frame, context.after
    outside = [rest for rest in context.gesture.rests if not box.contains(rest.point)]
    off_row = [rest for rest in outside if not box.y <= rest.point.y < box.bottom]

    def is_same_control(frame: Frame) -> bool:
        if frame.size != hovered.size or not _only_hover_differs(frame, hovered, box):
            return False
        # The person may have waited for it to be enabled, unless it goes back to that look afterwards.
        return not is_greyed(frame, hovered, _less_arrows(box)) or not face_changed(frame, after, box)

    earlier = [rest.frame for rest in (*off_row[-1:], *outside[-1:], *outside[:1])]
    return (*filter(is_same_control, earlier), hovered)


def _only_hover_differs(away: Frame, hovered: Frame, box: Box) -> bool:
    """Under the pointer a row may gain a border, and a number field arrows at its right end."""
    face = face_of(box, hovered)
    wide = box.w > 2.4 * box.h
    if wide and keeps_edges(away, hovered, face):
        face = face_of(_less_arrows(box), hovered)
    # Two blank faces prove nothing, so then the border must be there too.
    part = face if wide and contrast(hovered.pixels[face.slices]).max() > NOISE else box
    drawn = (
        contrast(away.pixels[part.slices]).max() > NOISE / 2 or not changed_mask(away, hovered, part).any()
    )
    return bool(drawn) and keeps_edges(away, hovered, part) and keeps_edges(hovered, away, face)


def _less_arrows(box: Box) -> Box:
    return box._replace(w=box.w - box.h) if box.w > 2.4 * box.h else box


def _distance_back(box: Box, words: Box) -> tuple[bool, float]:
    """A caption or a heading comes before what it names: above it, or to its left."""
    after = words.x > box.x if same_row(box, words) else words.y > box.y
    return after, max(0, words.x - box.right, box.x - words.right) / 2 + abs(box.y - words.y)
