"""Keys as the X symbols that VNC sends. The server finds each a key in its own layout."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from opnb.core.errors import BadArgument
from opnb.surfaces.inputs import Key
from opnb.surfaces.keys import CONTROL_CHARACTERS, MODIFIERS, check_typeable
from opnb.surfaces.vnc.connection import VncConnection

_KEY_EVENT = 4
_UNICODE = 0x01000000
_NAMED = {
    "Shift": 0xFFE1,
    "Control": 0xFFE3,
    "Alt": 0xFFE9,
    "Meta": 0xFFEB,
    "Backspace": 0xFF08,
    "Tab": 0xFF09,
    "Enter": 0xFF0D,
    "Escape": 0xFF1B,
    "Delete": 0xFFFF,
    "Home": 0xFF50,
    "PageUp": 0xFF55,
    "PageDown": 0xFF56,
    "End": 0xFF57,
    "Insert": 0xFF63,
    "ArrowLeft": 0xFF51,
    "ArrowUp": 0xFF52,
    "ArrowRight": 0xFF53,
    "ArrowDown": 0xFF54,
    "CapsLock": 0xFFE5,
    "NumLock": 0xFF7F,
    "ScrollLock": 0xFF14,
    "Pause": 0xFF13,
    "PrintScreen": 0xFF61,
    "ContextMenu": 0xFF67,
    **{f"F{number}": 0xFFBD + number for number in range(1, 25)},
}
_SHIFT = _NAMED["Shift"]
_MODIFIERS = {_NAMED[name] for name in MODIFIERS}
# QEMU presses a symbol's key on a US keyboard, and leaves Shift to the client. Others correct it themselves.
_WITH_SHIFT = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyz`1234567890-=[]\\;',./",
        'ABCDEFGHIJKLMNOPQRSTUVWXYZ~!@#$%^&*()_+{}|:"<>?',
        strict=True,
    )
)
_SHIFTED = set(_WITH_SHIFT.values())

_PAUSE = 0.002
_QEMU_PAUSE = 0.011
"""QEMU passes on a key event every 10 ms, and drops those that overflow its queue."""
_NEW_SYMBOL_PAUSE = 0.05
"""An X program loses a change of layout that comes while it is loading the last one."""


class RemoteKeyboard:
    """It outlasts a connection, since the server's held keys and spare keys do."""

    def __init__(self, spare_keys: int | None) -> None:
        self._spare_keys = spare_keys
        self._symbols: set[str] = set()
        """Each character beyond ASCII that has been sent."""
        self._used_on: VncConnection | None = None
        self._held: dict[str, list[int]] = {}
        self._down: dict[int, None] = {}

    def key(self, connection: VncConnection, event: Key) -> None:
        # Shift can change a key's value between its press and its release.
        name, key = event.code or event.key.lower(), event.key
        if not event.down:
            released = self._held.pop(name, [])
            for keysym in released:
                if not any(keysym in others for others in self._held.values()):
                    self._send(connection, keysym, False)
            return
        shift_held = _SHIFT in self._down
        if name in self._held:
            self._send(connection, self._held[name][0], True)
        elif event.code and len(key) == 1 and key != " ":
            # A person's key comes with the character that their own layout gave, with or without Shift.
            self._prepare(connection, key)
            self._held[name] = [_keysym(key)]
            self._set_shift(connection, key in _SHIFTED)
            self._send(connection, _keysym(key), True)
            self._set_shift(connection, shift_held)
        else:
            self._prepare(connection, key if len(key) == 1 else "")
            keysym = _keysym(_WITH_SHIFT.get(key, key) if shift_held else key)
            self._held[name] = [keysym, *[_SHIFT] * (key in _SHIFTED)]
            self._set_shift(connection, shift_held or key in _SHIFTED)
            self._send(connection, keysym, True)

    def type(self, connection: VncConnection, character: str, upcoming: str) -> None:
        keysym, is_new = _keysym(character), not (character.isascii() or character in self._symbols)
        self._prepare(connection, character, upcoming)
        # Keys that are being held must not change the text.
        lifted = [each for each in self._down if each in _MODIFIERS or each == keysym]
        chord = [*[_SHIFT] * (character in _SHIFTED), keysym]
        restored = [each for each in lifted if each != keysym]
        # In one piece, so that neither an interrupt nor a lost connection can leave its keys down.
        self._send_all(connection, [(lifted, False), (chord, True), (chord[::-1], False), (restored, True)])
        time.sleep(_NEW_SYMBOL_PAUSE * is_new)

    @contextmanager
    def shifted(self, connection: VncConnection) -> Iterator[None]:
        was_down = _SHIFT in self._down
        self._set_shift(connection, True)
        try:
            yield
        finally:
            self._set_shift(connection, was_down)

    def release_all(self, connection: VncConnection) -> None:
        """x11vnc leaves down whatever a lost connection held."""
        self._held.clear()
        for keysym in reversed(list(self._down)):
            self._send(connection, keysym, False)

    def _prepare(self, connection: VncConnection, character: str, upcoming: str = "") -> None:
        """Refuse, before any of it is typed, text of which the server might silently drop a part."""
        new = {each for each in character + upcoming if not each.isascii()} - self._symbols
        if new and self._spare_keys is not None:
            limit = self._spare_keys if connection.relative is None else 0
            if len(self._symbols) + len(new) > limit:
                raise BadArgument(
                    f"This VNC server may have keys for only {limit} different characters beyond ASCII, and "
                    "would drop the rest. Set .clipboard and paste, or open the VNC with spare_keys=None if "
                    "its server can type them all."
                )
        if character in new:
            self._symbols.add(character)
            # At a keyboard's first event X loads its layout, over a symbol that TigerVNC has just added.
            if self._used_on is not connection and _SHIFT not in self._down:
                self._set_shift(connection, True)
                self._set_shift(connection, False)

    def _set_shift(self, connection: VncConnection, down: bool) -> None:
        if down != (_SHIFT in self._down):
            self._send(connection, _SHIFT, down)

    def _send(self, connection: VncConnection, keysym: int, down: bool) -> None:
        self._send_all(connection, [([keysym], down)])

    def _send_all(self, connection: VncConnection, groups: list[tuple[list[int], bool]]) -> None:
        events = [(keysym, down) for keysyms, down in groups for keysym in keysyms]
        # Noted before a press and forgotten after a release, so an interrupt between errs towards releasing.
        self._down |= {keysym: None for keysym, down in dict(events).items() if down}
        self._used_on = connection
        values = (value for keysym, down in events for value in (_KEY_EVENT, down, keysym))
        connection.send("B?2xI" * len(events), *values)
        for keysym, down in dict(events).items():
            if not down:
                self._down.pop(keysym, None)
        time.sleep(len(events) * (_PAUSE if connection.relative is None else _QEMU_PAUSE))


def _keysym(key: str) -> int:
    key = CONTROL_CHARACTERS.get(key, key)
    if len(key) != 1:
        return _NAMED[key]
    code = ord(check_typeable(key))
    return code if code < 0x100 else _UNICODE + code
