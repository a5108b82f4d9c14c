import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb import Color, Frame, Grid, Sprite, Text
from tests.support.maps import BAG, COIN, HEART, calibrated, game, shown


def test_cells_have_chess_names_and_a_board_can_be_flipped():
    board = Grid((40, 60, 480, 480), 8, 8)
    assert board.cell("e4") == board.cell("E4") == board.cell(4, 4) == (280, 300, 60, 60)
    assert (board.name(0, 0), board.flip().name(0, 0)) == ("a8", "h1")
    assert board.flip().cell("e4") == board.cell("d5")
    assert Grid((0, 0, 300, 10), 1, 30).name(0, 27) == "ab1"
    assert pickle.loads(pickle.dumps(board.flip())).cell("h1") == board.cell("a8")


def test_gutters_lie_between_cells():
    grid = Grid((0, 0, 100, 60), 2, 2, gutter=(10, 4))
    assert [box for _, box in grid.cells()] == [
        (5, 2, 40, 26),
        (55, 2, 40, 26),
        (5, 32, 40, 26),
        (55, 32, 40, 26),
    ]


@given(
    st.integers(1, 12), st.integers(1, 12), st.integers(60, 700), st.integers(60, 700), st.integers(-50, 50)
)
def test_cells_tile_the_box_and_own_their_centers(rows, cols, width, height, corner):
    grid = Grid((corner, corner, width, height), rows, cols)
    assert sum(box.area for _, box in grid.cells()) == width * height
    assert all(grid.at(box.center) == grid.index(name) for name, box in grid.cells())


@pytest.mark.parametrize(
    "use",
    [
        lambda: Grid((0, 0, 80, 80), 0, 8),
        lambda: Grid((0, 0, 80, 80), 2.5, 8),
        lambda: Grid((0, 0, 80, 80), 8, 8, gutter=10),
        lambda: Grid((0, 0, 80, 80), 2, 2, col_names="aa"),
        lambda: Grid((0, 0, 80, 80), 2, 2, names="{col}"),
        lambda: Grid((0, 0, 80, 80), 8, 8).cell(8, 0),
        lambda: Grid((0, 0, 80, 80), 8, 8).cell(-1, 0),
        lambda: Grid((0, 0, 80, 80), 8, 8).cell("i9"),
        lambda: Grid((400, 0, 200, 80), 2, 2).read(shown(game())),
        lambda: Grid((0, 0, 80, 80), 2, 2).read(shown(game()), "text"),
    ],
)
def test_bad_arguments_are_refused(use):
    with pytest.raises(opnb.BadArgument):
        use()


def test_read_by_sprites_and_colours():
    frame, bag = (
        shown(game(coins=[(326, 66), (434, 138), (40, 60)], heart=(362, 102))),
        Grid(BAG, 3, 4, gutter=4),
    )
    coin, heart = (Sprite.cut(shown(game()), box, background="keep") for box in (COIN, HEART))
    table = bag.read(frame, {"-": Color((120, 100, 75), (140, 120, 95)), "c": coin, "h": heart})
    assert ["".join(row) for row in table.values] == ["c---", "-h--", "---c"]
    assert (table.loc["3", "a"], bag.flip().read(frame, {"c": coin}).loc["1", "d"]) == ("c", "c")
    assert bag.read(frame, coin, empty=False).values.sum() == 2
    assert bag.read(frame).loc["1", "a"] == (130, 110, 85)
    assert bag.read(frame, lambda cell: cell.size).loc["1", "a"] == (32, 32)


def test_read_by_a_map_at_another_scale():
    made, frame = calibrated(), shown(game(coins=[(326, 66)], heart=(362, 102)), scale=2)
    table = made.grid("bag", frame).read(frame, made, empty="")
    assert table.values.tolist() == [["coin", "", "", ""], ["", "heart", "", ""], [""] * 4]


def test_read_by_text():
    numbers = [["2", None, "64"], ["128", "4", "8"]]
    image, grid = Image.new("RGB", (300, 200), (187, 173, 160)), Grid((0, 0, 300, 200), 2, 3, gutter=10)
    draw = ImageDraw.Draw(image)
    for (_, cell), number in zip(grid.cells(), [*numbers[0], *numbers[1]], strict=True):
        tile, ink = ((238, 228, 218), (119, 110, 101)) if len(number or "") < 2 else ((246, 94, 59), "white")
        draw.rounded_rectangle((cell.x, cell.y, cell.right, cell.bottom), 6, fill=tile)
        draw.text(cell.center, number or "", ink, ImageFont.load_default(36), "mm")
    assert grid.read(Frame(image), Text()).values.tolist() == numbers
