"""`Sprite.cut` with a box as a person drags it."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from opnb import BadArgument, Box, Frame, Grid, Sprite
from tests.support import scenes
from tests.support.scenes import finds_exactly

grounds = st.sampled_from(scenes.GROUNDS)


@settings(max_examples=40)
@given(
    st.sampled_from(["tree", "gem", "token", "static"]),
    grounds,
    grounds,
    st.tuples(*[st.integers(0, 7)] * 4),
    st.integers(0, 2**32).map(np.random.default_rng),
)
def test_a_loose_box_finds_every_copy_on_other_ground(art, here, there, slack, rng):
    image, first, second = scenes.art(art, rng, 36), scenes.ground(here, rng), scenes.ground(there, rng)
    x, y, w, h = scenes.scatter(first, [image] * 3, rng)[0]
    left, top, right, bottom = slack
    sprite = Sprite.cut(Frame(first), (x - left, y - top, left + w + right, top + h + bottom))
    boxes = scenes.scatter(second, [image] * 4 + [scenes.recolored(image), scenes.dimmed(image)], rng)[:4]
    assert finds_exactly(sprite.find(Frame(second)), boxes)


def test_a_translucent_shadow_and_a_hole_are_ground():
    rng = np.random.default_rng(1)
    ring, shadow = scenes.art("ring", rng), np.full((8, 40, 4), (0, 0, 0, 70), np.uint8)

    def scene(color):
        pixels = np.full((100, 120, 3), color, np.uint8)
        scenes.paste(pixels, shadow, 36, 56)
        scenes.paste(pixels, ring, 40, 30)
        return Frame(pixels)

    (match,) = Sprite.cut(scene((90, 150, 70)), (30, 24, 52, 46)).find(scene((200, 170, 110)))
    assert ring[match.center.y - 30, match.center.x - 40, 3] == 255


def test_neighbours_that_cross_the_box_are_left_out():
    rng = np.random.default_rng(2)
    tree, forest, clearing = (
        scenes.art("tree", rng),
        scenes.ground("meadow", rng),
        scenes.ground("noise", rng),
    )
    boxes = [scenes.paste(forest, tree, x, y) for x in range(10, 270, 36) for y in range(10, 160, 36)]
    sprite = Sprite.cut(Frame(forest), boxes[12].pad(7))
    assert finds_exactly(sprite.find(Frame(forest)), boxes)
    alone = scenes.scatter(clearing, [tree, scenes.recolored(tree)], rng)[:1]
    assert finds_exactly(sprite.find(Frame(clearing)), alone)


@pytest.mark.parametrize("pad", [-5, 0, 6])
@pytest.mark.parametrize(("face", "ink"), [((240,) * 3, (40,) * 3), ((37, 99, 235), (255,) * 3)])
def test_a_button_is_not_another_caption_or_its_greyed_twin(face, ink, pad):
    page = np.full((200, 400, 3), 255, np.uint8)
    others = [scenes.button(caption, face, ink) for caption in ("Delete", "Sane", "Saved", "")]
    others += [scenes.button("Save", face, (160,) * 3), scenes.button("Save", (150,) * 3, ink)]
    save = scenes.button("Save", face, ink)
    boxes = scenes.scatter(page, [save, save, *others], np.random.default_rng(3), gap=10)[:2]
    sprite = Sprite.cut(Frame(page), boxes[0].pad(pad))
    assert finds_exactly(sprite.find(Frame(page)), boxes)
    assert finds_exactly(sprite.find(Frame(scenes.compressed(page))), boxes)
    assert sprite.find(Frame(np.full_like(page, 255))) == []


def test_an_empty_checkbox_is_not_a_ticked_one():
    page = np.full((80, 160, 3), 255, np.uint8)
    for x in (20, 100):
        page[30:46, x : x + 16] = 110
        page[31:45, x + 1 : x + 15] = 255
    page[35:41, 105:111] = 0
    assert finds_exactly(Sprite.cut(Frame(page), (16, 26, 24, 24)).find(Frame(page)), [(20, 30, 16, 16)])


def confetti(rng, image, x, y):
    """A ground of the object's own colours, which one frame cannot tell it from."""
    colors = image[image[..., 3] == 255][:, :3]
    pixels = colors[rng.integers(0, len(colors), (50, 50))].repeat(2, axis=0).repeat(2, axis=1)
    scenes.paste(pixels, image, x, y)
    return Frame(pixels)


def test_several_frames_give_the_mask_that_one_cannot():
    rng = np.random.default_rng(4)
    image = scenes.art("static", rng)
    image[..., 3] = scenes.art("ring", rng)[..., 3]
    frames = [confetti(rng, image, 30, 30) for _ in range(3)]
    truth = np.pad(image[..., 3] > 0, 5)
    assert (Sprite.cut(frames, (25, 25, 42, 42)).mask() != truth).mean() < 0.02

    moved = Sprite.cut(frames[0], (25, 25, 42, 42), background="keep")
    assert moved.mask().all()
    for x, y in ((50, 41), (12, 55)):
        moved = moved.refined(confetti(rng, image, x, y), (x - 2, y - 9, 42, 42))
    assert (moved.mask() != truth).mean() < 0.02
    assert finds_exactly(moved.find(confetti(rng, image, 7, 9)), [(7, 9, 32, 32)])


