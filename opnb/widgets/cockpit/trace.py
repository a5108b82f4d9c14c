"""The Trace panel: rows for what macros and agents do, and the screenshots that agents were given."""

import io
import threading
from collections.abc import Sequence

from PIL import Image

from opnb.agents.conversation import Message
from opnb.agents.tools import ToolEnded
from opnb.core.errors import BadArgument
from opnb.core.events import Event, Notice
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.trace_rows import MOST_ROWS, TraceRows, shortened
from opnb.widgets.link import Link, Reply, Request

MOST_SCREENSHOTS = 30
_THUMBNAIL = 480, 270
_ANNOUNCED = {"download": "info", "recorder": "warning", "error": "warning", "task": "warning"}
"""The notices that also show over the picture, since nothing else there would tell of them."""


class TracePanel(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self._lock = threading.Lock()
        self._rows = TraceRows(running=bot.active_run is not None)
        self._screenshots: dict[str, bytes] = {}
        self._notice: dict[str, str] | None = None
        link.joined.subscribe(lambda _: link.soon(self._send_all))
        link.on("trace.image", self._screenshot, queue="review")

    def on_event(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, ToolEnded) and event.result.images:
                self._screenshots[event.call_id] = event.result.images[-1]
                if len(self._screenshots) > MOST_SCREENSHOTS:
                    del self._screenshots[next(iter(self._screenshots))]
            elif isinstance(event, Notice) and event.kind in _ANNOUNCED:
                self._notice = {"text": shortened(event.text), "kind": _ANNOUNCED[event.kind]}
            self._rows.add_event(event)
            if not self._rows.changed:
                return
        self.link.soon(self._send_changes)

    def show_conversation(self, messages: Sequence[Message]) -> None:
        """Begin with what was said before this cockpit was made."""
        with self._lock:
            for message in [each for each in messages if each.role != "tool" and each.text][-MOST_ROWS:]:
                kind = "said" if message.role == "assistant" else "prompt" if message.is_prompt else "steer"
                self._rows.add_prose(kind, message.text)

    def clear(self) -> None:
        with self._lock:
            self._rows.clear()
            self._screenshots.clear()
        self.link.soon(self._send_changes)

    def _screenshot(self, request: Request) -> Reply:
        if (png := self._screenshots.get(request["image"])) is None:
            raise BadArgument(f"Only the last {MOST_SCREENSHOTS} screenshots are kept here. See the History.")
        return Reply(None, [thumbnail(Image.open(io.BytesIO(png))) if request["small"] else png])

    def _send_all(self) -> None:
        with self._lock:
            self._notice = None
        self._send_changes(everything=True)

    def _send_changes(self, *, everything: bool = False) -> None:
        with self._lock:
            rows, ids = self._rows.take_changes(everything=everything), self._rows.ids
            notice, self._notice = self._notice, None
        self.link.emit("trace.rows", {"rows": [row.to_json() for row in rows], "ids": ids, "notice": notice})


def thumbnail(image: Image.Image) -> bytes:
    image.thumbnail(_THUMBNAIL)
    image.convert("RGB").save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
