"""Sprites that allow a change find it, report it, and still refuse other things."""

import pickle
import re

import numpy as np
import pytest

import opnb
from opnb import Box, Frame, Macro, Map, Sprite
from opnb.core.errors import BadArgument, BadFile
from opnb.macro import click
from tests.support import scenes

FIGURE = scenes.walker(2)
SMALL = (400, 260)


def scene(images, seed=0, ground="meadow", size=SMALL):
    rng = np.random.default_rng(seed)
    pixels = scenes.ground(ground, rng, size)
    return pixels, scenes.scatter(pixels, images, rng, gap=4)


def degrees_apart(one, other):
    return abs((one - other + 180) % 360 - 180)


@pytest.mark.parametrize("ground", scenes.GROUNDS)
def test_each_copy_gives_its_angle_size_and_side(ground, full):
    sprite = Sprite(FIGURE).allowing(mirror=True, rotation=True, scale=(0.5, 2))
    for seed in range(8 if full else 1):
        rng = np.random.default_rng([seed, len(ground)])
        poses = [(rng.uniform(0, 360), 2 ** rng.uniform(-0.8, 1), bool(n % 2)) for n in range(4)]
        others = [scenes.walker(2, coat=(40, 170, 200)), scenes.art("tree", rng, 40)]
        images = [scenes.posed(FIGURE, *pose) for pose in poses] + [scenes.posed(each, 70) for each in others]
        pixels, boxes = scene(images, seed, ground, (640, 480))
        found = sprite.find(Frame(pixels))
        assert scenes.finds_exactly(found, boxes[:4])
        for (angle, scale, mirrored), image, box in zip(poses, images, boxes, strict=False):
            (match,) = [each for each in found if box.contains(each.center)]
            assert degrees_apart(match.angle, angle) <= 3
            assert (match.scale, match.mirrored) == (pytest.approx(scale, rel=0.06), mirrored)
            assert image[match.center.y - box.y, match.center.x - box.x, 3] > 200


def covered(image):
    image = image.copy()
    image[-14:] = (90, 20, 160, 255)
    return image


