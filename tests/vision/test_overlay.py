import numpy as np
import pytest

from opnb import BadArgument, Box, Frame, Match, Point
from opnb.vision.overlay import draw_grid, draw_matches, label_color, zoom

GREY = Frame(np.full((200, 300, 3), 90, np.uint8), 2)


def test_a_match_is_boxed_and_named_without_hiding_it():
    box = Box(100, 80, 60, 40)
    drawn = draw_matches(GREY, [Match("tree", box, Point(130, 100), 0.97)])
    assert (drawn.size, drawn.scale) == (GREY.size, 2)
    assert tuple(drawn.pixels[100, 99]) == tuple(drawn.pixels[100, 130]) == label_color("tree")
    assert (drawn.pixels[80:95, 100:160] == 90).all()
    assert drawn.pixels[66:77, 102:150].max(axis=2).min() < 60


def test_the_words_of_a_text_area_are_only_boxed():
    word, area = (
        Match("chat", Box(100, 80, 60, 20), Point(130, 90), 0.9, "logs"),
        {"chat": (10, 30, 280, 160)},
    )
    added = (
        draw_matches(GREY, [word], regions=area).pixels != draw_matches(GREY, [], regions=area).pixels
    ).any(2)
    assert added.sum() == added[word.box.pad(4).slices].sum() > 0
    assert not added[word.box.pad(-2).slices].any()


def test_any_label_at_any_edge_can_be_drawn():
    match = Match("森\n<b>" * 40, Box(-20, -20, 30, 30), Point(2, 2), 1)
    assert not draw_matches(GREY, [match], [match], {"all": (0, 0, 900, 900)}).same_pixels(GREY)


def test_grid_lines_lie_on_their_coordinates():
    assert np.flatnonzero(draw_grid(GREY, 50).pixels[130, 40:, 0] > 90).tolist() == [10, 60, 110, 160, 210]
    with pytest.raises(BadArgument, match="at least 10"):
        draw_grid(GREY, 1)


def test_zoom_keeps_pixels_square_and_rules_frame_coordinates():
    frame = Frame(np.random.default_rng(1).integers(0, 256, (50, 50, 3), np.uint8))
    assert (zoom(frame, (40, 10, 30, 8), 4).pixels[3::4, ::4] == frame.pixels[10:18, 40:]).all()
    ruled = zoom(GREY, (95, 0, 20, 20), 8, grid=True)
    assert np.flatnonzero(ruled.pixels[130, 30:, 0] > 90).tolist() == [10, 90]
    with pytest.raises(BadArgument, match="whole number"):
        zoom(frame, frame.box, 1000)
