import json
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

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


def merging(rows, cols, pitch, gutter, seed):
    """Three colours at random, with a gutter only between unlike neighbours."""
    inks = np.array([(255, 0, 0), (0, 128, 0), (0, 0, 255)], np.uint8)
    rng = random.Random(seed)
    kinds = np.array([rng.choices(range(3), k=cols) for _ in range(rows)]).repeat(pitch, 0).repeat(pitch, 1)
    near = np.lib.stride_tricks.sliding_window_view(
        np.pad(kinds, gutter // 2, constant_values=-1), (gutter + 1,) * 2
    )
    pixels = np.where(np.ptp(near, axis=(2, 3))[..., None], np.uint8(230), inks[kinds])
    return Frame(np.pad(pixels, ((40, 40), (40, 40), (0, 0)), constant_values=230))


@pytest.mark.parametrize(("rows", "cols", "pitch", "gutter"), [(5, 5, 32, 2), (4, 6, 40, 4), (7, 10, 21, 0)])
def test_like_neighbours_that_merge_are_counted_apart(rows, cols, pitch, gutter):
    expected = Grid((40, 40, cols * pitch, rows * pitch), rows, cols, gutter=gutter)
    for seed in range(4):
        found = Grid.detect(merging(rows, cols, pitch, gutter, seed), near=expected.cell(seed, seed).center)
        assert Board(None, expected.box, rows, cols).holds(found), seed


def test_pipes_that_divide_cells_do_not_make_more_of_them():
    grid, rng = Grid((30, 30, 200, 200), 5, 5, gutter=2), random.Random(1)
    image = Image.new("RGB", (260, 260), "white")
    draw = ImageDraw.Draw(image)
    for _, cell in grid.cells():
        draw.rectangle((cell.x, cell.y, cell.right - 1, cell.bottom - 1), fill="tan")
        x, y = cell.center
        for end in rng.sample([(cell.x, y), (cell.right, y), (x, cell.y), (x, cell.bottom)], 2):
            draw.line((x, y, *end), "black", 2)
    assert Board(None, grid.box, 5, 5).holds(Grid.detect(Frame(image), near=(120, 120)))


def test_a_frame_as_wide_as_the_gutters_does_not_stretch_the_pitch():
    grid = Grid((50, 50, 324, 324), 4, 4, gutter=8)
    image = Image.new("RGB", (560, 560), (24, 24, 30))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((46, 46, 377, 377), 6, fill=(50, 56, 66))
    for _, cell in grid.cells():
        draw.rounded_rectangle((cell.x, cell.y, cell.right - 1, cell.bottom - 1), 4, fill="orange")
        draw.text(cell.center, str(2 ** (cell.x % 11)), "white", ImageFont.load_default(38), "mm")
    assert Grid.detect(Frame(image), near=grid.cell(1, 2).center).box == grid.box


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


def test_uneven_columns_are_no_grid_though_some_of_their_lines_are_even():
    image = Image.new("RGB", (560, 300), "white")
    draw = ImageDraw.Draw(image)
    for y in range(20, 281, 20):
        draw.line((20, y, 500, y), "grey")
    for x in 20, 100, 150, 180, 260, 295, 340, 420, 445, 500:
        draw.line((x, 20, x, 280), "grey")
    with pytest.raises(GridNotFound):
        Grid.detect(Frame(image), near=(200, 150))


def test_the_texture_of_tiles_is_not_a_finer_grid():
    rng = np.random.default_rng(2)
    inks = np.array([[200, 50, 50], [50, 160, 60], [60, 80, 210]])[rng.integers(0, 3, (10, 9))]
    texture = np.tile(rng.normal(0, 14, (6, 6)).repeat(4, 0).repeat(4, 1), (10, 9))
    tiles = (inks.repeat(24, 0).repeat(24, 1) + texture[..., None]).clip(0, 255).astype(np.uint8)
    frame = Frame(np.pad(tiles, ((60, 60), (60, 60), (0, 0)), constant_values=225))
    assert Board(None, (60, 60, 216, 240), 10, 9).holds(Grid.detect(frame, near=(173, 185)))


@pytest.mark.parametrize(
    ("name", "point"), [("bubble", (400, 160)), ("bubble", (400, 360)), ("gnumeric", (200, 350))]
)
def test_a_mesh_behind_a_game_and_a_sheet_of_uneven_columns_are_no_grids(samples, name, point):
    with pytest.raises(GridNotFound):
        Grid.detect(Frame.open(samples / f"screens/{name}.png"), near=point)


def test_a_wider_column_beside_a_grid_is_not_cut_to_size(samples):
    grid = Grid.detect(Frame.open(samples / "screens/gnumeric.png"), near=(800, 400))
    assert (grid.box.x, grid.cols) == (467, 10)
