"""Studying each gesture while its frames are at hand, and keeping only what a macro needs of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.core.secrets import Secret
from opnb.macro.recorder.effects import Effect, effect_between
from opnb.macro.recorder.gestures import HELD_SECONDS, Gesture
from opnb.macro.recorder.passwords import is_secret
from opnb.macro.recorder.target_choice import Named, known_name, new_name
from opnb.vision.map import Map

_HOVER_SECONDS = 0.3


@dataclass
class Take:
    """`verb` names a step, `aims` are its targets, and `options` are its other arguments."""

    verb: str
    aims: tuple[Named | Point, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    effect: Effect = field(default_factory=Effect)
    appeared: bool = False
    """Whether its target was nowhere to be seen when the gesture before it began."""

    @property
    def named(self) -> Named | None:
        return self.aims[0] if self.aims and isinstance(self.aims[0], Named) else None

    @property
    def kind(self) -> tuple[object, ...]:
        """What takes have in common when they do the same to any copy of the same thing."""
        aims = [(aim.label, aim.cell) if isinstance(aim, Named) else aim for aim in self.aims]
        return self.verb, *aims, *self.options.items()


class Student:
    def __init__(self, map: Map, warn: Callable[[str], None]) -> None:
        self.takes: list[Take] = []
        self._map = map
        self._warn = warn
        self._previous: Gesture | None = None
        self._secrets: dict[str, Secret] = {}

    def study(self, gesture: Gesture) -> None:
        previous = self._previous
        self.conclude(gesture.frame, gesture.began)
        take = self._take_of(gesture)
        if previous and (named := take.named) and named.cell is None:
            take.appeared = not self._map.find(named.label, previous.frame)
        if opener := self._opener(gesture, take.named):
            self.takes.append(Take("move", (opener,)))
        self.takes.append(take)
        self._previous = gesture

    def conclude(self, frame: Frame, now: float) -> None:
        """Note what came of the last gesture."""
        gesture, self._previous = self._previous, None
        if gesture is None:
            return
        take = self.takes[-1]
        if gesture.kind != "type":
            take.effect = effect_between(self._map, gesture.frame, frame, now - gesture.ended)
        elif is_secret(gesture, frame):
            take.options = {"text": self._secret(gesture.text)}
        elif len(gesture.text) == 1 and gesture.text.isascii() and gesture.text.isalnum():
            take.verb, take.options = "press", {"keys": gesture.text}
        else:
            take.options = {"text": gesture.text}

    def _take_of(self, gesture: Gesture) -> Take:
        button: dict[str, str] = {} if gesture.button == "left" else {"button": gesture.button}
        keys = {"keys": gesture.keys} if gesture.keys else {}
        button |= keys
        seconds = round(gesture.seconds, 1)
        match gesture.kind:
            case "click" if gesture.clicks > 1:
                return Take("click", (self._aim(gesture),), button | {"clicks": gesture.clicks})
            case "click":
                held = {"hold": seconds} if seconds > HELD_SECONDS else {}
                return Take("click", (self._aim(gesture),), {**button, **held})
            case "drag":
                end = known_name(self._map, gesture.frame, gesture.end) or gesture.end
                start = self._aim(gesture)
                if isinstance(start, Named) and start.match.box.contains(gesture.end):
                    start, end = gesture.point, gesture.end
                return Take("drag", (start, end), dict(button))
            case "scroll":
                return Take("scroll", (gesture.point,), {"dx": gesture.end.x, "dy": gesture.end.y, **keys})
            case "key" if seconds >= HELD_SECONDS:
                return Take("hold", (), {"keys": gesture.text, "seconds": seconds})
            case "key":
                return Take("press", (), {"keys": gesture.text})
            case "answer":
                said = self._secret(gesture.text) if gesture.password and gesture.text else gesture.text
                return Take("answer", (), {"text": said} if said else {})
            case "dismiss":
                return Take("answer", (), {"accept": False})
        # The text is filled in once it is known not to be a secret.
        return Take("type_text", (), {"text": ""})

    def _aim(self, gesture: Gesture) -> Named | Point:
        frame, point = gesture.frame, gesture.point
        return (
            known_name(self._map, frame, point) or new_name(self._map, frame, point, gesture.rests) or point
        )

    def _opener(self, gesture: Gesture, named: Named | None) -> Point | None:
        """Where the pointer rested when the target came into view, as in a menu that opens on hover."""
        if named is None or named.cell is not None:
            return None
        shown = [
            bool(self._map.find(named.label, rest.frame, named.match.box.pad(4))) for rest in gesture.rests
        ]
        if True not in shown or shown[0]:
            return None
        rest = gesture.rests[shown.index(True)]
        return (
            rest.point
            if rest.seconds >= _HOVER_SECONDS and not named.match.box.contains(rest.point)
            else None
        )

    def _secret(self, value: str) -> Secret:
        if value not in self._secrets:
            name = f"password_{len(self._secrets) + 1}" if self._secrets else "password"
            self._secrets[value] = Secret(name)
            self._warn(f"What may be a password is recorded as Secret({name!r}), without its value.")
        return self._secrets[value]
