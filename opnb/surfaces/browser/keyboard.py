"""What a US keyboard would report for a key, as the fields of CDP's `Input.dispatchKeyEvent`."""

import string
from typing import Any

MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_SHIFT = MODIFIER_BITS["Shift"]

# The physical key, its Windows key code (the page's `keyCode`), and its characters without and with Shift.
_PRINTING = [
    *((f"Key{letter}", ord(letter), letter.lower() + letter) for letter in string.ascii_uppercase),
    *((f"Digit{digit}", 48 + digit, f"{digit}{shifted}") for digit, shifted in enumerate(")!@#$%^&*(")),
    ("Space", 32, "  "),
    ("Semicolon", 186, ";:"),
    ("Equal", 187, "=+"),
    ("Comma", 188, ",<"),
    ("Minus", 189, "-_"),
    ("Period", 190, ".>"),
    ("Slash", 191, "/?"),
    ("Backquote", 192, "`~"),
    ("BracketLeft", 219, "[{"),
    ("Backslash", 220, "\\|"),
    ("BracketRight", 221, "]}"),
    ("Quote", 222, "'\""),
]
_NAMED = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Shift": 16,
    "Control": 17,
    "Alt": 18,
    "Pause": 19,
    "CapsLock": 20,
    "Escape": 27,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "PrintScreen": 44,
    "Insert": 45,
    "Delete": 46,
    "Meta": 91,
    "ContextMenu": 93,
    "NumLock": 144,
    "ScrollLock": 145,
    **{f"F{number}": 111 + number for number in range(1, 25)},
}
_PHYSICAL = {character: (code, number) for code, number, pair in _PRINTING for character in pair} | {
    key: (f"{key}Left" if key in MODIFIER_BITS else key, number) for key, number in _NAMED.items()
}
_SHIFTED = {pair[0]: pair[1] for _, _, pair in _PRINTING if pair[0] != pair[1]}

# On macOS these shortcuts belong to the menu bar, which CDP input never reaches.
_META_COMMANDS = {"a": "selectAll", "c": "copy", "x": "cut", "v": "paste", "z": "undo", "Z": "redo"}


def key_event(key: str, down: bool, modifiers: int, code: str = "") -> dict[str, Any]:
    """A key with a `code` comes from a real keyboard, so Shift has already had its effect on it."""
    if not code and modifiers & _SHIFT:
        key = _SHIFTED.get(key, key)
    elif not code and key in _SHIFTED.values():
        modifiers |= _SHIFT
    us_code, number = _PHYSICAL.get(key, ("", 0))
    composed = code not in ("", us_code) and len(key) == 1 and not (key.isascii() and key.isalnum())
    if composed and modifiers & MODIFIER_BITS["Alt"]:
        # AltGr or a Mac's Option key made this character, so it is no shortcut.
        modifiers &= _SHIFT
    event: dict[str, Any] = {
        "type": "rawKeyDown" if down else "keyUp",
        "key": key,
        "code": code or us_code,
        "windowsVirtualKeyCode": number,
        "modifiers": modifiers,
    }
    if key in MODIFIER_BITS:
        event["location"] = 2 if code.endswith("Right") else 1
    if down and (text := _text(key, modifiers)):
        event |= {"type": "keyDown", "text": text}
    if down and modifiers & ~_SHIFT == MODIFIER_BITS["Meta"] and key in _META_COMMANDS:
        event["commands"] = [_META_COMMANDS[key]]
    return event


def _text(key: str, modifiers: int) -> str:
    if modifiers & ~_SHIFT:
        return ""
    return "\r" if key == "Enter" else key if len(key) == 1 else ""
