"""Reading the text at one of a map's entries, wherever that entry is in each frame."""

from collections.abc import Callable
from types import NoneType
from typing import TypeVar

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.finder import Finder, Matches
from opnb.vision.map.view import MapView, Where, lookup
from opnb.vision.region import NotPlaced
from opnb.vision.text.text import Text

T = TypeVar("T")


def _at_entry(method: str, nothing: Callable[[], T]) -> Callable[..., T]:
    """A method of Text, applied where the entry lies. If that is nowhere, it gives `nothing()`."""

    def call(self: "Reader", frame: Frame, region: Where = None) -> T:
        view = self._view(frame)
        key, cell = lookup(view.content, self.label)
        entry = view.content.entries[key]
        try:
            box: Box | None = view.searched(key, region)
            if box and (cell or entry.value.kind != "text"):
                box = box.clip(view.box(self.label))
        except NotPlaced:
            return nothing()
        return getattr(self._text, method)(view.frame_for(entry), box) if box else nothing()

    return call


class Reader(Finder):
    """Has the methods of Text. While the entry has no place in a frame, it reads nothing there."""

    read = _at_entry("read", str)
    number: Callable[..., float | None] = _at_entry("number", NoneType)
    seconds: Callable[..., float | None] = _at_entry("seconds", NoneType)
    find = _at_entry("find", Matches)
    best = _at_entry("best", Matches)
    near_misses = _at_entry("near_misses", Matches)
    lines = _at_entry("lines", Matches)
    words = _at_entry("words", Matches)

    def __init__(self, view: Callable[[Frame], MapView], label: str, text: Text) -> None:
        self.label = label
        self._view = view
        self._text = text

    @property
    def pattern(self) -> str | None:
        return self._text.pattern

    def matches(self, string: str) -> bool:
        return self._text.matches(string)

    def with_pattern(self, pattern: str) -> "Reader":
        return Reader(self._view, self.label, self._text.with_pattern(pattern))

    def __repr__(self) -> str:
        return f"<Reader of {self.label!r}{'' if self.pattern is None else f' for {self.pattern!r}'}>"


def reader_of(view: MapView, label: str) -> Reader:
    """A reader for the view's one frame."""
    return Reader(lambda _: view, label, view.content.entries[label].text)
