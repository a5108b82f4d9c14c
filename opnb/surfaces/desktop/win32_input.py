"""Sending input on Windows. The names and numbers are those of winuser.h."""

import ctypes
import struct
import sys
from ctypes import wintypes

from opnb.core.errors import SurfaceError

assert sys.platform == "win32"

LOCKED = "Windows refused the input. Unlock the screen, or close the administrator prompt."
MOVE, WHEEL, HWHEEL = 0x1, 0x800, 0x1000
WHEEL_DELTA = 120

_EXTENDED_KEYS = {
    "PageUp": 0x21, "PageDown": 0x22, "End": 0x23, "Home": 0x24, "ArrowLeft": 0x25, "ArrowUp": 0x26,
    "ArrowRight": 0x27, "ArrowDown": 0x28, "PrintScreen": 0x2C, "Insert": 0x2D, "Delete": 0x2E, "Meta": 0x5B,
    "ContextMenu": 0x5D, "NumLock": 0x90,
}  # fmt: skip
VIRTUAL_KEYS = {
    "Backspace": 0x08, "Tab": 0x09, "Enter": 0x0D, "Pause": 0x13, "CapsLock": 0x14, "Escape": 0x1B,
    "ScrollLock": 0x91, "Shift": 0xA0, "Control": 0xA2, "Alt": 0xA4,
    **{f"F{number}": 0x6F + number for number in range(1, 25)}, **_EXTENDED_KEYS,
}  # fmt: skip
# A keyboard sends a sequence for each of these, so one scan code would mean another key.
_NO_SINGLE_SCAN_CODE = {VIRTUAL_KEYS[name] for name in ("Pause", "PrintScreen", "NumLock")}
_EXTENDED, _KEY_UP, _UNICODE, _SCAN_CODE = 1, 2, 4, 8
_INPUT_MOUSE, _INPUT_KEYBOARD = 0, 1
_VK_TO_SCAN_CODE = 0
_NEEDS_SHIFT = 1

# A private handle, so that these types do not change other libraries' calls.
user32 = ctypes.WinDLL("user32")
for _name in "GetForegroundWindow GetKeyboardLayout GetLastActivePopup GetWindow MonitorFromPoint".split():  # noqa: SIM905
    getattr(user32, _name).restype = wintypes.HANDLE
user32.VkKeyScanExW.restype = user32.GetAsyncKeyState.restype = ctypes.c_short


class _MouseInput(ctypes.Structure):
    _fields_ = (
        *((name, wintypes.LONG) for name in ("dx", "dy", "data")),
        *(("flags", wintypes.DWORD), ("time", wintypes.DWORD), ("extra", wintypes.WPARAM)),
    )


class _KeyboardInput(ctypes.Structure):
    _fields_ = (
        *(("key", wintypes.WORD), ("scan_code", wintypes.WORD)),
        *(("flags", wintypes.DWORD), ("time", wintypes.DWORD), ("extra", wintypes.WPARAM)),
    )


class _EitherInput(ctypes.Union):
    _fields_ = (("mouse", _MouseInput), ("keyboard", _KeyboardInput))


class _Win32Input(ctypes.Structure):
    _fields_ = (("type", wintypes.DWORD), ("value", _EitherInput))


def send_mouse(flags: int, dx: int = 0, dy: int = 0, data: int = 0) -> None:
    _send(_Win32Input(_INPUT_MOUSE, _EitherInput(mouse=_MouseInput(dx, dy, data, flags))))


def send_key(code: int, down: bool) -> None:
    """By its scan code, as a keyboard sends it: DirectInput and many games read nothing else."""
    scan_code = user32.MapVirtualKeyExW(code, _VK_TO_SCAN_CODE, _layout())
    flags = (0 if down else _KEY_UP) | (_EXTENDED if code in _EXTENDED_KEYS.values() else 0)
    if scan_code and code not in _NO_SINGLE_SCAN_CODE:
        flags |= _SCAN_CODE
    _send(_keystroke(code, scan_code, flags))


def send_text(character: str) -> None:
    units = [unit for (unit,) in struct.iter_unpack("<H", character.encode("utf-16-le"))]
    _send(*(_keystroke(0, unit, _UNICODE | edge) for unit in units for edge in (0, _KEY_UP)))


def key_for(character: str) -> tuple[int, bool] | None:
    found = user32.VkKeyScanExW(ord(character), _layout()) if ord(character) <= 0xFFFF else -1
    modifiers, key = divmod(found, 256)
    if modifiers in (0, _NEEDS_SHIFT):
        return key, modifiers == _NEEDS_SHIFT
    # A Russian or Greek layout has no Latin letters, yet its keys keep their codes, for shortcuts and games.
    if character.isascii() and character.isalpha():
        return ord(character.upper()), character.isupper()
    return None


def _layout() -> wintypes.HANDLE:
    """Each thread has its own, and the one that counts is that of the window which gets the keys."""
    thread = user32.GetWindowThreadProcessId(wintypes.HWND(user32.GetForegroundWindow()), None)
    return wintypes.HANDLE(user32.GetKeyboardLayout(thread) or user32.GetKeyboardLayout(0))


def _keystroke(key: int, scan_code: int, flags: int) -> _Win32Input:
    return _Win32Input(_INPUT_KEYBOARD, _EitherInput(keyboard=_KeyboardInput(key, scan_code, flags)))


def _send(*inputs: _Win32Input) -> None:
    array = (_Win32Input * len(inputs))(*inputs)
    if user32.SendInput(len(inputs), array, ctypes.sizeof(_Win32Input)) != len(inputs):
        raise SurfaceError(LOCKED)
