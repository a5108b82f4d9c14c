"""Hearing a front end while a cell is busy. The other half is `front/control-channel.js`.

A widget's ordinary messages queue behind the running cell. The kernel's control channel has a thread of
its own, so opnb sends its messages there, under a type of its own. All that opnb knows of ipykernel's
insides is in this file.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from ipykernel.kernelbase import Kernel

from opnb.core.signal import Signal

MESSAGE_TYPE = "opnb_message"

Receiver = Callable[[dict[str, Any], Sequence[memoryview]], None]

_receivers: dict[str, Receiver] = {}
_cell_running = threading.Event()

cell_toggled: Signal[None] = Signal()
"""A cell began or ended."""


def listen(address: str, receiver: Receiver) -> Callable[[], object]:
    """Call `receiver` on the control thread with each message for `address`. Returns the undoing."""
    _receivers[address] = receiver
    if Kernel.initialized() and MESSAGE_TYPE not in Kernel.instance().control_handlers:
        _install(Kernel.instance())
    return lambda: _receivers.pop(address, None)


def cell_is_running() -> bool:
    """Whether ordinary widget messages are being held up."""
    return _cell_running.is_set()


def _install(kernel: Any) -> None:
    kernel.control_handlers[MESSAGE_TYPE] = _dispatch
    publish_status = kernel._publish_status

    # Each control message would publish busy and idle, and a busy kernel's indicator would read idle.
    def publish_unless_ours(status: str, channel: str, parent: Any = None) -> None:
        if channel != "control" or kernel.get_parent("control").get("msg_type") != MESSAGE_TYPE:
            publish_status(status, channel, parent)

    kernel._publish_status = publish_unless_ours
    kernel.shell.events.register("pre_run_cell", lambda _: _toggle(_cell_running.set))
    kernel.shell.events.register("post_run_cell", lambda _: _toggle(_cell_running.clear))


def _toggle(change: Callable[[], None]) -> None:
    change()
    cell_toggled.emit(None)


def _dispatch(_stream: object, _identities: object, message: dict[str, Any]) -> None:
    if receiver := _receivers.get(message["content"]["address"]):
        receiver(message["content"]["message"], message["buffers"])
