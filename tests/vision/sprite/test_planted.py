"""Sprites planted in generated scenes: every copy is found, and nothing else."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opnb import Box, Frame, Map, Sprite
from opnb.vision.sprite.candidates import CandidateRanker
from opnb.vision.sprite.search import Search, SpriteHit, one_per_object
from tests.support import scenes
from tests.support.scenes import finds_exactly

rngs = st.integers(0, 2**32).map(np.random.default_rng)
arts, grounds, sides = st.sampled_from(scenes.ARTS), st.sampled_from(scenes.GROUNDS), st.integers(20, 44)


def planted(image, ground, rng, copies=4):
    """A scene with some copies among recoloured, greyed and dimmed ones, and the boxes of the copies."""
    pixels = scenes.ground(ground, rng)
    twins = [scenes.recolored(image), scenes.greyed(image), scenes.dimmed(image)]
    return pixels, scenes.scatter(pixels, [image] * copies + twins, rng)[:copies]


@settings(max_examples=60)
@given(arts, grounds, sides, st.integers(0, 5), rngs)
def test_every_copy_is_found_to_the_pixel_and_no_look_alike(art, ground, side, copies, rng):
    image = scenes.art(art, rng, side)
    pixels, boxes = planted(image, ground, rng, copies)
    matches = Sprite(image).find(Frame(pixels))
    assert sorted(match.box for match in matches) == sorted(boxes)
    for match in matches:
        assert image[match.center.y - match.box.y, match.center.x - match.box.x, 3] == 255


@settings(max_examples=50)
@given(arts, grounds, sides, st.booleans(), rngs)
def test_noise_and_jpeg_lose_nothing(art, ground, side, jpeg, rng):
    image = scenes.art(art, rng, side)
    pixels, boxes = planted(image, ground, rng)
    matches = Sprite(image).find(Frame(scenes.compressed(pixels, 80) if jpeg else scenes.noisy(pixels, rng)))
    assert finds_exactly(matches, boxes)
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)


@settings(max_examples=50)
@given(arts, grounds, st.integers(28, 44), st.sampled_from([0.75, 1.25, 1.5, 2, 3]), st.booleans(), rngs)
def test_a_frame_of_another_scale(art, ground, side, factor, smooth, rng):
    image = scenes.art(art, rng, side)
    pixels, boxes = planted(image, ground, rng)
    matches = Sprite(image).find(scenes.enlarged(pixels, factor, smooth or factor % 1 != 0))
    assert finds_exactly(matches, [box.scale(factor) for box in boxes])
    assert {match.box.w for match in matches} == {round(side * factor)}


@settings(max_examples=30)
@given(st.integers(5, 30), st.integers(5, 30), grounds, st.booleans(), rngs)
def test_a_flat_patch_is_compared_by_colour(width, height, ground, noise, rng):
    def patch(color):
        return np.full((height, width, 4), (*color, 255), np.uint8)

    pixels = scenes.ground(ground, rng)
    red, others = patch((250, 10, 10)), [patch((10, 10, 250)), patch((215, 10, 10))]
    boxes = scenes.scatter(pixels, [red] * 3 + others, rng)[:3]
    assert finds_exactly(Sprite(red).find(Frame(scenes.noisy(pixels, rng, 3 * noise))), boxes)


@settings(max_examples=8)
@given(arts, grounds, st.sampled_from(["exact", "noise", "jpeg"]), rngs)
def test_the_fast_search_agrees_with_scoring_every_position(art, ground, loss, rng):
    image = scenes.art(art, rng, 20)
    pixels = scenes.ground(ground, rng, (80, 52))
    tinted = (image * (0.95, 0.95, 0.95, 1)).astype(np.uint8)
    scenes.scatter(pixels, [image, image, tinted, scenes.recolored(image), scenes.dimmed(image)], rng, gap=3)
    pixels = {"exact": pixels, "noise": scenes.noisy(pixels, rng), "jpeg": scenes.compressed(pixels, 85)}[
        loss
    ]

    search = Search(image, 1, Sprite.DEFAULT_THRESHOLD)
    template, comparison = search.template, search.comparison
    everywhere = np.ndindex(pixels.shape[0] - template.height + 1, pixels.shape[1] - template.width + 1)
    scored = (SpriteHit(comparison.score(pixels, x, y), x, y, comparison) for y, x in everywhere)
    exhaustive = one_per_object(hit for hit in scored if hit.score >= Sprite.DEFAULT_THRESHOLD)

    assert len(exhaustive) >= 2
    spots = [(*np.subtract(template.center_at(hit.x, hit.y), 1), 3, 3) for hit in exhaustive]
    assert finds_exactly(Sprite(image).find(Frame(pixels)), spots)


@pytest.mark.parametrize("art", ["tree", "token", "static", "flat"])
def test_hundreds_of_copies_that_touch_each_other_and_the_edges(art):
    rng = np.random.default_rng(1)
    image = np.full((20, 20, 4), (9, 9, 240, 255), np.uint8) if art == "flat" else scenes.art(art, rng, 20)
    pixels = scenes.ground("meadow", rng, (400, 300))
    boxes = [scenes.paste(pixels, image, x, y) for y in range(0, 300, 20) for x in range(0, 400, 20)]
    assert sorted(match.box for match in Sprite(image).find(Frame(pixels))) == sorted(boxes)


def test_a_transparent_margin_may_hang_over_the_edge():
    rng = np.random.default_rng(2)
    image, pixels = scenes.art("gem", rng), scenes.ground("noise", rng)
    scenes.paste(pixels, image, 0, 0)
    (match,) = Sprite(np.pad(image, ((6, 6), (6, 6), (0, 0)))).find(Frame(pixels))
    assert match.box == (-6, -6, 44, 44)


def test_a_patch_of_a_larger_flat_area_is_one_match():
    pixels = np.full((100, 200, 3), 255, np.uint8)
    pixels[20:57, 30:123] = 0, 160, 0
    assert finds_exactly(Sprite.cut(Frame(pixels), (40, 30, 10, 10)).find(Frame(pixels)), [(70, 35, 12, 8)])


@pytest.mark.parametrize(("side", "noise"), [(31, 0), (12, 0), (20, 3)])
def test_every_empty_cell_between_hairlines_is_a_match(side, noise):
    pixels = np.full((6 * (side + 1) + 21,) * 2 + (3,), 230, np.uint8)
    pixels[10:-10, 10:-10] = 0, 100, 100
    cells = [Box(11 + x * (side + 1), 11 + y * (side + 1), side, side) for y in range(6) for x in range(6)]
    for cell in cells:
        pixels[cell.slices] = 150, 200, 190
    for cell in cells[::5]:
        pixels[cell.pad(-side // 3).slices] = 0
    noisy = (pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8)
    empty = [cell for cell in cells if cell not in cells[::5]]
    assert finds_exactly(Sprite.cut(Frame(pixels), cells[1]).find(Frame(noisy)), empty)


@pytest.mark.parametrize("contrast", [6, 15])
def test_a_nearly_flat_sprite_is_not_a_blank_page(contrast):
    faint = scenes.button("Save", face=(250,) * 3, ink=(250 - contrast,) * 3)[3:-3, 3:-3]
    pixels = np.full((200, 320, 3), 250, np.uint8)
    assert Sprite(faint).find(Frame(pixels)) == []
    box = scenes.paste(pixels, faint, 101, 53)
    assert [match.box for match in Sprite(faint).find(Frame(pixels))] == [box]


def test_a_shape_of_one_colour_is_not_found_inside_a_larger_one():
    rng = np.random.default_rng(3)
    token, pixels = scenes.art("token", rng, 24), scenes.ground("plain", rng)
    pixels[100:180, 100:300] = token[12, 12, :3]
    box = scenes.paste(pixels, token, 20, 20)
    assert [match.box for match in Sprite(token).find(Frame(pixels))] == [box]


def test_a_translucent_sprite():
    rng = np.random.default_rng(4)
    image = scenes.art("static", rng)
    image[..., 3] = 190
    pixels = scenes.ground("clouds", rng)
    boxes = scenes.scatter(pixels, [image] * 3 + [scenes.recolored(image)], rng)[:3]
    assert finds_exactly(Sprite(image).find(Frame(pixels)), boxes)


@settings(max_examples=8)
@given(grounds, st.booleans(), rngs)
def test_sprites_sought_together_find_what_each_does_alone(ground, noise, rng):
    images = [scenes.art(art, rng, int(rng.integers(14, 40))) for art in scenes.ARTS]
    pixels = scenes.ground(ground, rng, (420, 280))
    scenes.scatter(pixels, images * 2, rng)
    frame, game = Frame(scenes.noisy(pixels, rng, 5 * noise)), Map()
    for art, image in zip(scenes.ARTS, images, strict=True):
        game[art] = Sprite(image)
    alone = [
        match._replace(label=art)
        for art, image in zip(scenes.ARTS, images, strict=True)
        for match in Sprite(image).find(frame)
    ]
    assert len(alone) >= 2 * len(images)
    assert game.see(frame).matches == alone


@pytest.mark.parametrize("jpeg", [False, True])
def test_a_page_of_the_sprites_own_colour_is_ruled_out_early(monkeypatch, jpeg):
    card = np.full((40, 40, 4), 255, np.uint8)
    cv2.circle(card, (20, 20), 14, (120, 120, 120, 255))
    pixels = np.full((400, 600, 3), 255, np.uint8)
    boxes = scenes.scatter(pixels, [card] * 3, np.random.default_rng(6))
    ranked, left = CandidateRanker.ranked, []
    monkeypatch.setattr(CandidateRanker, "ranked", lambda *given: left.extend(given[-1]) or ranked(*given))
    assert finds_exactly(Sprite(card).find(Frame(scenes.compressed(pixels) if jpeg else pixels)), boxes)
    assert len(left) < 0.05 * 400 * 600


def test_variants_share_a_label_and_never_count_an_object_twice():
    rng = np.random.default_rng(5)
    first, second = scenes.art("tree", rng), scenes.art("gem", rng, 24)
    pixels = scenes.ground("meadow", rng)
    boxes = scenes.scatter(pixels, [first, second, first], rng)
    matches = Sprite(first, second).with_variant(first[2:-2]).find(Frame(pixels))
    assert finds_exactly(matches, boxes)


@pytest.mark.parametrize("factor", [1.1, 1.25, 1.5])
@pytest.mark.parametrize("how", [cv2.INTER_NEAREST, cv2.INTER_LINEAR])
def test_copies_in_a_resized_picture_are_not_taken_for_rivals(factor, how):
    """Each lands on another fraction of a pixel, so no two are quite alike."""
    rng, image = np.random.default_rng(5), scenes.button("Level 6")
    pixels = scenes.ground("plain", rng, (480, 300))
    scenes.scatter(pixels, [image] * 8, rng)
    frame = Frame(cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=how), factor)
    passing = [match for match in Sprite(image, threshold=0.799).find(frame) if match.score >= 0.8]
    assert len(passing) > 1
    assert Sprite(image).find(frame) == passing
