"""The live picture of a surface. The other half is `front/feed.js`.

Pictures go as binary messages, and only while the screen changes and some view is showing. A view
acknowledges each one that it draws, and only a few are ever unacknowledged. The next is taken only when
it can be sent, so it is always the newest.
"""

import threading
import time
from collections.abc import Callable

from opnb.core.errors import BadArgument, Error
from opnb.surfaces.surface import Preview, Surface
from opnb.widgets.link import Link, Request, explain

MOST_UNACKNOWLEDGED = 3
_WAIT_SECONDS = 0.2
"""How long one wait lasts, and so the time between pictures for a view whose acknowledgements are held up."""


class Feed:
    def __init__(self, link: Link, surface: Callable[[], Surface | None], fps: float = 30) -> None:
        """`surface` is asked for each picture, so the feed follows when its answer changes."""
        check_fps(fps)
        self.sent = 0
        """How many pictures have been sent."""
        self.age = 0.0
        """Seconds from taking the last acknowledged picture to hearing that it was drawn."""
        self._link = link
        self._surface = surface
        self._interval = 1 / fps
        self._changed = threading.Condition()
        self._drawn: dict[str, int] = {}
        self._taken: dict[int, float] = {}
        self._last: tuple[Surface, Preview] | None = None
        self._problem: str | None = None
        self._running = False
        link.on("feed.show", self._on_show, queue=None)
        link.on("feed.drawn", self._on_drawn, queue=None)
        link.share("feed", lambda: {"problem": self._problem})
        link.left.subscribe(self._hide)

    def _on_show(self, request: Request) -> None:
        if not request["showing"]:
            self._hide(request.view)
            return
        with self._changed:
            self._drawn[request.view] = self.sent
            self._last = None
            self._changed.notify()
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="opnb-feed", daemon=True).start()

    def _hide(self, view: str) -> None:
        with self._changed:
            self._drawn.pop(view, None)
            self._changed.notify()

    def _on_drawn(self, request: Request) -> None:
        with self._changed:
            if request.view in self._drawn:
                self._drawn[request.view] = max(self._drawn[request.view], request["number"])
                self._changed.notify()
            if taken := self._taken.get(request["number"]):
                self.age = time.monotonic() - taken

    def _run(self) -> None:
        due = time.monotonic()
        while self._wait_for_views():
            time.sleep(max(0, due - time.monotonic()))
            try:
                surface = self._surface()
                sent = self._send_next(surface)
            except Exception as error:
                self._last = None
                if self._problem is None or isinstance(error, Error):
                    self._report(explain(error))
                time.sleep(_WAIT_SECONDS)
                continue
            self._report(surface.trouble if surface else None)
            if sent:
                # Lateness of up to one interval is made up, so that jitter does not lower the rate.
                due = max(due + self._interval, time.monotonic())

    def _wait_for_views(self) -> bool:
        """Wait until every view that is showing can take a picture. False once there is none."""
        with self._changed:
            while self._drawn:
                if not self._behind():
                    return True
                if not self._changed.wait(_WAIT_SECONDS) and all(map(self._link.is_blocked, self._behind())):
                    return True
            self._running = False
            self._last = None
            return False

    def _behind(self) -> list[str]:
        return [view for view, number in self._drawn.items() if self.sent - number >= MOST_UNACKNOWLEDGED]

    def _send_next(self, surface: Surface | None) -> bool:
        last = self._last
        if surface is None:
            time.sleep(_WAIT_SECONDS)
            return False
        preview = surface.next_preview(last[1] if last and last[0] is surface else None, _WAIT_SECONDS)
        with self._changed:
            # If a view began to show meanwhile, this picture may be from before it did.
            if preview is None or not self._drawn or self._last is not last:
                return False
            self._last = surface, preview
            self.sent += 1
            self._taken[self.sent] = time.monotonic()
            self._taken.pop(self.sent - 2 * MOST_UNACKNOWLEDGED, None)
            self._link.emit("feed.frame", {"number": self.sent, "size": preview.size}, [preview.jpeg])
        return True

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._link.refresh("feed")

    def __repr__(self) -> str:
        return f"<Feed views={len(self._drawn)} sent={self.sent} age={self.age * 1000:.0f} ms>"


def check_fps(fps: float) -> None:
    if not isinstance(fps, int | float) or not 0.1 <= fps <= 60:
        raise BadArgument(f"fps must be a number from 0.1 to 60, not {fps!r}.")
