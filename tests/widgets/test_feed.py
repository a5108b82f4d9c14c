import io
import threading
import time

import numpy as np
import pytest
from PIL import Image

from opnb.widgets.feed import MOST_UNACKNOWLEDGED, Feed
from opnb.widgets.link import Link
from tests.support.fake_view import FakeView
from tests.support.painted import PaintedSurface


class Bench:
    """A feed of a surface that is one flat grey."""

    def __init__(self):
        self.surface = PaintedSurface((32, 20))
        self.link = Link(lambda message, buffers: None)
        self.feed = Feed(self.link, lambda: self.surface, fps=60)

    def watch(self, **options):
        view = FakeView(self.link, **options)
        view.send("feed.show", showing=True)
        view.until(lambda: greys(view))
        return view

    def paint(self, grey):
        self.surface.paint(np.full((20, 32, 3), grey, np.uint8))

    def show(self, view, grey):
        self.paint(grey)
        view.until(lambda: greys(view)[-1] == grey)

    def flicker(self):
        for grey in range(100, 130):
            self.paint(grey)
            time.sleep(0.01)


def greys(view):
    return [Image.open(io.BytesIO(jpeg)).getpixel((0, 0))[0] for _, [jpeg] in view.heard("feed.frame")]


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    bench.link.close()
    bench.surface.close()


def test_a_still_screen_is_sent_once(bench):
    view = bench.watch()
    view.send("feed.drawn", number=1)
    for _ in range(5):
        bench.paint(0)
        time.sleep(0.05)
    bench.show(view, 80)
    assert greys(view) == [0, 80]
    assert view.heard("feed.frame")[1][0] == {"number": 2, "size": [32, 20]}


def test_frames_in_flight_are_bounded_and_the_newest_wins(bench):
    view = bench.watch()
    for grey in range(1, MOST_UNACKNOWLEDGED):
        bench.show(view, grey * 8)
    bench.flicker()
    bench.paint(200)
    assert bench.feed.sent == MOST_UNACKNOWLEDGED

    view.send("feed.drawn", number=MOST_UNACKNOWLEDGED)
    view.until(lambda: len(greys(view)) > MOST_UNACKNOWLEDGED)
    assert greys(view)[MOST_UNACKNOWLEDGED:] == [200]
    assert bench.feed.age > 0


def test_the_feed_rests_while_hidden_and_catches_up_when_shown(bench):
    view = bench.watch()
    view.send("feed.show", showing=False)
    bench.flicker()
    bench.paint(200)
    view.send("feed.show", showing=True)
    view.until(lambda: len(greys(view)) > 1)
    assert greys(view) == [0, 200]


def test_a_picture_taken_before_a_view_showed_again_is_not_sent(bench, monkeypatch):
    view, take = bench.watch(), bench.surface.next_preview
    waiting, taken, carry_on = threading.Event(), threading.Event(), threading.Event()

    def take_and_stall(*arguments):
        waiting.set()
        if preview := take(*arguments):
            taken.set()
            carry_on.wait(60)
        return preview

    monkeypatch.setattr(bench.surface, "next_preview", take_and_stall)
    assert waiting.wait(60)
    bench.paint(100)
    assert taken.wait(60)
    view.send("feed.show", showing=False)
    bench.paint(200)
    view.send("feed.show", showing=True)
    carry_on.set()
    view.until(lambda: len(greys(view)) > 1)
    assert greys(view) == [0, 200]


def test_a_second_view_gets_a_still_picture_and_its_leaving_frees_the_feed(bench):
    first, second = bench.watch(), bench.watch()
    assert greys(second) == [0]
    second.send("leave")
    for grey in range(8, 8 * 3 * MOST_UNACKNOWLEDGED, 8):
        first.send("feed.drawn", number=bench.feed.sent)
        bench.show(first, grey)


def test_the_feed_trickles_on_when_a_busy_cell_holds_up_acknowledgements(bench, monkeypatch):
    view = bench.watch(fast=False)
    monkeypatch.setattr(bench.link, "_cell_is_running", lambda: True)
    for grey in range(8, 8 * (MOST_UNACKNOWLEDGED + 3), 8):
        bench.show(view, grey)
    assert bench.feed.sent > MOST_UNACKNOWLEDGED


def test_a_closed_surface_is_reported_and_the_feed_follows_to_the_next(bench):
    view = bench.watch()
    bench.surface.close()
    assert "is closed" in view.shared("feed", lambda feed: feed["problem"])["problem"]
    bench.surface = PaintedSurface((32, 20))
    bench.show(view, 160)
    view.shared("feed", lambda feed: feed["problem"] is None)
