"""The real desktop on macOS. Its coordinates are points, from the top left of the main display."""

import sys
from contextlib import ExitStack
from typing import Any

import HIServices
import mss.darwin
import Quartz
from AppKit import NSApplicationActivateIgnoringOtherApps, NSRunningApplication
from pynput._util.darwin import get_unicode_to_keycode_map

from opnb.core.errors import Blocked, SurfaceError
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor
from opnb.surfaces.desktop.host import HostWindow
from opnb.surfaces.desktop.portable import PortableHost
from opnb.surfaces.inputs import NOTCH, Button

_MAX_DISPLAYS = 32
_BUTTONS = {"left": ("Left", 0), "right": ("Right", 1), "middle": ("Other", 2)}
_FLAGS = {"Control": "Control", "Shift": "Shift", "Alt": "Alternate", "Meta": "Command"}


def check_permissions() -> None:
    """Without these, macOS gives frames with no windows and drops input, and reports neither."""
    granted = {
        "Screen Recording": Quartz.CGPreflightScreenCaptureAccess(),
        "Accessibility": HIServices.AXIsProcessTrusted(),
        "Input Monitoring": Quartz.CGPreflightListenEventAccess(),
    }
    if missing := [name for name, given in granted.items() if not given]:
        raise Blocked(
            f"macOS has not allowed {' and '.join(missing)}. In System Settings > Privacy & Security, turn "
            f"it on for the app that started {sys.executable}, such as Terminal. Then restart that app."
        )


class MacWindow:
    def __init__(self, number: int, owner: int) -> None:
        self._number, self._owner = number, owner

    @property
    def box(self) -> Box:
        for window in _on_screen():
            if window["kCGWindowNumber"] == self._number:
                return Box.of([window["kCGWindowBounds"][side] for side in ("X", "Y", "Width", "Height")])
        raise SurfaceError("That window has closed or is hidden. Show it, or open a new Desktop.")

    @property
    def focused(self) -> bool:
        return any(window["kCGWindowOwnerPID"] == self._owner for window in _on_screen()[:1])

    def focus(self) -> None:
        if app := NSRunningApplication.runningApplicationWithProcessIdentifier_(self._owner):
            app.activateWithOptions_(NSApplicationActivateIgnoringOtherApps)


class MacHost(PortableHost):
    def __init__(self, cleanup: ExitStack) -> None:
        check_permissions()
        # By default mss halves a Retina screen's resolution.
        mss.darwin.IMAGE_OPTIONS &= ~mss.darwin.kCGWindowImageNominalResolution
        super().__init__(cleanup)
        self._layout: dict[str, int] = get_unicode_to_keycode_map()
        self._at = self.pointer()
        self._dragging: str | None = None

    def monitors(self) -> list[Monitor]:
        _, displays, _ = Quartz.CGGetActiveDisplayList(_MAX_DISPLAYS, None, None)
        bounds = [(Quartz.CGDisplayBounds(display), Quartz.CGDisplayIsMain(display)) for display in displays]
        return [
            Monitor(Box.of((rect.origin.x, rect.origin.y, rect.size.width, rect.size.height)), bool(main))
            for rect, main in bounds
        ]

    def windows(self) -> list[tuple[str, HostWindow]]:
        return [
            (
                str(window.get("kCGWindowName") or window.get("kCGWindowOwnerName", "")),
                MacWindow(window["kCGWindowNumber"], window["kCGWindowOwnerPID"]),
            )
            for window in _on_screen()
        ]

    def pointer(self) -> tuple[float, float]:
        now = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return now.x, now.y

    # pynput reads the pointer back before each press, which can still be the old place, and it
    # neither counts clicks nor carries held modifiers.

    def move(self, x: float, y: float) -> None:
        self._at = x, y
        name, number = _BUTTONS[self._dragging or "left"]
        self._post(self._mouse(f"{name}MouseDragged" if self._dragging else "MouseMoved", number))

    def button(self, event: Button) -> None:
        name, number = _BUTTONS[event.button]
        self._dragging = event.button if event.down else None
        press = self._mouse(f"{name}Mouse{'Down' if event.down else 'Up'}", number)
        Quartz.CGEventSetIntegerValueField(press, Quartz.kCGMouseEventClickState, event.count)
        self._post(press)

    def wheel(self, right: int, down: int) -> None:
        pixels = Quartz.kCGScrollEventUnitPixel
        self._post(Quartz.CGEventCreateScrollWheelEvent(None, pixels, 2, -down * NOTCH, -right * NOTCH))

    def _mouse(self, kind: str, number: int) -> Any:
        return Quartz.CGEventCreateMouseEvent(None, getattr(Quartz, f"kCGEvent{kind}"), self._at, number)

    def _post(self, event: Any) -> None:
        flags = {getattr(Quartz, f"kCGEventFlagMask{_FLAGS[key]}") for key in self._modifiers.values()}
        Quartz.CGEventSetFlags(event, sum(flags))
        Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def _virtual_key(self, character: str) -> tuple[int, bool] | None:
        code = self._layout.get(character.lower())
        return None if code is None else (code, character != character.lower())

    def _insert(self, character: str) -> None:
        for down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(None, 0, down)
            Quartz.CGEventSetFlags(event, 0)
            # The length is in UTF-16 units, so an emoji counts as two.
            Quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
            Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)


def _on_screen() -> list[Any]:
    """Ordinary windows, the frontmost first."""
    options = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    windows = Quartz.CGWindowListCopyWindowInfo(options, Quartz.kCGNullWindowID)
    return [window for window in windows if window["kCGWindowLayer"] == 0]
