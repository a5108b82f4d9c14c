"""Sweeps in real worker processes. Jobs are local functions, so a worker imports only what they use."""

import csv
import importlib.util
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pandas as pd
import psutil
import pytest

import opnb
from opnb.core import secrets
from opnb.core.stop import panic
from opnb.macro import click, expect, visible
from opnb.sweep import runner
from opnb.sweep.case_result import returned
from opnb.sweep.outcome import Outcome
from opnb.sweep.table import tabulate
from tests.support.maps import calibrated, files_in, game, shown
from tests.support.painted import PaintedSurface
from tests.support.processes import alive
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def left_behind(folder):
    """The processes that a job noted in files named `pid-N`, and that are still there."""
    ids = [int(file.name[4:]) for file in folder.glob("pid-*")]
    assert ids
    return [each for each in psutil.process_iter() if each.pid in ids and alive(each)]


def test_rows_keep_the_order_of_the_cases_although_they_run_at_once(folder, capsys):
    def job(n):
        while n == 0 and not Path("last").exists():
            time.sleep(0.01)
        print("working on", n)
        assert sys.stdin.read() == ""
        if n == 3:
            Path("last").touch()
            raise ValueError("no good")
        return [False, None, "two"][n]

    table = opnb.sweep(job, iter(range(4)))
    assert list(table) == ["case", "ok", "status", "reason", "result", "seconds", "frame", "run", "log"]
    assert table.case.tolist() == [0, 1, 2, 3]
    assert table.result.tolist() == [False, None, "two", None]
    assert table.ok.tolist() == [False, True, True, False]
    assert table.reason.tolist() == ["The job returned False.", "", "", "ValueError: no good"]
    assert table.log[1] == "working on 1\n"
    assert 'raise ValueError("no good")' in table.log[3]
    assert re.search(r"4/4.*2 of 4 ok, 2 failed", capsys.readouterr().err)


def test_each_kind_of_failure_comes_with_its_reason_and_frame_and_no_map_is_written(folder):
    saved = calibrated("purse")
    before = files_in(saved.folder)
    full, empty = shown(game()), shown(game(coins=()))
    take = opnb.Macro(expect(visible("coin")), click("coin"), name="take")

    def job(how):
        screen = PaintedSurface()
        screen.paint((full if how in ("wins", "by name") else empty).pixels)
        if how == "by name":
            named = opnb.Map("purse")
            del named["coin"]
            named.save()
            opnb.Map("fresh")["corner"] = (0, 0, 5, 5)
            return "coin" in opnb.Map("purse"), named
        assert saved.name == "purse"
        assert "mine" not in saved
        saved["mine"] = (0, 0, 9, 9)
        with screen:
            run = opnb.Controller(screen, saved).run(take, check=how == "raises")
        if how == "asserts":
            raise AssertionError
        return {"played": run} if how == "in a dict" else run

    table = opnb.sweep(job, ["wins", "by name", "raises", "returns", "in a dict", "asserts"], workers=1)
    assert table.ok.tolist() == [True, True, False, False, False, False], table.log
    assert [frame and frame.same_pixels(empty) for frame in table.frame] == [None, None, *[True] * 4]
    assert all("coin" in reason for reason in table.reason[2:5])
    assert table.reason[5] == "AssertionError: raise AssertionError"
    assert (table.result[0].ok, len(table.run[0].trace), table.run[2].failure.kind) == (True, 2, "expect")
    assert (table.result[1][0], table.result[1][1].folder) == (False, None)
    assert (files_in(saved.folder), os.listdir("maps")) == (before, ["purse"])  # noqa: PTH208
    assert table._repr_html_().count("<img") == 4
    assert table[table.case == "raises"][["reason", "frame"]]._repr_html_().count("<img") == 1


