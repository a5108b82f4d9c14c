"""Pinned frames as regression tests."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from opnb.core import scene_hooks
from opnb.core.errors import BadArgument, NotInstalled
from opnb.core.geometry import Point
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.core.text import composed
from opnb.vision.finder import Matches
from opnb.vision.map.content import Content, Expected, KeptFrame
from opnb.vision.map.reader import reader_of
from opnb.vision.map.report import MapReport
from opnb.vision.map.view import MapView

if TYPE_CHECKING:
    import pandas as pd


class Checked(NamedTuple):
    """One label on one pinned frame. `problem` is empty if it passed."""

    frame: str
    label: str
    ok: bool
    problem: str


@dataclass(frozen=True, repr=False)
class CheckReport(MapReport):
    """True if something is pinned and all of it passed, so `assert map.check()` is a test."""

    _title = "Check"

    results: tuple[Checked, ...]

    @property
    def failures(self) -> list[Checked]:
        return [result for result in self.results if not result.ok]

    @property
    def ok(self) -> bool:
        return bool(self.results) and not self.failures

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.results, columns=list(Checked._fields))

    def __bool__(self) -> bool:
        return self.ok

    def _summary(self) -> str:
        if not self.results:
            return "nothing was checked: pin a frame first, with map.pin(frame, name)"
        failed = "".join(f"; {r.label!r} on {r.frame!r} {r.problem}" for r in self.failures[:3])
        return f"{len(self.results) - len(self.failures)} of {len(self.results)} passed{failed}"


def expectations(content: Content, kept: KeptFrame, stated: dict[str, Any] | None) -> dict[str, Expected]:
    """What was stated, or else what each finder makes of the frame now, and where anchored boxes fall."""
    if stated is not None:
        return {composed(label): _stated(content, label, value) for label, value in stated.items()}
    view = MapView(content, kept.frame, kept.screen)
    expect: dict[str, Expected] = {}
    for label, entry in content.entries.items():
        if entry.role == "contents":
            # A map's file never holds a secret, so what reads as one goes unchecked.
            if redact(text := _read(view, label)) == text:
                expect[label] = text
        elif entry.role == "objects" or (entry.role == "box" and entry.depends_on):
            expect[label] = sorted((match.center.x, match.center.y) for match in view.find(label))
    return expect


def check(content: Content) -> CheckReport:
    results = []
    for name, kept in content.frames.items():
        for label, expected in kept.expect.items():
            try:
                problem = _problem(MapView(content, kept.frame, kept.screen), label, expected)
            except NotInstalled as error:
                problem = f"cannot be checked: {error}"
            results.append(Checked(name, label, not problem, problem))
        if kept.is_pinned and content.scenes:
            problem = scene_hooks.rules().problem_with(content, kept)
            results.append(Checked(name, "scenes", not problem, problem))
    return CheckReport(tuple(results))


def _stated(content: Content, label: str, value: Any) -> Expected:
    content.entry(label)
    if isinstance(value, str) and redact(value) != value:
        raise BadArgument(
            f"The text expected of {label!r} holds a secret, which a map never stores. Leave it out."
        )
    if isinstance(value, int | str):
        return value if isinstance(value, str) else int(value)
    if not isinstance(value, list | tuple):
        raise BadArgument(f"Expect of {label!r} a count, a text or a list of points, not {value!r}.")
    return [
        (x, y) for x, y in (Point.of(point.center if isinstance(point, Match) else point) for point in value)
    ]


def _problem(view: MapView, label: str, expected: Expected) -> str:
    if isinstance(expected, str):
        text = _read(view, label)
        return "" if text.split() == expected.split() else f"reads {redact(text)!r}, not {expected!r}"
    found = view.find(label)
    if isinstance(expected, int):
        return "" if len(found) == expected else f"has {len(found)} matches, not {expected}"
    extra, missing = Matches(found), []
    for point in expected:
        if covering := [match for match in extra if match.box.contains(point)]:
            extra.remove(min(covering, key=lambda m: abs(m.center.x - point[0]) + abs(m.center.y - point[1])))
        else:
            missing.append(point)
    places: dict[str, list[Any]] = {
        "is missing at": missing,
        "wrongly matches at": [match.center for match in extra],
    }
    return " and ".join(f"{what} {_some(points)}" for what, points in places.items() if points)


def _read(view: MapView, label: str) -> str:
    entry = view.content.entries[label]
    if entry.role == "contents" and entry.value.kind != "text":
        # A table is checked cell by cell, so that a lost column edge shows too.
        return " | ".join("?" if cell.text is None else cell.text for cell in view.find(label))
    return reader_of(view, label).read(view.frame)


def _some(points: list[Any]) -> str:
    return ", ".join(map(str, points[:3])) + (f" and {len(points) - 3} more" if len(points) > 3 else "")
