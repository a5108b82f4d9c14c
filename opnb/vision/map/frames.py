"""The frames that a map keeps."""

from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from itertools import count

from opnb.core.errors import UnknownLabel, suggest
from opnb.core.frame import Frame
from opnb.core.text import composed
from opnb.vision.map.content import KeptFrame, checked_label
from opnb.vision.map.state import MapState


class KeptFrames(MutableMapping[str, Frame]):
    """Name → Frame, like a dict. Each change is saved at once."""

    def __init__(self, state: MapState) -> None:
        self._state = state

    def add(self, frame: Frame, name: str = "frame") -> str:
        """Keep a frame under `name`, numbered if that is taken. One that is already kept keeps its name."""
        with self._state.lock:
            self._state.observe(frame)
            if known := self._state.name_of(frame):
                return known
            self._state.sync()
            names = (checked_label(name if number == 1 else f"{name}-{number}") for number in count(1))
            free = next(name for name in names if name not in self)
            self[free] = frame
            return free

    def __getitem__(self, name: str) -> Frame:
        return self.kept(name).frame

    def kept(self, name: str) -> KeptFrame:
        """The frame with its screen and expected matches."""
        if name not in self:
            raise UnknownLabel(f"The map has no frame {name!r}. {suggest(name, self)}")
        return self._state.content.frames[composed(name)]

    def __setitem__(self, name: str, frame: Frame) -> None:
        name = checked_label(name)
        with self._state.lock:
            screen = self._state.observe(frame)
            if (
                name not in self
                or not self[name].same_pixels(frame.masked())
                or self[name].scale != frame.scale
            ):
                self._state.commit(self._state.content.with_frame(name, KeptFrame.of(frame, screen)))

    def __delitem__(self, name: str) -> None:
        with self._state.lock:
            gone, content = self.kept(name), self._state.content
            self._state.commit(
                replace(content, frames={n: k for n, k in content.frames.items() if k is not gone})
            )

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and composed(name) in self._state.content.frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.content.frames)

    def __len__(self) -> int:
        return len(self._state.content.frames)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"<Frames {', '.join(self) or 'none'}>"
