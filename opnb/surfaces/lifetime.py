"""Closing surfaces when their cell runs again, and when Python exits."""

import atexit
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opnb.core.signal import Signal

if TYPE_CHECKING:
    from opnb.surfaces.surface import Surface

_cell_of: dict["Surface", str | None] = {}
_on_rerun: dict[Callable[[], object], str | None] = {}

closing: Signal["Surface"] = Signal()
"""A surface is about to close, and can still be looked at."""


def open_surfaces() -> list["Surface"]:
    """Every open surface in this process, the oldest first."""
    return list(_cell_of)


def remember(surface: "Surface") -> None:
    _cell_of[surface] = _running_cell()


def forget(surface: "Surface") -> None:
    _cell_of.pop(surface, None)


def disown(surface: "Surface") -> None:
    """No cell closes `surface`. For one that a background job opened while some cell happened to run."""
    _cell_of[surface] = None


def share_cell(surface: "Surface", other: "Surface") -> None:
    """Close `surface` with the cell that opened `other`. For one that a widget opened, and no cell."""
    _cell_of[surface] = _cell_of.get(other)


def on_rerun(close: Callable[[], object]) -> Callable[[], object]:
    """Call `close` before the running cell runs again. Returns the function that calls this off."""
    _on_rerun[close] = _running_cell()
    return lambda: _on_rerun.pop(close, None)


def _running_cell() -> str | None:
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not shell or not hasattr(shell, "get_parent"):
        return None
    if _close_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _close_cell)
    request = shell.get_parent()
    # A front end that sends no cell id still sends the same source when a cell is run again.
    cell: str | None = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")
    return cell


def _close_cell(info: Any) -> None:
    closers = _on_rerun | {surface.close: cell for surface, cell in list(_cell_of.items())}
    for close, cell in closers.items():
        if cell == (info.cell_id or info.raw_cell):
            close()


@atexit.register
def _close_all() -> None:
    for surface in open_surfaces():
        surface.close()
