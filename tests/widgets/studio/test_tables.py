"""Tables in a map, and the studio's Table tool."""

import pytest
from playwright.sync_api import expect

import opnb
from tests.support.prices import ROWS, TABLE, prices, rows_of
from tests.support.studio import StudioPage, contents, replayed

MERGED = [[item, f"{stock} {price}".strip()] for item, stock, price in ROWS]


def test_a_saved_table_reads_at_another_scale_and_is_checked_cell_by_cell(folder):
    game = opnb.Map("shop")
    game.set("prices", opnb.Table(TABLE), frame=prices())
    game["two"] = opnb.Table(TABLE, header=False, columns=[0.35])
    game.pin(prices())
    loaded = opnb.Map.load("shop")
    for frame in prices(), prices(2):
        assert rows_of(loaded.table("prices", frame)) == ROWS
        assert loaded.table("two", frame).to_numpy().tolist() == MERGED
    assert loaded.box("prices", prices(2)) == TABLE.scale(2)
    assert loaded.check()
    loaded["prices"] = opnb.Table(TABLE, columns=[0.35])
    assert [failure.label for failure in loaded.check().failures] == ["prices"]
    loaded["top"] = 0, 0, 9, 9
    with pytest.raises(opnb.BadArgument, match="'top' is a Region, not a Table"):
        loaded.table("top", prices())


def test_edges_go_with_a_moved_box_and_stay_on_the_text_when_a_side_is_pulled(point_at):
    view = point_at(prices(), "shop")
    view.make("add_table", "prices", box=TABLE)
    view.edit("anchor", to="top-left")
    view.edit("set_table", header=True, edges=[301, 183, 9999])
    for box, edges in (TABLE.pad(7), [183, 301]), (TABLE.pad(7).shift(5, 0), [188, 306]):
        view.edit("move", box=box)
        assert view.look()["detail"]["table"]["edges"] == edges
    detail, map = view.look()["detail"], view.studio.map
    assert (detail["rows"], detail["placing"]["place"]) == (ROWS, "top-left")
    assert contents(replayed(view.studio.script, map, 'opnb.Map("shop")')) == contents(map)


CELL = """\
import opnb
from tests.support.prices import prices, rows_of

game = opnb.Map("shop")
opnb.Studio(prices(), game)"""


def test_a_table_is_drawn_and_its_edges_are_dragged_added_and_removed(lab):
    notebook = lab.open(CELL, size=(1300, 1300))
    notebook.run(0)
    studio = StudioPage(notebook)

    def reads(rows):
        expect(studio.field("What the table reads").locator("th, td")).to_have_text(
            [c for r in rows for c in r]
        )
        assert notebook.value("rows_of(opnb.Map.load('shop').table('prices', prices()))") == rows

    def edges():
        return [int(x) for x in studio.field("Column edges").input_value().split(",")]

    studio.make("Table", TABLE, "prices")
    reads(ROWS)
    assert 'game.set("prices", opnb.Table((40, 50, 400, 150)), frame=' in studio.script()
    first, second = edges()
    with studio.writing("columns=["):
        studio.drag((first, 100), (200, 100))
    expect(studio.field("Column edges")).to_have_value(f"200, {second}")
    assert notebook.value("game['prices'].region, game['prices'].columns[0]") == (TABLE, 0.4)

    studio.page.mouse.dblclick(*studio.on_page(second, 100))
    reads(MERGED)
    studio.page.mouse.dblclick(*studio.on_page(320, 100))
    reads(ROWS)
    assert edges() == [200, 320]
    studio.drag((320, 100), (470, 100))
    reads(MERGED)
    studio.button("Detect the edges").click()
    reads(ROWS)
    studio.button("Is the header").click()
    expect(studio.field("What the table reads").locator("th")).to_have_count(0)
    assert notebook.value("game.table('prices', prices()).shape") == (4, 3)
