"""Deciding conditions on a frame that is not a live screen's: nothing is captured, and no pointer moves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from opnb.core.frame import Frame, checked_frame
from opnb.macro.model.conditions import Condition
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.runtime.evaluator import Evaluator, ScreenBaseline
from opnb.macro.runtime.frame_cache import FrameCache
from opnb.macro.runtime.hover import Hover
from opnb.macro.runtime.pointer_history import PointerHistory
from opnb.macro.runtime.text_reading import TextReader
from opnb.surfaces.replay import Replay
from opnb.vision.map import Map


@contextmanager
def conditions_on(map: Map, frame: Frame) -> Iterator[Callable[[Condition], bool]]:
    """Gives a test of conditions, which share what has been found and read."""
    with Replay([checked_frame(frame)]) as surface:
        frames = FrameCache(surface, LabelResolver(lambda: map))
        baseline = ScreenBaseline(frames.accept(frame))
        hover, reader = Hover(frames, PointerHistory()), TextReader(frames)
        yield lambda condition: Evaluator(condition, frames, hover, reader, baseline).holds()


def scenes_on_top(map: Map, frame: Frame, *, private: bool) -> list[str]:
    """The popups that claim a frame, or else the other scenes. One alone gets it as its thumbnail."""
    labels = LabelResolver(lambda: map)
    with conditions_on(map, frame) as holds:
        if len(claims := labels.scenes.on_top(holds)) == 1:
            labels.saw_scene(claims[0], frame, private=private)
    return claims
