"""What happened on the screen between one gesture and the next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from opnb.core.errors import NotInstalled
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.macro.recorder.looks import changed_areas, same_shape
from opnb.macro.runtime.new_lines import arrivals
from opnb.vision.map import Map
from opnb.vision.text.text import Text

_LARGEST_INCIDENTAL = 0.2
_SURE_LINE = 0.6
_PHRASE_WORDS = 6
_SHORTEST_PHRASE = 6


@dataclass
class Effect:
    pause: float = 0
    """How long the person waited."""
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Before and after, for each label whose number of matches changed."""
    phrase: str | None = None
    """From the last line that was added to a log."""
    area: Box | None = None
    """The largest part of the screen that changed."""


def effect_between(map: Map, before: Frame, after: Frame, pause: float, ignored: Sequence[Box]) -> Effect:
    """`ignored` are the places where only the pointer, the focus or an animation made a change."""
    if before.size != after.size:
        return Effect(pause)
    areas = [
        area
        for area in changed_areas(before, after)
        if not (area.area < _LARGEST_INCIDENTAL * after.box.area and any(area.clip(box) for box in ignored))
    ]
    if not areas:
        return Effect(pause)
    labels = [label for label in countable(map) if anchor_of(map, label) is None]
    had, has = map.find_all(before, labels), map.find_all(after, labels)
    counts = {name: (len(had[name]), len(has[name])) for name in labels if len(had[name]) != len(has[name])}
    redrawn = next((area for area in areas if not same_shape(before, after, area)), None)
    return Effect(pause, counts, _logged_phrase(before, after, areas), redrawn)


def anchor_of(map: Map, label: str) -> str | None:
    return map.snapshot().entries[label].depends_on


def countable(map: Map) -> list[str]:
    """The labels that stand for objects, and not for places."""
    return [label for label, entry in map.snapshot().entries.items() if entry.role == "objects"]


def lines_of(frame: Frame, box: Box | None = None) -> list[Match]:
    """The recorder does without text where there is no OCR."""
    try:
        return Text().lines(frame, box)
    except NotInstalled:
        return []


def _logged_phrase(before: Frame, after: Frame, changed: list[Box]) -> str | None:
    lines, old = _rows(after), _rows(before)
    # A line by itself may be a tooltip, which came only because the pointer moved.
    for log in sorted(_logs(lines), key=len, reverse=True):
        span = log[0].box.union(log[-1].box).pad(log[0].box.h)
        earlier = [line for line in old if line.box.clip(span)]
        new, _ = arrivals(earlier, log)
        new = [line for line in new if any(line.box.clip(area) for area in changed)]
        if earlier and new and (phrase := _phrase(new[-1].text or "")):
            return phrase
    return None


def _rows(frame: Frame) -> list[Match]:
    """The lines, with a time stamp or a speaker's name joined to what follows it."""
    rows: list[Match] = []
    for line in sorted(lines_of(frame), key=lambda line: line.box.x):
        if line.score < _SURE_LINE:
            continue
        just_before = (line.box.x - 2 * line.box.h, line.center.y)
        if start := next((row for row in rows if row.box.contains(just_before)), None):
            rows.remove(start)
            box = start.box.union(line.box)
            line = line._replace(box=box, center=box.center, text=f"{start.text} {line.text}")
        rows.append(line)
    return rows


def _logs(lines: list[Match]) -> list[list[Match]]:
    """Stacks of two or more lines with one left edge."""
    stacks: list[list[Match]] = []
    for line in sorted(lines, key=lambda line: line.box.y):
        box = line.box
        above = (
            s for s in stacks if abs(s[-1].box.x - box.x) <= box.h and 0 < box.y - s[-1].box.y <= 2.2 * box.h
        )
        if stack := next(above, None):
            stack.append(line)
        else:
            stacks.append([line])
    return [stack for stack in stacks if len(stack) > 1]


def _phrase(line: str) -> str | None:
    """The longest run of plain words, since times and amounts will differ at playback."""
    runs = re.findall(r"\b[^\W\d_]+(?:[ ,']+[^\W\d_]+)*\b", line)
    phrase = " ".join(max(runs, key=len, default="").split()[:_PHRASE_WORDS]).rstrip(",")
    return phrase if len(phrase) >= _SHORTEST_PHRASE else None
