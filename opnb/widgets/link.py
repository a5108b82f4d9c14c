"""Messages between a widget and its views, which keep flowing while a cell is busy.

A view sends `{view, kind, data, id?}`, and one with an `id` is always answered. It pings every second, and is
dropped when it stops. The kernel sends `{serial, kind, data, view?}`; a view that sees a gap in the serials
joins again. Nothing travels in traits, so nothing is saved with the notebook, and nothing at all is sent
while there is no view. The other half is `front/link.js`.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from opnb.core import control_channel
from opnb.core.errors import BadArgument, Error
from opnb.core.secrets import redact
from opnb.core.signal import Signal

HEARTBEAT_SECONDS = 1.0
VIEW_TIMEOUT = 10.0
MERGE_SECONDS = 0.05
"""Updates are merged over this long, which keeps any loop far below Jupyter's rate limit."""

_log = logging.getLogger("opnb")


class Request(dict[str, Any]):
    """What a view sent."""

    def __init__(self, view: str, data: dict[str, Any], buffers: Sequence[memoryview] = ()) -> None:
        super().__init__(data)
        self.view = view
        self.buffers = buffers


class Reply(NamedTuple):
    """An answer that carries bytes. Any other answer is a plain JSON value."""

    data: object
    buffers: Sequence[bytes]


Handler = Callable[[Request], object]


@dataclass
class _ViewState:
    last_message: float
    fast: bool
    """Whether its messages come by the control channel."""


