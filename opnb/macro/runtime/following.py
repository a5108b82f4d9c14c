"""Watching things move: for `bot.track`, and to aim a click at where its target will be.

Seeing that a target is still takes two looks, a moment apart. An earlier frame with the target in the same
place serves as the first. Failing that, a label is watched the first time that it is acted on, whenever it
moved last time, and otherwise at most once a second.
"""

import itertools
import math
import threading
import time
from collections.abc import Callable, Hashable

from cachetools import LRUCache

from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.macro.model.conditions import Label
from opnb.macro.runtime.frame_cache import FrameCache, Observation, same_in
from opnb.vision.finder import Matches
from opnb.vision.tracking import Track, Tracker, fit_line, reach

_SLOW_FRAME = 0.04
"""Whatever moves at 25 frames a second or more has moved within this time."""
_RECHECK_SECONDS = 1.0
_STEADY_SECONDS = 0.09
MOST_WATCHED = 1.0
"""After this long, a target that keeps changing its course is aimed at anyway."""
_LATENCY_SECONDS = 3.0
"""How long a measurement of the surface's latency serves."""
_STALE_SECONDS = 0.25
_LOST_SECONDS = 0.15
_PRESS_SECONDS = 0.05
_REMEMBERED = 256


class MotionHistory:
    """What a Controller remembers of the things that move on its surface."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        self._trackers: LRUCache[Hashable, tuple[Tracker, Observation, Matches]] = LRUCache(16)
        self.moved: LRUCache[Label, bool] = LRUCache(_REMEMBERED)
        """Whether each label moved when it was last watched."""
        self.watched_at = -math.inf

    def track(self, frames: FrameCache, label: Label, region: str | Box | None) -> Matches:
        with self._lock:
            frames.look()
            tracker, last, found = self._trackers.get((label, region), (Tracker(self._ids), None, Matches()))
            live, now = frames.surface.live, frames.now
            if last and last.frame is now.frame and (not live or now.time - last.time < _SLOW_FRAME):
                return Matches(found)
            # One look gives no velocity, and one from long ago gives a poor one.
            until = now.time + _STEADY_SECONDS * (last is None or now.time - last.time > _STALE_SECONDS)
            while True:
                now = frames.now
                found = tracker.update(frames.find(label, region), now.time, now.frame.scale)
                if any(map(_is_fast, tracker.tracks)) and frames.surface._measure_latency(math.inf):
                    until = time.monotonic() + _STEADY_SECONDS
                if not (live and found) or now.time >= until:
                    break
                if frames.next(2 * _SLOW_FRAME) is now.frame:
                    frames.accept(now.frame)
            self._trackers[label, region] = tracker, now, found
            return Matches(found)


def follow(
    frames: FrameCache,
    history: MotionHistory,
    label: Label,
    match: Match,
    earlier: Observation | None,
    check: Callable[[], None],
) -> Match | None:
    """The match as it is now, with a velocity if it moves. None if it moved, and was then lost.

    `earlier` is a frame from before the one that has the match.
    """
    first, moved = frames.now, history.moved.get(label)
    if not moved:
        if (
            earlier
            and first.time - earlier.time >= _SLOW_FRAME
            and same_in(match.box, earlier.frame, first.frame)
        ):
            return match
        if moved is not None and first.time - history.watched_at < _RECHECK_SECONDS:
            return match
    track, changed_at = Track(0, match, first.time), first.time
    shown, has_moved, deadline = first.frame, False, time.monotonic() + MOST_WATCHED
    while True:
        check()
        # A target that has been moving is given longer, as a busy program skips frames.
        still_after = changed_at + _SLOW_FRAME * (3 if has_moved or moved else 1)
        frame, now = frames.next(max(0, still_after - time.monotonic())), time.monotonic()
        if not same_in(track.match.box, shown, frame):
            moment = frames.now.time
            found = _nearest(frames, label, track, moment)
            if found is None and not has_moved and not moved:
                # It is fading, or changing its look, which is not for this to judge.
                frames.accept(first.frame)
                return match
            if found is None:
                if now - changed_at > _LOST_SECONDS:
                    return None
                continue
            shown = frame
            if found.box.center != track.match.box.center:
                track.add(found, moment)
                if _is_fast(track) and frames.surface._measure_latency(_LATENCY_SECONDS):
                    deadline = time.monotonic() + MOST_WATCHED
                    has_moved, changed_at = True, time.monotonic()
                    continue
                has_moved, changed_at = True, moment
                if _is_predictable(track, frames) or now > deadline:
                    history.moved[label] = True
                    return track.current()._replace(id=None)
                continue
        if frames.looked_at >= still_after or (now >= still_after and frame is shown):
            history.moved[label], history.watched_at = False, now
            return track.match


def _nearest(frames: FrameCache, label: Label, track: Track, moment: float) -> Match | None:
    frame, place, side = frames.now.frame, track.expected(moment), max(track.match.box[2:])
    most = reach(track, moment, frame.scale)
    around = Box.of((place.real, place.imag, 1, 1)).pad(round(most + side)).clip(frame.box)
    found = frames.labels.find(label, frame, around) if around else []
    gaps = [abs(complex(*each.box.center) - place) for each in found]
    return found[gaps.index(min(gaps))] if gaps and min(gaps) <= most else None


def _is_fast(track: Track) -> bool:
    return abs(track.velocity) * 2 * _PRESS_SECONDS > min(track.match.box[2:]) / 6


def _is_predictable(track: Track, frames: FrameCache) -> bool:
    """Whether it is too slow to be missed, or keeps to one speed and is not about to leave the frame."""
    samples, box = list(track.samples), track.match.box
    if len(samples) < 3 or not _is_fast(track):
        return len(samples) >= 3
    seconds = time.monotonic() - track.seen_at + frames.surface.latency
    ahead = track.velocity * (seconds + _PRESS_SECONDS)
    then, whole = box.shift(round(ahead.real), round(ahead.imag)), frames.now.frame.box
    if track.span < _STEADY_SECONDS or len(samples) < 4 or whole.union(box) != whole.union(box).union(then):
        return False
    if track.doubt(seconds) > min(box[2:]) / 8:
        return False
    # A panel that slides in slows down, and is better clicked at rest.
    middle = len(samples) // 2
    early, late = fit_line(samples[: middle + 1])[1], fit_line(samples[middle:])[1]
    return abs(late - early) <= 0.25 * abs(track.velocity)
