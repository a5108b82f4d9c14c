"""A loopback TCP relay that stands for the network between a page and its server, and breaks websockets."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Cable:
    def __init__(self, url):
        self._far_end = urlsplit(url).hostname, urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._websockets, self._muted = set(), set()
        threading.Thread(target=self._accept, daemon=True).start()

    def mute(self):
        """What the open websockets carry is lost from now on, and neither end is told."""
        self._muted = self._websockets.copy()

    def drop(self):
        """End the open websockets. New ones work."""
        assert self._websockets
        _hang_up(*self._websockets.copy())

    def close(self):
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=[self._listener.accept()[0]], daemon=True).start()

    def _join(self, near):
        with suppress(OSError), near, socket.create_connection(self._far_end) as far:
            back = threading.Thread(target=self._carry, args=[far, near], daemon=True)
            back.start()
            self._carry(near, far)
            back.join()
            self._websockets -= {near, far}

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                if data.startswith(b"HTTP/1.1 101 "):
                    self._websockets |= {source, sink}
                if source not in self._muted:
                    sink.sendall(data)
        _hang_up(source, sink)


def _hang_up(*sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
