"""Finding a map again in a window that was moved, resized or zoomed.

Candidate zooms come from the kept frames' distinctive points, and failing that from sprites and grids.
The zoom at which most entries are recognised wins, with the offset that most of them agree on.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from opnb.core.frame import Frame
from opnb.vision.map.content import Content
from opnb.vision.map.fitting.landmarks import MIN_SCORE, Estimate, LandmarkSearch, Offset, Reference
from opnb.vision.map.fitting.registration import Keypoints
from opnb.vision.map.fitting.report import FitReport, Status, report
from opnb.vision.map.screen import Fit, ScreenGeometry, Shift, Size
from opnb.vision.map.view import MapView
from opnb.vision.sprite import Sprite, find_scale

_MAX_REFERENCES = 4
_MAX_SCALED_SPRITES = 4
_FAIR_SCORE = 0.5
_CLEAR_SCORE = 0.6
_CERTAIN_SCORE = 0.8
_MIN_LEAD = 0.1
_MIN_LEAD_IF_CERTAIN = 0.01
_SLIDES = range(4, 25, 4)
_SLIDING_SHARE = 0.95


def fit(content: Content, frame: Frame, earlier: Reference | None) -> tuple[Content, FitReport]:
    """`earlier` stands in for kept frames in a map that has none."""
    size = content.screen_of(frame).size or frame.size
    older = _without_unfitted(content, size)
    references = [(kept.frame, kept.screen) for kept in list(older.frames.values())[:_MAX_REFERENCES]]
    own_size = (content.screen or ScreenGeometry()).size
    if not references and earlier and earlier[1].size == own_size and not earlier[0].same_pixels(frame):
        references = [earlier]
    search = LandmarkSearch(older, frame, references)
    trials: list[_Trial] = []
    for zoom in _zooms(search, trials):
        if 1 / 16 <= zoom <= 16 and all(abs(zoom / trial.zoom - 1) > 0.002 for trial in trials):
            trials.append(_Trial(search, zoom))
    best = max(trials, key=lambda trial: round(trial.evidence, 1))
    if not best.evidence:
        return content, report(MapView(content, frame), None, {})
    found, statuses = best.conclusion()
    fits = {**content.fits, size: found}
    if found == Fit() and size == own_size:
        del fits[size]
    content = replace(_with_unfitted(content, older, found), fits=fits)
    statuses |= dict.fromkeys(content.entries.keys() - older.entries.keys(), "found")
    return content, report(MapView(content, frame), found, statuses)


def _without_unfitted(content: Content, size: Size) -> Content:
    """Without what was made at this window size before its first fit, which is no evidence for that fit."""
    if size in content.fits or size == (content.screen or ScreenGeometry()).size:
        return content
    entries = {label: e for label, e in content.entries.items() if content.measured_on(e).size != size}
    frames = {name: kept for name, kept in content.frames.items() if kept.screen.size != size}
    return replace(content, entries=entries, frames=frames) if entries else content


def _with_unfitted(content: Content, older: Content, found: Fit) -> Content:
    """Give what `older` left out the fitted zoom and offset, at which it was made, so that it stays put."""
    for label in content.entries.keys() - older.entries.keys():
        entry = content.entries[label]
        screen = replace(content.measured_on(entry), zoom=found.zoom, offset=found.offset)
        landmark = entry.landmark and _shift((np.array(entry.landmark) - found.offset) / found.zoom)
        content = content.with_entry(label, replace(entry, screen=screen, landmark=landmark))
    for name in content.frames.keys() - older.frames.keys():
        kept = content.frames[name]
        screen = replace(kept.screen, zoom=found.zoom, offset=found.offset)
        content = content.with_frame(name, kept.changed(screen=screen))
    return content


def _zooms(search: LandmarkSearch, trials: "list[_Trial]") -> Iterator[float]:
    """The likeliest first. The rest are skipped once a trial has recognised enough."""

    def settled() -> bool:
        return any(trial.convincing for trial in trials)

    scale = search.frame.scale
    features = Keypoints(search.frame) if search.references else None
    for earlier, screen in search.references:
        if features and not settled():
            for factor in Keypoints(earlier).enlargements(features):
                yield _simplest(factor * screen.magnification / scale, 0.004)
    if not settled():
        yield search.content.screen_of(search.frame).zoom
    for entry in list(search.sprites.values())[:_MAX_SCALED_SPRITES]:
        sprite = entry.finder
        if not settled() and isinstance(sprite, Sprite) and (scaled := find_scale(sprite, search.frame)):
            yield _simplest(scaled[0] * sprite.scale * search.content.measured_on(entry).zoom / scale, 0.015)
    for label in search.fixed:
        if not any(trial.recognised for trial in trials) and (zoom := search.grid_zoom(label)):
            yield _simplest(zoom, 0.01)


def _simplest(zoom: float, tolerance: float) -> float:
    """Windows are usually zoomed by a simple ratio, and pixel art only matches at the exact one."""
    ratios = (float(Fraction(zoom).limit_denominator(limit)) for limit in (1, 2, 3, 4, 5, 10))
    return next((ratio for ratio in ratios if abs(ratio / zoom - 1) <= tolerance), round(zoom, 4))


class _Trial:
    """What the frame shows of the map, supposing one zoom."""

    def __init__(self, search: LandmarkSearch, zoom: float) -> None:
        self.search, self.zoom = search, zoom
        self.boxes = {label: self._box_estimate(label) for label in search.fixed}
        self.sprites = [w for entry in search.sprites.values() if (w := search.sprite_estimate(entry, zoom))]
        self.recognised = [w for w in self.boxes.values() if w and w.best >= MIN_SCORE]
        self.evidence = sum(estimate.best for estimate in self.recognised) + len(self.sprites)

    @property
    def convincing(self) -> bool:
        """Many sprites are off screen at any moment, so a third of them will do."""
        boxes, sprites = len(self.recognised), len(self.sprites)
        return self.evidence > 0 and 2 * boxes >= len(self.boxes) and 3 * sprites >= len(self.search.sprites)

    def conclusion(self) -> tuple[Fit, dict[str, Status]]:
        offset = self._offset()
        confirmed = self._confirms(offset)
        statuses: dict[str, Status] = dict.fromkeys(self.boxes, "missing")
        moved = {}
        doubtful = False
        for label, estimate in self.boxes.items():
            if estimate is None:
                continue
            agreement = estimate.agreement(offset)
            separate = agreement < max(MIN_SCORE, estimate.best - 0.15) and self._moved_separately(estimate)
            place = estimate.proposals[0] if separate else offset
            if self._kept_its_size(label, estimate, place) or (separate and _ambiguous(estimate)):
                doubtful = True
            elif separate:
                statuses[label], moved[label] = "moved", _shift(place - offset)
            elif agreement >= MIN_SCORE:
                statuses[label] = "found"
            else:
                doubtful |= self._seen_far_off(label, estimate, offset)
        if confirmed and not moved and not doubtful:
            # The layout held together, so a box over changing scenery has kept its place in it.
            for label, status in statuses.items():
                if status == "missing" and self.search.content.entries[label].role != "cells":
                    statuses[label] = "assumed"
        return Fit(self.zoom, _shift(offset), moved), statuses

    def _box_estimate(self, label: str) -> Estimate | None:
        outline = self.search.outline_estimate(label, self.zoom)
        if outline and _slides(outline):
            outline = None
        if outline and outline.best >= _CLEAR_SCORE:
            return outline
        return self.search.grid_estimate(label, self.zoom) or outline

    def _offset(self) -> Offset:
        """The offset that most entries agree on. Boxes outvote sprites, and a usual layout wins a tie."""
        seen = [offset for estimate in (*self.recognised, *self.sprites) for offset in estimate.proposals]
        current = np.array(self.search.content.screen_of(self.search.frame).offset)

        def votes(offset: Offset) -> float:
            boxes = (estimate.agreement(offset) for estimate in self.recognised)
            sprites = sum(estimate.agreement(offset) for estimate in self.sprites)
            total = (
                sum(score for score in boxes if score >= MIN_SCORE) + sprites / max(len(self.sprites), 1) / 2
            )
            return round(total, 3)

        best = max([*self.search.layouts(self.zoom), *seen], key=votes)
        if not self._confirms(best):
            return self.search.layouts(self.zoom)[0]
        usual = [current, *self.search.layouts(self.zoom)]
        if self.recognised:
            usual = [offset for offset in usual if np.abs(offset - best).max() <= 0.75]
        return next((offset for offset in usual if votes(offset) >= votes(best)), best)

    def _confirms(self, offset: Offset) -> bool:
        """Whether something confirms an offset. A sprite with many copies fits many, so it is not enough."""
        if any(estimate.agreement(offset) >= MIN_SCORE for estimate in self.recognised):
            return True
        agreeing = [estimate for estimate in self.sprites if estimate.agreement(offset)]
        usual = any(np.abs(offset - layout).max() <= 2 for layout in self.search.layouts(self.zoom))
        return len(agreeing) + usual >= 2 or any(len(estimate.proposals) == 1 for estimate in agreeing)

    def _kept_its_size(self, label: str, estimate: Estimate, place: Offset) -> bool:
        """A box that is seen best at its old size, and elsewhere, did not zoom. No shift can place it."""
        if estimate.best >= _CERTAIN_SCORE:
            return False
        return self.search.unzoomed_score(label, self.zoom, place) > max(_FAIR_SCORE, estimate.best)

    def _seen_far_off(self, label: str, estimate: Estimate, offset: Offset) -> bool:
        """Whether a box scores too well, far from its place, to assume that it stayed. Panning does not."""
        distance = np.abs(estimate.proposals[0] - offset) * self.search.frame.scale
        return estimate.best >= _CLEAR_SCORE and bool(
            (distance > self.search.unshifted(label, self.zoom)[2:]).any()
        )

    def _moved_separately(self, estimate: Estimate) -> bool:
        """Whether to believe a box's own offset. A fair score will do if it kept to a window's edge."""
        by_edges = any(
            np.abs(estimate.proposals[0] - offset).max() <= 2 for offset in self.search.layouts(self.zoom)
        )
        return estimate.best >= (MIN_SCORE if by_edges else _CERTAIN_SCORE)


def _slides(estimate: Estimate) -> bool:
    """Whether it scores as well all along a line, which then says nothing of where on it the box is."""
    ways = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    scores = [[estimate.agreement(estimate.proposals[0] + way * step) for step in _SLIDES] for way in ways]
    return max(map(min, scores)) > estimate.best * _SLIDING_SHARE


def _ambiguous(estimate: Estimate) -> bool:
    """Whether another place scores as well, as when all that matched is a corner of the window."""
    return estimate.best - estimate.runner_up() < (
        _MIN_LEAD if estimate.best < _CERTAIN_SCORE else _MIN_LEAD_IF_CERTAIN
    )


def _shift(offset: Offset) -> Shift:
    return round(float(offset[0]), 2) + 0.0, round(float(offset[1]), 2) + 0.0
