"""Which key gives a symbol. A symbol that the layout lacks is mapped onto a spare key.

A program looks a key up when it gets round to reading the press, not when the press was sent, and Xlib
loses a change that comes while it is loading the last one. So symbols are mapped many at a time, in one
step, and only once the program has caught up.
"""

import math
import time
from typing import Any, NamedTuple

from Xlib import XK

from opnb.core.errors import SurfaceError
from opnb.surfaces.keys import CONTROL_CHARACTERS, check_typeable
from opnb.surfaces.x11.xkb import Xkb

_X_NAMES = {
    "Control": "Control_L",
    "Shift": "Shift_L",
    "Alt": "Alt_L",
    "Meta": "Super_L",
    "Enter": "Return",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "ArrowUp": "Up",
    "ArrowDown": "Down",
    "ArrowLeft": "Left",
    "ArrowRight": "Right",
    "CapsLock": "Caps_Lock",
    "NumLock": "Num_Lock",
    "ScrollLock": "Scroll_Lock",
    "PrintScreen": "Print",
    "ContextMenu": "Menu",
}
_UNICODE = 0x01000000


class KeyPosition(NamedTuple):
    keycode: int
    shifted: bool


def keysym_of(key: str) -> int:
    """The X symbol of a character or of a W3C key value. A key that X has no name for gives 0."""
    key = CONTROL_CHARACTERS.get(key, key)
    if len(key) != 1:
        return int(XK.string_to_keysym(_X_NAMES.get(key, key)))
    check_typeable(key)
    return ord(key) if ord(key) < 0x100 else _UNICODE + ord(key)


class Keymap:
    """Every method runs on the connection's thread."""

    def __init__(self, display: Any, xkb: Xkb) -> None:
        self._display = display
        self._xkb = xkb
        self._modifiers = {keycode for row in display.get_modifier_mapping() for keycode in row}
        self._remapped: dict[KeyPosition, int] = {}
        self._used_at: dict[KeyPosition, float] = {}

    def find(self, keysym: int) -> KeyPosition | None:
        """Where `keysym` is now, for a press."""
        position = _positions(self._rows()).get(keysym)
        if position in self._remapped:
            self._used_at[position] = time.monotonic()
        return position

    def plan(self, keysyms: list[int], held: set[int]) -> dict[KeyPosition, int]:
        """Spare keys for the first of `keysyms` and as many more as fit, the longest unused first."""
        rows = self._rows()
        positions = _positions(rows)
        keycodes = [code for code, row in rows.items() if code not in held and self._is_spare(code, row)]
        spare = [KeyPosition(keycode, shifted) for shifted in (False, True) for keycode in keycodes]
        if not spare:
            raise SurfaceError(
                f"The keyboard layout has no key for U+{keysyms[0] & ~_UNICODE:04X}, and no spare key to "
                "put it on. Reset the layout with setxkbmap."
            )
        foreign = [keysym for keysym in dict.fromkeys(keysyms) if positions.get(keysym, spare[0]) in spare]
        wanted = foreign[: len(spare)]
        kept = {positions[keysym] for keysym in wanted if keysym in positions}
        free = sorted((position for position in spare if position not in kept), key=self.last_press)
        return dict(zip(free, (keysym for keysym in wanted if keysym not in positions), strict=False))

    def last_press(self, *positions: KeyPosition) -> float:
        """When one of these remapped positions was last pressed; by default, any of them."""
        times = [self._used_at.get(position, -math.inf) for position in positions or self._used_at]
        return max(times, default=-math.inf)

    def remap(self, plan: dict[KeyPosition, int]) -> None:
        self._remapped |= plan
        symbols = {
            code: [self._remapped.get(KeyPosition(code, shifted), keysym) for shifted in (False, True)]
            for (code, _), keysym in plan.items()
        }
        self._xkb.bind(symbols)

    def restore(self) -> None:
        """Empty the keys that were remapped."""
        if remapped := [code for code, row in self._rows().items() if self._is_remapped(code, row)]:
            self._xkb.bind({keycode: [] for keycode in remapped})

    def _is_remapped(self, keycode: int, row: Any) -> bool:
        return bool(self._remapped.get(KeyPosition(keycode, False)) == row[0])

    def _rows(self) -> dict[int, Any]:
        # Read afresh each time, because the person may change layout at any moment.
        info = self._display.display.info
        first, count = info.min_keycode, info.max_keycode - info.min_keycode + 1
        rows = dict(enumerate(self._display.get_keyboard_mapping(first, count), first))
        # Key code 8 is evdev's "no key", which toolkits drop.
        rows.pop(8, None)
        return rows

    def _is_spare(self, keycode: int, row: Any) -> bool:
        # Only empty keys will do: Chromium takes a media key for Back or Reload, whatever its symbol.
        return keycode not in self._modifiers and (self._is_remapped(keycode, row) or not any(row))


def _positions(rows: dict[int, Any]) -> dict[int, KeyPosition]:
    """The first position of each symbol, preferring one that needs no Shift."""
    return {
        rows[code][shifted]: KeyPosition(code, shifted)
        for shifted in (True, False)
        for code in reversed(rows)
    }
