"""Tables as Chromium and Gnumeric draw them."""

import pandas as pd
import pytest

import opnb
from opnb import BadArgument, Box, Frame, Table, Text
from tests.support.lettering import BLACK, Canvas

ROWS = [
    ["Part name", "Stock", "Unit price", "Sold"],
    ["Hex nut", "1", "0,35", "N"],
    ["Müller hinge", "11", "1.204,00", ""],
    ["Washer", "", "-87,25", "Y"],
    ["Cog", "0", "3,99", "N"],
]
STYLES = {
    "tightly ruled": "td { border: 1px solid; padding: 1px 2px }",
    "unruled": "td { padding: 3px 10px } td + td { text-align: right }",
    "dark and striped": "body { background: #222; color: #ddd } td { padding: 4px 12px }"
    "tr:nth-child(odd) { background: #383838 }",
    "with a coloured header": "td { padding: 4px 12px; border-bottom: 1px solid #ccc }"
    "tr:first-child { background: #1a55b0; color: white; font-weight: bold }",
}


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    page = tmp_path_factory.mktemp("table") / "page.html"

    def draw(style, rows=ROWS):
        cells = "".join("<tr><td>" + "<td>".join(row) for row in rows)
        page.write_text(
            f'<!doctype html><meta charset="utf-8"><style>{style}</style><h2>Parts on hand</h2>'
            f'<table style="border-collapse: collapse; font: 14px Liberation Sans">{cells}</table>'
            "<p>Page 1 of 3",
            "utf-8",
        )
        browser.goto(page)
        box = browser.evaluate("document.querySelector('table').getBoundingClientRect().toJSON()")
        return browser.frame(), Box.of([box[key] for key in ("x", "y", "width", "height")]).pad(2)

    with opnb.Browser(size=(480, 320), capture="cdp") as browser:
        yield draw


def as_lists(table):
    return [list(table.columns), *table.fillna("NA").to_numpy().tolist()]


@pytest.mark.parametrize("style", STYLES)
def test_a_table_is_read_with_or_without_its_region(draw, style):
    frame, box = draw(STYLES[style])
    assert as_lists(Table(box).read(frame)) == ROWS
    assert as_lists(Table().read(frame)) == ROWS


@pytest.mark.parametrize(
    "rows", ["tr { border-bottom: 1px solid #ccc }", "tr:nth-child(even) { background: #eee }"]
)
def test_a_table_with_wrapped_cells_is_found_beside_a_sidebar(draw, rows):
    cells = [
        ["Task", "Hours<br>spent", "Cost"],
        ["Paint the<br>north fence", "6", "120"],
        ["Sweep", "2", "15"],
        ["Clear the<br>gutters", "3", "48"],
        ["Weed", "4", "60"],
    ]
    frame, _ = draw(
        f"{rows} td {{ padding: 5px 14px }} body {{ margin-left: 130px }}"
        "body::before { content: 'Home Orders Clients Reports Billing Setup Help'; position: fixed;"
        "inset: 0 auto 0 0; width: 60px; padding: 20px; font: 14px/33px Liberation Sans; background: #dde }",
        cells,
    )
    assert as_lists(Table().read(frame)) == [[cell.replace("<br>", " ") for cell in row] for row in cells]


def test_a_badge_is_read_and_its_plate_is_not(draw):
    states = {"Pending": "#0d6efd", "Overdue": "#dc3545", "Paid": "#198754"}
    rows = [[str(40 + n), f"<b style='background: {c}'>{s}</b>"] for n, (s, c) in enumerate(states.items())]
    frame, box = draw(
        "td { padding: 8px 12px } b { color: white; font-size: 12px; padding: 3px 8px; border-radius: 9px }",
        [["Order", "State"], *rows],
    )
    assert Table(box).read(frame).to_dict("list") == {"Order": ["40", "41", "42"], "State": list(states)}


def test_a_selected_row_does_not_join_those_below_it(draw):
    frame, box = draw("td { padding: 5px 12px } tr:nth-child(2) { background: #17d; color: white }", ROWS[:4])
    assert as_lists(Table(box).read(frame)) == ROWS[:4]


