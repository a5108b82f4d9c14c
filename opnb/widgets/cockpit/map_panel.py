"""The Map panel: listing and removing entries, undo, and the chosen entries' matches outlined on the feed."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.match import Match
from opnb.core.text import composed
from opnb.macro.runtime.controller import Controller
from opnb.vision.map import Map
from opnb.vision.map.content import Content
from opnb.vision.overlay import label_color
from opnb.widgets.capture import Written, written_map
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import PythonLog
from opnb.widgets.feed import Feed
from opnb.widgets.link import Link, Request, explain

MOST_OUTLINES = 100
"""For each label. Its count is always the full one."""

_SHORTEST_PAUSE = 0.15


class _MapEdit(NamedTuple):
    title: str
    line: str
    map: Map
    before: Content
    after: Content


class MapPanel(Panel):
    def __init__(self, link: Link, bot: Controller, feed: Feed, python_log: PythonLog) -> None:
        super().__init__(link, bot)
        self._feed, self._python_log = feed, python_log
        self._edits: list[_MapEdit] = []
        self._labels: frozenset[str] = frozenset()
        self._outlines: dict[str, object] = {"matches": [], "found": {}}
        self._searcher: threading.Thread | None = None
        # Polling also notices when the controller is given another map.
        link.share("map", self._entries, poll=True)
        link.share("outlines", lambda: self._outlines)
        link.on("outlines.show", lambda request: self.outline(request["label"], request["shown"]))
        link.share("undo", lambda: edit.title if (edit := self._undoable()) else None, poll=True)
        link.on("map.remove", self._remove)
        link.on("map.undo", self._undo)
        link.heartbeat.subscribe(lambda _: self._keep_searching())

    def outline(self, label: str, shown: bool) -> None:
        label = composed(label)
        self._labels = self._labels | {label} if shown else self._labels - {label}
        self.link.refresh("map")
        self.link.soon(self._keep_searching)

    def _remove(self, request: Request) -> None:
        def remove(map: Map) -> str:
            del map[request["label"]]
            return f"del {written_map(map).code}[{Written.of(request['label']).code}]"

        self.edit(f"removal of {request['label']}", remove)

    def edit(self, title: str, change: Callable[[Map], str]) -> None:
        """`change` edits the map, and returns the line of Python that does the same."""
        map = self.bot.map
        before, line = map.snapshot(), change(map)
        self._edits.append(_MapEdit(title, line, map, before, map.snapshot()))
        self._python_log.add(line)
        self.link.refresh("map", "undo")

    def _undoable(self) -> _MapEdit | None:
        """The last edit, unless the map has changed since: restoring it would take that change away too."""
        if not self._edits or (edit := self._edits[-1]).map is not self.bot.map:
            return None
        now = edit.map.snapshot()
        parts = "entries", "frames", "scenes"
        return edit if all(getattr(edit.after, part) == getattr(now, part) for part in parts) else None

    def _undo(self, _: Request) -> None:
        if (edit := self._undoable()) is None:
            raise BadArgument("There is nothing to undo since the map last changed elsewhere.")
        edit.map.restore(edit.before)
        self._edits.pop()
        self._python_log.remove(edit.line)
        self.link.refresh("map", "undo")

    def _keep_searching(self) -> None:
        if self._labels and not (self._searcher and self._searcher.is_alive()):
            self._searcher = threading.Thread(target=self._search, name="opnb-outlines", daemon=True)
            self._searcher.start()

    def _search(self) -> None:
        searched: object = None
        while self.link.has_views:
            began, worked = time.monotonic(), time.thread_time()
            labels = [label for label in self.bot.map if label in self._labels]
            # The feed sends a picture for every change, so its count tells when there is nothing new to see.
            now = self._feed.sent, labels, id(self.bot.map.snapshot())
            if now != searched:
                searched = now
                self._find(labels)
            # Searching for outlines gets a quarter of a core, and a tenth while a run needs it.
            pause_ratio = 9 if self.bot.active_run else 3
            time.sleep(
                max(_SHORTEST_PAUSE, time.monotonic() - began, pause_ratio * (time.thread_time() - worked))
            )

    def _find(self, labels: list[str]) -> None:
        matches: list[Match] = []
        found: dict[str, int | str] = {}
        frame: Frame | None = None
        for label in labels:
            try:
                frame = frame or self.bot.surface.frame()
                hits = self.bot.map.find(label, frame)
            except Exception as error:
                found[label] = explain(error)
            else:
                found[label] = len(hits)
                matches += hits[:MOST_OUTLINES]
        self._outlines = {"matches": outlines_of(matches), "found": found}
        self.link.refresh("outlines")

    def _entries(self) -> object:
        rows = [
            {
                "label": label,
                "kind": entry.title,
                "color": _css_color(label),
                "picture": entry.thumbnail,
                "outlined": label in self._labels,
            }
            for label, entry in self.bot.map.snapshot().entries.items()
        ]
        return {"entries": rows, "saved": self.bot.map.folder is not None}


def outlines_of(matches: Iterable[Match]) -> list[dict[str, object]]:
    """Matches as `drawOutlines` in `front/stage.js` takes them."""
    return [
        {"label": m.label, "box": m.box, "score": round(m.score, 2), "color": _css_color(m.label)}
        for m in matches
    ]


def _css_color(label: str) -> str:
    return f"rgb{label_color(label)}"
