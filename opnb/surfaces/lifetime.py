"""Closing what a notebook cell opened, such as a surface or a widget, before that cell runs again."""

from collections.abc import Callable
from typing import Any, TypeAlias

from opnb.core.control_channel import ipython_shell

Close: TypeAlias = Callable[[], object]

_cell_of: dict[Close, str | None] = {}


def on_rerun(close: Close) -> Callable[[], object]:
    """Call `close` before the running cell runs again. Returns the function that cancels this."""
    _cell_of[close] = _running_cell()
    return lambda: _cell_of.pop(close, None)


def move_to_cell_of(close: Close, other: Close | None) -> None:
    """For what a widget or a job opened while an unrelated cell ran. With None, no cell closes it."""
    _cell_of[close] = _cell_of.get(other) if other else None


def _running_cell() -> str | None:
    if not hasattr(shell := ipython_shell(), "get_parent"):
        return None
    if _close_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _close_cell)
    request = shell.get_parent()
    # A front end that sends no cell id still sends the same source when a cell is run again.
    cell: str | None = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")
    return cell


def _close_cell(info: Any) -> None:
    # The newest first, so that a widget or a run ends before the surface that it uses.
    for close, cell in reversed(list(_cell_of.items())):
        if cell == (info.cell_id or info.raw_cell):
            close()
