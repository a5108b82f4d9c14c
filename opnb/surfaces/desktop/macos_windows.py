"""Listing, measuring and focusing the windows of macOS."""

from typing import Any

import HIServices
import Quartz

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box
from opnb.core.loops import poll

_FOCUS_TIMEOUT = 1.0


class MacWindow:
    """Quartz knows a window by its number. Accessibility, which can focus one, knows only its box."""

    def __init__(self, number: int, owner: int) -> None:
        self._number, self._owner = number, owner
        self._app = HIServices.AXUIElementCreateApplication(owner)

    @property
    def box(self) -> Box:
        return _bounds(self._description())

    def _description(self) -> Any:
        for window in _on_screen():
            if window["kCGWindowNumber"] == self._number:
                return window
        raise SurfaceError("That window has closed or is hidden. Show it, or open a new Desktop.")

    @property
    def focused(self) -> bool:
        """This very window, or a sheet on it. Another of the same app may well be Jupyter's."""
        box, front = self.box, _attribute(self._app, "AXFocusedWindow")
        if front is not None and _attribute(front, "AXRole") == "AXSheet":
            front = _attribute(front, "AXParent")
        if front is None or not _attribute(self._app, "AXFrontmost") or _box_of(front) != box:
            return False
        # Two maximised windows have one box.
        alike = (w for w in _on_screen() if w["kCGWindowOwnerPID"] == self._owner and _bounds(w) == box)
        return next((window["kCGWindowNumber"] for window in alike), None) == self._number

    def focus(self) -> None:
        # From macOS 14, NSRunningApplication may ignore a request from a process that is not in front.
        box, title = self.box, self._description().get("kCGWindowName") or ""
        windows = list(_attribute(self._app, "AXWindows") or ())[::-1]
        for window in sorted(windows, key=lambda each: title not in (_attribute(each, "AXTitle") or "")):
            if _box_of(window) == box:
                HIServices.AXUIElementSetAttributeValue(window, "AXMain", True)
                HIServices.AXUIElementPerformAction(window, "AXRaise")
                HIServices.AXUIElementSetAttributeValue(self._app, "AXFrontmost", True)
                if poll(lambda: self.focused, _FOCUS_TIMEOUT, 0.02):
                    return
        raise SurfaceError(
            "macOS would not bring that window to the front, so nothing was sent. Close any dialog of its "
            "app, or use Desktop(region=...), which sends input to whatever is in front."
        )


def titled_windows() -> list[tuple[str, MacWindow]]:
    return [
        (
            str(window.get("kCGWindowName") or window.get("kCGWindowOwnerName", "")),
            MacWindow(window["kCGWindowNumber"], window["kCGWindowOwnerPID"]),
        )
        for window in _on_screen()
    ]


def _on_screen() -> list[Any]:
    """Ordinary windows, the frontmost first."""
    options = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
    windows = Quartz.CGWindowListCopyWindowInfo(options, Quartz.kCGNullWindowID)
    return [window for window in windows if window["kCGWindowLayer"] == 0]


def _bounds(window: Any) -> Box:
    return Box.of([window["kCGWindowBounds"][side] for side in ("X", "Y", "Width", "Height")])


def _attribute(element: Any, name: str) -> Any:
    error, value = HIServices.AXUIElementCopyAttributeValue(element, name, None)
    return None if error else value


def _box_of(element: Any) -> Box | None:
    position, size = _attribute(element, "AXPosition"), _attribute(element, "AXSize")
    if position is None or size is None:
        return None
    _, corner = HIServices.AXValueGetValue(position, HIServices.kAXValueCGPointType, None)
    _, sides = HIServices.AXValueGetValue(size, HIServices.kAXValueCGSizeType, None)
    return Box.of((corner.x, corner.y, sides.width, sides.height)) if sides.width and sides.height else None
