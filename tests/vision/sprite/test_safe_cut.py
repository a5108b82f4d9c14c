"""A default cut keeps what tells its object from others, and a near miss gives only advice that works."""

import re

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

import opnb
from opnb import Box, Frame, Sprite
from opnb.macro import click
from tests.support import scenes
from tests.support.scenes import finds_exactly


def cards(*ranks):
    """Cards on a green table, with a rank in each corner and one pip between."""
    table = Image.new("RGB", (100 * len(ranks) + 20, 120), (0, 80, 20))
    pen = ImageDraw.Draw(table)
    for number, rank in enumerate(ranks):
        x = 20 + 100 * number
        pen.rounded_rectangle((x, 10, x + 83, 110), 5, "white", "black", 2)
        pen.regular_polygon((x + 42, 32, 12), 4, rotation=45, fill="red")
        for dx in 4, 70:
            pen.text((x + dx, 11), rank, "red", font_size=18)
    return Frame(table)


@pytest.mark.parametrize("box", [(24, 13, 76, 23), (22, 12, 56, 30), (18, 8, 88, 40)])
def test_a_card_keeps_its_rank_though_no_other_is_in_view(box):
    found = Sprite.cut(cards("7"), box).find(cards("2", "7", "3"))
    assert [match.box for match in found] == [Box.of(box).shift(100, 0)]


def test_a_mark_that_only_a_lookalike_has_keeps_the_ground_there():
    page = Image.new("RGB", (300, 70), (40, 90, 160))
    pen = ImageDraw.Draw(page)
    for x in 20, 120, 220:
        pen.ellipse((x, 24, x + 26, 50), "gold", "black", 2)
    pen.rectangle((149, 15, 157, 23), "white")
    found = Sprite.cut(Frame(page), (10, 13, 50, 48)).find(Frame(page))
    assert sorted(match.box.x for match in found) == [10, 210]


@pytest.mark.parametrize("softness", [2, 4, 9])
def test_a_soft_edge_on_mottled_ground_is_not_compared(softness):
    rng = np.random.default_rng(0)
    patches = cv2.resize(rng.uniform(40, 200, (12, 18, 3)), (480, 320), interpolation=cv2.INTER_CUBIC)
    pixels = (patches + rng.normal(0, 5, patches.shape)).clip(0, 255).astype(np.uint8)
    face = np.full((40, 40, 4), (235, 190, 40, 0), np.uint8)
    face[14:19, 12:17, :3] = face[14:19, 24:29, :3] = face[25:28, 14:27, :3] = 20
    face[..., 3] = 255 * np.clip((19 - np.hypot(*np.mgrid[-20:20, -20:20])) / softness, 0, 1)
    boxes = [scenes.paste(pixels, face, 30 + 62 * n, 40 + 35 * n) for n in range(7)]
    assert finds_exactly(Sprite.cut(Frame(pixels), boxes[3].pad(3)).find(Frame(pixels)), boxes)


def test_a_silhouette_is_not_found_in_the_corner_of_a_larger_one():
    page = np.full((80, 160, 3), 255, np.uint8)
    page[20:50, 20:60] = page[16:20, 20:36] = 90
    shape = Sprite(np.dstack([page, 255 * (page[..., 0] < 255)]).astype(np.uint8)[14:52, 18:62])
    page[20:70, 80:140] = page[16:20, 80:96] = 90
    assert finds_exactly(shape.find(Frame(page)), [(20, 16, 40, 34)])


@pytest.mark.parametrize(
    ("taught", "box", "searched", "center"),
    [
        ("freecell", (552, 364, 76, 23), "freecell", (590, 375)),
        ("lab", (167, 40, 24, 24), "lab-110", (197, 57)),
        ("lab", (4, 201, 24, 24), "lab-110", (17, 234)),
        ("bubble", (388, 430, 22, 24), "bubble", (398, 441)),
    ],
)
def test_a_cut_from_a_real_screen_finds_just_its_object(samples, taught, box, searched, center):
    sprite = Sprite.cut(Frame.open(samples / f"screens/{taught}.png"), box)
    (match,) = sprite.find(Frame.open(samples / f"screens/{searched}.png"))
    assert match.box.contains(center)


@pytest.fixture(scope="module")
def bank():
    grove = opnb.Map.load("grove")
    frame, box = grove.frames["visit"], grove["bank"].find(grove.frames["visit"])[0].box
    around = frame.clip(box.pad(150))
    return grove["bank"].with_region(None), frame.crop(around).to_pil(), box.shift(-around.x, -around.y)


def test_a_low_threshold_finds_a_copy_with_a_badge_before_any_ground(bank):
    sprite, image, box = bank
    image = image.copy()
    ImageDraw.Draw(image).ellipse((box.right - 16, box.y + 6, box.right - 7, box.y + 15), fill="red")
    assert [match.box for match in sprite.with_threshold(0.35).find(Frame(image))] == [box]


@pytest.mark.parametrize("degrees", [2, 5])
def test_a_tilt_is_not_blamed_on_size(bank, degrees):
    sprite, image, box = bank
    tilted = Frame(image.rotate(degrees, Image.Resampling.BICUBIC, center=box.center))
    assert not any("resized" in miss.text for miss in sprite.near_misses(tilted))


@pytest.mark.parametrize("factor", [0.6, 1.37])
def test_following_the_advice_to_resize_finds_the_object(bank, factor):
    sprite, image, box = bank
    frame = Frame(image.resize([round(side * factor) for side in image.size], Image.Resampling.BILINEAR))
    size = float(re.search(r"resized\((.*?)\)", sprite.near_misses(frame)[0].text)[1])
    assert finds_exactly(sprite.resized(size).find(frame), [box.scale(factor)])


def test_a_chance_likeness_at_a_tiny_size_is_no_advice(samples):
    sprite = Sprite.open(samples / "screens/bubble-dialog-sprite.png")
    misses = sprite.near_misses(Frame.open(samples / "screens/bubble-menu.png"))
    assert misses
    assert not any("use sprite." in miss.text for miss in misses)


def test_a_failure_on_a_black_frame_says_so():
    screen = opnb.Replay([Frame(np.zeros((120, 160, 3), np.uint8))])
    bot = opnb.Controller(screen)
    bot.map["gem"] = Sprite(scenes.art("gem", np.random.default_rng(0)))
    reason = bot.run(click("gem", timeout=0.05), check=False).reason
    assert "all of it is black" in reason
    assert "cut it again" not in reason
