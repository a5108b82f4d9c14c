"""Deciding whether a condition holds on the current frame, and saying what was seen when it does not."""

import operator
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.macro.model.conditions import (
    AllOf,
    AnyOf,
    Changed,
    Compare,
    Condition,
    FunctionCondition,
    Gone,
    InScene,
    Label,
    Not,
    Stable,
    TextCondition,
    Visible,
    is_relative,
)
from opnb.macro.runtime.failure import Failure, Kind
from opnb.macro.runtime.frame_cache import FrameCache, Observation, changed_pixels
from opnb.macro.runtime.hover import Hover
from opnb.macro.runtime.text_reading import NewLines, TextReader

_FEW_PIXELS = 4
_LINES_QUOTED = 3
NEAR_MISS_SECONDS = 1.0
"""A search for near misses tries every size, so a failure with many labels starts no more after this long."""
_COMPARISONS = {
    ">=": operator.ge,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    "<": operator.lt,
}


@dataclass
class ScreenBaseline:
    """The moment that `changed`, `gained` and new text are measured from."""

    observation: Observation
    arrivals: dict[Condition, NewLines] = field(default_factory=dict)
    consumed_at: dict[Condition, Frame] = field(default_factory=dict)
    """For a condition that a wait has already seen come true, the frame on which it did."""
    counts: dict[Condition, tuple[object, int]] = field(default_factory=dict)


