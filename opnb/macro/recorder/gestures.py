"""Grouping a person's presses, moves and keys into gestures, each with the frame that it began on."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.surfaces.inputs import Button, ButtonName, Input, Key, Move, Touch, Typed, Wheel
from opnb.surfaces.keys import MODIFIERS, NAMED_KEYS
from opnb.surfaces.surface import Surface

if TYPE_CHECKING:
    from opnb.surfaces.browser.prompts import Prompt

Kind: TypeAlias = Literal["click", "drag", "scroll", "type", "key", "answer", "dismiss"]

HELD_SECONDS = 0.6
"""A press that lasts this long was held on purpose."""

_DRAG_PIXELS = 8
_WHEEL_GAP = 0.5
_SHAKE_PIXELS = 3
_REST_PIXELS = 24
_RESTS_KEPT = 6
_ASKS_FOR_SECRET = re.compile(r"\b(pass ?(word|code|phrase)|pin|secret|token|key|code)\b", re.IGNORECASE)


class PointerRest(NamedTuple):
    """The pointer stayed near `point` for `seconds`. `frame` is the screen as it left."""

    point: Point
    seconds: float
    frame: Frame


@dataclass
class Gesture:
    kind: Kind
    frame: Frame
    began: float
    ended: float
    rests: tuple[PointerRest, ...] = ()
    """Where the pointer went since the gesture before."""
    point: Point = field(default=Point(0, 0))
    end: Point = field(default=Point(0, 0))
    """Where a drag ended, or how far a wheel turned."""
    button: ButtonName = "left"
    clicks: int = 1
    keys: str = ""
    """The modifiers that were down."""
    text: str = field(default="", repr=False)
    """What was typed or answered, or a chord."""
    password: bool | None = False
    picked: bool = False
    """An answer was chosen from a field's list or calendar."""

    @property
    def seconds(self) -> float:
        return self.ended - self.began

    @property
    def is_keyboard(self) -> bool:
        return self.kind in ("type", "key")

    @property
    def replaces_value(self) -> bool:
        return self.picked or (self.kind == "key" and self.text in ("Control+a", "Meta+a"))

    @property
    def is_tab(self) -> bool:
        return self.kind == "key" and self.text in ("Tab", "Shift+Tab")


