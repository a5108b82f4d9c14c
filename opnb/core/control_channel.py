"""Receiving messages from Jupyter while a cell is busy.

Ordinary messages queue behind the running cell. The kernel's control channel has a thread of its own, so
opnb's widgets and its STOP button send theirs there, with a message type of their own. All that opnb knows
of ipykernel's and marimo's internals is in this file.
The widgets' half is `widgets/front/control-channel.js`.
"""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from opnb.core.signal import Signal
from opnb.core.stop import panic

MESSAGE_TYPE = "opnb_message"
STOP_ADDRESS = "stop"

_WIDGET_MESSAGE_TYPE = "comm_msg"
"""What a widget sends where the server passes on only widgets' own types, as Voila does."""
_MOST_UNFINISHED = 1000

Receiver = Callable[[dict[str, Any], Sequence[memoryview]], dict[str, Any] | None]
"""Takes a message and its buffers. What it returns, unless None, is sent back on the control channel."""

_receivers: dict[str, Receiver] = {}
_cell_running = threading.Event()
_toggle_lock = threading.Lock()

cell_toggled: Signal[None] = Signal()
"""A cell began or ended."""


def listen(address: str, receiver: Receiver) -> Callable[[], object]:
    """Call `receiver` on the control thread with each message for `address`. Returns the unsubscriber."""
    install()
    _receivers[address] = receiver
    return lambda: _receivers.pop(address, None)


def ipython_shell() -> Any:
    """IPython's shell, or None outside IPython, which is then not imported."""
    return ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None


def cell_check() -> Callable[[], bool]:
    """Call this in a cell. It gives a test, for any thread, of whether a cell holds up widget messages."""
    # marimo has no control channel, and keeps the state of each notebook with the thread that runs it.
    marimo = sys.modules.get("marimo._runtime.context")
    if marimo and (context := marimo.safe_get_context()):
        return lambda: context.execution_context is not None
    return _cell_running.is_set


def pid_file(connection_file: str) -> Path:
    """The file by which the Jupyter server knows that a kernel understands opnb's messages."""
    return Path(f"{connection_file}.opnb")


def install() -> None:
    """Start receiving, if this process is a Jupyter kernel."""
    application = getattr(sys.modules.get("ipykernel.kernelapp"), "IPKernelApp", None)
    if not (application and application.initialized()):
        return
    kernel = getattr(application.instance(), "kernel", None)
    if kernel is None or MESSAGE_TYPE in kernel.control_handlers:
        return
    publish_status = kernel._publish_status
    types = MESSAGE_TYPE, _WIDGET_MESSAGE_TYPE
    unfinished: list[dict[str, Any]] = []

    # Each control message would publish busy and idle, and a busy kernel's indicator would read idle.
    def publish_unless_ours(status: str, channel: str, parent: Any = None) -> None:
        if channel != "control" or kernel.get_parent("control").get("msg_type") not in types:
            publish_status(status, channel, parent)

    def finish(header: dict[str, Any]) -> None:
        """VS Code keeps each message until an idle status answers it. Under a busy cell, that is put off."""
        unfinished.append(header)
        with _toggle_lock:
            if not _cell_running.is_set() or len(unfinished) >= _MOST_UNFINISHED:
                while unfinished:
                    publish_status("idle", "control", unfinished.pop())
                if _cell_running.is_set():
                    publish_status("busy", "control", header)

    def dispatch(stream: object, identities: object, request: dict[str, Any]) -> None:
        if request["content"].get("needs_status"):
            finish(request["header"])
        receiver = _receivers.get(request["content"]["address"])
        if receiver and (reply := receiver(request["content"]["message"], request["buffers"])):
            kernel.session.send(stream, "opnb_reply", reply, request, identities)

    _receivers[STOP_ADDRESS] = _on_stop_message
    kernel._publish_status = publish_unless_ours
    kernel.control_handlers.update(dict.fromkeys(types, dispatch))
    kernel.shell.events.register("pre_run_cell", lambda _: _toggle(_cell_running.set))
    kernel.shell.events.register("post_run_cell", lambda _: _toggle(_cell_running.clear))
    path = pid_file(application.instance().abs_connection_file)
    # A kernel in a container may see its connection file read-only. Its widgets still hear the STOP key.
    with suppress(OSError):
        path.write_text(str(os.getpid()))
        atexit.register(path.unlink, missing_ok=True)


def _toggle(change: Callable[[], None]) -> None:
    with _toggle_lock:
        change()
    cell_toggled.emit(None)


def _on_stop_message(message: dict[str, Any], _: Sequence[memoryview]) -> dict[str, Any]:
    if message["action"] == "stop":
        panic.set("STOP was pressed")
    elif message["action"] == "resume":
        panic.clear()
    # Every open surface, running task and sweep subscribes to the latch.
    return {"stopped": panic.reason is not None, "active": panic.changed.has_subscribers}
