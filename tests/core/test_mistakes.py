"""Ordinary slips: each either does what was meant, or raises an error that says what to do."""

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb.macro import click, wait
from opnb.vision.overlay import draw_grid, zoom
from tests.support.painted import PaintedSurface

IMAGE = Image.effect_mandelbrot((60, 40), (-2, -1, 1, 1), 50).convert("RGB")
FRAME, BOX = opnb.Frame(IMAGE), (5, 5, 20, 20)


def test_a_tilde_is_the_home_folder_for_every_kind_of_file(tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    macro, sprite = opnb.Macro(click((5, 5))), opnb.Sprite(IMAGE)
    with PaintedSurface() as screen:
        trace = opnb.Controller(screen).run(macro).trace
    assert opnb.Frame.open(FRAME.save("~/frame.png")).same_pixels(opnb.Frame.open("~/frame.png"))
    assert sprite.save("~/sprite.png") == home / "sprite.png"
    macro.save("~/macro.json"), trace.save("~/trace.zip"), trace.save("~/trace.zip")
    trace.to_gif("~/trace.gif"), trace.to_html("~/trace.html")
    assert (opnb.Sprite.open("~/sprite.png"), opnb.Macro.load("~/macro.json")) == (sprite, macro)
    assert len(opnb.Trace.load("~/trace.zip")) == 1
    assert list(tmp_path.iterdir()) == [home]
    with pytest.raises(opnb.BadFile, match="left alone"):
        macro.save("~/frame.png")


def test_a_second_step_given_to_run_is_not_dropped():
    with PaintedSurface() as screen:
        with pytest.raises(opnb.BadArgument, match=r"opnb\.Macro"):
            opnb.Controller(screen).run(click((1, 1)), click((2, 2)))
        assert not screen.received


def test_numpy_numbers_are_numbers():
    assert opnb.Frame(IMAGE, np.float32(2)).scale == 2
    assert wait(np.int64(2)) == wait(2)
    with PaintedSurface() as screen:
        screen.click(3, 4, clicks=np.int64(2), hold=np.float32(0))
        assert screen.presses == 2


def test_a_surface_clicks_a_point_a_box_or_a_match():
    box = opnb.Box(*BOX)
    with PaintedSurface() as screen:
        for target in (box.center, box, opnb.Match("a", box, box.center, 1)):
            screen.click(target, hold=0)
        assert {event.point for event in screen.received} == {box.center}


@pytest.mark.parametrize(
    "slip",
    [
        lambda: opnb.Frame.open(IMAGE),
        lambda: FRAME.save(None),
        lambda: opnb.Macro.load(None),
        lambda: opnb.Trace.load(None),
        lambda: opnb.Color.sample(IMAGE, BOX),
        lambda: opnb.Color((0, 0, 0), (9, 9, 9)).mask(IMAGE),
        lambda: opnb.Color((0.8, 0, 0), (1, 0.2, 0.2)),
        lambda: opnb.Sprite(IMAGE).refined(IMAGE, BOX),
        lambda: opnb.Sprite(IMAGE).tuned([(FRAME, BOX)]),
        lambda: opnb.Grid(BOX, 2, 2).read(IMAGE),
        lambda: zoom(IMAGE, BOX),
        lambda: draw_grid(IMAGE),
        lambda: opnb.Browser(profile=3),
        lambda: opnb.Browser(allow=3),
    ],
)
def test_a_wrong_argument_is_named(slip):
    with pytest.raises(opnb.BadArgument):
        slip()
