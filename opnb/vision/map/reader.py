"""Reading the text at one of a map's entries, wherever that entry is in each frame."""

from collections.abc import Callable
from typing import TypeVar

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.finder import Finder, Matches
from opnb.vision.map.view import MapView, Where, lookup
from opnb.vision.region import NotPlaced
from opnb.vision.text.text import Text

T = TypeVar("T")


class Reader(Finder):
    """Has the methods of Text. While the entry has no place in a frame, it reads nothing there."""

    def __init__(self, view: Callable[[Frame], MapView], label: str, text: Text) -> None:
        self.label = label
        self._view = view
        self._text = text

    @property
    def pattern(self) -> str | None:
        return self._text.pattern

    def read(self, frame: Frame, region: Where = None) -> str:
        return self._call(self._text.read, frame, region, "")

    def number(self, frame: Frame, region: Where = None) -> float | None:
        return self._call(self._text.number, frame, region, None)

    def find(self, frame: Frame, region: Where = None) -> Matches:
        return self._call(self._text.find, frame, region, Matches())

    def near_misses(self, frame: Frame, region: Where = None) -> Matches:
        return self._call(self._text.near_misses, frame, region, Matches())

    def lines(self, frame: Frame, region: Where = None) -> Matches:
        return self._call(self._text.lines, frame, region, Matches())

    def words(self, frame: Frame, region: Where = None) -> Matches:
        return self._call(self._text.words, frame, region, Matches())

    def matches(self, string: str) -> bool:
        return self._text.matches(string)

    def with_pattern(self, pattern: str) -> "Reader":
        return Reader(self._view, self.label, self._text.with_pattern(pattern))

    def _call(self, method: Callable[[Frame, Box], T], frame: Frame, region: Where, nothing: T) -> T:
        view = self._view(frame)
        key, cell = lookup(view.content, self.label)
        entry = view.content.entries[key]
        try:
            box: Box | None = view.searched(key, region)
            if box and (cell or entry.value.kind != "text"):
                box = box.clip(view.box(self.label))
        except NotPlaced:
            return nothing
        return method(view.frame_for(entry), box) if box else nothing

    def __repr__(self) -> str:
        return f"<Reader of {self.label!r}{'' if self.pattern is None else f' for {self.pattern!r}'}>"


def reader_of(view: MapView, label: str) -> Reader:
    """A reader for the view's one frame."""
    return Reader(lambda _: view, label, view.content.entries[label].text)
