"""Finding a map again in a window that was moved, resized or zoomed.

Candidate zooms come from the kept frames' distinctive points, and failing that from sprites and grids.
The zoom at which most entries are recognised wins, with the offset that most of them agree on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.grid import Grid
from opnb.vision.map.content import Content
from opnb.vision.map.registration import Features
from opnb.vision.map.screen import Fit, Shift
from opnb.vision.map.tables import report_html
from opnb.vision.map.view import View
from opnb.vision.map.witnesses import RECOGNISED, Offset, Reference, Scene, Witness
from opnb.vision.overlay import draw_matches
from opnb.vision.region import NotPlaced, Region
from opnb.vision.sprite import Sprite, find_scale
from opnb.vision.text import Text

if TYPE_CHECKING:
    import pandas as pd

_REFERENCES = 4
_SCALED_SPRITES = 4
_CLEARLY = 0.6
_BEYOND_DOUBT = 0.8

Status = Literal["found", "moved", "assumed", "missing"]


class Placed(NamedTuple):
    """ "moved" went another way than the rest; "assumed" followed them, with nothing to confirm it."""

    label: str
    status: Status
    box: Box | None
    note: str = ""


@dataclass(frozen=True, repr=False)
class FitReport:
    """`zoom` is None if nothing was recognised, and then the map is unchanged.

    It is true if every entry with a box was placed. A sprite may be `missing` just by being off screen.
    """

    ok: bool
    zoom: float | None
    offset: Shift
    entries: tuple[Placed, ...]
    frame: Frame

    @property
    def missing(self) -> list[str]:
        return [entry.label for entry in self.entries if entry.status == "missing"]

    @property
    def picture(self) -> Frame:
        return draw_matches(self.frame, (), regions={e.label: e.box for e in self.entries if e.box})

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.entries, columns=list(Placed._fields))

    def __bool__(self) -> bool:
        return self.ok

    def _summary(self) -> str:
        where = "nothing recognised" if self.zoom is None else f"zoom={self.zoom:g} offset={self.offset}"
        assumed = [entry.label for entry in self.entries if entry.status == "assumed"]
        doubts = {"could not place": self.missing, "unconfirmed": assumed}
        return where + "".join(f"; {what}: {', '.join(labels)}" for what, labels in doubts.items() if labels)

    def _repr_html_(self) -> str:
        return report_html(self._summary(), self.to_pandas(), self.picture)

    def __repr__(self) -> str:
        return f"<Fit {self._summary()}>"


def fit(content: Content, frame: Frame, earlier: Reference | None) -> tuple[Content, FitReport]:
    """`earlier` stands in for kept frames in a map that has none."""
    references = [(kept.frame, kept.screen) for kept in list(content.frames.values())[:_REFERENCES]]
    if not references and earlier and not earlier[0].same_pixels(frame):
        references = [earlier]
    scene = Scene(content, frame, references)
    trials: list[_Trial] = []
    for zoom in _zooms(scene, trials):
        if 1 / 16 <= zoom <= 16 and all(abs(zoom / trial.zoom - 1) > 0.002 for trial in trials):
            trials.append(_Trial(scene, zoom))
    best = max(trials, key=lambda trial: round(trial.evidence, 1))
    if not best.evidence:
        return content, _report(View(content, frame), None, {})
    found, statuses = best.conclusion()
    fits = {size: old for size, old in {**content.fits, scene.size: found}.items() if old != Fit()}
    content = replace(content, fits=fits)
    return content, _report(View(content, frame), found, statuses)


def _zooms(scene: Scene, trials: "list[_Trial]") -> Iterator[float]:
    """The likeliest first. The costlier sources are skipped once a trial has recognised nearly everything."""

    def settled() -> bool:
        return any(trial.evidence > 0.7 * (len(scene.fixed) + len(scene.sprites)) for trial in trials)

    scale = scene.frame.scale
    features = Features(scene.frame) if scene.references else None
    for earlier, screen in scene.references:
        if features and not settled():
            for factor in Features(earlier).enlargements(features):
                yield _simplest(factor * screen.magnification / scale, 0.004)
    yield scene.content.screen_of(scene.frame).zoom
    for entry in list(scene.sprites.values())[:_SCALED_SPRITES]:
        sprite = entry.searcher
        if not settled() and isinstance(sprite, Sprite) and (scaled := find_scale(sprite, scene.frame)):
            yield _simplest(scaled[0] * sprite.scale * scene.content.measured_on(entry).zoom / scale, 0.015)
    for label in scene.fixed:
        if not any(trial.evidence for trial in trials) and (zoom := scene.grid_zoom(label)):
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

    def conclusion(self) -> tuple[Fit, dict[str, Status]]:
        offset = self._offset()
        confirmed = any(w.agreement(offset) >= RECOGNISED for w in (*self.recognised, *self.sprites))
        statuses: dict[str, Status] = {}
        moved = {}
        for label, witness in self.boxes.items():
            if witness is None:
                statuses[label] = "missing"
            elif witness.agreement(offset) >= max(RECOGNISED, witness.best - 0.15):
                statuses[label] = "found"
            elif self._went_alone(witness):
                statuses[label], moved[label] = "moved", _shift(witness.proposals[0] - offset)
            else:
                statuses[label] = "found" if witness.agreement(offset) >= RECOGNISED else "missing"
        if confirmed and not moved:
            # The layout held together, so a box over changing scenery has kept its place in it.
            for label, status in statuses.items():
                if status == "missing" and not isinstance(self.scene.content.entries[label].thing, Grid):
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

        best = max([*seen, *self.scene.layouts(self.zoom)], key=votes)
        if not votes(best):
            return self.scene.layouts(self.zoom)[0]
        usual = [current, *self.scene.layouts(self.zoom)]
        if self.recognised:
            usual = [offset for offset in usual if np.abs(offset - best).max() <= 0.75]
        return next((offset for offset in usual if votes(offset) >= votes(best)), best)

    def _went_alone(self, witness: Witness) -> bool:
        """A fair likeness is enough where the window's edges would have taken the box."""
        by_edges = any(
            np.abs(witness.proposals[0] - offset).max() <= 2 for offset in self.scene.layouts(self.zoom)
        )
        return witness.best >= (RECOGNISED if by_edges else _BEYOND_DOUBT)


