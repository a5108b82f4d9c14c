"""run_each and `opnb run --rows`, judged by what the program received."""

import csv
import gc
import json
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import opnb
from opnb import Macro
from opnb.cli import main
from opnb.macro import (
    InvalidMacro,
    click,
    count,
    expect,
    gone,
    param,
    press,
    read,
    repeat,
    type_text,
    visible,
    when,
    yield_to_planner,
)
from tests.support.data_folder import data  # noqa: F401
from tests.support.ledger import Ledger
from tests.support.tabletop import Tabletop, tabletop_map

ENTER = Macro(type_text(param("name")), expect(gone("popup")), type_text(";"), name="enter")
NAMES = pd.DataFrame({"name": ["a", "b", "b", "c", "d"]}, index=[10, 20, 30, 40, 50])


def when_typed(table, text, effect):
    def react(_):
        if table.typed == text:
            table.on_input = None
            effect()

    table.on_input = react


@pytest.fixture
def failed(bot, table):
    """A batch that failed half-way through its third row."""
    when_typed(table, "a;b;b", lambda: table.put("popup", (9, 99)))
    with pytest.raises(opnb.MacroFailed, match="At row 30"):
        bot.run_each(ENTER, NAMES)
    table.remove((9, 99))
    return bot.last_batch


def test_values_go_in_as_pandas_gives_them_and_readings_come_back(bot, table):
    rows = pd.DataFrame(
        {
            "Order ID": [2**62 + 1, 7],
            "price": [12.0, np.nan],
            "qty": pd.array([None, 2], dtype="Int64"),
            "due": pd.to_datetime(["2031-03-01", None]),
            "unused": [[], {}],
        },
        index=pd.Index(["x", "y"], name="code"),
    )
    fields = [param("code"), param("order_id"), param("price"), param("due", "never")]
    macro = Macro(
        *(Macro(type_text(field), type_text("|")) for field in fields),
        repeat(click("apple"), times=param("qty", 0)),
        when(count("apple") < 3, read("left", count("apple"))),
    )
    result = bot.run_each(macro, rows)
    assert table.typed == "x|4611686018427387905|12|2031-03-01|y|7||never|"
    assert result.index.equals(rows.index)
    assert result.to_dict("list") == {"status": ["done"] * 2, "reason": ["", ""], "left": [None, 1]}
    assert bot.run_each(macro, rows.iloc[:0]).empty


@pytest.mark.parametrize(
    ("last", "hint"),
    [
        ({"what": "aple"}, "row 2: .*Did you mean 'apple'"),
        ({"what": (900, 9)}, "outside"),
        ({"what": None}, "'what' is missing"),
        ({"name": 2.0**60}, "too large for a float"),
        ({"name": "two\nlines"}, "line_breaks=True"),
        ({"name": "bell\a"}, "cannot be typed"),
    ],
)
def test_every_row_is_checked_before_the_first_input(bot, table, last, hint):
    good = {"name": "a", "what": "apple"}
    with pytest.raises(InvalidMacro, match=hint):
        bot.run_each(Macro(type_text(param("name")), click(param("what"))), [good, good, good | last])
    assert not table.received


def test_a_wrong_table_is_refused(bot):
    for macro, rows, hint in [
        (ENTER, NAMES.rename(columns={"name": "nmae"}), "Did you mean 'nmae'"),
        (ENTER, pd.concat([NAMES, NAMES], axis=1), "2 columns"),
        (ENTER, NAMES.name, "not Series"),
        (read("status", "log"), NAMES, "another name"),
    ]:
        with pytest.raises(opnb.BadArgument, match=hint):
            bot.run_each(macro, rows)


@pytest.mark.parametrize(
    ("decision", "typed", "status"),
    [
        (None, "a;b;b;c;d;", "done"),
        ("redo", "a;b;bb;c;d;", "done"),
        ("done", "a;b;bc;d;", "done"),
        ("skip", "a;b;bc;d;", "skipped"),
    ],
)
def test_a_failed_batch_resumes_without_repeating_a_row(bot, table, failed, data, decision, typed, status):  # noqa: F811
    assert failed.status.to_dict() == {10: "done", 20: "done", 30: "failed"}
    assert "popup" in failed.reason[30]
    assert list(failed.resume(decision).status) == ["done", "done", status, "done", "done"]
    bot.last_batch.resume()
    assert table.typed == typed
    assert not list((data / "batches").iterdir())


def test_a_row_whose_run_was_resumed_directly_counts_as_finished(bot, table, failed):
    bot.last_run.resume()
    assert bot.last_batch.status[30] == "done"
    failed.resume()
    assert table.typed == "a;b;b;c;d;"