class GestureGrouper:
    """The newest gesture stays open, since the next input may carry it on."""

    def __init__(
        self, surface: Surface, finished: Callable[[Gesture], None], warn: Callable[[str], None]
    ) -> None:
        self.open: Gesture | None = None
        self._surface = surface
        self._finished = finished
        self._warn = warn
        self._pressed = False
        self._sending: Gesture | None = None
        self._keys: dict[str, tuple[str, Gesture | None]] = {}
        self._rests: list[PointerRest] = []
        self._resting = surface.pointer or Point(-1, -1), math.inf
        self._framed_at = 0.0
        self._answered: Prompt | None = None

    def add(self, event: Input, now: float) -> None:
        self._sending = None
        match event:
            case Touch(finger=0, phase="move") | Move():
                self._move(event.point, now)
            case Touch(finger=0):
                self._button(Button(event.point, "left", event.phase == "start", held=event.held), now)
            case Button():
                self._button(event, now)
            case Wheel():
                self._wheel(event, now)
            case Key(down=True):
                self._key_down(event, now)
            case Key():
                self._key_up(event, now)
            case Typed():
                self._type(event.text, now)

    def sent(self, now: float) -> None:
        """A release queues behind its press, so a slow screen must not make a tap count as a long press."""
        gesture, self._sending = self._sending, None
        if gesture:
            gesture.ended = now
            if gesture.kind in ("click", "key"):
                gesture.began = now

    def reply(self, prompt: "Prompt", accepted: bool, value: object, now: float) -> None:
        """The person has answered or dismissed a page's dialog, list or picker."""
        # A prompt that refuses an answer stays open, and only the last answer counts.
        if self._answered is prompt and self.open and self.open.kind == "answer":
            self.open = None
        self._answered = prompt
        reply = self._begin("answer" if accepted else "dismiss", now)
        reply.picked = accepted and prompt.takes_keys
        if isinstance(value, int) and 0 <= value < len(prompt.options):
            reply.text = prompt.names[value]
        elif isinstance(value, str):
            asks = prompt.kind == "prompt" and _ASKS_FOR_SECRET.search(prompt.message)
            reply.text, reply.password = value, bool(asks or prompt.kind == "password")

    @property
    def _modifiers(self) -> list[str]:
        return list(dict.fromkeys(key for key, _ in self._keys.values() if key in MODIFIERS))

    def flush(self) -> None:
        gesture, self.open, self._pressed = self.open, None, False
        if gesture and (gesture.kind != "type" or gesture.text):
            self._finished(gesture)

    def _begin(self, kind: Kind, now: float) -> Gesture:
        self.flush()
        self.open = self._sending = Gesture(kind, self._surface.frame(), now, now, tuple(self._rests))
        self.open.keys = "+".join(self._modifiers)
        self._rests.clear()
        return self.open

    def _going_on(self, kind: str) -> Gesture | None:
        return self.open if self.open and self.open.kind == kind else None

    def _move(self, point: Point, now: float) -> None:
        if self._pressed and self.open:
            self.open.end = point
            if math.dist(point, self.open.point) > _DRAG_PIXELS * self.open.frame.scale:
                self.open.kind = "drag"
        # The first frame after a gesture is never skipped, since it is what a replay will see.
        elif math.dist(point, self._resting[0]) > (_REST_PIXELS if self._rests else _SHAKE_PIXELS):
            place, since = self._surface.pointer or self._resting[0], self._resting[1]
            # A frame for every move would make the pointer lag.
            if now - self._framed_at > 0.15 or not self._rests:
                self._rests.append(PointerRest(place, now - since, self._surface.frame()))
                del self._rests[1 : -_RESTS_KEPT + 1]
                self._framed_at = now
            self._resting = point, now

    def _button(self, event: Button, now: float) -> None:
        if not event.down:
            if self._pressed and self.open:
                self._move(event.point, now)
                self.open.ended, self._pressed = _released(event, self.open.began, now), False
            return
        click = self._going_on("click")
        if click and event.count == click.clicks + 1 and event.button == click.button:
            click.clicks = event.count
        else:
            if any(key not in MODIFIERS for key, _ in self._keys.values()):
                self._warn(
                    "A key held during a click is left out of it, unless it is Shift, Ctrl, Alt or Meta."
                )
            click = self._begin("click", now)
            click.point, click.end, click.button = event.point, event.point, event.button
        self._pressed, self._resting = True, (event.point, math.inf)

    def _wheel(self, event: Wheel, now: float) -> None:
        scroll = self._going_on("scroll")
        if not scroll or now - scroll.ended > _WHEEL_GAP or scroll.keys != "+".join(self._modifiers):
            scroll = self._begin("scroll", now)
            scroll.point = event.point
        scroll.end = Point.of((scroll.end.x + event.dx, scroll.end.y + event.dy))
        self._sending = scroll

    def _type(self, text: str, now: float) -> Gesture:
        if not (typing := self._going_on("type")):
            typing = self._begin("type", now)
            typing.password = self._surface.password_focused()
        typing.text += text
        self._sending = typing
        return typing

    def _key_down(self, event: Key, now: float) -> None:
        name, typing = event.code or event.key.lower(), self._going_on("type")
        held = self._modifiers
        gesture = None
        if name in self._keys and event.key != "Backspace":
            return
        if event.key == "Backspace" and typing and typing.text and not held:
            typing.text = typing.text[:-1]
        # Windows reports AltGr, which types characters such as '@', as Control with Alt.
        elif len(event.key) == 1 and set(held) - {"Shift"} in (set(), {"Control", "Alt"}):
            gesture = self._type(event.key, now)
        elif event.key not in (*MODIFIERS, "CapsLock") and (len(event.key) == 1 or event.key in NAMED_KEYS):
            if any(other and other.kind == "key" for _, other in self._keys.values()):
                self._warn("Keys that are held together are recorded one after another.")
            gesture = self._begin("key", now)
            gesture.text = "+".join([*held, "space" if event.key == " " else event.key])
        self._keys[name] = event.key, gesture

    def _key_up(self, event: Key, now: float) -> None:
        key, gesture = self._keys.pop(event.code or event.key.lower(), ("", None))
        if gesture is None:
            return
        if gesture.kind == "key":
            gesture.ended = _released(event, gesture.began, now)
            return
        now = _released(event, gesture.ended, now)
        if gesture is self.open and not gesture.password and now - gesture.ended >= HELD_SECONDS:
            # What looked like the last letter of some typing was a game key, held down.
            before, _, after = gesture.text.rpartition(key)
            gesture.text = before + after
            self.flush()
            self.open = Gesture("key", gesture.frame, gesture.ended, now, text="space" if key == " " else key)


def _released(event: Button | Key, pressed: float, now: float) -> float:
    return now if event.held is None else pressed + event.held
