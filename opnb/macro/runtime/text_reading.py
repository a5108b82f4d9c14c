"""Reading for text conditions: where to read, what was read already, and which lines are new."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import cv2

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.macro.model.conditions import TextCondition
from opnb.macro.model.label_resolver import phrase_finder
from opnb.macro.runtime.frame_cache import FrameCache, Observation, changed_pixels, same_in
from opnb.macro.runtime.new_lines import arrivals, with_stamps
from opnb.vision.finder import Matches

Area: TypeAlias = str | Box | None

_AREAS_REMEMBERED = 12
_AREAS_PER_PHRASE = 3
_FRAMES_CAUGHT_UP = 6
_LINES_AROUND = 8
_SCAN_SHARE = 0.1
"""The share of a wait spent reading the whole frame, for a phrase whose usual place is known."""
_FIRST_SCAN_SECONDS = 1.0


@dataclass
class _Log:
    """One area, followed from frame to frame."""

    read: Observation
    lines: list[Match] | None = None
    covered: list[Match] = field(default_factory=list)
    arrived: list[Match] = field(default_factory=list)


class NewLines:
    """The lines with one phrase that have come since a moment."""

    def __init__(self, since: Observation) -> None:
        self.since = since
        self.logs: dict[Area, _Log] = {}
        self.scanned = since
        self.scan_due = since.time + _FIRST_SCAN_SECONDS

    @property
    def lines(self) -> list[Match]:
        # Areas may overlap, so adding them up would count a line twice.
        return max((log.arrived for log in self.logs.values()), key=len, default=[])

    def consume_one(self) -> None:
        for log in self.logs.values():
            del log.arrived[:1]
            # An area that is found later must not bring the used line back.
            self.since = max(self.since, log.read, key=lambda observation: observation.time)


class TextReader:
    def __init__(self, frames: FrameCache) -> None:
        self._frames = frames
        self._known: OrderedDict[tuple[str, Area, str | None], tuple[Frame, Box, object, object]] = (
            OrderedDict()
        )
        self._seen_in: dict[str, list[Area]] = {}
        """Where each phrase that has no region was seen."""

    def release_frames(self) -> None:
        self._known.clear()

    def lines(self, area: Area, frame: Frame, characters: str | None = None) -> Matches:
        lines: Matches | None = self._read("lines", area, frame, characters)
        return Matches() if lines is None else lines

    def number(self, area: Area, frame: Frame, characters: str | None) -> float | None:
        number: float | None = self._read("number", area, frame, characters)
        return number

    def text(self, area: Area, frame: Frame, characters: str | None) -> str | None:
        text: str | None = self._read("read", area, frame, characters)
        return text

    def _read(
        self, what: Literal["lines", "number", "read"], area: Area, frame: Frame, characters: str | None
    ) -> Any:
        """An area that looks as it did is not read again."""
        labels = self._frames.labels
        if (box := labels.box(area, frame)) is None:
            return None
        known = self._known.pop((what, area, characters), None)
        if known and known[1] == box and known[2] is labels.version and same_in(box, known[0], frame):
            value = known[3]
        else:
            reader = labels.reader(area, frame, characters)
            value = self._frames.run_observing(lambda: getattr(reader, what)(frame))
        self._known[what, area, characters] = frame, box, labels.version, value
        if len(self._known) > _AREAS_REMEMBERED:
            self._known.popitem(last=False)
        return value

    def lines_with(self, wanted: TextCondition, frame: Frame) -> list[Match]:
        """The lines that hold the phrase. With no region, the whole frame is read only as a last resort."""
        for area in self._areas(wanted):
            if hits := _containing(wanted, self.lines(area, frame, wanted.characters)):
                return hits
        return [] if wanted.region is not None else self._scan(wanted, frame)

    def arrived(self, wanted: TextCondition, since: NewLines, *, thorough: bool) -> list[Match]:
        """The new lines that hold the phrase. Unless `thorough`, one in a new place may be found late."""
        now = self._frames.now
        self._follow_all(wanted, since, now)
        due = thorough or wanted.phrase not in self._seen_in or time.monotonic() >= since.scan_due
        if wanted.region is None and not since.lines and due and since.scanned.frame is not now.frame:
            began = time.monotonic()
            first = since.scanned is since.since and wanted.phrase not in self._seen_in
            # A message may have come and gone before anyone asked.
            for observation in self._between(since.scanned, now, None, 3 if first else 1):
                self._scan(wanted, observation.frame)
            since.scanned, since.scan_due = now, began + (time.monotonic() - began) / _SCAN_SHARE
            self._follow_all(wanted, since, now)
        return since.lines

    def _areas(self, wanted: TextCondition) -> list[Area]:
        if wanted.region is not None:
            return [wanted.region]
        return list(dict.fromkeys([*self._seen_in.get(wanted.phrase, ()), *self._frames.labels.text_areas()]))

    def _scan(self, wanted: TextCondition, frame: Frame) -> list[Match]:
        hits = _containing(wanted, self.lines(None, frame, wanted.characters))
        for line in hits:
            if not any(
                _containing(wanted, self._lines_at(area, line, frame)) for area in self._areas(wanted)
            ):
                self._remember(wanted, _column(line.box).clip(frame.box))
        return hits

    def _lines_at(self, area: Area, line: Match, frame: Frame) -> list[Match]:
        box = self._frames.labels.box(area, frame)
        if box is None or not box.contains(line.center):
            return []
        return [other for other in self.lines(area, frame) if other.box.contains(line.center)]

    def _remember(self, wanted: TextCondition, area: Area) -> None:
        others = [each for each in self._seen_in.get(wanted.phrase, ()) if each != area]
        self._seen_in[wanted.phrase] = [area, *others][:_AREAS_PER_PHRASE]

    def _follow_all(self, wanted: TextCondition, since: NewLines, now: Observation) -> None:
        for area in self._areas(wanted):
            log = since.logs.setdefault(area, _Log(since.since))
            for observation in self._between(log.read, now, area, _FRAMES_CAUGHT_UP):
                self._follow(wanted, area, log, observation)
            log.read = max(log.read, now, key=lambda observation: observation.time)
            if log.arrived and wanted.region is None:
                self._remember(wanted, area)

    def _follow(self, wanted: TextCondition, area: Area, log: _Log, observation: Observation) -> None:
        before = (
            with_stamps(self.lines(area, log.read.frame, wanted.characters))
            if log.lines is None
            else log.lines
        )
        after = with_stamps(self.lines(area, observation.frame, wanted.characters))
        new, shift = arrivals(before, after)
        if len(new) == len(after) > 1 and log.covered and not arrivals(log.covered, after)[0]:
            new = []  # A dialog hid the whole log, and has gone.
        if len(arrivals(after, before)[0]) == len(before) > 1:
            log.covered = before
        log.arrived += [
            line
            for line in _containing(wanted, new)
            if not _was_there(line.box, shift, log.read, observation)
        ]
        log.read, log.lines = observation, after

    def _between(self, start: Observation, end: Observation, area: Area, most: int) -> list[Observation]:
        """The frames up to `end` in which the area changed. Of many, the last and the biggest changes."""
        box = self._frames.labels.box(area, end.frame) or end.frame.box
        changes, last = [], start.frame
        passed = [each for each in self._frames.history if start.time < each.time < end.time]
        for observation in [*passed, end] if end.time > start.time else []:
            if not same_in(box, last, observation.frame):
                changes.append((observation, last))
                last = observation.frame
        if len(changes) > most:
            ranked = sorted(changes[:-1], key=lambda pair: -changed_pixels(box, pair[0].frame, pair[1]))
            changes = [*ranked[: most - 1], changes[-1]]
        return sorted((observation for observation, _ in changes), key=lambda observation: observation.time)


def _containing(wanted: TextCondition, lines: list[Match]) -> list[Match]:
    matchers = [phrase_finder(wanted.phrase, partial, wanted.exact) for partial in {False, wanted.partial}]

    def holds(*parts: Match) -> bool:
        return any(matcher.matches(" ".join(part.text or "" for part in parts)) for matcher in matchers)

    whole = [line for line in lines if holds(line)]
    if " " not in wanted.phrase:
        return whole
    others = [line for line in lines if line not in whole]
    wrapped = [line for line in others if (rest := _line_below(line, others)) and holds(line, rest)]
    return whole + wrapped


def _line_below(line: Match, lines: list[Match]) -> Match | None:
    """Where a phrase would go on, if it did not fit on `line`."""
    box = line.box
    aligned = (o for o in lines if min(abs(o.box.x - box.x), abs(o.center.x - line.center.x)) <= box.h)
    return next((other for other in aligned if box.h / 2 < other.center.y - line.center.y <= 2 * box.h), None)


def _column(line: Box) -> Box:
    """Where the rest of a line's log is likely to be."""
    return line.pad(_LINES_AROUND * line.h)


def _was_there(box: Box, shift: int, before: Observation, after: Observation) -> bool:
    """Whether a line's very pixels were in the earlier frame, where OCR missed them."""
    earlier = box.shift(0, -shift)
    if earlier.clip(before.frame.box) != earlier or box.clip(after.frame.box) != box:
        return False
    return cv2.norm(before.frame.pixels[earlier.slices], after.frame.pixels[box.slices], cv2.NORM_INF) == 0
