"""The server's clipboard: any text by the Extended Clipboard messages, or else only Latin-1."""

import struct
import zlib
from collections.abc import Callable

from opnb.core.errors import BadArgument
from opnb.surfaces.vnc.stream import MalformedMessage, ServerStream, inflate

MAX_SENT = 250_000
"""TigerVNC silently drops a little more than this."""
MAX_RECEIVED = 2**25

_CUT_TEXT = 6
_TEXT = 1
_CAPS, _REQUEST, _PEEK, _NOTIFY, _PROVIDE = (1 << bit for bit in range(24, 29))


class RemoteClipboard:
    def __init__(self, send: Callable[..., None]) -> None:
        self.changes = 0
        self.text: str | None = ""
        """None while the server has text that it has not sent."""
        self._send = send
        self._server_can = 0
        self._offered: bytes | None = None

    def request(self) -> None:
        self._send_extended(_REQUEST | _TEXT)

    def write(self, text: str) -> None:
        if not isinstance(text, str) or "\0" in text or len(data := _extended(text)) > MAX_SENT:
            raise BadArgument(f"The clipboard takes a string of at most {MAX_SENT:,} bytes, with no NUL.")
        text = text.replace("\r\n", "\n")
        if self._server_can & _NOTIFY:
            self._offered = data
            self._notify()
        elif max(text, default="") <= "\xff":
            self._send(f"B3xI{len(text)}s", _CUT_TEXT, len(text), text.encode("latin-1"))
        else:
            raise BadArgument(f"This VNC server's clipboard takes only Latin-1, which lacks {max(text)!r}.")
        self.text = text

    def receive(self, stream: ServerStream) -> None:
        (length,) = stream.unpack("3xi")
        data = stream.sized(abs(length), MAX_RECEIVED, "a clipboard")
        if length >= 0:
            self._note_copy(_decode_plain(data))
            return
        flags = int.from_bytes(data[:4])
        if flags & _CAPS:
            self._server_can = flags
            # With a size of 0, the server announces a copy, and sends its text only when asked.
            self._send_extended(_CAPS | _REQUEST | _PEEK | _NOTIFY | _PROVIDE | _TEXT, bytes(4))
            if flags & _PEEK:
                self._send_extended(_PEEK)
        elif flags & _PEEK:
            self._notify()
        elif flags & _REQUEST:
            if (offered := self._offered) is not None:
                sized = struct.pack(">I", len(offered)) + offered
                self._send_extended(_PROVIDE | _TEXT, zlib.compress(sized))
        elif flags & _NOTIFY:
            # Taking the clipboard makes the server announce that it has nothing.
            if flags & _TEXT or self._offered is None:
                self._note_copy(None if flags & _TEXT else "")
        elif flags & _PROVIDE:
            text = _decode_provided(data[4:]) if flags & _TEXT else ""
            if self.text is None:
                self.text = text
            elif self._offered is None or not self._server_can & _NOTIFY:
                self._note_copy(text)

    def _note_copy(self, text: str | None) -> None:
        self._offered, self.text = None, text
        self.changes += 1

    def _notify(self) -> None:
        self._send_extended(_NOTIFY | (0 if self._offered is None else _TEXT))

    def _send_extended(self, flags: int, data: bytes = b"") -> None:
        self._send(f"B3xiI{len(data)}s", _CUT_TEXT, -4 - len(data), flags, data)


def _extended(text: str) -> bytes:
    return text.replace("\r\n", "\n").replace("\n", "\r\n").encode(errors="replace") + b"\0"


def _decode_provided(compressed: bytearray) -> str:
    data = inflate(zlib.decompressobj(), compressed, MAX_RECEIVED)
    if len(data) < (end := 4 + int.from_bytes(data[:4])):
        raise MalformedMessage(f"a clipboard that is cut short, or over the limit of {MAX_RECEIVED:,} bytes")
    return data[4:end].rstrip(b"\0").decode(errors="replace").replace("\r\n", "\n")


def _decode_plain(data: bytearray) -> str:
    """It should be Latin-1, but x11vnc passes on whatever a program gave it."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
