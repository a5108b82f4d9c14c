"""The world state: what the maps find in a frame, in the agent's coordinates."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from opnb.agents.tools.call import DATA_NOTICE, Data
from opnb.agents.tools.cell_looks import read_board
from opnb.agents.tools.screen_scale import ScreenScale
from opnb.agents.tools.screen_text import line_data, lines_in, without_secrets
from opnb.core.errors import NotInstalled, OutOfFrame
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.vision.map import Map
from opnb.vision.region import NotPlaced
from opnb.vision.text.table.table import Table

_PER_FINDER, _TARGETS, _LINES, _CELLS = 25, 40, 80, 1200


@dataclass
class WorldState:
    frame: Frame
    region: Box | None = None
    targets: dict[str, list[Match]] = field(default_factory=dict)
    lines: list[list[Match]] = field(default_factory=list)
    """One list for each area that was read."""
    grids: dict[str, Sequence[Sequence[str | None]]] = field(default_factory=dict)
    tables: dict[str, Sequence[Sequence[str | None]]] = field(default_factory=dict)
    note: str = ""

    @classmethod
    def find(
        cls,
        frame: Frame,
        entries: Iterable[tuple[Map, str]],
        region: Box | None = None,
        *,
        tables: bool = True,
    ) -> "WorldState":
        """Grids and tables that touch `region` are read whole. Tables are slow, so they can be left out."""
        world = cls(frame, region)
        for map, label in entries:
            try:
                if tables or not isinstance(map[label], Table):
                    with suppress(NotPlaced, OutOfFrame):
                        world._add(map, label)
            except NotInstalled as error:
                world.note = str(error) if map[label].role == "unknown" else f"Text cannot be read. {error}"
        return world

    def read_everything(self) -> None:
        areas = list(chain(*self.lines))
        try:
            lines = lines_in(self.frame, self.region)
        except NotInstalled as error:
            self.note = f"Text cannot be read. {error}"
        else:
            self.lines.append(
                [new for new in lines if not any(old.box.contains(new.center) for old in areas)]
            )

    @property
    def counts(self) -> dict[str, int]:
        return {label: len(found) for label, found in self.targets.items() if found}

    def to_data(self, scaling: ScreenScale) -> Data:
        """Past the limits, every label keeps its best targets and every area its first lines."""
        best = _interleaved([sorted(each, key=_by_score)[:_PER_FINDER] for each in self.targets.values()])
        targets = [_target(match, scaling) for match in sorted(best[:_TARGETS], key=_by_score)]
        kept = set(_interleaved(self.lines)[:_LINES])
        text = [line_data(line, scaling) for line in chain(*self.lines) if line in kept]
        state: Data = {"targets": targets, "text": text}
        cuts = [
            _cut(len(targets), sum(self.counts.values()), "targets"),
            _cut(len(text), sum(map(len, self.lines)), "lines of text"),
        ]
        for key, boards in ("grids", self.grids), ("tables", self.tables):
            for label, rows in boards.items():
                shown = rows[: max(1, _CELLS // len(rows[0]))] if rows else rows
                state.setdefault(key, {})[label] = shown
                cuts.append(_cut(len(shown), len(rows), f"rows of {label}"))
        state["w"], state["h"] = scaling.size
        if cut := ", ".join(filter(None, cuts)):
            state["cut"] = f"This shows only {cut}. For the rest, look at a smaller region."
        notes = [self.note, DATA_NOTICE * bool(text or self.grids or self.tables)]
        return state | ({"note": note} if (note := " ".join(filter(None, notes))) else {})

    def _add(self, map: Map, label: str) -> None:
        frame, region, entry = self.frame, self.region, map[label]
        if entry.role == "box" or (region and not region.clip(map.area(label, frame) or frame.box)):
            return
        if entry.role == "cells":
            self.grids[label] = read_board(map, label, frame)
        elif isinstance(entry, Table):
            table = map.table(label, frame)
            rows = [list(table.columns)] * entry.header + table.to_numpy().tolist()
            self.tables[label] = [[cell if isinstance(cell, str) else None for cell in row] for row in rows]
        elif entry.role == "contents":
            lines = map.text(label).lines(frame, region)
            self.lines.append([line._replace(label=label) for line in without_secrets(lines)])
        else:
            self.targets.setdefault(label, []).extend(map.find(label, frame, region))


def _cut(shown: int, total: int, things: str) -> str:
    return f"{shown} of {total} {things}" if shown < total else ""


def _by_score(match: Match) -> float:
    return -match.score


def _interleaved(lists: Sequence[Sequence[Match]]) -> list[Match]:
    return [match for row in zip_longest(*lists) for match in row if match]


def _target(match: Match, scaling: ScreenScale) -> Data:
    (x, y), (_, _, w, h) = scaling.shown_point(match.center), scaling.shown_box(match.box)
    return {"label": match.label, "x": x, "y": y, "w": w, "h": h, "score": round(match.score, 2)}