def test_a_first_row_that_was_resumed_directly_is_not_entered_again(bot, table):
    table.put("popup", (9, 99))
    bot.run_each(ENTER, NAMES, check=False)
    table.remove((9, 99))
    bot.last_run.resume()
    with pytest.raises(opnb.UnfinishedBatch, match="finished 1 of"):
        bot.run_each(ENTER, NAMES)


@pytest.mark.parametrize("ending", ["stopped", "interrupted", "yielded"])
def test_other_endings_stop_the_batch_and_resume(bot, table, ending):
    effects = {
        "stopped": bot.stop,
        "interrupted": lambda: bot.active_run.cancel(),
        "yielded": lambda: table.put("plum", (9, 99)),
    }
    when_typed(table, "a;b", effects[ending])
    macro = Macro(ENTER, when(visible("plum"), yield_to_planner()))
    if ending == "stopped":
        with pytest.raises(opnb.Stopped):
            bot.run_each(macro, NAMES)
        with pytest.raises(opnb.Stopped):
            bot.last_batch.resume()
        bot.resume()
    else:
        bot.run_each(macro, NAMES)
    assert list(bot.last_batch.status) == ["done", ending]
    table.blocks.clear()
    table.draw()
    assert set(bot.last_batch.resume().status) == {"done"}
    assert table.typed == "a;b;b;c;d;"


def test_running_the_cell_again_enters_nothing_until_it_is_resumed(bot, table, failed):
    with pytest.raises(opnb.UnfinishedBatch, match="finished 2 of these 5 rows"):
        bot.run_each(ENTER, NAMES)
    bot.last_batch.resume()
    with pytest.raises(opnb.BadArgument, match="A later batch"):
        failed.resume("redo")
    bot.run_each(ENTER, NAMES)
    assert table.typed == "a;b;b;c;d;" * 2


def test_finished_rows_are_recognised_after_the_table_and_the_macro_were_corrected(table, failed):
    bot = opnb.Controller(table, tabletop_map())
    with pytest.raises(opnb.UnfinishedBatch):
        bot.run_each(Macro(ENTER, press("x"), name="enter"), [{"name": name} for name in "baBcd"])
    assert list(bot.last_batch.status) == ["done", "done", "uncertain"]
    bot.last_batch.resume("redo")
    assert table.typed == "a;b;bB;c;d;"


def test_a_restart_or_another_program_gets_every_row(bot, table, failed):
    with Tabletop() as other:
        opnb.Controller(other, tabletop_map()).run_each(ENTER, NAMES)
        assert other.typed == "a;b;b;c;d;"
    bot.run_each(ENTER, NAMES, restart=True)
    assert table.typed == "a;b;ba;b;b;c;d;"


def test_a_cell_that_opens_the_same_program_again_enters_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(Ledger, "to_data", lambda self: {"path": str(self._path)})
    macro = Macro(
        type_text(param("name")), press("enter"), expect(lambda _: path.read_text() != "a\nb\n"), name="enter"
    )
    with Ledger(path := tmp_path / "ledger") as first, Ledger(path) as second:
        opnb.Controller(first).run_each(macro, NAMES, check=False)
        with pytest.raises(opnb.UnfinishedBatch, match="finished 1 of"):
            (bot := opnb.Controller(second)).run_each(macro, NAMES)
        bot.last_batch.resume("done")
    assert path.read_text().split() == list(NAMES.name)


def test_no_row_is_entered_without_a_record(bot, table, data):  # noqa: F811
    when_typed(table, "a;", lambda: [path.unlink() for path in (data / "batches").glob("*.jsonl")])
    with pytest.raises(opnb.BadFile, match="without a record"):
        bot.run_each(ENTER, NAMES)
    assert table.typed == "a;"


