import colorsys
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb import BadArgument, Color, Frame
from tests.support import scenes

RED = Color((200, 0, 0), (255, 60, 60))


def squares(*sides, color=(230, 20, 20), scale=1):
    pixels = np.full((60, 50 * len(sides), 3), 255, np.uint8)
    for number, side in enumerate(sides):
        pixels[5 : 5 + side, 50 * number : 50 * number + side] = color
    return Frame(pixels, scale)


def test_blobs_come_largest_first_with_no_cap():
    matches = RED.find(squares(*[5] * 40, 10))
    assert len(matches) == 41
    assert [(match.box, match.score) for match in matches[:2]] == [
        ((2000, 5, 10, 10), 1),
        ((0, 5, 5, 5), 0.25),
    ]


def test_area_limits_follow_the_frames_scale():
    medium = Color(RED.lo, RED.hi, min_area=50, max_area=200)
    assert [match.box.w for match in medium.find(squares(5, 10, 20))] == [10]
    assert [match.box.w for match in medium.find(squares(10, 20, 40, scale=2))] == [20]
    assert medium.near_misses(squares(5))[0].text == "covers 25 pixels, and needs 50 to 200"


def test_a_nearby_colour_is_a_near_miss():
    frame = squares(10, color=(180, 20, 20))
    assert RED.find(frame) == []
    assert "(180, 20, 20)" in RED.near_misses(frame)[0].text


@given(st.integers(0, 360), st.integers(0, 360), st.tuples(*[st.integers(0, 255)] * 3))
def test_a_hue_range_agrees_with_colorsys_and_wraps_through_red(lo, hi, rgb):
    hue = colorsys.rgb_to_hsv(*rgb)[0] * 360
    gap = min(abs((hue - end + 180) % 360 - 180) for end in (lo, hi))
    inside = gap < 1e-9 or (lo <= hue <= hi if lo <= hi else hue >= lo or hue <= hi)
    found = Color.hsv((lo, 0, 0), (hi, 1, 1)).find(Frame(np.full((3, 3, 3), rgb, np.uint8)))
    assert bool(found) == inside or 1e-9 < gap < 0.02


def test_the_click_point_of_a_ring_is_on_the_ring():
    pixels = np.zeros((80, 120, 3), np.uint8)
    cv2.circle(pixels, (70, 40), 25, (255, 0, 0), 5)
    (match,) = RED.find(Frame(pixels), region=(30, 5, 90, 75))
    assert pixels[match.center.y, match.center.x, 0] == 255


@pytest.mark.parametrize("hue", [(255, 12, 0), (255, 0, 12), (30, 60, 255)])
def test_a_loose_sample_takes_the_shades_of_the_object_and_not_the_ground(hue):
    rng = np.random.default_rng(1)
    pixels, ball = scenes.ground("meadow", rng), scenes.art("token", rng, 24)
    ball[..., :3] = np.linspace(0.6, 1, 24)[:, None] * hue
    boxes = scenes.scatter(pixels, [ball] * 3 + [scenes.greyed(ball), scenes.recolored(ball)], rng)
    frame = Frame(pixels)
    color = Color.sample(frame, boxes[0].pad(6))
    assert sorted(match.box for match in color.find(frame)) == sorted(boxes[:3])
    assert eval(color.to_python(), {"opnb": opnb}) == color == pickle.loads(pickle.dumps(color))


def test_one_pixel_is_a_sample_and_a_range_can_be_widened():
    dark = squares(10, color=(180, 20, 20))
    color = Color.sample(squares(10), (2, 7, 1, 1))
    assert color.mask(squares(10)).sum() == 100
    assert not color.find(dark)
    assert color.including(dark, (2, 7, 1, 1)).find(dark)


def test_one_colour_may_be_given_alone_and_by_name():
    frame = Frame(np.array([[(255, 0, 0)] * 4 + [(254, 0, 0)] * 4], np.uint8))
    assert Color("red") == Color("#f00") == Color((255, 0, 0)) == Color((255, 0, 0), (255, 0, 0))
    assert [match.box for match in Color("red").find(frame)] == [(0, 0, 4, 1)]
    assert [match.box for match in Color("#fe0000", "red").find(frame)] == [(0, 0, 8, 1)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Color((9, 0, 0), (0, 9, 9)), "above hi"),
        (lambda: Color("123", (9, 9, 9)), "red, green, blue"),
        (lambda: Color("rde"), "'red'"),
        (lambda: Color("#ff000080"), "red, green, blue"),
        (lambda: Color.hsv("black", (9, 1, 1)), "hue, saturation"),
        (lambda: Color((0, 0), (9, 9, 9)), "red, green, blue"),
        (lambda: Color.hsv((0, 50, 50), (10, 255, 255)), "from 0 to 1"),
        (lambda: Color(RED.lo, RED.hi, min_area=9, max_area=5), "below min_area"),
    ],
)
def test_bad_ranges_are_named(make, message):
    with pytest.raises(BadArgument, match=message):
        make()