def _shift(offset: Offset) -> Shift:
    return round(float(offset[0]), 2) + 0.0, round(float(offset[1]), 2) + 0.0


def _report(view: View, found: Fit | None, statuses: dict[str, Status]) -> FitReport:
    rows = tuple(
        _placed(view, label, statuses.get(label), fitted=found is not None) for label in view.content.entries
    )
    lost = [row for row in rows if row.status == "missing" and row.note != _NOT_VISIBLE]
    return FitReport(
        bool(found) and not lost, found and found.zoom, (found or Fit()).offset, rows, view.frame
    )


_NOT_VISIBLE = "not visible in this frame"


def _placed(view: View, label: str, status: Status | None, *, fitted: bool) -> Placed:
    entry = view.content.entries[label]
    try:
        area = view.area(label)
    except NotPlaced:
        return Placed(label, "missing", None, f"its anchor {entry.leans_on!r} is not visible")
    if area and not area.clip(view.frame.box):
        return Placed(label, "missing", None, "lies outside the frame")
    place_only = isinstance(entry.thing, Region | Grid) or (
        isinstance(entry.thing, Text) and not entry.thing.pattern
    )
    if not place_only and (matches := view.find(label)):
        return Placed(label, "moved" if status == "moved" else "found", area or matches[0].box)
    if area is None and not place_only:
        return Placed(label, "missing", None, _NOT_VISIBLE)
    if status == "missing" or (status is None and not fitted and not getattr(entry.area, "edge", None)):
        return Placed(label, "missing", area, "was not recognised here. Check its box, or draw it again")
    return Placed(
        label, status or ("found" if entry.leans_on or getattr(entry.area, "edge", None) else "assumed"), area
    )
