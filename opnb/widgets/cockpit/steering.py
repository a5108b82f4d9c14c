"""A person's input, from a view to the surface."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from opnb.core.events import Event, RunPaused, RunStarted, SurfaceChanged
from opnb.core.geometry import Point
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.inputs import Button, Input, Key, Move, Touch, Typed, Wheel
from opnb.surfaces.keys import NAMED_KEYS
from opnb.surfaces.surface import POLLED_PRESS, Surface
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.run_controls import RunControls
from opnb.widgets.link import Link, Request

HOVER_PAUSE = 1.0
"""A pointer that merely crosses the feed is ignored for this long after a program's gesture."""


@dataclass(frozen=True)
class _HeldInput:
    view: str
    surface: Surface
    began: float
    page_time: float | None
    """When it was made, in milliseconds on the page's clock."""


class Steering(Panel):
    def __init__(self, link: Link, bot: Controller, controls: RunControls) -> None:
        super().__init__(link, bot)
        self._controls = controls
        self._held: dict[object, _HeldInput] = {}
        self._clipboard_at_focus: tuple[Surface, int] | None = None
        link.on("steer", self._steer, queue="steering")
        controls.changed.subscribe(lambda _: link.enqueue("steering", self._release_held))
        link.left.subscribe(lambda view: link.enqueue("steering", lambda: self._release_held(view)))

    def on_event(self, event: Event) -> None:
        if self._held and isinstance(event, RunStarted | RunPaused | SurfaceChanged):
            self.link.enqueue("steering", self._release_held)

    def _steer(self, request: Request) -> None:
        # Callbacks run last first, and all of them run: a move that fails must not cost a release.
        with ExitStack() as batch:
            for fields in reversed(request["events"]):
                batch.callback(self._steer_one, fields, request.view)

    def _steer_one(self, fields: dict[str, Any], view: str) -> None:
        surface = self.bot.surface
        if fields["type"] == "focus":
            self._clipboard_at_focus = surface, surface.clipboard_changes
            return
        if fields.get("paste") and not self._copied_on(surface):
            fields = {"type": "text", "text": fields["paste"]}
        if event := _parse(fields, surface):
            self._deliver(event, surface, view, fields.get("time"))

    def _copied_on(self, surface: Surface) -> bool:
        """Whether the surface's clipboard is newer than the person's. A terminal's Ctrl+C copies nothing."""
        # Once a frame shows the last input, any copy that it made has happened.
        surface.frame()
        return self._clipboard_at_focus != (surface, surface.clipboard_changes)

    def _deliver(self, event: Input, surface: Surface, view: str, page_time: float | None) -> None:
        name, releases = _holds(event)
        press = self._held.get(name)
        if releases:
            if press is None:
                return
            # A tap, or a network that bunches messages, would be too brief for a game that polls.
            time.sleep(max(0, press.began + POLLED_PRESS - time.monotonic()))
            del self._held[name]
            if isinstance(event, Button | Key | Touch) and page_time and press.page_time:
                event = replace(event, held=(page_time - press.page_time) / 1000)
            press.surface.steer(event)
            return
        hovers = isinstance(event, Move) and not self._held
        # On the real desktop, hovering would snatch the person's own pointer away.
        is_own = surface.private and not surface.remote
        ignores_hover = is_own or time.monotonic() - self._controls.acted_at < HOVER_PAUSE
        if hovers and ignores_hover:
            return
        if self._controls.manual and (press or not isinstance(event, Touch) or event.phase == "start"):
            if ignores_hover and isinstance(event, Button | Wheel):
                surface.steer(Move(event.point))
            surface.steer(event)
            if name is not None and press is None:
                self._held[name] = _HeldInput(view, surface, time.monotonic(), page_time)

    def _release_held(self, gone: str | None = None) -> None:
        """Release what is held once its view has gone, its surface was left, or the bot drives."""
        for press in list(self._held.values()):
            if press.view == gone or press.surface is not self.bot.surface or not self._controls.manual:
                self._held.clear()
                press.surface.release(by_person=True)


def _holds(event: Input) -> tuple[object, bool]:
    """The name of what an event holds down, if anything, and whether the event releases it."""
    if isinstance(event, Button):
        return ("button", event.button), not event.down
    if isinstance(event, Key):
        return ("key", event.code or event.key), not event.down
    if isinstance(event, Touch):
        return ("finger", event.finger), event.phase == "end"
    return None, False


def _parse(fields: dict[str, Any], surface: Surface) -> Input | None:
    kind = fields["type"]
    if kind == "text":
        return Typed(fields["text"].replace("\r\n", "\n"))
    if kind == "key":
        key, code = fields["key"], fields["code"]
        if key == "Meta" and fields["apple"] and sys.platform != "darwin":
            # Command+A on a Mac means what Control+A does on the kernel's system.
            key, code = "Control", code.replace("Meta", "Control")
        return Key(key, fields["down"], code) if len(key) == 1 or key in NAMED_KEYS else None
    # The surface may have shrunk since the picture that the person pointed at.
    point = Point.of(
        [max(0, min(at, length - 1)) for at, length in zip(fields["point"], surface.size, strict=True)]
    )
    if kind == "button":
        return Button(point, fields["button"], fields["down"], fields["count"])
    if kind == "touch":
        return Touch(point, fields["phase"], fields["finger"])
    if kind == "wheel":
        scale = getattr(surface, "scale", 1)
        return Wheel(point, fields["dx"] * scale, fields["dy"] * scale)
    return Move(point)
