"""Which control a gesture or a single input would activate, and the labels to judge it by."""

import math
from collections.abc import Callable
from typing import NamedTuple

from opnb.core.events import Acted
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.guards import dom_labels, pixel_labels
from opnb.guards.risky_words import plain
from opnb.surfaces.browser import Browser
from opnb.surfaces.inputs import Button, Input, Key, Typed
from opnb.surfaces.keys import CONTROL_CHARACTERS, MODIFIERS
from opnb.surfaces.surface import Surface


class Intent(NamedTuple):
    action: str
    point: Point | None
    labels: Callable[[], list[str]]
    """Reads them afresh at each call."""


class IntentTracker:
    """Follows one driver's input on one surface."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._before_typing: Frame | None = None
        self._typing = False

    def of(self, event: Acted | Input) -> Intent | None:
        match event:
            case Acted():
                return self._of_gesture(event)
            case Button(point=point):
                self._before_typing, self._typing = None, False
                return Intent("click", point, lambda: self._at(point))
            case Key():
                return self._of_key(event.key)
            case Typed():
                return self._of_key(CONTROL_CHARACTERS.get(event.text, event.text))
        return None

    def _of_gesture(self, gesture: Acted) -> Intent | None:
        surface = self._surface
        if gesture.action == "answer" and isinstance(surface, Browser):
            action = "choice" if _options(surface) else "OK"
            return Intent(action, None, lambda: _question(surface, gesture.detail))
        # STOP or an error lets go of a button wherever it is, so a drop is judged before it gets there.
        dragging = any(name.endswith(" button") for name in surface.held)
        if end := gesture.end or (gesture.point if dragging else None):
            return Intent("drop", end, lambda: self._at(end))
        return None

    def _of_key(self, key: str) -> Intent | None:
        if key in ("Enter", " ", "Tab") and _options(self._surface):
            # The page does not tell which option is highlighted, and these keys would choose it.
            return Intent("choice", None, lambda: _options(self._surface) or self._focused(key))
        if key in ("Enter", " "):
            return Intent("Enter" if key == "Enter" else "Space", None, lambda: self._focused(key))
        if len(key) > 1 and key not in MODIFIERS:
            self._before_typing, self._typing = None, False
        elif len(key) == 1 and not (self._typing or self._before_typing):
            self._before_typing = self._surface.frame()
        return None

    def _at(self, point: Point) -> list[str]:
        surface = self._surface
        if not isinstance(surface, Browser):
            return pixel_labels.at_point(surface.frame(), point)
        labels, pixels = surface.run_on_page(lambda page: dom_labels.under(page, point))
        if pixels is None:
            return labels
        box = Box(*map(math.ceil, pixels)).shift(*point)
        return labels + pixel_labels.at_point(surface.frame(), point, box)

    def _focused(self, key: str) -> list[str]:
        surface, labels = self._surface, list[str]()
        if isinstance(surface, Browser):
            shift = "Shift" in surface.held
            labels, pixels = surface.run_on_page(lambda page: dom_labels.focused(page, key, shift=shift))
            if pixels is None:
                return labels
        if key == "Enter":
            self._before_typing, self._typing = None, False
        elif self._before_typing and not self._typing:
            # Letters that showed on the screen went into a field, and so will this space.
            self._typing = not self._before_typing.same_pixels(surface.frame())
        return labels if self._typing else labels + pixel_labels.buttons(surface.frame())


def _options(surface: Surface) -> list[str]:
    """Those of the dropdown that is open. Under a list of suggestions, Enter still submits the form."""
    prompt = surface.prompt if isinstance(surface, Browser) else None
    return list(prompt.options) if prompt and prompt.kind == "select" else []


def _question(browser: Browser, answer: str) -> list[str]:
    prompt = browser.prompt
    if options := _options(browser):
        named = [each for n, each in enumerate(options) if answer == str(n) or plain(answer) == plain(each)]
        return named or ([] if answer else options)
    return [prompt.message] if prompt and prompt.kind in ("confirm", "prompt") else []
