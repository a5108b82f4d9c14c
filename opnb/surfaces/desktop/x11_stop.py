"""The STOP button and hotkey on X11."""

from collections.abc import Callable
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from Xlib import XK, X

from opnb.core.geometry import Box
from opnb.surfaces.desktop.panic_stop import BY_BUTTON, BY_HOTKEY
from opnb.surfaces.x11.connection import Connection

_CHORD = X.ControlMask | X.Mod1Mask | X.ShiftMask
_CHORD_KEYS = (("Control_L", "Control_R"), ("Alt_L", "Alt_R"), ("Shift_L", "Shift_R"))
_Q_KEYCODE = 24


class XStopButton:
    """A window that no window manager can hide, minimise or give the focus to."""

    margins = 0, 0

    def __init__(self, connection: Connection, stop: Callable[[str], None]) -> None:
        self._connection = connection
        self._stop = stop
        self._look: tuple[int, int, bool] | None = None
        connection.call(self._create)
        connection.events.subscribe(self._on_event)

    def show(self, box: Box, stopped: bool) -> None:
        def show(display: Any) -> None:
            self._window.configure(x=box.x, y=box.y, width=box.w, height=box.h, stack_mode=X.Above)
            if self._look != (box.w, box.h, stopped):
                self._look = box.w, box.h, stopped
                self._paint(display, _face(box, stopped))
            self._window.map()
            self._connection.sync()

        self._connection.call(show)

    def hotkey_down(self) -> bool:
        """A game or a menu that grabs the keyboard silences hotkeys, but cannot hide which keys are down."""
        bits = self._connection.call(lambda display: display.query_keymap())
        return all(any(bits[code // 8] >> code % 8 & 1 for code in either) for either in self._keycodes)

    def _create(self, display: Any) -> None:
        root = display.screen().root
        self._window = root.create_window(
            0, 0, 1, 1, 0, 0, override_redirect=True, event_mask=X.ButtonPressMask
        )
        self._window.set_wm_name("opnb STOP")
        letter = display.keysym_to_keycode(XK.XK_q) or _Q_KEYCODE
        pairs = (map(XK.string_to_keysym, pair) for pair in _CHORD_KEYS)
        self._keycodes = [[letter], *(list(map(display.keysym_to_keycode, pair)) for pair in pairs)]
        # Locks, and whatever a macro holds, must not get in the way. If another program has the chord,
        # `hotkey_down` still sees it.
        for modifiers in range(256):
            if modifiers & _CHORD == _CHORD:
                root.grab_key(letter, modifiers, False, X.GrabModeAsync, X.GrabModeAsync)
        display.sync()

    def _paint(self, display: Any, face: Image.Image) -> None:
        picture = self._window.create_pixmap(*face.size, display.screen().root_depth)
        pen = picture.create_gc()
        for row in range(face.height):
            line = face.crop((0, row, face.width, row + 1)).tobytes("raw", "BGRX")
            picture.put_image(pen, 0, row, face.width, 1, X.ZPixmap, display.screen().root_depth, 0, line)
        self._window.change_attributes(background_pixmap=picture)
        self._window.clear_area()
        pen.free()
        picture.free()

    def _on_event(self, event: Any) -> None:
        if event.type == X.ButtonPress:
            self._stop(BY_BUTTON)
        elif event.type == X.KeyPress:
            self._stop(BY_HOTKEY)


def _face(box: Box, stopped: bool) -> Image.Image:
    face = Image.new("RGB", (box.w, box.h), "#555555" if stopped else "#c62828")
    font = ImageFont.load_default(box.h * 0.55)
    text = "STOPPED" if stopped else "STOP opnb"
    ImageDraw.Draw(face).text((box.w / 2, box.h / 2), text, "white", font, anchor="mm")
    return face
