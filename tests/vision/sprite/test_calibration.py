"""Margins, near misses, thresholds from examples, and sizes that no frame announces."""

import re

import numpy as np
import pytest

from opnb import BadArgument, Frame, Sprite
from opnb.vision.sprite import find_scale
from opnb.vision.sprite.comparison import Comparison
from tests.support import scenes
from tests.support.scenes import finds_exactly

GEM = scenes.art("gem", np.random.default_rng(1), 40)
TREE = scenes.art("tree", np.random.default_rng(1), 40)


def scene(*images, ground="gradient"):
    rng = np.random.default_rng(2)
    pixels = scenes.ground(ground, rng, (440, 240))
    boxes = scenes.scatter(pixels, images, rng)
    return Frame(pixels), boxes


@pytest.mark.parametrize(
    ("image", "twin", "why"),
    [
        (GEM, scenes.greyed(GEM), "greyer"),
        (scenes.greyed(GEM), GEM, "more colourful"),
        (GEM, scenes.recolored(GEM), "different colour"),
        (TREE, (TREE * (0.7, 0.7, 0.7, 1)).astype(np.uint8), "darker|less contrast"),
        (scenes.button("Save"), scenes.button("Save", ink=(160, 160, 160)), "less contrast"),
        (scenes.button("Save"), scenes.button("Sane"), r"differs in detail near \(4\d, 1\d\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_near_miss_says_where_and_why(image, twin, why):
    frame, (box,) = scene(twin)
    sprite = Sprite(image)
    assert sprite.find(frame) == []
    miss = sprite.near_misses(frame)[0]
    assert box.contains(miss.center)
    assert 0 <= miss.score < sprite.threshold
    assert re.search(why, miss.text)


def test_a_blank_page_is_called_plain():
    miss = Sprite(scenes.button("Save")).near_misses(Frame(np.full((90, 200, 3), 240, np.uint8)))[0]
    assert "plain" in miss.text


def test_the_margin_is_the_gap_to_the_best_false_match():
    frame, boxes = scene(GEM, GEM, scenes.dimmed(GEM))
    margin = Sprite(GEM).margin(frame)
    assert finds_exactly(margin.matches, boxes[:2])
    assert margin.misses[0].box == boxes[2]
    assert margin.value == 1 - margin.misses[0].score > 0.3
    assert margin.to_pandas()["match"].tolist()[:3] == [True, True, False]
    assert "2 matches from 1.00" in repr(margin)
    assert not margin.picture.same_pixels(frame)


def test_marked_examples_move_the_threshold_either_way():
    slightly, much = ((GEM * (light, light, light, 1)).astype(np.uint8) for light in (0.92, 0.7))
    frame, (same, near, far, _) = scene(GEM, slightly, much, scenes.recolored(GEM))
    sprite = Sprite(GEM)
    assert finds_exactly(sprite.find(frame), [same, near])
    strict = sprite.tuned([(frame, same, True), (frame, near.center, False)])
    assert finds_exactly(strict.find(frame), [same])
    assert finds_exactly(sprite.tuned([(frame, far, True)]).find(frame), [same, near, far])
    assert sprite.threshold == Sprite.DEFAULT_THRESHOLD
    with pytest.raises(BadArgument, match="No threshold separates"):
        sprite.tuned([(frame, far, True), (frame, near, False)])


@pytest.mark.parametrize("ground", ["plain", "meadow"])
def test_the_lowest_threshold_scores_few_places_and_loses_no_match(monkeypatch, ground):
    frame, boxes = scene(TREE, TREE, ground=ground)
    measure, places = Comparison.measure, []
    monkeypatch.setattr(Comparison, "measure", lambda *place: places.append(place) or measure(*place))
    assert finds_exactly(Sprite(TREE, threshold=0.05).find(frame)[:2], boxes)
    assert len(places) < 8 * frame.box.area / boxes[0].area


@pytest.mark.parametrize(("factor", "smooth"), [(0.6, True), (1.37, True), (3, False)])
@pytest.mark.parametrize("image", [TREE, scenes.button("Save")], ids=["tree", "button"])
def test_an_unknown_size_is_found(image, factor, smooth):
    frame, boxes = scene(image, image, scenes.dimmed(image), ground="meadow")
    unmarked = Frame(scenes.enlarged(frame.pixels, factor, smooth).pixels)
    found, matches = find_scale(Sprite(image), unmarked)
    assert found == pytest.approx(factor, rel=0.03)
    assert finds_exactly(matches, [box.scale(factor) for box in boxes[:2]])
    assert finds_exactly(Sprite(image).resized(found).find(unmarked), [match.box for match in matches])


def test_a_miss_explains_a_mismatch_of_size():
    frame, _ = scene(TREE)
    unmarked = Frame(scenes.enlarged(frame.pixels, 2, smooth=False).pixels)
    assert "2 times the sprite's size" in Sprite(TREE).near_misses(unmarked)[0].text
    assert find_scale(Sprite(GEM), unmarked) is None


@pytest.mark.parametrize(("scale", "dots"), [(2, 4), (0.5, 1), (1.25, 2), (1.75, 3)])
def test_pixel_art_may_snap_to_whole_dots_or_keep_its_size(scale, dots):
    frame, boxes = scene(TREE, TREE, scenes.recolored(TREE), ground="meadow")

    def drawn(times, scale):
        return Frame(frame.pixels.repeat(times, axis=0).repeat(times, axis=1), scale)

    sprite = Sprite.cut(drawn(2, 1), boxes[0].scale(2).pad(7))
    assert finds_exactly(sprite.find(drawn(dots, scale)), [box.scale(dots) for box in boxes[:2]])
