"""Input for one tab. It goes to the page alone, and can never reach the address bar or DevTools."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument
from opnb.core.geometry import Point
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.errors import PromptOpen
from opnb.surfaces.browser.keyboard import MODIFIER_BITS, key_event
from opnb.surfaces.browser.tab import UNRESPONSIVE_AFTER, LiveTab
from opnb.surfaces.inputs import Button, Input, Key, Move, Touch, Typed, Wheel
from opnb.surfaces.keys import CONTROL_CHARACTERS

_RELEASE_TIMEOUT = 1.0
_SCROLL_TIMEOUT = 2.0
_REPEAT_DELAY = 0.5
_REPEAT_INTERVAL = 1 / 30
_NEVER_REPEATED = (*MODIFIER_BITS, "CapsLock", "NumLock", "ScrollLock")
_MARKING_TWIST = 359
_BUTTON_BITS = {"left": 1, "right": 2, "middle": 4}
_TOUCH_TYPES = {"start": "touchStart", "move": "touchMove", "end": "touchEnd"}
_MOVEMENTS = ("mouseMoved", "mouseWheel", "touchMove")
POINTER_LOCKED = "() => Boolean(document.pointerLockElement)"


async def true_in_a_frame(tab: LiveTab, script: str) -> bool:
    answers = (frame.evaluate(script) for frame in tab.page.frames if frame.url)
    return True in await asyncio.gather(*answers, return_exceptions=True)


def is_release(event: Input) -> bool:
    return event.phase == "end" if isinstance(event, Touch) else not getattr(event, "down", True)


class TabInput:
    def __init__(self, tab: LiveTab) -> None:
        self._tab = tab
        self._buttons: dict[str, Button] = {}
        self._keys: dict[str, Key] = {}
        self._fingers: dict[int, Touch] = {}
        self._pointer = Point(0, 0)
        self._drift = Point(0, 0)
        """How far a locked pointer has been moved. Chromium takes movement from the change in position."""
        self._unanswered: dict[asyncio.Task[None], float] = {}
        """When each was sent, the oldest first."""
        self._repeating: Key | None = None

    async def send(self, event: Input, *, by_person: bool) -> None:
        """Return once the page has handled `event`, or has opened a dialog over it.

        A person's input does not queue here behind a hung page, or it would land on the one that replaces it.
        """
        if isinstance(event, Move) and self._tab.dialog:
            return
        flush = partial(self._flush_within, UNRESPONSIVE_AFTER) if by_person else self.flush
        # A hover is answered only at the next frame, but a press pushes it through, so it need not wait.
        if not isinstance(event, Button):
            await flush()
        self._tab.check()
        if isinstance(event, Move) and (event.by or any(self._drift)):
            locked = await self._tab.guard(true_in_a_frame(self._tab, POINTER_LOCKED))
            dx, dy = event.by or (0, 0)
            self._drift = Point(self._drift.x + dx, self._drift.y + dy) if locked else Point(0, 0)
        self.post(event)
        if not isinstance(event, Move) or self._buttons:
            await flush()

    async def release(self, event: Input) -> None:
        """Like `send`, but a page that is busy cannot hold it up for long."""
        self.post(event)
        await self._flush_within(_RELEASE_TIMEOUT)

    async def flush(self, timeout: float | None = None) -> None:
        """Wait until the page has handled everything sent so far, or give up quietly at `timeout`."""
        if self._unanswered:
            with suppress(PromptOpen):
                await self._tab.guard(_all_done(set(self._unanswered), timeout))

    async def _flush_within(self, seconds: float) -> None:
        """Do not wait at all for a page that is already unresponsive."""
        now = time.monotonic()
        oldest = next(iter(self._unanswered.values()), now)
        if (left := min(seconds, oldest + UNRESPONSIVE_AFTER - now)) > 0:
            await self.flush(left)

    def resend_pointer(self) -> None:
        """Tell the page again where the pointer is. See `hideLockJump` in page.js."""
        self._mouse("mouseMoved", self._pointer, twist=_MARKING_TWIST)

    def release_all(self) -> None:
        for button in list(self._buttons.values()):
            self.post(replace(button, point=self._pointer, down=False))
        for key in reversed(list(self._keys.values())):
            self.post(replace(key, down=False))
        for finger in list(self._fingers.values()):
            self.post(replace(finger, phase="end"))

    def post(self, event: Input) -> None:
        """Send without waiting. What went down in another tab has nothing to release in this one."""
        match event:
            case Move():
                self._mouse("mouseMoved", event.point, button=next(iter(self._buttons), "none"))
            case Button(down=True):
                self._buttons[event.button] = event
                self._mouse("mousePressed", event.point, button=event.button, clickCount=event.count)
            case Button() if self._buttons.pop(event.button, None):
                self._mouse("mouseReleased", event.point, button=event.button, clickCount=event.count)
            case Wheel():
                assert self._tab.viewport
                ratio = self._tab.viewport.ratio
                self._mouse("mouseWheel", event.point, deltaX=event.dx / ratio, deltaY=event.dy / ratio)
            case Touch():
                self._touch(event)
            case Key():
                self._key(event)
            case Typed():
                self._type(event.text)

    def _mouse(self, kind: str, point: Point, **fields: Any) -> None:
        self._pointer = point
        buttons = sum(_BUTTON_BITS[button] for button in self._buttons)
        state = {"buttons": buttons, "modifiers": self._modifiers(), "force": 0.5 if buttons else 0}
        position = self._position(Point(point.x + self._drift.x, point.y + self._drift.y))
        self._dispatch("Input.dispatchMouseEvent", {"type": kind, **position, **state, **fields})

    def _touch(self, event: Touch) -> None:
        if event.phase != "start" and self._fingers.pop(event.finger, None) is None:
            return
        if event.phase != "end":
            self._fingers[event.finger] = event
        points = [{"id": event.finger, **self._position(event.point)}]
        self._dispatch("Input.dispatchTouchEvent", {"type": _TOUCH_TYPES[event.phase], "touchPoints": points})

    def _key(self, event: Key) -> None:
        name = event.code or event.key.lower()
        was_down = self._keys.pop(name, None) is not None
        if event.down:
            self._keys[name] = event
            if event.key not in _NEVER_REPEATED and self._repeating is not event:
                self._repeating = event
                if event.repeats:
                    loop.spawn(self._repeat(name, event))
        if event.down or was_down:
            fields = key_event(event.key, event.down, self._modifiers(), event.code)
            self._dispatch("Input.dispatchKeyEvent", fields | {"autoRepeat": event.down and was_down})

    async def _repeat(self, name: str, event: Key) -> None:
        """As on a keyboard, the last key pressed repeats. It waits for the page, so no backlog builds."""
        pause = _REPEAT_DELAY
        while True:
            await asyncio.gather(self.flush(), asyncio.sleep(pause))
            if not self._keys.get(name) is self._repeating is event or self._tab.dialog:
                return
            self._key(event)
            pause = _REPEAT_INTERVAL

    def _type(self, text: str) -> None:
        self._repeating = None
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise BadArgument(
                "The text holds half of a surrogate pair, which is no character. Decode it again."
            )
        if text in CONTROL_CHARACTERS or (len(text) == 1 and text.isprintable() and text <= "\uffff"):
            # Real key events, because a game has no text field to insert into.
            key = CONTROL_CHARACTERS.get(text, text)
            for down in (True, False):
                self._dispatch("Input.dispatchKeyEvent", key_event(key, down, 0))
        else:
            self._dispatch("Input.insertText", {"text": text})

    def _modifiers(self) -> int:
        return sum({MODIFIER_BITS.get(key.key, 0) for key in self._keys.values()})

    def _position(self, point: Point) -> dict[str, float]:
        tab = self._tab
        assert tab.viewport
        x, y = (along / tab.own_zoom / tab.pinch for along in tab.viewport.position(point, tab.screen_scale))
        return {"x": x, "y": y}

    def _dispatch(self, method: str, fields: dict[str, Any]) -> None:
        async def deliver() -> None:
            # Chromium drops input under a dialog, and a release must not be lost.
            await self._tab.no_dialog.wait()
            await self._tab.picker_guard.before_input(may_open=fields.get("type") not in _MOVEMENTS)
            try:
                await self._tab.cdp.send(method, fields)
            except PlaywrightError as error:
                # The input may itself have closed the page, or replaced it with another.
                if "Invalid" in error.message:
                    raise
            else:
                if fields.get("type") == "touchEnd":
                    await self._tab.measure()
                elif fields.get("type") == "mouseWheel":
                    # The compositor scrolls first, and the page's scripts learn of it a frame later.
                    await self._tab.await_frames(2, _SCROLL_TIMEOUT)

        task = loop.spawn(deliver())
        self._unanswered[task] = time.monotonic()
        task.add_done_callback(self._unanswered.pop)


async def _all_done(tasks: set[asyncio.Task[None]], timeout: float | None) -> None:
    # Unlike gather, wait leaves the tasks running if it is cancelled.
    done, _ = await asyncio.wait(tasks, timeout=timeout)
    for task in done:
        task.result()