def test_a_worker_that_dies_costs_only_its_own_case(folder):
    def job(how):
        if how == "killed":
            Path(f"pid-{subprocess.Popen(['sleep', '600']).pid}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        elif how == "exits":
            os._exit(3)
        elif how == "quits":
            sys.exit(2)
        return threading.Lock() if how == "lock" else how

    table = opnb.sweep(job, ["a", "killed", "b", "exits", "quits", "lock", "c"])
    assert table.status.tolist() == ["done", "crashed", "done", "crashed", "failed", "failed", "done"]
    words = ["", "SIGKILL", "", "exit code 3", "SystemExit", "cannot be sent back", ""]
    assert all(word in reason for word, reason in zip(words, table.reason, strict=True))
    assert left_behind(folder) == []


def test_a_hung_case_is_ended_with_its_frame_and_its_place(folder):
    screen = opnb.Frame(np.full((20, 30, 3), 7, np.uint8))

    def job(_):
        Path(f"pid-{os.getpid()}").touch()
        PaintedSurface().paint(screen.pixels)
        time.sleep(600)

    row = opnb.sweep(job, [1], timeout=3).iloc[0]
    assert (row.status, row.ok, row.frame.same_pixels(screen)) == ("timeout", False, True)
    assert "timed out after 3 s" in row.reason
    assert "time.sleep(600)" in row.log
    assert left_behind(folder) == []


@pytest.mark.parametrize("stopper", ["panic", "job"])
def test_stop_ends_every_case_and_keeps_the_results_so_far(folder, stopper):
    def job(n):
        if n:
            Path(f"pid-{os.getpid()}").touch()
            while len(list(Path().glob("pid-*"))) < 2:
                time.sleep(0.01)
            if stopper == "job" and n == 2:
                raise opnb.Stopped("Enough")
            time.sleep(600)
        return "kept"

    def press():
        eventually(lambda: len(list(folder.glob("pid-*"))) == 2, 120)
        panic.set("Enough")

    if stopper == "panic":
        threading.Thread(target=press).start()
    with pytest.raises(opnb.Stopped, match="Enough") as stop:
        opnb.sweep(job, range(5), workers=2)
    for table in stop.value.results, opnb.tasks.last_sweep():
        assert table.status.tolist() == ["done", "stopped", "stopped", "not run", "not run"]
        assert table.result[0] == "kept"
    assert left_behind(folder) == []


def test_nothing_starts_while_the_panic_stop_is_latched(folder):
    panic.set("STOP was pressed")
    with pytest.raises(opnb.Stopped):
        opnb.sweep(lambda _: Path("ran").touch(), [1])
    assert not (folder / "ran").exists()


def test_a_job_from_a_module_that_cannot_be_imported_by_name(folder, monkeypatch):
    (folder / "odd name.py").write_text("FACTOR = 3\nasync def job(n):\n    return n * FACTOR\n")
    spec = importlib.util.spec_from_file_location("tests.nowhere", folder / "odd name.py")
    monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    assert opnb.sweep(module.job, [2]).result.tolist() == [6]


def test_a_secret_is_asked_for_once_and_stays_hidden(monkeypatch):
    asked, secret = [], opnb.Secret("sweep_password")
    monkeypatch.setattr(secrets, "prompted", {})
    monkeypatch.setattr(opnb.Secret, "_from_keyring", lambda _: None)
    monkeypatch.setattr("getpass.getpass", lambda prompt: asked.append(prompt) or "open-sesame-7")

    def job(_):
        raise ValueError(f"{secret.reveal()} was refused")

    table = opnb.sweep(job, [1, 2], workers=1)
    assert (len(asked), set(table.reason)) == (1, {"ValueError: <sweep_password> was refused"})
    assert "sesame" not in "".join(table.log)


def test_a_secret_that_only_the_job_knows_is_masked_in_its_log(monkeypatch):
    monkeypatch.setenv("INNER", "open-barley-8")
    table = opnb.sweep(lambda name: print(opnb.Secret(name).reveal()), ["inner"], workers=1)
    assert list(table.log) == ["<inner>\n"]
    table = opnb.sweep(lambda name: print(opnb.Secret(name).reveal()) or os._exit(3), ["inner"], workers=1)
    assert (table.status[0], table.log[0]) == ("crashed", "<inner>\n")


def test_what_cannot_work_is_refused_before_anything_starts():
    with PaintedSurface() as screen:
        bot, lock = opnb.Controller(screen), threading.Lock()
        refusals = {
            r"game = bot\.map": lambda: opnb.sweep(lambda _: bot.map, [1]),
            "Case 1 cannot be sent.*inside the job": lambda: opnb.sweep(str, [1, lock]),
            "function of one case": lambda: opnb.sweep(opnb.Macro(click("a")), [1]),
            "cases is a list": lambda: opnb.sweep(str, {"seed": [1, 2]}),
            "100,000 cases": lambda: opnb.sweep(str, range(runner.MAX_CASES**2)),
            "Dask Client": lambda: opnb.sweep(str, [1], "tcp://127.0.0.1:8786"),
            "workers": lambda: opnb.sweep(str, [1], workers=0),
            "timeout": lambda: opnb.sweep(str, [1], timeout=0),
        }
        for words, call in refusals.items():
            with pytest.raises(opnb.BadArgument, match=words):
                call()


def test_no_cases_give_an_empty_table():
    table = opnb.sweep(str, pd.DataFrame({"seed": []}))
    assert (len(table), len(table[~table.ok])) == (0, 0)


def test_the_keys_of_dicts_become_columns_and_none_is_lost():
    cases = [{"seed": 2**60 + 1, "size": (4, 3), "frame": "mine", "n": 1}, {"seed": 2, "n": 1}, {"n": 1}]
    results = [{"seed": 2**60 + 1, "n": 5, "seconds": 9, "logs": [1]}, {"ok": False, "reason": "Lost."}]
    table = tabulate(cases, {n: returned(result, None) for n, result in enumerate(results)})
    assert table.seed.tolist() == [2**60 + 1, 2, None]
    assert table.iloc[0][["size", "case.frame", "n", "result.n", "result.seconds", "logs"]].tolist() == [
        *((4, 3), "mine", 1, 5, 9, [1])
    ]
    assert table.status.tolist() == ["done", "failed", "not run"]
    assert (table.reason[1], table.case[0], table.result[0]) == ("Lost.", cases[0], results[0])


def test_a_long_table_shows_its_failures_and_text_stays_text():
    outcomes = {n: Outcome("done") for n in range(500)} | {333: Outcome("failed", "<script>$x$")}
    shown = tabulate(list(range(500)), outcomes)._repr_html_()
    assert "&lt;script&gt;$x$" in shown
    assert "40 of 500 rows" in shown


def test_a_stopped_sweep_shows_what_passed_and_judges_only_what_ended():
    outcomes = {n: returned(f"pass-{n}", None) for n in range(50, 55)}
    outcomes |= {55: Outcome("failed", "Lost."), 56: Outcome("stopped")}
    table = tabulate(list(range(60)), outcomes)
    assert (table.ok.mean(), table[~table.ok].case.tolist()) == (pytest.approx(5 / 6), [55])
    shown = table._repr_html_()
    assert (shown.count("pass-"), shown.count(">False<"), "Lost." in shown) == (5, 1, True)


def test_a_secret_is_masked_in_a_result_of_any_type(monkeypatch):
    monkeypatch.setenv("GATE", "open@rye 9")
    monkeypatch.setenv("GATE_PIN", "730415")
    monkeypatch.setenv("WEAK", "frame")
    secrets.conceal("known-at-home", "home")

    def job(case):
        value, pin, weak = (opnb.Secret(name).reveal() for name in ("gate", "gate_pin", "weak"))
        return {
            "ok": False,
            "reason": f"saw {value}",
            value: [{value}, quote(value).encode(), Path(value), ValueError(value), np.str_(value)],
            "object": SimpleNamespace(frame=weak, case=case),
            "array": np.array([value, "b"]),
            "table": pd.DataFrame({"said": [value], "n": [1.5]}),
            "pin": int(pin),
        }

    table = opnb.sweep(job, ["known-at-home"], workers=1)
    result = table.result[0]
    assert repr(result["<gate>"]) == repr(
        [{"<gate>"}, b"<gate>", Path("<gate>"), ValueError("<gate>"), np.str_("<gate>")]
    )
    assert (vars(result["object"]), result["pin"]) == ({"frame": "<weak>", "case": "<home>"}, "<gate_pin>")
    assert (result["array"].tolist(), result["table"].values.tolist()) == (["<gate>", "b"], [["<gate>", 1.5]])
    for text in table._repr_html_(), table.to_csv(), repr(table.to_dict()):
        assert not any(part in text for part in ("rye", "730415", "at-home"))


def test_exported_text_never_becomes_a_formula():
    said = ["=1+1", "+cmd|x", " @SUM(A1)", Path("-x"), "-5.2", "a=b", "half \ud83d", -3]
    table = tabulate(said, {n: returned({"=key": each}, None) for n, each in enumerate(said)})
    rows = list(csv.DictReader(table[::1].to_csv().encode().decode().splitlines()))
    expected = ["'=1+1", "'+cmd|x", "' @SUM(A1)", "'-x", "-5.2", "a=b", "half ?", "-3"]
    assert [row["case"] for row in rows] == [row["'=key"] for row in rows] == expected
    assert table.case.tolist() == said
    assert table._repr_html_().encode()


def test_masking_leaves_maps_and_runs_whole():
    secrets.conceal("open-millet-4")
    saved = opnb.Map("orchard")
    saved["dot"] = opnb.Color((1, 2, 3))

    def job(map):
        return {"map": map, "played": opnb.Controller(PaintedSurface()).run(click((1, 1)))}

    table = opnb.sweep(job, [saved], workers=1)
    assert (table.case[0] is saved, list(table["map"][0]), len(table.played[0].trace)) == (True, ["dot"], 1)
