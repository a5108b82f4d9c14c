"""A walk through a program: the scenes that a person acted in, and what took them from each to the next."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.secrets import redact
from opnb.macro.model import builders
from opnb.macro.model.conditions import Condition, text
from opnb.macro.model.steps import Step
from opnb.macro.recorder.analysis import GestureAnalyzer
from opnb.macro.recorder.compose import compose
from opnb.macro.recorder.effects import Effect, lines_of
from opnb.macro.recorder.gestures import Gesture
from opnb.macro.recorder.looks import keeps_edges
from opnb.macro.recorder.target_choice import known_at
from opnb.macro.recorder.views import CELL, SURE_WORDING, SeenScreen, is_same_scene
from opnb.vision.map import Map
from opnb.vision.text.text import Text

_SCREENS_KEPT = 12
_LONGEST_EXIT = 30
_AXES = ("ArrowDown", "ArrowUp"), ("ArrowRight", "ArrowLeft")
_ARROW_SECONDS = 0.2
_LONGEST_MENU = 20


@dataclass(eq=False)
class VisitedScene:
    screens: list[SeenScreen]
    """The first, and some that differ from it."""
    arrows: set[str] = field(default_factory=set)
    """The arrow keys that were pressed in it."""

    def add(self, seen: SeenScreen) -> None:
        """What moves on one screen of a scene is taken to move on all."""
        if self.screens and (first := self.screens[0]).moving.shape == seen.moving.shape:
            first.moving |= seen.moving
            seen.moving = first.moving
        is_new = not any(seen.frame.same_pixels(each.frame) for each in self.screens)
        self.screens += [seen] * (is_new and len(self.screens) < _SCREENS_KEPT)

    @property
    def axis(self) -> tuple[str, str] | None:
        """The two keys that move its cursor, if it is a list."""
        return next((keys for keys in _AXES if self.arrows and self.arrows <= set(keys)), None)


@dataclass
class TakenExit:
    start: VisitedScene
    end: VisitedScene
    steps: tuple[Step, ...]
    chosen: SeenScreen | None
    """For an entry of a list that was picked with Enter or Space, the screen with the cursor on it."""

    def by_cursor(self, selected: Condition) -> tuple[Step, ...]:
        """The same from wherever the cursor is, since a menu may remember that. Some lists do not wrap."""
        assert self.start.axis
        forth, back = ([builders.press(key), builders.wait(_ARROW_SECONDS)] for key in self.start.axis)
        most = min(_LONGEST_MENU, len(self.start.screens) + 4)
        return (
            builders.repeat(*forth, until=selected, times=most, required=False),
            builders.repeat(*back, until=selected, times=2 * most),
            self.steps[-1],
        )


class Tour:
    """Each gesture is added with the screen that it began on."""

    def __init__(self, map: Map, warn: Callable[[str], None]) -> None:
        self.scenes: list[VisitedScene] = []
        self.exits: list[TakenExit] = []
        self._map, self._warn = map, warn
        self._here: VisitedScene | None = None
        self._gestures: list[tuple[Gesture, SeenScreen]] = []
        """Those since it came to this scene."""

    def add(self, gesture: Gesture, seen: SeenScreen) -> None:
        self.arrive(seen, gesture.began)
        assert self._here
        if _is_arrow(gesture):
            self._here.arrows.add(gesture.text)
        self._gestures = [*self._gestures, (gesture, seen)][-_LONGEST_EXIT:]

    def arrive(self, seen: SeenScreen, now: float) -> None:
        here, scene = self._here, self._scene_of(seen)
        if here and scene is not here and self._gestures:
            if not any((each.start, each.end) == (here, scene) for each in self.exits):
                self.exits.append(self._exit(here, scene, seen.frame, now))
            self._gestures = []
        self._here = scene

    def _scene_of(self, seen: SeenScreen) -> VisitedScene:
        here, last = self._here, self._gestures[-1][0] if self._gestures else None
        # Filling in a field changes captions, but not the scene. A single letter may be a shortcut.
        stays = last and (last.kind == "scroll" or (last.kind == "type" and len(last.text) > 1))
        arrow = here is not None and last is not None and _is_arrow(last)
        known = sorted(self.scenes, key=lambda each: each is not here)
        alike = (
            each
            for each in known
            if any(is_same_scene(seen, old, by_arrow=arrow and each is here) for old in each.screens)
        )
        if (scene := next(alike, here if stays else None)) is None:
            self.scenes.append(scene := VisitedScene([]))
        scene.add(seen)
        return scene

    def _exit(self, start: VisitedScene, end: VisitedScene, after: Frame, now: float) -> TakenExit:
        gestures, (last, chosen) = [gesture for gesture, _ in self._gestures], self._gestures[-1]
        arrows = all(map(_is_arrow, gestures[:-1]))
        picks = last.is_keyboard and last.text in ("Enter", " ", "space")
        if last.is_keyboard and not picks and (arrows or last.text == "Escape"):
            gestures = [last]
        # Clicks before the last were only a look round, unless one brought up its target.
        if all(each.kind == "click" for each in gestures):
            near = Box(*last.point, 1, 1).pad(round(CELL * last.frame.scale)).clip(last.frame.box)
            if near and keeps_edges(last.frame, gestures[0].frame, near):
                gestures = [last]
        steps = self._by_caption(last) if len(gestures) == 1 else ()
        steps = steps or self._steps(gestures, after, now)
        return TakenExit(start, end, steps, chosen if picks and arrows else None)

    def _by_caption(self, gesture: Gesture) -> tuple[Step, ...]:
        """A plain click on words that occur once. The scene vouches for all else that a recording checks."""
        plain = (gesture.kind, gesture.button, gesture.clicks, gesture.keys) == ("click", "left", 1, "")
        if not plain or known_at(self._map, gesture.frame, gesture.point):
            return ()
        # A game's own pointer may hide some letters, so the frames from before it came are read too.
        for frame in gesture.frame, *(rest.frame for rest in gesture.rests[:1]):
            line = next((each for each in lines_of(frame) if each.box.contains(gesture.point)), None)
            if not line or line.score < SURE_WORDING or not keeps_edges(frame, gesture.frame, line.box, 0.7):
                continue
            words = line.text or ""
            central = " " not in words or abs(line.center.x - gesture.point.x) <= line.box.w / 3
            wordy = sum(map(str.isalpha, words)) > 1 and redact(words) == words
            if central and wordy and len(Text(words, exact=True).find(frame)) == 1:
                return (builders.click(text(words, exact=True)),)
        return ()

    def _steps(self, gestures: list[Gesture], after: Frame, now: float) -> tuple[Step, ...]:
        analyzer = GestureAnalyzer(self._map, self._warn)
        for gesture in gestures:
            analyzer.add(gesture)
        analyzer.finish(after, now)
        # One showing says too little about effects, and `go_to` itself waits for the next scene.
        return compose([replace(action, effect=Effect()) for action in analyzer.actions], "exit").steps


def _is_arrow(gesture: Gesture) -> bool:
    return gesture.kind == "key" and gesture.text.startswith("Arrow")
