"""A connection to an X server that any thread may use.

python-xlib has no timeouts, and a KeyboardInterrupt inside it leaves the connection wedged. So one
private thread makes every call, and callers only wait for its answers.
"""

import queue
import selectors
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import Xlib.display
import Xlib.error
from Xlib.support import connect

from opnb.core.errors import SurfaceCrashed, SurfaceError
from opnb.core.signal import Signal

T = TypeVar("T")

COOKIE_SCHEME = b"MIT-MAGIC-COOKIE-1"

_TIMEOUT = 20.0
_EXTENSIONS = {"Composite", "DAMAGE", "RANDR", "XFIXES", "XTEST"}
_open_lock = threading.Lock()


class _Display(Xlib.display.Display):  # type: ignore[misc]
    def __init__(self, name: str, cookie: bytes | None) -> None:
        # python-xlib takes a cookie from $XAUTHORITY alone, and that is not ours to change.
        with _open_lock:
            usual = connect.get_auth
            connect.get_auth = lambda sock, asked, *rest: (
                (COOKIE_SCHEME, cookie) if cookie and asked == name else usual(sock, asked, *rest)
            )
            try:
                super().__init__(name)
            finally:
                connect.get_auth = usual

    def list_extensions(self) -> list[str]:
        # Called just before extensions register. Their codes differ between servers, yet python-xlib
        # keeps them on the class.
        self.display.extension_major_opcodes = {}
        self.display.event_classes = Xlib.protocol.event.event_class.copy()
        self.display.error_classes = Xlib.error.xerror_class.copy()
        return [name for name in super().list_extensions() if name in _EXTENSIONS]


class Connection:
    """`call(work)` runs `work(display)` on the connection's thread, where `events` are emitted too."""

    def __init__(self, name: str, cookie: bytes | None = None, stderr: Callable[[], str] = str) -> None:
        self.name = name.removeprefix("unix")
        self.events: Signal[Any] = Signal()
        self.ended: Signal[None] = Signal()
        self._stderr = stderr
        try:
            self._display = _Display(name, cookie)
        except (Xlib.error.DisplayError, Xlib.error.ConnectionClosedError, OSError) as error:
            raise SurfaceError(
                f"The X display {name} cannot be opened ({error}). Check DISPLAY and XAUTHORITY."
            ) from error
        # A request with no reply fails only when its window has just gone, and then it no longer matters.
        self._display.set_error_handler(lambda *_: None)
        self._jobs: queue.SimpleQueue[tuple[Callable[[Any], Any], Future[Any]]] = queue.SimpleQueue()
        self._wake_sender, self._wake_receiver = socket.socketpair()
        self._jobs_lock = threading.Lock()
        self.open: bool = True
        self._thread = threading.Thread(target=self._serve, name=f"opnb-x11{name}", daemon=True)
        self._thread.start()

    def call(self, work: Callable[[Any], T]) -> T:
        if threading.current_thread() is self._thread:
            return work(self._display)
        answer: Future[T] = Future()
        with self._jobs_lock:
            if not self.open:
                raise self.gone()
            self._jobs.put((work, answer))
            self._wake_sender.send(b"!")
        try:
            return answer.result(_TIMEOUT)
        except TimeoutError:
            raise SurfaceError(
                f"The X server on {self.name} has not answered for {_TIMEOUT:g} s. "
                "A program may have grabbed it. Close this surface and open a new one."
            ) from None
        finally:
            answer.cancel()

    def sync(self) -> None:
        """Wait until the server has done everything asked so far, and emit the events that came of it."""

        def round_trip(display: Any) -> None:
            display.get_input_focus()
            while display.display.event_queue:
                self.events.emit(display.next_event())

        self.call(round_trip)

    def close(self) -> None:
        with suppress(OSError):
            self._display.display.socket.shutdown(socket.SHUT_RDWR)
        if threading.current_thread() is not self._thread:
            self._thread.join(_TIMEOUT)

    def _serve(self) -> None:
        try:
            with selectors.DefaultSelector() as selector, suppress(Xlib.error.ConnectionClosedError):
                selector.register(self._display.fileno(), selectors.EVENT_READ)
                selector.register(self._wake_receiver, selectors.EVENT_READ)
                while True:
                    while self._display.pending_events():
                        self.events.emit(self._display.next_event())
                    if any(key.fileobj is self._wake_receiver for key, _ in selector.select()):
                        self._wake_receiver.recv(4096)
                    while not self._jobs.empty():
                        self._run(*self._jobs.get())
        finally:
            with self._jobs_lock:
                self.open = False
            while not self._jobs.empty():
                self._run(self._refuse, self._jobs.get()[1])
            for end in (self._wake_sender, self._wake_receiver, self._display.display.socket):
                end.close()
            self.ended.emit(None)

    def _run(self, work: Callable[[Any], Any], answer: Future[Any]) -> None:
        if not answer.set_running_or_notify_cancel():
            return
        try:
            answer.set_result(work(self._display))
        except Xlib.error.ConnectionClosedError:
            answer.set_exception(self.gone())
        except Exception as error:
            answer.set_exception(error)

    def _refuse(self, _: object) -> None:
        raise self.gone()

    def gone(self) -> SurfaceCrashed:
        said = self._stderr()
        return SurfaceCrashed(
            f"The X server on {self.name} has ended. Open a new surface."
            + (f" It said:\n{said}" if said else "")
        )
