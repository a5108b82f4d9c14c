import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, Box, Point

boxes = st.builds(Box, st.integers(-12, 12), st.integers(-12, 12), st.integers(1, 12), st.integers(1, 12))


def pixels(box):
    return {(x, y) for x in range(box.x, box.right) for y in range(box.y, box.bottom)} if box else set()


@given(boxes, boxes)
def test_clip_is_the_shared_pixels(one, other):
    assert pixels(one.clip(other)) == pixels(one) & pixels(other)


@given(boxes, boxes)
def test_union_is_the_tightest_box_round_both(one, other):
    xs, ys = zip(*(pixels(one) | pixels(other)), strict=True)
    assert one.union(other) == (min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


@given(boxes, st.tuples(st.integers(-15, 25), st.integers(-15, 25)))
def test_a_box_contains_its_pixels_and_its_center(box, point):
    assert box.contains(point) == (point in pixels(box))
    assert box.contains(box.center)


@given(boxes, st.integers(1, 12), st.floats(1.01, 4))
def test_boxes_that_touch_still_touch_when_scaled(box, width, factor):
    neighbour = Box(box.right, box.y, width, box.h)
    assert box.scale(factor).right == neighbour.scale(factor).x


@pytest.mark.parametrize("value", [(1, 2, 3), (0, 0, 0, 5), (0, 0, 5, -1), "1234", None, (0, 0, 1e999, 1)])
def test_a_bad_box_is_refused(value):
    with pytest.raises(BadArgument, match="box"):
        Box.of(value)


@pytest.mark.parametrize("value", [(1,), "12", None, (float("nan"), 0)])
def test_a_bad_point_is_refused(value):
    with pytest.raises(BadArgument, match="point"):
        Point.of(value)
