"""The world state: what the maps find in a frame, in the agent's coordinates."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from opnb.agents.tools.call import DATA_NOTICE, Data
from opnb.agents.tools.screen_scale import ScreenScale
from opnb.core.errors import NotInstalled
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.vision.map import Map
from opnb.vision.text.text import Text

_PER_FINDER, _TARGETS, _WORDS = 25, 40, 60


@dataclass
class WorldState:
    frame: Frame
    targets: dict[str, list[Match]] = field(default_factory=dict)
    cells: list[Match] = field(default_factory=list)
    words: list[list[Match]] = field(default_factory=list)
    """One list for each area that was read."""
    note: str = ""

    @classmethod
    def find(cls, frame: Frame, entries: Iterable[tuple[Map, str]]) -> "WorldState":
        world = cls(frame)
        for map, label in entries:
            try:
                world._add(map, label)
            except NotInstalled as error:
                world.note = str(error) if map[label].role == "unknown" else f"Text cannot be read. {error}"
        return world

    def read_everything(self) -> None:
        try:
            self.words.append(Text().words(self.frame))
        except NotInstalled as error:
            self.note = f"Text cannot be read. {error}"

    @property
    def counts(self) -> dict[str, int]:
        return {label: len(found) for label, found in self.targets.items() if found}

    def to_data(self, scaling: ScreenScale, *, cells: bool = False, focus: Box | None = None) -> Data:
        """Past the limits, every label keeps its best targets, and words inside `focus` come first."""
        best = _interleaved([sorted(each, key=_by_score)[:_PER_FINDER] for each in self.targets.values()])
        targets = [_target(match, scaling) for match in sorted(best[:_TARGETS], key=_by_score)]
        targets += [_target(cell, scaling) | {"kind": "static"} for cell in self.cells if cells]
        areas = [_without_secrets(words) for words in self.words]
        ranked = sorted(_interleaved(areas), key=lambda word: not (focus and focus.contains(word.center)))
        kept = set(ranked[:_WORDS])
        state: Data = {"targets": targets, "text": [_word(w, scaling) for w in chain(*areas) if w in kept]}
        state["w"], state["h"] = scaling.size
        more = f"{len(ranked) - _WORDS} more words were left out. To read them, perceive with a region."
        notes = [self.note, more * (len(ranked) > _WORDS), DATA_NOTICE * bool(kept)]
        return state | ({"note": note} if (note := " ".join(filter(None, notes))) else {})

    def _add(self, map: Map, label: str) -> None:
        role = map[label].role
        if role == "cells":
            self.cells += [cell._replace(label=cell.text or label) for cell in map.find(label, self.frame)]
        elif role == "contents":
            self.words.append([word._replace(label=label) for word in map.text(label).words(self.frame)])
        elif role != "box":
            self.targets.setdefault(label, []).extend(map.find(label, self.frame))


def words_in(frame: Frame, area: Box) -> list[Match]:
    """No words, if there is no OCR engine."""
    with suppress(NotInstalled):
        return _without_secrets(Text().words(frame, area))
    return []


def _without_secrets(words: Sequence[Match]) -> list[Match]:
    """A secret with spaces in it is read as several words, none of which would be masked alone."""
    whole = " ".join(word.text or "" for word in words)
    left = set(redact(whole).split())
    return [w if (w.text or "") in left else w._replace(text=_masked_word(w.text or "")) for w in words]


def _masked_word(text: str) -> str:
    return masked if (masked := redact(text)) != text else "<secret>"


def _by_score(match: Match) -> float:
    return -match.score


def _interleaved(lists: Sequence[Sequence[Match]]) -> list[Match]:
    return [match for row in zip_longest(*lists) for match in row if match]


def _target(match: Match, scaling: ScreenScale) -> Data:
    x, y = scaling.shown_point(match.center)
    return {"label": match.label, "x": x, "y": y, "score": round(match.score, 3)}


def _word(word: Match, scaling: ScreenScale) -> Data:
    box = scaling.shown_box(word.box)._asdict()
    return {"label": word.label, **box, "text": word.text, "conf": round(100 * word.score)}
