"""Evenly spaced lines along one axis."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opnb.vision.grid.strokes import Strokes

LEAST_PITCH = 8

_LINE_COVERAGE = 0.4
_NEAREST = 5
_PARTNERS = 14
_PITCHES = 8
_LEAST_INSIDE = 0.54


@dataclass(frozen=True)
class Ruling:
    """Cell borders centred on `origin + k * pitch`. Each is drawn with edges at `edges` from its center."""

    origin: float
    pitch: float
    edges: tuple[float, ...]

    @property
    def gutter(self) -> float:
        return self.edges[-1] - self.edges[0]

    @property
    def tolerance(self) -> int:
        return round(_tolerance(self.pitch))

    def borders(self, length: int) -> NDArray[Any]:
        """The borders of all the cells that fit in a picture, give or take a little."""
        slack = self.gutter / 2 + 0.12 * self.pitch
        first = np.ceil((-slack - self.origin) / self.pitch)
        last = np.floor((length + slack - self.origin) / self.pitch)
        return np.asarray(self.origin + np.arange(first, last + 1) * self.pitch)


@dataclass(frozen=True)
class _LineRun:
    """`count` lines from `start`, as seen in one strip of the picture."""

    start: float
    pitch: float
    count: int
    weight: float
    profile: NDArray[Any]


def rulings_near(strokes: Strokes, x: int, y: int, least_pitch: float) -> list[Ruling]:
    """The likeliest rulings through a point, judged on strips of many heights that touch it."""
    runs: list[_LineRun] = []
    height = 12
    while height < 2 * strokes.height:
        for top in (y - height // 2, y - height, y):
            runs += _line_runs(strokes.coverage(top, top + height), x, height, least_pitch)
        height *= 2
    rulings: list[Ruling] = []
    pitches: list[float] = []
    for run in sorted(runs, key=lambda run: -run.weight):
        if len(pitches) < _PITCHES and all(abs(run.pitch / pitch - 1) > 0.015 for pitch in pitches):
            pitches.append(run.pitch)
            rulings += _folded(run.profile, run.start, run.pitch, run.count)
    return rulings


def refined(ruling: Ruling, profile: NDArray[Any], start: float, cells: int) -> list[Ruling]:
    """The ruling measured again, on a profile of the whole grid that it led to."""
    reach = np.arange(-ruling.tolerance - 1, ruling.tolerance + 2)
    pitch = ruling.pitch
    if cells >= 3:
        # Each inner border is slid until it looks most like the typical one.
        span = np.arange(np.floor(ruling.edges[0]) - 2, np.ceil(ruling.edges[-1]) + 3)
        inner = _steadiest(ruling, profile, start, cells)
        seen = _sampled(profile, inner[:, None, None] + reach[:, None] + span)
        fits = seen @ seen[:, len(reach) // 2].mean(axis=0) - 1e-3 * np.abs(reach)
        pitch, start = np.polyfit(np.arange(1, cells), inner + reach[fits.argmax(axis=1)], 1)
    return _folded(profile, start, pitch, cells) if pitch >= LEAST_PITCH - 1 else []


def squared(other: Ruling, profile: NDArray[Any], start: float, length: float) -> list[Ruling]:
    """The ruling with the other axis's pitch. Heavy lines among light ones can hide it from a search."""
    return _folded(profile, start, other.pitch, max(1, round(length / other.pitch)))


def _steadiest(ruling: Ruling, profile: NDArray[Any], start: float, cells: int) -> NDArray[Any]:
    """The inner borders, spread so that they look most alike.

    A run of lines can stray from one side of a gutter to the other, and so be out by a gutter's width.
    """
    stray = int(min(ruling.gutter, ruling.pitch / 5))
    spreads = np.array(sorted(range(-stray, stray + 1), key=abs))
    borders = start + np.arange(1, cells) * ruling.pitch
    inner = np.round(borders + spreads[:, None] * np.linspace(-0.5, 0.5, cells - 1))
    span = np.arange(-stray - ruling.tolerance, stray + ruling.tolerance + 1)
    alike = np.square(_sampled(profile, inner[..., None] + span).mean(axis=1)).sum(axis=1)
    return np.asarray(inner[alike.argmax() if alike.max() > 1.15 * alike[0] else 0])


