"""The real desktop on macOS. Its coordinates are points, from the top left of the main display."""

import math
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import HIServices
import mss.darwin
import Quartz

from opnb.core.errors import Blocked, SurfaceError
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import Monitor, in_corner, nearest_inside
from opnb.surfaces.desktop.host import HostWindow
from opnb.surfaces.desktop.macos_settings import read_settings
from opnb.surfaces.desktop.macos_windows import titled_windows
from opnb.surfaces.desktop.portable import PortableHost
from opnb.surfaces.inputs import NOTCH, Button

_MAX_DISPLAYS = 32
_BUTTONS = {"left": ("Left", 0), "right": ("Right", 1), "middle": ("Other", 2)}
_ARRIVAL = 0.1
"""How long the pointer may still be reported at its old place."""

# The key codes of HIToolbox's Events.h.
_ARROWS = {"ArrowLeft": 0x7B, "ArrowRight": 0x7C, "ArrowDown": 0x7D, "ArrowUp": 0x7E}
_F_KEYS = bytes.fromhex("7A 78 63 76 60 61 62 64 65 6D 67 6F 69 6B 71 6A 40 4F 50 5A")
_FUNCTION_KEYS = {"Home": 0x73, "PageUp": 0x74, "Delete": 0x75, "End": 0x77, "PageDown": 0x79} | _ARROWS
_FUNCTION_KEYS |= {f"F{number}": code for number, code in enumerate(_F_KEYS, 1)}
_KEY_CODES = {
    "Enter": 0x24, "Tab": 0x30, "Backspace": 0x33, "Escape": 0x35, "Meta": 0x37, "Shift": 0x38,
    "CapsLock": 0x39, "Alt": 0x3A, "Control": 0x3B, **_FUNCTION_KEYS,
}  # fmt: skip
_ANSI_Q = 0x0C
_FLAGS = {
    _KEY_CODES["Control"]: Quartz.kCGEventFlagMaskControl,
    _KEY_CODES["Shift"]: Quartz.kCGEventFlagMaskShift,
    _KEY_CODES["Alt"]: Quartz.kCGEventFlagMaskAlternate,
    _KEY_CODES["Meta"]: Quartz.kCGEventFlagMaskCommand,
}
_CHORD = Quartz.kCGEventFlagMaskControl | Quartz.kCGEventFlagMaskAlternate | Quartz.kCGEventFlagMaskShift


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


