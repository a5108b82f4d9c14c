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
from opnb.vision.map.fit_report import FitReport, Status, report
from opnb.vision.map.landmarks import RECOGNISED, Offset, Reference, Scene, Witness
from opnb.vision.map.registration import Features
from opnb.vision.map.screen import Fit, Screen, Shift, Size
from opnb.vision.map.view import View
from opnb.vision.sprite import Sprite, find_scale

_REFERENCES = 4
_SCALED_SPRITES = 4
_FAIRLY = 0.5
_CLEARLY = 0.6
_BEYOND_DOUBT = 0.8
_LEAD = 0.1
_TIE = 0.01


def fit(content: Content, frame: Frame, earlier: Reference | None) -> tuple[Content, FitReport]:
    """`earlier` stands in for kept frames in a map that has none."""
    size = content.screen_of(frame).size or frame.size
    older = _without_unfitted(content, size)
    references = [(kept.frame, kept.screen) for kept in list(older.frames.values())[:_REFERENCES]]
    own_size = (content.screen or Screen()).size
    if not references and earlier and earlier[1].size == own_size and not earlier[0].same_pixels(frame):
        references = [earlier]
    scene = Scene(older, frame, references)
    trials: list[_Trial] = []
    for zoom in _zooms(scene, trials):
        if 1 / 16 <= zoom <= 16 and all(abs(zoom / trial.zoom - 1) > 0.002 for trial in trials):
            trials.append(_Trial(scene, zoom))
    best = max(trials, key=lambda trial: round(trial.evidence, 1))
    if not best.evidence:
        return content, report(View(content, frame), None, {})
    found, statuses = best.conclusion()
    fits = {**content.fits, size: found}
    if found == Fit() and size == own_size:
        del fits[size]
    content = replace(_with_unfitted(content, older, found), fits=fits)
    statuses |= dict.fromkeys(content.entries.keys() - older.entries.keys(), "found")
    return content, report(View(content, frame), found, statuses)


def _without_unfitted(content: Content, size: Size) -> Content:
    """What was made in a window of this size before its first fit says nothing about that fit."""
    if size in content.fits or size == (content.screen or Screen()).size:
        return content
    entries = {label: e for label, e in content.entries.items() if content.measured_on(e).size != size}
    frames = {name: kept for name, kept in content.frames.items() if kept.screen.size != size}
    return replace(content, entries=entries, frames=frames) if entries else content


def _with_unfitted(content: Content, older: Content, found: Fit) -> Content:
    """What `older` left out learns the zoom and offset that it was really made at, and so stays in place."""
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


def _zooms(scene: Scene, trials: "list[_Trial]") -> Iterator[float]:
    """The likeliest first. The rest are skipped once a trial has recognised enough."""

    def settled() -> bool:
        return any(trial.convincing for trial in trials)

    scale = scene.frame.scale
    features = Features(scene.frame) if scene.references else None
    for earlier, screen in scene.references:
        if features and not settled():
            for factor in Features(earlier).enlargements(features):
                yield _simplest(factor * screen.magnification / scale, 0.004)
    if not settled():
        yield scene.content.screen_of(scene.frame).zoom
    for entry in list(scene.sprites.values())[:_SCALED_SPRITES]:
        sprite = entry.searcher
        if not settled() and isinstance(sprite, Sprite) and (scaled := find_scale(sprite, scene.frame)):
            yield _simplest(scaled[0] * sprite.scale * scene.content.measured_on(entry).zoom / scale, 0.015)
    for label in scene.fixed:
        if not any(trial.recognised for trial in trials) and (zoom := scene.grid_zoom(label)):
            yield _simplest(zoom, 0.01)


def _simplest(zoom: float, tolerance: float) -> float:
    """Windows are usually zoomed by a simple ratio, and pixel art only matches at the exact one."""
    ratios = (float(Fraction(zoom).limit_denominator(limit)) for limit in (1, 2, 3, 4, 5, 10))
    return next((ratio for ratio in ratios if abs(ratio / zoom - 1) <= tolerance), round(zoom, 4))