def test_a_capital_i_is_not_given_as_an_l(draw):
    names = ["Ian Berg", "Raj Iyer", "Tom Gray", "Sara Cohen", "Mo Salem"]
    frame, box = draw("td { padding: 3px 12px }", [[name, "7"] for name in names])
    read = Table(box, header=False).read(frame)[0].dropna()
    assert len(read) >= 3
    assert read.tolist() == [names[row] for row in read.index]


def test_a_spreadsheets_cursor_is_not_read(draw):
    cursor = "tr:nth-child(2) td:nth-child(2)"
    frame, box = draw(
        "td { border: 1px solid #ccc; padding: 2px 5px; position: relative }"
        f"{cursor} {{ outline: 3px double; outline-offset: -2px }}"
        f"{cursor}::after {{ content: ''; position: absolute; inset: auto -3px -3px auto;"
        "border: 2px solid }"
    )
    assert as_lists(Table(box).read(frame)) == ROWS


def test_a_cell_that_the_region_cuts_through_is_not_guessed(draw):
    frame, box = draw("td { padding: 3px 10px }", [["Part", "Code"], ["Nut", "88888888"], ["Cog", "7"]])
    last = Text("88888888").find(frame)[0].box
    cut = Box(box.x, box.y, last.right - 3 - box.x, box.h)
    assert as_lists(Table(cut).read(frame)) == [["Part", "Code"], ["Nut", "NA"], ["Cog", "7"]]


def test_a_region_that_leaves_a_part_of_a_number_or_of_a_row_gives_na():
    canvas = Canvas((240, 120))
    rows = [["4826", "3750"], ["9031", "6248"], ["7170", "2719"]]
    for y, row in enumerate(rows):
        *_, last = [canvas.smooth(cell, (20 + 100 * x, 10 + 32 * y), 20) for x, cell in enumerate(row)]

    def read(right, bottom):
        return as_lists(Table((10, 5, right - 10, bottom - 5), header=False).read(canvas.frame()))[1:]

    assert read(last.right + 4, last.bottom + 4) == rows
    assert read(last.center.x, last.bottom + 4) == [[first, "NA"] for first, _ in rows]
    assert read(last.right + 4, last.bottom - 5) == [*rows[:2], ["NA", "NA"]]


def test_a_header_in_smaller_type_is_read(draw):
    rows = [["PART", "STOCK"], ["Bolt", "1250"], ["Hub", "3400"]]
    frame, box = draw("td { padding: 4px 12px } tr:first-child { font-size: 11px }", rows)
    assert as_lists(Table(box).read(frame)) == rows


def test_a_lone_y_keeps_its_case(draw):
    rows = [["Part", "Sold"], ["Nut", "y"], ["Spring", "Y"], ["Peg", "P"], ["Bolt", "p"]]
    frame, box = draw(STYLES["unruled"], rows)
    assert as_lists(Table(box).read(frame)) == rows


@pytest.mark.parametrize("face", ["Liberation Sans", "DejaVu Sans", "DejaVu Sans Mono"])
def test_dashes_and_lone_digits_are_read(draw, face):
    rows = [["Part", "Stock"], ["Nut", "0"], ["Cog", "-"], ["Peg", "11"], ["Bolt", "1"], ["Pin", "25"]]
    frame, box = draw(f"td {{ padding: 3px 12px; font: 16px '{face}' }}", rows)
    assert as_lists(Table(box).read(frame)) == rows


@pytest.mark.parametrize("face", ["DejaVu Sans", "Liberation Mono", "Liberation Serif"])
def test_strokes_are_told_apart_or_not_guessed(draw, face):
    names = ["Henry III", "Fell Ill", "III", "Ann Quill", "level1"]
    frame, box = draw(f"td {{ padding: 3px 12px; font: 16px '{face}' }}", [[name, "7"] for name in names])
    read = Table(box, header=False).read(frame)[0].dropna()
    assert len(read) >= 3
    assert read.tolist() == [names[row] for row in read.index]


