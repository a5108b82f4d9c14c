"""The real desktop on Windows. mss makes the process DPI aware, so its coordinates are physical pixels."""

import ctypes
import math
import struct
import sys
from contextlib import ExitStack
from ctypes import wintypes

import mss
from pynput import mouse
from pynput._util.win32 import INPUT, KEYBDINPUT, INPUT_union, SendInput

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.desktop.host import HostWindow
from opnb.surfaces.desktop.portable import PortableHost
from opnb.surfaces.inputs import Button

assert sys.platform == "win32"

_USUAL_DPI = 96
_NEAREST_MONITOR = 2
_RESTORE = 9
_SHIFT = 1
_LOCKED = "Windows refused the input. Unlock the screen, or close the administrator prompt."

# A private handle, so that these types do not change other libraries' calls.
_user32 = ctypes.WinDLL("user32")
_user32.GetForegroundWindow.restype = wintypes.HWND
_user32.MonitorFromPoint.restype = wintypes.HMONITOR
_user32.VkKeyScanW.restype = ctypes.c_short


class Win32Window:
    def __init__(self, handle: int) -> None:
        self._handle = wintypes.HWND(handle)

    @property
    def title(self) -> str:
        text = ctypes.create_unicode_buffer(1024)
        _user32.GetWindowTextW(self._handle, text, len(text))
        return text.value

    @property
    def box(self) -> Box:
        inner, corner = wintypes.RECT(), wintypes.POINT()
        if not _user32.GetClientRect(self._handle, ctypes.byref(inner)) or not inner.right * inner.bottom:
            raise SurfaceError("That window has closed or is minimised. Show it, or open a new Desktop.")
        _user32.ClientToScreen(self._handle, ctypes.byref(corner))
        return Box(corner.x, corner.y, inner.right, inner.bottom)

    @property
    def focused(self) -> bool:
        return bool(_user32.GetForegroundWindow() == self._handle.value)

    def focus(self) -> None:
        if _user32.IsIconic(self._handle):
            _user32.ShowWindow(self._handle, _RESTORE)
        if not _user32.SetForegroundWindow(self._handle):
            raise SurfaceError(
                f"Windows would not bring {self.title!r} to the front. Click it, and try again."
            )


class WindowsHost(PortableHost):
    def __init__(self, cleanup: ExitStack) -> None:
        super().__init__(cleanup)
        self._mouse = mouse.Controller()

    def monitors(self) -> list[Monitor]:
        # An mss object remembers the monitors that it first saw.
        with mss.MSS() as screen:
            boxes = [Box(m["left"], m["top"], m["width"], m["height"]) for m in screen.monitors[1:]]
        return [Monitor(box, box.contains((0, 0)), _scale(box)) for box in boxes]

    def windows(self) -> list[tuple[str, HostWindow]]:
        found: list[Win32Window] = []

        def note(handle: int, _: int) -> bool:
            if _user32.IsWindowVisible(wintypes.HWND(handle)):
                found.append(Win32Window(handle))
            return True

        _user32.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(note), 0)
        return [(window.title, window) for window in found if window.title]

    def pointer(self) -> tuple[float, float]:
        if (position := self._mouse.position) is None:
            raise SurfaceError(_LOCKED)
        return position[0], position[1]

    def move(self, x: float, y: float) -> None:
        # pynput truncates, which would be one pixel out left of or above the main monitor.
        self._mouse.position = math.floor(x), math.floor(y)

    def button(self, event: Button) -> None:
        (self._mouse.press if event.down else self._mouse.release)(mouse.Button[event.button])

    def wheel(self, right: int, down: int) -> None:
        self._mouse.scroll(right, -down)

    def _virtual_key(self, character: str) -> tuple[int, bool] | None:
        found = _user32.VkKeyScanW(ord(character)) if ord(character) <= 0xFFFF else -1
        modifiers, code = divmod(found, 256)
        return (code, modifiers == _SHIFT) if modifiers in (0, _SHIFT) else None

    def _insert(self, character: str) -> None:
        units = [unit for (unit,) in struct.iter_unpack("<H", character.encode("utf-16-le"))]
        inputs = [
            INPUT(INPUT.KEYBOARD, INPUT_union(ki=KEYBDINPUT(dwFlags=KEYBDINPUT.UNICODE | edge, wScan=unit)))
            for edge in (0, KEYBDINPUT.KEYUP)
            for unit in units
        ]
        if SendInput(len(inputs), (INPUT * len(inputs))(*inputs), ctypes.sizeof(INPUT)) != len(inputs):
            raise SurfaceError(_LOCKED)


def _scale(box: Box) -> float:
    monitor = _user32.MonitorFromPoint(wintypes.POINT(*box.center), _NEAREST_MONITOR)
    across, down = wintypes.UINT(_USUAL_DPI), wintypes.UINT()
    ctypes.windll.shcore.GetDpiForMonitor(
        wintypes.HMONITOR(monitor), 0, ctypes.byref(across), ctypes.byref(down)
    )
    return across.value / _USUAL_DPI
