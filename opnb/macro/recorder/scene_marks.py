"""Choosing what recognises a scene: a caption that only it has, or else a piece of its picture."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.core.text import numbered
from opnb.macro.model.conditions import Condition, TextCondition, text, visible
from opnb.macro.recorder.layout import contrast
from opnb.macro.recorder.views import (
    CELL,
    SURE_WORDING,
    SeenScreen,
    blobs,
    cells_in,
    changed_cells,
    letter_size,
)
from opnb.macro.scenes.still import conditions_on
from opnb.vision.map import Map
from opnb.vision.sprite import Sprite

_CAPTIONS_TRIED, _PIECES_TRIED = 6, 6
_PIECE = 4, 3
"""In cells, at scale 1."""
_LONGEST_NAME = 24


def mark_of(
    map: Map, own: Sequence[SeenScreen], others: Sequence[SeenScreen], stem: str, *, whole_frame: bool
) -> Condition | None:
    """A condition that holds on all of `own` and none of `others`. A sprite for it goes into the map.

    With `whole_frame`, a caption is sought anywhere if that is enough, which survives another layout.
    """

    def tells(condition: Condition) -> bool:
        return all(_holds(map, condition, each.frame) for each in own) and not any(
            _holds(map, condition, each.frame) for each in others
        )

    first = own[0]
    for line in islice(_own_lines(first, others), _CAPTIONS_TRIED):
        phrase, region = _phrase(line), first.frame.clip(line.box.pad(line.box.h))
        for where in (None, region) if whole_frame else (region,):
            if tells(condition := text(phrase, where, exact=phrase == line.text)):
                return condition
    for box in islice(_own_pieces(own, others), _PIECES_TRIED):
        if label := _cut_if(map, first.frame, box, f"{stem}-mark", lambda label: tells(visible(label))):
            return visible(label)
    return None


def selection_of(map: Map, chosen: SeenScreen, scene: Sequence[SeenScreen], stem: str) -> Condition | None:
    """What shows that a menu's cursor is where it is in `chosen`, and not where it was on other frames."""
    frame = chosen.frame
    scene = [each for each in scene if each.frame.size == frame.size]
    changes = [(each, changed_cells(each.frame, frame) & ~chosen.moving) for each in scene]
    if not (changes := [(each, cells) for each, cells in changes if cells.any()]):
        return None
    # The cursor's place differs from nearly every frame, and its earlier places from one each.
    votes = np.sum([cells for _, cells in changes], axis=0)
    box = blobs(votes > 0.6 * votes.max(), frame)[0]
    # An entry's icon may be animated, so only the widest stretch at rest is cut.
    for still in blobs(np.asarray(~cells_in(chosen.moving, box).any(axis=0))[None], frame)[:1]:
        box = frame.clip(box._replace(x=box.x + still.x, w=still.w))
    elsewhere = [each for each, cells in changes if cells_in(cells, box).mean() > 0.5]

    def tells(label: str) -> bool:
        return bool(elsewhere) and not any(map.find(label, each.frame) for each in elsewhere)

    return visible(label) if (label := _cut_if(map, frame, box, f"{stem}-selected", tells)) else None


def name_for(mark: Condition | None) -> str:
    """From its caption. It is empty if it has none."""
    words = re.findall(r"[^\W_]+", mark.phrase.lower()) if isinstance(mark, TextCondition) else []
    return "-".join(words[:3])[:_LONGEST_NAME].strip("-")


def _holds(map: Map, condition: Condition, frame: Frame) -> bool:
    with conditions_on(map, frame) as holds:
        return holds(condition)


def _phrase(line: Match) -> str:
    """The longest part with no number in it."""
    return max(re.split(r"\S*\d\S*", line.text or ""), key=len).strip()


def _own_lines(seen: SeenScreen, others: Sequence[SeenScreen]) -> Iterator[Match]:
    """Headings first. A secret never goes into a map."""

    def is_elsewhere(line: Match) -> bool:
        lines = (each for other in others for each in other.captions)
        return any(each.text == line.text and line.box.contains(each.center) for each in lines)

    def prominence(line: Match) -> float:
        return (
            letter_size(line) * min(len(_phrase(line)), 8) ** 0.5 * (2 - line.center.y / seen.frame.size[1])
        )

    for line in sorted(seen.captions, key=prominence, reverse=True):
        sure = line.score >= SURE_WORDING and len(_phrase(line)) > 3
        if sure and redact(line.text or "") == line.text and not is_elsewhere(line):
            yield line


def _own_pieces(own: Sequence[SeenScreen], others: Sequence[SeenScreen]) -> Iterator[Box]:
    """Pieces that never change within the scene and differ on every other, the most detailed first."""
    frame = own[0].frame
    own, others = ([each for each in some if each.frame.size == frame.size] for some in (own, others))
    width, height = (round(side * frame.scale) for side in _PIECE)

    def share(cells: np.ndarray) -> np.ndarray:
        corner = {"anchor": (0, 0), "borderType": cv2.BORDER_CONSTANT}
        return cv2.blur(cells.astype(np.float32), (width, height), **corner)

    steady = ~np.any([each.moving | changed_cells(each.frame, frame) for each in own], axis=0)
    edges = (contrast(frame.pixels) > 40).astype(np.float32)
    scores = share(cv2.resize(edges, steady.shape[::-1], interpolation=cv2.INTER_AREA)) * (
        share(steady) > 0.999
    )
    scores *= (
        np.min([np.ones_like(scores), *(share(changed_cells(o.frame, frame)) for o in others)], axis=0) ** 2
    )
    while scores.max() > 0:
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        yield frame.clip((column * CELL, row * CELL, width * CELL, height * CELL))
        scores[max(0, row - height) : row + height, max(0, column - width) : column + width] = 0


def _cut_if(map: Map, frame: Frame, box: Box, stem: str, is_good: Callable[[str], bool]) -> str | None:
    label = next(name for name in numbered(stem) if name not in map)
    sprite = Sprite.cut(frame.masked(), box, background="keep")
    map.set(label, sprite, frame=frame, region=frame.clip(box.pad(CELL // 2)))
    if is_good(label):
        return label
    del map[label]
    return None
