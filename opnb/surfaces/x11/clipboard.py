"""Text on an X display's clipboard, exchanged as ICCCM describes."""

import io
import queue
import threading
from collections.abc import Callable
from typing import Any

from Xlib import X, Xatom
from Xlib.protocol.event import SelectionNotify

from opnb.core.errors import BadArgument, SurfaceError
from opnb.surfaces.x11.connection import Connection

MAX_BYTES = 8_000_000

_TIMEOUT = 10.0
_CHUNK = 200_000
"""A request holds at most 256 kB."""


class Clipboard:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._text = ""
        self._outgoing: dict[tuple[Any, int], tuple[int, io.BytesIO]] = {}
        self._read_lock = threading.Lock()
        self._arrivals: queue.SimpleQueue[Any] | None = None
        self._window = connection.call(
            lambda display: display.screen().root.create_window(
                0, 0, 1, 1, 0, 0, event_mask=X.PropertyChangeMask
            )
        )
        connection.events.subscribe(self._on_event)

    def write(self, text: str) -> None:
        """Offer `text` as the clipboard, and as the primary selection, which terminals paste."""
        if not isinstance(text, str) or len(text.encode(errors="replace")) > MAX_BYTES:
            raise BadArgument(f"The clipboard takes a string of at most {MAX_BYTES:,} bytes.")

        def own(display: Any) -> None:
            self._text = text
            for selection in (display.get_atom("CLIPBOARD"), Xatom.PRIMARY):
                self._window.set_selection_owner(selection, X.CurrentTime)
            self._connection.sync()

        self._connection.call(own)

    def read(self) -> str:
        """The clipboard's text, which is empty if it holds none."""
        owner = self._connection.call(
            lambda display: display.get_selection_owner(display.get_atom("CLIPBOARD"))
        )
        if owner == self._window:
            return self._text
        with self._read_lock:
            for target, encoding in (("UTF8_STRING", "utf-8"), ("STRING", "latin-1")):
                self._arrivals = queue.SimpleQueue()
                try:
                    if (data := self._fetch(target, self._arrivals)) is not None:
                        return data.decode(encoding, "replace")
                finally:
                    self._arrivals = None
        return ""

    def _fetch(self, target: str, arrivals: queue.SimpleQueue[Any]) -> bytes | None:
        atoms = ("CLIPBOARD", target, "OPNB_CLIPBOARD", "INCR")
        clipboard, kind, inbox, in_pieces = self._connection.call(
            lambda display: [*map(display.get_atom, atoms)]
        )

        def take() -> Any:
            return self._connection.call(
                lambda _: self._window.get_property(inbox, X.AnyPropertyType, 0, MAX_BYTES // 4, delete=True)
            )

        self._connection.call(lambda _: self._window.convert_selection(clipboard, kind, inbox, X.CurrentTime))
        if _next(arrivals, lambda event: event.type == X.SelectionNotify).property == X.NONE:
            return None
        piece = take()
        if piece is None or piece.property_type != in_pieces:
            return piece and _within_limit(bytes(piece.value), piece.bytes_after)
        data = bytearray()
        while True:
            _next(
                arrivals, lambda event: event.type == X.PropertyNotify and event.state == X.PropertyNewValue
            )
            if piece := take():
                if not piece.value:
                    return bytes(data)
                data += _within_limit(bytes(piece.value), len(data) + piece.bytes_after)

    def _on_event(self, event: Any) -> None:
        if event.type == X.SelectionRequest:
            self._connection.call(lambda display: self._answer(display, event))
        elif event.type == X.PropertyNotify and event.window != self._window:
            if event.state == X.PropertyDelete and (event.window, event.atom) in self._outgoing:
                self._send_piece(event.window, event.atom)
        elif event.type in (X.SelectionNotify, X.PropertyNotify) and (arrivals := self._arrivals):
            arrivals.put(event)

    def _answer(self, display: Any, request: Any) -> None:
        utf8, targets = display.get_atom("UTF8_STRING"), display.get_atom("TARGETS")
        encodings = {
            utf8: "utf-8",
            display.get_atom("text/plain;charset=utf-8"): "utf-8",
            Xatom.STRING: "latin-1",
        }
        where = request.property or request.target
        if request.target == targets:
            request.requestor.change_property(where, Xatom.ATOM, 32, [targets, *encodings])
        elif request.target in encodings:
            data = self._text.encode(encodings[request.target], "replace")
            if len(data) <= _CHUNK:
                request.requestor.change_property(where, request.target, 8, data)
            else:
                self._outgoing[request.requestor, where] = request.target, io.BytesIO(data)
                request.requestor.change_attributes(event_mask=X.PropertyChangeMask)
                request.requestor.change_property(where, display.get_atom("INCR"), 32, [len(data)])
        else:
            where = X.NONE
        echoed = {name: getattr(request, name) for name in ("time", "requestor", "selection", "target")}
        request.requestor.send_event(SelectionNotify(**echoed, property=where))
        self._flush()

    def _send_piece(self, window: Any, where: int) -> None:
        target, rest = self._outgoing[window, where]
        piece = rest.read(_CHUNK)
        window.change_property(where, target, 8, piece)
        if not piece:
            del self._outgoing[window, where]
        self._flush()

    def _flush(self) -> None:
        # python-xlib's own flush can return with part of a long request unsent.
        self._connection.call(lambda display: display.get_input_focus())


def _next(arrivals: queue.SimpleQueue[Any], wanted: Callable[[Any], bool]) -> Any:
    try:
        while not wanted(event := arrivals.get(timeout=_TIMEOUT)):
            pass
    except queue.Empty:
        raise SurfaceError(
            f"The program that holds the clipboard has not answered for {_TIMEOUT:g} s. Copy the text again."
        ) from None
    return event


def _within_limit(data: bytes, others: int) -> bytes:
    if len(data) + others > MAX_BYTES:
        raise SurfaceError(f"The clipboard holds more than {MAX_BYTES:,} bytes. Use a shared folder instead.")
    return data
