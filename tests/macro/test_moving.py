"""Tracking, and clicks on targets that move. The surface draws whatever its clock says."""

import itertools
import math

import numpy as np
import pytest

import opnb
from opnb import Box, Color, Controller, Frame, Match
from opnb.surfaces.inputs import Button
from opnb.surfaces.surface import Surface
from opnb.vision.tracking import Tracker

TIMED_MODULES = [f"macro.runtime.{name}" for name in ("following", "frame_cache", "targeting")] + [
    "surfaces.surface"
]
RED = (255, 0, 0)


class Arena(Surface):
    """`paths(seconds)` gives the middles of some 40 px squares. Looking takes 20 ms of the surface's time."""

    size = (2000, 120)

    def __init__(self, paths, clock):
        super().__init__()
        self.paths, self.clock, self.errors, self.looks = paths, clock, [], 0

    def _capture(self):
        self.looks += 1
        self.clock.sleep(0.02)
        pixels = np.zeros((*self.size[::-1], 3), np.uint8)
        for x, y in self.paths(self.clock.now):
            if box := Box.of((x - 20, y - 20, 40, 40)).clip(Box(0, 0, *self.size)):
                pixels[box.slices] = RED
        return Frame(pixels)

    def _await_change(self, after, timeout):
        frame = self._capture()
        return after if frame.same_pixels(after) else frame

    def _hold_press(self, cancel, seen):
        self.clock.sleep(0.035)

    def _send(self, event):
        if isinstance(event, Button):
            self.errors.append(min(math.dist(event.point, each) for each in self.paths(self.clock.now)))

    def _close(self):
        pass


class Clock:
    now = 0.0

    def sleep(self, seconds):
        self.now += seconds


class Slow(opnb.Finder):
    def __init__(self, clock):
        self.clock = clock

    def find(self, frame, region=None):
        self.clock.sleep(0.05)
        return Color(RED).find(frame, region)


@pytest.fixture
def arena(monkeypatch):
    """Time passes only when the test says so, so a busy machine changes nothing."""
    clock, opened = Clock(), []
    for module in TIMED_MODULES:
        monkeypatch.setattr(f"opnb.{module}.time", type("time", (), {"monotonic": lambda: clock.now}))

    def open_arena(paths):
        opened.append(surface := Arena(paths, clock))
        bot = Controller(surface)
        bot.map["ball"] = Slow(clock)
        return bot, surface

    yield open_arena
    for surface in opened:
        surface.close()


def bouncing(seconds, speed=800):
    return 20 + 1960 - abs(seconds * speed % 3920 - 1960)


def test_the_press_and_the_release_land_on_a_fast_target_however_slow_the_finder(arena):
    bot, surface = arena(lambda t: [(bouncing(t + 0.1), 60)])
    for _ in range(20):
        bot.click("ball")
    assert len(surface.errors) == 40
    assert max(surface.errors) < 12


def test_an_offset_moves_with_the_target_and_a_tracked_match_is_led_too(arena):
    bot, surface = arena(lambda t: [(100 + 800 * t, 60)])
    bot.click("ball", offset=(0, 30))
    bot.click(bot.track("ball")[0])
    surface.click(bot.track("ball")[0])
    assert surface.errors == pytest.approx([30, 30, 5, 5, 5, 5], abs=5)


def test_a_match_from_long_ago_is_clicked_where_it_was_seen(arena):
    bot, surface = arena(lambda t: [(100 + 300 * t, 60)])
    (ball,) = bot.track("ball")
    surface.clock.sleep(2)
    bot.click(ball)
    assert surface.pointer == ball.center


def test_something_that_slides_in_is_clicked_without_overshooting(arena):
    bot, surface = arena(lambda t: [(1000 - 700 * max(0, 1 - t / 0.7) ** 3, 60)])
    bot.click("ball")
    assert max(surface.errors) < 10
    assert surface.pointer.x < 1010


def test_a_still_target_is_clicked_exactly_and_watched_only_the_first_time(arena):
    bot, surface = arena(lambda t: [(300, 60)])
    bot.click("ball")
    surface.looks = 0
    for _ in range(5):
        bot.click("ball")
    assert surface.looks == 5
    assert set(surface.errors) == {0}


def test_a_target_that_sets_off_later_is_noticed(arena):
    bot, surface = arena(lambda t: [(100 + 800 * max(0, t - 3), 60)])
    bot.click("ball")
    surface.clock.now = 3.1
    bot.click("ball")
    assert max(surface.errors) < 12


def test_a_target_that_leaves_is_not_clicked(arena):
    bot, surface = arena(lambda t: [(1850 + 800 * t, 60)])
    with pytest.raises(opnb.MacroFailed):
        bot.click("ball", timeout=0.1)
    assert surface.errors == []


def test_track_gives_velocities_at_once_and_ids_last_as_things_pass_each_other(arena):
    bot, _ = arena(lambda t: [(200 + 400 * t, 30), (1000 - 300 * t, 90), (1800, 60)])
    looks = [{match.id: match.velocity for match in bot.track("ball")} for _ in range(30)]
    assert all(look.keys() == looks[0].keys() for look in looks)
    for look in looks[0], looks[-1]:
        assert sorted(look.values()) == [pytest.approx(v, abs=10) for v in [(-300, 0), (0, 0), (400, 0)]]
    assert all(looks[-1][n] == pytest.approx(looks[0][n], abs=20) for n in looks[0])


def ball_at(x, y=50):
    box = Box.of((x, y, 20, 20))
    return Match("ball", box, box.center, 1)


def test_an_id_outlasts_a_bounce_and_a_moment_out_of_sight_but_is_not_given_to_a_newcomer():
    tracker, ticks = Tracker(), itertools.count(0, 0.05)
    path = [0, 30, 60, 90, 60, 30, 0, None, None, -90]
    seen = [tracker.update([] if x is None else [ball_at(x)], next(ticks)) for x in path]
    assert {match.id for found in seen for match in found} == {1}
    assert seen[5][0].velocity == seen[-1][0].velocity == (-600, 0)
    tracker.update([], next(ticks))
    assert tracker.update([ball_at(400, 300)], next(ticks))[0].id == 2
