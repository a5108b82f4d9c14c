"""The keyboard layout of macOS, and the room that its menu bar and Dock take.

macOS may end a process that asks for these off its main thread, and the cockpit takes consent on another.
So this file also runs as a script, and prints them.
"""

import json
import subprocess
import sys
from typing import Any

_TIMEOUT = 60.0
_KEYPAD = range(0x41, 0x5D)
# Carbon's modifier bits, shifted right by 8 as UCKeyTranslate takes them.
_COMMAND, _SHIFT = 1, 2


def read_settings() -> Any:
    """`keys` gives each character's key code and whether it needs Shift. `margins` is top, then bottom."""
    command = [sys.executable, "-P", __file__]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT).stdout)


def _keys() -> dict[str, tuple[int, bool]]:
    from pynput._util.darwin import keycode_context, keycode_to_string

    keys: dict[str, tuple[int, bool]] = {}
    with keycode_context() as layout:
        # With Command down, a Russian or Greek layout gives the Latin letters that shortcuts are named by.
        for modifiers in (0, _SHIFT, _COMMAND, _COMMAND | _SHIFT):
            for code in range(128):
                if code not in _KEYPAD:
                    character = keycode_to_string(layout, code, modifiers)
                    keys.setdefault(character, (code, bool(modifiers & _SHIFT)))
    return keys


def _margins() -> tuple[int, int]:
    from AppKit import NSScreen

    # The first screen has the menu bar. AppKit measures upwards from its bottom left.
    screen = NSScreen.screens()[0]
    free = screen.visibleFrame()
    return round(screen.frame().size.height - free.origin.y - free.size.height), round(free.origin.y)


if __name__ == "__main__":
    print(json.dumps({"keys": _keys(), "margins": _margins()}))
