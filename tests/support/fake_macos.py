"""The parts of macOS that opnb calls, as Apple's and pynput's documents describe them. No Mac checked this.

The constants are those in PyObjC's metadata, and the key codes those of HIToolbox's Events.h.
"""

import os
import sys
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace as Thing

CONSTANTS = {
    "kCGEventLeftMouseDown": 1, "kCGEventLeftMouseUp": 2, "kCGEventMouseMoved": 5,
    "kCGEventLeftMouseDragged": 6, "kCGEventKeyDown": 10, "kCGEventKeyUp": 11, "kCGMouseEventClickState": 1,
    "kCGMouseEventDeltaX": 4, "kCGMouseEventDeltaY": 5, "kCGKeyboardEventAutorepeat": 8,
    "kCGKeyboardEventKeycode": 9, "kCGEventFlagMaskShift": 1 << 17, "kCGEventFlagMaskControl": 1 << 18,
    "kCGEventFlagMaskAlternate": 1 << 19, "kCGEventFlagMaskCommand": 1 << 20,
    "kCGEventFlagMaskNumericPad": 1 << 21, "kCGEventFlagMaskSecondaryFn": 1 << 23, "kCGHIDEventTap": 0,
    "kCGSessionEventTap": 1, "kCGHeadInsertEventTap": 0, "kCGEventTapOptionListenOnly": 1,
    "kCGEventSourceStateHIDSystemState": 1, "kCGWindowListOptionOnScreenOnly": 1, "kCGNullWindowID": 0,
    "kCGWindowListExcludeDesktopElements": 16, "kCFRunLoopDefaultMode": "default",
}  # fmt: skip
MENU_BAR, DOCK = 25, 60
# By key code: alone, with Shift, and with Command. The layout is Russian, and 0x53 is on the keypad.
LAYOUT = {0x00: "фФa", 0x08: "сСc", 0x0C: "йЙq", 0x12: "1!1", 0x53: "111"}


def rect(x, y, width, height):
    return Thing(origin=Thing(x=x, y=y), size=Thing(width=width, height=height))


class Mac:
    """An 800x600 display. `windows` is frontmost first, and `posted` pairs each event with its window."""

    def __init__(self):
        self.windows, self.posted = [], []
        self.pointer, self.obeys = (400, 300), True
        self.tap, self.tap_enabled = None, True

    def open(self, title, owner, box=(50, 50, 400, 300)):
        self.windows.insert(0, Thing(title=title, owner=owner, box=box, number=len(self.windows) + 1))

    def modules(self):
        def event(kind, fields, at=None):
            return Thing(kind=kind, fields=fields, at=at, flags=0)

        def create_tap(where, place, options, mask, callback, context):
            self.tap = callback
            return self

        quartz = Thing(
            **CONSTANTS,
            CGPreflightScreenCaptureAccess=lambda: True,
            CGPreflightListenEventAccess=lambda: True,
            CGGetActiveDisplayList=lambda most, ids, count: (0, (1,), 1),
            CGDisplayBounds=lambda display: rect(0, 0, 800, 600),
            CGDisplayIsMain=lambda display: 1,
            CGWindowListCopyWindowInfo=lambda options, relative_to: list(map(self._describe, self.windows)),
            CGEventCreate=lambda source: event(0, {}, self.pointer),
            CGEventGetLocation=lambda event: Thing(x=event.at[0], y=event.at[1]),
            CGEventCreateMouseEvent=lambda source, kind, at, button: event(kind, {}, at),
            CGEventCreateKeyboardEvent=lambda source, code, down: event(10 if down else 11, {9: code}),
            CGEventKeyboardSetUnicodeString=lambda event, length, text: vars(event).update(text=text),
            CGEventSetIntegerValueField=lambda event, field, value: event.fields.update({field: value}),
            CGEventGetIntegerValueField=lambda event, field: event.fields.get(field, 0),
            CGEventSetFlags=lambda event, flags: vars(event).update(flags=flags),
            CGEventGetFlags=lambda event: event.flags,
            CGEventPost=self._post,
            CGEventSourceFlagsState=lambda state: 0,
            CGEventTapCreate=create_tap,
            CGEventTapEnable=lambda tap, on: vars(tap).update(tap_enabled=on),
            CFMachPortCreateRunLoopSource=lambda allocator, port, order: port,
            CFMachPortInvalidate=lambda port: vars(port).update(tap=None),
            CFRunLoopGetCurrent=threading.current_thread,
            CFRunLoopAddSource=lambda loop, source, mode: None,
            CFRunLoopRunInMode=lambda mode, seconds, once: time.sleep(seconds),
        )
        accessibility = Thing(
            kAXValueCGPointType=1,
            kAXValueCGSizeType=2,
            AXIsProcessTrusted=lambda: True,
            AXUIElementCreateApplication=int,
            AXUIElementCopyAttributeValue=self._attribute,
            AXUIElementSetAttributeValue=self._set,
            AXUIElementPerformAction=self._raise,
            AXValueGetValue=lambda value, kind, _: (True, value),
        )
        screen = Thing(frame=lambda: rect(0, 0, 800, 600))
        screen.visibleFrame = lambda: rect(0, DOCK, 800, 600 - DOCK - MENU_BAR)
        return {
            "Quartz": quartz,
            "HIServices": accessibility,
            "AppKit": Thing(NSScreen=Thing(screens=lambda: [screen])),
            "pynput._util.darwin": Thing(keycode_context=_layout, keycode_to_string=_translate),
        }

    def _post(self, tap, event):
        self.posted.append((event, self.windows[0].title if self.windows else None))
        if event.at:
            self.pointer = event.at

    def _describe(self, window):
        bounds = dict(zip(("X", "Y", "Width", "Height"), window.box, strict=True))
        values = {"Number": window.number, "OwnerPID": window.owner, "Name": window.title, "Bounds": bounds}
        return {f"kCGWindow{name}": value for name, value in (values | {"Layer": 0}).items()}

    def _attribute(self, element, name, _):
        if isinstance(element, int):
            own = [window for window in self.windows if window.owner == element]
            known = {"AXWindows": own, "AXFocusedWindow": own[0], "AXFrontmost": own[0] is self.windows[0]}
        else:
            box = rect(*element.box)
            known = {
                "AXRole": "AXWindow",
                "AXTitle": element.title,
                "AXPosition": box.origin,
                "AXSize": box.size,
            }
        return (0, known[name]) if name in known else (-25205, None)

    def _raise(self, window, action):
        """It goes above the other windows of its app, and no further."""
        first = next(index for index, other in enumerate(self.windows) if other.owner == window.owner)
        self.windows.remove(window)
        self.windows.insert(first, window)

    def _set(self, element, name, value):
        """An app comes to the front a moment after it is asked to."""

        def activate():
            self.windows = sorted(self.windows, key=lambda window: window.owner != element)

        if name == "AXFrontmost" and self.obeys and self.windows[0].owner != element:
            threading.Timer(0.05, activate).start()


def _layout():
    if threading.current_thread() is not threading.main_thread():
        os.abort()
    return nullcontext()


def _translate(layout, code, modifiers=0):
    alone, shifted, command = LAYOUT.get(code, [""] * 3)
    return [alone, command, shifted, command.upper()][modifiers]


def install():
    sys.modules.update(Mac().modules())