class Evaluator:
    """Tests one condition on frame after frame. `focus` is what `changed()` looks at by default."""

    def __init__(
        self,
        condition: Condition,
        frames: FrameCache,
        hover: Hover,
        reader: TextReader,
        baseline: ScreenBaseline,
        focus: Box | None = None,
    ) -> None:
        self.condition = condition
        self.choices: Sequence[Condition] = (condition,)
        """The condition holds if any of these does, and they are tried in order."""
        self.chosen: int | None = None
        self.baseline = baseline
        self.seen: list[Match] = []
        """The matches behind the last decision."""
        self._frames = frames
        self._hover = hover
        self._reader = reader
        self._focus = focus
        self._thorough = True
        self._still_since: dict[Condition, Observation] = {}

    def holds(self, *, thorough: bool = True) -> bool:
        self.seen, self._thorough = [], thorough
        self._time_stillness()
        self.chosen = next((n for n, choice in enumerate(self.choices) if self._holds(choice)), None)
        return self.chosen is not None

    def holds_uncovered(self, *, last_chance: bool) -> bool:
        """Whether it holds once the pointer has left a control whose tooltip may cover a label."""
        wanted = [(leaf.label, leaf.region) for leaf in _needed(self.condition)]
        missing = [search for search in wanted if not self._hover.find(*search)]
        return bool(missing) and self._hover.uncover(missing, self.holds, last_chance, after_move=False)

    def scenes(self) -> list[str]:
        """The scenes that claim the frame: the popups, or else the others. One alone is the answer."""
        frames = self._frames
        if len(claims := frames.labels.scenes.on_top(self._holds)) == 1:
            frames.labels.saw_scene(claims[0], frames.now.frame, private=frames.surface.private)
        return claims

    def consume(self) -> None:
        """Mark the line or change that made it true as seen. A second wait then needs another."""
        chosen = self.choices[self.chosen or 0]
        for leaf in chosen.leaves:
            if isinstance(leaf, TextCondition) and leaf in self.baseline.arrivals:
                self.baseline.arrivals[leaf].consume_one()
            elif is_relative(leaf) and (leaf is chosen or self._holds(leaf)):
                self.baseline.consumed_at[leaf] = self._frames.now.frame
                self.baseline.counts.pop(leaf, None)

    def restart_clock(self) -> None:
        self._still_since.clear()
        self._time_stillness()

    def _holds(self, condition: Condition) -> bool:
        match condition:
            case Changed():
                return self._differs(condition, self._before(condition))
            case Visible() | Gone():
                matches = self._hover.find(condition.label, condition.region)
                self.seen += matches
                return bool(matches) is isinstance(condition, Visible)
            case Compare():
                value = self.measure(condition)
                return value is not None and bool(_COMPARISONS[condition.op](value, condition.value))
            case TextCondition():
                lines = self._lines_with(condition)
                self.seen += lines
                return bool(lines)
            case Stable():
                return self._still_for(condition) >= condition.seconds
            case InScene():
                own = self._frames.labels.scenes.require(condition.scene).when
                return own is not None and self._holds(own) and self.scenes() == [condition.scene]
            case FunctionCondition():
                return bool(condition.test(self._frames.now.frame))
            case Not():
                return not self._holds(condition.condition)
        assert isinstance(condition, AllOf | AnyOf)
        cheap_first = sorted(condition.conditions, key=lambda part: part.reads)
        return (all if isinstance(condition, AllOf) else any)(map(self._holds, cheap_first))

    def _before(self, leaf: Condition) -> Frame:
        consumed_at = self.baseline.consumed_at
        return (consumed_at and consumed_at.get(leaf)) or self.baseline.observation.frame

    def _box(self, leaf: Changed | Stable, before: Frame) -> Box | None:
        frame = self._frames.now.frame
        if leaf.region is None and isinstance(leaf, Changed) and self._focus:
            return self._focus.clip(frame.box) or frame.box
        # Where it was comes first: a thing that has vanished has no place now.
        box = self._frames.labels.box(leaf.region, before) or self._frames.labels.box(leaf.region, frame)
        return box and box.clip(frame.box)

    def _differs(self, leaf: Changed | Stable, before: Frame) -> bool:
        if before is self._frames.now.frame or (box := self._box(leaf, before)) is None:
            return False
        least = min(_FEW_PIXELS, box.area) if leaf.fraction is None else max(1, leaf.fraction * box.area)
        if isinstance(leaf, Changed) and leaf.fraction != 0:
            return self._hover.changed_pixels(box, before, least) >= least
        return changed_pixels(box, before, self._frames.now.frame) >= least

    def _time_stillness(self) -> None:
        for leaf in self.condition.leaves:
            if isinstance(leaf, Stable):
                since = self._still_since.get(leaf)
                if since is None or self._differs(leaf, since.frame):
                    self._still_since[leaf] = Observation(time.monotonic(), self._frames.now.frame)

    def _still_for(self, leaf: Stable) -> float:
        """Time that went by with nobody looking, as during a slow read, does not count."""
        return max(0, self._frames.looked_at - self._still_since[leaf].time)

    def measure(self, leaf: Compare) -> float | None:
        if leaf.label is None:
            return self._reader.number(leaf.region, self._frames.now.frame, leaf.characters)
        matches = self._hover.find(leaf.label, leaf.region)
        self.seen += matches
        if leaf.measure == "count":
            return len(matches)
        labels, before = self._frames.labels, self._before(leaf)
        version, had = self.baseline.counts.get(leaf, (None, 0))
        if version is not labels.version:
            had = len(
                matches if before is self._frames.now.frame else labels.find(leaf.label, before, leaf.region)
            )
            self.baseline.counts[leaf] = labels.version, had
        return len(matches) - had

    def _lines_with(self, leaf: TextCondition) -> list[Match]:
        if not leaf.new:
            return self._reader.lines_with(leaf, self._frames.now.frame)
        if leaf not in self.baseline.arrivals:
            self.baseline.arrivals[leaf] = NewLines(self.baseline.observation)
        return self._reader.arrived(leaf, self.baseline.arrivals[leaf], thorough=self._thorough)

    def failure(self, kind: Kind, when: str, advice: str) -> Failure:
        """What each part of the condition sees now."""
        frame, labels = self._frames.now.frame, self._frames.labels
        leaves = list(dict.fromkeys(self.condition.leaves))
        self.seen, misses = [], list[Match]()
        deadline = time.monotonic() + NEAR_MISS_SECONDS
        saw = [self._describe(leaf, misses, time.monotonic() < deadline) for leaf in leaves]
        places = {getattr(leaf, "region", None) for leaf in leaves} - {None}
        regions = {str(place): box for place in places if (box := labels.box(place, frame))}
        return Failure(
            kind,
            f"{self.condition!r} {when}",
            "\n".join(filter(None, saw)) or "it did not hold",
            advice,
            matches=tuple(self.seen),
            near_misses=tuple(misses),
            regions=regions,
        )

    def _describe(self, leaf: Condition, misses: list[Match], has_time: bool) -> str:
        frame = self._frames.now.frame
        match leaf:
            case Compare(label=None):
                value = self.measure(leaf)
                return (
                    f"the number {value}" if value is not None else f"no number in {self._quote(leaf.region)}"
                )
            case Visible() | Gone() | Compare() if (label := leaf.label) is not None:
                matches = self._hover.find(label, leaf.region)
                if not (matches or has_time) and isinstance(label, str):
                    return f"no {label!r}; see bot.map.near_misses({label!r}, bot.last_run.frame)"
                worth_it = has_time and not isinstance(leaf, Gone)
                near = self._frames.labels.near_misses(label, frame, leaf.region) if worth_it else []
                gain = (
                    f" ({self.measure(leaf):+} since before)"
                    if isinstance(leaf, Compare) and is_relative(leaf)
                    else ""
                )
                self.seen += [match for match in matches if match not in self.seen]
                misses += near
                return describe_matches(label, matches, near, gain)
            case TextCondition():
                if lines := self._reader.lines_with(leaf, frame):
                    self.seen += lines
                    old = leaf.new and not self._lines_with(leaf)
                    return f"{lines[-1].text!r}{', which is not new' * old}"
                read = self._reader.lines(leaf.region, frame, leaf.characters)
                scored = (
                    m._replace(score=fuzz.token_set_ratio(leaf.phrase, m.text or "") / 100) for m in read
                )
                nearest = sorted(scored, key=lambda line: -line.score)[:_LINES_QUOTED]
                misses += nearest[:1]
                return f"the text {' / '.join(repr(line.text) for line in nearest)}" if nearest else "no text"
            case Changed():
                box = self._box(leaf, self._before(leaf))
                pixels = changed_pixels(box, self._before(leaf), frame) if box else 0
                if box and pixels > self._hover.changed_pixels(box, self._before(leaf), 1):
                    return f"only a hover, pressed or focus look in {box}, which changed(fraction=0) counts"
                return f"{pixels:,} pixels changed in {box}" if box else f"{leaf.region!r} is not in view"
            case InScene():
                return " and ".join(f"the scene {name!r}" for name in self.scenes()) or "no known scene"
            case Stable():
                return f"it was still for {self._still_for(leaf):.2f} s"
        return ""

    def _quote(self, region: str | Box | None) -> str:
        return repr(" ".join(line.text or "" for line in self._reader.lines(region, self._frames.now.frame)))


def _needed(condition: Condition) -> list[Visible]:
    """The labels whose appearing would help to make it true."""
    if isinstance(condition, AllOf | AnyOf):
        return [leaf for part in condition.conditions for leaf in _needed(part)]
    return [condition] if isinstance(condition, Visible) else []


def describe_matches(label: Label, matches: list[Match], near: list[Match], note: str = "") -> str:
    said = f"{len(matches) or 'no'} {label!r}{note}"
    if not near:
        return said
    why = f" ({near[0].text})" if near[0].text else ""
    return f"{said}, and a near miss at {near[0].center} that scored {near[0].score:.2f}{why}"