class _Trial:
    """What the frame shows of the map, supposing one zoom."""

    def __init__(self, scene: Scene, zoom: float) -> None:
        self.scene, self.zoom = scene, zoom
        self.boxes = {label: self._box_witness(label) for label in scene.fixed}
        self.sprites = [w for entry in scene.sprites.values() if (w := scene.sprite_witness(entry, zoom))]
        self.recognised = [w for w in self.boxes.values() if w and w.best >= RECOGNISED]
        self.evidence = sum(witness.best for witness in self.recognised) + len(self.sprites)

    @property
    def convincing(self) -> bool:
        """Many sprites are off screen at any moment, so a third of them will do."""
        boxes, sprites = len(self.recognised), len(self.sprites)
        return self.evidence > 0 and 2 * boxes >= len(self.boxes) and 3 * sprites >= len(self.scene.sprites)

    def conclusion(self) -> tuple[Fit, dict[str, Status]]:
        offset = self._offset()
        confirmed = self._confirms(offset)
        statuses: dict[str, Status] = dict.fromkeys(self.boxes, "missing")
        moved = {}
        strayed = False
        for label, witness in self.boxes.items():
            if witness is None:
                continue
            agreement = witness.agreement(offset)
            alone = agreement < max(RECOGNISED, witness.best - 0.15) and self._went_alone(witness)
            place = witness.proposals[0] if alone else offset
            if self._kept_its_size(label, witness, place) or (alone and _ambiguous(witness)):
                strayed = True
            elif alone:
                statuses[label], moved[label] = "moved", _shift(place - offset)
            elif agreement >= RECOGNISED:
                statuses[label] = "found"
            else:
                strayed |= self._seen_far_off(label, witness, offset)
        if confirmed and not moved and not strayed:
            # The layout held together, so a box over changing scenery has kept its place in it.
            for label, status in statuses.items():
                if status == "missing" and self.scene.content.entries[label].role != "cells":
                    statuses[label] = "assumed"
        return Fit(self.zoom, _shift(offset), moved), statuses

    def _box_witness(self, label: str) -> Witness | None:
        outline = self.scene.outline_witness(label, self.zoom)
        if outline and outline.best >= _CLEARLY:
            return outline
        return self.scene.grid_witness(label, self.zoom) or outline

    def _offset(self) -> Offset:
        """Boxes outvote sprites, which may have wandered. Among equals, a usual layout wins."""
        seen = [offset for witness in (*self.recognised, *self.sprites) for offset in witness.proposals]
        current = np.array(self.scene.content.screen_of(self.scene.frame).offset)

        def votes(offset: Offset) -> float:
            boxes = (witness.agreement(offset) for witness in self.recognised)
            sprites = sum(witness.agreement(offset) for witness in self.sprites)
            total = (
                sum(score for score in boxes if score >= RECOGNISED) + sprites / max(len(self.sprites), 1) / 2
            )
            return round(total, 3)

        best = max([*self.scene.layouts(self.zoom), *seen], key=votes)
        if not self._confirms(best):
            return self.scene.layouts(self.zoom)[0]
        usual = [current, *self.scene.layouts(self.zoom)]
        if self.recognised:
            usual = [offset for offset in usual if np.abs(offset - best).max() <= 0.75]
        return next((offset for offset in usual if votes(offset) >= votes(best)), best)

    def _confirms(self, offset: Offset) -> bool:
        """One sprite among many copies agrees with many offsets, so it needs a second opinion."""
        if any(witness.agreement(offset) >= RECOGNISED for witness in self.recognised):
            return True
        agreeing = [witness for witness in self.sprites if witness.agreement(offset)]
        usual = any(np.abs(offset - layout).max() <= 2 for layout in self.scene.layouts(self.zoom))
        return len(agreeing) + usual >= 2 or any(len(witness.proposals) == 1 for witness in agreeing)

    def _kept_its_size(self, label: str, witness: Witness, place: Offset) -> bool:
        """A box that is seen best at its old size, and elsewhere, did not zoom. No shift can place it."""
        if witness.best >= _BEYOND_DOUBT:
            return False
        return self.scene.unzoomed_likeness(label, self.zoom, place) > max(_FAIRLY, witness.best)

    def _seen_far_off(self, label: str, witness: Witness, offset: Offset) -> bool:
        """Too doubtful to follow, yet too clear to assume that it stayed. Panned scenery is seen nearby."""
        distance = np.abs(witness.proposals[0] - offset) * self.scene.frame.scale
        return witness.best >= _CLEARLY and bool(
            (distance > self.scene.unshifted(label, self.zoom)[2:]).any()
        )

    def _went_alone(self, witness: Witness) -> bool:
        """A fair likeness is enough where the window's edges would have taken the box."""
        by_edges = any(
            np.abs(witness.proposals[0] - offset).max() <= 2 for offset in self.scene.layouts(self.zoom)
        )
        return witness.best >= (RECOGNISED if by_edges else _BEYOND_DOUBT)


def _ambiguous(witness: Witness) -> bool:
    """A likeness may be no more than a corner of the window, and then another corner does as well."""
    return witness.best - witness.runner_up() < (_LEAD if witness.best < _BEYOND_DOUBT else _TIE)


def _shift(offset: Offset) -> Shift:
    return round(float(offset[0]), 2) + 0.0, round(float(offset[1]), 2) + 0.0