def test_the_record_holds_no_value_of_a_row_and_no_secret(bot, table, data, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PIN", "marmalade")
    table.say("marmalade")
    macro = Macro(
        type_text(opnb.Secret("pin")),
        read("shown", "log"),
        type_text(param("name")),
        expect(visible(param("at"))),
    )
    rows = [{"name": "Hortensia", "at": "apple"}, {"name": "x", "at": "plum"}]
    result = bot.run_each(macro, rows, check=False)
    [record] = (data / "batches").iterdir()
    assert result.shown[0] == "<pin>"
    assert "<pin>" in record.read_text()
    assert not {"marmalade", "Hortensia"} & set(record.read_text().replace('"', " ").split())


def test_memory_stays_flat(full):
    rows, sizes = 10_000 if full else 300, []

    def measure(frame):
        if screen.presses in (rows // 3, rows):
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        return True

    with Tabletop() as screen:
        screen.on_input = lambda _: screen.received.clear()
        tracemalloc.start()
        try:
            opnb.Controller(screen).run_each(Macro(type_text(param("n"), measure)), [{"n": 1}] * rows)
        finally:
            tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 200 * rows


class Command:
    """`opnb run --rows` on a Ledger, which keeps what it is sent in a file."""

    def __init__(self, folder):
        self.folder = folder
        Macro(
            type_text(param("id")),
            type_text(param("note", "-")),
            read("shown", (0, 0, 320, 60)),
            press("enter"),
        ).save(folder / "m.json")

    def arguments(self, *more, **ledger):
        surface = json.dumps({"kind": Ledger.kind, "path": str(self.folder / "ledger"), **ledger})
        files = [self.folder / "m.json", "--rows", self.folder / "rows.csv", "--out", self.folder / "out.csv"]
        return ["run", *map(str, files), "--surface", surface, *more]

    def __call__(self, *more, **ledger):
        return main(self.arguments(*more, **ledger))

    def write(self, text):
        (self.folder / "rows.csv").write_bytes(text if isinstance(text, bytes) else text.encode())

    @property
    def entered(self):
        return path.read_text().splitlines() if (path := self.folder / "ledger").exists() else []

    @property
    def results(self):
        with (self.folder / "out.csv").open(newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        'id,note\n007,"a, b"\n12345678901234567890,\n',
        '\ufeffsep=;\r\nOrders\r\n\r\n"ID"; Note;\r\n007; a, b;\r\n;;\r\n12345678901234567890;;\r\n',
        "note\tid\ra, b\t007\r\t12345678901234567890",
    ],
)
def test_cells_stay_text_and_screen_text_is_no_formula(command, text):
    command.write(text)
    assert command(shows="=SUM(A1)") == 0
    assert command.entered == ["007a, b", "12345678901234567890-"]
    results = [{name.lower(): cell for name, cell in row.items()} for row in command.results]
    assert [(row["id"], row["status"], row["shown"]) for row in results] == [
        ("007", "done", "'=SUM(A1)"),
        ("12345678901234567890", "done", "'=SUM(A1)"),
    ]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("di,note\n1,a\n", "no column for the parameter 'id'"),
        ("", "is empty"),
        ("id,note\n1,4\nTotal,4\n", "line 3: looks like a row of totals"),
        ("id,note\n,kg\n1,4\n", "line 2: looks like a row of units"),
        ("id,note\n1,a\n2,b,c\n", "line 3: has 3 cells"),
        ("id,note\n1,a\nTotal: 1\n", "line 3: has 1 cell"),
        ("id,note\n1,a\nid,note\n", "line 3: repeats the header"),
        ('id,note\n1,a\n2,"b\n', "line 3: is not valid CSV"),
        ('id,note\n1,a\n2,"b\nc"\n', "line 3: 'note' holds a tab or a line break"),
        ("id,note\n1,é\n".encode("cp1252"), "--encoding cp1252"),
    ],
)
def test_a_doubtful_file_is_refused_by_its_line(command, capsys, text, hint):
    command.write(text)
    assert command() == 1
    assert hint in capsys.readouterr().err
    assert not command.entered


def test_results_replace_nothing_else(command, capsys):
    command.write("id\n1\n")
    (command.folder / "out.csv").write_text("my,data\n")
    assert command() == 1
    assert "left alone" in capsys.readouterr().err
    assert (command.folder / "out.csv").read_text() == "my,data\n"


def test_after_a_kill_no_row_is_entered_twice_and_the_cut_one_is_uncertain(command, data, capsys):  # noqa: F811
    command.write("id\n1\n2\n3\n4\n")
    arguments = ["-m", "opnb", "--import=tests.support.ledger", *command.arguments(kills_at=3)]
    killed = subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parents[2], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    [record] = (data / "batches").iterdir()
    record.write_bytes(record.read_bytes() + b'{"row": "torn')
    assert command() == 1
    assert "finished 2 of these 4 rows. It may have entered part of line 4" in capsys.readouterr().err
    assert [row["status"] for row in command.results] == ["done", "done", "uncertain", "not run"]
    assert command("--resume") == 1
    assert [row["status"] for row in command.results] == ["done", "done", "uncertain", "done"]
    assert command.entered == ["1-", "2-", "3-", "4-"]
