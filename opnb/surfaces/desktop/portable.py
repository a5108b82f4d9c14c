"""What macOS and Windows share: mss for frames, pynput for keys and the hotkey, Tk for the button."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import mss
from pynput import keyboard

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.geometry import Box
from opnb.core.stop import Cancel
from opnb.surfaces.desktop.grab import PolledFrames, grab
from opnb.surfaces.desktop.panic_stop import BY_BUTTON, BY_HOTKEY
from opnb.surfaces.desktop.tk_stop import TkButton
from opnb.surfaces.inputs import Key
from opnb.surfaces.keys import CONTROL_CHARACTERS, MODIFIERS, check_typeable

_PYNPUT_NAMES = {"Control": "ctrl", "Meta": "cmd", "Escape": "esc", "ContextMenu": "menu"}


def pynput_name(key: str) -> str:
    """The name in `pynput.keyboard.Key` of a W3C key value."""
    return _PYNPUT_NAMES.get(key) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.removeprefix("Arrow")).lower()


class PortableHost(ABC):
    clipboard_changes = 0
    """Not counted: the cockpit's page runs on this same computer, and so has this clipboard."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._screen = cleanup.enter_context(mss.MSS())
        self.frames = PolledFrames(self._screen)
        self._keyboard = keyboard.Controller()
        self._held: dict[str, list[Any]] = {}
        self._modifiers: dict[str, str] = {}
        self._measured: tuple[Box, tuple[int, int]] | None = None

    @abstractmethod
    def _virtual_key(self, character: str) -> tuple[int, bool] | None:
        """The key of the current layout that gives `character`, and whether it needs Shift."""

    @abstractmethod
    def _insert(self, character: str) -> None:
        """Send a character as text, which neither the layout nor Caps Lock changes."""

    @abstractmethod
    def pointer(self) -> tuple[float, float]: ...

    @abstractmethod
    def move(self, x: float, y: float) -> None: ...

    def move_by(self, dx: float, dy: float) -> None:
        x, y = self.pointer()
        self.move(x + dx, y + dy)

    @property
    def devices(self) -> Self:
        return self

    def frame_size(self, area: Box) -> tuple[int, int]:
        if self._measured is None or self._measured[0] != area:
            height, width, _ = grab(self._screen, area).shape
            self._measured = area, (width, height)
        return self._measured[1]

    def key(self, event: Key, cancel: Cancel) -> None:
        name = event.code or event.key.lower()
        if not event.down:
            self._modifiers.pop(name, None)
            for key in reversed(self._held.pop(name, [])):
                self._keyboard.release(key)
            return
        self._held[name] = self._keys_for(event.key)
        for key in self._held[name]:
            self._keyboard.press(key)
        if event.key in MODIFIERS:
            self._modifiers[name] = event.key
        elif not self._held[name]:
            self._insert(event.key)

    def type(self, character: str, upcoming: str, cancel: Cancel) -> None:
        if character in CONTROL_CHARACTERS:
            self._keyboard.tap(*self._keys_for(CONTROL_CHARACTERS[character]))
        else:
            self._insert(check_typeable(character))

    def await_program(self, timeout: float) -> None:
        return None

    def stop_button(self, stop: Callable[[str], None]) -> Self:
        self._button = TkButton(lambda: stop(BY_BUTTON))
        self._cleanup.callback(self._button.close)
        # With Ctrl down a letter may arrive as a control character, so the key is also named by its code.
        code, _ = self._virtual_key("q") or (0, False)
        chords = [f"<ctrl>+<alt>+<shift>+{key}" for key in ("q", f"<{code}>")]
        hotkeys = keyboard.GlobalHotKeys(dict.fromkeys(chords, lambda: stop(BY_HOTKEY)))
        hotkeys.start()
        self._cleanup.callback(hotkeys.stop)
        return self

    def show(self, box: Box, stopped: bool) -> None:
        if not self._button.show(box, stopped):
            raise SurfaceError(
                f"The STOP button cannot be shown ({self._button.complaint}), so the desktop stays off. "
                "Install Python's tkinter."
            )

    def hotkey_down(self) -> bool:
        return False

    def _keys_for(self, key: str) -> list[Any]:
        if len(key) > 1:
            if (named := getattr(keyboard.Key, pynput_name(key), None)) is None:
                raise BadArgument(f"This system's keyboard has no {key} key.")
            return [named]
        # Given a character, pynput sends a capital as text, which triggers no shortcut.
        if (found := self._virtual_key(key)) is None:
            return []
        code, shifted = found
        needs_shift = shifted and "Shift" not in self._modifiers.values()
        return [*([keyboard.Key.shift] if needs_shift else []), keyboard.KeyCode.from_vk(code)]
