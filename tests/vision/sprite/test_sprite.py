"""The Sprite object: its inputs, files, edits and regions."""

import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from opnb import BadArgument, BadFile, Box, Frame, OutOfFrame, Sprite
from tests.support import scenes

TREE = scenes.art("tree", np.random.default_rng(1))


def meadow(*corners):
    pixels = scenes.ground("meadow", np.random.default_rng(2))
    for corner in corners:
        scenes.paste(pixels, TREE, *corner)
    return Frame(pixels)


def corners(matches):
    return [match.box[:2] for match in matches]


def test_a_file_keeps_the_mask_and_scale_under_any_name(tmp_path):
    sprite = Sprite(TREE, scale=1.5)
    assert Sprite.open(sprite.save(tmp_path / "forêt 森" / "chêne.PNG")) == sprite


@pytest.mark.parametrize("mode", ["RGBA", "P", "LA"])
def test_transparency_is_read_in_each_png_mode(tmp_path, mode):
    Image.fromarray(TREE).convert(mode).save(tmp_path / "tree.png")
    assert (Sprite.open(tmp_path / "tree.png").mask() == (TREE[..., 3] > 0)).all()


def test_a_missing_or_invisible_file_is_an_error(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    with pytest.raises(BadFile, match=r"clear\.png.*no visible pixels"):
        Sprite.open(tmp_path / "clear.png")
    with pytest.raises(BadFile, match="does not exist"):
        Sprite.open(tmp_path / "absent.png")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sprite("tree.png"), "Sprite.open"),
        (lambda: Sprite(np.zeros((4, 4))), "uint8"),
        (lambda: Sprite(np.broadcast_to(np.uint8(9), (9000, 9000, 3))), "9000x9000"),
        (lambda: Sprite(TREE, threshold=80), "threshold"),
        (lambda: Sprite(TREE, scale=0), "scale"),
        (lambda: Sprite(TREE).find(TREE), "Expected a Frame"),
        (lambda: Sprite(TREE).with_mask(np.ones((3, 3))), "shape"),
        (lambda: Sprite(TREE).without_variant(0), "only image"),
        (lambda: Sprite(TREE).mask(1), "numbered 0 to 0"),
        (lambda: Sprite.cut(TREE, (0, 0, 4, 4)), "takes a Frame"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(BadArgument, match=message):
        make()


def test_regions_narrow_the_search_and_keep_frame_coordinates():
    frame, sprite = meadow((10, 10), (200, 100)), Sprite(TREE)
    assert corners(sprite.find(frame, region=(200, 100, 32, 32))) == [(200, 100)]
    assert corners(sprite.with_region((-50, -50, 150, 150)).find(frame)) == [(10, 10)]
    assert sprite.with_region((0, 0, 90, 90)).find(frame, region=(100, 0, 200, 200)) == []
    assert sprite.find(frame, region=(0, 0, 5, 5)) == sprite.near_misses(frame, region=(0, 0, 5, 5)) == []
    with pytest.raises(OutOfFrame):
        sprite.find(frame, region=(900, 900, 10, 10))


def test_a_result_never_depends_on_an_earlier_search():
    sprite = Sprite(TREE)
    sprite.find(meadow((10, 10))).clear()
    assert corners(sprite.find(meadow((10, 10)))) == [(10, 10)]
    assert corners(sprite.find(meadow((11, 10)))) == [(11, 10)]
    frames = [meadow((5 * n, 3 * n)) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(sprite.find, frames * 3))
    assert [corners(matches) for matches in found] == [[(5 * n, 3 * n)] for n in range(12)] * 3


def test_searching_does_not_keep_old_frames_or_sprites_alive():
    frame, sprite = meadow((10, 10)), Sprite(TREE)
    sprite.find(frame)
    pixels, image = weakref.ref(frame.pixels), weakref.ref(sprite.images[0])
    del frame, sprite
    Sprite(TREE).find(meadow())
    assert pixels() is None
    assert image() is None


def test_pickling():
    frame, tree = meadow((10, 10)), Sprite(TREE, threshold=0.9)
    tree.label = "tree"
    tree.find(frame)
    copy = pickle.loads(pickle.dumps(tree))
    assert copy == tree
    assert copy.find(frame) == tree.find(frame) != []
    assert repr(copy) == "<Sprite 'tree' 32x32 scale=1 threshold=0.9>"


def test_a_brush_masks_and_restores():
    frame = meadow((10, 10))
    covered = frame.pixels.copy()
    covered[22:25, 18:34] = 255, 0, 255
    sprite = Sprite(TREE)
    assert sprite.find(Frame(covered)) == []
    mended = sprite.painted([(8, 13), (23, 13)], radius=2, keep=False)
    assert corners(mended.find(Frame(covered))) == [(10, 10)]
    assert mended.painted([(8, 13), (23, 13)], radius=2) == sprite
    assert sprite.painted([(16, 16)], keep=False).mask().sum() == sprite.mask().sum() - 1


def test_a_variant_of_another_scale_is_brought_to_the_sprites_own():
    doubled = Sprite(scenes.recolored(TREE).repeat(2, axis=0).repeat(2, axis=1), scale=2)
    both = Sprite(TREE).with_variant(doubled)
    assert (both.images[1] == scenes.recolored(TREE)).all()
    assert both.without_variant(1) == Sprite(TREE)


@settings(max_examples=60)
@given(
    st.tuples(st.integers(0, 39), st.integers(0, 29), st.integers(1, 45), st.integers(1, 35)),
    st.sampled_from(scenes.GROUNDS),
    st.sampled_from([0.3, 1.1, 2]),
)
def test_any_box_of_any_frame_can_be_cut_and_sought(box, ground, scale):
    rng = np.random.default_rng(box)
    pixels = scenes.ground(ground, rng, (40, 30))
    scenes.paste(pixels, scenes.art("tree", rng, 20), 12, 5)
    sprite = Sprite.cut(Frame(pixels), box)
    assert sprite.find(Frame(pixels))
    margin = sprite.margin(Frame(pixels, scale))
    assert all(0 <= match.score <= 1 for match in margin.matches + margin.misses)


@pytest.mark.parametrize("margin", range(2, 12))
def test_the_corner_of_an_empty_field_is_found_exactly(margin):
    page = np.full((60, 240, 3), 255, np.uint8)
    page[20, 31:206] = page[40, 31:206] = page[21:40, 30] = page[21:40, 206] = 118
    frame, box = Frame(page), Box(30, 20, 173, 17)
    assert [match.box for match in Sprite(frame.crop(box)).find(frame, box.pad(margin))] == [box]
