"""A macro's own pointer must not hide a button from it."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb.macro import changed, click, gone, repeat, visible, wait
from opnb.macro.runtime.frame_cache import same_outside
from opnb.surfaces.inputs import Button, Move
from tests.support.painted import PaintedSurface

BUTTON = opnb.Box(100, 60, 110, 36)
PLAIN, HOVERED, DISABLED = ("white", "black"), ("#333", "white"), ("#eee", "#bbb")


class Pager(PaintedSurface):
    """A Next button that is inverted under the pointer. On the last page it has the look `last`, or none."""

    def __init__(self, pages, last=None):
        super().__init__(on_input=self._react)
        self.left, self.last, self.clicks = pages, last, 0
        self._draw(hovered=False)

    def _react(self, event):
        hovered = BUTTON.contains(event.point)
        if hovered and isinstance(event, Button) and not event.down:
            self.left, self.clicks = max(0, self.left - 1), self.clicks + 1
        self._draw(hovered)

    def _draw(self, hovered):
        image = Image.new("RGB", self.size, "white")
        if look := (HOVERED if hovered else PLAIN) if self.left else self.last:
            pen = ImageDraw.Draw(image)
            pen.rectangle((BUTTON.x, BUTTON.y, BUTTON.right - 1, BUTTON.bottom - 1), look[0], "#888")
            pen.text(BUTTON.center, "Next page", look[1], ImageFont.load_default(17), "mm")
        self.paint(image)


def bot_on(pager):
    bot = opnb.Controller(pager)
    bot.map["next"] = opnb.Sprite.cut(pager.frame(), BUTTON.pad(4))
    return bot


@pytest.mark.parametrize("last", [None, DISABLED])
def test_a_loop_ends_only_when_the_button_has_really_gone(last):
    with Pager(4, last) as pager:
        bot_on(pager).run(repeat(click("next", timeout=1), until=gone("next")))
        assert pager.clicks == 4


def test_the_next_run_finds_the_button_again():
    with Pager(9) as pager:
        bot = bot_on(pager)
        for _ in range(3):
            bot.run(click("next", timeout=1))
        assert pager.clicks == 3


def test_a_watcher_sees_its_button_come_back_under_the_pointer():
    with Pager(1) as pager:
        bot = bot_on(pager)
        bot.watch(visible("next"), click("next"))
        bot.run(wait(0))
        pager.left = 1
        pager._draw(hovered=True)
        bot.run(wait(0))
        assert pager.clicks == 2


def test_a_hover_effect_does_not_verify_that_it_is_gone():
    with Pager(9) as pager:
        assert not bot_on(pager).run(click("next", verify=gone("next"), timeout=0.2), check=False).ok


def test_the_pointer_stays_where_the_target_has_vanished_and_when_only_looking():
    with Pager(2) as pager:
        bot = bot_on(pager)
        bot.click("next")
        bot.sees(visible("next"))
        assert BUTTON.contains(pager.pointer)
        bot.click("next", verify=gone("next"))
        assert not isinstance(pager.received[-1], Move)


def test_a_hovered_button_is_found_without_input_while_another_controller_drives():
    with Pager(9) as pager:
        bot = bot_on(pager)
        bot.click("next")
        run, sent = opnb.Controller(pager).start(wait(200)), len(pager.received)
        assert (bot.count("next"), bot.sees(visible("next")), len(pager.received)) == (1, True, sent)
        run.cancel()


def test_a_change_of_colour_that_proved_real_is_not_probed_again():
    def toggle(event):
        if isinstance(event, Button) and not event.down:
            pager.left = 1 - pager.left
            pager._draw(hovered=False)

    with Pager(1, last=("#2a4", "black")) as pager:
        pager.on_input, bot = toggle, opnb.Controller(pager)
        both_ways = repeat(click(BUTTON.center, verify=changed()), times=2)
        bot.run(both_ways)
        pager.received.clear()
        bot.run(both_ways)
        assert {event.point for event in pager.received} == {BUTTON.center}


@given(st.integers(-9, 190), st.integers(-9, 110), st.integers(0, 194), st.integers(0, 114))
def test_a_change_of_six_rows_is_seen_unless_it_lies_in_the_box(left, top, x, y):
    box, spot = opnb.Box(left, top, 30, 20), opnb.Box(x, y, 1, 6)
    pixels = np.zeros((120, 200, 3), np.uint8)
    before = opnb.Frame(pixels)
    pixels[spot.slices] = 9
    assume(spot.clip(box) in (None, spot))
    assume(spot.clip(box) or not any(spot.y < edge < spot.bottom for edge in (box.y, box.bottom)))
    assert same_outside(box, before, opnb.Frame(pixels)) == bool(spot.clip(box))
