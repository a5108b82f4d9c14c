"""The map, frame and label that an edit works on, and the lines of Python that it writes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TypeVar

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.vision.map import Map
from opnb.vision.map.content import Entry
from opnb.vision.map.view import MapView
from opnb.widgets.capture import Written, as_seen_by, kept_name, view_of, written_map
from opnb.widgets.studio.undo import MatchMark, UndoHistory

T = TypeVar("T")


@dataclass
class EditContext:
    """One gesture in progress, made on `pointed_at`. Whatever it does through `map` can be written down."""

    history: UndoHistory
    lines: list[str]
    pointed_at: Frame | None
    hint: str
    label: str
    """The entry that the gesture is about, and that is selected afterwards."""
    message: str = ""

    @cached_property
    def map(self) -> Written:
        return written_map(self.history.map, "studio.map")

    @cached_property
    def frame_name(self) -> str:
        """Asking for it saves the frame in the map."""
        if self.pointed_at is None:
            raise BadArgument("There is no frame to work on yet. Open one, or wait for the live picture.")
        map: Map = self.map.value
        return kept_name(map, self.pointed_at) or map.frames.add(self.pointed_at, self.hint)

    @property
    def frame(self) -> Written:
        return self.map.dot("frames")[self.frame_name]

    @property
    def view(self) -> MapView:
        return view_of(self.history.map, self.frame.value)

    def seen(self, frame_name: str | None = None) -> Written:
        """A saved frame, by default the gesture's, as the entry's finder sees it."""
        return as_seen_by(self.map.value, self.label, self.map.dot("frames")[frame_name or self.frame_name])

    @property
    def entry(self) -> Entry:
        return self.history.map.snapshot().entry(self.label)

    def finder(self, kind: type[T]) -> Written:
        """The entry's finder, which Python may have replaced since the view last looked."""
        if not isinstance(self.entry.value, kind):
            raise BadArgument(f"{self.label!r} is no longer a {kind.__name__}. Select it again.")
        return self.map[self.label]

    @property
    def marks(self) -> tuple[MatchMark, ...]:
        return self.history.marks.get(self.label, ())

    @marks.setter
    def marks(self, marks: tuple[MatchMark, ...]) -> None:
        self.history.marks = {**self.history.marks, self.label: marks}

    def name_new(self, kind: str) -> None:
        names = (f"{kind}_{number}" for number in count(1))
        self.label = next(name for name in names if name not in self.history.map)

    def call(self, method: str, *arguments: object, **keywords: object) -> Written:
        """Call a method of the map, as a line of its own."""
        called = self.map.dot(method)(*arguments, **keywords)
        self.lines.append(called.code)
        return called

    def assign(self, value: Written) -> None:
        """Put a finder under the label. One that was sought inside another entry still is."""
        area = self.entry.area if self.label in self.history.map else None
        if isinstance(area, str):
            self.call("set", self.label, value, region=area)
        else:
            self.lines.append(self.map.assign(self.label, value))
