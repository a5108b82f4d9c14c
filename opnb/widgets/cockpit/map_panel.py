"""The map's entries, and the matches of the chosen ones outlined on the feed."""

import base64
import io
import threading
import time
import unicodedata
from collections.abc import Iterable

from PIL import Image

from opnb.core.frame import Frame
from opnb.core.match import Match
from opnb.macro.runtime.controller import Controller
from opnb.vision.overlay import label_color
from opnb.vision.sprite import Sprite
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.feed import Feed
from opnb.widgets.link import Link, explain

MOST_OUTLINES = 100
"""For each label. Its count is always the full one."""

_SHORTEST_REST = 0.15
_THUMBNAIL = (48, 48)


class Outlines(Panel):
    def __init__(self, link: Link, bot: Controller, feed: Feed) -> None:
        super().__init__(link, bot)
        self._feed = feed
        self._labels: frozenset[str] = frozenset()
        self._seen: dict[str, object] = {"matches": [], "found": {}}
        self._searcher: threading.Thread | None = None
        self._thumbnails: dict[str, tuple[Sprite, str]] = {}
        # Polling also notices when the controller is given another map.
        link.share("map", self._entries, poll=True)
        link.share("outlines", lambda: self._seen)
        link.on("outlines.show", lambda request: self.show(request["label"], request["shown"]))
        link.beating.subscribe(lambda _: self._keep_searching())

    def show(self, label: str, shown: bool) -> None:
        label = unicodedata.normalize("NFC", label)
        self._labels = self._labels | {label} if shown else self._labels - {label}
        self.link.refresh("map")
        self.link.soon(self._keep_searching)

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
                self._look(labels)
            # Outlines are for the eye: they get a quarter of a core, and less beside a run.
            rests = 9 if self.bot.active_run else 3
            time.sleep(max(_SHORTEST_REST, time.monotonic() - began, rests * (time.thread_time() - worked)))

    def _look(self, labels: list[str]) -> None:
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
        self._seen = {"matches": outlines_of(matches), "found": found}
        self.link.refresh("outlines")

    def _entries(self) -> object:
        entries = {label: entry.thing for label, entry in self.bot.map.snapshot().entries.items()}
        kept = self._thumbnails
        self._thumbnails = {
            label: kept[label] if label in kept and kept[label][0] is thing else (thing, _thumbnail(thing))
            for label, thing in entries.items()
            if isinstance(thing, Sprite)
        }
        rows = [
            {
                "label": label,
                "kind": type(thing).__name__,
                "color": _css_color(label),
                "picture": self._thumbnails[label][1] if label in self._thumbnails else None,
                "outlined": label in self._labels,
            }
            for label, thing in entries.items()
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


def _thumbnail(sprite: Sprite) -> str:
    image, png = Image.fromarray(sprite.images[0]), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