class Link:
    def __init__(self, send: Callable[[dict[str, Any], Sequence[bytes]], None]) -> None:
        self.joined: Signal[str] = Signal()
        """A view is new or has missed messages, and needs the whole state."""
        self.left: Signal[str] = Signal()
        self.heartbeat: Signal[None] = Signal()
        """Every second, while there is a view."""
        self._send = send
        self._sending = threading.RLock()
        self._serial = 0
        self._handlers: dict[str, tuple[Handler, str | None]] = {}
        self._queues: dict[str, ThreadPoolExecutor] = {}
        self._getters: dict[str, Callable[[], object]] = {}
        self._shared: dict[str, object] = {}
        self._changed = threading.Condition()
        self._views: dict[str, _ViewState] = {}
        self._stale: dict[str, None] = {}
        self._due: dict[object, Callable[[], object]] = {}
        self._running_jobs = False
        self._closed = False
        self._cell_is_running = control_channel.cell_check()
        self._unsubscribe = control_channel.cell_toggled.subscribe(lambda _: self.soon(self._heartbeat))

    def on(self, kind: str, handler: Handler, *, queue: str | None = "work") -> None:
        """Answer `kind` with what `handler` returns or raises.

        The handlers of one queue run in order on its thread. With no queue a handler runs at once, on the
        thread that receives every message, so it must be quick.
        """
        self._handlers[kind] = handler, queue
        if queue and queue not in self._queues:
            self._queues[queue] = ThreadPoolExecutor(1, f"opnb-{queue}")

    def emit(
        self, kind: str, data: object = None, buffers: Sequence[bytes] = (), *, view: str | None = None
    ) -> None:
        """Send a message to one view, or to all of them, now."""
        with self._sending:
            if self._views:
                self._serial += 1
                self._send({"serial": self._serial, "kind": kind, "data": data, "view": view}, buffers)

    def report(self, error: Exception) -> None:
        """Show an error that no request is waiting for."""
        self.emit("problem", explain(error))

    def emit_latest(self, kind: str, data: object = None) -> None:
        """Like `emit`, for what a loop may repeat: of those close together, only the last is sent."""
        self.soon(lambda: self.emit(kind, data), key=kind)

    def share(self, key: str, getter: Callable[[], object], *, poll: bool = False) -> None:
        """Send views a JSON value as they join and after `refresh`. `poll` checks each second."""
        self._getters[key] = getter
        if poll:
            self.heartbeat.subscribe(lambda _: self.refresh(key))
        self.refresh(key)

    def refresh(self, *keys: str) -> None:
        """Say that shared values may have changed. This is cheap enough for any loop."""
        with self._changed:
            self._stale.update(dict.fromkeys(keys))
            self.soon(self._send_state)

    def soon(self, job: Callable[[], object], *, key: object = None) -> None:
        """Run a quick job shortly, if there is a view. It replaces a waiting job of the same key."""
        with self._changed:
            if self._views:
                self._due[key or job] = job
                self._changed.notify()

    def enqueue(self, queue: str, job: Callable[[], object]) -> None:
        """Run a job on a queue's thread, after the messages that wait there."""
        with suppress(RuntimeError):  # Raised once the link has closed.
            self._queues[queue].submit(self._run_job, job)

    @property
    def has_views(self) -> bool:
        return bool(self._views)

    def is_blocked(self, view: str) -> bool:
        """Whether this view's messages are waiting for a cell to end."""
        known = self._views.get(view)
        return known is not None and not known.fast and self._cell_is_running()

    def receive(self, message: dict[str, Any], buffers: Sequence[memoryview] = (), *, fast: bool) -> None:
        """Take one message from a view. `fast` says that it came by the control channel."""
        view, kind = message["view"], message["kind"]
        if self._closed:
            return
        if kind == "leave":
            self._drop(view)
            return
        self._note_message(view, fast, rejoin=kind == "join")
        if kind in ("join", "ping"):
            return
        handler, queue = self._handlers.get(kind, (partial(_refuse_unknown, kind), None))
        answer = partial(self._answer, handler, Request(view, message["data"], buffers), message.get("id"))
        if queue:
            self.enqueue(queue, answer)
        else:
            answer()

    def close(self) -> None:
        self._closed = True
        self._unsubscribe()
        for view in list(self._views):
            self._drop(view)
        for queue in self._queues.values():
            queue.shutdown(wait=False)

    def _answer(self, handler: Handler, request: Request, number: int | None) -> None:
        try:
            result = handler(request)
            if number is not None:
                data, buffers = result if isinstance(result, Reply) else (result, ())
                self.emit("reply", {"id": number, "value": data}, buffers, view=request.view)
        except Exception as error:
            failure = {"id": number, "error": explain(error), "name": type(error).__name__}
            self.emit("reply", failure, view=request.view)

    def _note_message(self, view: str, fast: bool, *, rejoin: bool) -> None:
        with self._changed:
            known = self._views.get(view)
            # A ping by the slow route can arrive long after the fast one has been found.
            fast = fast or (known is not None and known.fast)
            self._views[view] = _ViewState(time.monotonic(), fast)
            if not self._running_jobs:
                self._running_jobs = True
                threading.Thread(target=self._run_jobs, name="opnb-link", daemon=True).start()
        if known is None or rejoin or known.fast != fast:
            self.emit("welcome", {"fast": fast}, view=view)
            self.soon(self._resend_state)
            self.joined.emit(view)

    def _drop(self, view: str) -> None:
        with self._changed:
            known = self._views.pop(view, None)
            self._changed.notify()
        if known:
            self.left.emit(view)

    def _run_jobs(self) -> None:
        next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._due or not self._views, next_heartbeat - time.monotonic()
                )
                jobs, self._due = self._due, {}
                if not self._views:
                    self._running_jobs = False
                    return
            if time.monotonic() >= next_heartbeat:
                next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
                jobs[self._heartbeat] = self._heartbeat
            for job in jobs.values():
                self._run_job(job)
            time.sleep(MERGE_SECONDS)

    def _run_job(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:
            self.report(error)

    def _heartbeat(self) -> None:
        now = time.monotonic()
        for name, view in self._views.copy().items():
            if self.is_blocked(name):
                view.last_message = now
            elif now - view.last_message > VIEW_TIMEOUT:
                self._drop(name)
        self.emit("beat", {"busy": self._cell_is_running()})
        self.heartbeat.emit(None)

    def _resend_state(self) -> None:
        self._shared.clear()
        with self._changed:
            self._stale.update(dict.fromkeys(self._getters))
        self._send_state()

    def _send_state(self) -> None:
        with self._changed:
            keys, self._stale = self._stale, {}
        changes = {}
        for key in keys:
            try:
                value = self._getters[key]()
            except Exception as error:
                self.report(error)
                continue
            if key not in self._shared or self._shared[key] != value:
                changes[key] = self._shared[key] = value
        if changes:
            self.emit("state", changes)


def explain(error: Exception) -> str:
    """An error as a sentence for a view. One that opnb did not mean to raise is also logged."""
    if isinstance(error, Error):
        return redact(str(error))
    _log.error("A widget's handler failed", exc_info=error)
    return redact(f"{type(error).__name__}: {error}")


def _refuse_unknown(kind: str, _: Request) -> None:
    raise BadArgument(f"This widget does not know the message {kind!r}. Run its cell again.")
