"""Learning that the focused program has read all of its input, through EWMH's `_NET_WM_PING`."""

import secrets
import threading
import time
from typing import Any

from Xlib import X
from Xlib.error import XError
from Xlib.protocol.event import ClientMessage

from opnb.core.stop import Cancel
from opnb.surfaces.x11.connection import Connection

_CHECK_INTERVAL = 0.02


class Ping:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._waiting: dict[int, threading.Event] = {}
        self._atom = connection.call(self._listen)
        connection.events.subscribe(self._on_event)

    def answered(self, timeout: float, cancel: Cancel | None = None) -> bool | None:
        """Whether the program answered in time, or None if it is of a kind that never does."""
        stamp, answer = secrets.randbits(31), threading.Event()
        self._waiting[stamp] = answer
        try:
            window = self._connection.call(lambda display: self._send(display, stamp))
            if window is None:
                return None
            deadline = time.monotonic() + timeout
            while not answer.wait(_CHECK_INTERVAL):
                if cancel:
                    cancel.check()
                # The input may have closed the window, and then no answer comes.
                if self._connection.call(self._focused) != window:
                    return None
                if time.monotonic() > deadline:
                    return False
            return True
        finally:
            del self._waiting[stamp]

    def _listen(self, display: Any) -> int:
        display.screen().root.change_attributes(event_mask=X.SubstructureNotifyMask)
        return int(display.get_atom("_NET_WM_PING"))

    def _focused(self, display: Any) -> Any:
        """The window that has the focus or holds the one that has, if it takes pings."""
        window = display.get_input_focus().focus
        try:
            while not isinstance(window, int) and window != display.screen().root:
                if self._atom in window.get_wm_protocols():
                    return window
                window = window.query_tree().parent
        except XError:
            pass
        return None

    def _send(self, display: Any, stamp: int) -> Any:
        if window := self._focused(display):
            data = (32, [self._atom, stamp, window.id, 0, 0])
            window.send_event(
                ClientMessage(window=window, client_type=display.get_atom("WM_PROTOCOLS"), data=data)
            )
        return window

    def _on_event(self, event: Any) -> None:
        if event.type == X.ClientMessage and event.data[0] == 32:
            atom, stamp = event.data[1][:2]
            if atom == self._atom and (answer := self._waiting.get(stamp)):
                answer.set()
