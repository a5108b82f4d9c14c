import json
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw

import opnb
from opnb import Frame, Grid
from opnb.vision.grid import GridNotFound
from tests.support.boards import BLANKS, STYLES, Board, blank, board
from tests.support.maps import BAG, game, shown


@pytest.mark.parametrize("name", ["chessground", "sgt-mines", "gnome-2048", "gweled", "rsc-inventory"])
def test_real_boards(samples, full, name):
    truth = json.loads((samples / "boards/truth.json").read_text())[f"{name}.png"]
    real = Board(Frame.open(samples / f"boards/{name}.png"), truth["rect"], truth["rows"], truth["cols"])
    rng = random.Random(name)
    for _ in range(30 if full else 3):
        assert real.holds(Grid.detect(real.frame, near=real.point(rng)))


@pytest.mark.parametrize("style", STYLES)
def test_generated_boards(full, style):
    for seed in range(25 if full else 4):
        made = board(style, seed)
        assert made.holds(Grid.detect(made.frame, near=made.point(random.Random(seed)))), seed


def test_heavy_lines_among_light_ones_do_not_hide_the_pitch():
    made = board("sudoku", 113)
    assert made.holds(Grid.detect(made.frame, near=(45, 448)))


@pytest.mark.parametrize("turned", [False, True])
def test_stripes_that_cross_the_edges_of_panels_are_no_grid(turned):
    image = Image.new("RGB", (360, 240), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((20, 110, 152, 200), fill="wheat", outline="black")
    draw.rectangle((46, 124, 176, 220), fill="tan", outline="black")
    for x in range(50, 300, 20):
        draw.rectangle((x, 80, x + 1, 142), fill="green")
    with pytest.raises(GridNotFound):
        Grid.detect(Frame(image.transpose(Image.Transpose.TRANSPOSE) if turned else image), near=(116, 116))


@pytest.mark.parametrize("style", BLANKS)
def test_a_frame_with_no_grid_raises(full, style):
    for seed in range(10 if full else 2):
        with pytest.raises(GridNotFound):
            Grid.detect(blank(style, seed))


@pytest.mark.parametrize("name", ["town", "trees-rot032", "mine", "cows", "login"])
def test_real_scenery_is_no_grid(samples, name):
    with pytest.raises(GridNotFound):
        Grid.detect(Frame.open(samples / f"rsc/frames/{name}.png"))


def test_the_point_chooses_among_grids_and_gutters_are_measured():
    grids = [Grid((20, 20, 200, 160), 4, 5, gutter=6), Grid((300, 30, 150, 120), 5, 3, gutter=4)]
    grids.append(Grid((60, 240, 360, 40), 1, 9, gutter=4))
    image = Image.new("RGB", (480, 360), "white")
    for _, cell in (cell for grid in grids for cell in grid.cells()):
        ImageDraw.Draw(image).rectangle((cell.x, cell.y, cell.right - 1, cell.bottom - 1), fill="tan")
    for grid in grids:
        assert list(Grid.detect(Frame(image), near=grid.box.center).cells()) == list(grid.cells())
    with pytest.raises(GridNotFound):
        Grid.detect(Frame(image), near=(250, 330))


def test_noughts_and_crosses_has_no_outer_lines():
    image = Image.new("RGB", (400, 400), "white")
    draw = ImageDraw.Draw(image)
    for at in (150, 250):
        draw.line((at, 50, at, 350), "black", 5)
        draw.line((50, at, 350, at), "black", 5)
    draw.ellipse((70, 70, 130, 130), outline="red", width=6)
    assert Board(None, (50, 50, 300, 300), 3, 3).holds(Grid.detect(Frame(image), near=(90, 300)))


def test_blocky_art_under_the_point_is_not_taken_for_the_board():
    frame = shown(game(coins=[(326, 66)]), scale=2)
    assert Grid.detect(frame, near=(676, 156)).box == BAG.scale(2)


@pytest.mark.parametrize("size", [(1, 1), (9, 9), (8, 300), (200, 200)])
def test_plain_and_tiny_frames_raise(size):
    frame = Frame(np.zeros((*size, 3), np.uint8))
    with pytest.raises(GridNotFound):
        Grid.detect(frame)
    with pytest.raises(opnb.OutOfFrame):
        Grid.detect(frame, near=(-1, 0))