def test_a_monospaced_space_in_the_longest_cell_starts_no_column(draw):
    rows = [
        ["Name", "Age"],
        ["Charles II", "54"],
        *([name, "30"] for name in ("Ann", "Bob", "Eve", "Patrick")),
    ]
    frame, box = draw("td { padding: 3px 14px; font: 14px 'DejaVu Sans Mono' }", rows)
    assert as_lists(Table(box).read(frame)) == rows


def test_tight_cells_stay_apart_in_plain_reading(draw):
    frame, box = draw(STYLES["tightly ruled"])
    assert Text().read(frame, box).splitlines() == [" ".join(filter(None, row)) for row in ROWS]


def test_a_cell_may_wrap_between_rules(draw):
    rows = [["Task", "Hours"], ["Paint the<br>north fence", "6"], ["Sweep", "2"], ["Weed", "3"]]
    frame, box = draw("td { border: 1px solid #999; padding: 4px }", rows)
    assert as_lists(Table(box).read(frame)) == [[cell.replace("<br>", " ") for cell in row] for row in rows]


def test_cells_are_found_in_reading_order_and_edges_can_be_given(draw):
    frame, box = draw(STYLES["unruled"])
    cells = Table(box).find(frame)
    assert [cell.text for cell in cells] == [text for row in ROWS for text in row]
    assert cells[6].box.contains(Text("0,35").find(frame)[0].center)
    first = Table(box).column_edges(frame)[0]
    table = Table(box, header=False, columns=[(first - box.x) / box.w])
    assert table.column_edges(frame) == [first]
    assert table.read(frame).iloc[1].tolist() == ["Hex nut", "1 0,35 N"]


def test_an_edge_through_a_character_leaves_both_cells_unread():
    canvas = Canvas((200, 40))
    box = canvas.smooth("808", (80, 8), 20)
    table = Table(canvas.frame().box, header=False, columns=[box.center.x / 200])
    assert table.read(canvas.frame()).isna().all(axis=None)


def test_a_cell_that_cannot_be_read_is_na():
    canvas = Canvas((220, 90))
    for number, text in enumerate(["Name", "Count", "Bolt", "12", "Nut"]):
        canvas.smooth(text, (10 + 110 * (number % 2), 8 + 26 * (number // 2)))
    canvas.pen.line([(120, 74), (131, 62), (124, 63), (139, 73), (128, 70), (143, 64)], BLACK, 2)
    counts = Table(canvas.frame().box).read(canvas.frame())["Count"]
    assert counts[0] == "12"
    assert counts[1] is pd.NA


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (200, 3), (200, 100)])
def test_a_blank_frame_has_an_empty_table(size):
    frame = Canvas(size).frame()
    for table in Table(), Table(frame.box):
        assert table.read(frame).empty
        assert table.find(frame) == table.column_edges(frame) == []


def test_a_spreadsheet(samples):
    table = Table((56, 212, 560, 378)).read(Frame.open(samples / "screens" / "gnumeric.png"))
    assert table.shape == (20, 6)
    assert table.loc[9, ["Qty", "Price", "Paid"]].tolist() == ["11", "1286.25", "N"]
    assert table.loc[7, "Name"] == "Hans Müller"


@pytest.mark.parametrize(
    "options", [{"header": 1}, {"columns": [0.5, 120]}, {"columns": "abc"}, {"columns": 3}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(BadArgument):
        Table(**options)


def test_sparse_rows_of_a_ruled_table_are_found_without_a_region(draw):
    rows = [
        *ROWS[:2],
        ["Pin", "4", "0,10", ""],
        ["Müller hinge", "11", "9,00", "no"],
        ["Cap", "", "0,07", "N"],
        ROWS[-1],
    ]
    frame, _ = draw("td { border: 1px solid #888; padding: 5px 12px }", rows)
    table = Table().read(frame)
    assert (list(table.columns), list(table.iloc[:, 0])) == (ROWS[0], [row[0] for row in rows[1:]])
