"""The bytes to and from a VNC server."""

import selectors
import socket
import struct
import threading
import zlib
from contextlib import suppress
from typing import Any

from opnb.core.errors import SurfaceError
from opnb.surfaces.vnc.address import ServerAddress

TIMEOUT = 15.0
"""A server that owes an answer and is silent for this long has gone."""

_CHUNK = 2**18


class MalformedMessage(Exception):
    """What the server sent, as a phrase such as "a rectangle outside the screen"."""


class ServerStream:
    """One thread reads, and any may send. Both raise OSError once the connection has ended."""

    def __init__(self, address: ServerAddress) -> None:
        self._socket = _connect(address)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._buffer = bytearray()
        self._send_lock = threading.Lock()

    def readable(self, timeout: float) -> bool:
        return bool(self._buffer or self._selector.select(timeout))

    def read(self, count: int) -> bytearray:
        while len(self._buffer) < count:
            if not (chunk := self._socket.recv(_CHUNK)):
                raise ConnectionError("the server closed it")
            self._buffer += chunk
        data = self._buffer[:count]
        del self._buffer[:count]
        return data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f">{layout}", self.read(struct.calcsize(f">{layout}")))

    def sized(self, count: int, limit: int, what: str) -> bytearray:
        """Read as many bytes as the server announced, unless that is more than `what` can need."""
        if count > limit:
            raise MalformedMessage(f"{what} of {count:,} bytes, where the limit is {limit:,}")
        return self.read(count)

    def send(self, layout: str, *values: object) -> None:
        with self._send_lock:
            self._socket.sendall(struct.pack(f">{layout}", *values))

    def shut_down(self, how: int = socket.SHUT_RDWR) -> None:
        with suppress(OSError):
            self._socket.shutdown(how)

    def close(self) -> None:
        self._selector.close()
        self._socket.close()


def inflate(inflater: Any, data: bytes | bytearray, limit: int) -> bytes:
    """At most one byte more than `limit` is made, so a small message cannot fill the memory."""
    try:
        return inflater.decompress(data, limit + 1)
    except zlib.error:
        raise MalformedMessage("compressed data that is damaged") from None


def describe(error: OSError) -> str:
    return (
        f"no answer came for {TIMEOUT:g} s"
        if isinstance(error, TimeoutError)
        else error.strerror or str(error)
    )


def _connect(address: ServerAddress) -> socket.socket:
    problems = []
    for host in address.hosts:
        try:
            return socket.create_connection((host, address.port), TIMEOUT)
        except OSError as error:
            problems.append(describe(error))
        except UnicodeError:
            problems.append("that is not a host name")
    raise SurfaceError(
        f"No VNC server could be reached at {address}: {problems[0]}. "
        "Check the port, and that the server and any SSH tunnel are running."
    )
