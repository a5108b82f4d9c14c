"""The real desktop on Windows. mss makes the process DPI aware, so its coordinates are physical pixels."""

import ctypes
import math
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes

import mss

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box
from opnb.surfaces.desktop import win32_input, win32_windows
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.desktop.host import HostWindow
from opnb.surfaces.desktop.portable import PortableHost
from opnb.surfaces.inputs import Button

assert sys.platform == "win32"

user32 = win32_input.user32
_USUAL_DPI = 96
_NEAREST_MONITOR = 2
_SM_SWAPBUTTON = 23
_CURSOR_SHOWING = 1
_BUTTON_DOWN = {"left": 0x2, "right": 0x8, "middle": 0x20}
"""The flag for each release is the next bit."""
_MOD_CHORD, _MOD_WIN = 0x7, 0x8
_HOTKEY = (0x10, 0x11, 0x12, ord("Q"))
_WM_QUIT, _WM_HOTKEY = 0x12, 0x312


class _CursorInfo(ctypes.Structure):
    _fields_ = (
        *(("size", wintypes.DWORD), ("flags", wintypes.DWORD)),
        *(("cursor", wintypes.HANDLE), ("at", wintypes.POINT)),
    )


class WindowsHost(PortableHost):
    named_keys = win32_input.VIRTUAL_KEYS

    def monitors(self) -> list[Monitor]:
        # An mss object remembers the monitors that it first saw.
        with mss.MSS() as screen:
            boxes = [Box(m["left"], m["top"], m["width"], m["height"]) for m in screen.monitors[1:]]
        return [Monitor(box, box.contains((0, 0)), _scale(box)) for box in boxes]

    def windows(self) -> list[tuple[str, HostWindow]]:
        return list(win32_windows.titled_windows())

    def pointer(self) -> tuple[float, float]:
        if not user32.GetCursorPos(ctypes.byref(at := wintypes.POINT())):
            raise SurfaceError(win32_input.LOCKED)
        return at.x, at.y

    def move(self, x: float, y: float) -> None:
        # Unlike SendInput, this is exact, and makes no raw input that would turn a game's camera.
        if not user32.SetCursorPos(math.floor(x), math.floor(y)):
            raise SurfaceError(win32_input.LOCKED)

    def move_by(self, dx: float, dy: float) -> None:
        cursor, dx, dy = _CursorInfo(ctypes.sizeof(_CursorInfo)), round(dx), round(dy)
        user32.GetCursorInfo(ctypes.byref(cursor))
        win32_input.send_mouse(win32_input.MOVE, dx, dy)
        # Raw input gets the distance as it is, but the user's pointer speed scales it for the cursor.
        # A game that has hidden the cursor places it itself.
        if cursor.flags & _CURSOR_SHOWING:
            self.move(cursor.at.x + dx, cursor.at.y + dy)

    def button(self, event: Button) -> None:
        # The flags name physical buttons, which a left-handed setting swaps.
        swapped = {"left": "right", "right": "left"} if user32.GetSystemMetrics(_SM_SWAPBUTTON) else {}
        win32_input.send_mouse(_BUTTON_DOWN[swapped.get(event.button, event.button)] << (not event.down))

    def wheel(self, right: int, down: int) -> None:
        # Many programs take any wheel message for one notch.
        for flag, notches in (win32_input.WHEEL, -down), (win32_input.HWHEEL, right):
            for _ in range(abs(notches)):
                win32_input.send_mouse(flag, data=win32_input.WHEEL_DELTA * (1 if notches > 0 else -1))

    def hotkey_down(self) -> bool:
        """A game can switch hotkeys off, and another program may have this one."""
        return all(user32.GetAsyncKeyState(key) < 0 for key in _HOTKEY)

    def _listen_for_hotkey(self, pressed: Callable[[], None]) -> None:
        # Not a keyboard hook: that would hold up all typing while Python is busy, until Windows dropped it.
        ready = threading.Event()

        def listen() -> None:
            message = ctypes.byref(received := wintypes.MSG())
            user32.PeekMessageW(message, None, 0, 0, 0)
            chords = _MOD_CHORD, _MOD_CHORD | _MOD_WIN
            for chord in chords:
                user32.RegisterHotKey(None, chord, chord, _HOTKEY[-1])
            ready.set()
            while user32.GetMessageW(message, None, 0, 0) > 0:
                if received.message == _WM_HOTKEY:
                    pressed()
            for chord in chords:
                user32.UnregisterHotKey(None, chord)

        thread = threading.Thread(target=listen, name="opnb-hotkey", daemon=True)
        thread.start()
        ready.wait()
        self._cleanup.callback(thread.join, 1)
        self._cleanup.callback(user32.PostThreadMessageW, thread.native_id, _WM_QUIT, 0, 0)

    _key_for = staticmethod(win32_input.key_for)
    _send_key = staticmethod(win32_input.send_key)
    _insert = staticmethod(win32_input.send_text)


def _scale(box: Box) -> float:
    monitor = user32.MonitorFromPoint(wintypes.POINT(*box.center), _NEAREST_MONITOR)
    across, down = wintypes.UINT(_USUAL_DPI), wintypes.UINT()
    ctypes.windll.shcore.GetDpiForMonitor(
        wintypes.HMONITOR(monitor), 0, ctypes.byref(across), ctypes.byref(down)
    )
    return across.value / _USUAL_DPI
