"""What macOS and Windows share: mss for frames, Tk for the STOP button, and keeping track of held keys."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import ClassVar, Self

import mss

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.geometry import Box
from opnb.core.stop import Cancel
from opnb.surfaces.desktop.grab import PolledFrames, grab
from opnb.surfaces.desktop.panic_stop import BY_BUTTON, BY_HOTKEY
from opnb.surfaces.desktop.tk_stop import TkButton
from opnb.surfaces.inputs import Key
from opnb.surfaces.keys import CONTROL_CHARACTERS, MODIFIERS, check_typeable

_REPEAT_DELAY, _REPEAT_INTERVAL = 0.5, 1 / 30
_NEVER_REPEATED = (*MODIFIERS, "CapsLock", "NumLock", "ScrollLock")


class PortableHost(ABC):
    named_keys: ClassVar[Mapping[str, int]]
    """The system's code for each W3C key value that it has a key for."""
    clipboard_changes = 0
    """Not counted: the cockpit's page runs on this same computer, and so has this clipboard."""
    margins = 0, 0

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._screen = cleanup.enter_context(mss.MSS())
        self.frames = PolledFrames(self._screen)
        self._held: dict[str, list[int]] = {}
        self._typing = threading.Lock()
        self._repeating: str | None = None
        self._repeat_ended = threading.Event()
        cleanup.callback(self._end_repeat)
        self._measured: tuple[Box, tuple[int, int]] | None = None

    @abstractmethod
    def _key_for(self, character: str) -> tuple[int, bool] | None:
        """The key of the current layout that gives `character`, and whether it needs Shift."""

    @abstractmethod
    def _send_key(self, code: int, down: bool) -> None: ...

    @abstractmethod
    def _insert(self, character: str) -> None:
        """Send a character as text, which neither the layout nor Caps Lock changes."""

    @abstractmethod
    def _listen_for_hotkey(self, pressed: Callable[[], None]) -> None: ...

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
        with self._typing:
            if event.down or name == self._repeating:
                self._end_repeat()
            if not event.down:
                for code in reversed(self._held.pop(name, [])):
                    if not self._is_held(code):
                        self._send_key(code, False)
                return
            codes = self._held[name] = self._held.get(name) or self._codes_for(event)
            for code in codes:
                self._send_key(code, True)
            if not codes:
                self._insert(event.key)
            elif event.repeats and event.key not in _NEVER_REPEATED:
                self._repeating, self._repeat_ended = name, threading.Event()
                arguments = codes[-1], self._repeat_ended
                threading.Thread(target=self._repeat, args=arguments, name="opnb-repeat", daemon=True).start()

    def type(self, character: str, upcoming: str, cancel: Cancel) -> None:
        with self._typing:
            self._end_repeat()
            if character in CONTROL_CHARACTERS:
                for down in (True, False):
                    self._send_key(self.named_keys[CONTROL_CHARACTERS[character]], down)
            else:
                self._insert(check_typeable(character))

    def await_program(self, timeout: float) -> None:
        return None

    def stop_button(self, stop: Callable[[str], None]) -> Self:
        self._button = TkButton(lambda: stop(BY_BUTTON))
        self._cleanup.callback(self._button.close)
        self._listen_for_hotkey(lambda: stop(BY_HOTKEY))
        return self

    def show(self, box: Box, stopped: bool) -> None:
        if not self._button.show(box, stopped):
            raise SurfaceError(
                f"The STOP button cannot be shown ({self._button.complaint}), so the desktop stays off. "
                "Install Python's tkinter."
            )

    def _is_held(self, code: int) -> bool:
        return any(code in codes for codes in self._held.values())

    def _codes_for(self, event: Key) -> list[int]:
        """The keys to hold for it. With none, it has to be sent as text."""
        if len(key := event.key) > 1:
            if key not in self.named_keys:
                raise BadArgument(f"This system's keyboard has no {key} key.")
            return [self.named_keys[key]]
        if (found := self._key_for(key)) is None:
            return []
        code, shifted = found
        shift = self.named_keys["Shift"]
        # A person's own layout may need Shift for a sign which this one gives without.
        if event.code and not shifted and not key.isalpha() and key != " " and self._is_held(shift):
            return []
        return [shift, code] if shifted else [code]

    def _repeat(self, code: int, ended: threading.Event) -> None:
        """These systems repeat only a real keyboard's keys."""
        pause = _REPEAT_DELAY
        with suppress(SurfaceError):
            while not ended.wait(pause):
                with self._typing:
                    if not ended.is_set():
                        self._send_key(code, True)
                pause = _REPEAT_INTERVAL

    def _end_repeat(self) -> None:
        self._repeating = None
        self._repeat_ended.set()
