"""Releasing keys and buttons that the user's own code left down when it was interrupted or failed.

An error inside an opnb call is handled by the gate. These hooks cover the code between two calls.
"""

import signal
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from opnb.core.control_channel import ipython_shell
from opnb.surfaces.gate import Gate

_gates: "weakref.WeakSet[Gate]" = weakref.WeakSet()


class _ReleaseThen:
    """A hook that releases, and then calls the hook that it replaced."""

    def __init__(self, previous: Callable[..., object]) -> None:
        self.previous = previous

    def __call__(self, *arguments: Any) -> None:
        try:
            _release()
        finally:
            self.previous(*arguments)


def watch(gate: Gate) -> None:
    """Call it on every press that stays down, since a notebook resets some of the hooks for each cell."""
    _gates.add(gate)
    for module in (sys, threading):
        if not isinstance(module.excepthook, _ReleaseThen):
            setattr(module, "excepthook", _ReleaseThen(module.excepthook))  # noqa: B010
    # The user's code may catch the KeyboardInterrupt, and then no other hook hears of it.
    handler = signal.getsignal(signal.SIGINT)
    if _on_main_thread() and callable(handler) and not isinstance(handler, _ReleaseThen):
        signal.signal(signal.SIGINT, _ReleaseThen(handler))
    shell = ipython_shell()
    if shell and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)


def unwatch() -> None:
    """Put the SIGINT handler back once nothing is down: asyncio installs its own only over the default."""
    handler = signal.getsignal(signal.SIGINT)
    if _on_main_thread() and isinstance(handler, _ReleaseThen) and not any(gate.held for gate in _gates):
        signal.signal(signal.SIGINT, handler.previous)


def _after_cell(result: Any) -> None:
    # ipykernel passes None for a cell whose `await` was interrupted.
    if result is None or not result.success:
        _release()


def _release() -> None:
    for gate in list(_gates):
        gate.release_abandoned()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
