"""The pointer and keyboard of an X display, driven through XTEST."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from Xlib import XK, X
from Xlib.ext import xfixes

from opnb.core.errors import SurfaceError
from opnb.core.loops import poll
from opnb.core.stop import Cancel
from opnb.surfaces.inputs import Button, Key
from opnb.surfaces.keys import MODIFIERS
from opnb.surfaces.x11.connection import Connection
from opnb.surfaces.x11.keymap import Keymap, KeyPosition, keysym_of
from opnb.surfaces.x11.ping import Ping
from opnb.surfaces.x11.xkb import Xkb

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_UP, _DOWN, _LEFT, _RIGHT = 4, 5, 6, 7
_RELATIVE = 1
_READ_TIMEOUT = 15.0
_UNFREEZE_TIMEOUT = 5.0
_POLL = 0.002
_UNCONFIRMED_READ_TIME = 0.6
"""How long a program that answers no ping is given to read a key before that key changes."""
_UNCONFIRMED_LOAD_TIME = 0.15
"""How long such a program is given to load the layout before any key changes."""


class XDevices:
    """Input keeps its order, and a press or release has been delivered when its call returns."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._xkb = connection.call(Xkb)
        self._keymap = connection.call(lambda display: Keymap(display, self._xkb))
        self._ping = Ping(connection)
        self._held: dict[str, list[int]] = {}
        self._modifiers: dict[int, str] = {}
        self._pressed_at = -math.inf
        self._moved_by = False
        self.clipboard_changes = 0
        connection.events.subscribe(self._count_copy)
        connection.call(_watch_clipboard)

    def move(self, x: float, y: float) -> None:
        to = {"x": math.floor(x), "y": math.floor(y)}
        # A game that reads raw motion takes an absolute move for a distance, even one to the same place.
        if self._moved_by and self._position() == (to["x"], to["y"]):
            return
        self._moved_by = False
        self._connection.call(
            lambda display: display.xtest_fake_input(X.MotionNotify, root=display.screen().root, **to)
        )

    def move_by(self, dx: float, dy: float) -> None:
        self._moved_by = True
        self._connection.call(
            lambda display: display.xtest_fake_input(X.MotionNotify, _RELATIVE, x=round(dx), y=round(dy))
        )
        self._connection.sync()

    def button(self, event: Button) -> None:
        """A window manager freezes the pointer at each press, until it has dealt with the focus.

        A release that queues meanwhile lands wherever the pointer has gone since, and is dropped if the
        button is down again by then. So it is waited for.
        """
        button = _BUTTONS[event.button]
        self._buttons([(button, event.down)])
        poll(lambda: event.down or not self._is_down(button), _UNFREEZE_TIMEOUT, _POLL)

    def wheel(self, right: int, down: int) -> None:
        notches = [_DOWN if down > 0 else _UP] * abs(down) + [_RIGHT if right > 0 else _LEFT] * abs(right)
        self._buttons([(button, pressed) for button in notches for pressed in (True, False)])

    def key(self, event: Key, cancel: Cancel) -> None:
        # Shift can change a key's value between its press and its release.
        name = event.code or event.key.lower()
        if not event.down:
            self._connection.call(lambda display: self._release(display, name))
        elif name not in self._held:
            self._with_position(
                event.key, "", cancel, lambda display, position: self._press(display, position, name, event)
            )

    def type(self, character: str, upcoming: str, cancel: Cancel) -> None:
        self._with_position(character, upcoming, cancel, self._tap)

    def await_program(self, timeout: float) -> bool | None:
        return self._ping.answered(timeout)

    def restore_layout(self) -> None:
        with suppress(SurfaceError):
            if (pressed_at := self._keymap.last_press()) > -math.inf:
                self._await_reading(pressed_at, Cancel(), _UNCONFIRMED_READ_TIME)
            self._connection.call(lambda _: self._keymap.restore())
            self._connection.sync()

    def _count_copy(self, event: Any) -> None:
        # python-xlib makes a class of this name for each display.
        self.clipboard_changes += type(event).__name__ == xfixes.SetSelectionOwnerNotify.__name__

    def _position(self) -> tuple[int, int]:
        now = self._connection.call(lambda display: display.screen().root.query_pointer())
        return now.root_x, now.root_y

    def _is_down(self, button: int) -> bool:
        mask = self._connection.call(lambda display: display.screen().root.query_pointer().mask)
        return bool(mask & X.Button1Mask << button - 1)

    def _buttons(self, presses: list[tuple[int, bool]]) -> None:
        def send(display: Any) -> None:
            # A left-handed or reversed mouse renumbers XTEST's buttons too.
            mapping = list(display.get_pointer_mapping())
            for button, down in presses:
                physical = mapping.index(button) + 1 if button in mapping else button
                display.xtest_fake_input(X.ButtonPress if down else X.ButtonRelease, physical)
            self._connection.sync()

        self._connection.call(send)

    def _with_position(
        self, key: str, upcoming: str, cancel: Cancel, work: Callable[[Any, KeyPosition], None]
    ) -> None:
        keysym = keysym_of(key)

        def attempt(display: Any) -> bool:
            if position := self._keymap.find(keysym):
                work(display, position)
                self._connection.sync()
                self._pressed_at = time.monotonic()
            return position is not None

        if not keysym or self._connection.call(attempt):
            return
        keysyms = [keysym, *(keysym_of(character) for character in upcoming if character.isprintable())]
        held = {keycode for keycodes in self._held.values() for keycode in keycodes}
        plan = self._connection.call(lambda _: self._keymap.plan(keysyms, held))
        if not self._await_reading(self._keymap.last_press(*plan), cancel, _READ_TIMEOUT):
            raise SurfaceError(
                f"The program has not read its keyboard for {_READ_TIMEOUT:g} s, so typing stopped part of "
                "the way. Wait until it responds, then type the rest."
            )
        self._connection.call(lambda _: self._keymap.remap(plan))
        if not self._connection.call(attempt):
            raise SurfaceError(f"The X server would not give {key!r} a key. Reset the layout with setxkbmap.")

    def _await_reading(self, reused_at: float, cancel: Cancel, timeout: float) -> bool:
        answered = self._ping.answered(timeout, cancel)
        if answered is None:
            cancel.sleep(
                max(reused_at + _UNCONFIRMED_READ_TIME, self._pressed_at + _UNCONFIRMED_LOAD_TIME)
                - time.monotonic()
            )
        return answered is not False

    def _press(self, display: Any, position: KeyPosition, name: str, event: Key) -> None:
        shifts = [keycode for keycode, key in self._modifiers.items() if key == "Shift"]
        is_character = len(event.key) == 1
        # A person's key comes with the character that their own layout gave, whether Shift is down or not.
        exact = is_character and bool(event.code)
        lifted = shifts if exact and not position.shifted and event.key != " " else []
        added = [_shift(display)] if position.shifted and not shifts else []
        with self._xkb.unlocked() if is_character else nullcontext():
            _keys(display, X.KeyRelease, lifted)
            _keys(display, X.KeyPress, [*added, position.keycode, *lifted])
            if exact:
                _keys(display, X.KeyRelease, added)
        self._held[name] = [position.keycode] if exact else [position.keycode, *added]
        if event.key in MODIFIERS:
            self._modifiers[position.keycode] = event.key

    def _release(self, display: Any, name: str) -> None:
        keycodes = self._held.pop(name, [])
        still_held = {keycode for others in self._held.values() for keycode in others}
        for keycode in keycodes:
            if keycode not in still_held:
                self._modifiers.pop(keycode, None)
                _keys(display, X.KeyRelease, [keycode])
        self._connection.sync()

    def _tap(self, display: Any, position: KeyPosition) -> None:
        # Keys that are being held must not change the text.
        modifiers = {*self._modifiers, _shift(display), position.keycode}
        lifted = list({code for codes in self._held.values() for code in codes if code in modifiers})
        chord = [_shift(display), position.keycode] if position.shifted else [position.keycode]
        with self._xkb.unlocked():
            _keys(display, X.KeyRelease, lifted)
            _keys(display, X.KeyPress, chord)
            _keys(display, X.KeyRelease, chord[::-1])
            _keys(display, X.KeyPress, [keycode for keycode in lifted if keycode != position.keycode])


def _watch_clipboard(display: Any) -> None:
    display.xfixes_query_version()
    display.xfixes_select_selection_input(
        display.screen().root, display.get_atom("CLIPBOARD"), xfixes.XFixesSetSelectionOwnerNotifyMask
    )


def _shift(display: Any) -> int:
    return int(display.keysym_to_keycode(XK.XK_Shift_L))


def _keys(display: Any, kind: int, keycodes: list[int]) -> None:
    for keycode in keycodes:
        display.xtest_fake_input(kind, keycode)
