"""What takes seconds to say of a detector: which frames it is least sure of, and how it does on new ones."""

from collections.abc import Iterator
from typing import Any

from opnb.core.frame import Frame
from opnb.core.text import data_url
from opnb.vision.detector import Detector
from opnb.vision.detector.left_out import LeftOut
from opnb.vision.detector.tiles import resized
from opnb.vision.map import Map
from opnb.widgets.capture import view_of
from opnb.widgets.studio.frame_picker import FramePicker, PickedFrame

_RECENT, _SAVED, _OFFERED = 16, 16, 3
_THUMBNAIL_WIDTH = 192


def least_sure(map: Map, label: str, picker: FramePicker) -> list[dict[str, Any]]:
    """Of the recent and saved frames that are not fully taught, those with the most close calls."""
    entry, doubted = map.snapshot().entries.get(label), list[tuple[float, PickedFrame | str, Frame]]()
    if entry is None or not isinstance(detector := entry.value, Detector):
        return []
    for source, frame in _frames(map, picker):
        taught = detector.example_of(frame)
        if (taught and taught.complete) or any(frame.same_pixels(other) for *_, other in doubted):
            continue
        if doubt := detector.doubt(view_of(map, frame).frame_for(entry)):
            doubted = sorted([*doubted, (doubt, source, frame)], key=lambda each: -each[0])[:_OFFERED]
    picker.offered = [source for _, source, _ in doubted if isinstance(source, PickedFrame)]
    return [
        {
            "show": {"source": f"saved:{source}"} if isinstance(source, str) else {"id": source.id},
            "thumb": data_url(Frame(resized(frame.pixels, _THUMBNAIL_WIDTH / frame.size[0])).to_png()),
        }
        for _, source, frame in doubted
    ]


def left_out(map: Map, label: str) -> LeftOut | None:
    """None if the entry changes meanwhile: the processor is then better spent on the new one."""
    detector, total = map.get(label), LeftOut()
    for total in detector.leaving_out() if isinstance(detector, Detector) else ():  # noqa: B007
        if map.get(label) is not detector:
            return None
    return total


def _frames(map: Map, picker: FramePicker) -> Iterator[tuple[PickedFrame | str, Frame]]:
    for name in list(map.frames)[-_SAVED:]:
        yield name, map.frames[name]
    recent = picker.recent
    for picked in recent[:: -max(1, -(-len(recent) // _RECENT))]:
        yield picked, picked.decoded()
