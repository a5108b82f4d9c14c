"""Showing how far a batch has got: as a bar in its cell, or as a line in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from typing import Any

from opnb.core.control_channel import ipython_shell

_INTERVAL = 0.25
_STYLE = "style='vertical-align:middle'"


@contextmanager
def shown(total: int, finished: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each row that is done."""
    began = drawn_at = time.monotonic()
    done, handle = 0, None
    in_notebook = hasattr(ipython_shell(), "kernel")
    in_terminal = not in_notebook and sys.stderr is not None and sys.stderr.isatty()

    def draw(*, last: bool = False) -> None:
        nonlocal handle
        count, seconds = finished + done, time.monotonic() - began
        text = f"{count:,} of {total:,} rows"
        if last:
            text += f", in {_clock(seconds)}"
        elif done:
            text += f", about {_clock(seconds / done * (total - count))} left"
        if in_notebook:
            bar = f"<progress value='{count}' max='{max(total, 1)}' aria-label='Rows' {_STYLE}></progress>"
            handle = _display(handle, {"text/plain": text, "text/html": f"{bar} {escape(text)}"})
        elif in_terminal:
            print(f"\r{text:50}", end="\n" * last, file=sys.stderr, flush=True)

    def row_done() -> None:
        nonlocal done, drawn_at
        done += 1
        if time.monotonic() - drawn_at >= _INTERVAL:
            drawn_at = time.monotonic()
            draw()

    draw()
    try:
        yield row_done
    finally:
        draw(last=True)


def _display(handle: Any, bundle: dict[str, str]) -> Any:
    from IPython.display import display

    if handle is None:
        return display(bundle, raw=True, display_id=True)
    handle.update(bundle, raw=True)
    return handle


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
