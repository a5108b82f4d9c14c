"""Listing, measuring and focusing the windows of Windows."""

import ctypes
import sys
from ctypes import wintypes

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box
from opnb.core.loops import poll
from opnb.surfaces.desktop import win32_input

assert sys.platform == "win32"

user32 = win32_input.user32
_FOCUS_TIMEOUT = 1.0
_SW_RESTORE = 9
_GW_OWNER = 4
_OBJID_MENU = -3
_SM_CYMENU = 15
_DWMWA_CLOAKED = 14


class _MenuBarInfo(ctypes.Structure):
    _fields_ = (
        *(("size", wintypes.DWORD), ("bar", wintypes.RECT)),
        *(("menu", wintypes.HMENU), ("window", wintypes.HWND), ("focus", wintypes.BOOL)),
    )


class Win32Window:
    def __init__(self, handle: int) -> None:
        self._handle = wintypes.HWND(handle)

    @property
    def title(self) -> str:
        text = ctypes.create_unicode_buffer(1024)
        user32.GetWindowTextW(self._handle, text, len(text))
        return text.value

    @property
    def shown(self) -> bool:
        """A suspended Store app, or a window on another virtual desktop, is "visible" but cloaked."""
        cloaked = wintypes.DWORD()
        ctypes.windll.dwmapi.DwmGetWindowAttribute(
            self._handle, _DWMWA_CLOAKED, ctypes.byref(cloaked), ctypes.sizeof(cloaked)
        )
        return bool(user32.IsWindowVisible(self._handle)) and not cloaked.value

    @property
    def box(self) -> Box:
        """The client area and the menu bar, which Windows counts as a part of the frame."""
        inner, corner = wintypes.RECT(), wintypes.POINT()
        measured = user32.GetClientRect(self._handle, ctypes.byref(inner))
        if not measured or not inner.right * inner.bottom or user32.IsIconic(self._handle):
            raise SurfaceError("That window has closed or is minimised. Show it, or open a new Desktop.")
        user32.ClientToScreen(self._handle, ctypes.byref(corner))
        above = self._menu_height(corner.y)
        return Box(corner.x, corner.y - above, inner.right, inner.bottom + above)

    def _menu_height(self, client_top: int) -> int:
        if not user32.GetMenu(self._handle):
            return 0
        menu = _MenuBarInfo(ctypes.sizeof(_MenuBarInfo))
        # Wine cannot measure another process's menu, which may wrap into several rows.
        if not user32.GetMenuBarInfo(self._handle, _OBJID_MENU, 0, ctypes.byref(menu)):
            return int(user32.GetSystemMetrics(_SM_CYMENU))
        return max(client_top - menu.bar.top, 0) if menu.bar.bottom > menu.bar.top else 0

    @property
    def focused(self) -> bool:
        """Also while one of its own dialogs, such as Save As, has the keyboard."""
        window = user32.GetForegroundWindow()
        while window and window != self._handle.value:
            window = user32.GetWindow(wintypes.HWND(window), _GW_OWNER)
        return bool(window)

    def focus(self) -> None:
        if user32.IsIconic(self._handle):
            user32.ShowWindowAsync(self._handle, _SW_RESTORE)
        # A background process may take the foreground only if the last input was its own. This one is empty.
        win32_input.send_mouse(0)
        user32.SetForegroundWindow(wintypes.HWND(user32.GetLastActivePopup(self._handle)))
        if not poll(lambda: self.focused and not user32.IsIconic(self._handle), _FOCUS_TIMEOUT, 0.01):
            raise SurfaceError(
                f"Windows would not bring {self.title!r} to the front, so nothing was sent. Close any open "
                "menu, Start included. If a program runs as administrator, run Python as one too."
            )


def titled_windows() -> list[tuple[str, Win32Window]]:
    found: list[Win32Window] = []

    def note(handle: int, _: int) -> bool:
        found.append(Win32Window(handle))
        return True

    user32.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(note), 0)
    return [(window.title, window) for window in found if window.shown and window.title]