def _tolerance(pitch: float) -> float:
    return min(max(0.045 * pitch, 1.05), 4)


def _line_runs(profile: NDArray[Any], x: int, height: int, least_pitch: float) -> Iterator[_LineRun]:
    padded = np.pad(profile, 1)
    peaks = (profile >= _LINE_COVERAGE) & (profile > padded[:-2] - 0.15) & (profile > padded[2:] - 0.15)
    lines: list[int] = np.flatnonzero(peaks).tolist()
    values, sums = profile.tolist(), profile.cumsum().tolist()
    here = bisect_left(lines, x)
    tried: set[tuple[int, int]] = set()
    for index in range(max(here - _NEAREST, 0), min(here + _NEAREST, len(lines))):
        for other in lines[max(index - _PARTNERS, 0) : index + _PARTNERS + 1]:
            pair = min(lines[index], other), max(lines[index], other)
            if pair[1] - pair[0] < least_pitch or pair in tried:
                continue
            run = _extended(lines, *pair)
            tried.update(pairwise(run))
            pitch = (run[-1] - run[0]) / (len(run) - 1)
            if run[0] - pitch <= x <= run[-1] + pitch:
                # Lines as long as a few cells say most, and so do lines that stand out from what is between.
                between = (sums[run[-1]] - sums[run[0]]) / (run[-1] - run[0])
                clear = max(sum(values[line] for line in run) / len(run) - between, 0)
                weight = (min(len(run), 12) - 1.5) * clear**2 * min(height / pitch, 3)
                yield _LineRun(run[0], pitch, len(run), weight, profile)


def _extended(lines: list[int], first: int, second: int) -> list[int]:
    """The pair, continued both ways for as long as a line lies where the next is due."""
    run = [first, second]
    for _ in range(2):
        while True:
            step = (run[-1] - run[0]) / (len(run) - 1)
            due = run[-1] + step
            after = bisect_left(lines, due, 1, len(lines) - 1)
            nearest = lines[after - (due - lines[after - 1] < lines[after] - due)]
            if abs(nearest - due) > _tolerance(abs(step)):
                break
            run.append(nearest)
        run.reverse()
    return run


def _folded(profile: NDArray[Any], start: float, pitch: float, count: int) -> list[Ruling]:
    """Lay the periods over each other. The widest stretch with no recurring edge is the inside of a cell."""
    phases = np.arange(int(np.ceil(pitch)))
    starts = np.round(start + np.arange(count + 1) * pitch) - len(phases) // 2
    periods = _sampled(profile, starts[:, None] + phases)
    exact = periods.mean(axis=0)
    shifted = [_sampled(profile, starts[:, None] + phases + by) for by in (-1, 0, 1)]
    loose = np.max(shifted, axis=0).mean(axis=0)
    # Pieces with straight sides add edges of their own, which the stricter share leaves out.
    for share in (0.7, 0.9):
        strong = loose >= min((1 - share) * np.median(loose) + share * loose.max(), loose.max())
        edges = phases[strong & (exact >= 0.4 * exact[strong].max())] - len(phases) // 2
        gaps = np.diff(edges, append=edges[0] + pitch)
        inside = int(gaps.argmax())
        if gaps[inside] >= _LEAST_INSIDE * pitch:
            break
    else:
        # No gutter is that wide. These are probably every second line of a finer ruling.
        return _folded(profile, start, pitch / 2, 2 * count) if pitch >= 2 * LEAST_PITCH else []
    border = np.concatenate([edges[inside + 1 :] - pitch, edges[: inside + 1]])
    middle = (border[0] + border[-1]) / 2
    return [Ruling(start + middle, pitch, tuple((border - middle).tolist()))]


def _sampled(profile: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """Beyond the picture there are no edges."""
    return np.asarray(np.pad(profile, 1)[np.clip(places.astype(int) + 1, 0, len(profile) + 1)])
