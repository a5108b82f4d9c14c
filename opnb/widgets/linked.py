"""The base of opnb's widgets."""

import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anywidget
import traitlets

from opnb.core import control_channel
from opnb.core.stop import panic
from opnb.widgets import bundle
from opnb.widgets.link import Link


class LinkedWidget(anywidget.AnyWidget):
    """A widget whose views are drawn by the module `entry`, and talk to Python through `self.link`.

    `entry` exports `render({ el, link })`. The CSS files beside it are loaded after the shared theme.
    """

    _address = traitlets.Unicode().tag(sync=True)

    def __init__(self, entry: Path) -> None:
        self._esm = bundle.script(entry)
        self.link = Link(self.send)
        self.link.on("panic", lambda _: panic.set("STOP was pressed"), queue=None)
        self._cleanups: list[Callable[[], object]] = [self.link.close]
        address = uuid.uuid4().hex
        self.on_close(control_channel.listen(address, partial(self.link.receive, fast=True)))
        super().__init__(_address=address)
        self.on_msg(lambda _, message, buffers: self.link.receive(message, buffers, fast=False))

    def on_close(self, cleanup: Callable[[], object]) -> None:
        """Call `cleanup` when the widget closes, such as the function that `subscribe` returned."""
        self._cleanups.append(cleanup)

    def close(self) -> None:
        """Remove the widget's views and end its threads. What it showed stays open."""
        # A constructor that refused its arguments leaves nothing to clean up, yet its object is still closed.
        while cleanups := vars(self).get("_cleanups"):
            cleanups.pop()()
        super().close()
