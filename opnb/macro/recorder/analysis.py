"""Turning each gesture into an action while its frames are at hand, and keeping only what a macro needs."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from opnb.core.errors import Error
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.secrets import Secret
from opnb.macro.model.steps import Step
from opnb.macro.recorder.controls import GestureContext, control_at, focused_control
from opnb.macro.recorder.effects import Effect, effect_between
from opnb.macro.recorder.form_gestures import FormGestures, Undecided
from opnb.macro.recorder.gestures import HELD_SECONDS, Gesture, PointerRest
from opnb.macro.recorder.layout import ROW_HEIGHT
from opnb.macro.recorder.looks import changed_areas, keeps_edges
from opnb.macro.recorder.passwords import is_secret
from opnb.macro.recorder.target_choice import Pointed, known_at, named_control, pointed_at
from opnb.vision.map import Map

_HOVER_SECONDS = 0.3
_GLOW = 8
"""How far beyond a control its hover and focus looks may reach, at scale 1."""


@dataclass
class RecordedAction:
    """`builder` names the function that makes the step, and `options` are its arguments after `targets`."""

    builder: str
    targets: tuple[Pointed | Point, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    effect: Effect = field(default_factory=Effect)
    appeared: bool = False
    """Whether its target was nowhere to be seen when the gesture before it began."""
    focused: Pointed | None = None
    """For keys, the control that they must find in the same state."""
    step: Step | None = None
    """A form step, which needs no target and checks its own effect."""

    @property
    def pointed(self) -> Pointed | None:
        return self.targets[0] if self.targets and isinstance(self.targets[0], Pointed) else None

    @property
    def kind(self) -> tuple[object, ...]:
        """What actions have in common when they do the same to any copy of the same thing."""
        targets = [(t.label, t.cell, t.region) if isinstance(t, Pointed) else t for t in self.targets]
        return self.builder, *targets, *self.options.items(), self.step


class GestureAnalyzer:
    """A gesture is analysed when the next begins, since what it changed shows which control it used."""

    def __init__(self, map: Map, warn: Callable[[str], None]) -> None:
        self.actions: list[RecordedAction] = []
        self._map = map
        self._warn = warn
        self._pending: Gesture | None = None
        self._previous: Gesture | None = None
        self._unwritten: list[tuple[GestureContext, float]] = []
        """Gestures that may be the start of a form step, each with the pause after it."""
        self._secrets: dict[str, Secret] = {}
        self._recent_controls: deque[Box] = deque(maxlen=3)

    def add(self, gesture: Gesture) -> None:
        self.finish(gesture.frame, gesture.began, gesture)
        self._pending = gesture

    def finish(self, frame: Frame, now: float, following: Gesture | None = None) -> None:
        """Analyse the last gesture, whose result `frame` shows."""
        if gesture := self._pending:
            context = GestureContext(gesture, frame, following, self._previous)
            self._pending, self._previous = None, gesture
            self._unwritten.append((context, now - gesture.ended))
        while self._unwritten:
            try:
                actions, used = self._next_actions(complete=following is None)
            except Undecided:
                return
            except Error as error:
                # Going on without this step would do something that was never shown.
                self._warn(reason := f"A gesture could not be recorded: {error}")
                actions, used = [RecordedAction("yield_to_planner", options={"reason": reason})], 1
            self.actions += map(_without_frames, actions)
            del self._unwritten[:used]

    def _next_actions(self, *, complete: bool) -> tuple[list[RecordedAction], int]:
        """Those for the first unwritten gestures, and how many gestures they stand for."""
        contexts = [context for context, _ in self._unwritten]
        gesture = contexts[0].gesture
        # What the user has put in the map is theirs to name.
        known = gesture.kind == "click" and known_at(self._map, gesture.frame, gesture.point)
        if not known and (use := FormGestures(contexts, complete, self._secret).first_use()):
            self._recent_controls.append(use.box)
            return [RecordedAction(use.step.kind, step=use.step)], use.gestures
        return self._actions_of(*self._unwritten[0]), 1

    def _actions_of(self, context: GestureContext, pause: float) -> list[RecordedAction]:
        gesture, previous = context.gesture, context.previous
        action = self._action_of(context)
        pointed = action.pointed
        if gesture.is_keyboard and (control := focused_control(context)):
            action.focused = named_control(self._map, control, control.box.center, context)
        if previous and pointed and pointed.cell is None:
            action.appeared = not self._shows(pointed, previous.frame, anywhere=True)
        used = pointed or action.focused
        control = used.control if used else None
        box = control.box.union(control.state or control.box) if control else None
        self._recent_controls += [box] if box else []
        if gesture.kind != "type" and not gesture.is_tab:
            # The list or calendar that an answer closes is no part of its effect.
            before = previous.frame if previous and gesture.kind in ("answer", "dismiss") else gesture.frame
            ignored = self._incidental_places(context, box)
            action.effect = effect_between(self._map, before, context.after, pause, ignored)
        opener = self._opener(context, pointed)
        return [RecordedAction("move", (opener,)), action] if opener else [action]

    def _action_of(self, context: GestureContext) -> RecordedAction:
        gesture = context.gesture
        keys: dict[str, Any] = {"keys": gesture.keys} if gesture.keys else {}
        button = keys if gesture.button == "left" else {"button": gesture.button, **keys}
        seconds, text = round(gesture.seconds, 1), gesture.text
        match gesture.kind:
            case "click":
                held = {"hold": seconds} if seconds > HELD_SECONDS else {}
                how = {"clicks": gesture.clicks} if gesture.clicks > 1 else held
                return RecordedAction("click", (self._target(gesture.point, context),), button | how)
            case "drag":
                return RecordedAction("drag", self._drag_ends(context), button)
            case "scroll":
                turned = {"dx": gesture.end.x, "dy": gesture.end.y}
                return RecordedAction("scroll", (self._scrolled(context),), turned | keys)
            case "key" if seconds >= HELD_SECONDS:
                return RecordedAction("hold", options={"keys": text, "seconds": seconds})
            case "key":
                return RecordedAction("press", options={"keys": text})
            case "answer":
                said = self._secret(text) if gesture.password and text else text
                return RecordedAction("answer", options={"text": said} if said else {})
            case "dismiss":
                return RecordedAction("answer", options={"accept": False})
        if is_secret(gesture, context.after):
            return RecordedAction("type_text", options={"text": self._secret(text)})
        if len(text) == 1 and text.isascii() and text.isalnum():
            return RecordedAction("press", options={"keys": text})
        return RecordedAction("type_text", options={"text": text})

    def _target(self, point: Point, context: GestureContext) -> Pointed | Point:
        return pointed_at(self._map, point, context) or point

    def _drag_ends(self, context: GestureContext) -> tuple[Pointed | Point, Pointed | Point]:
        gesture = context.gesture
        start = self._target(gesture.point, context)
        if isinstance(start, Pointed) and start.match.box.contains(gesture.end):
            return start.placed(gesture.point), start.placed(gesture.end)
        if isinstance(start, Pointed) and start.control:
            end = self._hovered(gesture.end, gesture.frame, gesture.rests)
            return start.placed(gesture.point), (end or start).placed(gesture.end)
        return start, known_at(self._map, gesture.frame, gesture.end) or gesture.end

    def _scrolled(self, context: GestureContext) -> Pointed | Point:
        """A wheel may scroll a list or change a value. Where it moves the whole page, any point will do."""
        frame, point = context.gesture.frame, context.gesture.point
        areas, near = changed_areas(frame, context.at_once), Box(*point, 1, 1).pad(ROW_HEIGHT)
        local = len(areas) <= 3 and any(near.clip(area) and 4 * area.area < frame.box.area for area in areas)
        if local and (control := control_at(point, context)):
            return named_control(self._map, replace(control, toggled=False), point, context)
        return point

    def _shows(self, pointed: Pointed, frame: Frame, *, anywhere: bool = False) -> bool:
        if control := pointed.control:
            return keeps_edges(control.frames[0], frame, control.box, 0.5)
        return bool(self._map.find(pointed.label, frame, None if anywhere else pointed.match.box.pad(4)))

    def _opener(self, context: GestureContext, pointed: Pointed | None) -> Pointed | Point | None:
        """Where the pointer rested when the target came into view, as in a menu that opens on hover."""
        gesture = context.gesture
        if pointed is None or pointed.cell is not None:
            return None
        shown = [self._shows(pointed, rest.frame) for rest in gesture.rests]
        if not shown or shown[0]:
            return None
        first = shown.index(True) if True in shown else len(shown)
        before, rest = gesture.rests[first - 1].frame, next(iter(gesture.rests[first:]), None)
        if rest and rest.seconds >= _HOVER_SECONDS and not pointed.match.box.contains(rest.point):
            return self._hovered(rest.point, before, gesture.rests[:first]) or rest.point
        # The arrows of a number field and the buttons of a row may show only once the pointer is there.
        lit_up = changed_areas(before, gesture.frame)
        if pointed.control and all(area.h <= ROW_HEIGHT * before.scale for area in lit_up):
            return self._hovered(gesture.point, before, gesture.rests[:first])
        return None

    def _hovered(self, point: Point, frame: Frame, rests: tuple[PointerRest, ...]) -> Pointed | None:
        """The control at a place where the pointer went without clicking."""
        still = GestureContext(Gesture("click", frame, 0, 0, rests, point), frame, None, None)
        control = control_at(point, still)
        return named_control(self._map, replace(control, centered=False), point, still) if control else None

    def _incidental_places(self, context: GestureContext, control: Box | None) -> list[Box]:
        """Where a change says nothing of the gesture's work: hover looks, the focus, and animations."""
        gesture, following = context.gesture, context.following
        scale = gesture.frame.scale
        places = [box.pad(round(_GLOW * scale)) for box in self._recent_controls]
        if control and gesture.rests:
            places += changed_areas(gesture.rests[-1].frame, gesture.frame)
        if self._recent_controls:
            pointers = [each.point for each in (gesture, following) if each and not each.is_keyboard]
            places += [Box(*point, 1, 1).pad(round(_GLOW * scale)) for point in pointers]
            if following and following.rests and not following.is_keyboard:
                # The next field may show its arrows as the pointer comes, far from where it clicks.
                row = Box(0, following.point.y, following.frame.size[0], 1)
                lit_up = changed_areas(following.rests[0].frame, following.frame)
                places += [area for area in lit_up if area.clip(row) and area.h <= ROW_HEIGHT * scale]
        return places

    def _secret(self, value: str) -> Secret:
        if value not in self._secrets:
            name = f"password_{len(self._secrets) + 1}" if self._secrets else "password"
            self._secrets[value] = Secret(name)
            self._warn(f"What may be a password is recorded as Secret({name!r}), without its value.")
        return self._secrets[value]


def _without_frames(action: RecordedAction) -> RecordedAction:
    """A long recording must not hold on to every frame."""

    def lightened(target: Any) -> Any:
        if isinstance(target, Pointed) and target.control:
            return replace(target, control=replace(target.control, frames=()))
        return target

    return replace(action, targets=tuple(map(lightened, action.targets)), focused=lightened(action.focused))