@pytest.mark.parametrize(
    ("changed", "advice"),
    [
        (FIGURE[:, ::-1], "mirror=True"),
        (scenes.posed(FIGURE, 115), "rotation=True"),
        (scenes.posed(FIGURE, 200, 1.5), "rotation=True, scale=(0.5, 2.0)"),
        (scenes.recolored(FIGURE), "recolor=True"),
        (covered(FIGURE), "cover=0.25"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_default_is_strict_and_its_near_miss_names_an_allowance_that_works(changed, advice):
    pixels, (box,) = scene([changed])
    frame, sprite = Frame(pixels), Sprite(FIGURE)
    assert sprite.find(frame) == []
    miss = sprite.near_misses(frame)[0]
    assert box.contains(miss.center)
    assert miss.score < sprite.threshold
    assert miss.text.endswith(f"use sprite.allowing({advice})")
    allowing = eval(miss.text.rpartition("use ")[2], {"sprite": sprite})
    assert scenes.finds_exactly(allowing.find(frame), [box])
    assert allowing.score_at(frame, miss.center) >= allowing.threshold


def test_no_allowance_is_advised_where_the_object_is_absent():
    pixels, _ = scene([scenes.art(kind, np.random.default_rng(1)) for kind in scenes.ARTS])
    assert not any("allowing" in miss.text for miss in Sprite(FIGURE).near_misses(Frame(pixels)))


@pytest.mark.parametrize(
    "allowed",
    [{"mirror": True}, {"rotation": True, "scale": (0.5, 2)}, {"recolor": True}, {"cover": 0.4}],
    ids=str,
)
def test_another_caption_is_not_an_allowed_change(allowed):
    pixels, boxes = scene(
        [scenes.button(word) for word in ("Level 6", "Level 8", "Level", "")], ground="plain"
    )
    (match,) = Sprite(scenes.button("Level 6")).allowing(**allowed).find(Frame(pixels))
    assert match == (match.label, boxes[0], boxes[0].center, 1, None, 0, 1, False, None, None)


def test_a_dark_theme_and_a_cover_combine():
    dark, other = (scenes.button(words) ^ np.uint8([255, 255, 255, 0]) for words in ("Save all", "Open all"))
    dark[:, -14:, :3] = (200, 30, 30)
    pixels, boxes = scene([dark, other])
    sprite = Sprite(scenes.button("Save all")).allowing(recolor=True)
    assert sprite.find(Frame(pixels)) == []
    assert scenes.finds_exactly(sprite.allowing(cover=0.3).find(Frame(pixels)), boxes[:1])


def test_the_click_point_is_on_the_part_that_shows_and_too_much_cover_is_a_miss():
    art = scenes.art("static", np.random.default_rng(3), 48)
    pixels, (box,) = scene([art])
    lid = Box(box.x + 16, box.y + 16, 40, 40)
    pixels[lid.slices] = (250, 250, 250)
    (match,) = Sprite(art).allowing(cover=0.5).find(Frame(pixels))
    assert match.box == box
    assert box.contains(match.center)
    assert not lid.contains(match.center)
    assert Sprite(art).allowing(cover=0.3).find(Frame(pixels)) == []


def test_the_frames_edge_counts_as_cover():
    pixels, _ = scene([FIGURE])
    scenes.paste(pixels, FIGURE[10:], 0, 0)
    assert len(Sprite(FIGURE).find(Frame(pixels))) == 1
    assert Box(0, -10, 40, 48) in [
        match.box for match in Sprite(FIGURE).allowing(cover=0.3).find(Frame(pixels))
    ]


def test_a_crowd_is_found_whole_and_a_region_narrows_it():
    angles = np.random.default_rng(2).uniform(0, 360, 40)
    pixels, boxes = scene([scenes.posed(FIGURE, angle) for angle in angles], size=(800, 480))
    sprite = Sprite(FIGURE).allowing(rotation=True)
    assert scenes.finds_exactly(sprite.find(Frame(pixels)), boxes)
    assert scenes.finds_exactly(sprite.find(Frame(pixels), boxes[7]), [boxes[7]])


def test_sizes_are_relative_to_the_frames_scale_and_bounded():
    pixels, boxes = scene([scenes.posed(FIGURE, 0, size) for size in (2.6, 1.2)], size=(480, 320))
    (match,) = Sprite(FIGURE).allowing(scale=(1, 1.5)).find(Frame(pixels, scale=2))
    assert boxes[0].contains(match.center)
    assert match.scale == pytest.approx(1.3, rel=0.04)


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (2, 60), (30, 30)])
def test_tiny_and_plain_pictures_are_safe(size):
    everything = {"mirror": True, "rotation": True, "scale": (0.25, 4), "recolor": True, "cover": 0.5}
    plain = np.full((*size, 3), 90, np.uint8)
    assert Sprite(FIGURE).allowing(**everything).find(Frame(plain)) == []
    assert Sprite(plain).allowing(**everything).find(Frame(np.full((70, 70, 3), 200, np.uint8))) == []


def test_allowances_add_up_outlast_edits_and_are_saved(tmp_path):
    sprite = Sprite(FIGURE).allowing(mirror=True).allowing(scale=(0.5, 2), cover=0.2)
    wanted = {"mirror": True, "scale": (0.5, 2), "cover": 0.2}
    assert sprite.with_threshold(0.7).with_variant(scenes.walker(0)).allowances == wanted
    assert sprite != Sprite(FIGURE) == sprite.allowing(mirror=False, scale=None, cover=0)
    Map(tmp_path / "map")["figure"] = sprite
    assert Map(tmp_path / "map")["figure"] == sprite == pickle.loads(pickle.dumps(sprite))
    Macro(click(sprite)).save(tmp_path / "macro.json")
    assert Macro.load(tmp_path / "macro.json") == Macro(click(sprite))

    file = tmp_path / "map" / "map.yaml"
    file.write_text(file.read_text().replace("mirror", "miror"))
    with pytest.raises(BadFile, match="miror"):
        Map(tmp_path / "map")


@pytest.mark.parametrize(
    "given",
    [{"scale": 2}, {"scale": (2, 1)}, {"scale": (0, 1)}, {"cover": 20}, {"cover": True}, {"rotation": 90}],
    ids=str,
)
def test_a_bad_allowance_is_named(given):
    with pytest.raises(BadArgument, match=next(iter(given))):
        Sprite(FIGURE).allowing(**given)


def walk(ground, places, picture=scenes.walker):
    frames = []
    for step, place in enumerate(places):
        pixels = ground.copy()
        scenes.paste(pixels, picture(step), *place)
        frames.append(Frame(pixels))
    return frames


@pytest.mark.parametrize("ground", ["meadow", "clouds"])
def test_a_clip_teaches_postures_that_are_then_found_elsewhere_and_facing_back(ground):
    back = scenes.ground(ground, np.random.default_rng(4), SMALL)
    clip = walk(back, [(20 + 23 * n, 60 + 5 * n) for n in range(10)])
    clip.insert(4, Frame(back))
    sprite = Sprite.from_clip(clip, (18, 58, 44, 52))
    assert sprite.allowances == {"deform": True}
    assert len(sprite.images) < 8

    between = [scenes.walker(n + 0.5)[:, :: 1 if n % 2 else -1] for n in range(8)]
    pixels, boxes = scene([*between, scenes.walker(1, coat=(40, 170, 200))], seed=9, ground="tiles")
    found = sprite.allowing(mirror=True).find(Frame(pixels))
    assert scenes.finds_exactly(found, boxes[:8])
    assert sum(match.mirrored for match in found) == 4


def test_a_clip_of_a_rigid_thing_that_turns_round_stays_exact():
    back = scenes.ground("meadow", np.random.default_rng(4), SMALL)
    places = [(x, 100) for x in (20, 50, 80, 60, 30)]
    clip = walk(back, places, lambda step: FIGURE[:, :: 1 if step < 3 else -1])
    sprite = Sprite.from_clip(iter(clip), (18, 98, 44, 52))
    assert (len(sprite.images), sprite.allowances) == (1, {"mirror": True})
    assert [[match.mirrored for match in sprite.find(frame)] for frame in clip] == [[False]] * 3 + [
        [True]
    ] * 2


def test_a_clip_that_cannot_teach_says_why():
    back = scenes.ground("meadow", np.random.default_rng(4), SMALL)
    (first,), box = walk(back, [(20, 60)]), (18, 58, 44, 52)
    for clip, why in [
        (first, "list of Frames"),
        ([], "list of Frames"),
        ([first, first.crop((0, 0, 99, 199))], "one size"),
        ([first, Frame(back)], "not in any later frame"),
        ([first] * 1001, "at most 1000"),
    ]:
        with pytest.raises(BadArgument, match=why):
            Sprite.from_clip(clip, box)


@pytest.fixture
def shot(samples):
    return lambda name: Frame.open(samples / "screens" / f"{name}.png")


def test_jupyterlabs_icons_are_found_in_its_dark_theme(shot):
    light, dark = shot("lab"), shot("lab-dark")
    icons = [(x, 40, 24, 24) for x in (131, 167, 203, 239)] + [(4, y, 24, 24) for y in (2, 42, 95, 148)]
    for box in map(Box.of, icons):
        assert scenes.finds_exactly(Sprite.cut(light, box).allowing(recolor=True).find(dark), [box]), box


def test_a_covered_card_is_told_from_the_rest_of_the_deck(shot, samples):
    seven = Sprite.open(samples / "screens/freecell-7h.png")
    for cover in 0.15, 0.5:
        assert [match.center for match in seven.allowing(cover=cover).find(shot("freecell-tight"))] == [
            pytest.approx((690, 414), abs=4)
        ]


def test_frozen_bubbles_arrow_is_found_turned(shot):
    arrow = Sprite.cut(shot("bubble"), (388, 430, 22, 24)).allowing(rotation=True)
    (match,) = arrow.find(shot("bubble-turned"))
    assert Box(362, 442, 20, 20).contains(match.center)
    assert degrees_apart(match.angle, 314) < 6


def test_tux_is_followed_through_frames_far_apart_and_found_facing_left(shot, samples):
    frames = {path.stem: Frame.open(path) for path in sorted((samples / "screens/tux").iterdir())}
    clip = [frames[name] for name in ("08", "10", "12", "14", "16")]
    tux = opnb.Sprite.from_clip(clip, (336, 311, 46, 44)).allowing(mirror=True)
    for name, frame in frames.items():
        best = tux.find(frame)[0]
        assert best.mirrored == (name == "left")
        assert np.median(frame.pixels[best.box.pad(-14).slices]) < 90
        assert re.fullmatch(r"<Match '' at .* score=[\d.]+( mirrored)?>", repr(best))
