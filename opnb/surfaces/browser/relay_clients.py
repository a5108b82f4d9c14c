"""Who is at the other end of a connection to the relay.

Chromium cannot give a SOCKS proxy a password. So in place of a token, the system is asked whose socket it is.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress

import psutil

_NETWORK_PROCESS = "--utility-sub-type=network.mojom.NetworkService"
_ATTEMPTS = 3


class ClientCheck:
    def __init__(self) -> None:
        self._known: psutil.Process | None = None
        self._lock = threading.Lock()

    def is_chromium(self, theirs: object, ours: object) -> bool:
        """Whether the socket between these addresses is held by this user's Chromium."""
        with self._lock:
            # The system's table of sockets changes while it is read, and a row can be missed.
            for _ in range(_ATTEMPTS):
                for process in self._candidates():
                    if _owns_socket(process, theirs, ours):
                        self._known = process
                        return True
        return False

    def _candidates(self) -> Iterator[psutil.Process]:
        if self._known:
            yield self._known
        me = psutil.Process()
        # Ours is nearly always a descendant, but a launcher such as Flatpak's starts it elsewhere.
        for find in lambda: me.children(recursive=True), psutil.process_iter:
            for process in find():
                with suppress(psutil.Error):
                    if (
                        _NETWORK_PROCESS in " ".join(process.cmdline())
                        and process.username() == me.username()
                    ):
                        yield process


def _owns_socket(process: psutil.Process, theirs: object, ours: object) -> bool:
    with suppress(psutil.Error):
        try:
            return any((each.laddr, each.raddr) == (theirs, ours) for each in process.net_connections("tcp4"))
        except psutil.AccessDenied:
            # If the system hides our own browser's sockets, refusing would leave it with no network at all.
            return psutil.Process() in process.parents()
    return False
