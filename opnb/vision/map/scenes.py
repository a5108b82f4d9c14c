"""A map's scenes, as far as this package knows them: data that is saved, merged and checked with the map.

What a scene means is decided in `opnb.macro`, which a map reaches through `core/scene_hooks.py`.
"""

import time
from dataclasses import dataclass, field
from typing import Any, Protocol

import cv2

from opnb.core.frame import Frame
from opnb.core.text import data_url

_THUMBNAIL_WIDTH = 320


class SceneRecord(Protocol):
    def to_data(self) -> Any: ...


@dataclass(frozen=True)
class SavedScene:
    """A scene as it was read from a file."""

    data: Any

    def to_data(self) -> Any:
        return self.data


@dataclass(frozen=True)
class SceneThumbnail:
    url: str = field(repr=False)
    private: bool
    """Whether it shows a screen that is never saved in a notebook."""
    made: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, frame: Frame, *, private: bool = False) -> "SceneThumbnail":
        factor = min(1, _THUMBNAIL_WIDTH / max(frame.size))
        width, height = (max(1, round(side * factor)) for side in frame.size)
        small = cv2.resize(frame.masked().pixels, (width, height), interpolation=cv2.INTER_AREA)
        return cls(data_url(Frame(small).to_jpeg(), "image/jpeg"), private)