class MacHost(PortableHost):
    named_keys = _KEY_CODES

    def __init__(self, cleanup: ExitStack) -> None:
        check_permissions()
        # By default mss halves a Retina screen's resolution.
        mss.darwin.IMAGE_OPTIONS &= ~mss.darwin.kCGWindowImageNominalResolution
        super().__init__(cleanup)
        try:
            settings = read_settings()
        except subprocess.SubprocessError as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace")[-500:]
            raise SurfaceError(
                f"The keyboard layout cannot be read. Install pynput again.\n{said}"
            ) from error
        self._layout = {character: (code, shifted) for character, (code, shifted) in settings["keys"].items()}
        self.margins = tuple(settings["margins"])
        self._q, _ = self._layout.get("q", (_ANSI_Q, False))
        self._down: set[int] = set()
        self._at, self._moved_at = self.pointer(), -math.inf
        self._dragging: str | None = None

    def monitors(self) -> list[Monitor]:
        _, displays, _ = Quartz.CGGetActiveDisplayList(_MAX_DISPLAYS, None, None)
        bounds = [(Quartz.CGDisplayBounds(display), Quartz.CGDisplayIsMain(display)) for display in displays]
        return [
            Monitor(Box.of((rect.origin.x, rect.origin.y, rect.size.width, rect.size.height)), bool(main))
            for rect, main in bounds
        ]

    def windows(self) -> list[tuple[str, HostWindow]]:
        return list(titled_windows())

    def pointer(self) -> tuple[float, float]:
        now = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return now.x, now.y

    def move(self, x: float, y: float) -> None:
        self._post(self._motion(x, y))

    def move_by(self, dx: float, dy: float) -> None:
        x, y = self._at if time.monotonic() - self._moved_at < _ARRIVAL else self.pointer()
        monitors = self.monitors()
        target = nearest_inside(monitors, (x + dx, y + dy))
        # It arrives too late for the panic STOP to know it as opnb's own move.
        motion = self._motion(*((x, y) if in_corner(monitors, target) else target))
        # A game that has locked the pointer reads only these.
        Quartz.CGEventSetIntegerValueField(motion, Quartz.kCGMouseEventDeltaX, round(dx))
        Quartz.CGEventSetIntegerValueField(motion, Quartz.kCGMouseEventDeltaY, round(dy))
        self._post(motion)

    def button(self, event: Button) -> None:
        name, number = _BUTTONS[event.button]
        self._dragging = event.button if event.down else None
        press = self._mouse(f"{name}Mouse{'Down' if event.down else 'Up'}", number)
        Quartz.CGEventSetIntegerValueField(press, Quartz.kCGMouseEventClickState, event.count)
        self._post(press)

    def wheel(self, right: int, down: int) -> None:
        pixels = Quartz.kCGScrollEventUnitPixel
        self._post(Quartz.CGEventCreateScrollWheelEvent(None, pixels, 2, -down * NOTCH, -right * NOTCH))

    def hotkey_down(self) -> bool:
        """The event tap hears nothing while a password field has the keyboard."""
        state = Quartz.kCGEventSourceStateHIDSystemState
        chord = Quartz.CGEventSourceFlagsState(state) & _CHORD == _CHORD
        return bool(chord and Quartz.CGEventSourceKeyState(state, self._q))

    def _listen_for_hotkey(self, pressed: Callable[[], None]) -> None:
        def on_event(_proxy: object, kind: int, event: Any, _context: object) -> Any:
            if kind != Quartz.kCGEventKeyDown:
                # macOS switches off a tap that was slow, and says so.
                Quartz.CGEventTapEnable(tap, True)
            elif Quartz.CGEventGetFlags(event) & _CHORD == _CHORD and (
                Quartz.CGEventGetIntegerValueField(event, Quartz.kCGKeyboardEventKeycode) == self._q
            ):
                pressed()
            return event

        def listen() -> None:
            source = Quartz.CFMachPortCreateRunLoopSource(None, tap, 0)
            Quartz.CFRunLoopAddSource(Quartz.CFRunLoopGetCurrent(), source, Quartz.kCFRunLoopDefaultMode)
            while not closed.is_set():
                Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, 0.2, False)
            Quartz.CFMachPortInvalidate(tap)

        where = Quartz.kCGSessionEventTap, Quartz.kCGHeadInsertEventTap, Quartz.kCGEventTapOptionListenOnly
        tap = Quartz.CGEventTapCreate(*where, 1 << Quartz.kCGEventKeyDown, on_event, None)
        if tap is None:
            raise Blocked("macOS would not let opnb hear the STOP key. Allow Input Monitoring, and restart.")
        closed = threading.Event()
        self._cleanup.callback(closed.set)
        threading.Thread(target=listen, name="opnb-hotkey", daemon=True).start()

    def _motion(self, x: float, y: float) -> Any:
        self._at, self._moved_at = (x, y), time.monotonic()
        name, number = _BUTTONS[self._dragging or "left"]
        return self._mouse(f"{name}MouseDragged" if self._dragging else "MouseMoved", number)

    def _mouse(self, kind: str, number: int) -> Any:
        return Quartz.CGEventCreateMouseEvent(None, getattr(Quartz, f"kCGEvent{kind}"), self._at, number)

    def _post(self, event: Any, flags: int = 0) -> None:
        Quartz.CGEventSetFlags(event, flags | sum(_FLAGS.get(code, 0) for code in self._down))
        Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def _key_for(self, character: str) -> tuple[int, bool] | None:
        return self._layout.get(character)

    def _send_key(self, code: int, down: bool) -> None:
        event = Quartz.CGEventCreateKeyboardEvent(None, code, down)
        repeat = down and code in self._down
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGKeyboardEventAutorepeat, int(repeat))
        (self._down.add if down else self._down.discard)(code)
        # A keyboard sets these flags on such keys, and the system's shortcuts look for them.
        flags = Quartz.kCGEventFlagMaskSecondaryFn if code in _FUNCTION_KEYS.values() else 0
        self._post(event, flags | (Quartz.kCGEventFlagMaskNumericPad if code in _ARROWS.values() else 0))

    def _insert(self, character: str) -> None:
        for down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(None, 0, down)
            Quartz.CGEventSetFlags(event, 0)
            # The length is in UTF-16 units, so an emoji counts as two.
            Quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
            Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
