"""Telling which match of one frame is which of the next, and how each is moving."""

import cmath
import itertools
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from opnb.core.match import Match
from opnb.core.motion import MovingPoint
from opnb.vision.finder import Matches

MOST_SPEED = 3000
"""In pixels a second, at scale 1."""
WINDOW = 0.4
"""A velocity is that of the last so many seconds, or less if the course changed."""
_MISSING_SECONDS = 1.0
_JITTER = 0.03
"""How far the time at which a frame is received may be out, on a busy machine."""
_WOBBLE = 1.5
_TURN = 1.0
_BEND = 0.003
"""How far a path may bend from a line, as the time that the object takes to go that far."""


class Track:
    """One object. Places and velocities are complex numbers, x + iy."""

    def __init__(self, number: int, match: Match, moment: float) -> None:
        self.id, self.match = number, match
        self.samples = deque([(moment, _middle(match))], maxlen=32)
        """Since it last changed course."""
        self.place, self.velocity = _middle(match), 0j
        self.missing_since: float | None = None

    @property
    def seen_at(self) -> float:
        return self.samples[-1][0]

    @property
    def span(self) -> float:
        return self.seen_at - self.samples[0][0]

    def add(self, match: Match, moment: float) -> None:
        self.match, self.missing_since = match, None
        samples = self.samples
        step = _middle(match) - samples[-1][1]
        if abs(step) > 2 * _WOBBLE and self.velocity and abs(cmath.phase(step / self.velocity)) > _TURN:
            samples = self.samples = deque([samples[-1]], samples.maxlen)
        samples.append((moment, _middle(match)))
        while len(samples) > 2 and moment - samples[0][0] > WINDOW:
            samples.popleft()
        while True:
            self.place, self.velocity, error = fit_line(samples)
            if len(samples) <= 2 or error <= 1:
                return
            samples.popleft()

    def doubt(self, seconds: float) -> float:
        """The standard error, in pixels, of the place that is expected so long after the last sample."""
        times, places = (np.array(each) for each in zip(*self.samples, strict=True))
        errors = np.abs(places - self.place - self.velocity * (times - self.seen_at))
        ahead = (self.seen_at + seconds - times.mean()) ** 2 / (times.var() + 1e-9)
        return float(np.sqrt(errors @ errors / max(1, len(times) - 2) * (1 + ahead) / len(times)))

    def expected(self, moment: float) -> complex:
        return self.place + self.velocity * (moment - self.seen_at)

    def current(self) -> Match:
        """The last match, with `id` and `velocity`."""
        match, velocity = self.match, self.velocity
        if velocity:
            # The fitted line is surer than the time of one frame.
            late = ((_middle(match) - self.place) / velocity).real
            moment = self.seen_at + min(max(late, -_JITTER), _JITTER)
            match = match._replace(
                center=MovingPoint.seen(match.center, velocity, moment, min(match.box[2:]))
            )
        return match._replace(id=self.id, velocity=(round(velocity.real, 1), round(velocity.imag, 1)))


class Tracker:
    """The objects of one label. One that is missing keeps its id for a second."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.tracks: list[Track] = []
        self._ids = ids or itertools.count(1)

    def update(self, matches: Sequence[Match], moment: float, scale: float = 1) -> Matches:
        self.tracks = [
            track
            for track in self.tracks
            if track.missing_since is None or moment - track.missing_since <= _MISSING_SECONDS
        ]
        owners = self._paired(matches, moment, scale)
        for track in set(self.tracks) - set(owners.values()):
            track.missing_since = moment if track.missing_since is None else track.missing_since
        for number, match in enumerate(matches):
            if number in owners:
                owners[number].add(match, moment)
            else:
                owners[number] = Track(next(self._ids), match, moment)
                self.tracks.append(owners[number])
        return Matches(owners[number].current() for number in range(len(matches)))

    def _paired(self, matches: Sequence[Match], moment: float, scale: float) -> dict[int, Track]:
        """The track of each match that has one. The nearest pairs are made first."""
        places = np.array([_middle(match) for match in matches], complex)
        pairs: list[tuple[float, int, int]] = []
        for index, track in enumerate(self.tracks):
            gaps = np.abs(places - track.expected(moment))
            near = np.flatnonzero(gaps <= reach(track, moment, scale))
            pairs += [(gaps[number], number, index) for number in near.tolist()]
        owners: dict[int, Track] = {}
        taken = set()
        for _, number, index in sorted(pairs):
            if number not in owners and index not in taken:
                owners[number] = self.tracks[index]
                taken.add(index)
        return owners


def reach(track: Track, moment: float, scale: float) -> float:
    """How far from its expected place an object can be, if it has set off, stopped or turned right round."""
    seconds = moment - track.seen_at
    speed = MOST_SPEED * scale if len(track.samples) == 1 else 2 * abs(track.velocity) + 400 * scale
    if track.missing_since is not None:
        # Something that appears far from where a lost object should be is another object.
        speed = 0.5 * abs(track.velocity) + 50 * scale
    return max(track.match.box[2:]) + speed * (seconds + _JITTER)


def fit_line(samples: Sequence[tuple[float, complex]]) -> tuple[complex, complex, float]:
    """The place at the last time, the velocity, and the worst error as a multiple of what noise explains."""
    times, places = (np.array(each) for each in zip(*samples, strict=True))
    times, mean = times - times.mean(), places.mean()
    velocity = complex(times @ (places - mean) / (times @ times + 1e-12))
    if abs(velocity) < 1e-3:
        velocity = 0j
    # Bad timing moves an object along its path, and never off it.
    errors = (places - mean - velocity * times) * (velocity.conjugate() / abs(velocity) if velocity else 1)
    along, across = _WOBBLE + _JITTER * abs(velocity), _WOBBLE + _BEND * abs(velocity)
    error = max(np.abs(errors.real).max() / along, np.abs(errors.imag).max() / across)
    return complex(mean + velocity * times[-1]), velocity, float(error)


def _middle(match: Match) -> complex:
    x, y, w, h = match.box
    return complex(x + w / 2, y + h / 2)