def test_sightings_of_different_things_are_refused():
    rng = np.random.default_rng(5)
    frames = [Frame(rng.integers(0, 256, (60, 60, 3), np.uint8)) for _ in range(2)]
    with pytest.raises(BadArgument, match="with_variant"):
        Sprite.cut(frames, (10, 10, 30, 30))


BOARDS = {
    "chessground.png": "r1bqk2r pppp1ppp 2n2n2 2b5 2BpP3 5N2 PPP2PPP RNBQ1RK1",
    # Model-labelled from the pictures; a digit is a run of cells that are left out.
    "gweled.png": "WYWPBRPR OWPGOGWP BOGOWYBG RPRBOYGW BBYWRWBP PGYYOBYG YRBRGYRG GOPPWROB",
    "sgt-mines.png": "9 9 9 5aaaa ab3a3 1b3a3 1a1baa3 1aaa3aa 7a1",
    "gnome-2048.png": "4 1a1a 1bcb cdea",
    "rsc-inventory.png": "abcLL Lefgh ijklm",
}


@pytest.mark.parametrize("pad", [0, -2, 2])
@pytest.mark.parametrize("name", BOARDS)
def test_each_piece_of_a_real_board_finds_its_kind_on_any_square(samples, full, name, pad):
    frame = Frame.open(samples / "boards" / name)
    truth = json.loads((samples / "boards" / "truth.json").read_text())[name]
    grid = Grid(truth["rect"], truth["rows"], truth["cols"])
    cells = {}
    for row, line in enumerate(re.sub(r"\d", lambda run: "." * int(run[0]), BOARDS[name]).split()):
        for column, kind in enumerate(line):
            cells.setdefault(kind, []).append(Box.of(grid.cell(row, column)))
    cells.pop(".", None)
    for kind, boxes in cells.items():
        for box in boxes if full else boxes[-1:]:
            assert finds_exactly(Sprite.cut(frame, box.pad(pad)).find(frame), boxes), (kind, box)


@pytest.mark.parametrize("side", [32, 40, 56, 80])
def test_a_smooth_silhouette_with_notches_is_found_on_squares_of_any_colour(side):
    shape = Image.new("L", (400, 400))
    for part in (160, 70, 240, 150), (130, 125, 270, 245), (90, 225, 310, 360):
        ImageDraw.Draw(shape).ellipse(part, fill=255)
    alpha = np.asarray(shape.resize((side, side), Image.Resampling.BOX))[..., None] / 255
    colors = [(240, 217, 181), (192, 173, 144), (177, 184, 85), (90, 120, 160)]
    squares = [np.pad(1 - alpha, ((8, 8), (8, 8), (0, 0)), constant_values=1) * color for color in colors]
    frame = Frame(np.hstack(squares).round().astype(np.uint8))
    boxes = [Box(8 + index * (side + 16), 8, side, side) for index in range(len(colors))]
    assert finds_exactly(Sprite.cut(frame, boxes[0]).find(frame), boxes)


def test_a_line_drawing_is_not_found_inside_one_that_adds_to_it():
    page = Image.new("RGB", (200, 60), "white")
    pen = ImageDraw.Draw(page)
    for x, arms in (
        (30, [(-8, 0), (0, 8)]),
        (90, [(-8, 0), (0, 8), (8, 0), (0, -8)]),
        (150, [(-8, 0), (0, 8)]),
    ):
        pen.rectangle((x, 24, x + 8, 32), "grey")
        for dx, dy in arms:
            pen.rectangle((x + dx, 24 + dy, x + dx + 8, 32 + dy), outline="grey")
    found = Sprite.cut(Frame(page), (12, 8, 44, 44)).find(Frame(page))
    assert sorted(match.box.x for match in found) == [12, 132]


def test_writing_cut_with_its_whole_cell_is_found_where_a_line_lies_a_pixel_nearer():
    page = Image.new("RGB", (160, 80), (230, 230, 230))
    pen = ImageDraw.Draw(page)
    for x, thickness in (10, 1), (90, 3):
        pen.rectangle((x, 10, x + 47, 57), outline="black", width=thickness)
        pen.text((x + 18, 22), "4", "black", font_size=20)
    assert len(Sprite.cut(Frame(page), (11, 11, 46, 46)).find(Frame(page))) == 2


def test_writing_in_the_corner_of_a_cell_keeps_its_page():
    page = Image.new("RGB", (160, 70), (230, 230, 230))
    pen = ImageDraw.Draw(page)
    for x, clue in (10, "5+"), (56, "6+"), (102, "5+"):
        pen.rectangle((x, 10, x + 48, 58), outline="black", width=3)
        pen.text((x + 4, 10), clue, "black", font_size=11, stroke_width=0.5)
    sprite = Sprite.cut(Frame(page), (13, 13, 43, 43))
    assert sorted(match.box.x for match in sprite.find(Frame(page))) == [13, 105]


def test_a_caption_in_the_colour_of_the_page_is_no_hole():
    page = Image.new("RGB", (200, 70), (30, 90, 200))
    pen = ImageDraw.Draw(page)
    for x, marks in (10, [0, 14]), (70, [0]), (130, [0, 14]):
        pen.rectangle((x, 10, x + 47, 57), "white")
        for dx in marks:
            pen.rectangle((x + 12 + dx, 24, x + 19 + dx, 40), (30, 90, 200))
    found = Sprite.cut(Frame(page), (6, 6, 56, 56)).find(Frame(page))
    assert sorted(match.box.x for match in found) == [6, 126]
