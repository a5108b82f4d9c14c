"""What `Map.fit` placed, and what it could not."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.map.report import MapReport
from opnb.vision.map.screen import Fit, Shift
from opnb.vision.map.view import MapView
from opnb.vision.overlay import draw_matches
from opnb.vision.region import NotPlaced

if TYPE_CHECKING:
    import pandas as pd

_NOT_VISIBLE = "not visible in this frame"

Status = Literal["found", "moved", "assumed", "missing"]


class FittedEntry(NamedTuple):
    """ "moved" went another way than the rest; "assumed" followed them, with nothing to confirm it."""

    label: str
    status: Status
    box: Box | None
    note: str = ""


@dataclass(frozen=True, repr=False)
class FitReport(MapReport):
    """`zoom` is None if nothing was recognised, and then the map is unchanged.

    It is true if every entry with a box was placed. A sprite may be `missing` just by being off screen.
    """

    _title = "Fit"

    ok: bool
    zoom: float | None
    offset: Shift
    entries: tuple[FittedEntry, ...]
    frame: Frame

    @property
    def missing(self) -> list[str]:
        return [entry.label for entry in self.entries if entry.status == "missing"]

    @property
    def picture(self) -> Frame:
        return draw_matches(self.frame, (), regions={e.label: e.box for e in self.entries if e.box})

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.entries, columns=list(FittedEntry._fields))

    def __bool__(self) -> bool:
        return self.ok

    def _summary(self) -> str:
        where = "nothing recognised" if self.zoom is None else f"zoom={self.zoom:g} offset={self.offset}"
        assumed = [entry.label for entry in self.entries if entry.status == "assumed"]
        doubts = {"could not place": self.missing, "unconfirmed": assumed}
        return where + "".join(f"; {what}: {', '.join(labels)}" for what, labels in doubts.items() if labels)


def report(view: MapView, found: Fit | None, statuses: dict[str, Status]) -> FitReport:
    rows = tuple(
        _placed(view, label, statuses.get(label), fitted=found is not None) for label in view.content.entries
    )
    lost = [row for row in rows if row.status == "missing" and row.note != _NOT_VISIBLE]
    return FitReport(
        bool(found) and not lost, found.zoom if found else None, (found or Fit()).offset, rows, view.frame
    )


def _placed(view: MapView, label: str, status: Status | None, *, fitted: bool) -> FittedEntry:
    entry = view.content.entries[label]
    try:
        area = view.area(label)
    except NotPlaced:
        return FittedEntry(label, "missing", None, f"its anchor {entry.depends_on!r} is not visible")
    if area and not area.clip(view.frame.box):
        return FittedEntry(label, "missing", None, "lies outside the frame")
    place_only = entry.role != "objects"
    if not place_only and (matches := view.find(label)):
        return FittedEntry(label, "moved" if status == "moved" else "found", area or matches[0].box)
    if area is None and not place_only:
        return FittedEntry(label, "missing", None, _NOT_VISIBLE)
    if status == "missing" or (status is None and not fitted and not getattr(entry.area, "edge", None)):
        return FittedEntry(label, "missing", area, "was not recognised here. Check its box, or draw it again")
    return FittedEntry(
        label,
        status or ("found" if entry.depends_on or getattr(entry.area, "edge", None) else "assumed"),
        area,
    )
